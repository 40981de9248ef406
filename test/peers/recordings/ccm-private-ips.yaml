# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Internal: true
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        kubernetes.io/cluster/${cluster/name}: owned
        kubernetes.io/service-name: default/ccm-private-ips
      TargetGroup: ${target-group/k8s-default-ccmpriva-50ab52673c}
    Name: ${service/ccm-name}
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-private-ips
    Zones:
    - Mapping:
        PrivateIPv4Address: 10.0.65.10
      Subnet: ${subnet/private-0}
    - Mapping:
        PrivateIPv4Address: 10.0.129.10
      Subnet: ${subnet/private-1}
    - Mapping:
        PrivateIPv4Address: 10.0.193.10
      Subnet: ${subnet/private-2}
  NodeRules:
  - CIDR: 0.0.0.0/0
    Description: kubernetes.io/rule/nlb/mtu
    From: 3
    Protocol: icmp
    To: 4
  - CIDR: 0.0.0.0/0
    Description: kubernetes.io/rule/nlb/client=${service/ccm-name}
    From: 31012
    Protocol: tcp
    To: 31012
  TargetGroups:
  - Family: ipv4
    HealthCheck:
      HealthyThreshold: 3
      IntervalSeconds: 30
      Port: traffic-port
      Protocol: TCP
      TimeoutSeconds: 10
      UnhealthyThreshold: 3
    Name: k8s-default-ccmpriva-50ab52673c
    Port: 31012
    Protocol: TCP
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-private-ips
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31012
    - ID: ${instance/1}
      Port: 31012
    - ID: ${instance/2}
      Port: 31012
pods:
- addresses:
  - 10.0.96.17
  - 2001:db8:0:a::1:11
  name: ccm-private-ips-17
  node: 0
- addresses:
  - 10.0.160.18
  - 2001:db8:0:b::1:12
  name: ccm-private-ips-18
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-internal: "true"
      service.beta.kubernetes.io/aws-load-balancer-private-ipv4-addresses: 10.0.65.10,10.0.129.10,10.0.193.10
      service.beta.kubernetes.io/aws-load-balancer-subnets: ${subnet/private-0},${subnet/private-1},${subnet/private-2}
      service.beta.kubernetes.io/aws-load-balancer-type: nlb
    finalizers:
    - service.kubernetes.io/load-balancer-cleanup
    name: ccm-private-ips
    namespace: default
    uid: 69254b80-608e-48f9-bd59-9e0c220e110c
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - name: http
      nodePort: 31012
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: ccm-private-ips
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
