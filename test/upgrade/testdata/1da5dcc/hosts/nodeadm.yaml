# Recorded from 1da5dcc. Do not edit.
image:
  /etc/systemd/system/: ""
  /etc/systemd/system/kubelet.service: |
    [Service]
    EnvironmentFile=/etc/eks/kubelet/environment
    ExecStart=/usr/bin/kubelet $NODEADM_KUBELET_ARGS
    Restart=on-failure
  /etc/systemd/system/nodeadm-run.service: |
    [Service]
    Type=oneshot
    ExecStart=/usr/bin/nodeadm init --skip config
  /usr/bin/kubelet: ""
  /usr/bin/nodeadm: ""
  /usr/local/bin/node-agent: ""
  /var/lib/: ""
install:
- install
- --for=nodeadm
- --node-ip=IPv4
written:
  /etc/eks/: ""
  /etc/eks/nodeadm.d/: ""
  /etc/eks/nodeadm.d/zz-node-agent.yaml: |
    apiVersion: node.eks.aws/v1alpha1
    kind: NodeConfig
    spec:
      kubelet:
        flags:
          - "--node-ip=10.0.64.11"
  /etc/systemd/system/nodeadm-run.service.d/: ""
  /etc/systemd/system/nodeadm-run.service.d/zz-node-agent.conf: |
    # Written by node-agent install, and removed by node-agent uninstall.
    # It made the directory /etc/eks
    # It made the directory /etc/eks/nodeadm.d
    # It made the directory /etc/systemd/system/nodeadm-run.service.d
    [Service]
    Environment=AWS_EC2_METADATA_SERVICE_ENDPOINT=http://127.0.0.1:1
    ExecStartPre=/usr/local/bin/node-agent resolve --node-ip=IPv4 --wait=60s --fallback --output=nodeadm --write=/etc/eks/nodeadm.d/zz-node-agent.yaml
    Restart=on-failure
    RestartSec=5s
