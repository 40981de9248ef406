# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        elbv2.k8s.aws/cluster: ${cluster/name}
        service.k8s.aws/resource: "80"
        service.k8s.aws/stack: default/lbc-pods
      TargetGroup: ${target-group/k8s-default-lbcpods-6c89873cff}
    Name: k8s-default-lbcpods-01f28954db
    SecurityGroups:
    - ${security-group/k8s-default-lbcpods-f386725d6d}
    - ${security-group/k8s-traffic-example-50d858e098}
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: LoadBalancer
      service.k8s.aws/stack: default/lbc-pods
    Zones:
    - Subnet: ${subnet/public-0}
    - Subnet: ${subnet/public-1}
    - Subnet: ${subnet/public-2}
  NodeRules:
  - Description: elbv2.k8s.aws/targetGroupBinding=shared
    From: 8080
    Group: ${security-group/k8s-traffic-example-50d858e098}
    Protocol: tcp
    To: 31521
  - Description: elbv2.k8s.aws/targetGroupBinding=shared
    From: 31507
    Group: ${security-group/k8s-traffic-example-50d858e098}
    Protocol: udp
    To: 31508
  SecurityGroups:
  - Description: '[k8s] Managed SecurityGroup for LoadBalancer'
    Name: k8s-default-lbcpods-f386725d6d
    Rules:
    - CIDR: 0.0.0.0/0
      From: 80
      Protocol: tcp
      To: 80
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: ManagedLBSecurityGroup
      service.k8s.aws/stack: default/lbc-pods
  - Description: '[k8s] Shared Backend SecurityGroup for LoadBalancer'
    Name: k8s-traffic-example-50d858e098
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      elbv2.k8s.aws/resource: backend-sg
  TargetGroups:
  - Family: ipv4
    HealthCheck:
      HealthyThreshold: 3
      IntervalSeconds: 10
      Port: traffic-port
      Protocol: TCP
      TimeoutSeconds: 10
      UnhealthyThreshold: 3
    Name: k8s-default-lbcpods-6c89873cff
    Port: 8080
    Protocol: TCP
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: default/lbc-pods:80
      service.k8s.aws/stack: default/lbc-pods
    TargetType: ip
    Targets:
    - ID: 10.0.162.26
      Port: 8080
    - ID: 10.0.98.25
      Port: 8080
bindings:
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata:
    annotations:
      elbv2.k8s.aws/checkpoint: nWZ-6d8MdHkHCgRIj69ZxtKRpMaRO3StiZA5J9Zc7ec/5Bwr21w0K2pA4ns7xON3cMVzuxrr8YGvOi3OrKm-2k8
      elbv2.k8s.aws/checkpoint-timestamp: "1798555379"
    finalizers:
    - elbv2.k8s.aws/resources
    generation: 1
    labels:
      service.k8s.aws/stack-name: lbc-pods
      service.k8s.aws/stack-namespace: default
    name: k8s-default-lbcpods-6c89873cff
    namespace: default
  spec:
    ipAddressType: ipv4
    networking:
      ingress:
      - from:
        - securityGroup:
            groupID: ${security-group/k8s-traffic-example-50d858e098}
        ports:
        - port: 8080
          protocol: TCP
    serviceRef:
      name: lbc-pods
      port: 80
    targetGroupARN: ${target-group/k8s-default-lbcpods-6c89873cff}
    targetGroupProtocol: TCP
    targetType: ip
    vpcID: ${cluster/vpc}
  status:
    observedGeneration: 1
pods:
- addresses:
  - 10.0.98.25
  - 2001:db8:0:a::1:219
  gates:
  - lastProbeTime: null
    lastTransitionTime: null
    status: "True"
    type: target-health.elbv2.k8s.aws/k8s-default-lbcpods-6c89873cff
  name: lbc-pods-537
  node: 0
- addresses:
  - 10.0.162.26
  - 2001:db8:0:b::1:21a
  gates:
  - lastProbeTime: null
    lastTransitionTime: null
    status: "True"
    type: target-health.elbv2.k8s.aws/k8s-default-lbcpods-6c89873cff
  name: lbc-pods-538
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
      service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    finalizers:
    - service.k8s.aws/resources
    name: lbc-pods
    namespace: default
    uid: f1259386-eeea-4563-ad0b-220a25b62335
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    loadBalancerClass: service.k8s.aws/nlb
    ports:
    - name: http
      nodePort: 31522
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: lbc-pods
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
        ports:
        - port: 80
          protocol: TCP
