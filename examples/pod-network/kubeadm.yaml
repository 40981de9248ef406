apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
networking:
  # With a podSubnet, kubeadm would have kube-controller-manager allot ranges too.
  serviceSubnet: 10.96.0.0/16,fd00:10:96::/112
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
# A prefix lies in no cluster range, so kube-proxy tells the node's pods by the Node's own ranges.
detectLocalMode: NodeCIDR
