package kubelet

import "path"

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

// Our files start with zz- because drop-ins are read in the order of their names, and the last one
// wins. The usual 99- would sort before names such as override.conf.
const (
	fileStem     = "zz-node-agent"
	dropInName   = fileStem + ".conf"
	pairName     = fileStem + ".yaml"
	providerName = fileStem + "-provider.yaml"
)

const (
	dropInRoot  = "/etc/systemd/system"
	kubeletUnit = "kubelet.service"
	nodeadmUnit = "nodeadm-run.service"
	envPairFile = "/var/lib/node-agent/node-ip.env"
	// nodeadmPairFile is where the first release put the pair, from a drop-in of
	// nodeadmUnit. A file there makes nodeadm write the kubelet's configuration
	// again, over what the user's boot script has changed.
	nodeadmPairFile = "/etc/eks/nodeadm.d/" + pairName
)

// isRancher reports whether d starts the kubelet itself and takes the pair from
// a configuration file. The others run the kubelet as a unit.
func (d Distribution) isRancher() bool { return d == K3s || d == RKE2 }

// units returns the usual names of the units that start the kubelet.
func (d Distribution) units() []string {
	switch d {
	case K3s:
		return []string{"k3s.service", "k3s-agent.service"}
	case RKE2:
		return []string{"rke2-server.service", "rke2-agent.service"}
	default:
		return []string{kubeletUnit}
	}
}

func (d Distribution) format() Format {
	if d.isRancher() {
		return K3sConfig
	}
	return Env
}

// defaultConfigFile returns the file that k3s or RKE2 reads unless it is told another.
func (d Distribution) defaultConfigFile() string {
	return "/etc/rancher/" + string(d) + "/config.yaml"
}

// providerConfig makes k3s or RKE2 leave the Node to an external cloud provider. It avoids RKE2's
// cloud-provider-name for three reasons: RKE2 refuses it together with node-external-ip; it would
// replace the value "aws", which decides the Node's name; and from 1.36 it no longer turns RKE2's
// own cloud controller off. An RKE2 agent ignores disable-cloud-controller.
func (d Distribution) providerConfig() string {
	const external = "kubelet-arg+:\n  - \"cloud-provider=external\"\n"
	if d == RKE2 {
		return external + "disable-cloud-controller: true\n"
	}
	return external
}

func dropInPath(unit string) string { return path.Join(dropInRoot, unit+".d", dropInName) }

func pairFileOf(configFile string) string { return path.Join(configFile+".d", pairName) }

func providerFileBeside(pairFile string) string { return path.Join(path.Dir(pairFile), providerName) }
