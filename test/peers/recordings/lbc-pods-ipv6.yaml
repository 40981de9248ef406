# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    DualStack: true
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        elbv2.k8s.aws/cluster: ${cluster/name}
        service.k8s.aws/resource: "80"
        service.k8s.aws/stack: default/lbc-pods-ipv6
      TargetGroup: ${target-group/k8s-default-lbcpodsi-18a44c7af0}
    Name: k8s-default-lbcpodsi-db0091c84c
    SecurityGroups:
    - ${security-group/k8s-default-lbcpodsi-978e1792f5}
    - ${security-group/k8s-traffic-example-50d858e098}
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: LoadBalancer
      service.k8s.aws/stack: default/lbc-pods-ipv6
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
    Name: k8s-default-lbcpodsi-978e1792f5
    Rules:
    - CIDR: 0.0.0.0/0
      From: 80
      Protocol: tcp
      To: 80
    - CIDR: ::/0
      From: 80
      Protocol: tcp
      To: 80
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: ManagedLBSecurityGroup
      service.k8s.aws/stack: default/lbc-pods-ipv6
  - Description: '[k8s] Shared Backend SecurityGroup for LoadBalancer'
    Name: k8s-traffic-example-50d858e098
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      elbv2.k8s.aws/resource: backend-sg
  TargetGroups:
  - Family: ipv6
    HealthCheck:
      HealthyThreshold: 3
      IntervalSeconds: 10
      Port: traffic-port
      Protocol: TCP
      TimeoutSeconds: 10
      UnhealthyThreshold: 3
    Name: k8s-default-lbcpodsi-18a44c7af0
    Port: 8080
    Protocol: TCP
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: default/lbc-pods-ipv6:80
      service.k8s.aws/stack: default/lbc-pods-ipv6
    TargetType: ip
    Targets:
    - ID: 2001:db8:0:a::1:21d
      Port: 8080
    - ID: 2001:db8:0:b::1:21e
      Port: 8080
bindings:
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata:
    annotations:
      elbv2.k8s.aws/checkpoint: ""
      elbv2.k8s.aws/checkpoint-timestamp: "1798555379"
    finalizers:
    - elbv2.k8s.aws/resources
    generation: 1
    labels:
      service.k8s.aws/stack-name: lbc-pods-ipv6
      service.k8s.aws/stack-namespace: default
    name: k8s-default-lbcpodsi-18a44c7af0
    namespace: default
  spec:
    ipAddressType: ipv6
    networking:
      ingress:
      - from:
        - securityGroup:
            groupID: ${security-group/k8s-traffic-example-50d858e098}
        ports:
        - port: 8080
          protocol: TCP
    serviceRef:
      name: lbc-pods-ipv6
      port: 80
    targetGroupARN: ${target-group/k8s-default-lbcpodsi-18a44c7af0}
    targetGroupProtocol: TCP
    targetType: ip
    vpcID: ${cluster/vpc}
  status:
    observedGeneration: 1
pods:
- addresses:
  - 10.0.98.29
  - 2001:db8:0:a::1:21d
  gates:
  - lastProbeTime: null
    lastTransitionTime: null
    status: "True"
    type: target-health.elbv2.k8s.aws/k8s-default-lbcpodsi-18a44c7af0
  name: lbc-pods-ipv6-541
  node: 0
- addresses:
  - 10.0.162.30
  - 2001:db8:0:b::1:21e
  gates:
  - lastProbeTime: null
    lastTransitionTime: null
    status: "True"
    type: target-health.elbv2.k8s.aws/k8s-default-lbcpodsi-18a44c7af0
  name: lbc-pods-ipv6-542
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-ip-address-type: dualstack
      service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
      service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    finalizers:
    - service.k8s.aws/resources
    name: lbc-pods-ipv6
    namespace: default
    uid: baa941c5-e2a7-4b6a-ab9b-7fc5c00bfd08
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv6
    ipFamilyPolicy: SingleStack
    loadBalancerClass: service.k8s.aws/nlb
    ports:
    - name: http
      nodePort: 31523
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: lbc-pods-ipv6
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
        ports:
        - port: 80
          protocol: TCP
