# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        kubernetes.io/cluster/${cluster/name}: owned
        kubernetes.io/service-name: default/ccm-tls
      TargetGroup: ${target-group/k8s-default-ccmtls-162e9ddc6f}
    - Certificate: ${certificate/ccm}
      Port: 443
      Protocol: TLS
      SSLPolicy: ELBSecurityPolicy-TLS13-1-2-2021-06
      Tags:
        kubernetes.io/cluster/${cluster/name}: owned
        kubernetes.io/service-name: default/ccm-tls
      TargetGroup: ${target-group/k8s-default-ccmtls-2728d11ecc}
    Name: ${service/ccm-name}
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-tls
    Zones:
    - Subnet: ${subnet/public-0}
    - Subnet: ${subnet/public-1}
    - Subnet: ${subnet/public-2}
  NodeRules:
  - CIDR: 0.0.0.0/0
    Description: kubernetes.io/rule/nlb/mtu
    From: 3
    Protocol: icmp
    To: 4
  - CIDR: 0.0.0.0/0
    Description: kubernetes.io/rule/nlb/client=${service/ccm-name}
    From: 31002
    Protocol: tcp
    To: 31002
  - CIDR: 0.0.0.0/0
    Description: kubernetes.io/rule/nlb/client=${service/ccm-name}
    From: 31003
    Protocol: tcp
    To: 31003
  TargetGroups:
  - Family: ipv4
    HealthCheck:
      HealthyThreshold: 3
      IntervalSeconds: 30
      Port: traffic-port
      Protocol: TCP
      TimeoutSeconds: 10
      UnhealthyThreshold: 3
    Name: k8s-default-ccmtls-162e9ddc6f
    Port: 31002
    Protocol: TCP
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-tls
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31002
    - ID: ${instance/1}
      Port: 31002
    - ID: ${instance/2}
      Port: 31002
  - Family: ipv4
    HealthCheck:
      HealthyThreshold: 3
      IntervalSeconds: 30
      Port: traffic-port
      Protocol: TCP
      TimeoutSeconds: 10
      UnhealthyThreshold: 3
    Name: k8s-default-ccmtls-2728d11ecc
    Port: 31003
    Protocol: TCP
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-tls
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31003
    - ID: ${instance/1}
      Port: 31003
    - ID: ${instance/2}
      Port: 31003
pods:
- addresses:
  - 10.0.96.3
  - 2001:db8:0:a::1:3
  name: ccm-tls-3
  node: 0
- addresses:
  - 10.0.160.4
  - 2001:db8:0:b::1:4
  name: ccm-tls-4
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-ssl-cert: ${certificate/ccm}
      service.beta.kubernetes.io/aws-load-balancer-ssl-negotiation-policy: ELBSecurityPolicy-TLS13-1-2-2021-06
      service.beta.kubernetes.io/aws-load-balancer-ssl-ports: "443"
      service.beta.kubernetes.io/aws-load-balancer-type: nlb
    finalizers:
    - service.kubernetes.io/load-balancer-cleanup
    name: ccm-tls
    namespace: default
    uid: d7f5d07e-14cd-4f3c-98e2-ceb739cc540b
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - name: http
      nodePort: 31002
      port: 80
      protocol: TCP
      targetPort: 8080
    - name: tcp-443
      nodePort: 31003
      port: 443
      protocol: TCP
      targetPort: 8080
    selector:
      app: ccm-tls
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
