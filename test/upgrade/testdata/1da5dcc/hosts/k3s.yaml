# Recorded from 1da5dcc. Do not edit.
image:
  /etc/rancher/k3s/config.yaml: |
    cluster-cidr: 10.42.0.0/16,fd00:42::/56
    disable-cloud-controller: true
  /etc/systemd/system/: ""
  /etc/systemd/system/k3s.service: |
    [Service]
    ExecStart=/usr/local/bin/k3s server
    Restart=always
  /usr/local/bin/k3s: ""
  /usr/local/bin/node-agent: ""
  /var/lib/: ""
install:
- install
- --for=k3s
- --node-ip=IPv4,IPv6
- --external-cloud-provider
written:
  /etc/rancher/k3s/config.yaml.d/: ""
  /etc/rancher/k3s/config.yaml.d/zz-node-agent-provider.yaml: |
    # Written by node-agent install, and removed by node-agent uninstall.
    # It made the directory /etc/rancher/k3s/config.yaml.d
    # It made the directory /etc/systemd/system/k3s-agent.service.d
    # It made the directory /etc/systemd/system/k3s.service.d
    kubelet-arg+:
      - "cloud-provider=external"
  /etc/rancher/k3s/config.yaml.d/zz-node-agent.yaml: |
    node-ip: "10.0.64.11,2001:db8:0:a::10"
    kubelet-arg+:
      - "node-ip=10.0.64.11,2001:db8:0:a::10"
  /etc/systemd/system/k3s-agent.service.d/: ""
  /etc/systemd/system/k3s-agent.service.d/zz-node-agent.conf: |
    # Written by node-agent install, and removed by node-agent uninstall.
    # It made the directory /etc/rancher/k3s/config.yaml.d
    # It made the directory /etc/systemd/system/k3s-agent.service.d
    # It made the directory /etc/systemd/system/k3s.service.d
    [Service]
    Environment=AWS_EC2_METADATA_SERVICE_ENDPOINT=http://127.0.0.1:1
    ExecStartPre=/usr/local/bin/node-agent resolve --node-ip=IPv4,IPv6 --wait=60s --fallback --output=k3s --write=/etc/rancher/k3s/config.yaml.d/zz-node-agent.yaml
  /etc/systemd/system/k3s.service.d/: ""
  /etc/systemd/system/k3s.service.d/zz-node-agent.conf: |
    # Written by node-agent install, and removed by node-agent uninstall.
    # It made the directory /etc/rancher/k3s/config.yaml.d
    # It made the directory /etc/systemd/system/k3s-agent.service.d
    # It made the directory /etc/systemd/system/k3s.service.d
    [Service]
    Environment=AWS_EC2_METADATA_SERVICE_ENDPOINT=http://127.0.0.1:1
    ExecStartPre=/usr/local/bin/node-agent resolve --node-ip=IPv4,IPv6 --wait=60s --fallback --output=k3s --write=/etc/rancher/k3s/config.yaml.d/zz-node-agent.yaml
