# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        kubernetes.io/cluster/${cluster/name}: owned
        kubernetes.io/service-name: default/ccm-managed-group
      TargetGroup: ${target-group/k8s-default-ccmmanag-b51dd3dae5}
    Name: ${service/ccm-name}
    SecurityGroups:
    - ${security-group/k8s-default-ccmmanag-0e997a787b}
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-managed-group
    Zones:
    - Subnet: ${subnet/public-0}
    - Subnet: ${subnet/public-1}
    - Subnet: ${subnet/public-2}
  NodeRules:
  - CIDR: 198.51.100.0/24
    Description: kubernetes.io/rule/nlb/mtu
    From: 3
    Protocol: icmp
    To: 4
  - CIDR: 10.0.1.0/24
    Description: kubernetes.io/rule/nlb/health=${service/ccm-name}
    From: 31019
    Protocol: tcp
    To: 31019
  - CIDR: 10.0.2.0/24
    Description: kubernetes.io/rule/nlb/health=${service/ccm-name}
    From: 31019
    Protocol: tcp
    To: 31019
  - CIDR: 10.0.3.0/24
    Description: kubernetes.io/rule/nlb/health=${service/ccm-name}
    From: 31019
    Protocol: tcp
    To: 31019
  - CIDR: 198.51.100.0/24
    Description: kubernetes.io/rule/nlb/client=${service/ccm-name}
    From: 31019
    Protocol: tcp
    To: 31019
  SecurityGroups:
  - Description: '[k8s] Managed SecurityGroup for LoadBalancer'
    Name: k8s-default-ccmmanag-0e997a787b
    Rules:
    - CIDR: 198.51.100.0/24
      From: 3
      Protocol: icmp
      To: 4
    - CIDR: 198.51.100.0/24
      From: 80
      Protocol: tcp
      To: 80
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
  TargetGroups:
  - Family: ipv4
    HealthCheck:
      HealthyThreshold: 3
      IntervalSeconds: 30
      Port: traffic-port
      Protocol: TCP
      TimeoutSeconds: 10
      UnhealthyThreshold: 3
    Name: k8s-default-ccmmanag-b51dd3dae5
    Port: 31019
    Protocol: TCP
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-managed-group
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31019
    - ID: ${instance/1}
      Port: 31019
    - ID: ${instance/2}
      Port: 31019
pods:
- addresses:
  - 10.0.96.31
  - 2001:db8:0:a::1:1f
  name: ccm-managed-group-31
  node: 0
- addresses:
  - 10.0.160.32
  - 2001:db8:0:b::1:20
  name: ccm-managed-group-32
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-type: nlb
    finalizers:
    - service.kubernetes.io/load-balancer-cleanup
    name: ccm-managed-group
    namespace: default
    uid: aa1ca89f-0fcd-4c39-a101-867ee06e578d
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    loadBalancerSourceRanges:
    - 198.51.100.0/24
    ports:
    - name: http
      nodePort: 31019
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: ccm-managed-group
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
