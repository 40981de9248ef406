# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Attributes:
      access_logs.s3.bucket: logs
      access_logs.s3.enabled: "true"
      access_logs.s3.prefix: shop
      load_balancing.cross_zone.enabled: "true"
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        cost-centre: "42"
        kubernetes.io/cluster/${cluster/name}: owned
        kubernetes.io/service-name: default/ccm-attributes
        team: shop
      TargetGroup: ${target-group/k8s-default-ccmattri-4d5e12b65c}
    Name: ${service/ccm-name}
    Tags:
      cost-centre: "42"
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-attributes
      team: shop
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
    From: 31015
    Protocol: tcp
    To: 31015
  TargetGroups:
  - Family: ipv4
    HealthCheck:
      HealthyThreshold: 3
      IntervalSeconds: 30
      Port: traffic-port
      Protocol: TCP
      TimeoutSeconds: 10
      UnhealthyThreshold: 3
    Name: k8s-default-ccmattri-4d5e12b65c
    Port: 31015
    Protocol: TCP
    Tags:
      cost-centre: "42"
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-attributes
      team: shop
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31015
    - ID: ${instance/1}
      Port: 31015
    - ID: ${instance/2}
      Port: 31015
pods:
- addresses:
  - 10.0.96.23
  - 2001:db8:0:a::1:17
  name: ccm-attributes-23
  node: 0
- addresses:
  - 10.0.160.24
  - 2001:db8:0:b::1:18
  name: ccm-attributes-24
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-access-log-enabled: "true"
      service.beta.kubernetes.io/aws-load-balancer-access-log-s3-bucket-name: logs
      service.beta.kubernetes.io/aws-load-balancer-access-log-s3-bucket-prefix: shop
      service.beta.kubernetes.io/aws-load-balancer-additional-resource-tags: team=shop,cost-centre=42
      service.beta.kubernetes.io/aws-load-balancer-cross-zone-load-balancing-enabled: "true"
      service.beta.kubernetes.io/aws-load-balancer-type: nlb
    finalizers:
    - service.kubernetes.io/load-balancer-cleanup
    name: ccm-attributes
    namespace: default
    uid: 23050d39-3eee-4571-ab52-8a1a5b692649
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - name: http
      nodePort: 31015
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: ccm-attributes
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
