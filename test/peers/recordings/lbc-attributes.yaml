# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Attributes:
      dns_record.client_routing_policy: availability_zone_affinity
      load_balancing.cross_zone.enabled: "true"
    Listeners:
    - Attributes:
        tcp.idle_timeout.seconds: "600"
      Port: 80
      Protocol: TCP
      Tags:
        cost-centre: "42"
        elbv2.k8s.aws/cluster: ${cluster/name}
        service.k8s.aws/resource: "80"
        service.k8s.aws/stack: default/lbc-attributes
        team: shop
      TargetGroup: ${target-group/k8s-default-lbcattri-630cb091b5}
    Name: shop
    SecurityGroups:
    - ${security-group/k8s-default-lbcattri-4517aa46d9}
    - ${security-group/k8s-traffic-example-50d858e098}
    Tags:
      cost-centre: "42"
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: LoadBalancer
      service.k8s.aws/stack: default/lbc-attributes
      team: shop
    Zones:
    - Subnet: ${subnet/public-0}
    - Subnet: ${subnet/public-1}
    - Subnet: ${subnet/public-2}
  NodeRules:
  - Description: elbv2.k8s.aws/targetGroupBinding=shared
    From: 8080
    Group: ${security-group/k8s-traffic-example-50d858e098}
    Protocol: tcp
    To: 31521
  - Description: elbv2.k8s.aws/targetGroupBinding=shared
    From: 31507
    Group: ${security-group/k8s-traffic-example-50d858e098}
    Protocol: udp
    To: 31508
  SecurityGroups:
  - Description: '[k8s] Managed SecurityGroup for LoadBalancer'
    Name: k8s-default-lbcattri-4517aa46d9
    Rules:
    - CIDR: 0.0.0.0/0
      From: 80
      Protocol: tcp
      To: 80
    Tags:
      cost-centre: "42"
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: ManagedLBSecurityGroup
      service.k8s.aws/stack: default/lbc-attributes
      team: shop
  - Description: '[k8s] Shared Backend SecurityGroup for LoadBalancer'
    Name: k8s-traffic-example-50d858e098
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      elbv2.k8s.aws/resource: backend-sg
  TargetGroups:
  - Attributes:
      deregistration_delay.timeout_seconds: "30"
      stickiness.enabled: "true"
    Family: ipv4
    HealthCheck:
      Codes: 200-399
      HealthyThreshold: 3
      IntervalSeconds: 10
      Path: /healthz
      Port: "10256"
      Protocol: HTTP
      TimeoutSeconds: 5
      UnhealthyThreshold: 3
    Name: k8s-default-lbcattri-630cb091b5
    Port: 31521
    Protocol: TCP
    Tags:
      cost-centre: "42"
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: default/lbc-attributes:80
      service.k8s.aws/stack: default/lbc-attributes
      team: shop
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31521
    - ID: ${instance/1}
      Port: 31521
bindings:
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata:
    annotations:
      elbv2.k8s.aws/checkpoint: tCYKzg7w5WaFuyoDhDyt56dGMpIo8WZ3AFiw_9bRQOo/LFSMyJFr_BtTEDLu7RIFDBWkU10jnPKRa3E3xUKBfvg
      elbv2.k8s.aws/checkpoint-timestamp: "1798555378"
    finalizers:
    - elbv2.k8s.aws/resources
    generation: 1
    labels:
      service.k8s.aws/stack-name: lbc-attributes
      service.k8s.aws/stack-namespace: default
    name: k8s-default-lbcattri-630cb091b5
    namespace: default
  spec:
    ipAddressType: ipv4
    networking:
      ingress:
      - from:
        - securityGroup:
            groupID: ${security-group/k8s-traffic-example-50d858e098}
        ports:
        - port: 31521
          protocol: TCP
        - port: 10256
          protocol: TCP
    nodeSelector:
      matchLabels:
        pool: edge
    serviceRef:
      name: lbc-attributes
      port: 80
    targetGroupARN: ${target-group/k8s-default-lbcattri-630cb091b5}
    targetGroupProtocol: TCP
    targetType: instance
    vpcID: ${cluster/vpc}
  status:
    observedGeneration: 1
pods:
- addresses:
  - 10.0.98.23
  - 2001:db8:0:a::1:217
  name: lbc-attributes-535
  node: 0
- addresses:
  - 10.0.162.24
  - 2001:db8:0:b::1:218
  name: lbc-attributes-536
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-additional-resource-tags: team=shop,cost-centre=42
      service.beta.kubernetes.io/aws-load-balancer-attributes: load_balancing.cross_zone.enabled=true,dns_record.client_routing_policy=availability_zone_affinity
      service.beta.kubernetes.io/aws-load-balancer-healthcheck-path: /healthz
      service.beta.kubernetes.io/aws-load-balancer-healthcheck-port: "10256"
      service.beta.kubernetes.io/aws-load-balancer-healthcheck-protocol: HTTP
      service.beta.kubernetes.io/aws-load-balancer-healthcheck-timeout: "5"
      service.beta.kubernetes.io/aws-load-balancer-listener-attributes.TCP-80: tcp.idle_timeout.seconds=600
      service.beta.kubernetes.io/aws-load-balancer-name: shop
      service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
      service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: deregistration_delay.timeout_seconds=30,stickiness.enabled=true
      service.beta.kubernetes.io/aws-load-balancer-target-node-labels: pool=edge
    finalizers:
    - service.k8s.aws/resources
    name: lbc-attributes
    namespace: default
    uid: f4be7b5d-fb5b-46a8-9754-959ba25fdc76
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    loadBalancerClass: service.k8s.aws/nlb
    ports:
    - name: http
      nodePort: 31521
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: lbc-attributes
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
        ports:
        - port: 80
          protocol: TCP
