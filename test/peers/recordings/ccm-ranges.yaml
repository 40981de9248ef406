# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        kubernetes.io/cluster/${cluster/name}: owned
        kubernetes.io/service-name: default/ccm-ranges
      TargetGroup: ${target-group/k8s-default-ccmrange-51eca9ce75}
    Name: ${service/ccm-name}
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-ranges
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
  - CIDR: 203.0.113.0/24
    Description: kubernetes.io/rule/nlb/mtu
    From: 3
    Protocol: icmp
    To: 4
  - CIDR: 10.0.1.0/24
    Description: kubernetes.io/rule/nlb/health=${service/ccm-name}
    From: 31007
    Protocol: tcp
    To: 31007
  - CIDR: 10.0.2.0/24
    Description: kubernetes.io/rule/nlb/health=${service/ccm-name}
    From: 31007
    Protocol: tcp
    To: 31007
  - CIDR: 10.0.3.0/24
    Description: kubernetes.io/rule/nlb/health=${service/ccm-name}
    From: 31007
    Protocol: tcp
    To: 31007
  - CIDR: 198.51.100.0/24
    Description: kubernetes.io/rule/nlb/client=${service/ccm-name}
    From: 31007
    Protocol: tcp
    To: 31007
  - CIDR: 203.0.113.0/24
    Description: kubernetes.io/rule/nlb/client=${service/ccm-name}
    From: 31007
    Protocol: tcp
    To: 31007
  TargetGroups:
  - Family: ipv4
    HealthCheck:
      HealthyThreshold: 3
      IntervalSeconds: 30
      Port: traffic-port
      Protocol: TCP
      TimeoutSeconds: 10
      UnhealthyThreshold: 3
    Name: k8s-default-ccmrange-51eca9ce75
    Port: 31007
    Protocol: TCP
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-ranges
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31007
    - ID: ${instance/1}
      Port: 31007
    - ID: ${instance/2}
      Port: 31007
pods:
- addresses:
  - 10.0.160.10
  - 2001:db8:0:b::1:a
  name: ccm-ranges-10
  node: 1
- addresses:
  - 10.0.96.9
  - 2001:db8:0:a::1:9
  name: ccm-ranges-9
  node: 0
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-type: nlb
    finalizers:
    - service.kubernetes.io/load-balancer-cleanup
    name: ccm-ranges
    namespace: default
    uid: bd4cc7ef-6608-4c41-a29f-1c399f7ab347
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    loadBalancerSourceRanges:
    - 198.51.100.0/24
    - 203.0.113.0/24
    ports:
    - name: http
      nodePort: 31007
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: ccm-ranges
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
