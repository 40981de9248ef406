# Sets every value to something other than its default, but for readinessGatePolicy, which `helm lint` has no API for,
# and podNetwork, which rules out some of the others.
nodeAddresses: observe
sourceDestCheck: unchanged
nodeIP: "::"
clusterName: "prod: #1"
region: eu-west-1
apiServer: {host: "2001:db8::1", port: 443}
loadBalancers:
  claimUnclassed: true
  defaultScheme: internet-facing
  defaultTags: {cost centre: "0042", team: network}
  defaultAnnotations: {service.beta.kubernetes.io/aws-load-balancer-attributes: "a.b=1,c.d=2"}
  peersOff: [ccm, lbc]
  globalAccelerator: true
lifecycleHook: {name: drain, timeout: 1h}
image:
  repository: registry.example.com:5000/node-agent
  tag: v9
  digest: sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
  pullPolicy: Always
  pullSecrets: [registry]
extraArgs: [--resync-period=2m]
extraEnv: [{name: AWS_USE_DUALSTACK_ENDPOINT, value: "true"}]
node:
  port: 20270
  maxUnavailable: 3
  priorityClassName: ""
  serviceAccountAnnotations: {example.com/a: node}
  podAnnotations: {example.com/a: node}
  podLabels: {team: network}
  nodeSelector: {pool: general}
  affinity: &affinity
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchExpressions: [{key: example.com/virtual, operator: DoesNotExist}]}]
  tolerations: []
  resources: {limits: {memory: 64Mi}}
leader:
  split: true
  nodeSelector: {node-role.kubernetes.io/control-plane: "", pool: system}
  replicas: 3
  hostNetwork: false
  port: 20271
  priorityClassName: ""
  serviceAccountAnnotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/leader"}
  podAnnotations: {example.com/a: leader}
  podLabels: {team: network}
  affinity: *affinity
  tolerations: []
  resources: {limits: {memory: 1Gi}}
  extraEnv: [{name: AWS_WEB_IDENTITY_TOKEN_FILE, value: /aws/token}]
  extraVolumes: [{name: aws, projected: {sources: [{serviceAccountToken: {audience: sts.amazonaws.com, path: token}}]}}]
  extraVolumeMounts: [{name: aws, mountPath: /aws}]
admissionPolicy: {enabled: false}
monitoring:
  podMonitor: {enabled: true, interval: 1m, labels: {release: prometheus}}
  alerts: {enabled: true, labels: {release: prometheus}}
  dashboard: {enabled: true, labels: {folder: network}}
