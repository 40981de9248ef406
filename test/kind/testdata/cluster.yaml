kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
# The agent must start with no CNI, kube-proxy or DNS. The tests add the first two later.
networking: {ipFamily: dual, disableDefaultCNI: true}
nodes: [{role: control-plane}, {role: worker}, {role: worker}, {role: worker}]
kubeadmConfigPatches:
  # On a busy machine these would lose their Leases, and exit.
  - |
    kind: ClusterConfiguration
    controllerManager: {extraArgs: {leader-elect: "false"}}
    scheduler: {extraArgs: {leader-elect: "false"}}
  - |
    kind: InitConfiguration
    skipPhases: [preflight, addon/coredns, addon/kube-proxy]
  # The workers' providerID is the agent's to set. The control plane keeps kind's.
  - |
    kind: JoinConfiguration
    nodeRegistration: {kubeletExtraArgs: {provider-id: null}}
