apiVersion: v2
name: node-agent
description: Node addresses, source/destination checks and NLB targets for dual-stack Kubernetes on EC2
type: application
version: 0.1.0
appVersion: v0.1.0
# ValidatingAdmissionPolicy, and the node's name in a pod's token.
kubeVersion: ">=1.30.0-0"
home: https://github.com/dualstack-agent/node-agent
keywords: [aws, ec2, ipv6, dual-stack, nlb]
annotations:
  artifacthub.io/license: Apache-2.0
