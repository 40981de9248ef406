# Private IPv4 from a cluster range, which is routed, and IPv6 from a prefix of each node's ENI.
nodeAddresses: manage
leader:
  split: true
podNetwork:
  cidrs: [10.244.0.0/16, prefix]
  routes: [10.244.0.0/16]
