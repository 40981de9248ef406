# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        elbv2.k8s.aws/cluster: ${cluster/name}
        service.k8s.aws/resource: "80"
        service.k8s.aws/stack: default/lbc-local
      TargetGroup: ${target-group/k8s-default-lbclocal-6867d7cdb1}
    Name: k8s-default-lbclocal-f9f99f600b
    SecurityGroups:
    - ${security-group/k8s-default-lbclocal-1d39b27fc7}
    - ${security-group/k8s-traffic-example-50d858e098}
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: LoadBalancer
      service.k8s.aws/stack: default/lbc-local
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
    Name: k8s-default-lbclocal-1d39b27fc7
    Rules:
    - CIDR: 0.0.0.0/0
      From: 80
      Protocol: tcp
      To: 80
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: ManagedLBSecurityGroup
      service.k8s.aws/stack: default/lbc-local
  - Description: '[k8s] Shared Backend SecurityGroup for LoadBalancer'
    Name: k8s-traffic-example-50d858e098
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      elbv2.k8s.aws/resource: backend-sg
  TargetGroups:
  - Family: ipv4
    HealthCheck:
      Codes: 200-399
      HealthyThreshold: 2
      IntervalSeconds: 10
      Path: /healthz
      Port: "31510"
      Protocol: HTTP
      TimeoutSeconds: 6
      UnhealthyThreshold: 2
    Name: k8s-default-lbclocal-6867d7cdb1
    Port: 31509
    Protocol: TCP
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: default/lbc-local:80
      service.k8s.aws/stack: default/lbc-local
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31509
    - ID: ${instance/1}
      Port: 31509
    - ID: ${instance/2}
      Port: 31509
bindings:
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata:
    annotations:
      elbv2.k8s.aws/checkpoint: -oht32JqdJiy-pwgbrHfVyda17ftWrMLLB0sKvmY70g/uMETttcllSwEeGtKv-H0Pjd45YERVV7pvwz2gG_vByc
      elbv2.k8s.aws/checkpoint-timestamp: "1798555377"
    finalizers:
    - elbv2.k8s.aws/resources
    generation: 1
    labels:
      service.k8s.aws/stack-name: lbc-local
      service.k8s.aws/stack-namespace: default
    name: k8s-default-lbclocal-6867d7cdb1
    namespace: default
  spec:
    ipAddressType: ipv4
    networking:
      ingress:
      - from:
        - securityGroup:
            groupID: ${security-group/k8s-traffic-example-50d858e098}
        ports:
        - port: 31509
          protocol: TCP
        - port: 31510
          protocol: TCP
    serviceRef:
      name: lbc-local
      port: 80
    targetGroupARN: ${target-group/k8s-default-lbclocal-6867d7cdb1}
    targetGroupProtocol: TCP
    targetType: instance
    vpcID: ${cluster/vpc}
  status:
    observedGeneration: 1
pods:
- addresses:
  - 10.0.98.1
  - 2001:db8:0:a::1:201
  name: lbc-local-513
  node: 0
- addresses:
  - 10.0.162.2
  - 2001:db8:0:b::1:202
  name: lbc-local-514
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    finalizers:
    - service.k8s.aws/resources
    name: lbc-local
    namespace: default
    uid: 2314a750-f9d6-48e5-bb9d-96ecce2b7d4d
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Local
    healthCheckNodePort: 31510
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    loadBalancerClass: service.k8s.aws/nlb
    ports:
    - name: http
      nodePort: 31509
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: lbc-local
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
        ports:
        - port: 80
          protocol: TCP
