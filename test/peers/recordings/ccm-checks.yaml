# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        kubernetes.io/cluster/${cluster/name}: owned
        kubernetes.io/service-name: default/ccm-checks
      TargetGroup: ${target-group/k8s-default-ccmcheck-133365b524}
    Name: ${service/ccm-name}
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-checks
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
  - CIDR: 10.0.1.0/24
    Description: kubernetes.io/rule/nlb/health=${service/ccm-name}
    From: 10256
    Protocol: tcp
    To: 10256
  - CIDR: 10.0.2.0/24
    Description: kubernetes.io/rule/nlb/health=${service/ccm-name}
    From: 10256
    Protocol: tcp
    To: 10256
  - CIDR: 10.0.3.0/24
    Description: kubernetes.io/rule/nlb/health=${service/ccm-name}
    From: 10256
    Protocol: tcp
    To: 10256
  - CIDR: 0.0.0.0/0
    Description: kubernetes.io/rule/nlb/client=${service/ccm-name}
    From: 31014
    Protocol: tcp
    To: 31014
  TargetGroups:
  - Family: ipv4
    HealthCheck:
      Codes: 200-399
      HealthyThreshold: 2
      IntervalSeconds: 10
      Path: /healthz
      Port: "10256"
      Protocol: HTTP
      TimeoutSeconds: 6
      UnhealthyThreshold: 2
    Name: k8s-default-ccmcheck-133365b524
    Port: 31014
    Protocol: TCP
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-checks
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31014
    - ID: ${instance/1}
      Port: 31014
    - ID: ${instance/2}
      Port: 31014
pods:
- addresses:
  - 10.0.96.21
  - 2001:db8:0:a::1:15
  name: ccm-checks-21
  node: 0
- addresses:
  - 10.0.160.22
  - 2001:db8:0:b::1:16
  name: ccm-checks-22
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-healthcheck-healthy-threshold: "2"
      service.beta.kubernetes.io/aws-load-balancer-healthcheck-interval: "10"
      service.beta.kubernetes.io/aws-load-balancer-healthcheck-path: /healthz
      service.beta.kubernetes.io/aws-load-balancer-healthcheck-port: "10256"
      service.beta.kubernetes.io/aws-load-balancer-healthcheck-protocol: HTTP
      service.beta.kubernetes.io/aws-load-balancer-healthcheck-unhealthy-threshold: "2"
      service.beta.kubernetes.io/aws-load-balancer-type: nlb
    finalizers:
    - service.kubernetes.io/load-balancer-cleanup
    name: ccm-checks
    namespace: default
    uid: 5e226388-e2a1-4a86-9ce6-da307c7808d9
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - name: http
      nodePort: 31014
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: ccm-checks
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
