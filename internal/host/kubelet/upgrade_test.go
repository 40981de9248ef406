package kubelet_test

import (
	"maps"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dualstack-agent/node-agent/internal/host/kubelet"
)

const keptPair = "10.0.1.8,2001:db8:1::8"

// released returns what the first release left on a host that has booted.
func released(d kubelet.Distribution) files {
	const header = "# Written by node-agent install, and removed by node-agent uninstall.\n"
	left := files{}
	add := func(pairFile, pair, format, provider, more string, made []string, units ...string) {
		for _, unit := range units {
			made = append(made, "/etc/systemd/system/"+unit+".service.d")
		}
		preamble := header + "# It made the directory " + strings.Join(append(made, path.Dir(pairFile)), "\n# It made the directory ") + "\n"
		for _, unit := range units {
			left["/etc/systemd/system/"+unit+".service.d/zz-node-agent.conf"] = preamble + "[Service]\nExecStartPre=" + binary +
				" resolve --node-ip=IPv4,IPv6 --wait=60s --fallback --output=" + format + " --write=" + pairFile + "\n" + more
		}
		left[pairFile] = strings.ReplaceAll(pair, "PAIR", keptPair)
		if provider != "" {
			left[path.Dir(pairFile)+"/zz-node-agent-provider.yaml"] = preamble + provider
		}
	}
	const k3sPair = "node-ip: \"PAIR\"\nkubelet-arg+:\n  - \"node-ip=PAIR\"\n"
	switch d {
	case kubelet.Kubeadm:
		add("/var/lib/node-agent/node-ip.env", "KUBELET_NODE_IP=PAIR\n", "env", "", "EnvironmentFile=-/var/lib/node-agent/node-ip.env\nExecStart=\n"+
			"ExecStart=/usr/bin/kubelet $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS --node-ip=${KUBELET_NODE_IP} --cloud-provider=external\n",
			[]string{"/var", "/var/lib"}, "kubelet")
	case kubelet.K3s:
		add(k3sConfig+".d/zz-node-agent.yaml", k3sPair, "k3s", "kubelet-arg+:\n  - \"cloud-provider=external\"\n", "",
			[]string{"/etc/rancher", "/etc/rancher/k3s"}, "k3s", "k3s-agent")
	case kubelet.RKE2:
		add(rke2Config+".d/zz-node-agent.yaml", k3sPair, "k3s", "cloud-provider-name: external\n", "",
			[]string{"/etc/rancher", "/etc/rancher/rke2"}, "rke2-server", "rke2-agent")
	case kubelet.Nodeadm:
		add("/etc/eks/nodeadm.d/zz-node-agent.yaml", "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  kubelet:\n    flags:\n      - \"--node-ip=PAIR\"\n",
			"nodeadm", "", "Restart=on-failure\nRestartSec=5s\n", []string{"/etc/eks"}, "nodeadm-run")
	}
	return left
}

func TestFilesOfTheFirstReleaseAreRecognisedReplacedAndRemoved(t *testing.T) {
	moved := files{k3sUnit: k3sServer("-c /srv/k3s.yaml"), "/etc/systemd/system/k3s-agent.service": unitWith("ExecStart=/usr/bin/k3s agent -c /srv/k3s.yaml")}
	for name, tc := range map[string]struct {
		d     kubelet.Distribution
		files files
		gone  string // from every path and file
	}{
		"kubeadm":           {kubelet.Kubeadm, nil, "zz-node-agent.yaml"},
		"k3s":               {kubelet.K3s, nil, "/srv"},
		"k3s with --config": {kubelet.K3s, moved, "/etc/rancher"},
		"rke2":              {kubelet.RKE2, nil, "cloud-provider-name"},
		"nodeadm":           {kubelet.Nodeadm, eks(files{}), "nodeadm.d"},
	} {
		for way, replace := range map[string]bool{"removed": false, "replaced": true} {
			t.Run(name+" "+way, func(t *testing.T) {
				i := newImage(t, tc.files)
				before := i.tree()
				for path, content := range released(tc.d) {
					i.write(path, content)
				}
				if replace {
					r := request(tc.d, "IPv4,IPv6")
					r.ExternalCloudProvider = true
					i.apply(i.PlanInstall(r))
					for path, content := range i.tree() {
						if strings.Contains(path+content, tc.gone) {
							t.Errorf("%s is left:\n%s", path, content)
						}
					}
					if again := must(i.PlanInstall(r)); len(again.Changes) > 0 {
						t.Errorf("a second install would change %v", again.Changes)
					}
				}
				if got := must(i.Installation()); got == nil || got.Distribution != tc.d || got.Pair.String() != keptPair {
					t.Errorf("the installation is %+v", got)
				}
				i.apply(i.PlanUninstall(tc.d))
				if diff := cmp.Diff(before, i.tree()); diff != "" {
					t.Errorf("uninstall left (-before +after):\n%s", diff)
				}
			})
		}
	}
}

func TestReplacingRKE2sProviderFileRenamesNoNode(t *testing.T) {
	for config, refused := range map[string]bool{
		"cloud-provider-name: aws":               true,
		"cloud-provider-name: aws\nnode-name: a": false,
		"cloud-provider-name: external":          false,
	} {
		all := files{rke2Config: config}
		maps.Copy(all, released(kubelet.RKE2))
		r := request(kubelet.RKE2, "IPv4,IPv6")
		r.ExternalCloudProvider = true
		if _, err := newImage(t, all).PlanInstall(r); (err != nil) != refused || refused && !strings.Contains(err.Error(), "rename the Node") {
			t.Errorf("%q: got %v", config, err)
		}
	}
}
