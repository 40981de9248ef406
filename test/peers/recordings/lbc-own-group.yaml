# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        elbv2.k8s.aws/cluster: ${cluster/name}
        service.k8s.aws/resource: "80"
        service.k8s.aws/stack: default/lbc-own-group
      TargetGroup: ${target-group/k8s-default-lbcowngr-ceac40025c}
    Name: k8s-default-lbcowngr-f41464ce48
    SecurityGroups:
    - ${security-group/office}
    - ${security-group/k8s-traffic-example-50d858e098}
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: LoadBalancer
      service.k8s.aws/stack: default/lbc-own-group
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
  - Description: office
    Name: office
    Rules:
    - CIDR: 198.51.100.0/24
      Protocol: tcp
      To: 65535
  - Description: '[k8s] Shared Backend SecurityGroup for LoadBalancer'
    Name: k8s-traffic-example-50d858e098
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      elbv2.k8s.aws/resource: backend-sg
  TargetGroups:
  - Family: ipv4
    HealthCheck:
      HealthyThreshold: 3
      IntervalSeconds: 10
      Port: traffic-port
      Protocol: TCP
      TimeoutSeconds: 10
      UnhealthyThreshold: 3
    Name: k8s-default-lbcowngr-ceac40025c
    Port: 31518
    Protocol: TCP
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: default/lbc-own-group:80
      service.k8s.aws/stack: default/lbc-own-group
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31518
    - ID: ${instance/1}
      Port: 31518
    - ID: ${instance/2}
      Port: 31518
bindings:
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata:
    annotations:
      elbv2.k8s.aws/checkpoint: 16WOEcg4dqGQgi8BEIPAzpyWHgukYqBYFShRFUwCeHs/bog0PxNgg-NAXuv47MDQFIlQ_3qqnazbnBaPzTzTMgo
      elbv2.k8s.aws/checkpoint-timestamp: "1798555376"
    finalizers:
    - elbv2.k8s.aws/resources
    generation: 1
    labels:
      service.k8s.aws/stack-name: lbc-own-group
      service.k8s.aws/stack-namespace: default
    name: k8s-default-lbcowngr-ceac40025c
    namespace: default
  spec:
    ipAddressType: ipv4
    networking:
      ingress:
      - from:
        - securityGroup:
            groupID: ${security-group/k8s-traffic-example-50d858e098}
        ports:
        - port: 31518
          protocol: TCP
    serviceRef:
      name: lbc-own-group
      port: 80
    targetGroupARN: ${target-group/k8s-default-lbcowngr-ceac40025c}
    targetGroupProtocol: TCP
    targetType: instance
    vpcID: ${cluster/vpc}
  status:
    observedGeneration: 1
pods:
- addresses:
  - 10.0.98.17
  - 2001:db8:0:a::1:211
  name: lbc-own-group-529
  node: 0
- addresses:
  - 10.0.162.18
  - 2001:db8:0:b::1:212
  name: lbc-own-group-530
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-manage-backend-security-group-rules: "true"
      service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
      service.beta.kubernetes.io/aws-load-balancer-security-groups: ${security-group/office}
    finalizers:
    - service.k8s.aws/resources
    name: lbc-own-group
    namespace: default
    uid: dc84af71-0ac8-4768-9c7d-1861c61d2826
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
      nodePort: 31518
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: lbc-own-group
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
        ports:
        - port: 80
          protocol: TCP
