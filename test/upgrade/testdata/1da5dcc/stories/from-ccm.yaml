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
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/k8s-ccm-plain/000000000000002e
        Targets.member.1.Id: i-0123456789abcdefb
        Targets.member.1.Port: "31080"
      service: elasticloadbalancing
  - aws:
      action: DeregisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/k8s-ccm-proxy/0000000000000032
        Targets.member.1.Id: i-0123456789abcdefb
        Targets.member.1.Port: "31081"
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
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/k8s-ccm-proxy/0000000000000032
        Targets.member.1.Id: i-0123456789abcdefd
        Targets.member.1.Port: "31081"
      service: elasticloadbalancing
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/k8s-ccm-plain/000000000000002e
        Targets.member.1.Id: i-0123456789abcdefd
        Targets.member.1.Port: "31080"
      service: elasticloadbalancing
  users:
  - after: 14m59.82s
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
          uid: uid-20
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
create:
  leader:
  - after: 30ms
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
          uid: uid-10
      kind: ConfigMap
      name: node-agent-nodes
      namespace: kube-system
  - after: 50ms
    kubernetes:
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
      name: ccm-proxy
      namespace: default
      patch:
        metadata:
          finalizers:
          - dualstack-agent.io/cleanup
  - after: 10ms
    kubernetes:
      create:
        data:
          format_version: "1"
          k8s-ccm-plain.000000000000002e: '{"namespace":"default","service":"ccm-plain","uid":"uid-7","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/k8s-ccm-plain/000000000000002e","type":"instance","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/ccm-plain/0000000000000030"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":31080,"prefilled":true}'
        metadata:
          creationTimestamp: "2000-01-01T00:00:02Z"
          labels:
            app.kubernetes.io/managed-by: node-agent
          name: node-agent-bindings
          namespace: kube-system
          uid: uid-13
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
  - after: 10ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          k8s-ccm-proxy.0000000000000032: '{"namespace":"default","service":"ccm-proxy","uid":"uid-8","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/k8s-ccm-proxy/0000000000000032","type":"instance","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/ccm-proxy/0000000000000034"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":31081,"prefilled":true}'
        metadata:
          managedFields:
          - {}
  - aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/k8s-ccm-plain/000000000000002e
        Targets.member.1.Id: i-0123456789abcdefb
        Targets.member.1.Port: "31080"
        Targets.member.2.Id: i-0123456789abcdefc
        Targets.member.2.Port: "31080"
      service: elasticloadbalancing
  - after: 10ms
    kubernetes:
      kind: Service
      name: ccm-plain
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: 'These target groups follow the nodes: k8s-ccm-plain'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
  - kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          k8s-ccm-proxy.0000000000000032: '{"namespace":"default","service":"ccm-proxy","uid":"uid-8","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/k8s-ccm-proxy/0000000000000032","type":"instance","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/ccm-proxy/0000000000000034"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":31081,"prefilled":true,"found":{"proxy_protocol_v2.enabled":"false"}}'
  - after: 10ms
    aws:
      action: ModifyTargetGroupAttributes
      form:
        Attributes.member.1.Key: proxy_protocol_v2.enabled
        Attributes.member.1.Value: "true"
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/k8s-ccm-proxy/0000000000000032
      service: elasticloadbalancing
  - after: 20ms
    aws:
      action: RegisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/k8s-ccm-proxy/0000000000000032
        Targets.member.1.Id: i-0123456789abcdefb
        Targets.member.1.Port: "31081"
        Targets.member.2.Id: i-0123456789abcdefc
        Targets.member.2.Port: "31081"
      service: elasticloadbalancing
  - after: 10ms
    kubernetes:
      kind: Service
      name: ccm-proxy
      namespace: default
      patch:
        status:
          conditions:
          - lastTransitionTime: "2000-01-01T00:00:02Z"
            message: 'These target groups follow the nodes: k8s-ccm-proxy'
            reason: Synced
            status: "True"
            type: dualstack-agent.io/TargetsSynced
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
            dualstack-agent.io/target-groups: auto
            service.beta.kubernetes.io/aws-load-balancer-type: nlb
          creationTimestamp: "2000-01-01T00:00:02Z"
          name: ccm-plain
          namespace: default
          uid: uid-7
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
            dualstack-agent.io/target-groups: auto
            service.beta.kubernetes.io/aws-load-balancer-proxy-protocol: '*'
            service.beta.kubernetes.io/aws-load-balancer-type: nlb
          creationTimestamp: "2000-01-01T00:00:02Z"
          name: ccm-proxy
          namespace: default
          uid: uid-8
        spec:
          ipFamilies:
          - IPv4
          ports:
          - name: http
            nodePort: 31081
            port: 80
            protocol: TCP
            targetPort: 0
          type: LoadBalancer
        status:
          loadBalancer:
            ingress:
            - hostname: ccm-proxy-0000000000000034.elb.eu-west-1.amazonaws.com
      kind: Service
      name: ccm-proxy
      namespace: default
delete:
  leader:
  - after: 10ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          k8s-ccm-plain.000000000000002e: '{"namespace":"default","service":"ccm-plain","uid":"uid-7","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/k8s-ccm-plain/000000000000002e","type":"instance","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/ccm-plain/0000000000000030"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":31080,"prefilled":true,"unbound":true}'
  - aws:
      action: DeregisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/k8s-ccm-plain/000000000000002e
        Targets.member.1.Id: i-0123456789abcdefa
        Targets.member.1.Port: "31080"
        Targets.member.2.Id: i-0123456789abcdefc
        Targets.member.2.Port: "31080"
        Targets.member.3.Id: i-0123456789abcdefd
        Targets.member.3.Port: "31080"
      service: elasticloadbalancing
  - after: 10ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          k8s-ccm-plain.000000000000002e: null
  - kubernetes:
      kind: Service
      name: ccm-plain
      namespace: default
      patch:
        status:
          conditions: null
  - after: 10ms
    kubernetes:
      gone: true
      kind: Service
      name: ccm-plain
      namespace: default
  - aws:
      action: ModifyTargetGroupAttributes
      form:
        Attributes.member.1.Key: proxy_protocol_v2.enabled
        Attributes.member.1.Value: "false"
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/k8s-ccm-proxy/0000000000000032
      service: elasticloadbalancing
  - after: 10ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          k8s-ccm-proxy.0000000000000032: '{"namespace":"default","service":"ccm-proxy","uid":"uid-8","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/k8s-ccm-proxy/0000000000000032","type":"instance","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/ccm-proxy/0000000000000034"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":31081,"prefilled":true}'
  - after: 10ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          k8s-ccm-proxy.0000000000000032: '{"namespace":"default","service":"ccm-proxy","uid":"uid-8","group":{"arn":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/k8s-ccm-proxy/0000000000000032","type":"instance","family":"ipv4","loadBalancer":"arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/ccm-proxy/0000000000000034"},"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":31081,"prefilled":true,"unbound":true}'
  - aws:
      action: DeregisterTargets
      form:
        TargetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/k8s-ccm-proxy/0000000000000032
        Targets.member.1.Id: i-0123456789abcdefa
        Targets.member.1.Port: "31081"
        Targets.member.2.Id: i-0123456789abcdefc
        Targets.member.2.Port: "31081"
        Targets.member.3.Id: i-0123456789abcdefd
        Targets.member.3.Port: "31081"
      service: elasticloadbalancing
  - after: 10ms
    kubernetes:
      kind: ConfigMap
      name: node-agent-bindings
      namespace: kube-system
      patch:
        data:
          k8s-ccm-proxy.0000000000000032: null
  - kubernetes:
      kind: Service
      name: ccm-proxy
      namespace: default
      patch:
        status:
          conditions: null
  - after: 59.94s
    kubernetes:
      gone: true
      kind: Service
      name: ccm-proxy
      namespace: default
  users:
  - after: 14m59.97s
    kubernetes:
      kind: Service
      name: ccm-plain
      namespace: default
      patch:
        metadata:
          deletionTimestamp: "2000-01-01T00:30:02Z"
  - kubernetes:
      kind: Service
      name: ccm-proxy
      namespace: default
      patch:
        metadata:
          deletionTimestamp: "2000-01-01T00:30:02Z"
