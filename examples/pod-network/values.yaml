# Private IPv4 from a cluster range, which is routed, and IPv6 from a prefix of each node's ENI.
# Also set apiServer.host: with kubeadm.yaml, kube-proxy waits for the ranges that the agent gives.
nodeAddresses: manage
leader:
  split: true
podNetwork:
  cidrs: [10.244.0.0/16, prefix]
  routes: [10.244.0.0/16]
