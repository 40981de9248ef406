# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        elbv2.k8s.aws/cluster: ${cluster/name}
        service.k8s.aws/resource: "80"
        service.k8s.aws/stack: default/lbc-pods-classless
      TargetGroup: ${target-group/k8s-default-lbcpodsc-eddaa57333}
    Name: k8s-default-lbcpodsc-a1a26a5066
    SecurityGroups:
    - ${security-group/k8s-default-lbcpodsc-58687befe6}
    - ${security-group/k8s-traffic-example-50d858e098}
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: LoadBalancer
      service.k8s.aws/stack: default/lbc-pods-classless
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
    Name: k8s-default-lbcpodsc-58687befe6
    Rules:
    - CIDR: 0.0.0.0/0
      From: 80
      Protocol: tcp
      To: 80
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: ManagedLBSecurityGroup
      service.k8s.aws/stack: default/lbc-pods-classless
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
    Name: k8s-default-lbcpodsc-eddaa57333
    Port: 8080
    Protocol: TCP
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: default/lbc-pods-classless:80
      service.k8s.aws/stack: default/lbc-pods-classless
    TargetType: ip
    Targets:
    - ID: 10.0.161.248
      Port: 8080
    - ID: 10.0.97.247
      Port: 8080
bindings:
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata:
    annotations:
      elbv2.k8s.aws/checkpoint: 8PJUv7-BC3vJ6V7O-Hc71Nb6OvcXfD9dBWZnI2aLGDw/JeVmTn8TepCmTCKn0hQjB4h_FSnx8Zrj0BGKyvnFwww
      elbv2.k8s.aws/checkpoint-timestamp: "1798555379"
    finalizers:
    - elbv2.k8s.aws/resources
    generation: 1
    labels:
      service.k8s.aws/stack-name: lbc-pods-classless
      service.k8s.aws/stack-namespace: default
    name: k8s-default-lbcpodsc-eddaa57333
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
      name: lbc-pods-classless
      port: 80
    targetGroupARN: ${target-group/k8s-default-lbcpodsc-eddaa57333}
    targetGroupProtocol: TCP
    targetType: ip
    vpcID: ${cluster/vpc}
  status:
    observedGeneration: 1
pods:
- addresses:
  - 10.0.97.247
  - 2001:db8:0:a::1:1f7
  gates:
  - lastProbeTime: null
    lastTransitionTime: null
    message: Target registration is in progress
    reason: Elb.RegistrationInProgress
    status: "True"
    type: target-health.elbv2.k8s.aws/k8s-default-lbcpodsc-eddaa57333
  name: lbc-pods-classless-503
  node: 0
- addresses:
  - 10.0.161.248
  - 2001:db8:0:b::1:1f8
  gates:
  - lastProbeTime: null
    lastTransitionTime: null
    status: "True"
    type: target-health.elbv2.k8s.aws/k8s-default-lbcpodsc-eddaa57333
  name: lbc-pods-classless-504
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
      service.beta.kubernetes.io/aws-load-balancer-type: nlb-ip
    finalizers:
    - service.k8s.aws/resources
    name: lbc-pods-classless
    namespace: default
    uid: 8a015bbe-55f8-4bee-9c9c-e97e3b45f4c6
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - name: http
      nodePort: 31502
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: lbc-pods-classless
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
        ports:
        - port: 80
          protocol: TCP
