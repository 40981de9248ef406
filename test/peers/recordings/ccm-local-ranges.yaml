# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        kubernetes.io/cluster/${cluster/name}: owned
        kubernetes.io/service-name: default/ccm-local-ranges
      TargetGroup: ${target-group/k8s-default-ccmlocal-75a9e39f6a}
    Name: ${service/ccm-name}
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-local-ranges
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
  - CIDR: 198.51.100.0/24
    Description: kubernetes.io/rule/nlb/client=${service/ccm-name}
    From: 31008
    Protocol: tcp
    To: 31008
  - CIDR: 10.0.1.0/24
    Description: kubernetes.io/rule/nlb/health=${service/ccm-name}
    From: 31009
    Protocol: tcp
    To: 31009
  - CIDR: 10.0.2.0/24
    Description: kubernetes.io/rule/nlb/health=${service/ccm-name}
    From: 31009
    Protocol: tcp
    To: 31009
  - CIDR: 10.0.3.0/24
    Description: kubernetes.io/rule/nlb/health=${service/ccm-name}
    From: 31009
    Protocol: tcp
    To: 31009
  TargetGroups:
  - Family: ipv4
    HealthCheck:
      Codes: 200-399
      HealthyThreshold: 2
      IntervalSeconds: 10
      Path: /healthz
      Port: "31009"
      Protocol: HTTP
      TimeoutSeconds: 6
      UnhealthyThreshold: 2
    Name: k8s-default-ccmlocal-75a9e39f6a
    Port: 31008
    Protocol: TCP
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-local-ranges
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31008
    - ID: ${instance/1}
      Port: 31008
    - ID: ${instance/2}
      Port: 31008
pods:
- addresses:
  - 10.0.96.11
  - 2001:db8:0:a::1:b
  name: ccm-local-ranges-11
  node: 0
- addresses:
  - 10.0.160.12
  - 2001:db8:0:b::1:c
  name: ccm-local-ranges-12
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-type: nlb
    finalizers:
    - service.kubernetes.io/load-balancer-cleanup
    name: ccm-local-ranges
    namespace: default
    uid: cdc1bc0c-04b6-447c-a457-c2eaeb152f76
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Local
    healthCheckNodePort: 31009
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    loadBalancerSourceRanges:
    - 198.51.100.0/24
    ports:
    - name: http
      nodePort: 31008
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: ccm-local-ranges
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
