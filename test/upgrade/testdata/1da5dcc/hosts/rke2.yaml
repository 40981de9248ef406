# Recorded from 1da5dcc. Do not edit.
image:
  /etc/systemd/system/: ""
  /usr/bin/rke2: ""
  /usr/lib/systemd/system/rke2-agent.service: |
    [Service]
    ExecStart=/usr/bin/rke2 agent
    Restart=always
  /usr/lib/systemd/system/rke2-server.service: |
    [Service]
    ExecStart=/usr/bin/rke2 server
    Restart=always
  /usr/local/bin/node-agent: ""
  /var/lib/: ""
install:
- install
- --for=rke2
- --node-ip=IPv4,IPv6
- --external-cloud-provider
written:
  /etc/rancher/: ""
  /etc/rancher/rke2/: ""
  /etc/rancher/rke2/config.yaml.d/: ""
  /etc/rancher/rke2/config.yaml.d/zz-node-agent-provider.yaml: |
    # Written by node-agent install, and removed by node-agent uninstall.
    # It made the directory /etc/rancher
    # It made the directory /etc/rancher/rke2
    # It made the directory /etc/rancher/rke2/config.yaml.d
    # It made the directory /etc/systemd/system/rke2-agent.service.d
    # It made the directory /etc/systemd/system/rke2-server.service.d
    cloud-provider-name: external
  /etc/rancher/rke2/config.yaml.d/zz-node-agent.yaml: |
    node-ip: "10.0.64.11,2001:db8:0:a::10"
    kubelet-arg+:
      - "node-ip=10.0.64.11,2001:db8:0:a::10"
  /etc/systemd/system/rke2-agent.service.d/: ""
  /etc/systemd/system/rke2-agent.service.d/zz-node-agent.conf: |
    # Written by node-agent install, and removed by node-agent uninstall.
    # It made the directory /etc/rancher
    # It made the directory /etc/rancher/rke2
    # It made the directory /etc/rancher/rke2/config.yaml.d
    # It made the directory /etc/systemd/system/rke2-agent.service.d
    # It made the directory /etc/systemd/system/rke2-server.service.d
    [Service]
    Environment=AWS_EC2_METADATA_SERVICE_ENDPOINT=http://127.0.0.1:1
    ExecStartPre=/usr/local/bin/node-agent resolve --node-ip=IPv4,IPv6 --wait=60s --fallback --output=k3s --write=/etc/rancher/rke2/config.yaml.d/zz-node-agent.yaml
  /etc/systemd/system/rke2-server.service.d/: ""
  /etc/systemd/system/rke2-server.service.d/zz-node-agent.conf: |
    # Written by node-agent install, and removed by node-agent uninstall.
    # It made the directory /etc/rancher
    # It made the directory /etc/rancher/rke2
    # It made the directory /etc/rancher/rke2/config.yaml.d
    # It made the directory /etc/systemd/system/rke2-agent.service.d
    # It made the directory /etc/systemd/system/rke2-server.service.d
    [Service]
    Environment=AWS_EC2_METADATA_SERVICE_ENDPOINT=http://127.0.0.1:1
    ExecStartPre=/usr/local/bin/node-agent resolve --node-ip=IPv4,IPv6 --wait=60s --fallback --output=k3s --write=/etc/rancher/rke2/config.yaml.d/zz-node-agent.yaml
