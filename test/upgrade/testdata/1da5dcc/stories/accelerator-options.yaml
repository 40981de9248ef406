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
  - kubernetes:
      kind: Service
      name: game
      namespace: default
      patch:
        metadata:
          annotations:
            dualstack-agent.io/global-accelerator-addresses: null
            dualstack-agent.io/global-accelerator-dns-name: null
  - after: 10ms
    kubernetes:
      kind: Service
      name: game
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:04Z"
            message: 'These target groups follow the nodes: na-game-7000-0c20e9f5b2,
              na-game-7001-9ebec153c1'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:01:04Z"
            message: NLB na-default-game-b2ba1e180d-0000000000000045.elb.eu-west-1.amazonaws.com
              is ipv4 and internet-facing.
            reason: Ready
            status: "True"
            type: dualstack-agent.io/LoadBalancerReady
          - lastTransitionTime: "2000-01-01T00:15:02Z"
            message: Deleting the accelerator
            reason: Deleting
            status: "False"
            type: dualstack-agent.io/AcceleratorReady
          loadBalancer:
            ingress:
            - hostname: na-default-game-b2ba1e180d-0000000000000045.elb.eu-west-1.amazonaws.com
  - aws:
      action: DeregisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-game-7000-0c20e9f5b2/0000000000000046
        Targets.member.1.Id: i-0123456789abcdefb
        Targets.member.1.Port: "30001"
      service: elasticloadbalancing
  - aws:
      action: DeregisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-game-7001-9ebec153c1/0000000000000047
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
          b: null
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
          d: '{"id":"i-0123456789abcdefd","ips":["10.0.64.103","2001:db8:0:a::67"],"az":"eu-west-1a","ready":true}'
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-game-7000-0c20e9f5b2/0000000000000046
        Targets.member.1.Id: i-0123456789abcdefd
        Targets.member.1.Port: "30001"
      service: elasticloadbalancing
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-game-7001-9ebec153c1/0000000000000047
        Targets.member.1.Id: i-0123456789abcdefd
        Targets.member.1.Port: "30002"
      service: elasticloadbalancing
  - after: 80ms
    aws:
      action: DeleteEndpointGroup
      json:
        EndpointGroupArn: arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-00000000004a/listener/0000004b/endpoint-group/00000000004c
      service: globalaccelerator
  - after: 20ms
    aws:
      action: DeleteListener
      json:
        ListenerArn: arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-00000000004a/listener/0000004b
      service: globalaccelerator
  - after: 20ms
    aws:
      action: DeleteEndpointGroup
      json:
        EndpointGroupArn: arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-00000000004a/listener/0000004d/endpoint-group/00000000004e
      service: globalaccelerator
  - after: 20ms
    aws:
      action: DeleteListener
      json:
        ListenerArn: arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-00000000004a/listener/0000004d
      service: globalaccelerator
  - after: 190.000999ms
    aws:
      action: UpdateAccelerator
      json:
        AcceleratorArn: arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-00000000004a
        Enabled: false
      service: globalaccelerator
  - after: 10ms
    kubernetes:
      kind: Service
      name: game
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:04Z"
            message: 'These target groups follow the nodes: na-game-7000-0c20e9f5b2,
              na-game-7001-9ebec153c1'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:01:04Z"
            message: NLB na-default-game-b2ba1e180d-0000000000000045.elb.eu-west-1.amazonaws.com
              is ipv4 and internet-facing.
            reason: Ready
            status: "True"
            type: dualstack-agent.io/LoadBalancerReady
          - lastTransitionTime: "2000-01-01T00:15:02Z"
            message: 'Deleting the accelerator: AWS is disabling it'
            reason: Deleting
            status: "False"
            type: dualstack-agent.io/AcceleratorReady
  - after: 32.239375001s
    aws:
      action: DeleteAccelerator
      json:
        AcceleratorArn: arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-00000000004a
      service: globalaccelerator
  - after: 6.294374s
    kubernetes:
      kind: Service
      name: game
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:04Z"
            message: 'These target groups follow the nodes: na-game-7000-0c20e9f5b2,
              na-game-7001-9ebec153c1'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:01:04Z"
            message: NLB na-default-game-b2ba1e180d-0000000000000045.elb.eu-west-1.amazonaws.com
              is ipv4 and internet-facing.
            reason: Ready
            status: "True"
            type: dualstack-agent.io/LoadBalancerReady
  users:
  - after: 13m12.293125s
    kubernetes:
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
          uid: uid-32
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
      name: game
      namespace: default
      patch:
        metadata:
          annotations:
            dualstack-agent.io/global-accelerator: null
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
          uid: uid-9
      kind: ConfigMap
      name: node-agent-cluster
      namespace: kube-system
  - kubernetes:
      kind: Service
      name: game
      namespace: default
      patch:
        metadata:
          finalizers:
          - dualstack-agent.io/cleanup
  - kubernetes:
      kind: Service
      name: ccm-plain
      namespace: default
      patch:
        metadata:
          finalizers:
          - dualstack-agent.io/cleanup
  - after: 10ms
    kubernetes:
      kind: Service
      name: ccm-plain
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Waiting for the load balancer
            reason: Waiting
            status: "False"
            type: dualstack-agent.io/AcceleratorReady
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
          uid: uid-13
      kind: ConfigMap
      name: node-agent-nodes
      namespace: kube-system
  - after: 60ms
    aws:
      action: CreateAccelerator
      json:
        Enabled: true
        IdempotencyToken: 168a6297001787899a8a434561c089876aeb65ff3d4ef715790a9ebad9b5fe19
        IpAddressType: IPV4
        Name: k8s-prod-default-ccm-plain-ecfa81429c
        Tags:
        - Key: dualstack-agent.io/cluster
          Value: prod
        - Key: dualstack-agent.io/cluster-uid
          Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        - Key: dualstack-agent.io/endpoints
          Value: "0000000000000030"
        - Key: dualstack-agent.io/service
          Value: default/ccm-plain
      returned:
        AcceleratorArn:
        - arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-000000000036
        DnsName:
        - a0000000000000036.awsglobalaccelerator.com
        IpAddresses:
        - 198.18.0.54
        - 198.19.0.54
      service: globalaccelerator
  - after: 20ms
    kubernetes:
      create:
        data:
          default.game: '{"loadBalancer":"na-default-game-b2ba1e180d","groups":["na-default-game-b2ba1e180d-clients","na-game-7000-0c20e9f5b2","na-game-7001-9ebec153c1"],"shared":true}'
          format_version: "1"
        metadata:
          creationTimestamp: "2000-01-01T00:00:02Z"
          labels:
            app.kubernetes.io/managed-by: node-agent
          name: node-agent-load-balancers
          namespace: kube-system
          uid: uid-14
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
        - sg-0a000000000000037
      service: ec2
  - aws:
      action: CreateListener
      json:
        AcceleratorArn: arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-000000000036
        IdempotencyToken: 74e99322-c132-47e7-884b-fd68fc6ed690
        PortRanges:
        - FromPort: 80
          ToPort: 80
        Protocol: TCP
      returned:
        ListenerArn:
        - arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-000000000036/listener/0000003a
      service: globalaccelerator
  - after: 20ms
    aws:
      action: CreateEndpointGroup
      json:
        EndpointConfigurations:
        - ClientIPPreservationEnabled: false
          EndpointId: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/ccm-plain/0000000000000030
          Weight: 128
        EndpointGroupRegion: eu-west-1
        IdempotencyToken: b2b5f0e9-a125-48c9-896b-640ec6cf1fc5
        ListenerArn: arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-000000000036/listener/0000003a
      returned:
        EndpointGroupArn:
        - arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-000000000036/listener/0000003a/endpoint-group/00000000003b
      service: globalaccelerator
  - aws:
      action: CreateSecurityGroup
      form:
        GroupDescription: Clients of the load balancer of Service default/game
        GroupName: na-default-game-b2ba1e180d-clients
        TagSpecification.1.ResourceType: security-group
        TagSpecification.1.Tag.1.Key: dualstack-agent.io/cluster
        TagSpecification.1.Tag.1.Value: prod
        TagSpecification.1.Tag.2.Key: dualstack-agent.io/cluster-uid
        TagSpecification.1.Tag.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        TagSpecification.1.Tag.3.Key: dualstack-agent.io/service
        TagSpecification.1.Tag.3.Value: default/game
        VpcId: vpc-0a000000000000001
      returned:
        groupId:
        - sg-0a00000000000003c
      service: ec2
  - after: 20ms
    kubernetes:
      kind: Service
      name: ccm-plain
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Deploying accelerator k8s-prod-default-ccm-plain-ecfa81429c
            reason: Deploying
            status: "False"
            type: dualstack-agent.io/AcceleratorReady
  - after: 40ms
    kubernetes:
      kind: Service
      name: game
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Waiting until AWS shows the latest changes.
            reason: Provisioning
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Waiting for the load balancer
            reason: Waiting
            status: "False"
            type: dualstack-agent.io/AcceleratorReady
  - after: 2.1s
    kubernetes:
      kind: Service
      name: ccm-plain
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Deploying a0000000000000036.awsglobalaccelerator.com (198.18.0.54,
              198.19.0.54)
            reason: Deploying
            status: "False"
            type: dualstack-agent.io/AcceleratorReady
  - after: 60ms
    aws:
      action: AuthorizeSecurityGroupIngress
      form:
        GroupId: sg-0a000000000000008
        IpPermissions.1.FromPort: "10256"
        IpPermissions.1.Groups.1.GroupId: sg-0a000000000000037
        IpPermissions.1.IpProtocol: tcp
        IpPermissions.1.ToPort: "10256"
        IpPermissions.2.FromPort: "30000"
        IpPermissions.2.Groups.1.GroupId: sg-0a000000000000037
        IpPermissions.2.IpProtocol: tcp
        IpPermissions.2.ToPort: "32767"
        IpPermissions.3.FromPort: "30000"
        IpPermissions.3.Groups.1.GroupId: sg-0a000000000000037
        IpPermissions.3.IpProtocol: udp
        IpPermissions.3.ToPort: "32767"
        TagSpecification.1.ResourceType: security-group-rule
        TagSpecification.1.Tag.1.Key: dualstack-agent.io/cluster
        TagSpecification.1.Tag.1.Value: prod
        TagSpecification.1.Tag.2.Key: dualstack-agent.io/cluster-uid
        TagSpecification.1.Tag.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
      returned:
        securityGroupRuleId:
        - sgr-0a00000000000003f
        - sgr-0a000000000000040
        - sgr-0a000000000000041
      service: ec2
  - after: 20ms
    aws:
      action: AuthorizeSecurityGroupIngress
      form:
        GroupId: sg-0a00000000000003c
        IpPermissions.1.FromPort: "7000"
        IpPermissions.1.IpProtocol: tcp
        IpPermissions.1.IpRanges.1.CidrIp: 0.0.0.0/0
        IpPermissions.1.ToPort: "7000"
        IpPermissions.2.FromPort: "7001"
        IpPermissions.2.IpProtocol: udp
        IpPermissions.2.IpRanges.1.CidrIp: 0.0.0.0/0
        IpPermissions.2.ToPort: "7001"
        IpPermissions.3.FromPort: "3"
        IpPermissions.3.IpProtocol: icmp
        IpPermissions.3.IpRanges.1.CidrIp: 0.0.0.0/0
        IpPermissions.3.ToPort: "4"
        TagSpecification.1.ResourceType: security-group-rule
        TagSpecification.1.Tag.1.Key: dualstack-agent.io/cluster
        TagSpecification.1.Tag.1.Value: prod
        TagSpecification.1.Tag.2.Key: dualstack-agent.io/cluster-uid
        TagSpecification.1.Tag.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        TagSpecification.1.Tag.3.Key: dualstack-agent.io/service
        TagSpecification.1.Tag.3.Value: default/game
      returned:
        securityGroupRuleId:
        - sgr-0a000000000000042
        - sgr-0a000000000000043
        - sgr-0a000000000000044
      service: ec2
  - after: 20ms
    aws:
      action: CreateLoadBalancer
      form:
        IpAddressType: ipv4
        Name: na-default-game-b2ba1e180d
        Scheme: internet-facing
        SecurityGroups.member.1: sg-0a000000000000037
        SecurityGroups.member.2: sg-0a00000000000003c
        SubnetMappings.member.1.SubnetId: subnet-0a000000000000002
        SubnetMappings.member.2.SubnetId: subnet-0a000000000000004
        SubnetMappings.member.3.SubnetId: subnet-0a000000000000006
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/game
        Type: network
      returned:
        DNSName:
        - na-default-game-b2ba1e180d-0000000000000045.elb.eu-west-1.amazonaws.com
        LoadBalancerArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-game-b2ba1e180d/0000000000000045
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
        Name: na-game-7000-0c20e9f5b2
        Port: "30001"
        Protocol: TCP
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/game
        TargetType: instance
        UnhealthyThresholdCount: "2"
        VpcId: vpc-0a000000000000001
      returned:
        TargetGroupArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-game-7000-0c20e9f5b2/0000000000000046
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
        IpAddressType: ipv4
        Matcher.HttpCode: 200-399
        Name: na-game-7001-9ebec153c1
        Port: "30002"
        Protocol: UDP
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/game
        TargetType: instance
        UnhealthyThresholdCount: "2"
        VpcId: vpc-0a000000000000001
      returned:
        TargetGroupArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-game-7001-9ebec153c1/0000000000000047
      service: elasticloadbalancing
  - after: 60ms
    kubernetes:
      create:
        data:
          format_version: "1"
          na-game-7000-0c20e9f5b2.0000000000000046: '{"namespace":"default","service":"game","uid":"uid-7","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-game-7000-0c20e9f5b2/0000000000000046","type":"instance","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-game-b2ba1e180d/0000000000000045"},"port":{"name":"lobby","number":7000,"protocol":"TCP"},"nodePort":30001,"provisioned":true}'
          na-game-7001-9ebec153c1.0000000000000047: '{"namespace":"default","service":"game","uid":"uid-7","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-game-7001-9ebec153c1/0000000000000047","type":"instance","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-game-b2ba1e180d/0000000000000045"},"port":{"name":"play","number":7001,"protocol":"UDP"},"nodePort":30002,"provisioned":true}'
        metadata:
          creationTimestamp: "2000-01-01T00:00:04Z"
          labels:
            app.kubernetes.io/managed-by: node-agent
          name: node-agent-bindings
          namespace: kube-system
          uid: uid-18
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-game-7001-9ebec153c1/0000000000000047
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
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-game-7000-0c20e9f5b2/0000000000000046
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
        DefaultActions.member.1.TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-game-7000-0c20e9f5b2/0000000000000046
        DefaultActions.member.1.Type: forward
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-game-b2ba1e180d/0000000000000045
        Port: "7000"
        Protocol: TCP
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/game
      returned:
        ListenerArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener/net/na-default-game-b2ba1e180d/0000000000000045/0000000000000048
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: CreateListener
      form:
        DefaultActions.member.1.TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-game-7001-9ebec153c1/0000000000000047
        DefaultActions.member.1.Type: forward
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-game-b2ba1e180d/0000000000000045
        Port: "7001"
        Protocol: UDP
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/game
      returned:
        ListenerArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener/net/na-default-game-b2ba1e180d/0000000000000045/0000000000000049
      service: elasticloadbalancing
  - after: 20ms
    kubernetes:
      kind: Service
      name: game
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Waiting until AWS has provisioned the load balancer.
            reason: Provisioning
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Waiting for the load balancer
            reason: Waiting
            status: "False"
            type: dualstack-agent.io/AcceleratorReady
          loadBalancer:
            ingress:
            - hostname: na-default-game-b2ba1e180d-0000000000000045.elb.eu-west-1.amazonaws.com
  - after: 50ms
    kubernetes:
      kind: Service
      name: game
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:04Z"
            message: 'These target groups follow the nodes: na-game-7000-0c20e9f5b2,
              na-game-7001-9ebec153c1'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Waiting until AWS has provisioned the load balancer.
            reason: Provisioning
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: 'Waiting: NLB na-default-game-b2ba1e180d must be active, and
              its state is provisioning'
            reason: Waiting
            status: "False"
            type: dualstack-agent.io/AcceleratorReady
  - after: 41.02s
    kubernetes:
      kind: Service
      name: ccm-plain
      namespace: default
      patch:
        metadata:
          annotations:
            dualstack-agent.io/global-accelerator-addresses: 198.18.0.54,198.19.0.54
            dualstack-agent.io/global-accelerator-dns-name: a0000000000000036.awsglobalaccelerator.com
  - kubernetes:
      kind: Service
      name: ccm-plain
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:45Z"
            message: a0000000000000036.awsglobalaccelerator.com (198.18.0.54, 198.19.0.54)
              leads to NLB ccm-plain, with client IP preservation off
            reason: Deployed
            status: "True"
            type: dualstack-agent.io/AcceleratorReady
  - after: 19.12s
    kubernetes:
      kind: Service
      name: game
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:04Z"
            message: 'These target groups follow the nodes: na-game-7000-0c20e9f5b2,
              na-game-7001-9ebec153c1'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:01:04Z"
            message: NLB na-default-game-b2ba1e180d-0000000000000045.elb.eu-west-1.amazonaws.com
              is ipv4 and internet-facing.
            reason: Ready
            status: "True"
            type: dualstack-agent.io/LoadBalancerReady
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: 'Waiting: NLB na-default-game-b2ba1e180d must be active, and
              its state is provisioning'
            reason: Waiting
            status: "False"
            type: dualstack-agent.io/AcceleratorReady
  - after: 90ms
    aws:
      action: CreateAccelerator
      json:
        Enabled: true
        IdempotencyToken: ec4dde3b90bb35ef32bc835e223ab0b7488cc5283487effb93ce144da28eb1e0
        IpAddressType: IPV4
        Name: k8s-prod-default-game-b2ba1e180d
        Tags:
        - Key: dualstack-agent.io/cluster
          Value: prod
        - Key: dualstack-agent.io/cluster-uid
          Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        - Key: dualstack-agent.io/endpoints
          Value: "0000000000000045"
        - Key: dualstack-agent.io/service
          Value: default/game
      returned:
        AcceleratorArn:
        - arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-00000000004a
        DnsName:
        - a000000000000004a.awsglobalaccelerator.com
        IpAddresses:
        - 198.18.0.74
        - 198.19.0.74
      service: globalaccelerator
  - after: 20ms
    aws:
      action: CreateListener
      json:
        AcceleratorArn: arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-00000000004a
        IdempotencyToken: d2322719-8f58-40cd-8bcb-9ae357435c99
        PortRanges:
        - FromPort: 7000
          ToPort: 7000
        Protocol: TCP
      returned:
        ListenerArn:
        - arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-00000000004a/listener/0000004b
      service: globalaccelerator
  - after: 20ms
    aws:
      action: CreateEndpointGroup
      json:
        EndpointConfigurations:
        - ClientIPPreservationEnabled: false
          EndpointId: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-game-b2ba1e180d/0000000000000045
          Weight: 128
        EndpointGroupRegion: eu-west-1
        IdempotencyToken: 04b0aab6-96d7-447d-b330-9e6b1a48502d
        ListenerArn: arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-00000000004a/listener/0000004b
      returned:
        EndpointGroupArn:
        - arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-00000000004a/listener/0000004b/endpoint-group/00000000004c
      service: globalaccelerator
  - after: 20ms
    aws:
      action: CreateListener
      json:
        AcceleratorArn: arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-00000000004a
        IdempotencyToken: 68c76232-0f0f-4148-817e-952cd268a364
        PortRanges:
        - FromPort: 7001
          ToPort: 7001
        Protocol: UDP
      returned:
        ListenerArn:
        - arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-00000000004a/listener/0000004d
      service: globalaccelerator
  - after: 20ms
    aws:
      action: CreateEndpointGroup
      json:
        EndpointConfigurations:
        - ClientIPPreservationEnabled: false
          EndpointId: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-game-b2ba1e180d/0000000000000045
          Weight: 128
        EndpointGroupRegion: eu-west-1
        IdempotencyToken: 0d80f5f8-68c8-481b-992e-6754ec58791e
        ListenerArn: arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-00000000004a/listener/0000004d
      returned:
        EndpointGroupArn:
        - arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-00000000004a/listener/0000004d/endpoint-group/00000000004e
      service: globalaccelerator
  - after: 1.02s
    kubernetes:
      kind: Service
      name: game
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:04Z"
            message: 'These target groups follow the nodes: na-game-7000-0c20e9f5b2,
              na-game-7001-9ebec153c1'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:01:04Z"
            message: NLB na-default-game-b2ba1e180d-0000000000000045.elb.eu-west-1.amazonaws.com
              is ipv4 and internet-facing.
            reason: Ready
            status: "True"
            type: dualstack-agent.io/LoadBalancerReady
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Deploying accelerator k8s-prod-default-game-b2ba1e180d
            reason: Deploying
            status: "False"
            type: dualstack-agent.io/AcceleratorReady
  - after: 1.16s
    kubernetes:
      kind: Service
      name: game
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:04Z"
            message: 'These target groups follow the nodes: na-game-7000-0c20e9f5b2,
              na-game-7001-9ebec153c1'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:01:04Z"
            message: NLB na-default-game-b2ba1e180d-0000000000000045.elb.eu-west-1.amazonaws.com
              is ipv4 and internet-facing.
            reason: Ready
            status: "True"
            type: dualstack-agent.io/LoadBalancerReady
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Deploying a000000000000004a.awsglobalaccelerator.com (198.18.0.74,
              198.19.0.74)
            reason: Deploying
            status: "False"
            type: dualstack-agent.io/AcceleratorReady
  - after: 42.616875s
    kubernetes:
      kind: Service
      name: game
      namespace: default
      patch:
        metadata:
          annotations:
            dualstack-agent.io/global-accelerator-addresses: 198.18.0.74,198.19.0.74
            dualstack-agent.io/global-accelerator-dns-name: a000000000000004a.awsglobalaccelerator.com
  - kubernetes:
      kind: Service
      name: game
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:04Z"
            message: 'These target groups follow the nodes: na-game-7000-0c20e9f5b2,
              na-game-7001-9ebec153c1'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:01:04Z"
            message: NLB na-default-game-b2ba1e180d-0000000000000045.elb.eu-west-1.amazonaws.com
              is ipv4 and internet-facing.
            reason: Ready
            status: "True"
            type: dualstack-agent.io/LoadBalancerReady
          - lastTransitionTime: "2000-01-01T00:01:49Z"
            message: a000000000000004a.awsglobalaccelerator.com (198.18.0.74, 198.19.0.74)
              leads to NLB na-default-game-b2ba1e180d, with client IP preservation
              off
            reason: Deployed
            status: "True"
            type: dualstack-agent.io/AcceleratorReady
          loadBalancer:
            ingress:
            - hostname: a000000000000004a.awsglobalaccelerator.com
  users:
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
            dualstack-agent.io/global-accelerator: "true"
            service.beta.kubernetes.io/aws-load-balancer-type: nlb
          creationTimestamp: "2000-01-01T00:00:02Z"
          name: ccm-plain
          namespace: default
          uid: uid-8
        spec:
          ipFamilies:
          - IPv4
          ports:
          - name: http
            nodePort: 31080
            port: 80
            protocol: TCP
            targetPort: 0
          type: LoadBalancer
        status:
          loadBalancer:
            ingress:
            - hostname: ccm-plain-0000000000000030.elb.eu-west-1.amazonaws.com
      kind: Service
      name: ccm-plain
      namespace: default
  - kubernetes:
      create:
        metadata:
          annotations:
            dualstack-agent.io/global-accelerator: "true"
            dualstack-agent.io/global-accelerator-client-ip-preservation: "false"
            dualstack-agent.io/global-accelerator-ip-address-type: ipv4
            service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
          creationTimestamp: "2000-01-01T00:00:02Z"
          name: game
          namespace: default
          uid: uid-7
        spec:
          ipFamilies:
          - IPv4
          loadBalancerClass: dualstack-agent.io/nlb
          ports:
          - name: lobby
            nodePort: 30001
            port: 7000
            protocol: TCP
            targetPort: 0
          - name: play
            nodePort: 30002
            port: 7001
            protocol: UDP
            targetPort: 0
          type: LoadBalancer
        status:
          loadBalancer: {}
      kind: Service
      name: game
      namespace: default
delete:
  leader:
  - kubernetes:
      kind: Service
      name: ccm-plain
      namespace: default
      patch:
        metadata:
          annotations:
            dualstack-agent.io/global-accelerator-addresses: null
            dualstack-agent.io/global-accelerator-dns-name: null
  - after: 10ms
    kubernetes:
      kind: Service
      name: ccm-plain
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:30:02Z"
            message: Deleting the accelerator
            reason: Deleting
            status: "False"
            type: dualstack-agent.io/AcceleratorReady
  - after: 80ms
    aws:
      action: DeleteEndpointGroup
      json:
        EndpointGroupArn: arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-000000000036/listener/0000003a/endpoint-group/00000000003b
      service: globalaccelerator
  - after: 20ms
    aws:
      action: DeleteListener
      json:
        ListenerArn: arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-000000000036/listener/0000003a
      service: globalaccelerator
  - after: 20ms
    aws:
      action: UpdateAccelerator
      json:
        AcceleratorArn: arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-000000000036
        Enabled: false
      service: globalaccelerator
  - aws:
      action: DeleteLoadBalancer
      form:
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-game-b2ba1e180d/0000000000000045
      service: elasticloadbalancing
  - after: 10ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-game-7000-0c20e9f5b2.0000000000000046: '{"namespace":"default","service":"game","uid":"uid-7","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-game-7000-0c20e9f5b2/0000000000000046","type":"instance","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-game-b2ba1e180d/0000000000000045"},"port":{"name":"lobby","number":7000,"protocol":"TCP"},"nodePort":30001,"provisioned":true,"unbound":true,"retired":true}'
          na-game-7001-9ebec153c1.0000000000000047: '{"namespace":"default","service":"game","uid":"uid-7","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-game-7001-9ebec153c1/0000000000000047","type":"instance","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-game-b2ba1e180d/0000000000000045"},"port":{"name":"play","number":7001,"protocol":"UDP"},"nodePort":30002,"provisioned":true,"unbound":true,"retired":true}'
        metadata:
          managedFields:
          - {}
  - after: 10ms
    kubernetes:
      kind: Service
      name: ccm-plain
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:30:02Z"
            message: 'Deleting the accelerator: AWS is disabling it'
            reason: Deleting
            status: "False"
            type: dualstack-agent.io/AcceleratorReady
  - after: 1s
    kubernetes:
      kind: Service
      name: game
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:04Z"
            message: 'These target groups follow the nodes: na-game-7000-0c20e9f5b2,
              na-game-7001-9ebec153c1'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:30:02Z"
            message: 'Waiting until AWS lets the agent delete target group na-game-7000-0c20e9f5b2:
              DeleteTargetGroup: ResourceInUse: Target group ''arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-game-7000-0c20e9f5b2/0000000000000046''
              is currently in use by a listener or a rule, and AWS lets the agent
              delete target group na-game-7001-9ebec153c1: DeleteTargetGroup: ResourceInUse:
              Target group ''arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-game-7001-9ebec153c1/0000000000000047''
              is currently in use by a listener or a rule, and AWS lets the agent
              delete security group na-default-game-b2ba1e180d-clients: DeleteSecurityGroup:
              DependencyViolation: resource sg-0a00000000000003c has a dependent object.'
            reason: Deleting
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
          loadBalancer:
            ingress: null
  - after: 30.3s
    aws:
      action: DeleteTargetGroup
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-game-7000-0c20e9f5b2/0000000000000046
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: DeleteTargetGroup
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-game-7001-9ebec153c1/0000000000000047
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: DeleteSecurityGroup
      form:
        GroupId: sg-0a00000000000003c
      service: ec2
  - after: 20ms
    aws:
      action: RevokeSecurityGroupIngress
      form:
        GroupId: sg-0a000000000000008
        SecurityGroupRuleId.1: sgr-0a00000000000003f
        SecurityGroupRuleId.2: sgr-0a000000000000040
        SecurityGroupRuleId.3: sgr-0a000000000000041
      service: ec2
  - after: 20ms
    aws:
      action: DeleteSecurityGroup
      form:
        GroupId: sg-0a000000000000037
      service: ec2
  - after: 10ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-load-balancers
      namespace: kube-system
      patch:
        data:
          default.game: null
        metadata:
          managedFields:
          - {}
  - kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-game-7000-0c20e9f5b2.0000000000000046: null
          na-game-7001-9ebec153c1.0000000000000047: null
  - kubernetes:
      kind: Service
      name: game
      namespace: default
      patch:
        status:
          conditions: null
  - after: 6.7025s
    kubernetes:
      gone: true
      kind: Service
      name: game
      namespace: default
  - after: 60ms
    aws:
      action: DeleteAccelerator
      json:
        AcceleratorArn: arn:aws:globalaccelerator::123456789012:accelerator/00000000-0000-4000-8000-000000000036
      service: globalaccelerator
  - after: 10ms
    kubernetes:
      kind: Service
      name: ccm-plain
      namespace: default
      patch:
        status:
          conditions: null
  - after: 21.6875s
    kubernetes:
      gone: true
      kind: Service
      name: ccm-plain
      namespace: default
  users:
  - after: 14m21.09625s
    kubernetes:
      kind: Service
      name: ccm-plain
      namespace: default
      patch:
        metadata:
          deletionTimestamp: "2000-01-01T00:30:02Z"
  - kubernetes:
      kind: Service
      name: game
      namespace: default
      patch:
        metadata:
          deletionTimestamp: "2000-01-01T00:30:02Z"
