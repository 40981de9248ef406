# The kubeadm patches that the image of node-image.sh needs.
- |
  kind: ClusterConfiguration
  imageRepository: kind.invalid
  etcd: {local: {imageTag: 3.5.16-0}}
- |
  kind: KubeletConfiguration
  oomScoreAdj: 0
  protectKernelDefaults: true
  failCgroupV1: false
- |
  kind: KubeProxyConfiguration
  oomScoreAdj: 0
