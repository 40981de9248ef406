# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        kubernetes.io/cluster/${cluster/name}: owned
        kubernetes.io/service-name: default/ccm-own-group
      TargetGroup: ${target-group/k8s-default-ccmowngr-34b82d2894}
    Name: ${service/ccm-name}
    SecurityGroups:
    - ${security-group/office}
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-own-group
    Zones:
    - Subnet: ${subnet/public-0}
    - Subnet: ${subnet/public-1}
    - Subnet: ${subnet/public-2}
  NodeRules:
  - CIDR: 0.0.0.0/0
    Description: kubernetes.io/rule/nlb/mtu
    From: 3
    Protocol: icmp
    To: 4
  - CIDR: 0.0.0.0/0
    Description: kubernetes.io/rule/nlb/client=${service/ccm-name}
    From: 31020
    Protocol: tcp
    To: 31020
  SecurityGroups:
  - Description: office
    Name: office
    Rules:
    - CIDR: 198.51.100.0/24
      Protocol: tcp
      To: 65535
  TargetGroups:
  - Family: ipv4
    HealthCheck:
      HealthyThreshold: 3
      IntervalSeconds: 30
      Port: traffic-port
      Protocol: TCP
      TimeoutSeconds: 10
      UnhealthyThreshold: 3
    Name: k8s-default-ccmowngr-34b82d2894
    Port: 31020
    Protocol: TCP
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-own-group
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31020
    - ID: ${instance/1}
      Port: 31020
    - ID: ${instance/2}
      Port: 31020
pods:
- addresses:
  - 10.0.96.33
  - 2001:db8:0:a::1:21
  name: ccm-own-group-33
  node: 0
- addresses:
  - 10.0.160.34
  - 2001:db8:0:b::1:22
  name: ccm-own-group-34
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-security-groups: ${security-group/office}
      service.beta.kubernetes.io/aws-load-balancer-type: nlb
    finalizers:
    - service.kubernetes.io/load-balancer-cleanup
    name: ccm-own-group
    namespace: default
    uid: 8e5584c8-2985-43ec-89f5-4f52824a9bd3
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - name: http
      nodePort: 31020
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: ccm-own-group
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
