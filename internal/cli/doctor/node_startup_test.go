package doctor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dualstack-agent/node-agent/internal/host/kubelet"
)

func TestDoctorJudgesTheHostAsInstallWould(t *testing.T) {
	const header = "# Written by node-agent install, and removed by node-agent uninstall.\n"
	// k3s's installer runs after ours, so install has not seen its unit.
	k3s := func(unit, args string) func(*machine) {
		return func(m *machine) {
			m.install(kubelet.K3s)
			m.write("/proc/7/cmdline", "/usr/local/bin/k3s\x00server\x00")
			m.write("/etc/rancher/k3s/config.yaml.d/zz-node-agent.yaml", "node-ip: "+machinePair+"\n")
			m.write("/etc/systemd/system/"+unit, "[Service]\nExecStart=/usr/local/bin/k3s server "+args+"\n")
			m.write("/data/server/db/etcd/config", "advertise-client-urls: https://10.0.1.8:2379\n")
		}
	}
	for name, tc := range map[string]struct {
		change func(*machine)
		level  Level
		says   string
	}{
		"nothing amiss":       {k3s("k3s.service", ""), LevelOK, "the node-ip in"},
		"another config file": {k3s("k3s.service", "--config /srv/k3s.yaml"), LevelProblem, "/srv/k3s.yaml"},
		"a flag that wins":    {k3s("k3s.service", "--kubelet-arg=node-ip=10.0.1.8"), LevelProblem, "beats the pair"},
		"another unit":        {k3s("k3s-prod.service", ""), LevelProblem, "k3s-prod.service"},
		"etcd elsewhere":      {k3s("k3s.service", "-d /data"), LevelProblem, "etcd at 10.0.1.8"},
		"the program has gone": {func(m *machine) {
			k3s("k3s.service", "")(m)
			m.must(os.Remove(filepath.Join(m.root, "bin/node-agent")))
		}, LevelProblem, "no such program"},
		"a file in nodeadm.d": {func(m *machine) {
			m.write("/bin/node-agent", "")
			m.write(kubeletUnit, "[Service]\nExecStart=/usr/bin/kubelet\n")
			m.write("/etc/systemd/system/nodeadm-run.service", "[Service]\nExecStart=/usr/bin/nodeadm init\n")
			m.write("/etc/systemd/system/nodeadm-run.service.d/zz-node-agent.conf", header+
				"[Service]\nExecStartPre=/bin/node-agent resolve --node-ip=IPv4,IPv6 --output=nodeadm --write=/etc/eks/nodeadm.d/zz-node-agent.yaml\n")
			m.write("/etc/eks/nodeadm.d/zz-node-agent.yaml", `spec: {kubelet: {flags: ["--node-ip=`+machinePair+`"]}}`)
		}, LevelWarning, "configuration again"},
		"RKE2's earlier provider file": {func(m *machine) {
			m.install(kubelet.RKE2)
			m.write("/etc/rancher/rke2/config.yaml.d/zz-node-agent-provider.yaml", header+"cloud-provider-name: external\n")
			m.write("/etc/rancher/rke2/config.yaml.d/zz-node-agent.yaml", "node-ip: "+machinePair+"\n")
		}, LevelWarning, "1.36"},
		"a secondary address": {func(m *machine) {
			m.link.Addresses[0].IP = m.instance.ENIs[0].IPv4s[1]
			m.runKubelet("--node_ip=10.0.1.5,2001:db8::4")
		}, LevelWarning, "nftables"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			tc.change(m)
			findings := m.findings()
			if findings[0].Level != tc.level || !slices.ContainsFunc(findings, func(f Finding) bool { return f.Level == tc.level && strings.Contains(f.Message, tc.says) }) {
				t.Errorf("want at worst a finding of level %s, with %q; got %+v", tc.level, tc.says, findings)
			}
		})
	}
}
