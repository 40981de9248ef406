# The .deb and .rpm of `make dist`. They start nothing: `node-agent install` writes the units.
name: node-agent
version: ${VERSION}
arch: ${ARCH}
section: admin
maintainer: The node-agent authors
homepage: https://github.com/dualstack-agent/node-agent
license: Apache-2.0
description: |-
  Node addresses and load balancer targets for dual-stack Kubernetes on EC2
  Chooses a node's IPv4 and IPv6 addresses and gives them to the kubelet.
rpm:
  buildhost: localhost # or the package would differ between machines
contents:
  - {src: "bin/linux_${ARCH}/node-agent", dst: /usr/bin/node-agent, expand: true, file_info: {mode: 0755}}
  - {src: node-agent, dst: /usr/bin/kubectl-node_agent, type: symlink} # kubectl node-agent
  - {src: bin/completion.bash, dst: /usr/share/bash-completion/completions/node-agent, file_info: {mode: 0644}}
  - {src: LICENSE, dst: /usr/share/doc/node-agent/copyright, packager: deb, file_info: {mode: 0644}}
  - {src: LICENSE, dst: /usr/share/licenses/node-agent/LICENSE, packager: rpm, type: license, file_info: {mode: 0644}}
