# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        elbv2.k8s.aws/cluster: ${cluster/name}
        service.k8s.aws/resource: "80"
        service.k8s.aws/stack: default/lbc-tls
      TargetGroup: ${target-group/k8s-default-lbctls-bcfa9d1199}
    - ALPNPolicy: HTTP2Optional
      Certificate: ${certificate/lbc}
      ExtraCertificates:
      - ${certificate/lbc}
      - ${certificate/lbc-second}
      Port: 443
      Protocol: TLS
      SSLPolicy: ELBSecurityPolicy-TLS13-1-2-2021-06
      Tags:
        elbv2.k8s.aws/cluster: ${cluster/name}
        service.k8s.aws/resource: "443"
        service.k8s.aws/stack: default/lbc-tls
      TargetGroup: ${target-group/k8s-default-lbctls-255c10a9d6}
    Name: k8s-default-lbctls-f5fa0b32e7
    SecurityGroups:
    - ${security-group/k8s-default-lbctls-e4de631436}
    - ${security-group/k8s-traffic-example-50d858e098}
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: LoadBalancer
      service.k8s.aws/stack: default/lbc-tls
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
    Name: k8s-default-lbctls-e4de631436
    Rules:
    - CIDR: 0.0.0.0/0
      From: 443
      Protocol: tcp
      To: 443
    - CIDR: 0.0.0.0/0
      From: 80
      Protocol: tcp
      To: 80
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: ManagedLBSecurityGroup
      service.k8s.aws/stack: default/lbc-tls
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
    Name: k8s-default-lbctls-255c10a9d6
    Port: 31505
    Protocol: TCP
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: default/lbc-tls:443
      service.k8s.aws/stack: default/lbc-tls
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31505
    - ID: ${instance/1}
      Port: 31505
    - ID: ${instance/2}
      Port: 31505
  - Family: ipv4
    HealthCheck:
      HealthyThreshold: 3
      IntervalSeconds: 10
      Port: traffic-port
      Protocol: TCP
      TimeoutSeconds: 10
      UnhealthyThreshold: 3
    Name: k8s-default-lbctls-bcfa9d1199
    Port: 31504
    Protocol: TCP
    Tags:
      elbv2.k8s.aws/cluster: ${cluster/name}
      service.k8s.aws/resource: default/lbc-tls:80
      service.k8s.aws/stack: default/lbc-tls
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31504
    - ID: ${instance/1}
      Port: 31504
    - ID: ${instance/2}
      Port: 31504
bindings:
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata:
    annotations:
      elbv2.k8s.aws/checkpoint: VNLlmW5-pV0D0Yte7uGTfkHAF3K44rKL6qFWD1nupxE/eu85mh5U7zfr4oU0sVuKUcMKTIWI25UbtTczNVvqZHk
      elbv2.k8s.aws/checkpoint-timestamp: "1798555376"
    finalizers:
    - elbv2.k8s.aws/resources
    generation: 1
    labels:
      service.k8s.aws/stack-name: lbc-tls
      service.k8s.aws/stack-namespace: default
    name: k8s-default-lbctls-255c10a9d6
    namespace: default
  spec:
    ipAddressType: ipv4
    networking:
      ingress:
      - from:
        - securityGroup:
            groupID: ${security-group/k8s-traffic-example-50d858e098}
        ports:
        - port: 31505
          protocol: TCP
    serviceRef:
      name: lbc-tls
      port: 443
    targetGroupARN: ${target-group/k8s-default-lbctls-255c10a9d6}
    targetGroupProtocol: TCP
    targetType: instance
    vpcID: ${cluster/vpc}
  status:
    observedGeneration: 1
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata:
    annotations:
      elbv2.k8s.aws/checkpoint: l2aWx4W1oJrD4tUvbng1YssVIfFdb53VsL7jFQ7WjM4/PqJTdqOI5lGemBR39avMbaGe7Z0gE71OxsgsHX2cXd4
      elbv2.k8s.aws/checkpoint-timestamp: "1798555376"
    finalizers:
    - elbv2.k8s.aws/resources
    generation: 1
    labels:
      service.k8s.aws/stack-name: lbc-tls
      service.k8s.aws/stack-namespace: default
    name: k8s-default-lbctls-bcfa9d1199
    namespace: default
  spec:
    ipAddressType: ipv4
    networking:
      ingress:
      - from:
        - securityGroup:
            groupID: ${security-group/k8s-traffic-example-50d858e098}
        ports:
        - port: 31504
          protocol: TCP
    serviceRef:
      name: lbc-tls
      port: 80
    targetGroupARN: ${target-group/k8s-default-lbctls-bcfa9d1199}
    targetGroupProtocol: TCP
    targetType: instance
    vpcID: ${cluster/vpc}
  status:
    observedGeneration: 1
pods:
- addresses:
  - 10.0.97.251
  - 2001:db8:0:a::1:1fb
  name: lbc-tls-507
  node: 0
- addresses:
  - 10.0.161.252
  - 2001:db8:0:b::1:1fc
  name: lbc-tls-508
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-alpn-policy: HTTP2Optional
      service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
      service.beta.kubernetes.io/aws-load-balancer-ssl-cert: ${certificate/lbc},${certificate/lbc-second}
      service.beta.kubernetes.io/aws-load-balancer-ssl-negotiation-policy: ELBSecurityPolicy-TLS13-1-2-2021-06
      service.beta.kubernetes.io/aws-load-balancer-ssl-ports: "443"
    finalizers:
    - service.k8s.aws/resources
    name: lbc-tls
    namespace: default
    uid: aeb92b38-1fdc-4c27-832a-35228ee8c839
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
      nodePort: 31504
      port: 80
      protocol: TCP
      targetPort: 8080
    - name: tcp-443
      nodePort: 31505
      port: 443
      protocol: TCP
      targetPort: 8080
    selector:
      app: lbc-tls
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
        ports:
        - port: 80
          protocol: TCP
        - port: 443
          protocol: TCP
