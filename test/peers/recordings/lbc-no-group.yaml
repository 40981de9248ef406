# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        elbv2.k8s.aws/cluster: ${cluster/name}
        service.k8s.aws/resource: "80"
        service.k8s.aws/stack: default/lbc-no-group
      TargetGroup: ${target-group/k8s-default-lbcnogro-9d1a61e4ca}
    Name: k8s-default-lbcnogro-a5860d09d9
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: LoadBalancer
      service.k8s.aws/stack: default/lbc-no-group
    Zones:
    - Subnet: ${subnet/public-0}
    - Subnet: ${subnet/public-1}
    - Subnet: ${subnet/public-2}
  NodeRules:
  - CIDR: 10.0.1.0/24
    Description: elbv2.k8s.aws/targetGroupBinding=shared
    From: 31519
    Protocol: tcp
    To: 31519
  - CIDR: 10.0.2.0/24
    Description: elbv2.k8s.aws/targetGroupBinding=shared
    From: 31519
    Protocol: tcp
    To: 31519
  - CIDR: 10.0.3.0/24
    Description: elbv2.k8s.aws/targetGroupBinding=shared
    From: 31519
    Protocol: tcp
    To: 31519
  - CIDR: 198.51.100.0/24
    Description: elbv2.k8s.aws/targetGroupBinding=shared
    From: 31519
    Protocol: tcp
    To: 31519
  TargetGroups:
  - Family: ipv4
    HealthCheck:
      HealthyThreshold: 3
      IntervalSeconds: 10
      Port: traffic-port
      Protocol: TCP
      TimeoutSeconds: 10
      UnhealthyThreshold: 3
    Name: k8s-default-lbcnogro-9d1a61e4ca
    Port: 31519
    Protocol: TCP
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: default/lbc-no-group:80
      service.k8s.aws/stack: default/lbc-no-group
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31519
    - ID: ${instance/1}
      Port: 31519
    - ID: ${instance/2}
      Port: 31519
bindings:
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata:
    annotations:
      elbv2.k8s.aws/checkpoint: kNYi0QBVK7vgdVcvLJX5uiGPTNF7yjzPe-xFZDSgbos/S4b84e2rotVFPWibm0pCR9VKi80idKJrQI6_norDB0s
      elbv2.k8s.aws/checkpoint-timestamp: "1798555377"
    finalizers:
    - elbv2.k8s.aws/resources
    generation: 1
    labels:
      service.k8s.aws/stack-name: lbc-no-group
      service.k8s.aws/stack-namespace: default
    name: k8s-default-lbcnogro-9d1a61e4ca
    namespace: default
  spec:
    ipAddressType: ipv4
    networking:
      ingress:
      - from:
        - ipBlock:
            cidr: 198.51.100.0/24
        ports:
        - port: 31519
          protocol: TCP
      - from:
        - ipBlock:
            cidr: 10.0.1.0/24
        - ipBlock:
            cidr: 10.0.2.0/24
        - ipBlock:
            cidr: 10.0.3.0/24
        ports:
        - port: 31519
          protocol: TCP
    serviceRef:
      name: lbc-no-group
      port: 80
    targetGroupARN: ${target-group/k8s-default-lbcnogro-9d1a61e4ca}
    targetGroupProtocol: TCP
    targetType: instance
    vpcID: ${cluster/vpc}
  status:
    observedGeneration: 1
pods:
- addresses:
  - 10.0.98.19
  - 2001:db8:0:a::1:213
  name: lbc-no-group-531
  node: 0
- addresses:
  - 10.0.162.20
  - 2001:db8:0:b::1:214
  name: lbc-no-group-532
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: "true"
      service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    finalizers:
    - service.k8s.aws/resources
    name: lbc-no-group
    namespace: default
    uid: 78a0acf3-ffa2-436d-8674-81bdc02f9180
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    loadBalancerClass: service.k8s.aws/nlb
    loadBalancerSourceRanges:
    - 198.51.100.0/24
    ports:
    - name: http
      nodePort: 31519
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: lbc-no-group
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
        ports:
        - port: 80
          protocol: TCP
