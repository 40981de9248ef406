package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// invoke runs a command in this process. Leading NAME=value arguments go into the environment.
func invoke(t *testing.T, args ...string) (status int, stdout, stderr string) {
	t.Helper()
	for _, name := range []string{"AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_ENDPOINT_URL"} {
		t.Setenv(name, "http://127.0.0.1:1")
	}
	for _, name := range []string{"NODE_NAME", "KUBECONFIG", "KUBERNETES_SERVICE_HOST"} {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_ACCESS_KEY_ID", "AKIATEST")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	for strings.Contains(args[0], "=") {
		name, value, _ := strings.Cut(args[0], "=")
		t.Setenv(name, value)
		args = args[1:]
	}
	var out, errOut strings.Builder
	root := newRootCommand()
	root.SetOut(&out)
	root.SetErr(&errOut)
	return execute(t.Context(), root, args), out.String(), errOut.String()
}

func TestExitStatusAndReason(t *testing.T) {
	for _, tc := range []struct {
		line   string
		status int
		reason string
	}{
		{"resolv", exitUsage, "resolve"},
		{"resolve --nope", exitUsage, "--nope"},
		{"resolve extra", exitUsage, "extra"},
		{"resolve --output yaml", exitUsage, "text, json, env, k3s, nodeadm"},
		{"NODE_AGENT_NODE_IP=eth0 resolve", exitUsage, `NODE_AGENT_NODE_IP: invalid argument "eth0"`},
		{"resolve --exclude-cidr 10.0.1.8/24", exitUsage, "10.0.1.0/24 for the range"},
		{"resolve --cloud none --interface eni-1", exitUsage, "needs IMDS"},
		{"resolve --fallback", exitUsage, "needs --write"},
		{"resolve --write /", exitFailed, "not a regular file"},
		{"resolve", exitFailed, "--cloud none"},
		{"install --node-ip IPv4", exitUsage, `"for" not set`},
		{"install --for k3s --dry-run", exitUsage, "must name the cluster's families"},
		{"install --for k3s --dry-run --node-ip auto", exitUsage, "must name the cluster's families"},
		{"install --for k3s --node-ip IPv4 --root /no/such/place", exitUsage, "not a directory"},
		{"run", exitUsage, "--node-name"},
		{"run --roles leader --leader-node-selector a=b", exitUsage, "--node-name"},
		{"run --roles worker", exitUsage, `role "worker": use one of node, leader`},
		{"NODE_NAME=a run --leader-node-selector a=(", exitUsage, "--leader-node-selector"},
		{"NODE_NAME=a run --resync-period 0s", exitUsage, "too short"},
		{"NODE_NAME=a run --listen-address 10270", exitUsage, ":PORT"},
		{"NODE_NAME=a run --cloud none --source-dest-check disabled", exitUsage, "needs an ENI"},
		{"NODE_NAME=a run", exitFailed, "--kubeconfig"},
	} {
		t.Run(tc.line, func(t *testing.T) {
			status, stdout, stderr := invoke(t, strings.Fields(tc.line)...)
			if status != tc.status || stdout != "" || !strings.Contains(stderr, tc.reason) {
				t.Errorf("got status %d, output %q and reason %q; want %d and %q", status, stdout, stderr, tc.status, tc.reason)
			}
		})
	}
}

func TestFlagBeatsItsVariable(t *testing.T) {
	_, stdout, _ := invoke(t, "NODE_AGENT_OUTPUT= 'JSON'\r", "version")
	var got build
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || got.Version == "" || !strings.HasPrefix(got.Go, "go1.") {
		t.Errorf("the variable gave %q, %v", stdout, err)
	}
	if _, stdout, _ := invoke(t, "version", "--output=text"); !strings.HasPrefix(stdout, "node-agent ") {
		t.Errorf("the flag gave %q", stdout)
	}
}

func TestInstallAndUninstallInAnImage(t *testing.T) {
	root := t.TempDir()
	if err := os.WriteFile(filepath.Join(root, "node-agent"), nil, 0o755); err != nil {
		t.Fatal(err)
	}
	install := []string{"install", "--for=RKE2", "--node-ip=ipv6, ipv4", "--interface=ens6", "--exclude-cidr=fd00::/8", "--root", root, "--binary=/node-agent"}
	const dropIn = "/etc/systemd/system/rke2-agent.service.d/zz-node-agent.conf"
	for _, step := range []struct {
		args    []string
		want    string
		entries int
	}{
		{append(install, "--dry-run"), "ExecStartPre=/node-agent resolve --node-ip=IPv6,IPv4 --interface=ens6 --exclude-cidr=fd00::/8 --wait", 1},
		{install, "Wrote " + dropIn, 2},
		{install, "Nothing to change", 2},
		{[]string{"uninstall", "--root", root, "--for=k3s"}, "Nothing to change", 2},
		{[]string{"uninstall", "--root", root, "--dry-run"}, "Would remove " + dropIn, 2},
		{[]string{"uninstall", "--root", root}, "Removed " + dropIn, 1},
	} {
		status, stdout, stderr := invoke(t, step.args...)
		entries, _ := os.ReadDir(root)
		if status != exitDone || !strings.Contains(stdout, step.want) || len(entries) != step.entries {
			t.Fatalf("%q: status %d, root holds %v:\n%s%s", step.args, status, entries, stdout, stderr)
		}
	}
}
