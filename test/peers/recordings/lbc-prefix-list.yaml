# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        elbv2.k8s.aws/cluster: ${cluster/name}
        service.k8s.aws/resource: "80"
        service.k8s.aws/stack: default/lbc-prefix-list
      TargetGroup: ${target-group/k8s-default-lbcprefi-1909d114cf}
    Name: k8s-default-lbcprefi-b089d56bbc
    SecurityGroups:
    - ${security-group/k8s-default-lbcprefi-6ca4f0f53e}
    - ${security-group/k8s-traffic-example-50d858e098}
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: LoadBalancer
      service.k8s.aws/stack: default/lbc-prefix-list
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
    Name: k8s-default-lbcprefi-6ca4f0f53e
    Rules:
    - From: 80
      PrefixList: ${prefix-list/office}
      Protocol: tcp
      To: 80
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: ManagedLBSecurityGroup
      service.k8s.aws/stack: default/lbc-prefix-list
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
    Name: k8s-default-lbcprefi-1909d114cf
    Port: 31512
    Protocol: TCP
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: default/lbc-prefix-list:80
      service.k8s.aws/stack: default/lbc-prefix-list
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31512
    - ID: ${instance/1}
      Port: 31512
    - ID: ${instance/2}
      Port: 31512
bindings:
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata:
    annotations:
      elbv2.k8s.aws/checkpoint: _XEVLCGtR2LUWeyLMkRXl0-pCP4JsPHvFVRQtjXdb0c/YgYrPggiQiUX3IyAg4ysP5lJuDN_vwIYcRm6rAkcpg8
      elbv2.k8s.aws/checkpoint-timestamp: "1798555377"
    finalizers:
    - elbv2.k8s.aws/resources
    generation: 1
    labels:
      service.k8s.aws/stack-name: lbc-prefix-list
      service.k8s.aws/stack-namespace: default
    name: k8s-default-lbcprefi-1909d114cf
    namespace: default
  spec:
    ipAddressType: ipv4
    networking:
      ingress:
      - from:
        - securityGroup:
            groupID: ${security-group/k8s-traffic-example-50d858e098}
        ports:
        - port: 31512
          protocol: TCP
    serviceRef:
      name: lbc-prefix-list
      port: 80
    targetGroupARN: ${target-group/k8s-default-lbcprefi-1909d114cf}
    targetGroupProtocol: TCP
    targetType: instance
    vpcID: ${cluster/vpc}
  status:
    observedGeneration: 1
pods:
- addresses:
  - 10.0.98.5
  - 2001:db8:0:a::1:205
  name: lbc-prefix-list-517
  node: 0
- addresses:
  - 10.0.162.6
  - 2001:db8:0:b::1:206
  name: lbc-prefix-list-518
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
      service.beta.kubernetes.io/aws-load-balancer-security-group-prefix-lists: ${prefix-list/office}
    finalizers:
    - service.k8s.aws/resources
    name: lbc-prefix-list
    namespace: default
    uid: 3f60d631-6be3-4d4d-9436-b6d20240ae44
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
      nodePort: 31512
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: lbc-prefix-list
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
        ports:
        - port: 80
          protocol: TCP
