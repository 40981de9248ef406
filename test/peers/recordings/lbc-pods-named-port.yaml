# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        elbv2.k8s.aws/cluster: ${cluster/name}
        service.k8s.aws/resource: "80"
        service.k8s.aws/stack: default/lbc-pods-named-port
      TargetGroup: ${target-group/k8s-default-lbcpodsn-ef24287a8a}
    Name: k8s-default-lbcpodsn-a343912d8c
    SecurityGroups:
    - ${security-group/k8s-default-lbcpodsn-fae4c62b32}
    - ${security-group/k8s-traffic-example-50d858e098}
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: LoadBalancer
      service.k8s.aws/stack: default/lbc-pods-named-port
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
    Name: k8s-default-lbcpodsn-fae4c62b32
    Rules:
    - CIDR: 0.0.0.0/0
      From: 80
      Protocol: tcp
      To: 80
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: ManagedLBSecurityGroup
      service.k8s.aws/stack: default/lbc-pods-named-port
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
    Name: k8s-default-lbcpodsn-ef24287a8a
    Port: 1
    Protocol: TCP
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: default/lbc-pods-named-port:80
      service.k8s.aws/stack: default/lbc-pods-named-port
    TargetType: ip
    Targets:
    - ID: 10.0.162.28
      Port: 8080
    - ID: 10.0.98.27
      Port: 8080
bindings:
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata:
    annotations:
      elbv2.k8s.aws/checkpoint: 5e1iER1IuTL56jPemSqhw2g_sIq2PTXdvUmS8QgAHiQ/7OLjEvhiB5fs6NO3Bax3l2dZiadVZYBJHAqxGdhpu7A
      elbv2.k8s.aws/checkpoint-timestamp: "1798555379"
    finalizers:
    - elbv2.k8s.aws/resources
    generation: 1
    labels:
      service.k8s.aws/stack-name: lbc-pods-named-port
      service.k8s.aws/stack-namespace: default
    name: k8s-default-lbcpodsn-ef24287a8a
    namespace: default
  spec:
    ipAddressType: ipv4
    networking:
      ingress:
      - from:
        - securityGroup:
            groupID: ${security-group/k8s-traffic-example-50d858e098}
        ports:
        - port: web
          protocol: TCP
    serviceRef:
      name: lbc-pods-named-port
      port: 80
    targetGroupARN: ${target-group/k8s-default-lbcpodsn-ef24287a8a}
    targetGroupProtocol: TCP
    targetType: ip
    vpcID: ${cluster/vpc}
  status:
    observedGeneration: 1
pods:
- addresses:
  - 10.0.98.27
  - 2001:db8:0:a::1:21b
  gates:
  - lastProbeTime: null
    lastTransitionTime: null
    message: Target registration is in progress
    reason: Elb.RegistrationInProgress
    status: "True"
    type: target-health.elbv2.k8s.aws/k8s-default-lbcpodsn-ef24287a8a
  name: lbc-pods-named-port-539
  node: 0
- addresses:
  - 10.0.162.28
  - 2001:db8:0:b::1:21c
  gates:
  - lastProbeTime: null
    lastTransitionTime: null
    status: "True"
    type: target-health.elbv2.k8s.aws/k8s-default-lbcpodsn-ef24287a8a
  name: lbc-pods-named-port-540
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
      service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    finalizers:
    - service.k8s.aws/resources
    name: lbc-pods-named-port
    namespace: default
    uid: 62830d9d-00b5-4546-8141-e6730dda7075
  spec:
    allocateLoadBalancerNodePorts: false
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    loadBalancerClass: service.k8s.aws/nlb
    ports:
    - name: http
      port: 80
      protocol: TCP
      targetPort: web
    selector:
      app: lbc-pods-named-port
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
        ports:
        - port: 80
          protocol: TCP
