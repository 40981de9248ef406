# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 53
      Protocol: UDP
      Tags:
        kubernetes.io/cluster/${cluster/name}: owned
        kubernetes.io/service-name: default/ccm-udp
      TargetGroup: ${target-group/k8s-default-ccmudp-6979140d19}
    Name: ${service/ccm-name}
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-udp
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
  - CIDR: 10.0.1.0/24
    Description: kubernetes.io/rule/nlb/health=${service/ccm-name}
    From: 31004
    Protocol: tcp
    To: 31004
  - CIDR: 10.0.2.0/24
    Description: kubernetes.io/rule/nlb/health=${service/ccm-name}
    From: 31004
    Protocol: tcp
    To: 31004
  - CIDR: 10.0.3.0/24
    Description: kubernetes.io/rule/nlb/health=${service/ccm-name}
    From: 31004
    Protocol: tcp
    To: 31004
  - CIDR: 0.0.0.0/0
    Description: kubernetes.io/rule/nlb/client=${service/ccm-name}
    From: 31004
    Protocol: udp
    To: 31004
  TargetGroups:
  - Family: ipv4
    HealthCheck:
      HealthyThreshold: 3
      IntervalSeconds: 30
      Port: traffic-port
      Protocol: TCP
      TimeoutSeconds: 10
      UnhealthyThreshold: 3
    Name: k8s-default-ccmudp-6979140d19
    Port: 31004
    Protocol: UDP
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-udp
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31004
    - ID: ${instance/1}
      Port: 31004
    - ID: ${instance/2}
      Port: 31004
pods:
- addresses:
  - 10.0.96.5
  - 2001:db8:0:a::1:5
  name: ccm-udp-5
  node: 0
- addresses:
  - 10.0.160.6
  - 2001:db8:0:b::1:6
  name: ccm-udp-6
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-type: nlb
    finalizers:
    - service.kubernetes.io/load-balancer-cleanup
    name: ccm-udp
    namespace: default
    uid: de3d9b1b-d2fe-434c-82b4-432598709f33
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - name: udp-53
      nodePort: 31004
      port: 53
      protocol: UDP
      targetPort: 8080
    selector:
      app: ccm-udp
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
