package kubelet_test

import (
	"strings"
	"testing"

	"github.com/dualstack-agent/node-agent/internal/host/kubelet"
)

// A shell would take these for comments. To systemd they are ordinary words.
func TestFlagsAfterAHashStillCount(t *testing.T) {
	for name, more := range map[string]files{
		"in the command": {k3sUnit: k3sServer("--token #secret --node-ip 10.0.1.9")},
		"in a variable":  {k3sUnit: k3sServer("$ARGS", "EnvironmentFile=/k3s.env"), "/k3s.env": "ARGS=--token #secret --node-ip 10.0.1.9\n"},
	} {
		_, err := newImage(t, more).PlanInstall(request(kubelet.K3s, "IPv4,IPv6"))
		if err == nil || !strings.Contains(err.Error(), `passes node-ip "10.0.1.9" on the command line`) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// Install must find the pair again, or uninstall would leave it behind.
func TestDropInWithEscapesIsReadBack(t *testing.T) {
	for _, dir := range []string{"/srv/my k3s", "/srv/it's", `/srv/a"b`, "/srv/a$b", "/srv/café"} {
		i := newImage(t, files{k3sUnit: k3sServer("", "EnvironmentFile=/k3s.env"), "/k3s.env": "K3S_CONFIG_FILE=" + dir + "/k3s.yaml\n"})
		i.write("/etc/systemd/system/k3s-agent.service", "")
		i.apply(i.PlanInstall(request(kubelet.K3s, "IPv4,IPv6")))
		if got := must(i.Installation()); got.PairFile != dir+"/k3s.yaml.d/zz-node-agent.yaml" || len(got.Problems) > 0 {
			t.Errorf("%s: got %+v", dir, got)
		}
	}
}
