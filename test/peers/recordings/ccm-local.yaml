# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        kubernetes.io/cluster/${cluster/name}: owned
        kubernetes.io/service-name: default/ccm-local
      TargetGroup: ${target-group/k8s-default-ccmlocal-6e54cdd2c4}
    Name: ${service/ccm-name}
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-local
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
    From: 31005
    Protocol: tcp
    To: 31005
  - CIDR: 10.0.1.0/24
    Description: kubernetes.io/rule/nlb/health=${service/ccm-name}
    From: 31006
    Protocol: tcp
    To: 31006
  - CIDR: 10.0.2.0/24
    Description: kubernetes.io/rule/nlb/health=${service/ccm-name}
    From: 31006
    Protocol: tcp
    To: 31006
  - CIDR: 10.0.3.0/24
    Description: kubernetes.io/rule/nlb/health=${service/ccm-name}
    From: 31006
    Protocol: tcp
    To: 31006
  TargetGroups:
  - Family: ipv4
    HealthCheck:
      Codes: 200-399
      HealthyThreshold: 2
      IntervalSeconds: 10
      Path: /healthz
      Port: "31006"
      Protocol: HTTP
      TimeoutSeconds: 6
      UnhealthyThreshold: 2
    Name: k8s-default-ccmlocal-6e54cdd2c4
    Port: 31005
    Protocol: TCP
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-local
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31005
    - ID: ${instance/1}
      Port: 31005
    - ID: ${instance/2}
      Port: 31005
pods:
- addresses:
  - 10.0.96.7
  - 2001:db8:0:a::1:7
  name: ccm-local-7
  node: 0
- addresses:
  - 10.0.160.8
  - 2001:db8:0:b::1:8
  name: ccm-local-8
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-type: nlb
    finalizers:
    - service.kubernetes.io/load-balancer-cleanup
    name: ccm-local
    namespace: default
    uid: 363308bf-7ad6-4a9a-a381-b9c588f83c65
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Local
    healthCheckNodePort: 31006
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - name: http
      nodePort: 31005
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: ccm-local
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
