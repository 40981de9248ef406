package kubelet_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dualstack-agent/node-agent/internal/host/kubelet"
)

// verify has systemd load a unit of the image, and returns its dump of the result.
func (i image) verify(unit string) string {
	i.t.Helper()
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		i.t.Fatal("this test needs systemd-analyze 250 or later: install the package systemd")
	}
	for _, target := range []string{"sysinit", "basic", "shutdown"} {
		i.write("/usr/lib/systemd/system/"+target+".target", "[Unit]\nDefaultDependencies=no\n")
	}
	// systemd warns of executable units.
	for path := range i.tree() {
		if ext := filepath.Ext(path); ext == ".service" || ext == ".conf" || ext == ".target" {
			i.must(os.Chmod(filepath.Join(i.root, path), 0o644))
		}
	}
	analyze := func(level string) ([]byte, error) {
		cmd := exec.Command("systemd-analyze", "verify", "--root", i.root, unit)
		cmd.Env = append(os.Environ(), "SYSTEMD_LOG_LEVEL="+level)
		return cmd.CombinedOutput()
	}
	if complaints, err := analyze("warning"); err != nil || strings.Contains(string(complaints), unit) {
		i.t.Fatalf("systemd-analyze verify %s: %v\n%s", unit, err, complaints)
	}
	return string(must(analyze("debug")))
}

func all(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestSystemdAcceptsEveryUnit(t *testing.T) {
	for unit, tc := range map[string]struct {
		d    kubelet.Distribution
		args string
	}{
		"kubelet.service":     {kubelet.Kubeadm, "--output=env --write=/var/lib/node-agent/node-ip.env"},
		"k3s.service":         {kubelet.K3s, "--output=k3s --write=/etc/rancher/k3s/config.yaml.d/zz-node-agent.yaml"},
		"k3s-agent.service":   {kubelet.K3s, "--output=k3s --write=/etc/rancher/k3s/config.yaml.d/zz-node-agent.yaml"},
		"rke2-server.service": {kubelet.RKE2, "--output=k3s --write=/etc/rancher/rke2/config.yaml.d/zz-node-agent.yaml"},
		"rke2-agent.service":  {kubelet.RKE2, "--output=k3s --write=/etc/rancher/rke2/config.yaml.d/zz-node-agent.yaml"},
	} {
		t.Run(unit, func(t *testing.T) {
			i := newImage(t, nil)
			i.apply(i.PlanInstall(request(tc.d, "IPv6,IPv4")))
			dump := i.verify(unit)
			want := binary + " resolve --node-ip=IPv6,IPv4 --wait=60s --fallback " + tc.args
			if got := all(`-> ExecStartPre:\s+Command Line: (.*)`, dump); len(got) != 1 || got[0] != want {
				t.Errorf("systemd would first run %q, want %q", got, want)
			}
			if got := all(`\tRestart: (.*)`, dump); len(got) != 1 || got[0] == "no" {
				t.Errorf("a failure would not be retried: Restart is %q", got)
			}
		})
	}
}

func TestOddCharactersReachSystemdAsText(t *testing.T) {
	const odd = "/opt/my tools/100%/node-agent"
	i := newImage(t, files{odd: ""})
	r := request(kubelet.Kubeadm, "IPv4")
	r.Binary, r.Environment = odd, []string{"ENDPOINT=http://[fe80::1%25eth0]\nExecStartPre=/bin/false"}
	i.apply(i.PlanInstall(r))
	dump := i.verify("kubelet.service")
	if !strings.Contains(dump, odd) || !strings.Contains(dump, "Environment: "+r.Environment[0]) || strings.Contains(dump, "Command Line: /bin/false") {
		t.Errorf("systemd read:\n%s", dump)
	}
}

// The command and the order of its variables are systemd's own reading. A shell
// expands them, as it treats these files and unquoted variables the same way.
func TestKubeletsCommandLineCarriesThePairAndTheUsersArguments(t *testing.T) {
	const ours = " --node-ip=" + examplePair + " --cloud-provider=external"
	for name, tc := range map[string]struct {
		d     kubelet.Distribution
		files files
		want  string
	}{
		"under nodeadm": {
			kubelet.Nodeadm,
			eks(files{nodeadmFlags: "NODEADM_KUBELET_ARGS='--node-ip=10.0.1.4 --max-pods=110'\n"}),
			"--node-ip=10.0.1.4 --max-pods=110" + ours,
		},
		"as packaged": {
			kubelet.Kubeadm,
			files{"/etc/default/kubelet": "KUBELET_EXTRA_ARGS=\n"},
			"--config=/var/lib/kubelet/config.yaml" + ours,
		},
		"with the user's and kubeadm's arguments": {
			kubelet.Kubeadm,
			files{
				"/etc/default/kubelet":               "KUBELET_EXTRA_ARGS='--max-pods=50 --v=2'\n",
				"/var/lib/kubelet/kubeadm-flags.env": `KUBELET_KUBEADM_ARGS="--node-ip=10.9.9.9"` + "\n",
			},
			"--config=/var/lib/kubelet/config.yaml --node-ip=10.9.9.9 --max-pods=50 --v=2" + ours,
		},
		"with the user's own command": {
			kubelet.Kubeadm,
			files{kubeletDir + "override.conf": "[Service]\r\nExecStart=\r\nExecStart = /usr/bin/kubelet \\\r\n# --v=9 \\\r\n  --max-pods=50 \\\r\n\r\n"},
			"--max-pods=50" + ours,
		},
		"with kubeadm's drop-in replaced": {
			kubelet.Kubeadm,
			files{kubeletDir + "10-kubeadm.conf": ""},
			ours[1:],
		},
	} {
		t.Run(name, func(t *testing.T) {
			i := newImage(t, tc.files)
			r := request(tc.d, "IPv4,IPv6")
			r.ExternalCloudProvider = true
			i.apply(i.PlanInstall(r))
			i.boot(kubelet.Env)

			dump := i.verify("kubelet.service")
			script := all(`\tEnvironment: (.*)`, dump)
			for _, file := range all(`\tEnvironmentFile: -?(.*)`, dump) {
				script = append(script, i.tree()[file])
			}
			commands := all(`-> ExecStart:\s+Command Line: /usr/bin/kubelet(.*)`, dump)
			script = append(script, "echo"+strings.NewReplacer(`"`, "", `\`, "").Replace(strings.Join(commands, "")))
			got := must(exec.Command("sh", "-c", strings.Join(script, "\n")).Output())
			if strings.TrimSpace(string(got)) != tc.want {
				t.Errorf("got  %swant %s", got, tc.want)
			}
		})
	}
}

func TestRestartTouchesOnlyUnitsInUse(t *testing.T) {
	// This systemctl logs its restarts, and knows of two running units.
	dir := t.TempDir()
	script := "#!/bin/sh\ncase \"$*\" in\n'is-active kubelet.service'|'is-active k3s-agent.service') ;;\nrestart*) echo $2 >>\"$0.log\" ;;\n*) exit 3\nesac\n"
	t.Setenv("PATH", dir)
	i := newImage(t, nil)
	i.must(os.WriteFile(filepath.Join(dir, "systemctl"), []byte(script), 0o755))
	for _, d := range []kubelet.Distribution{kubelet.K3s, kubelet.RKE2, kubelet.Nodeadm} {
		i.must(i.Restart(t.Context(), must(i.PlanInstall(request(d, "IPv4"))).Units))
	}
	// Only nodeadm can take back a pair that the first release gave it.
	for path, content := range released(kubelet.Nodeadm) {
		i.write(path, content)
	}
	i.must(i.Restart(t.Context(), must(i.PlanUninstall(kubelet.Nodeadm)).Units))
	const want = "k3s-agent.service\nkubelet.service\nnodeadm-run.service\nkubelet.service\n"
	if got := string(must(os.ReadFile(filepath.Join(dir, "systemctl.log")))); got != want {
		t.Errorf("restarted %q, want %q", got, want)
	}
}
