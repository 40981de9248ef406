# Recorded from 1da5dcc. Do not edit.
account:
  ccm-plain: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/ccm-plain/0000000000000030
  ccm-plain hostname: ccm-plain-0000000000000030.elb.eu-west-1.amazonaws.com
  ccm-proxy: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/ccm-proxy/0000000000000034
  ccm-proxy hostname: ccm-proxy-0000000000000034.elb.eu-west-1.amazonaws.com
  certificate: arn:aws:acm:eu-west-1:123456789012:certificate/00000000-0000-4000-8000-000000000018
  elastic IP: eipalloc-0a00000000000001a
  k8s-ccm-plain: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/k8s-ccm-plain/000000000000002e
  k8s-ccm-proxy: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/k8s-ccm-proxy/0000000000000032
  local: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/local/0000000000000022
  nodes' security group: sg-0a000000000000008
  office's security group: sg-0a00000000000001c
  prefix list: pl-0a00000000000001b
  private subnet 0: subnet-0a000000000000003
  private subnet 1: subnet-0a000000000000005
  private subnet 2: subnet-0a000000000000007
  public subnet 0: subnet-0a000000000000002
  public subnet 1: subnet-0a000000000000004
  public subnet 2: subnet-0a000000000000006
  second certificate: arn:aws:acm:eu-west-1:123456789012:certificate/00000000-0000-4000-8000-000000000019
  terraform: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/terraform/0000000000000029
  vpc: vpc-0a000000000000001
  web-instances: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/web-instances/000000000000001f
  web-ipv4: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/web-ipv4/0000000000000020
  web-ipv6: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/web-ipv6/0000000000000021
change:
  leader:
  - after: 10ms
    aws:
      action: DeregisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-76d16850a3/0000000000000074
        Targets.member.1.Id: 2001:db8:0:b::65
        Targets.member.1.Port: "30004"
      service: elasticloadbalancing
  - aws:
      action: DeregisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-tls-80-5f98766461/0000000000000063
        Targets.member.1.Id: i-0123456789abcdefb
        Targets.member.1.Port: "30001"
      service: elasticloadbalancing
  - aws:
      action: DeregisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-23f6fb5940/0000000000000073
        Targets.member.1.Id: i-0123456789abcdefb
        Targets.member.1.Port: "30004"
      service: elasticloadbalancing
  - aws:
      action: DeregisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-settings-80-a8afd3cfe3/0000000000000068
        Targets.member.1.Id: 10.0.128.101
        Targets.member.1.Port: "30007"
      service: elasticloadbalancing
  - aws:
      action: DeregisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-dns-53-704e0a847b/000000000000006b
        Targets.member.1.Id: 2001:db8:0:b::65
        Targets.member.1.Port: "31053"
      service: elasticloadbalancing
  - aws:
      action: DeregisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-dns-514-0542558dc7/000000000000006c
        Targets.member.1.Id: 2001:db8:0:b::65
        Targets.member.1.Port: "30003"
      service: elasticloadbalancing
  - aws:
      action: DeregisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-ipv6-first-with-80-fc66f6519e/0000000000000070
        Targets.member.1.Id: 2001:db8:0:b::65
        Targets.member.1.Port: "30006"
      service: elasticloadbalancing
  - aws:
      action: DeregisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-tls-443-1112a48b75/0000000000000064
        Targets.member.1.Id: i-0123456789abcdefb
        Targets.member.1.Port: "30002"
      service: elasticloadbalancing
  - after: 10ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-nodes
      namespace: kube-system
      patch:
        data:
          d: '{"id":"i-0123456789abcdefd","ips":["10.0.64.103","2001:db8:0:a::67"],"az":"eu-west-1a","ready":true}'
        metadata:
          managedFields:
          - {}
  - after: 10ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-nodes
      namespace: kube-system
      patch:
        data:
          b: null
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-76d16850a3/0000000000000074
        Targets.member.1.Id: 2001:db8:0:a::67
        Targets.member.1.Port: "30004"
      service: elasticloadbalancing
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-23f6fb5940/0000000000000073
        Targets.member.1.Id: i-0123456789abcdefd
        Targets.member.1.Port: "30004"
      service: elasticloadbalancing
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-ipv6-first-with-80-fc66f6519e/0000000000000070
        Targets.member.1.Id: 2001:db8:0:a::67
        Targets.member.1.Port: "30006"
      service: elasticloadbalancing
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-tls-80-5f98766461/0000000000000063
        Targets.member.1.Id: i-0123456789abcdefd
        Targets.member.1.Port: "30001"
      service: elasticloadbalancing
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-tls-443-1112a48b75/0000000000000064
        Targets.member.1.Id: i-0123456789abcdefd
        Targets.member.1.Port: "30002"
      service: elasticloadbalancing
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-dns-53-704e0a847b/000000000000006b
        Targets.member.1.Id: 2001:db8:0:a::67
        Targets.member.1.Port: "31053"
      service: elasticloadbalancing
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-settings-80-a8afd3cfe3/0000000000000068
        Targets.member.1.Id: 10.0.64.103
        Targets.member.1.Port: "30007"
      service: elasticloadbalancing
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-dns-514-0542558dc7/000000000000006c
        Targets.member.1.Id: 2001:db8:0:a::67
        Targets.member.1.Port: "30003"
      service: elasticloadbalancing
  - after: 2.530001s
    aws:
      action: RemoveListenerCertificates
      form:
        Certificates.member.1.CertificateArn: arn:aws:acm:eu-west-1:123456789012:certificate/00000000-0000-4000-8000-000000000019
        ListenerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener/net/na-default-tls-157ee075cb/0000000000000062/0000000000000066
      service: elasticloadbalancing
  - after: 100ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-load-balancers
      namespace: kube-system
      patch:
        data:
          default.tls: '{"loadBalancer":"na-default-tls-157ee075cb","groups":["na-default-tls-157ee075cb-clients","na-tls-443-1112a48b75","na-tls-80-5f98766461"],"shared":true}'
  - after: 500ms
    aws:
      action: SetSecurityGroups
      form:
        EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic: "on"
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/named-by-hand/0000000000000067
        SecurityGroups.member.1: sg-0a000000000000036
        SecurityGroups.member.2: sg-0a000000000000045
      service: elasticloadbalancing
  - after: 100ms
    aws:
      action: ModifyLoadBalancerAttributes
      form:
        Attributes.member.1.Key: dns_record.client_routing_policy
        Attributes.member.1.Value: any_availability_zone
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/named-by-hand/0000000000000067
      service: elasticloadbalancing
  - after: 200ms
    aws:
      action: ModifyTargetGroupAttributes
      form:
        Attributes.member.1.Key: deregistration_delay.timeout_seconds
        Attributes.member.1.Value: "300"
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-settings-80-a8afd3cfe3/0000000000000068
      service: elasticloadbalancing
  - after: 100ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-settings-80-a8afd3cfe3.0000000000000068: '{"namespace":"default","service":"settings","uid":"uid-12","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-settings-80-a8afd3cfe3/0000000000000068","type":"node-ip","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/named-by-hand/0000000000000067"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":30007,"provisioned":true}'
  - aws:
      action: ModifyListenerAttributes
      form:
        Attributes.member.1.Key: tcp.idle_timeout.seconds
        Attributes.member.1.Value: "350"
        ListenerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener/net/named-by-hand/0000000000000067/0000000000000069
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: DeleteTags
      form:
        ResourceId.1: sg-0a000000000000045
        Tag.1.Key: cost-centre
      service: ec2
  - after: 80ms
    aws:
      action: RemoveTags
      form:
        ResourceArns.member.1: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/named-by-hand/0000000000000067
        TagKeys.member.1: cost-centre
      service: elasticloadbalancing
  - after: 100ms
    aws:
      action: RemoveTags
      form:
        ResourceArns.member.1: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-settings-80-a8afd3cfe3/0000000000000068
        TagKeys.member.1: cost-centre
      service: elasticloadbalancing
  - after: 100ms
    aws:
      action: RemoveTags
      form:
        ResourceArns.member.1: arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener/net/named-by-hand/0000000000000067/0000000000000069
        TagKeys.member.1: cost-centre
      service: elasticloadbalancing
  - after: 5.828888885s
    kubernetes:
      kind: ConfigMap
      name: node-agent-load-balancers
      namespace: kube-system
      patch:
        data:
          default.settings: '{"loadBalancer":"named-by-hand","groups":["na-default-settings-b9b75cfb27-clients","na-settings-80-a8afd3cfe3"],"shared":true,"tags":["team"],"attributes":["load_balancing.cross_zone.enabled"]}'
  users:
  - after: 13m34.169999s
    kubernetes:
      kind: EndpointSlice
      name: both-families
      namespace: default
      patch:
        endpoints:
        - conditions:
            ready: true
          nodeName: a
        - conditions:
            ready: true
          nodeName: d
        metadata:
          creationTimestamp: null
  - kubernetes:
      gone: true
      kind: Node
      name: b
  - kubernetes:
      create:
        metadata:
          annotations:
            dualstack-agent.io/instance-id: i-0123456789abcdefd
            dualstack-agent.io/managed: "true"
            dualstack-agent.io/node-ips: 10.0.64.103,2001:db8:0:a::67
          creationTimestamp: "2000-01-01T00:15:02Z"
          labels:
            pool: web
          name: d
          uid: uid-61
        spec:
          providerID: aws:///eu-west-1a/i-0123456789abcdefd
        status:
          addresses:
          - address: 10.0.64.103
            type: InternalIP
          - address: 2001:db8:0:a::67
            type: InternalIP
          conditions:
          - lastHeartbeatTime: "2000-01-01T00:15:02Z"
            lastTransitionTime: null
            status: "True"
            type: Ready
          daemonEndpoints:
            kubeletEndpoint:
              Port: 0
          nodeInfo:
            architecture: ""
            bootID: ""
            containerRuntimeVersion: ""
            kernelVersion: ""
            kubeProxyVersion: ""
            kubeletVersion: ""
            machineID: ""
            operatingSystem: ""
            osImage: ""
            systemUUID: ""
      kind: Node
      name: d
  - kubernetes:
      kind: Service
      name: settings
      namespace: default
      patch:
        metadata:
          annotations:
            service.beta.kubernetes.io/aws-load-balancer-additional-resource-tags: team=shop
            service.beta.kubernetes.io/aws-load-balancer-attributes: load_balancing.cross_zone.enabled=true
            service.beta.kubernetes.io/aws-load-balancer-extra-security-groups: null
            service.beta.kubernetes.io/aws-load-balancer-listener-attributes.TCP-80: null
            service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: null
  - kubernetes:
      kind: Service
      name: tls
      namespace: default
      patch:
        metadata:
          annotations:
            service.beta.kubernetes.io/aws-load-balancer-ssl-cert: arn:aws:acm:eu-west-1:123456789012:certificate/00000000-0000-4000-8000-000000000018
create:
  leader:
  - after: 20ms
    kubernetes:
      create:
        data:
          cluster: '{"name":"prod","vpc":"vpc-0a000000000000001"}'
          format_version: "1"
        metadata:
          creationTimestamp: "2000-01-01T00:00:02Z"
          labels:
            app.kubernetes.io/managed-by: node-agent
          name: node-agent-cluster
          namespace: kube-system
          uid: uid-13
      kind: ConfigMap
      name: node-agent-cluster
      namespace: kube-system
  - kubernetes:
      kind: Service
      name: tls
      namespace: default
      patch:
        metadata:
          finalizers:
          - dualstack-agent.io/cleanup
  - kubernetes:
      kind: Service
      name: both-families
      namespace: default
      patch:
        metadata:
          finalizers:
          - dualstack-agent.io/cleanup
  - kubernetes:
      kind: Service
      name: dns
      namespace: default
      patch:
        metadata:
          finalizers:
          - dualstack-agent.io/cleanup
  - kubernetes:
      kind: Service
      name: ipv6-first-with-a-name-too-long-for-aws
      namespace: default
      patch:
        metadata:
          finalizers:
          - dualstack-agent.io/cleanup
  - after: 10ms
    kubernetes:
      kind: Service
      name: settings
      namespace: default
      patch:
        metadata:
          finalizers:
          - dualstack-agent.io/cleanup
  - after: 20ms
    kubernetes:
      create:
        data:
          a: '{"id":"i-0123456789abcdefa","ips":["10.0.64.100","2001:db8:0:a::64"],"az":"eu-west-1a","ready":true}'
          b: '{"id":"i-0123456789abcdefb","ips":["10.0.128.101","2001:db8:0:b::65"],"az":"eu-west-1b","ready":true}'
          c: '{"id":"i-0123456789abcdefc","ips":["10.0.192.102","2001:db8:0:c::66"],"az":"eu-west-1c","ready":true}'
          format_version: "1"
        metadata:
          creationTimestamp: "2000-01-01T00:00:02Z"
          labels:
            app.kubernetes.io/managed-by: node-agent
          name: node-agent-nodes
          namespace: kube-system
          uid: uid-19
      kind: ConfigMap
      name: node-agent-nodes
      namespace: kube-system
  - after: 80ms
    kubernetes:
      create:
        data:
          default.tls: '{"loadBalancer":"na-default-tls-157ee075cb","groups":["na-default-tls-157ee075cb-clients","na-tls-443-1112a48b75","na-tls-80-5f98766461"],"shared":true,"certificates":["arn:aws:acm:eu-west-1:123456789012:certificate/00000000-0000-4000-8000-000000000019"]}'
          format_version: "1"
        metadata:
          creationTimestamp: "2000-01-01T00:00:02Z"
          labels:
            app.kubernetes.io/managed-by: node-agent
          name: node-agent-load-balancers
          namespace: kube-system
          uid: uid-20
      kind: ConfigMap
      name: node-agent-load-balancers
      namespace: kube-system
  - aws:
      action: CreateSecurityGroup
      form:
        GroupDescription: Marks the load balancers that may reach the node ports of
          a cluster
        GroupName: na-prod-shared-6754af9632
        TagSpecification.1.ResourceType: security-group
        TagSpecification.1.Tag.1.Key: dualstack-agent.io/cluster
        TagSpecification.1.Tag.1.Value: prod
        TagSpecification.1.Tag.2.Key: dualstack-agent.io/cluster-uid
        TagSpecification.1.Tag.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        VpcId: vpc-0a000000000000001
      returned:
        groupId:
        - sg-0a000000000000036
      service: ec2
  - after: 20ms
    aws:
      action: CreateSecurityGroup
      form:
        GroupDescription: Clients of the load balancer of Service default/tls
        GroupName: na-default-tls-157ee075cb-clients
        TagSpecification.1.ResourceType: security-group
        TagSpecification.1.Tag.1.Key: dualstack-agent.io/cluster
        TagSpecification.1.Tag.1.Value: prod
        TagSpecification.1.Tag.2.Key: dualstack-agent.io/cluster-uid
        TagSpecification.1.Tag.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        TagSpecification.1.Tag.3.Key: dualstack-agent.io/service
        TagSpecification.1.Tag.3.Value: default/tls
        VpcId: vpc-0a000000000000001
      returned:
        groupId:
        - sg-0a000000000000039
      service: ec2
  - after: 60ms
    kubernetes:
      kind: Service
      name: tls
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Waiting until AWS shows the latest changes.
            reason: Provisioning
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
  - after: 10ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-load-balancers
      namespace: kube-system
      patch:
        data:
          default.both-families: '{"loadBalancer":"na-default-both-famil-1d86ebcecf","groups":["na-both-families-80-23f6fb5940","na-both-families-80-76d16850a3","na-default-both-famil-1d86ebcecf-clients"],"shared":true}'
        metadata:
          managedFields:
          - {}
  - kubernetes:
      kind: ConfigMap
      name: node-agent-load-balancers
      namespace: kube-system
      patch:
        data:
          default.dns: '{"loadBalancer":"na-default-dns-7cc3335fc0","groups":["na-default-dns-7cc3335fc0-clients","na-dns-514-0542558dc7","na-dns-53-704e0a847b"],"shared":true}'
  - kubernetes:
      kind: ConfigMap
      name: node-agent-load-balancers
      namespace: kube-system
      patch:
        data:
          default.ipv6-first-with-a-name-too-long-for-aws: '{"loadBalancer":"na-default-ipv6-first-0dde2c7896","groups":["na-default-ipv6-first-0dde2c7896-clients","na-ipv6-first-with-80-fc66f6519e"],"shared":true}'
  - after: 10ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-load-balancers
      namespace: kube-system
      patch:
        data:
          default.settings: '{"loadBalancer":"named-by-hand","groups":["na-default-settings-b9b75cfb27-clients","na-settings-80-a8afd3cfe3"],"shared":true,"tags":["cost-centre","team"],"attributes":["dns_record.client_routing_policy","load_balancing.cross_zone.enabled"],"listenerAttributes":["80/tcp.idle_timeout.seconds"],"securityGroups":["sg-0a00000000000001c"]}'
  - aws:
      action: CreateSecurityGroup
      form:
        GroupDescription: Clients of the load balancer of Service default/ipv6-first-with-a-name-too-long-for-aws
        GroupName: na-default-ipv6-first-0dde2c7896-clients
        TagSpecification.1.ResourceType: security-group
        TagSpecification.1.Tag.1.Key: dualstack-agent.io/cluster
        TagSpecification.1.Tag.1.Value: prod
        TagSpecification.1.Tag.2.Key: dualstack-agent.io/cluster-uid
        TagSpecification.1.Tag.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        TagSpecification.1.Tag.3.Key: dualstack-agent.io/service
        TagSpecification.1.Tag.3.Value: default/ipv6-first-with-a-name-too-long-for-aws
        VpcId: vpc-0a000000000000001
      returned:
        groupId:
        - sg-0a00000000000003c
      service: ec2
  - aws:
      action: CreateSecurityGroup
      form:
        GroupDescription: Clients of the load balancer of Service default/both-families
        GroupName: na-default-both-famil-1d86ebcecf-clients
        TagSpecification.1.ResourceType: security-group
        TagSpecification.1.Tag.1.Key: dualstack-agent.io/cluster
        TagSpecification.1.Tag.1.Value: prod
        TagSpecification.1.Tag.2.Key: dualstack-agent.io/cluster-uid
        TagSpecification.1.Tag.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        TagSpecification.1.Tag.3.Key: dualstack-agent.io/service
        TagSpecification.1.Tag.3.Value: default/both-families
        VpcId: vpc-0a000000000000001
      returned:
        groupId:
        - sg-0a00000000000003f
      service: ec2
  - aws:
      action: CreateSecurityGroup
      form:
        GroupDescription: Clients of the load balancer of Service default/dns
        GroupName: na-default-dns-7cc3335fc0-clients
        TagSpecification.1.ResourceType: security-group
        TagSpecification.1.Tag.1.Key: dualstack-agent.io/cluster
        TagSpecification.1.Tag.1.Value: prod
        TagSpecification.1.Tag.2.Key: dualstack-agent.io/cluster-uid
        TagSpecification.1.Tag.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        TagSpecification.1.Tag.3.Key: dualstack-agent.io/service
        TagSpecification.1.Tag.3.Value: default/dns
        VpcId: vpc-0a000000000000001
      returned:
        groupId:
        - sg-0a000000000000042
      service: ec2
  - aws:
      action: CreateSecurityGroup
      form:
        GroupDescription: Clients of the load balancer of Service default/settings
        GroupName: na-default-settings-b9b75cfb27-clients
        TagSpecification.1.ResourceType: security-group
        TagSpecification.1.Tag.1.Key: cost-centre
        TagSpecification.1.Tag.1.Value: "42"
        TagSpecification.1.Tag.2.Key: dualstack-agent.io/cluster
        TagSpecification.1.Tag.2.Value: prod
        TagSpecification.1.Tag.3.Key: dualstack-agent.io/cluster-uid
        TagSpecification.1.Tag.3.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        TagSpecification.1.Tag.4.Key: dualstack-agent.io/service
        TagSpecification.1.Tag.4.Value: default/settings
        TagSpecification.1.Tag.5.Key: team
        TagSpecification.1.Tag.5.Value: shop
        VpcId: vpc-0a000000000000001
      returned:
        groupId:
        - sg-0a000000000000045
      service: ec2
  - after: 50ms
    kubernetes:
      kind: Service
      name: settings
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Waiting until AWS shows the latest changes.
            reason: Provisioning
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
  - kubernetes:
      kind: Service
      name: dns
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Waiting until AWS shows the latest changes.
            reason: Provisioning
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
  - kubernetes:
      kind: Service
      name: ipv6-first-with-a-name-too-long-for-aws
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Waiting until AWS shows the latest changes.
            reason: Provisioning
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
  - after: 10ms
    kubernetes:
      kind: Service
      name: both-families
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Waiting until AWS shows the latest changes.
            reason: Provisioning
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
  - after: 2.1s
    aws:
      action: AuthorizeSecurityGroupIngress
      form:
        GroupId: sg-0a000000000000008
        IpPermissions.1.FromPort: "30000"
        IpPermissions.1.Groups.1.GroupId: sg-0a000000000000036
        IpPermissions.1.IpProtocol: tcp
        IpPermissions.1.ToPort: "32767"
        TagSpecification.1.ResourceType: security-group-rule
        TagSpecification.1.Tag.1.Key: dualstack-agent.io/cluster
        TagSpecification.1.Tag.1.Value: prod
        TagSpecification.1.Tag.2.Key: dualstack-agent.io/cluster-uid
        TagSpecification.1.Tag.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
      returned:
        securityGroupRuleId:
        - sgr-0a000000000000048
      service: ec2
  - after: 20ms
    aws:
      action: AuthorizeSecurityGroupIngress
      form:
        GroupId: sg-0a000000000000039
        IpPermissions.1.FromPort: "80"
        IpPermissions.1.IpProtocol: tcp
        IpPermissions.1.IpRanges.1.CidrIp: 198.51.100.0/24
        IpPermissions.1.ToPort: "80"
        IpPermissions.2.FromPort: "443"
        IpPermissions.2.IpProtocol: tcp
        IpPermissions.2.IpRanges.1.CidrIp: 198.51.100.0/24
        IpPermissions.2.ToPort: "443"
        IpPermissions.3.FromPort: "3"
        IpPermissions.3.IpProtocol: icmp
        IpPermissions.3.IpRanges.1.CidrIp: 198.51.100.0/24
        IpPermissions.3.ToPort: "4"
        IpPermissions.4.FromPort: "80"
        IpPermissions.4.IpProtocol: tcp
        IpPermissions.4.Ipv6Ranges.1.CidrIpv6: 2001:db8:ffff::/48
        IpPermissions.4.ToPort: "80"
        IpPermissions.5.FromPort: "443"
        IpPermissions.5.IpProtocol: tcp
        IpPermissions.5.Ipv6Ranges.1.CidrIpv6: 2001:db8:ffff::/48
        IpPermissions.5.ToPort: "443"
        IpPermissions.6.FromPort: "2"
        IpPermissions.6.IpProtocol: icmpv6
        IpPermissions.6.Ipv6Ranges.1.CidrIpv6: 2001:db8:ffff::/48
        IpPermissions.6.ToPort: "-1"
        TagSpecification.1.ResourceType: security-group-rule
        TagSpecification.1.Tag.1.Key: dualstack-agent.io/cluster
        TagSpecification.1.Tag.1.Value: prod
        TagSpecification.1.Tag.2.Key: dualstack-agent.io/cluster-uid
        TagSpecification.1.Tag.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        TagSpecification.1.Tag.3.Key: dualstack-agent.io/service
        TagSpecification.1.Tag.3.Value: default/tls
      returned:
        securityGroupRuleId:
        - sgr-0a000000000000049
        - sgr-0a00000000000004a
        - sgr-0a00000000000004b
        - sgr-0a00000000000004c
        - sgr-0a00000000000004d
        - sgr-0a00000000000004e
      service: ec2
  - after: 80ms
    aws:
      action: AuthorizeSecurityGroupIngress
      form:
        GroupId: sg-0a000000000000008
        IpPermissions.1.FromPort: "10256"
        IpPermissions.1.Groups.1.GroupId: sg-0a000000000000036
        IpPermissions.1.IpProtocol: tcp
        IpPermissions.1.ToPort: "10256"
        IpPermissions.2.FromPort: "30000"
        IpPermissions.2.Groups.1.GroupId: sg-0a000000000000036
        IpPermissions.2.IpProtocol: udp
        IpPermissions.2.ToPort: "32767"
        TagSpecification.1.ResourceType: security-group-rule
        TagSpecification.1.Tag.1.Key: dualstack-agent.io/cluster
        TagSpecification.1.Tag.1.Value: prod
        TagSpecification.1.Tag.2.Key: dualstack-agent.io/cluster-uid
        TagSpecification.1.Tag.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
      returned:
        securityGroupRuleId:
        - sgr-0a00000000000004f
        - sgr-0a000000000000050
      service: ec2
  - after: 20ms
    aws:
      action: AuthorizeSecurityGroupIngress
      form:
        GroupId: sg-0a000000000000045
        IpPermissions.1.FromPort: "80"
        IpPermissions.1.IpProtocol: tcp
        IpPermissions.1.PrefixListIds.1.PrefixListId: pl-0a00000000000001b
        IpPermissions.1.ToPort: "80"
        TagSpecification.1.ResourceType: security-group-rule
        TagSpecification.1.Tag.1.Key: dualstack-agent.io/cluster
        TagSpecification.1.Tag.1.Value: prod
        TagSpecification.1.Tag.2.Key: dualstack-agent.io/cluster-uid
        TagSpecification.1.Tag.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        TagSpecification.1.Tag.3.Key: dualstack-agent.io/service
        TagSpecification.1.Tag.3.Value: default/settings
      returned:
        securityGroupRuleId:
        - sgr-0a000000000000051
      service: ec2
  - aws:
      action: AuthorizeSecurityGroupIngress
      form:
        GroupId: sg-0a000000000000042
        IpPermissions.1.FromPort: "53"
        IpPermissions.1.IpProtocol: tcp
        IpPermissions.1.IpRanges.1.CidrIp: 0.0.0.0/0
        IpPermissions.1.ToPort: "53"
        IpPermissions.2.FromPort: "53"
        IpPermissions.2.IpProtocol: udp
        IpPermissions.2.IpRanges.1.CidrIp: 0.0.0.0/0
        IpPermissions.2.ToPort: "53"
        IpPermissions.3.FromPort: "514"
        IpPermissions.3.IpProtocol: udp
        IpPermissions.3.IpRanges.1.CidrIp: 0.0.0.0/0
        IpPermissions.3.ToPort: "514"
        IpPermissions.4.FromPort: "3"
        IpPermissions.4.IpProtocol: icmp
        IpPermissions.4.IpRanges.1.CidrIp: 0.0.0.0/0
        IpPermissions.4.ToPort: "4"
        IpPermissions.5.FromPort: "53"
        IpPermissions.5.IpProtocol: tcp
        IpPermissions.5.Ipv6Ranges.1.CidrIpv6: ::/0
        IpPermissions.5.ToPort: "53"
        IpPermissions.6.FromPort: "53"
        IpPermissions.6.IpProtocol: udp
        IpPermissions.6.Ipv6Ranges.1.CidrIpv6: ::/0
        IpPermissions.6.ToPort: "53"
        IpPermissions.7.FromPort: "514"
        IpPermissions.7.IpProtocol: udp
        IpPermissions.7.Ipv6Ranges.1.CidrIpv6: ::/0
        IpPermissions.7.ToPort: "514"
        IpPermissions.8.FromPort: "2"
        IpPermissions.8.IpProtocol: icmpv6
        IpPermissions.8.Ipv6Ranges.1.CidrIpv6: ::/0
        IpPermissions.8.ToPort: "-1"
        TagSpecification.1.ResourceType: security-group-rule
        TagSpecification.1.Tag.1.Key: dualstack-agent.io/cluster
        TagSpecification.1.Tag.1.Value: prod
        TagSpecification.1.Tag.2.Key: dualstack-agent.io/cluster-uid
        TagSpecification.1.Tag.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        TagSpecification.1.Tag.3.Key: dualstack-agent.io/service
        TagSpecification.1.Tag.3.Value: default/dns
      returned:
        securityGroupRuleId:
        - sgr-0a000000000000052
        - sgr-0a000000000000053
        - sgr-0a000000000000054
        - sgr-0a000000000000055
        - sgr-0a000000000000056
        - sgr-0a000000000000057
        - sgr-0a000000000000058
        - sgr-0a000000000000059
      service: ec2
  - after: 20ms
    aws:
      action: AuthorizeSecurityGroupIngress
      form:
        GroupId: sg-0a00000000000003c
        IpPermissions.1.FromPort: "80"
        IpPermissions.1.IpProtocol: tcp
        IpPermissions.1.IpRanges.1.CidrIp: 0.0.0.0/0
        IpPermissions.1.ToPort: "80"
        IpPermissions.2.FromPort: "3"
        IpPermissions.2.IpProtocol: icmp
        IpPermissions.2.IpRanges.1.CidrIp: 0.0.0.0/0
        IpPermissions.2.ToPort: "4"
        IpPermissions.3.FromPort: "80"
        IpPermissions.3.IpProtocol: tcp
        IpPermissions.3.Ipv6Ranges.1.CidrIpv6: ::/0
        IpPermissions.3.ToPort: "80"
        IpPermissions.4.FromPort: "2"
        IpPermissions.4.IpProtocol: icmpv6
        IpPermissions.4.Ipv6Ranges.1.CidrIpv6: ::/0
        IpPermissions.4.ToPort: "-1"
        TagSpecification.1.ResourceType: security-group-rule
        TagSpecification.1.Tag.1.Key: dualstack-agent.io/cluster
        TagSpecification.1.Tag.1.Value: prod
        TagSpecification.1.Tag.2.Key: dualstack-agent.io/cluster-uid
        TagSpecification.1.Tag.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        TagSpecification.1.Tag.3.Key: dualstack-agent.io/service
        TagSpecification.1.Tag.3.Value: default/ipv6-first-with-a-name-too-long-for-aws
      returned:
        securityGroupRuleId:
        - sgr-0a00000000000005a
        - sgr-0a00000000000005b
        - sgr-0a00000000000005c
        - sgr-0a00000000000005d
      service: ec2
  - after: 20ms
    aws:
      action: AuthorizeSecurityGroupIngress
      form:
        GroupId: sg-0a00000000000003f
        IpPermissions.1.FromPort: "80"
        IpPermissions.1.IpProtocol: tcp
        IpPermissions.1.IpRanges.1.CidrIp: 0.0.0.0/0
        IpPermissions.1.ToPort: "80"
        IpPermissions.2.FromPort: "3"
        IpPermissions.2.IpProtocol: icmp
        IpPermissions.2.IpRanges.1.CidrIp: 0.0.0.0/0
        IpPermissions.2.ToPort: "4"
        IpPermissions.3.FromPort: "80"
        IpPermissions.3.IpProtocol: tcp
        IpPermissions.3.Ipv6Ranges.1.CidrIpv6: ::/0
        IpPermissions.3.ToPort: "80"
        IpPermissions.4.FromPort: "2"
        IpPermissions.4.IpProtocol: icmpv6
        IpPermissions.4.Ipv6Ranges.1.CidrIpv6: ::/0
        IpPermissions.4.ToPort: "-1"
        TagSpecification.1.ResourceType: security-group-rule
        TagSpecification.1.Tag.1.Key: dualstack-agent.io/cluster
        TagSpecification.1.Tag.1.Value: prod
        TagSpecification.1.Tag.2.Key: dualstack-agent.io/cluster-uid
        TagSpecification.1.Tag.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        TagSpecification.1.Tag.3.Key: dualstack-agent.io/service
        TagSpecification.1.Tag.3.Value: default/both-families
      returned:
        securityGroupRuleId:
        - sgr-0a00000000000005e
        - sgr-0a00000000000005f
        - sgr-0a000000000000060
        - sgr-0a000000000000061
      service: ec2
  - after: 2.790001s
    aws:
      action: CreateLoadBalancer
      form:
        IpAddressType: dualstack
        Name: na-default-tls-157ee075cb
        Scheme: internet-facing
        SecurityGroups.member.1: sg-0a000000000000036
        SecurityGroups.member.2: sg-0a000000000000039
        SubnetMappings.member.1.SubnetId: subnet-0a000000000000002
        SubnetMappings.member.2.SubnetId: subnet-0a000000000000004
        SubnetMappings.member.3.SubnetId: subnet-0a000000000000006
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/tls
        Type: network
      returned:
        DNSName:
        - na-default-tls-157ee075cb-0000000000000062.elb.eu-west-1.amazonaws.com
        LoadBalancerArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-tls-157ee075cb/0000000000000062
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: CreateTargetGroup
      form:
        HealthCheckIntervalSeconds: "10"
        HealthCheckPort: traffic-port
        HealthCheckProtocol: TCP
        HealthCheckTimeoutSeconds: "5"
        HealthyThresholdCount: "2"
        IpAddressType: ipv4
        Name: na-tls-80-5f98766461
        Port: "30001"
        Protocol: TCP
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/tls
        TargetType: instance
        UnhealthyThresholdCount: "2"
        VpcId: vpc-0a000000000000001
      returned:
        TargetGroupArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-tls-80-5f98766461/0000000000000063
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: CreateTargetGroup
      form:
        HealthCheckIntervalSeconds: "10"
        HealthCheckPort: traffic-port
        HealthCheckProtocol: TCP
        HealthCheckTimeoutSeconds: "5"
        HealthyThresholdCount: "2"
        IpAddressType: ipv4
        Name: na-tls-443-1112a48b75
        Port: "30002"
        Protocol: TLS
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/tls
        TargetType: instance
        UnhealthyThresholdCount: "2"
        VpcId: vpc-0a000000000000001
      returned:
        TargetGroupArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-tls-443-1112a48b75/0000000000000064
      service: elasticloadbalancing
  - after: 60ms
    kubernetes:
      create:
        data:
          format_version: "1"
          na-tls-80-5f98766461.0000000000000063: '{"namespace":"default","service":"tls","uid":"uid-7","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-tls-80-5f98766461/0000000000000063","type":"instance","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-tls-157ee075cb/0000000000000062"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":30001,"provisioned":true}'
          na-tls-443-1112a48b75.0000000000000064: '{"namespace":"default","service":"tls","uid":"uid-7","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-tls-443-1112a48b75/0000000000000064","type":"instance","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-tls-157ee075cb/0000000000000062"},"port":{"name":"https","number":443,"protocol":"TCP"},"nodePort":30002,"provisioned":true}'
        metadata:
          creationTimestamp: "2000-01-01T00:00:07Z"
          labels:
            app.kubernetes.io/managed-by: node-agent
          name: node-agent-bindings
          namespace: kube-system
          uid: uid-31
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-tls-443-1112a48b75/0000000000000064
        Targets.member.1.Id: i-0123456789abcdefa
        Targets.member.1.Port: "30002"
        Targets.member.2.Id: i-0123456789abcdefb
        Targets.member.2.Port: "30002"
        Targets.member.3.Id: i-0123456789abcdefc
        Targets.member.3.Port: "30002"
      service: elasticloadbalancing
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-tls-80-5f98766461/0000000000000063
        Targets.member.1.Id: i-0123456789abcdefa
        Targets.member.1.Port: "30001"
        Targets.member.2.Id: i-0123456789abcdefb
        Targets.member.2.Port: "30001"
        Targets.member.3.Id: i-0123456789abcdefc
        Targets.member.3.Port: "30001"
      service: elasticloadbalancing
  - aws:
      action: CreateListener
      form:
        DefaultActions.member.1.TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-tls-80-5f98766461/0000000000000063
        DefaultActions.member.1.Type: forward
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-tls-157ee075cb/0000000000000062
        Port: "80"
        Protocol: TCP
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/tls
      returned:
        ListenerArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener/net/na-default-tls-157ee075cb/0000000000000062/0000000000000065
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: CreateListener
      form:
        AlpnPolicy.member.1: HTTP2Preferred
        Certificates.member.1.CertificateArn: arn:aws:acm:eu-west-1:123456789012:certificate/00000000-0000-4000-8000-000000000018
        DefaultActions.member.1.TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-tls-443-1112a48b75/0000000000000064
        DefaultActions.member.1.Type: forward
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-tls-157ee075cb/0000000000000062
        Port: "443"
        Protocol: TLS
        SslPolicy: ELBSecurityPolicy-TLS13-1-2-2021-06
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/tls
      returned:
        ListenerArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener/net/na-default-tls-157ee075cb/0000000000000062/0000000000000066
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: AddListenerCertificates
      form:
        Certificates.member.1.CertificateArn: arn:aws:acm:eu-west-1:123456789012:certificate/00000000-0000-4000-8000-000000000019
        ListenerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener/net/na-default-tls-157ee075cb/0000000000000062/0000000000000066
      service: elasticloadbalancing
  - after: 10ms
    kubernetes:
      kind: Service
      name: tls
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:07Z"
            message: 'These target groups follow the nodes: na-tls-443-1112a48b75,
              na-tls-80-5f98766461'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Waiting until AWS has provisioned the load balancer.
            reason: Provisioning
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
          loadBalancer:
            ingress:
            - hostname: na-default-tls-157ee075cb-0000000000000062.elb.eu-west-1.amazonaws.com
  - after: 4.85s
    aws:
      action: CreateLoadBalancer
      form:
        IpAddressType: ipv4
        Name: named-by-hand
        Scheme: internet-facing
        SecurityGroups.member.1: sg-0a00000000000001c
        SecurityGroups.member.2: sg-0a000000000000036
        SecurityGroups.member.3: sg-0a000000000000045
        SubnetMappings.member.1.AllocationId: eipalloc-0a00000000000001a
        SubnetMappings.member.1.SubnetId: subnet-0a000000000000002
        Tags.member.1.Key: cost-centre
        Tags.member.1.Value: "42"
        Tags.member.2.Key: dualstack-agent.io/cluster
        Tags.member.2.Value: prod
        Tags.member.3.Key: dualstack-agent.io/cluster-uid
        Tags.member.3.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.4.Key: dualstack-agent.io/service
        Tags.member.4.Value: default/settings
        Tags.member.5.Key: team
        Tags.member.5.Value: shop
        Type: network
      returned:
        DNSName:
        - named-by-hand-0000000000000067.elb.eu-west-1.amazonaws.com
        LoadBalancerArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/named-by-hand/0000000000000067
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: ModifyLoadBalancerAttributes
      form:
        Attributes.member.1.Key: dns_record.client_routing_policy
        Attributes.member.1.Value: availability_zone_affinity
        Attributes.member.2.Key: load_balancing.cross_zone.enabled
        Attributes.member.2.Value: "true"
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/named-by-hand/0000000000000067
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: CreateTargetGroup
      form:
        HealthCheckIntervalSeconds: "15"
        HealthCheckPath: /ready
        HealthCheckPort: traffic-port
        HealthCheckProtocol: HTTP
        HealthCheckTimeoutSeconds: "5"
        HealthyThresholdCount: "2"
        IpAddressType: ipv4
        Matcher.HttpCode: 200-399
        Name: na-settings-80-a8afd3cfe3
        Port: "30007"
        Protocol: TCP
        Tags.member.1.Key: cost-centre
        Tags.member.1.Value: "42"
        Tags.member.2.Key: dualstack-agent.io/cluster
        Tags.member.2.Value: prod
        Tags.member.3.Key: dualstack-agent.io/cluster-uid
        Tags.member.3.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.4.Key: dualstack-agent.io/service
        Tags.member.4.Value: default/settings
        Tags.member.5.Key: team
        Tags.member.5.Value: shop
        TargetType: ip
        UnhealthyThresholdCount: "2"
        VpcId: vpc-0a000000000000001
      returned:
        TargetGroupArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-settings-80-a8afd3cfe3/0000000000000068
      service: elasticloadbalancing
  - after: 40ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-settings-80-a8afd3cfe3.0000000000000068: '{"namespace":"default","service":"settings","uid":"uid-12","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-settings-80-a8afd3cfe3/0000000000000068","type":"node-ip","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/named-by-hand/0000000000000067"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":30007,"provisioned":true}'
        metadata:
          managedFields:
          - {}
  - after: 20ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-settings-80-a8afd3cfe3.0000000000000068: '{"namespace":"default","service":"settings","uid":"uid-12","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-settings-80-a8afd3cfe3/0000000000000068","type":"node-ip","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/named-by-hand/0000000000000067"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":30007,"provisioned":true,"found":{"deregistration_delay.timeout_seconds":"300"}}'
  - aws:
      action: ModifyTargetGroupAttributes
      form:
        Attributes.member.1.Key: deregistration_delay.timeout_seconds
        Attributes.member.1.Value: "30"
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-settings-80-a8afd3cfe3/0000000000000068
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-settings-80-a8afd3cfe3/0000000000000068
        Targets.member.1.Id: 10.0.64.100
        Targets.member.1.Port: "30007"
        Targets.member.2.Id: 10.0.128.101
        Targets.member.2.Port: "30007"
        Targets.member.3.Id: 10.0.192.102
        Targets.member.3.Port: "30007"
      service: elasticloadbalancing
  - aws:
      action: CreateListener
      form:
        DefaultActions.member.1.TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-settings-80-a8afd3cfe3/0000000000000068
        DefaultActions.member.1.Type: forward
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/named-by-hand/0000000000000067
        Port: "80"
        Protocol: TCP
        Tags.member.1.Key: cost-centre
        Tags.member.1.Value: "42"
        Tags.member.2.Key: dualstack-agent.io/cluster
        Tags.member.2.Value: prod
        Tags.member.3.Key: dualstack-agent.io/cluster-uid
        Tags.member.3.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.4.Key: dualstack-agent.io/service
        Tags.member.4.Value: default/settings
        Tags.member.5.Key: team
        Tags.member.5.Value: shop
      returned:
        ListenerArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener/net/named-by-hand/0000000000000067/0000000000000069
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: ModifyListenerAttributes
      form:
        Attributes.member.1.Key: tcp.idle_timeout.seconds
        Attributes.member.1.Value: "600"
        ListenerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener/net/named-by-hand/0000000000000067/0000000000000069
      service: elasticloadbalancing
  - after: 10ms
    kubernetes:
      kind: Service
      name: settings
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:12Z"
            message: 'These target groups follow the nodes: na-settings-80-a8afd3cfe3'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Waiting until AWS has provisioned the load balancer.
            reason: Provisioning
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
          loadBalancer:
            ingress:
            - hostname: named-by-hand-0000000000000067.elb.eu-west-1.amazonaws.com
  - after: 4.85s
    aws:
      action: CreateLoadBalancer
      form:
        EnablePrefixForIpv6SourceNat: "on"
        IpAddressType: dualstack
        Name: na-default-dns-7cc3335fc0
        Scheme: internal
        SecurityGroups.member.1: sg-0a000000000000036
        SecurityGroups.member.2: sg-0a000000000000042
        SubnetMappings.member.1.SubnetId: subnet-0a000000000000003
        SubnetMappings.member.2.SubnetId: subnet-0a000000000000005
        SubnetMappings.member.3.SubnetId: subnet-0a000000000000007
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/dns
        Type: network
      returned:
        DNSName:
        - na-default-dns-7cc3335fc0-000000000000006a.elb.eu-west-1.amazonaws.com
        LoadBalancerArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-dns-7cc3335fc0/000000000000006a
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: CreateTargetGroup
      form:
        HealthCheckIntervalSeconds: "10"
        HealthCheckPort: traffic-port
        HealthCheckProtocol: TCP
        HealthCheckTimeoutSeconds: "5"
        HealthyThresholdCount: "2"
        IpAddressType: ipv6
        Name: na-dns-53-704e0a847b
        Port: "31053"
        Protocol: TCP_UDP
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/dns
        TargetType: ip
        UnhealthyThresholdCount: "2"
        VpcId: vpc-0a000000000000001
      returned:
        TargetGroupArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-dns-53-704e0a847b/000000000000006b
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: CreateTargetGroup
      form:
        HealthCheckIntervalSeconds: "10"
        HealthCheckPath: /healthz
        HealthCheckPort: "10256"
        HealthCheckProtocol: HTTP
        HealthCheckTimeoutSeconds: "5"
        HealthyThresholdCount: "2"
        IpAddressType: ipv6
        Matcher.HttpCode: 200-399
        Name: na-dns-514-0542558dc7
        Port: "30003"
        Protocol: UDP
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/dns
        TargetType: ip
        UnhealthyThresholdCount: "2"
        VpcId: vpc-0a000000000000001
      returned:
        TargetGroupArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-dns-514-0542558dc7/000000000000006c
      service: elasticloadbalancing
  - after: 60ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-dns-53-704e0a847b.000000000000006b: '{"namespace":"default","service":"dns","uid":"uid-8","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-dns-53-704e0a847b/000000000000006b","type":"node-ip","family":"ipv6","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-dns-7cc3335fc0/000000000000006a"},"port":{"name":"dns-tcp","number":53,"protocol":"TCP"},"nodePort":31053,"provisioned":true}'
          na-dns-514-0542558dc7.000000000000006c: '{"namespace":"default","service":"dns","uid":"uid-8","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-dns-514-0542558dc7/000000000000006c","type":"node-ip","family":"ipv6","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-dns-7cc3335fc0/000000000000006a"},"port":{"name":"syslog","number":514,"protocol":"UDP"},"nodePort":30003,"provisioned":true}'
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-dns-53-704e0a847b/000000000000006b
        Targets.member.1.Id: 2001:db8:0:a::64
        Targets.member.1.Port: "31053"
        Targets.member.2.Id: 2001:db8:0:b::65
        Targets.member.2.Port: "31053"
        Targets.member.3.Id: 2001:db8:0:c::66
        Targets.member.3.Port: "31053"
      service: elasticloadbalancing
  - aws:
      action: CreateListener
      form:
        DefaultActions.member.1.TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-dns-53-704e0a847b/000000000000006b
        DefaultActions.member.1.Type: forward
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-dns-7cc3335fc0/000000000000006a
        Port: "53"
        Protocol: TCP_UDP
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/dns
      returned:
        ListenerArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener/net/na-default-dns-7cc3335fc0/000000000000006a/000000000000006d
      service: elasticloadbalancing
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-dns-514-0542558dc7/000000000000006c
        Targets.member.1.Id: 2001:db8:0:a::64
        Targets.member.1.Port: "30003"
        Targets.member.2.Id: 2001:db8:0:b::65
        Targets.member.2.Port: "30003"
        Targets.member.3.Id: 2001:db8:0:c::66
        Targets.member.3.Port: "30003"
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: CreateListener
      form:
        DefaultActions.member.1.TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-dns-514-0542558dc7/000000000000006c
        DefaultActions.member.1.Type: forward
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-dns-7cc3335fc0/000000000000006a
        Port: "514"
        Protocol: UDP
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/dns
      returned:
        ListenerArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener/net/na-default-dns-7cc3335fc0/000000000000006a/000000000000006e
      service: elasticloadbalancing
  - after: 10ms
    kubernetes:
      kind: Service
      name: dns
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:17Z"
            message: 'These target groups follow the nodes: na-dns-514-0542558dc7,
              na-dns-53-704e0a847b'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Waiting until AWS has provisioned the load balancer.
            reason: Provisioning
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
          loadBalancer:
            ingress:
            - hostname: na-default-dns-7cc3335fc0-000000000000006a.elb.eu-west-1.amazonaws.com
  - after: 4.87s
    aws:
      action: CreateLoadBalancer
      form:
        IpAddressType: dualstack
        Name: na-default-ipv6-first-0dde2c7896
        Scheme: internal
        SecurityGroups.member.1: sg-0a000000000000036
        SecurityGroups.member.2: sg-0a00000000000003c
        SubnetMappings.member.1.SubnetId: subnet-0a000000000000003
        SubnetMappings.member.2.SubnetId: subnet-0a000000000000005
        SubnetMappings.member.3.SubnetId: subnet-0a000000000000007
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/ipv6-first-with-a-name-too-long-for-aws
        Type: network
      returned:
        DNSName:
        - na-default-ipv6-first-0dde2c7896-000000000000006f.elb.eu-west-1.amazonaws.com
        LoadBalancerArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-ipv6-first-0dde2c7896/000000000000006f
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: CreateTargetGroup
      form:
        HealthCheckIntervalSeconds: "10"
        HealthCheckPort: traffic-port
        HealthCheckProtocol: TCP
        HealthCheckTimeoutSeconds: "5"
        HealthyThresholdCount: "2"
        IpAddressType: ipv6
        Name: na-ipv6-first-with-80-fc66f6519e
        Port: "30006"
        Protocol: TCP
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/ipv6-first-with-a-name-too-long-for-aws
        TargetType: ip
        UnhealthyThresholdCount: "2"
        VpcId: vpc-0a000000000000001
      returned:
        TargetGroupArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-ipv6-first-with-80-fc66f6519e/0000000000000070
      service: elasticloadbalancing
  - after: 40ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-ipv6-first-with-80-fc66f6519e.0000000000000070: '{"namespace":"default","service":"ipv6-first-with-a-name-too-long-for-aws","uid":"uid-11","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-ipv6-first-with-80-fc66f6519e/0000000000000070","type":"node-ip","family":"ipv6","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-ipv6-first-0dde2c7896/000000000000006f"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":30006,"provisioned":true}'
  - after: 20ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-ipv6-first-with-80-fc66f6519e.0000000000000070: '{"namespace":"default","service":"ipv6-first-with-a-name-too-long-for-aws","uid":"uid-11","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-ipv6-first-with-80-fc66f6519e/0000000000000070","type":"node-ip","family":"ipv6","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-ipv6-first-0dde2c7896/000000000000006f"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":30006,"provisioned":true,"found":{"proxy_protocol_v2.enabled":"false"}}'
  - aws:
      action: ModifyTargetGroupAttributes
      form:
        Attributes.member.1.Key: proxy_protocol_v2.enabled
        Attributes.member.1.Value: "true"
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-ipv6-first-with-80-fc66f6519e/0000000000000070
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: CreateListener
      form:
        DefaultActions.member.1.TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-ipv6-first-with-80-fc66f6519e/0000000000000070
        DefaultActions.member.1.Type: forward
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-ipv6-first-0dde2c7896/000000000000006f
        Port: "80"
        Protocol: TCP
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/ipv6-first-with-a-name-too-long-for-aws
      returned:
        ListenerArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener/net/na-default-ipv6-first-0dde2c7896/000000000000006f/0000000000000071
      service: elasticloadbalancing
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-ipv6-first-with-80-fc66f6519e/0000000000000070
        Targets.member.1.Id: 2001:db8:0:a::64
        Targets.member.1.Port: "30006"
        Targets.member.2.Id: 2001:db8:0:b::65
        Targets.member.2.Port: "30006"
        Targets.member.3.Id: 2001:db8:0:c::66
        Targets.member.3.Port: "30006"
      service: elasticloadbalancing
  - after: 10ms
    kubernetes:
      kind: Service
      name: ipv6-first-with-a-name-too-long-for-aws
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Waiting until AWS has provisioned the load balancer.
            reason: Provisioning
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
          loadBalancer:
            ingress:
            - hostname: na-default-ipv6-first-0dde2c7896-000000000000006f.elb.eu-west-1.amazonaws.com
  - kubernetes:
      kind: Service
      name: ipv6-first-with-a-name-too-long-for-aws
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:22Z"
            message: 'These target groups follow the nodes: na-ipv6-first-with-80-fc66f6519e'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Waiting until AWS has provisioned the load balancer.
            reason: Provisioning
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
  - after: 4.89s
    aws:
      action: CreateLoadBalancer
      form:
        IpAddressType: dualstack
        Name: na-default-both-famil-1d86ebcecf
        Scheme: internet-facing
        SecurityGroups.member.1: sg-0a000000000000036
        SecurityGroups.member.2: sg-0a00000000000003f
        SubnetMappings.member.1.SubnetId: subnet-0a000000000000002
        SubnetMappings.member.2.SubnetId: subnet-0a000000000000004
        SubnetMappings.member.3.SubnetId: subnet-0a000000000000006
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/both-families
        Type: network
      returned:
        DNSName:
        - na-default-both-famil-1d86ebcecf-0000000000000072.elb.eu-west-1.amazonaws.com
        LoadBalancerArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-both-famil-1d86ebcecf/0000000000000072
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: CreateTargetGroup
      form:
        HealthCheckIntervalSeconds: "10"
        HealthCheckPath: /healthz
        HealthCheckPort: "30005"
        HealthCheckProtocol: HTTP
        HealthCheckTimeoutSeconds: "5"
        HealthyThresholdCount: "2"
        IpAddressType: ipv4
        Matcher.HttpCode: 200-399
        Name: na-both-families-80-23f6fb5940
        Port: "30004"
        Protocol: TCP
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/both-families
        TargetType: instance
        UnhealthyThresholdCount: "2"
        VpcId: vpc-0a000000000000001
      returned:
        TargetGroupArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-23f6fb5940/0000000000000073
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: CreateTargetGroup
      form:
        HealthCheckIntervalSeconds: "10"
        HealthCheckPath: /healthz
        HealthCheckPort: "30005"
        HealthCheckProtocol: HTTP
        HealthCheckTimeoutSeconds: "5"
        HealthyThresholdCount: "2"
        IpAddressType: ipv6
        Matcher.HttpCode: 200-399
        Name: na-both-families-80-76d16850a3
        Port: "30004"
        Protocol: TCP
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/both-families
        TargetType: ip
        UnhealthyThresholdCount: "2"
        VpcId: vpc-0a000000000000001
      returned:
        TargetGroupArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-76d16850a3/0000000000000074
      service: elasticloadbalancing
  - after: 60ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-both-families-80-23f6fb5940.0000000000000073: '{"namespace":"default","service":"both-families","uid":"uid-9","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-23f6fb5940/0000000000000073","type":"instance","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-both-famil-1d86ebcecf/0000000000000072"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":30004,"provisioned":true,"local":true}'
          na-both-families-80-76d16850a3.0000000000000074: '{"namespace":"default","service":"both-families","uid":"uid-9","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-76d16850a3/0000000000000074","type":"node-ip","family":"ipv6","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-both-famil-1d86ebcecf/0000000000000072"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":30004,"provisioned":true,"local":true}'
  - after: 20ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-both-families-80-23f6fb5940.0000000000000073: '{"namespace":"default","service":"both-families","uid":"uid-9","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-23f6fb5940/0000000000000073","type":"instance","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-both-famil-1d86ebcecf/0000000000000072"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":30004,"provisioned":true,"local":true,"found":{"preserve_client_ip.enabled":"true"}}'
  - after: 20ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-both-families-80-76d16850a3.0000000000000074: '{"namespace":"default","service":"both-families","uid":"uid-9","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-76d16850a3/0000000000000074","type":"node-ip","family":"ipv6","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-both-famil-1d86ebcecf/0000000000000072"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":30004,"provisioned":true,"local":true,"found":{"preserve_client_ip.enabled":"false"}}'
  - aws:
      action: ModifyTargetGroupAttributes
      form:
        Attributes.member.1.Key: preserve_client_ip.enabled
        Attributes.member.1.Value: "true"
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-76d16850a3/0000000000000074
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-76d16850a3/0000000000000074
        Targets.member.1.Id: 2001:db8:0:a::64
        Targets.member.1.Port: "30004"
        Targets.member.2.Id: 2001:db8:0:b::65
        Targets.member.2.Port: "30004"
        Targets.member.3.Id: 2001:db8:0:c::66
        Targets.member.3.Port: "30004"
      service: elasticloadbalancing
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-23f6fb5940/0000000000000073
        Targets.member.1.Id: i-0123456789abcdefa
        Targets.member.1.Port: "30004"
        Targets.member.2.Id: i-0123456789abcdefb
        Targets.member.2.Port: "30004"
        Targets.member.3.Id: i-0123456789abcdefc
        Targets.member.3.Port: "30004"
      service: elasticloadbalancing
  - aws:
      action: CreateListener
      form:
        DefaultActions.member.1.TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-23f6fb5940/0000000000000073
        DefaultActions.member.1.Type: forward
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-both-famil-1d86ebcecf/0000000000000072
        Port: "80"
        Protocol: TCP
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/both-families
      returned:
        ListenerArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener/net/na-default-both-famil-1d86ebcecf/0000000000000072/0000000000000075
      service: elasticloadbalancing
  - after: 40ms
    aws:
      action: CreateListener
      form:
        DefaultActions.member.1.TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-76d16850a3/0000000000000074
        DefaultActions.member.1.Type: forward
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-both-famil-1d86ebcecf/0000000000000072
        Port: "65535"
        Protocol: TCP
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/both-families
      returned:
        ListenerArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener/net/na-default-both-famil-1d86ebcecf/0000000000000072/0000000000000076
      service: elasticloadbalancing
  - after: 30ms
    kubernetes:
      kind: Service
      name: both-families
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:27Z"
            message: 'These target groups follow the nodes: na-both-families-80-23f6fb5940,
              na-both-families-80-76d16850a3'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Waiting until the targets of group na-both-families-80-76d16850a3
              are healthy, and AWS has provisioned the load balancer.
            reason: Provisioning
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
          loadBalancer:
            ingress:
            - hostname: na-default-both-famil-1d86ebcecf-0000000000000072.elb.eu-west-1.amazonaws.com
  - after: 40.08s
    kubernetes:
      kind: Service
      name: tls
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:07Z"
            message: 'These target groups follow the nodes: na-tls-443-1112a48b75,
              na-tls-80-5f98766461'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:01:07Z"
            message: 'NLB na-default-tls-157ee075cb-0000000000000062.elb.eu-west-1.amazonaws.com
              is dualstack and internet-facing. On ports 80, 443, IPv6 clients appear
              as the NLB''s private address, which an allow-list may trust; to see
              their own, use proxy protocol, or for TCP dualstack-agent.io/target-ip-family:
              both on a dual-stack Service.'
            reason: Ready
            status: "True"
            type: dualstack-agent.io/LoadBalancerReady
  - after: 5.04s
    kubernetes:
      kind: Service
      name: settings
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:12Z"
            message: 'These target groups follow the nodes: na-settings-80-a8afd3cfe3'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:01:12Z"
            message: NLB named-by-hand-0000000000000067.elb.eu-west-1.amazonaws.com
              is ipv4 and internet-facing.
            reason: Ready
            status: "True"
            type: dualstack-agent.io/LoadBalancerReady
  - after: 4.92s
    kubernetes:
      kind: Service
      name: dns
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:17Z"
            message: 'These target groups follow the nodes: na-dns-514-0542558dc7,
              na-dns-53-704e0a847b'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:01:17Z"
            message: 'NLB na-default-dns-7cc3335fc0-000000000000006a.elb.eu-west-1.amazonaws.com
              is dualstack and internal. On ports 53, 514, IPv4 clients appear as
              the NLB''s private address, which an allow-list may trust; to see their
              own, use proxy protocol, or for TCP dualstack-agent.io/target-ip-family:
              both on a dual-stack Service. On port 53, a connection from a node hangs
              when it lands on that same node (hairpin); use the Service''s cluster
              address from inside, or set preserve_client_ip.enabled=false.'
            reason: Ready
            status: "True"
            type: dualstack-agent.io/LoadBalancerReady
  - after: 5s
    kubernetes:
      kind: Service
      name: ipv6-first-with-a-name-too-long-for-aws
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:22Z"
            message: 'These target groups follow the nodes: na-ipv6-first-with-80-fc66f6519e'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:01:22Z"
            message: NLB na-default-ipv6-first-0dde2c7896-000000000000006f.elb.eu-west-1.amazonaws.com
              is dualstack and internal.
            reason: Ready
            status: "True"
            type: dualstack-agent.io/LoadBalancerReady
  - after: 5.19s
    aws:
      action: CreateRule
      form:
        Actions.member.1.TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-76d16850a3/0000000000000074
        Actions.member.1.Type: forward
        Conditions.member.1.Field: source-ip
        Conditions.member.1.SourceIpConfig.IpAddressType: ipv6
        ListenerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener/net/na-default-both-famil-1d86ebcecf/0000000000000072/0000000000000075
        Priority: "50000"
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/both-families
      returned:
        RuleArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener-rule/net/na-default-both-famil-1d86ebcecf/0000000000000072/0000000000000075/0000000000000077
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: DeleteListener
      form:
        ListenerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener/net/na-default-both-famil-1d86ebcecf/0000000000000072/0000000000000076
      service: elasticloadbalancing
  - after: 10ms
    kubernetes:
      kind: Service
      name: both-families
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:27Z"
            message: 'These target groups follow the nodes: na-both-families-80-23f6fb5940,
              na-both-families-80-76d16850a3'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:01:27Z"
            message: NLB na-default-both-famil-1d86ebcecf-0000000000000072.elb.eu-west-1.amazonaws.com
              is dualstack and internet-facing.
            reason: Ready
            status: "True"
            type: dualstack-agent.io/LoadBalancerReady
  users:
  - kubernetes:
      create:
        addressType: IPv4
        endpoints:
        - addresses: null
          conditions:
            ready: true
          nodeName: a
        - addresses: null
          conditions:
            ready: true
          nodeName: c
        metadata:
          creationTimestamp: "2000-01-01T00:00:02Z"
          labels:
            kubernetes.io/service-name: both-families
          name: both-families
          namespace: default
          uid: uid-10
        ports: null
      kind: EndpointSlice
      name: both-families
      namespace: default
  - kubernetes:
      create:
        metadata:
          name: kube-system
          uid: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        spec: {}
        status: {}
      kind: Namespace
      name: kube-system
  - kubernetes:
      create:
        metadata:
          annotations:
            dualstack-agent.io/instance-id: i-0123456789abcdefa
            dualstack-agent.io/managed: "true"
            dualstack-agent.io/node-ips: 10.0.64.100,2001:db8:0:a::64
          creationTimestamp: "2000-01-01T00:00:02Z"
          labels:
            pool: web
          name: a
          uid: uid-4
        spec:
          providerID: aws:///eu-west-1a/i-0123456789abcdefa
        status:
          addresses:
          - address: 10.0.64.100
            type: InternalIP
          - address: 2001:db8:0:a::64
            type: InternalIP
          conditions:
          - lastHeartbeatTime: "2000-01-01T00:00:02Z"
            lastTransitionTime: null
            status: "True"
            type: Ready
          daemonEndpoints:
            kubeletEndpoint:
              Port: 0
          nodeInfo:
            architecture: ""
            bootID: ""
            containerRuntimeVersion: ""
            kernelVersion: ""
            kubeProxyVersion: ""
            kubeletVersion: ""
            machineID: ""
            operatingSystem: ""
            osImage: ""
            systemUUID: ""
      kind: Node
      name: a
  - kubernetes:
      create:
        metadata:
          annotations:
            dualstack-agent.io/instance-id: i-0123456789abcdefb
            dualstack-agent.io/managed: "true"
            dualstack-agent.io/node-ips: 10.0.128.101,2001:db8:0:b::65
          creationTimestamp: "2000-01-01T00:00:02Z"
          labels:
            pool: web
          name: b
          uid: uid-5
        spec:
          providerID: aws:///eu-west-1b/i-0123456789abcdefb
        status:
          addresses:
          - address: 10.0.128.101
            type: InternalIP
          - address: 2001:db8:0:b::65
            type: InternalIP
          conditions:
          - lastHeartbeatTime: "2000-01-01T00:00:02Z"
            lastTransitionTime: null
            status: "True"
            type: Ready
          daemonEndpoints:
            kubeletEndpoint:
              Port: 0
          nodeInfo:
            architecture: ""
            bootID: ""
            containerRuntimeVersion: ""
            kernelVersion: ""
            kubeProxyVersion: ""
            kubeletVersion: ""
            machineID: ""
            operatingSystem: ""
            osImage: ""
            systemUUID: ""
      kind: Node
      name: b
  - kubernetes:
      create:
        metadata:
          annotations:
            dualstack-agent.io/instance-id: i-0123456789abcdefc
            dualstack-agent.io/managed: "true"
            dualstack-agent.io/node-ips: 10.0.192.102,2001:db8:0:c::66
          creationTimestamp: "2000-01-01T00:00:02Z"
          labels:
            pool: web
          name: c
          uid: uid-6
        spec:
          providerID: aws:///eu-west-1c/i-0123456789abcdefc
        status:
          addresses:
          - address: 10.0.192.102
            type: InternalIP
          - address: 2001:db8:0:c::66
            type: InternalIP
          conditions:
          - lastHeartbeatTime: "2000-01-01T00:00:02Z"
            lastTransitionTime: null
            status: "True"
            type: Ready
          daemonEndpoints:
            kubeletEndpoint:
              Port: 0
          nodeInfo:
            architecture: ""
            bootID: ""
            containerRuntimeVersion: ""
            kernelVersion: ""
            kubeProxyVersion: ""
            kubeletVersion: ""
            machineID: ""
            operatingSystem: ""
            osImage: ""
            systemUUID: ""
      kind: Node
      name: c
  - kubernetes:
      create:
        metadata:
          annotations:
            dualstack-agent.io/target-ip-family: both
            service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
          creationTimestamp: "2000-01-01T00:00:02Z"
          name: both-families
          namespace: default
          uid: uid-9
        spec:
          externalTrafficPolicy: Local
          healthCheckNodePort: 30005
          ipFamilies:
          - IPv4
          - IPv6
          loadBalancerClass: dualstack-agent.io/nlb
          ports:
          - name: http
            nodePort: 30004
            port: 80
            protocol: TCP
            targetPort: 0
          type: LoadBalancer
        status:
          loadBalancer: {}
      kind: Service
      name: both-families
      namespace: default
  - kubernetes:
      create:
        metadata:
          creationTimestamp: "2000-01-01T00:00:02Z"
          name: dns
          namespace: default
          uid: uid-8
        spec:
          ipFamilies:
          - IPv4
          - IPv6
          loadBalancerClass: dualstack-agent.io/nlb
          ports:
          - name: dns-tcp
            nodePort: 31053
            port: 53
            protocol: TCP
            targetPort: 0
          - name: dns-udp
            nodePort: 31053
            port: 53
            protocol: UDP
            targetPort: 0
          - name: syslog
            nodePort: 30003
            port: 514
            protocol: UDP
            targetPort: 0
          type: LoadBalancer
        status:
          loadBalancer: {}
      kind: Service
      name: dns
      namespace: default
  - kubernetes:
      create:
        metadata:
          annotations:
            service.beta.kubernetes.io/aws-load-balancer-proxy-protocol: '*'
          creationTimestamp: "2000-01-01T00:00:02Z"
          name: ipv6-first-with-a-name-too-long-for-aws
          namespace: default
          uid: uid-11
        spec:
          ipFamilies:
          - IPv6
          - IPv4
          loadBalancerClass: dualstack-agent.io/nlb
          ports:
          - name: http
            nodePort: 30006
            port: 80
            protocol: TCP
            targetPort: 0
          type: LoadBalancer
        status:
          loadBalancer: {}
      kind: Service
      name: ipv6-first-with-a-name-too-long-for-aws
      namespace: default
  - kubernetes:
      create:
        metadata:
          annotations:
            dualstack-agent.io/target-type: node-ip
            service.beta.kubernetes.io/aws-load-balancer-additional-resource-tags: team=shop,cost-centre=42
            service.beta.kubernetes.io/aws-load-balancer-attributes: load_balancing.cross_zone.enabled=true,dns_record.client_routing_policy=availability_zone_affinity
            service.beta.kubernetes.io/aws-load-balancer-eip-allocations: eipalloc-0a00000000000001a
            service.beta.kubernetes.io/aws-load-balancer-extra-security-groups: office
            service.beta.kubernetes.io/aws-load-balancer-healthcheck-interval: "15"
            service.beta.kubernetes.io/aws-load-balancer-healthcheck-path: /ready
            service.beta.kubernetes.io/aws-load-balancer-healthcheck-protocol: HTTP
            service.beta.kubernetes.io/aws-load-balancer-listener-attributes.TCP-80: tcp.idle_timeout.seconds=600
            service.beta.kubernetes.io/aws-load-balancer-name: named-by-hand
            service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
            service.beta.kubernetes.io/aws-load-balancer-security-group-prefix-lists: pl-0a00000000000001b
            service.beta.kubernetes.io/aws-load-balancer-subnets: subnet-0a000000000000002
            service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: deregistration_delay.timeout_seconds=30
          creationTimestamp: "2000-01-01T00:00:02Z"
          name: settings
          namespace: default
          uid: uid-12
        spec:
          ipFamilies:
          - IPv4
          loadBalancerClass: dualstack-agent.io/nlb
          ports:
          - name: http
            nodePort: 30007
            port: 80
            protocol: TCP
            targetPort: 0
          type: LoadBalancer
        status:
          loadBalancer: {}
      kind: Service
      name: settings
      namespace: default
  - kubernetes:
      create:
        metadata:
          annotations:
            service.beta.kubernetes.io/aws-load-balancer-alpn-policy: HTTP2Preferred
            service.beta.kubernetes.io/aws-load-balancer-backend-protocol: ssl
            service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
            service.beta.kubernetes.io/aws-load-balancer-ssl-cert: arn:aws:acm:eu-west-1:123456789012:certificate/00000000-0000-4000-8000-000000000018,arn:aws:acm:eu-west-1:123456789012:certificate/00000000-0000-4000-8000-000000000019
            service.beta.kubernetes.io/aws-load-balancer-ssl-negotiation-policy: ELBSecurityPolicy-TLS13-1-2-2021-06
            service.beta.kubernetes.io/aws-load-balancer-ssl-ports: https
          creationTimestamp: "2000-01-01T00:00:02Z"
          name: tls
          namespace: default
          uid: uid-7
        spec:
          ipFamilies:
          - IPv4
          - IPv6
          loadBalancerClass: dualstack-agent.io/nlb
          loadBalancerSourceRanges:
          - 198.51.100.0/24
          - 2001:db8:ffff::/48
          ports:
          - name: http
            nodePort: 30001
            port: 80
            protocol: TCP
            targetPort: 0
          - name: https
            nodePort: 30002
            port: 443
            protocol: TCP
            targetPort: 0
          type: LoadBalancer
        status:
          loadBalancer: {}
      kind: Service
      name: tls
      namespace: default
delete:
  leader:
  - after: 130ms
    aws:
      action: DeleteLoadBalancer
      form:
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-tls-157ee075cb/0000000000000062
      service: elasticloadbalancing
  - after: 20ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-tls-80-5f98766461.0000000000000063: '{"namespace":"default","service":"tls","uid":"uid-7","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-tls-80-5f98766461/0000000000000063","type":"instance","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-tls-157ee075cb/0000000000000062"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":30001,"provisioned":true,"unbound":true,"retired":true}'
          na-tls-443-1112a48b75.0000000000000064: '{"namespace":"default","service":"tls","uid":"uid-7","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-tls-443-1112a48b75/0000000000000064","type":"instance","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-tls-157ee075cb/0000000000000062"},"port":{"name":"https","number":443,"protocol":"TCP"},"nodePort":30002,"provisioned":true,"unbound":true,"retired":true}'
  - after: 60ms
    kubernetes:
      kind: Service
      name: tls
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:07Z"
            message: 'These target groups follow the nodes: na-tls-443-1112a48b75,
              na-tls-80-5f98766461'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:30:02Z"
            message: 'Waiting until AWS lets the agent delete target group na-tls-443-1112a48b75:
              DeleteTargetGroup: ResourceInUse: Target group ''arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-tls-443-1112a48b75/0000000000000064''
              is currently in use by a listener or a rule, and AWS lets the agent
              delete target group na-tls-80-5f98766461: DeleteTargetGroup: ResourceInUse:
              Target group ''arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-tls-80-5f98766461/0000000000000063''
              is currently in use by a listener or a rule, and AWS lets the agent
              delete security group na-default-tls-157ee075cb-clients: DeleteSecurityGroup:
              DependencyViolation: resource sg-0a000000000000039 has a dependent object.'
            reason: Deleting
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
          loadBalancer:
            ingress: null
  - after: 200ms
    aws:
      action: DeleteLoadBalancer
      form:
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-both-famil-1d86ebcecf/0000000000000072
      service: elasticloadbalancing
  - aws:
      action: DeleteLoadBalancer
      form:
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/named-by-hand/0000000000000067
      service: elasticloadbalancing
  - aws:
      action: DeleteLoadBalancer
      form:
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-ipv6-first-0dde2c7896/000000000000006f
      service: elasticloadbalancing
  - aws:
      action: DeleteLoadBalancer
      form:
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-dns-7cc3335fc0/000000000000006a
      service: elasticloadbalancing
  - after: 10ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-dns-53-704e0a847b.000000000000006b: '{"namespace":"default","service":"dns","uid":"uid-8","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-dns-53-704e0a847b/000000000000006b","type":"node-ip","family":"ipv6","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-dns-7cc3335fc0/000000000000006a"},"port":{"name":"dns-tcp","number":53,"protocol":"TCP"},"nodePort":31053,"provisioned":true,"unbound":true,"retired":true}'
          na-dns-514-0542558dc7.000000000000006c: '{"namespace":"default","service":"dns","uid":"uid-8","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-dns-514-0542558dc7/000000000000006c","type":"node-ip","family":"ipv6","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-dns-7cc3335fc0/000000000000006a"},"port":{"name":"syslog","number":514,"protocol":"UDP"},"nodePort":30003,"provisioned":true,"unbound":true,"retired":true}'
  - kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-settings-80-a8afd3cfe3.0000000000000068: '{"namespace":"default","service":"settings","uid":"uid-12","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-settings-80-a8afd3cfe3/0000000000000068","type":"node-ip","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/named-by-hand/0000000000000067"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":30007,"provisioned":true,"unbound":true,"retired":true}'
  - kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-ipv6-first-with-80-fc66f6519e.0000000000000070: '{"namespace":"default","service":"ipv6-first-with-a-name-too-long-for-aws","uid":"uid-11","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-ipv6-first-with-80-fc66f6519e/0000000000000070","type":"node-ip","family":"ipv6","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-ipv6-first-0dde2c7896/000000000000006f"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":30006,"provisioned":true,"unbound":true,"retired":true,"found":{"proxy_protocol_v2.enabled":"false"}}'
  - after: 10ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-both-families-80-23f6fb5940.0000000000000073: '{"namespace":"default","service":"both-families","uid":"uid-9","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-23f6fb5940/0000000000000073","type":"instance","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-both-famil-1d86ebcecf/0000000000000072"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":30004,"provisioned":true,"local":true,"unbound":true,"retired":true,"found":{"preserve_client_ip.enabled":"true"}}'
          na-both-families-80-76d16850a3.0000000000000074: '{"namespace":"default","service":"both-families","uid":"uid-9","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-76d16850a3/0000000000000074","type":"node-ip","family":"ipv6","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-both-famil-1d86ebcecf/0000000000000072"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":30004,"provisioned":true,"local":true,"unbound":true,"retired":true,"found":{"preserve_client_ip.enabled":"false"}}'
  - after: 130.001ms
    kubernetes:
      kind: Service
      name: settings
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:12Z"
            message: 'These target groups follow the nodes: na-settings-80-a8afd3cfe3'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:30:02Z"
            message: 'Waiting until AWS lets the agent delete target group na-settings-80-a8afd3cfe3:
              DeleteTargetGroup: ResourceInUse: Target group ''arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-settings-80-a8afd3cfe3/0000000000000068''
              is currently in use by a listener or a rule, and AWS lets the agent
              delete security group na-default-settings-b9b75cfb27-clients: DeleteSecurityGroup:
              DependencyViolation: resource sg-0a000000000000045 has a dependent object.'
            reason: Deleting
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
          loadBalancer:
            ingress: null
  - after: 100ms
    kubernetes:
      kind: Service
      name: ipv6-first-with-a-name-too-long-for-aws
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:22Z"
            message: 'These target groups follow the nodes: na-ipv6-first-with-80-fc66f6519e'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:30:02Z"
            message: 'Waiting until AWS lets the agent delete target group na-ipv6-first-with-80-fc66f6519e:
              DeleteTargetGroup: ResourceInUse: Target group ''arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-ipv6-first-with-80-fc66f6519e/0000000000000070''
              is currently in use by a listener or a rule, and AWS lets the agent
              delete security group na-default-ipv6-first-0dde2c7896-clients: DeleteSecurityGroup:
              DependencyViolation: resource sg-0a00000000000003c has a dependent object.'
            reason: Deleting
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
          loadBalancer:
            ingress: null
  - after: 200ms
    kubernetes:
      kind: Service
      name: dns
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:17Z"
            message: 'These target groups follow the nodes: na-dns-514-0542558dc7,
              na-dns-53-704e0a847b'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:30:02Z"
            message: 'Waiting until AWS lets the agent delete target group na-dns-514-0542558dc7:
              DeleteTargetGroup: ResourceInUse: Target group ''arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-dns-514-0542558dc7/000000000000006c''
              is currently in use by a listener or a rule, and AWS lets the agent
              delete target group na-dns-53-704e0a847b: DeleteTargetGroup: ResourceInUse:
              Target group ''arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-dns-53-704e0a847b/000000000000006b''
              is currently in use by a listener or a rule, and AWS lets the agent
              delete security group na-default-dns-7cc3335fc0-clients: DeleteSecurityGroup:
              DependencyViolation: resource sg-0a000000000000042 has a dependent object.'
            reason: Deleting
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
          loadBalancer:
            ingress: null
  - after: 349.999ms
    kubernetes:
      kind: Service
      name: both-families
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:27Z"
            message: 'These target groups follow the nodes: na-both-families-80-23f6fb5940,
              na-both-families-80-76d16850a3'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:30:02Z"
            message: 'Waiting until AWS lets the agent delete target group na-both-families-80-23f6fb5940:
              DeleteTargetGroup: ResourceInUse: Target group ''arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-23f6fb5940/0000000000000073''
              is currently in use by a listener or a rule, and AWS lets the agent
              delete target group na-both-families-80-76d16850a3: DeleteTargetGroup:
              ResourceInUse: Target group ''arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-76d16850a3/0000000000000074''
              is currently in use by a listener or a rule, and AWS lets the agent
              delete security group na-default-both-famil-1d86ebcecf-clients: DeleteSecurityGroup:
              DependencyViolation: resource sg-0a00000000000003f has a dependent object.'
            reason: Deleting
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
          loadBalancer:
            ingress: null
  - after: 30.24s
    aws:
      action: DeleteTargetGroup
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-tls-443-1112a48b75/0000000000000064
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: DeleteTargetGroup
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-tls-80-5f98766461/0000000000000063
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: DeleteSecurityGroup
      form:
        GroupId: sg-0a000000000000039
      service: ec2
  - after: 10ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-load-balancers
      namespace: kube-system
      patch:
        data:
          default.tls: null
  - kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-tls-80-5f98766461.0000000000000063: null
          na-tls-443-1112a48b75.0000000000000064: null
  - kubernetes:
      kind: Service
      name: tls
      namespace: default
      patch:
        status:
          conditions: null
  - after: 160.001ms
    kubernetes:
      gone: true
      kind: Service
      name: tls
      namespace: default
  - aws:
      action: DeleteTargetGroup
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-settings-80-a8afd3cfe3/0000000000000068
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: DeleteSecurityGroup
      form:
        GroupId: sg-0a000000000000045
      service: ec2
  - after: 10ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-load-balancers
      namespace: kube-system
      patch:
        data:
          default.settings: null
  - kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-settings-80-a8afd3cfe3.0000000000000068: null
  - kubernetes:
      kind: Service
      name: settings
      namespace: default
      patch:
        status:
          conditions: null
  - after: 70ms
    kubernetes:
      gone: true
      kind: Service
      name: settings
      namespace: default
  - aws:
      action: DeleteTargetGroup
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-ipv6-first-with-80-fc66f6519e/0000000000000070
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: DeleteSecurityGroup
      form:
        GroupId: sg-0a00000000000003c
      service: ec2
  - after: 10ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-load-balancers
      namespace: kube-system
      patch:
        data:
          default.ipv6-first-with-a-name-too-long-for-aws: null
  - kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-ipv6-first-with-80-fc66f6519e.0000000000000070: null
  - kubernetes:
      kind: Service
      name: ipv6-first-with-a-name-too-long-for-aws
      namespace: default
      patch:
        status:
          conditions: null
  - after: 250ms
    kubernetes:
      gone: true
      kind: Service
      name: ipv6-first-with-a-name-too-long-for-aws
      namespace: default
  - aws:
      action: DeleteTargetGroup
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-dns-514-0542558dc7/000000000000006c
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: DeleteTargetGroup
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-dns-53-704e0a847b/000000000000006b
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: DeleteSecurityGroup
      form:
        GroupId: sg-0a000000000000042
      service: ec2
  - after: 10ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-load-balancers
      namespace: kube-system
      patch:
        data:
          default.dns: null
  - kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-dns-53-704e0a847b.000000000000006b: null
          na-dns-514-0542558dc7.000000000000006c: null
  - kubernetes:
      kind: Service
      name: dns
      namespace: default
      patch:
        status:
          conditions: null
  - after: 50ms
    kubernetes:
      gone: true
      kind: Service
      name: dns
      namespace: default
  - aws:
      action: DeleteTargetGroup
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-23f6fb5940/0000000000000073
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: DeleteTargetGroup
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-both-families-80-76d16850a3/0000000000000074
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: DeleteSecurityGroup
      form:
        GroupId: sg-0a00000000000003f
      service: ec2
  - after: 20ms
    aws:
      action: RevokeSecurityGroupIngress
      form:
        GroupId: sg-0a000000000000008
        SecurityGroupRuleId.1: sgr-0a000000000000048
        SecurityGroupRuleId.2: sgr-0a00000000000004f
        SecurityGroupRuleId.3: sgr-0a000000000000050
      service: ec2
  - after: 20ms
    aws:
      action: DeleteSecurityGroup
      form:
        GroupId: sg-0a000000000000036
      service: ec2
  - after: 10ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-load-balancers
      namespace: kube-system
      patch:
        data:
          default.both-families: null
  - kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-both-families-80-23f6fb5940.0000000000000073: null
          na-both-families-80-76d16850a3.0000000000000074: null
  - kubernetes:
      kind: Service
      name: both-families
      namespace: default
      patch:
        status:
          conditions: null
  - after: 27.769999s
    kubernetes:
      gone: true
      kind: Service
      name: both-families
      namespace: default
  users:
  - after: 14m50.311110115s
    kubernetes:
      kind: Service
      name: both-families
      namespace: default
      patch:
        metadata:
          deletionTimestamp: "2000-01-01T00:30:02Z"
  - kubernetes:
      kind: Service
      name: dns
      namespace: default
      patch:
        metadata:
          deletionTimestamp: "2000-01-01T00:30:02Z"
  - kubernetes:
      kind: Service
      name: ipv6-first-with-a-name-too-long-for-aws
      namespace: default
      patch:
        metadata:
          deletionTimestamp: "2000-01-01T00:30:02Z"
  - kubernetes:
      kind: Service
      name: settings
      namespace: default
      patch:
        metadata:
          deletionTimestamp: "2000-01-01T00:30:02Z"
  - kubernetes:
      kind: Service
      name: tls
      namespace: default
      patch:
        metadata:
          deletionTimestamp: "2000-01-01T00:30:02Z"
