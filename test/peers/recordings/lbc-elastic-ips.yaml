# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        elbv2.k8s.aws/cluster: ${cluster/name}
        service.k8s.aws/resource: "80"
        service.k8s.aws/stack: default/lbc-elastic-ips
      TargetGroup: ${target-group/k8s-default-lbcelast-851fb3a771}
    Name: k8s-default-lbcelast-49cca099d6
    SecurityGroups:
    - ${security-group/k8s-default-lbcelast-abca562150}
    - ${security-group/k8s-traffic-example-50d858e098}
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: LoadBalancer
      service.k8s.aws/stack: default/lbc-elastic-ips
    Zones:
    - Mapping:
        AllocationId: ${elastic-ip/lbc-0}
      Subnet: ${subnet/public-0}
    - Mapping:
        AllocationId: ${elastic-ip/lbc-1}
      Subnet: ${subnet/public-1}
    - Mapping:
        AllocationId: ${elastic-ip/lbc-2}
      Subnet: ${subnet/public-2}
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
    Name: k8s-default-lbcelast-abca562150
    Rules:
    - CIDR: 0.0.0.0/0
      From: 80
      Protocol: tcp
      To: 80
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: ManagedLBSecurityGroup
      service.k8s.aws/stack: default/lbc-elastic-ips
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
    Name: k8s-default-lbcelast-851fb3a771
    Port: 31513
    Protocol: TCP
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: default/lbc-elastic-ips:80
      service.k8s.aws/stack: default/lbc-elastic-ips
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31513
    - ID: ${instance/1}
      Port: 31513
    - ID: ${instance/2}
      Port: 31513
bindings:
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata:
    annotations:
      elbv2.k8s.aws/checkpoint: kaNcIWimUP1dkpxEB3twFh7Tn7q-sv_ZXkebz_X99_c/YlC473l57_xQPgkFa0XdqL8ew-KWOTWsPdFRQ983tHg
      elbv2.k8s.aws/checkpoint-timestamp: "1798555376"
    finalizers:
    - elbv2.k8s.aws/resources
    generation: 1
    labels:
      service.k8s.aws/stack-name: lbc-elastic-ips
      service.k8s.aws/stack-namespace: default
    name: k8s-default-lbcelast-851fb3a771
    namespace: default
  spec:
    ipAddressType: ipv4
    networking:
      ingress:
      - from:
        - securityGroup:
            groupID: ${security-group/k8s-traffic-example-50d858e098}
        ports:
        - port: 31513
          protocol: TCP
    serviceRef:
      name: lbc-elastic-ips
      port: 80
    targetGroupARN: ${target-group/k8s-default-lbcelast-851fb3a771}
    targetGroupProtocol: TCP
    targetType: instance
    vpcID: ${cluster/vpc}
  status:
    observedGeneration: 1
pods:
- addresses:
  - 10.0.98.7
  - 2001:db8:0:a::1:207
  name: lbc-elastic-ips-519
  node: 0
- addresses:
  - 10.0.162.8
  - 2001:db8:0:b::1:208
  name: lbc-elastic-ips-520
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-eip-allocations: ${elastic-ip/lbc-0},${elastic-ip/lbc-1},${elastic-ip/lbc-2}
      service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
      service.beta.kubernetes.io/aws-load-balancer-subnets: ${subnet/public-0},${subnet/public-1},${subnet/public-2}
    finalizers:
    - service.k8s.aws/resources
    name: lbc-elastic-ips
    namespace: default
    uid: a302a579-1b7f-4f29-8456-6ed49fb4293c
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
      nodePort: 31513
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: lbc-elastic-ips
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
        ports:
        - port: 80
          protocol: TCP
