# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        kubernetes.io/cluster/${cluster/name}: owned
        kubernetes.io/service-name: default/ccm-both-families
      TargetGroup: ${target-group/k8s-default-ccmbothf-ea5fa255cb}
    Name: ${service/ccm-name}
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-both-families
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
    From: 31017
    Protocol: tcp
    To: 31017
  TargetGroups:
  - Family: ipv4
    HealthCheck:
      HealthyThreshold: 3
      IntervalSeconds: 30
      Port: traffic-port
      Protocol: TCP
      TimeoutSeconds: 10
      UnhealthyThreshold: 3
    Name: k8s-default-ccmbothf-ea5fa255cb
    Port: 31017
    Protocol: TCP
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-both-families
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31017
    - ID: ${instance/1}
      Port: 31017
    - ID: ${instance/2}
      Port: 31017
pods:
- addresses:
  - 10.0.96.27
  - 2001:db8:0:a::1:1b
  name: ccm-both-families-27
  node: 0
- addresses:
  - 10.0.160.28
  - 2001:db8:0:b::1:1c
  name: ccm-both-families-28
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-type: nlb
    finalizers:
    - service.kubernetes.io/load-balancer-cleanup
    name: ccm-both-families
    namespace: default
    uid: 729b6e14-eff2-4947-9445-5981eac1cbc2
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    - IPv6
    ipFamilyPolicy: RequireDualStack
    ports:
    - name: http
      nodePort: 31017
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: ccm-both-families
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
