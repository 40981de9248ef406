kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
# kindnet would add routes of its own between the nodes, and so hide one that the VPC lacks.
networking: {ipFamily: dual, disableDefaultCNI: true}
nodes: [{role: control-plane}, {role: worker}]
containerdConfigPatches:
  - |
    [plugins."io.containerd.grpc.v1.cri".cni]
    conf_template = "/etc/containerd/cni.template"
kubeadmConfigPatches:
  - |
    kind: ClusterConfiguration
    controllerManager: {extraArgs: {leader-elect: "false", allocate-node-cidrs: "false"}}
    scheduler: {extraArgs: {leader-elect: "false"}}
  - |
    kind: InitConfiguration
    skipPhases: [preflight, addon/coredns, addon/kube-proxy]
  - |
    kind: JoinConfiguration
    nodeRegistration: {kubeletExtraArgs: {provider-id: null}}
