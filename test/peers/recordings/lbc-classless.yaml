# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        elbv2.k8s.aws/cluster: ${cluster/name}
        service.k8s.aws/resource: "80"
        service.k8s.aws/stack: default/lbc-classless
      TargetGroup: ${target-group/k8s-default-lbcclass-34a886533f}
    Name: k8s-default-lbcclass-d0511de35b
    SecurityGroups:
    - ${security-group/k8s-default-lbcclass-abeb0f937a}
    - ${security-group/k8s-traffic-example-50d858e098}
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: LoadBalancer
      service.k8s.aws/stack: default/lbc-classless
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
    Name: k8s-default-lbcclass-abeb0f937a
    Rules:
    - CIDR: 0.0.0.0/0
      From: 80
      Protocol: tcp
      To: 80
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: ManagedLBSecurityGroup
      service.k8s.aws/stack: default/lbc-classless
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
    Name: k8s-default-lbcclass-34a886533f
    Port: 31501
    Protocol: TCP
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: default/lbc-classless:80
      service.k8s.aws/stack: default/lbc-classless
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31501
    - ID: ${instance/1}
      Port: 31501
    - ID: ${instance/2}
      Port: 31501
bindings:
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata:
    annotations:
      elbv2.k8s.aws/checkpoint: ME1ZKdnjIdSytQWJwLZP-fIwJC6ogs5nILqlFUAndts/ZdsJaaCgn_DsD0PjSMQNyMbGCCCMyQ-COxUg7VwHUKI
      elbv2.k8s.aws/checkpoint-timestamp: "1798555377"
    finalizers:
    - elbv2.k8s.aws/resources
    generation: 1
    labels:
      service.k8s.aws/stack-name: lbc-classless
      service.k8s.aws/stack-namespace: default
    name: k8s-default-lbcclass-34a886533f
    namespace: default
  spec:
    ipAddressType: ipv4
    networking:
      ingress:
      - from:
        - securityGroup:
            groupID: ${security-group/k8s-traffic-example-50d858e098}
        ports:
        - port: 31501
          protocol: TCP
    serviceRef:
      name: lbc-classless
      port: 80
    targetGroupARN: ${target-group/k8s-default-lbcclass-34a886533f}
    targetGroupProtocol: TCP
    targetType: instance
    vpcID: ${cluster/vpc}
  status:
    observedGeneration: 1
pods:
- addresses:
  - 10.0.97.245
  - 2001:db8:0:a::1:1f5
  name: lbc-classless-501
  node: 0
- addresses:
  - 10.0.161.246
  - 2001:db8:0:b::1:1f6
  name: lbc-classless-502
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: instance
      service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
      service.beta.kubernetes.io/aws-load-balancer-type: external
    finalizers:
    - service.k8s.aws/resources
    name: lbc-classless
    namespace: default
    uid: 1afcb9aa-e440-4876-b9c5-f4bafcc57dac
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - name: http
      nodePort: 31501
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: lbc-classless
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
        ports:
        - port: 80
          protocol: TCP
