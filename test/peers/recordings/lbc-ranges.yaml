# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        elbv2.k8s.aws/cluster: ${cluster/name}
        service.k8s.aws/resource: "80"
        service.k8s.aws/stack: default/lbc-ranges
      TargetGroup: ${target-group/k8s-default-lbcrange-0ffd7fa725}
    Name: k8s-default-lbcrange-050451f639
    SecurityGroups:
    - ${security-group/k8s-default-lbcrange-5faf2c9635}
    - ${security-group/k8s-traffic-example-50d858e098}
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: LoadBalancer
      service.k8s.aws/stack: default/lbc-ranges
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
    Name: k8s-default-lbcrange-5faf2c9635
    Rules:
    - CIDR: 198.51.100.0/24
      From: 80
      Protocol: tcp
      To: 80
    - CIDR: 203.0.113.0/24
      From: 80
      Protocol: tcp
      To: 80
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: ManagedLBSecurityGroup
      service.k8s.aws/stack: default/lbc-ranges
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
    Name: k8s-default-lbcrange-0ffd7fa725
    Port: 31511
    Protocol: TCP
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: default/lbc-ranges:80
      service.k8s.aws/stack: default/lbc-ranges
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31511
    - ID: ${instance/1}
      Port: 31511
    - ID: ${instance/2}
      Port: 31511
bindings:
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata:
    annotations:
      elbv2.k8s.aws/checkpoint: jOAGNDUMUbV0RCMBiY2t7aPlU-lVycprwF4zsbBpRvY/GS6X6mpCAoNhB8ZeKSD6Tmr79h7eKDXOwodOJ-DRkcw
      elbv2.k8s.aws/checkpoint-timestamp: "1798555376"
    finalizers:
    - elbv2.k8s.aws/resources
    generation: 1
    labels:
      service.k8s.aws/stack-name: lbc-ranges
      service.k8s.aws/stack-namespace: default
    name: k8s-default-lbcrange-0ffd7fa725
    namespace: default
  spec:
    ipAddressType: ipv4
    networking:
      ingress:
      - from:
        - securityGroup:
            groupID: ${security-group/k8s-traffic-example-50d858e098}
        ports:
        - port: 31511
          protocol: TCP
    serviceRef:
      name: lbc-ranges
      port: 80
    targetGroupARN: ${target-group/k8s-default-lbcrange-0ffd7fa725}
    targetGroupProtocol: TCP
    targetType: instance
    vpcID: ${cluster/vpc}
  status:
    observedGeneration: 1
pods:
- addresses:
  - 10.0.98.3
  - 2001:db8:0:a::1:203
  name: lbc-ranges-515
  node: 0
- addresses:
  - 10.0.162.4
  - 2001:db8:0:b::1:204
  name: lbc-ranges-516
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    finalizers:
    - service.k8s.aws/resources
    name: lbc-ranges
    namespace: default
    uid: 297ffdaa-6673-4a73-bbfd-6f6fb4d22784
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    loadBalancerClass: service.k8s.aws/nlb
    loadBalancerSourceRanges:
    - 198.51.100.0/24
    - 203.0.113.0/24
    ports:
    - name: http
      nodePort: 31511
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: lbc-ranges
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
        ports:
        - port: 80
          protocol: TCP
