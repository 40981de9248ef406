# Required.
#   manage:  be the cloud provider of Nodes whose kubelet has --cloud-provider=external.
#   observe: only annotate Nodes. Choose this beside a cloud controller manager.
nodeAddresses: ""

# disabled, enabled or unchanged, for the ENIs that hold the node IPs.
sourceDestCheck: disabled

# The pair to choose where the kubelet has none, such as "IPv6,IPv4". Empty means auto.
nodeIP: ""

# Empty means the <name> of the instances' kubernetes.io/cluster/<name> tag.
clusterName: ""

# Empty means the instance's. Required if leader.hostNetwork is false.
region: ""

# The API server's own address. Set it where the kubernetes Service may not work
# before the agent does: without kube-proxy, or with kubelets that have no --node-ip.
apiServer:
  host: ""
  port: 6443

loadBalancers:
  # Also provision for Services that have no loadBalancerClass.
  claimUnclassed: false
  # internal or internet-facing, for the new NLBs of Services that name no scheme.
  defaultScheme: internal
  # Tags for all that the agent makes in AWS, such as {cost-centre: platform}.
  defaultTags: {}
  # Annotations for Services that have no value of their own. Write them as on a Service.
  defaultAnnotations: {}
  # Controllers that no longer act on Services, so that their NLBs can be adopted: ccm, lbc or both.
  # The leader needs the IAM feature adoption.
  peersOff: []
  # Honour the accelerator annotations.
  globalAccelerator: false

# An Auto Scaling termination hook to complete once a node has drained from every target group.
# It must be the agent's alone. The leader needs the IAM feature lifecycle-hook.
lifecycleHook:
  name: ""
  # How long an instance may wait. Empty means 15m.
  timeout: ""

# Pod addresses with no overlay. Both parts are off while empty. See docs/pod-network.md.
podNetwork:
  # Where each Node's spec.podCIDRs come from, primary family first, such as [10.244.0.0/16, prefix]. It needs leader.split.
  cidrs: []
  # The cluster's pod ranges to keep VPC routes for, such as [10.244.0.0/16].
  routes: []

image:
  repository: ghcr.io/dualstack-agent/node-agent
  # Empty means the chart's appVersion.
  tag: ""
  # sha256:..., which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Added to every container.
extraArgs: []
extraEnv: []

# The DaemonSet.
node:
  # Of the host; serves /healthz, /readyz and /metrics.
  port: 10270
  maxUnavailable: 10%
  priorityClassName: system-node-critical
  serviceAccountAnnotations: {}
  podAnnotations: {}
  podLabels: {}
  nodeSelector:
    kubernetes.io/os: linux
  affinity: {}
  tolerations:
    - operator: Exists
  resources:
    requests: {cpu: 10m, memory: 48Mi}
    # Leaves room for the pod that leads, which caches the cluster's Nodes and Services.
    limits: {memory: 512Mi}

leader:
  # Run the leader as a Deployment with its own ServiceAccount, so that the pods on
  # the nodes hold no right to Services, records or the Lease. Recommended for production.
  split: false
  # Labels of the Nodes that may lead. Empty means all.
  nodeSelector: {}

  # The rest applies only if split is true.
  replicas: 2
  hostNetwork: true
  port: 10271
  priorityClassName: system-cluster-critical
  # For IRSA: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/node-agent-leader"}
  serviceAccountAnnotations: {}
  podAnnotations: {}
  podLabels: {}
  affinity: {}
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
    - {key: CriticalAddonsOnly, operator: Exists}
  resources:
    requests: {cpu: 50m, memory: 96Mi}
    limits: {memory: 512Mi}
  # For credentials that no webhook injects, such as a projected web identity token.
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

# The ValidatingAdmissionPolicies. Without them, every pod's token can change every Node.
admissionPolicy:
  enabled: true

# A MutatingAdmissionPolicy that adds the readiness gate to each new pod that one of the agent's Services selects.
# It needs Kubernetes 1.36, or 1.34 with that API turned on. Such pods turn Ready only while an agent leads.
readinessGatePolicy:
  enabled: false
  # A label selector, with matchLabels or matchExpressions. Empty means all namespaces.
  namespaceSelector: {}

monitoring:
  # These two need the Prometheus Operator's CRDs. The labels are those that your Prometheus selects.
  podMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
