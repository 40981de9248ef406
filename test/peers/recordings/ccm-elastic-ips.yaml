# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        kubernetes.io/cluster/${cluster/name}: owned
        kubernetes.io/service-name: default/ccm-elastic-ips
      TargetGroup: ${target-group/k8s-default-ccmelast-9c85b6fb0a}
    Name: ${service/ccm-name}
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-elastic-ips
    Zones:
    - Mapping:
        AllocationId: ${elastic-ip/ccm-0}
      Subnet: ${subnet/public-0}
    - Mapping:
        AllocationId: ${elastic-ip/ccm-1}
      Subnet: ${subnet/public-1}
    - Mapping:
        AllocationId: ${elastic-ip/ccm-2}
      Subnet: ${subnet/public-2}
  NodeRules:
  - CIDR: 0.0.0.0/0
    Description: kubernetes.io/rule/nlb/mtu
    From: 3
    Protocol: icmp
    To: 4
  - CIDR: 0.0.0.0/0
    Description: kubernetes.io/rule/nlb/client=${service/ccm-name}
    From: 31010
    Protocol: tcp
    To: 31010
  TargetGroups:
  - Family: ipv4
    HealthCheck:
      HealthyThreshold: 3
      IntervalSeconds: 30
      Port: traffic-port
      Protocol: TCP
      TimeoutSeconds: 10
      UnhealthyThreshold: 3
    Name: k8s-default-ccmelast-9c85b6fb0a
    Port: 31010
    Protocol: TCP
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-elastic-ips
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31010
    - ID: ${instance/1}
      Port: 31010
    - ID: ${instance/2}
      Port: 31010
pods:
- addresses:
  - 10.0.96.13
  - 2001:db8:0:a::1:d
  name: ccm-elastic-ips-13
  node: 0
- addresses:
  - 10.0.160.14
  - 2001:db8:0:b::1:e
  name: ccm-elastic-ips-14
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-eip-allocations: ${elastic-ip/ccm-0},${elastic-ip/ccm-1},${elastic-ip/ccm-2}
      service.beta.kubernetes.io/aws-load-balancer-subnets: ${subnet/public-0},${subnet/public-1},${subnet/public-2}
      service.beta.kubernetes.io/aws-load-balancer-type: nlb
    finalizers:
    - service.kubernetes.io/load-balancer-cleanup
    name: ccm-elastic-ips
    namespace: default
    uid: b1d02032-cca1-4730-9b03-aaf70cfcd8d3
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - name: http
      nodePort: 31010
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: ccm-elastic-ips
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
