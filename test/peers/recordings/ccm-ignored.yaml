# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        kubernetes.io/cluster/${cluster/name}: owned
        kubernetes.io/service-name: default/ccm-ignored
      TargetGroup: ${target-group/k8s-default-ccmignor-f08e74dcc6}
    Name: ${service/ccm-name}
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-ignored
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
    From: 31018
    Protocol: tcp
    To: 31018
  TargetGroups:
  - Family: ipv4
    HealthCheck:
      HealthyThreshold: 3
      IntervalSeconds: 30
      Port: traffic-port
      Protocol: TCP
      TimeoutSeconds: 10
      UnhealthyThreshold: 3
    Name: k8s-default-ccmignor-f08e74dcc6
    Port: 31018
    Protocol: TCP
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-ignored
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31018
    - ID: ${instance/1}
      Port: 31018
    - ID: ${instance/2}
      Port: 31018
pods:
- addresses:
  - 10.0.96.29
  - 2001:db8:0:a::1:1d
  name: ccm-ignored-29
  node: 0
- addresses:
  - 10.0.160.30
  - 2001:db8:0:b::1:1e
  name: ccm-ignored-30
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-attributes: deletion_protection.enabled=true
      service.beta.kubernetes.io/aws-load-balancer-healthcheck-timeout: "4"
      service.beta.kubernetes.io/aws-load-balancer-ip-address-type: dualstack
      service.beta.kubernetes.io/aws-load-balancer-name: ignored
      service.beta.kubernetes.io/aws-load-balancer-proxy-protocol: '*'
      service.beta.kubernetes.io/aws-load-balancer-scheme: internal
      service.beta.kubernetes.io/aws-load-balancer-security-groups: ${security-group/office}
      service.beta.kubernetes.io/aws-load-balancer-type: nlb
    finalizers:
    - service.kubernetes.io/load-balancer-cleanup
    name: ccm-ignored
    namespace: default
    uid: 5f130094-de01-4576-965a-62ce3d557c85
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - name: http
      nodePort: 31018
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: ccm-ignored
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
