# Recorded from 1da5dcc. Do not edit.
image:
  /etc/systemd/system/: ""
  /usr/bin/kubelet: ""
  /usr/lib/systemd/system/kubelet.service: |
    [Service]
    ExecStart=/usr/bin/kubelet
    Restart=always
  /usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf: |
    [Service]
    EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
    EnvironmentFile=-/etc/default/kubelet
    ExecStart=
    ExecStart=/usr/bin/kubelet $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
  /usr/local/bin/node-agent: ""
  /var/lib/: ""
install:
- install
- --for=kubeadm
- --node-ip=IPv4,IPv6
- --external-cloud-provider
written:
  /etc/systemd/system/kubelet.service.d/: ""
  /etc/systemd/system/kubelet.service.d/zz-node-agent.conf: |
    # Written by node-agent install, and removed by node-agent uninstall.
    # It made the directory /etc/systemd/system/kubelet.service.d
    # It made the directory /var/lib/node-agent
    [Service]
    Environment=AWS_EC2_METADATA_SERVICE_ENDPOINT=http://127.0.0.1:1
    ExecStartPre=/usr/local/bin/node-agent resolve --node-ip=IPv4,IPv6 --wait=60s --fallback --output=env --write=/var/lib/node-agent/node-ip.env
    EnvironmentFile=-/var/lib/node-agent/node-ip.env
    # The command of /usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf, with our flags last.
    # Run node-agent install again if that command changes.
    ExecStart=
    ExecStart=/usr/bin/kubelet $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS --node-ip=${KUBELET_NODE_IP} --cloud-provider=external
  /var/lib/node-agent/: ""
  /var/lib/node-agent/node-ip.env: |
    KUBELET_NODE_IP=10.0.64.11,2001:db8:0:a::10
