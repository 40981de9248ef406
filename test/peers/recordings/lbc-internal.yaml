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
        service.k8s.aws/stack: default/lbc-internal
      TargetGroup: ${target-group/k8s-default-lbcinter-41d2f3ef94}
    Name: k8s-default-lbcinter-6133b8f6b0
    SecurityGroups:
    - ${security-group/k8s-default-lbcinter-406fd68e61}
    - ${security-group/k8s-traffic-example-50d858e098}
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: LoadBalancer
      service.k8s.aws/stack: default/lbc-internal
    Zones:
    - Subnet: ${subnet/private-0}
    - Subnet: ${subnet/private-1}
    - Subnet: ${subnet/private-2}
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
    Name: k8s-default-lbcinter-406fd68e61
    Rules:
    - CIDR: 0.0.0.0/0
      From: 80
      Protocol: tcp
      To: 80
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: ManagedLBSecurityGroup
      service.k8s.aws/stack: default/lbc-internal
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
    Name: k8s-default-lbcinter-41d2f3ef94
    Port: 31514
    Protocol: TCP
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: default/lbc-internal:80
      service.k8s.aws/stack: default/lbc-internal
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31514
    - ID: ${instance/1}
      Port: 31514
    - ID: ${instance/2}
      Port: 31514
bindings:
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata:
    annotations:
      elbv2.k8s.aws/checkpoint: PR-FEsvaM-DyMLYFF58TcCvcmBUc91xbvE1g8fVCMw0/MbOAyrrV8OMOT6SVlbvEsnW2pKI9AqmIqMBpiw-TGeI
      elbv2.k8s.aws/checkpoint-timestamp: "1798555376"
    finalizers:
    - elbv2.k8s.aws/resources
    generation: 1
    labels:
      service.k8s.aws/stack-name: lbc-internal
      service.k8s.aws/stack-namespace: default
    name: k8s-default-lbcinter-41d2f3ef94
    namespace: default
  spec:
    ipAddressType: ipv4
    networking:
      ingress:
      - from:
        - securityGroup:
            groupID: ${security-group/k8s-traffic-example-50d858e098}
        ports:
        - port: 31514
          protocol: TCP
    serviceRef:
      name: lbc-internal
      port: 80
    targetGroupARN: ${target-group/k8s-default-lbcinter-41d2f3ef94}
    targetGroupProtocol: TCP
    targetType: instance
    vpcID: ${cluster/vpc}
  status:
    observedGeneration: 1
pods:
- addresses:
  - 10.0.98.9
  - 2001:db8:0:a::1:209
  name: lbc-internal-521
  node: 0
- addresses:
  - 10.0.162.10
  - 2001:db8:0:b::1:20a
  name: lbc-internal-522
  node: 1
service:
  metadata:
    finalizers:
    - service.k8s.aws/resources
    name: lbc-internal
    namespace: default
    uid: 2844fd87-989d-418f-bc06-dd533650f3be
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
      nodePort: 31514
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: lbc-internal
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
        ports:
        - port: 80
          protocol: TCP
