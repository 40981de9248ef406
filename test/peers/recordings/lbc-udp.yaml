# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 53
      Protocol: UDP
      Tags:
        elbv2.k8s.aws/cluster: ${cluster/name}
        service.k8s.aws/resource: "53"
        service.k8s.aws/stack: default/lbc-udp
      TargetGroup: ${target-group/k8s-default-lbcudp-cf163318fb}
    - Port: 80
      Protocol: TCP
      Tags:
        elbv2.k8s.aws/cluster: ${cluster/name}
        service.k8s.aws/resource: "80"
        service.k8s.aws/stack: default/lbc-udp
      TargetGroup: ${target-group/k8s-default-lbcudp-abc729c2d3}
    Name: k8s-default-lbcudp-d85fe8f6d5
    SecurityGroups:
    - ${security-group/k8s-default-lbcudp-664aec5185}
    - ${security-group/k8s-traffic-example-50d858e098}
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: LoadBalancer
      service.k8s.aws/stack: default/lbc-udp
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
    Name: k8s-default-lbcudp-664aec5185
    Rules:
    - CIDR: 0.0.0.0/0
      From: 80
      Protocol: tcp
      To: 80
    - CIDR: 0.0.0.0/0
      From: 53
      Protocol: udp
      To: 53
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: ManagedLBSecurityGroup
      service.k8s.aws/stack: default/lbc-udp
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
    Name: k8s-default-lbcudp-abc729c2d3
    Port: 31506
    Protocol: TCP
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: default/lbc-udp:80
      service.k8s.aws/stack: default/lbc-udp
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31506
    - ID: ${instance/1}
      Port: 31506
    - ID: ${instance/2}
      Port: 31506
  - Family: ipv4
    HealthCheck:
      HealthyThreshold: 3
      IntervalSeconds: 10
      Port: traffic-port
      Protocol: TCP
      TimeoutSeconds: 10
      UnhealthyThreshold: 3
    Name: k8s-default-lbcudp-cf163318fb
    Port: 31507
    Protocol: UDP
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: default/lbc-udp:53
      service.k8s.aws/stack: default/lbc-udp
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31507
    - ID: ${instance/1}
      Port: 31507
    - ID: ${instance/2}
      Port: 31507
bindings:
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata:
    annotations:
      elbv2.k8s.aws/checkpoint: nC2NX8rACe_fCbVXJi9L96Qw83P6Q_EPMvae0yb5u8o/RMIFYJ1qsLdIdcwyNgUxnd6yclnEC00OzziG_N2xNqw
      elbv2.k8s.aws/checkpoint-timestamp: "1798555377"
    finalizers:
    - elbv2.k8s.aws/resources
    generation: 1
    labels:
      service.k8s.aws/stack-name: lbc-udp
      service.k8s.aws/stack-namespace: default
    name: k8s-default-lbcudp-abc729c2d3
    namespace: default
  spec:
    ipAddressType: ipv4
    networking:
      ingress:
      - from:
        - securityGroup:
            groupID: ${security-group/k8s-traffic-example-50d858e098}
        ports:
        - port: 31506
          protocol: TCP
    serviceRef:
      name: lbc-udp
      port: 80
    targetGroupARN: ${target-group/k8s-default-lbcudp-abc729c2d3}
    targetGroupProtocol: TCP
    targetType: instance
    vpcID: ${cluster/vpc}
  status:
    observedGeneration: 1
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata:
    annotations:
      elbv2.k8s.aws/checkpoint: mZkUOGUr84J8kSaj0yipBDzbcvTiRumpWy6aIU-nzQI/klYyJObWc8LU-di34tMWmV-JNljI1HISGI4JCke85Vg
      elbv2.k8s.aws/checkpoint-timestamp: "1798555377"
    finalizers:
    - elbv2.k8s.aws/resources
    generation: 1
    labels:
      service.k8s.aws/stack-name: lbc-udp
      service.k8s.aws/stack-namespace: default
    name: k8s-default-lbcudp-cf163318fb
    namespace: default
  spec:
    ipAddressType: ipv4
    networking:
      ingress:
      - from:
        - securityGroup:
            groupID: ${security-group/k8s-traffic-example-50d858e098}
        ports:
        - port: 31507
          protocol: UDP
        - port: 31507
          protocol: TCP
    serviceRef:
      name: lbc-udp
      port: 53
    targetGroupARN: ${target-group/k8s-default-lbcudp-cf163318fb}
    targetGroupProtocol: UDP
    targetType: instance
    vpcID: ${cluster/vpc}
  status:
    observedGeneration: 1
pods:
- addresses:
  - 10.0.97.253
  - 2001:db8:0:a::1:1fd
  name: lbc-udp-509
  node: 0
- addresses:
  - 10.0.161.254
  - 2001:db8:0:b::1:1fe
  name: lbc-udp-510
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    finalizers:
    - service.k8s.aws/resources
    name: lbc-udp
    namespace: default
    uid: c31ead95-002d-4cdb-a02d-111bbe016413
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
      nodePort: 31506
      port: 80
      protocol: TCP
      targetPort: 8080
    - name: udp-53
      nodePort: 31507
      port: 53
      protocol: UDP
      targetPort: 8080
    selector:
      app: lbc-udp
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
        ports:
        - port: 80
          protocol: TCP
        - port: 53
          protocol: UDP
