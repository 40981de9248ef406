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
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-kept-80-b9f32b0aa7.0000000000000045: null
          na-kept-514-b1745b1b66.0000000000000046: null
  - kubernetes:
      kind: ConfigMap
      name: node-agent-load-balancers
      namespace: kube-system
      patch:
        data:
          default.kept: null
        metadata:
          managedFields:
          - {}
  - kubernetes:
      kind: Service
      name: kept
      namespace: default
      patch:
        status:
          conditions: null
  - after: 10ms
    kubernetes:
      kind: Service
      name: kept
      namespace: default
      patch:
        metadata:
          finalizers: null
  users:
  - after: 13m57.26s
    kubernetes:
      kind: Service
      name: kept
      namespace: default
      patch:
        metadata:
          annotations:
            dualstack-agent.io/managed: "false"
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
  - after: 10ms
    kubernetes:
      kind: Service
      name: kept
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
          uid: uid-11
      kind: ConfigMap
      name: node-agent-nodes
      namespace: kube-system
  - after: 80ms
    kubernetes:
      create:
        data:
          default.kept: '{"loadBalancer":"na-default-kept-a1c36c9aeb","groups":["na-default-kept-a1c36c9aeb-clients","na-kept-514-b1745b1b66","na-kept-80-b9f32b0aa7"],"shared":true}'
          format_version: "1"
        metadata:
          creationTimestamp: "2000-01-01T00:00:02Z"
          labels:
            app.kubernetes.io/managed-by: node-agent
          name: node-agent-load-balancers
          namespace: kube-system
          uid: uid-12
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
        GroupDescription: Clients of the load balancer of Service default/kept
        GroupName: na-default-kept-a1c36c9aeb-clients
        TagSpecification.1.ResourceType: security-group
        TagSpecification.1.Tag.1.Key: dualstack-agent.io/cluster
        TagSpecification.1.Tag.1.Value: prod
        TagSpecification.1.Tag.2.Key: dualstack-agent.io/cluster-uid
        TagSpecification.1.Tag.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        TagSpecification.1.Tag.3.Key: dualstack-agent.io/service
        TagSpecification.1.Tag.3.Value: default/kept
        VpcId: vpc-0a000000000000001
      returned:
        groupId:
        - sg-0a000000000000039
      service: ec2
  - after: 60ms
    kubernetes:
      kind: Service
      name: kept
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: Waiting until AWS shows the latest changes.
            reason: Provisioning
            status: "False"
            type: dualstack-agent.io/LoadBalancerReady
  - after: 2.16s
    aws:
      action: AuthorizeSecurityGroupIngress
      form:
        GroupId: sg-0a000000000000008
        IpPermissions.1.FromPort: "30000"
        IpPermissions.1.Groups.1.GroupId: sg-0a000000000000036
        IpPermissions.1.IpProtocol: tcp
        IpPermissions.1.ToPort: "32767"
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
        - sgr-0a00000000000003c
        - sgr-0a00000000000003d
      service: ec2
  - after: 20ms
    aws:
      action: AuthorizeSecurityGroupIngress
      form:
        GroupId: sg-0a000000000000039
        IpPermissions.1.FromPort: "80"
        IpPermissions.1.IpProtocol: tcp
        IpPermissions.1.IpRanges.1.CidrIp: 0.0.0.0/0
        IpPermissions.1.ToPort: "80"
        IpPermissions.2.FromPort: "514"
        IpPermissions.2.IpProtocol: udp
        IpPermissions.2.IpRanges.1.CidrIp: 0.0.0.0/0
        IpPermissions.2.ToPort: "514"
        IpPermissions.3.FromPort: "3"
        IpPermissions.3.IpProtocol: icmp
        IpPermissions.3.IpRanges.1.CidrIp: 0.0.0.0/0
        IpPermissions.3.ToPort: "4"
        IpPermissions.4.FromPort: "80"
        IpPermissions.4.IpProtocol: tcp
        IpPermissions.4.Ipv6Ranges.1.CidrIpv6: ::/0
        IpPermissions.4.ToPort: "80"
        IpPermissions.5.FromPort: "514"
        IpPermissions.5.IpProtocol: udp
        IpPermissions.5.Ipv6Ranges.1.CidrIpv6: ::/0
        IpPermissions.5.ToPort: "514"
        IpPermissions.6.FromPort: "2"
        IpPermissions.6.IpProtocol: icmpv6
        IpPermissions.6.Ipv6Ranges.1.CidrIpv6: ::/0
        IpPermissions.6.ToPort: "-1"
        TagSpecification.1.ResourceType: security-group-rule
        TagSpecification.1.Tag.1.Key: dualstack-agent.io/cluster
        TagSpecification.1.Tag.1.Value: prod
        TagSpecification.1.Tag.2.Key: dualstack-agent.io/cluster-uid
        TagSpecification.1.Tag.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        TagSpecification.1.Tag.3.Key: dualstack-agent.io/service
        TagSpecification.1.Tag.3.Value: default/kept
      returned:
        securityGroupRuleId:
        - sgr-0a00000000000003e
        - sgr-0a00000000000003f
        - sgr-0a000000000000040
        - sgr-0a000000000000041
        - sgr-0a000000000000042
        - sgr-0a000000000000043
      service: ec2
  - after: 20ms
    aws:
      action: CreateLoadBalancer
      form:
        EnablePrefixForIpv6SourceNat: "on"
        IpAddressType: dualstack
        Name: na-default-kept-a1c36c9aeb
        Scheme: internal
        SecurityGroups.member.1: sg-0a000000000000036
        SecurityGroups.member.2: sg-0a000000000000039
        SubnetMappings.member.1.SubnetId: subnet-0a000000000000003
        SubnetMappings.member.2.SubnetId: subnet-0a000000000000005
        SubnetMappings.member.3.SubnetId: subnet-0a000000000000007
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/kept
        Type: network
      returned:
        DNSName:
        - na-default-kept-a1c36c9aeb-0000000000000044.elb.eu-west-1.amazonaws.com
        LoadBalancerArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-kept-a1c36c9aeb/0000000000000044
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: CreateTargetGroup
      form:
        HealthCheckIntervalSeconds: "10"
        HealthCheckPath: /healthz
        HealthCheckPort: "30003"
        HealthCheckProtocol: HTTP
        HealthCheckTimeoutSeconds: "5"
        HealthyThresholdCount: "2"
        IpAddressType: ipv4
        Matcher.HttpCode: 200-399
        Name: na-kept-80-b9f32b0aa7
        Port: "30001"
        Protocol: TCP
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/kept
        TargetType: instance
        UnhealthyThresholdCount: "2"
        VpcId: vpc-0a000000000000001
      returned:
        TargetGroupArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-kept-80-b9f32b0aa7/0000000000000045
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: CreateTargetGroup
      form:
        HealthCheckIntervalSeconds: "10"
        HealthCheckPath: /healthz
        HealthCheckPort: "30003"
        HealthCheckProtocol: HTTP
        HealthCheckTimeoutSeconds: "5"
        HealthyThresholdCount: "2"
        IpAddressType: ipv6
        Matcher.HttpCode: 200-399
        Name: na-kept-514-b1745b1b66
        Port: "30002"
        Protocol: UDP
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/kept
        TargetType: ip
        UnhealthyThresholdCount: "2"
        VpcId: vpc-0a000000000000001
      returned:
        TargetGroupArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-kept-514-b1745b1b66/0000000000000046
      service: elasticloadbalancing
  - after: 60ms
    kubernetes:
      create:
        data:
          format_version: "1"
          na-kept-80-b9f32b0aa7.0000000000000045: '{"namespace":"default","service":"kept","uid":"uid-7","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-kept-80-b9f32b0aa7/0000000000000045","type":"instance","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-kept-a1c36c9aeb/0000000000000044"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":30001,"provisioned":true,"local":true}'
          na-kept-514-b1745b1b66.0000000000000046: '{"namespace":"default","service":"kept","uid":"uid-7","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-kept-514-b1745b1b66/0000000000000046","type":"node-ip","family":"ipv6","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-kept-a1c36c9aeb/0000000000000044"},"port":{"name":"syslog","number":514,"protocol":"UDP"},"nodePort":30002,"provisioned":true,"local":true}'
        metadata:
          creationTimestamp: "2000-01-01T00:00:04Z"
          labels:
            app.kubernetes.io/managed-by: node-agent
          name: node-agent-bindings
          namespace: kube-system
          uid: uid-14
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
  - after: 20ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          na-kept-80-b9f32b0aa7.0000000000000045: '{"namespace":"default","service":"kept","uid":"uid-7","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-kept-80-b9f32b0aa7/0000000000000045","type":"instance","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-kept-a1c36c9aeb/0000000000000044"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":30001,"provisioned":true,"local":true,"found":{"preserve_client_ip.enabled":"true"}}'
        metadata:
          managedFields:
          - {}
  - aws:
      action: CreateListener
      form:
        DefaultActions.member.1.TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-kept-80-b9f32b0aa7/0000000000000045
        DefaultActions.member.1.Type: forward
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-kept-a1c36c9aeb/0000000000000044
        Port: "80"
        Protocol: TCP
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/kept
      returned:
        ListenerArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener/net/na-default-kept-a1c36c9aeb/0000000000000044/0000000000000047
      service: elasticloadbalancing
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-kept-514-b1745b1b66/0000000000000046
        Targets.member.1.Id: 2001:db8:0:a::64
        Targets.member.1.Port: "30002"
        Targets.member.2.Id: 2001:db8:0:b::65
        Targets.member.2.Port: "30002"
        Targets.member.3.Id: 2001:db8:0:c::66
        Targets.member.3.Port: "30002"
      service: elasticloadbalancing
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-kept-80-b9f32b0aa7/0000000000000045
        Targets.member.1.Id: i-0123456789abcdefa
        Targets.member.1.Port: "30001"
        Targets.member.2.Id: i-0123456789abcdefb
        Targets.member.2.Port: "30001"
        Targets.member.3.Id: i-0123456789abcdefc
        Targets.member.3.Port: "30001"
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: CreateListener
      form:
        DefaultActions.member.1.TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/na-kept-514-b1745b1b66/0000000000000046
        DefaultActions.member.1.Type: forward
        LoadBalancerArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/na-default-kept-a1c36c9aeb/0000000000000044
        Port: "514"
        Protocol: UDP
        Tags.member.1.Key: dualstack-agent.io/cluster
        Tags.member.1.Value: prod
        Tags.member.2.Key: dualstack-agent.io/cluster-uid
        Tags.member.2.Value: 5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90
        Tags.member.3.Key: dualstack-agent.io/service
        Tags.member.3.Value: default/kept
      returned:
        ListenerArn:
        - arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener/net/na-default-kept-a1c36c9aeb/0000000000000044/0000000000000048
      service: elasticloadbalancing
  - after: 10ms
    kubernetes:
      kind: Service
      name: kept
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:04Z"
            message: 'These target groups follow the nodes: na-kept-514-b1745b1b66,
              na-kept-80-b9f32b0aa7'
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
            - hostname: na-default-kept-a1c36c9aeb-0000000000000044.elb.eu-west-1.amazonaws.com
  - after: 1m0.18s
    kubernetes:
      kind: Service
      name: kept
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:04Z"
            message: 'These target groups follow the nodes: na-kept-514-b1745b1b66,
              na-kept-80-b9f32b0aa7'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
          - lastTransitionTime: "2000-01-01T00:01:04Z"
            message: 'NLB na-default-kept-a1c36c9aeb-0000000000000044.elb.eu-west-1.amazonaws.com
              is dualstack and internal. On port 80, IPv6 clients appear as the NLB''s
              private address, which an allow-list may trust; to see their own, use
              proxy protocol, or for TCP dualstack-agent.io/target-ip-family: both
              on a dual-stack Service. On port 514, IPv4 clients appear as the NLB''s
              private address, which an allow-list may trust; to see their own, use
              proxy protocol, or for TCP dualstack-agent.io/target-ip-family: both
              on a dual-stack Service. On port 80, a connection from a node hangs
              when it lands on that same node (hairpin); use the Service''s cluster
              address from inside, or set preserve_client_ip.enabled=false.'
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
        metadata:
          creationTimestamp: "2000-01-01T00:00:02Z"
          labels:
            kubernetes.io/service-name: kept
          name: kept
          namespace: default
          uid: uid-8
        ports: null
      kind: EndpointSlice
      name: kept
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
          creationTimestamp: "2000-01-01T00:00:02Z"
          name: kept
          namespace: default
          uid: uid-7
        spec:
          externalTrafficPolicy: Local
          healthCheckNodePort: 30003
          ipFamilies:
          - IPv4
          - IPv6
          loadBalancerClass: dualstack-agent.io/nlb
          ports:
          - name: http
            nodePort: 30001
            port: 80
            protocol: TCP
            targetPort: 0
          - name: syslog
            nodePort: 30002
            port: 514
            protocol: UDP
            targetPort: 0
          type: LoadBalancer
        status:
          loadBalancer: {}
      kind: Service
      name: kept
      namespace: default
delete:
  leader: null
  users:
  - after: 14m59.99s
    kubernetes:
      gone: true
      kind: Service
      name: kept
      namespace: default
