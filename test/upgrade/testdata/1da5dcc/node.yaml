# Recorded from 1da5dcc. Do not edit.
metadata:
  annotations:
    dualstack-agent.io/instance-id: i-0123456789abcdef0
    dualstack-agent.io/managed: "true"
    dualstack-agent.io/node-ips: 10.0.64.11,2001:db8:0:a::10
  creationTimestamp: "2026-12-29T05:04:55Z"
  labels:
    beta.kubernetes.io/instance-type: m7i.large
    failure-domain.beta.kubernetes.io/region: eu-west-1
    failure-domain.beta.kubernetes.io/zone: eu-west-1a
    node.kubernetes.io/instance-type: m7i.large
    topology.k8s.aws/zone-id: euw1-az1
    topology.kubernetes.io/region: eu-west-1
    topology.kubernetes.io/zone: eu-west-1a
  name: a
  uid: uid-2
spec:
  providerID: aws:///eu-west-1a/i-0123456789abcdef0
status:
  addresses:
  - address: 10.0.64.11
    type: InternalIP
  - address: 2001:db8:0:a::10
    type: InternalIP
  - address: ip-10-0-64-10.eu-west-1.compute.internal
    type: InternalDNS
  - address: ip-10-0-64-10.eu-west-1.compute.internal
    type: Hostname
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
