# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Internal: true
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        kubernetes.io/cluster/${cluster/name}: owned
        kubernetes.io/service-name: default/ccm-internal
      TargetGroup: ${target-group/k8s-default-ccminter-1b8d041588}
    Name: ${service/ccm-name}
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-internal
    Zones:
    - Subnet: ${subnet/private-0}
    - Subnet: ${subnet/private-1}
    - Subnet: ${subnet/private-2}
  NodeRules:
  - CIDR: 0.0.0.0/0
    Description: kubernetes.io/rule/nlb/mtu
    From: 3
    Protocol: icmp
    To: 4
  - CIDR: 0.0.0.0/0
    Description: kubernetes.io/rule/nlb/client=${service/ccm-name}
    From: 31011
    Protocol: tcp
    To: 31011
  TargetGroups:
  - Family: ipv4
    HealthCheck:
      HealthyThreshold: 3
      IntervalSeconds: 30
      Port: traffic-port
      Protocol: TCP
      TimeoutSeconds: 10
      UnhealthyThreshold: 3
    Name: k8s-default-ccminter-1b8d041588
    Port: 31011
    Protocol: TCP
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-internal
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31011
    - ID: ${instance/1}
      Port: 31011
    - ID: ${instance/2}
      Port: 31011
pods:
- addresses:
  - 10.0.96.15
  - 2001:db8:0:a::1:f
  name: ccm-internal-15
  node: 0
- addresses:
  - 10.0.160.16
  - 2001:db8:0:b::1:10
  name: ccm-internal-16
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-internal: "true"
      service.beta.kubernetes.io/aws-load-balancer-type: nlb
    finalizers:
    - service.kubernetes.io/load-balancer-cleanup
    name: ccm-internal
    namespace: default
    uid: e742c452-98e7-40a7-af25-94e8834229ff
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - name: http
      nodePort: 31011
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: ccm-internal
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
