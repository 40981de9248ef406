package kubelet

// Distribution is what starts the kubelet.
type Distribution string

// The distributions.
const (
	Kubeadm Distribution = "kubeadm"
	K3s     Distribution = "k3s"
	RKE2    Distribution = "rke2"
	Nodeadm Distribution = "nodeadm"
)

// Distributions returns all distributions.
func Distributions() []Distribution { return []Distribution{Kubeadm, K3s, RKE2, Nodeadm} }

// Files are read in the order of their names and the last wins. A number would
// sort before such names as override.conf.
const fileStem = "zz-node-agent"

const (
	kubeletUnit = "kubelet.service"
	nodeadmUnit = "nodeadm-run.service"
)

// layout is where a distribution keeps things.
type layout struct {
	// units get the drop-in. A host has at most one of them running.
	units []string
	// pairFile is what resolve writes, in that format.
	pairFile string
	format   Format
	// etcdFile exists on a member of etcd, and holds its address.
	etcdFile string

	// configFile is that of k3s or RKE2. More are read from configFile + ".d".
	configFile string
	// external is the configuration there that asks for an external cloud provider.
	external string
}

func (d Distribution) layout() layout {
	switch d {
	case K3s:
		l := rancherLayout("k3s", "k3s.service", "k3s-agent.service")
		l.external = "kubelet-arg+:\n  - \"cloud-provider=external\"\n"
		return l
	case RKE2:
		l := rancherLayout("rke2", "rke2-server.service", "rke2-agent.service")
		l.external = "cloud-provider-name: external\n"
		return l
	case Nodeadm:
		// nodeadm writes the kubelet's arguments anew at each boot, so the pair goes to nodeadm.
		return layout{units: []string{nodeadmUnit}, pairFile: "/etc/eks/nodeadm.d/" + fileStem + ".yaml", format: NodeConfig}
	default:
		return layout{
			units:    []string{kubeletUnit},
			pairFile: "/var/lib/node-agent/node-ip.env",
			format:   Env,
			etcdFile: "/etc/kubernetes/manifests/etcd.yaml",
		}
	}
}

func rancherLayout(name string, units ...string) layout {
	config := "/etc/rancher/" + name + "/config.yaml"
	return layout{
		units:      units,
		pairFile:   config + ".d/" + fileStem + ".yaml",
		format:     K3sConfig,
		etcdFile:   "/var/lib/rancher/" + name + "/server/db/etcd/config",
		configFile: config,
	}
}

// providerFile holds [layout.external].
func (l layout) providerFile() string { return l.configFile + ".d/" + fileStem + "-provider.yaml" }

// installedFiles returns the files that install itself may write.
func (l layout) installedFiles() []string {
	var paths []string
	for _, unit := range l.units {
		paths = append(paths, dropInPath(unit))
	}
	if l.configFile != "" {
		paths = append(paths, l.providerFile())
	}
	return paths
}

func dropInPath(unit string) string {
	return "/etc/systemd/system/" + unit + ".d/" + fileStem + ".conf"
}
