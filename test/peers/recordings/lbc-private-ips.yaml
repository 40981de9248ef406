# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Internal: true
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        elbv2.k8s.aws/cluster: ${cluster/name}
        service.k8s.aws/resource: "80"
        service.k8s.aws/stack: default/lbc-private-ips
      TargetGroup: ${target-group/k8s-default-lbcpriva-ae21fc0365}
    Name: k8s-default-lbcpriva-8a0d7f4dee
    SecurityGroups:
    - ${security-group/k8s-default-lbcpriva-f58785265a}
    - ${security-group/k8s-traffic-example-50d858e098}
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: LoadBalancer
      service.k8s.aws/stack: default/lbc-private-ips
    Zones:
    - Mapping:
        PrivateIPv4Address: 10.0.65.11
      Subnet: ${subnet/private-0}
    - Mapping:
        PrivateIPv4Address: 10.0.129.11
      Subnet: ${subnet/private-1}
    - Mapping:
        PrivateIPv4Address: 10.0.193.11
      Subnet: ${subnet/private-2}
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
    Name: k8s-default-lbcpriva-f58785265a
    Rules:
    - CIDR: 0.0.0.0/0
      From: 80
      Protocol: tcp
      To: 80
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: ManagedLBSecurityGroup
      service.k8s.aws/stack: default/lbc-private-ips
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
    Name: k8s-default-lbcpriva-ae21fc0365
    Port: 31515
    Protocol: TCP
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: default/lbc-private-ips:80
      service.k8s.aws/stack: default/lbc-private-ips
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31515
    - ID: ${instance/1}
      Port: 31515
    - ID: ${instance/2}
      Port: 31515
bindings:
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata:
    annotations:
      elbv2.k8s.aws/checkpoint: 6tNNmi5JbutXxeY24SVpLje-8RUrOtfQnHmzOv7jz4w/ftc1H0wlAX82FFTNcziA8WkMEGeWowVJpEzLfwM3XLo
      elbv2.k8s.aws/checkpoint-timestamp: "1798555377"
    finalizers:
    - elbv2.k8s.aws/resources
    generation: 1
    labels:
      service.k8s.aws/stack-name: lbc-private-ips
      service.k8s.aws/stack-namespace: default
    name: k8s-default-lbcpriva-ae21fc0365
    namespace: default
  spec:
    ipAddressType: ipv4
    networking:
      ingress:
      - from:
        - securityGroup:
            groupID: ${security-group/k8s-traffic-example-50d858e098}
        ports:
        - port: 31515
          protocol: TCP
    serviceRef:
      name: lbc-private-ips
      port: 80
    targetGroupARN: ${target-group/k8s-default-lbcpriva-ae21fc0365}
    targetGroupProtocol: TCP
    targetType: instance
    vpcID: ${cluster/vpc}
  status:
    observedGeneration: 1
pods:
- addresses:
  - 10.0.98.11
  - 2001:db8:0:a::1:20b
  name: lbc-private-ips-523
  node: 0
- addresses:
  - 10.0.162.12
  - 2001:db8:0:b::1:20c
  name: lbc-private-ips-524
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-private-ipv4-addresses: 10.0.65.11,10.0.129.11,10.0.193.11
      service.beta.kubernetes.io/aws-load-balancer-subnets: ${subnet/private-0},${subnet/private-1},${subnet/private-2}
    finalizers:
    - service.k8s.aws/resources
    name: lbc-private-ips
    namespace: default
    uid: a92605eb-950d-41bc-9e1a-7a32c29e1be6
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
      nodePort: 31515
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: lbc-private-ips
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
        ports:
        - port: 80
          protocol: TCP
