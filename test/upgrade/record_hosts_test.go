package upgrade

import (
	"maps"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func unit(command string) string { return "[Service]\nExecStart=" + command + "\nRestart=always\n" }

// images holds what each distribution's own installer leaves.
var images = map[string]files{
	"kubeadm": {
		"/usr/bin/kubelet":                        "",
		"/usr/lib/systemd/system/kubelet.service": unit("/usr/bin/kubelet"),
		"/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf": "[Service]\nEnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env\n" +
			"EnvironmentFile=-/etc/default/kubelet\nExecStart=\nExecStart=/usr/bin/kubelet $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS\n",
	},
	"k3s": {
		"/usr/local/bin/k3s":              "",
		"/etc/systemd/system/k3s.service": unit("/usr/local/bin/k3s server"),
		"/etc/rancher/k3s/config.yaml":    "cluster-cidr: 10.42.0.0/16,fd00:42::/56\ndisable-cloud-controller: true\n",
	},
	"rke2": {
		"/usr/bin/rke2": "",
		"/usr/lib/systemd/system/rke2-server.service": unit("/usr/bin/rke2 server"),
		"/usr/lib/systemd/system/rke2-agent.service":  unit("/usr/bin/rke2 agent"),
	},
	"nodeadm": {
		"/usr/bin/kubelet": "", "/usr/bin/nodeadm": "",
		"/etc/systemd/system/nodeadm-run.service": "[Service]\nType=oneshot\nExecStart=/usr/bin/nodeadm init --skip config\n",
		"/etc/systemd/system/kubelet.service": "[Service]\nEnvironmentFile=/etc/eks/kubelet/environment\n" +
			"ExecStart=/usr/bin/kubelet $NODEADM_KUBELET_ARGS\nRestart=on-failure\n",
	},
}

func recordHost(t *testing.T, distribution string) host {
	h := host{
		Image:   files{installedBinary: "", "/etc/systemd/system/": "", "/var/lib/": ""},
		Install: []string{"install", "--for=" + distribution, "--node-ip=IPv4,IPv6", "--external-cloud-provider"},
	}
	if distribution == "nodeadm" {
		// An EKS cluster has one family, and nodeadm names the cloud provider itself.
		h.Install = []string{"install", "--for=nodeadm", "--node-ip=IPv4"}
	}
	maps.Copy(h.Image, images[distribution])
	root := unpack(t, h.Image)
	image := filesUnder(t, root)
	install(t, root, h.Install)
	// The first boot is made to choose the secondary address, and the second is an ordinary one.
	boot(t, root, "--exclude-cidr="+primaryAddress+"/32")
	boot(t, root)
	h.Written = filesUnder(t, root)
	maps.DeleteFunc(h.Written, func(path, content string) bool {
		old, existed := image[path]
		return existed && old == content
	})
	return h
}

// recordNode lets the agent initialise a Node whose kubelet has the secondary address.
func recordNode(t *testing.T) v1.Node {
	return runNodeRole(t, newInstance(t), v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "a"},
		Spec:       v1.NodeSpec{Taints: []v1.Taint{{Key: "node.cloudprovider.kubernetes.io/uninitialized", Value: "true", Effect: v1.TaintEffectNoSchedule}}},
		Status:     v1.NodeStatus{Addresses: []v1.NodeAddress{{Type: v1.NodeInternalIP, Address: secondaryAddress}}},
	})
}
