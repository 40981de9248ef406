# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP_UDP
      Tags:
        elbv2.k8s.aws/cluster: ${cluster/name}
        service.k8s.aws/resource: "80"
        service.k8s.aws/stack: default/lbc-tcp-udp
      TargetGroup: ${target-group/k8s-default-lbctcpud-b02674a706}
    Name: k8s-default-lbctcpud-26af1754e9
    SecurityGroups:
    - ${security-group/k8s-default-lbctcpud-04eda26220}
    - ${security-group/k8s-traffic-example-50d858e098}
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: LoadBalancer
      service.k8s.aws/stack: default/lbc-tcp-udp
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
    Name: k8s-default-lbctcpud-04eda26220
    Rules:
    - CIDR: 0.0.0.0/0
      From: 80
      Protocol: tcp
      To: 80
    - CIDR: 0.0.0.0/0
      From: 80
      Protocol: udp
      To: 80
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: ManagedLBSecurityGroup
      service.k8s.aws/stack: default/lbc-tcp-udp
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
    Name: k8s-default-lbctcpud-b02674a706
    Port: 31508
    Protocol: TCP_UDP
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: default/lbc-tcp-udp:80
      service.k8s.aws/stack: default/lbc-tcp-udp
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31508
    - ID: ${instance/1}
      Port: 31508
    - ID: ${instance/2}
      Port: 31508
bindings:
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata:
    annotations:
      elbv2.k8s.aws/checkpoint: nsbt1gPl4yEGpapsd4U_B_H2ovKmyKONfRqQ8hsHwDY/Ms_S6CvHJ56-puvVVQYx1iWLkx4Jg2TWq3itXvuut9c
      elbv2.k8s.aws/checkpoint-timestamp: "1798555376"
    finalizers:
    - elbv2.k8s.aws/resources
    generation: 1
    labels:
      service.k8s.aws/stack-name: lbc-tcp-udp
      service.k8s.aws/stack-namespace: default
    name: k8s-default-lbctcpud-b02674a706
    namespace: default
  spec:
    ipAddressType: ipv4
    networking:
      ingress:
      - from:
        - securityGroup:
            groupID: ${security-group/k8s-traffic-example-50d858e098}
        ports:
        - port: 31508
          protocol: UDP
        - port: 31508
          protocol: TCP
    serviceRef:
      name: lbc-tcp-udp
      port: 80
    targetGroupARN: ${target-group/k8s-default-lbctcpud-b02674a706}
    targetGroupProtocol: TCP_UDP
    targetType: instance
    vpcID: ${cluster/vpc}
  status:
    observedGeneration: 1
pods:
- addresses:
  - 10.0.97.255
  - 2001:db8:0:a::1:1ff
  name: lbc-tcp-udp-511
  node: 0
- addresses:
  - 10.0.162.0
  - 2001:db8:0:b::1:200
  name: lbc-tcp-udp-512
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-enable-tcp-udp-listener: "true"
      service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    finalizers:
    - service.k8s.aws/resources
    name: lbc-tcp-udp
    namespace: default
    uid: b014f5e7-dd75-45ed-9169-d32d9ed02b63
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
      nodePort: 31508
      port: 80
      protocol: TCP
      targetPort: 8080
    - name: udp-80
      nodePort: 31508
      port: 80
      protocol: UDP
      targetPort: 8080
    selector:
      app: lbc-tcp-udp
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
        ports:
        - port: 80
          protocol: TCP
        - port: 80
          protocol: UDP
