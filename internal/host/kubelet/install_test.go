package kubelet_test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dualstack-agent/node-agent/internal/host/kubelet"
	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

const (
	binary      = "/usr/local/bin/node-agent"
	kubeletDir  = "/etc/systemd/system/kubelet.service.d/"
	ourDropIn   = kubeletDir + "zz-node-agent.conf"
	k3sConfig   = "/etc/rancher/k3s/config.yaml"
	k3sUnit     = "/etc/systemd/system/k3s.service"
	etcdPod     = "/etc/kubernetes/manifests/etcd.yaml"
	examplePair = "10.0.1.4,2001:db8:1::4"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func testdata(name string) string { return string(must(os.ReadFile(filepath.Join("testdata", name)))) }

// files maps paths in an image to contents.
type files map[string]string

// image is a system on which every distribution is installed.
type image struct {
	kubelet.Host
	t    *testing.T
	root string
}

func newImage(t *testing.T, more files) image {
	root := t.TempDir()
	i := image{must(kubelet.NewHost(root)), t, root}
	unit := func(command string) string { return "[Service]\nExecStart=" + command + "\nRestart=always\n" }
	all := files{
		binary: "", "/usr/bin/kubelet": "", "/usr/bin/k3s": "", "/usr/bin/rke2": "", "/usr/bin/nodeadm": "",
		"/usr/lib/systemd/system/kubelet.service":                   testdata("kubelet.service"),
		"/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf": testdata("10-kubeadm.conf"),
		k3sUnit:                                 unit("/usr/bin/k3s \\\n    server \\\n\t'--disable' \\\n\t'traefik' \\\n"),
		"/etc/systemd/system/k3s-agent.service": unit("/usr/bin/k3s agent"),
		"/usr/lib/systemd/system/rke2-server.service": unit("/usr/bin/rke2 server"),
		"/usr/lib/systemd/system/rke2-agent.service":  unit("/usr/bin/rke2 agent"),
		"/etc/systemd/system/nodeadm-run.service":     "[Service]\nType=oneshot\nExecStart=/usr/bin/nodeadm init --skip config\n",
	}
	maps.Copy(all, more)
	for path, content := range all {
		i.write(path, content)
	}
	return i
}

func (i image) must(err error) {
	i.t.Helper()
	if err != nil {
		i.t.Fatal(err)
	}
}

func (i image) write(path, content string) {
	path = filepath.Join(i.root, path)
	i.must(os.MkdirAll(filepath.Dir(path), 0o755))
	i.must(os.WriteFile(path, []byte(content), 0o755))
}

// tree returns all files and directories.
func (i image) tree() files {
	tree := files{}
	i.must(filepath.WalkDir(i.root, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		tree[strings.TrimPrefix(path, i.root)] = string(content)
		return err
	}))
	return tree
}

func (i image) apply(plan kubelet.Plan, err error) {
	i.t.Helper()
	i.must(err)
	for _, change := range plan.Changes {
		i.must(i.Apply(change))
	}
}

func request(d kubelet.Distribution, nodeIP string) kubelet.Request {
	return kubelet.Request{
		Distribution: d, Spec: must(nodeip.ParseSpec(nodeIP)), Binary: binary, ResolveArgs: []string{"--node-ip=" + nodeIP},
		Resolve: func(nodeip.Pair) (nodeip.Pair, error) { return nodeip.ParsePair(examplePair) },
	}
}

// boot does what the unit's resolve would.
func (i image) boot(format kubelet.Format) {
	i.write(must(i.Installation()).PairFile, string(format.Render(must(nodeip.ParsePair(examplePair)), nil)))
}

func TestInstallIsIdempotentAndUninstallLeavesTheTreeAsItWas(t *testing.T) {
	for _, d := range kubelet.Distributions() {
		t.Run(string(d), func(t *testing.T) {
			i := newImage(t, nil)
			i.must(os.MkdirAll(filepath.Join(i.root, "etc/rancher/k3s/config.yaml.d"), 0o755))
			before := i.tree()
			r := request(d, "IPv4,IPv6")
			i.apply(i.PlanInstall(r))
			plain := i.tree()
			if again := must(i.PlanInstall(r)); len(again.Changes) > 0 {
				t.Errorf("a second install would change %v", again.Changes)
			}
			for path, content := range plain {
				if old, existed := before[path]; existed && old != content || strings.Contains(content, "cloud-provider") {
					t.Errorf("%s became:\n%s", path, content)
				}
			}

			// The external provider comes and goes with its flag.
			external := r
			external.ExternalCloudProvider = true
			i.apply(i.PlanInstall(external))
			if diff := cmp.Diff(plain, i.tree()); !strings.Contains(diff, "external") {
				t.Errorf("asking for an external provider changed only:\n%s", diff)
			}
			i.apply(i.PlanInstall(r))
			if diff := cmp.Diff(plain, i.tree()); diff != "" {
				t.Errorf("no longer asking for it left:\n%s", diff)
			}

			i.apply(i.PlanInstall(external))
			i.boot(kubelet.Text)
			i.apply(i.PlanUninstall(kubelet.Distributions()...))
			if diff := cmp.Diff(before, i.tree()); diff != "" {
				t.Errorf("uninstall left (-before +after):\n%s", diff)
			}
		})
	}
}

func TestUninstallKeepsWhatOthersAdded(t *testing.T) {
	i := newImage(t, nil)
	i.apply(i.PlanInstall(request(kubelet.Kubeadm, "IPv4")))
	i.write(kubeletDir+"override.conf", "[Service]\nNice=1\n")
	i.write("/etc/systemd/system/k3s.service.d/zz-node-agent.conf", "[Service]\n")
	i.apply(i.PlanUninstall(kubelet.Distributions()...))
	tree := i.tree()
	if tree[ourDropIn] != "" || tree[kubeletDir+"override.conf"] == "" || tree["/etc/systemd/system/k3s.service.d/zz-node-agent.conf"] == "" {
		t.Errorf("got %q", tree)
	}
}

func TestLinksInAnImageDoNotLeadOutOfIt(t *testing.T) {
	i, outside := newImage(t, nil), t.TempDir()
	i.must(os.Symlink(outside, filepath.Join(i.root, kubeletDir)))
	i.apply(i.PlanInstall(request(kubelet.Kubeadm, "IPv4")))
	if entries := must(os.ReadDir(outside)); len(entries) > 0 || i.tree()[outside+"/zz-node-agent.conf"] == "" {
		t.Errorf("the drop-in is not at the link's target in the image; outside it are %v", entries)
	}
}

func TestInstallRefuses(t *testing.T) {
	const dual = "10.42.0.0/16,2001:db8:42::/56"
	for _, tc := range []struct {
		name   string
		d      kubelet.Distribution
		nodeIP string
		files  files
		want   string // in the error; empty if there is none
	}{
		{"a later drop-in", kubelet.Kubeadm, "IPv4", files{kubeletDir + "zzz.conf": "[Service]\nExecStart=\nExecStart=/usr/bin/kubelet"}, "zzz.conf sets ExecStart"},
		{"a shell wrapper", kubelet.Kubeadm, "IPv4", files{kubeletDir + "20.conf": "[Service]\nExecStart=\nExecStart=/bin/sh -c 'exec /usr/bin/kubelet'"}, "cannot be added safely"},
		{"no command", kubelet.Kubeadm, "IPv4", files{kubeletDir + "20.conf": "[Service]\nExecStart="}, "install the kubelet first"},
		{"somebody's file in our place", kubelet.Kubeadm, "IPv4", files{ourDropIn: "[Service]\n"}, "did not write it"},
		{"a huge unit", kubelet.Kubeadm, "IPv4", files{kubeletDir + "20.conf": strings.Repeat("#\n", 1<<20)}, "may have 1048576"},

		{"etcd at another address", kubelet.Kubeadm, "IPv4,IPv6", files{etcdPod: testdata("etcd.yaml")}, "would make 10.0.1.4 its primary address; use --node-ip 10.0.1.8,IPv6"},
		{"etcd in another family", kubelet.Kubeadm, "IPv6,IPv4", files{etcdPod: testdata("etcd.yaml")}, "use --node-ip 10.0.1.8,IPv6"},
		{"not the term that keeps it", kubelet.Kubeadm, "10.0.1.8,IPv6", files{etcdPod: testdata("etcd.yaml")}, ""},
		{"not etcd at the same address", kubelet.Kubeadm, "IPv4,IPv6", files{etcdPod: strings.ReplaceAll(testdata("etcd.yaml"), "10.0.1.8", "10.0.1.4")}, ""},
		{"an unreadable etcd pod", kubelet.Kubeadm, "IPv4", files{etcdPod: "spec: ["}, "cannot tell etcd's address"},
		{"RKE2's etcd", kubelet.RKE2, "IPv4", files{"/var/lib/rancher/rke2/server/db/etcd/config": "advertise-client-urls: https://[2001:db8:1::4]:2379\n"}, "use --node-ip 2001:db8:1::4,IPv4"},

		{"too few families", kubelet.K3s, "IPv4", files{k3sConfig: "cluster-cidr: " + dual}, "use --node-ip IPv4,IPv6"},
		{"the wrong order", kubelet.RKE2, "IPv6,IPv4", files{"/etc/rancher/rke2/config.yaml": "cluster-cidr: [" + dual + "]"}, "use --node-ip IPv4,IPv6"},
		{"a file saved on Windows", kubelet.K3s, "IPv4", files{k3sConfig: "\ufeffcluster-cidr: \"10.42.0.0/16, 2001:db8:42::/56\"\r\ntoken: x\r\n"}, "use --node-ip IPv4,IPv6"},
		{"a later file that replaces", kubelet.K3s, "IPv4,IPv6", files{k3sConfig: "cluster-cidr: " + dual, k3sConfig + ".d/a.yml": "cluster-cidr: 10.42.0.0/16"}, "a.yml"},
		{"not a later file that adds", kubelet.K3s, "IPv4,IPv6", files{k3sConfig: "cluster-cidr: 10.42.0.0/16", k3sConfig + ".d/a.yaml": "cluster-cidr+: [2001:db8:42::/56]"}, ""},
		{"the unit's cluster-cidr", kubelet.K3s, "IPv4", files{k3sUnit: "[Service]\nExecStart=/usr/bin/k3s \\\n server \\\n\t'--cluster-cidr=" + dual + "' \\\n\n"}, "k3s.service"},
		{"a bad cluster-cidr", kubelet.K3s, "IPv4", files{k3sConfig: "cluster-cidr: 10.42/16"}, `"10.42/16", which is not a CIDR`},
		{"the unit's node-ip", kubelet.K3s, "IPv4", files{k3sUnit: "[Service]\nExecStart=/usr/bin/k3s server --node-ip 10.0.1.8"}, "beats the pair"},
		{"a later node-ip", kubelet.K3s, "IPv4", files{k3sConfig + ".d/zzz.yaml": "node-ip: 10.0.1.8"}, "would undo the pair"},
		{"not an earlier node-ip", kubelet.K3s, "IPv4", files{k3sConfig: "node-ip: 10.0.1.8"}, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, err := newImage(t, tc.files).PlanInstall(request(tc.d, tc.nodeIP))
			if (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want %q", err, tc.want)
			}
		})
	}
}

func TestEtcdMemberIsRefusedWhenThePairCannotBeKnown(t *testing.T) {
	r := request(kubelet.Kubeadm, "IPv4")
	r.Resolve = func(nodeip.Pair) (nodeip.Pair, error) { return nil, errors.New("IMDS is off") }
	_, err := newImage(t, files{etcdPod: testdata("etcd.yaml")}).PlanInstall(r)
	if err == nil || !strings.Contains(err.Error(), "(IMDS is off); use --node-ip 10.0.1.8") {
		t.Errorf("got %v", err)
	}
}
