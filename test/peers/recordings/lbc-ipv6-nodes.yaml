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
        service.k8s.aws/stack: default/lbc-ipv6-nodes
      TargetGroup: ${target-group/k8s-default-lbcipv6n-aa463908c7}
    Name: k8s-default-lbcipv6n-9a26d4693e
    SecurityGroups:
    - ${security-group/k8s-default-lbcipv6n-6c84e0a9ce}
    - ${security-group/k8s-traffic-example-50d858e098}
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: LoadBalancer
      service.k8s.aws/stack: default/lbc-ipv6-nodes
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
    Name: k8s-default-lbcipv6n-6c84e0a9ce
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
      service.k8s.aws/stack: default/lbc-ipv6-nodes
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
    Name: k8s-default-lbcipv6n-aa463908c7
    Port: 31517
    Protocol: TCP
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: default/lbc-ipv6-nodes:80
      service.k8s.aws/stack: default/lbc-ipv6-nodes
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31517
    - ID: ${instance/1}
      Port: 31517
    - ID: ${instance/2}
      Port: 31517
bindings:
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata:
    annotations:
      elbv2.k8s.aws/checkpoint: 0RaIUrJKUbx74OAWXTycy7kwgWCLTwPAWgv6MTVVmbg/ElfnRiGNPHXm2q6KdSbwy-8BaOv6ONyzdgmDP7Z8Zxc
      elbv2.k8s.aws/checkpoint-timestamp: "1798555377"
    finalizers:
    - elbv2.k8s.aws/resources
    generation: 1
    labels:
      service.k8s.aws/stack-name: lbc-ipv6-nodes
      service.k8s.aws/stack-namespace: default
    name: k8s-default-lbcipv6n-aa463908c7
    namespace: default
  spec:
    ipAddressType: ipv6
    networking:
      ingress:
      - from:
        - securityGroup:
            groupID: ${security-group/k8s-traffic-example-50d858e098}
        ports:
        - port: 31517
          protocol: TCP
    serviceRef:
      name: lbc-ipv6-nodes
      port: 80
    targetGroupARN: ${target-group/k8s-default-lbcipv6n-aa463908c7}
    targetGroupProtocol: TCP
    targetType: instance
    vpcID: ${cluster/vpc}
  status:
    observedGeneration: 1
pods:
- addresses:
  - 10.0.98.15
  - 2001:db8:0:a::1:20f
  name: lbc-ipv6-nodes-527
  node: 0
- addresses:
  - 10.0.162.16
  - 2001:db8:0:b::1:210
  name: lbc-ipv6-nodes-528
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-ip-address-type: dualstack
      service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    finalizers:
    - service.k8s.aws/resources
    name: lbc-ipv6-nodes
    namespace: default
    uid: d55a9de2-09d6-4903-ab6b-96658ada2277
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    - IPv6
    ipFamilyPolicy: RequireDualStack
    loadBalancerClass: service.k8s.aws/nlb
    ports:
    - name: http
      nodePort: 31517
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: lbc-ipv6-nodes
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
        ports:
        - port: 80
          protocol: TCP
