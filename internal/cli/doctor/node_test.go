package doctor

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dualstack-agent/node-agent/internal/host/kubelet"
	"github.com/dualstack-agent/node-agent/internal/host/node"
	"github.com/dualstack-agent/node-agent/pkg/imds"
	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// machine is a healthy dual-stack node, until a test breaks it.
type machine struct {
	t        *testing.T
	root     string
	instance imds.Instance
	link     nodeip.Link
	readErr  error
	nodeIP   string
}

const (
	machinePair = "10.0.1.4,2001:db8::4"
	kubeletUnit = "/lib/systemd/system/kubelet.service"
)

func newMachine(t *testing.T) *machine {
	mac := net.HardwareAddr{2, 0, 0, 0, 0, 1}
	v4, v6 := netip.MustParseAddr("10.0.1.4"), netip.MustParseAddr("2001:db8::4")
	m := &machine{
		t: t, root: t.TempDir(),
		instance: imds.Instance{
			Identity: imds.Identity{InstanceID: "i-1", Zone: "eu-west-1a"},
			ENIs:     []imds.ENI{{ID: "eni-1", MAC: mac, Primary: true, IPv4s: []netip.Addr{v4, v4.Next()}, IPv6s: []netip.Addr{v6}}},
		},
		link: nodeip.Link{Name: "eth0", MAC: mac, Addresses: []nodeip.Address{{IP: v4}, {IP: v6}}},
	}
	m.runKubelet("--node-ip=10.9.9.9", "--node-ip", machinePair)
	return m
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) write(path, content string) {
	path = filepath.Join(m.root, path)
	m.must(os.MkdirAll(filepath.Dir(path), 0o755))
	m.must(os.WriteFile(path, []byte(content), 0o755))
}

func (m *machine) runKubelet(args ...string) {
	m.write("/proc/7/cmdline", "/usr/bin/kubelet\x00"+strings.Join(args, "\x00")+"\x00")
}

func (m *machine) host() kubelet.Host {
	host, err := kubelet.NewHost(m.root)
	m.must(err)
	return host
}

func (m *machine) install(d kubelet.Distribution) {
	m.write("/bin/node-agent", "")
	m.write(kubeletUnit, "[Service]\nExecStart=/usr/bin/kubelet\n")
	plan, err := m.host().PlanInstall(kubelet.Request{Distribution: d, Binary: "/bin/node-agent"})
	m.must(err)
	for _, change := range plan.Changes {
		m.must(m.host().Apply(change))
	}
}

func (m *machine) findings() []Finding {
	spec, err := nodeip.ParseSpec(m.nodeIP)
	m.must(err)
	read := func(context.Context) (node.Facts, error) {
		return node.NewFacts(m.instance, []nodeip.Link{m.link}), m.readErr
	}
	ctx := m.t.Context()
	return Run(ctx, Node{Read: read, Policy: nodeip.Policy{Spec: spec}, Host: m.host()}.Checks(ctx)).Findings
}

func TestHealthyNodePassesEveryCheck(t *testing.T) {
	m := newMachine(t)
	m.install(kubelet.Kubeadm)
	m.write("/var/lib/node-agent/node-ip.env", "KUBELET_NODE_IP="+machinePair+"\n")
	findings := m.findings()
	if len(findings) != 4 || findings[0].Level != LevelOK {
		t.Errorf("want four findings that are ok, got %+v", findings)
	}
}

func TestNodeChecksFail(t *testing.T) {
	for _, tc := range []struct {
		name    string
		breakIt func(*machine)
		check   string
		level   Level
		says    string
	}{
		{"IMDS is off", func(m *machine) { m.readErr = fmt.Errorf("%w: 403", imds.ErrUnavailable) }, "imds", LevelProblem, "403"},
		{"no DHCPv6", func(m *machine) { m.link.Addresses = m.link.Addresses[:1] }, "addresses", LevelProblem, "2001:db8::4 for eni-1, but it is not on the host's link"},
		{"duplicate", func(m *machine) { m.link.Addresses[1].State = nodeip.Duplicate }, "addresses", LevelProblem, "duplicate"},
		{"unassigned address", func(m *machine) { m.instance.ENIs[0].IPv6s = nil }, "addresses", LevelWarning, "holds 2001:db8::4"},
		{"impossible term", func(m *machine) { m.nodeIP = "10.0.9.0/24" }, "pair", LevelProblem, "10.0.9.0/24"},
		{"no flag", func(m *machine) { m.runKubelet("--v=2") }, "kubelet-flag", LevelProblem, "without --node-ip"},
		{"keyword in the flag", func(m *machine) { m.runKubelet("--node-ip=IPv4,IPv6") }, "kubelet-flag", LevelProblem, "not one address"},
		{"wildcard in the flag", func(m *machine) { m.runKubelet("--node-ip=::") }, "kubelet-flag", LevelProblem, "not one address"},
		{"another host's pair", func(m *machine) { m.runKubelet("--node-ip=10.0.1.99") }, "kubelet-flag", LevelProblem, "does not have"},
		{"half the pair", func(m *machine) { m.runKubelet("--node-ip=10.0.1.4") }, "kubelet-flag", LevelWarning, "both families"},
		{"wrong order", func(m *machine) { m.nodeIP = "IPv6,IPv4" }, "kubelet-flag", LevelProblem, "would not choose"},
		{"unit never ran", func(m *machine) { m.install(kubelet.Kubeadm) }, "kubelet-flag", LevelProblem, "holds no pair"},
		{"kubelet not restarted", func(m *machine) {
			m.install(kubelet.Kubeadm)
			m.write("/var/lib/node-agent/node-ip.env", "KUBELET_NODE_IP=2001:db8::4,10.0.1.4\n")
		}, "kubelet-flag", LevelProblem, "holds 2001:db8::4,10.0.1.4"},
		{"unit changed since install", func(m *machine) {
			m.install(kubelet.Kubeadm)
			m.write(kubeletUnit, "[Service]\nExecStart=/usr/bin/kubelet --v=4\n")
		}, "kubelet-flag", LevelProblem, kubeletUnit + " has changed"},
		{"k3s with an old pair", func(m *machine) {
			m.install(kubelet.K3s)
			m.write("/proc/7/cmdline", "/usr/local/bin/k3s\x00agent\x00")
			m.write("/etc/rancher/k3s/config.yaml.d/zz-node-agent.yaml", "node-ip: 10.0.1.99\n")
		}, "kubelet-flag", LevelProblem, "does not have"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			m := newMachine(t)
			tc.breakIt(m)
			findings := m.findings()
			if !slices.ContainsFunc(findings, func(f Finding) bool {
				return f.Check == tc.check && f.Level == tc.level && strings.Contains(f.Message, tc.says) && f.Fix != ""
			}) {
				t.Errorf("want a %s of %s with %q and a fix, got %+v", tc.level, tc.check, tc.says, findings)
			}
		})
	}
}
