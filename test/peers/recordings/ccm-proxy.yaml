# Written by `make record-peers`. Do not edit.
aws:
  LoadBalancer:
    Listeners:
    - Port: 80
      Protocol: TCP
      Tags:
        kubernetes.io/cluster/${cluster/name}: owned
        kubernetes.io/service-name: default/ccm-proxy
      TargetGroup: ${target-group/k8s-default-ccmproxy-11a7283715}
    Name: ${service/ccm-name}
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-proxy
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
    From: 31013
    Protocol: tcp
    To: 31013
  TargetGroups:
  - Attributes:
      preserve_client_ip.enabled: "false"
      proxy_protocol_v2.enabled: "true"
    Family: ipv4
    HealthCheck:
      HealthyThreshold: 3
      IntervalSeconds: 30
      Port: traffic-port
      Protocol: TCP
      TimeoutSeconds: 10
      UnhealthyThreshold: 3
    Name: k8s-default-ccmproxy-11a7283715
    Port: 31013
    Protocol: TCP
    Tags:
      kubernetes.io/cluster/${cluster/name}: owned
      kubernetes.io/service-name: default/ccm-proxy
    TargetType: instance
    Targets:
    - ID: ${instance/0}
      Port: 31013
    - ID: ${instance/1}
      Port: 31013
    - ID: ${instance/2}
      Port: 31013
pods:
- addresses:
  - 10.0.96.19
  - 2001:db8:0:a::1:13
  name: ccm-proxy-19
  node: 0
- addresses:
  - 10.0.160.20
  - 2001:db8:0:b::1:14
  name: ccm-proxy-20
  node: 1
service:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: proxy_protocol_v2.enabled=true,preserve_client_ip.enabled=false
      service.beta.kubernetes.io/aws-load-balancer-type: nlb
    finalizers:
    - service.kubernetes.io/load-balancer-cleanup
    name: ccm-proxy
    namespace: default
    uid: d28c7d51-2336-4905-bf6c-0a7d943a6e04
  spec:
    allocateLoadBalancerNodePorts: true
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - name: http
      nodePort: 31013
      port: 80
      protocol: TCP
      targetPort: 8080
    selector:
      app: ccm-proxy
    sessionAffinity: None
    type: LoadBalancer
  status:
    loadBalancer:
      ingress:
      - hostname: ${service/hostname}
