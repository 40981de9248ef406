package kubelet_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dualstack-agent/node-agent/internal/host/kubelet"
)

const (
	k3sDir       = k3sUnit + ".d/"
	rke2Config   = "/etc/rancher/rke2/config.yaml"
	rke2Unit     = "/usr/lib/systemd/system/rke2-server.service"
	kubeadmFlags = "/var/lib/kubelet/kubeadm-flags.env"
	nodeadmFlags = "/etc/eks/kubelet/environment"
	etcdConfig   = "initial-advertise-peer-urls: https://10.0.1.8:2380\n"
)

// unitWith returns a unit or a drop-in with those lines.
func unitWith(lines ...string) string { return "[Service]\n" + strings.Join(lines, "\n") + "\n" }

// k3sServer returns the unit of a k3s server with those arguments and further lines.
func k3sServer(args string, lines ...string) string {
	return unitWith(append(lines, "ExecStart=/usr/bin/k3s server "+args)...)
}

// eks adds what an EKS image has to more.
func eks(more files) files {
	more["/etc/systemd/system/kubelet.service"] = unitWith("EnvironmentFile="+nodeadmFlags, "ExecStart=/usr/bin/kubelet $NODEADM_KUBELET_ARGS", "Restart=on-failure")
	more[kubeletDir+"10-kubeadm.conf"] = ""
	return more
}

func TestEtcdIsFoundWhereverTheHostKeepsIt(t *testing.T) {
	const member = "/data/k3s/server/db/etcd/config"
	for name, tc := range map[string]struct {
		d     kubelet.Distribution
		files files
	}{
		"the key":                {kubelet.K3s, files{k3sConfig: "data-dir: /data/k3s"}},
		"the short key":          {kubelet.K3s, files{k3sConfig: "d: '/data/k3s/' # moved"}},
		"the last file's key":    {kubelet.K3s, files{k3sConfig: "data-dir: /old", k3sConfig + ".d/10.YML": "data-dir: /data/k3s"}},
		"the flag":               {kubelet.K3s, files{k3sConfig: "data-dir: /old", k3sUnit: k3sServer("'--data-dir' \\\n '/data/k3s'")}},
		"the flag with one dash": {kubelet.K3s, files{k3sUnit: k3sServer("-data-dir=/data/k3s")}},
		"the short flag":         {kubelet.K3s, files{k3sUnit: k3sServer("--cluster-init -d /data/k3s")}},
		"a relative path":        {kubelet.K3s, files{k3sUnit: k3sServer("-d k3s", "WorkingDirectory=-/data")}},
		"a specifier":            {kubelet.K3s, files{k3sUnit: k3sServer("-d /data/%N")}},
		"the variable":           {kubelet.K3s, files{k3sUnit: k3sServer("-d /old", `Environment=A=b "K3S_DATA_DIR=/data/k3s"`)}},
		"a variable's words":     {kubelet.K3s, files{k3sUnit: k3sServer("$ARGS", "EnvironmentFile=/k3s.env"), "/k3s.env": "ARGS=\"--debug \\\n -d /data/k3s\"\n"}},
		"a variable in a word":   {kubelet.K3s, files{k3sUnit: k3sServer("-d ${DISK}/k3s", "Environment=DISK=/data")}},
		"another config file":    {kubelet.K3s, files{k3sUnit: k3sServer("-c /srv/k3s.yaml"), "/srv/k3s.yaml": "data-dir: /data/k3s"}},
		"a unit of another name": {kubelet.K3s, files{"/etc/systemd/system/k3s-prod.service": k3sServer("-d /data/k3s")}},
		"a drop-in for all of RKE2": {kubelet.RKE2, files{
			"/etc/systemd/system/rke2-.service.d/a.conf": unitWith("EnvironmentFile=-/etc/default/%N"), "/etc/default/rke2-server": "RKE2_DATA_DIR=/data/k3s",
		}},
		"the kubelet's flag":   {kubelet.Kubeadm, files{"/etc/default/kubelet": "KUBELET_EXTRA_ARGS=--pod-manifest-path /data/pods"}},
		"the kubelet's config": {kubelet.Kubeadm, files{"/var/lib/kubelet/config.yaml": "staticPodPath: /data/pods"}},
		"the kubelet's config directory": {kubelet.Kubeadm, files{
			kubeadmFlags: "KUBELET_KUBEADM_ARGS=--config-dir=/etc/kubelet.d", "/etc/kubelet.d/10.conf": "staticPodPath: /data/pods",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			tc.files[member], tc.files["/data/pods/etcd.yaml"] = etcdConfig, testdata("etcd.yaml")
			i := newImage(t, tc.files)
			if _, err := i.PlanInstall(request(tc.d, "IPv4,IPv6")); err == nil || !strings.Contains(err.Error(), "use --node-ip 10.0.1.8,IPv6") {
				t.Errorf("got %v", err)
			}
			i.apply(i.PlanInstall(request(tc.d, "10.0.1.8,IPv6")))
		})
	}
}

func TestPairGoesWhereK3sReadsItsConfiguration(t *testing.T) {
	withFile := func(text string) files {
		return files{k3sUnit: k3sServer("", "EnvironmentFile=-/etc/k3s/*.env", "Environment=K3S_CONFIG_FILE=/loses.yaml"), "/etc/k3s/a.env": text}
	}
	for name, tc := range map[string]struct {
		files  files
		config string
	}{
		"the flag":                    {files{k3sUnit: k3sServer("--config /srv/k3s.yaml")}, "/srv/k3s.yaml"},
		"the first of two flags":      {files{k3sUnit: k3sServer("-c=/srv/k3s.yaml --config /b.yaml")}, "/srv/k3s.yaml"},
		"a path with a space":         {files{k3sUnit: k3sServer(`-c "/srv/my k3s/k3s.yaml"`)}, "/srv/my k3s/k3s.yaml"},
		"a drop-in's command":         {files{k3sDir + "override.conf": k3sServer("-c /srv/k3s.yaml", "ExecStart=")}, "/srv/k3s.yaml"},
		"the variable":                {files{k3sUnit: k3sServer("-c /b.yaml", "Environment=K3S_CONFIG_FILE=/srv/k3s.yaml")}, "/srv/k3s.yaml"},
		"not one that is reset":       {files{k3sUnit: k3sServer("", "Environment=K3S_CONFIG_FILE=/b.yaml", "Environment=")}, k3sConfig},
		"not one that is unset":       {files{k3sUnit: k3sServer("", "UnsetEnvironment=K3S_CONFIG_FILE", "Environment=K3S_CONFIG_FILE=/b.yaml")}, k3sConfig},
		"an environment file":         {withFile("# it's moved\r\n K3S_CONFIG_FILE = '/srv/k3s.yaml' \r\n"), "/srv/k3s.yaml"},
		"its last line":               {withFile("K3S_CONFIG_FILE=/b.yaml\nK3S_CONFIG_FILE=/srv/\\\nk3s.yaml  "), "/srv/k3s.yaml"},
		"not after a byte order mark": {withFile("\ufeffK3S_CONFIG_FILE=/a\n"), "/loses.yaml"},
		"not from a relative file":    {files{k3sUnit: k3sServer("", "EnvironmentFile=k3s.env"), "/k3s.env": "K3S_CONFIG_FILE=/a"}, k3sConfig},
		"not what systemd skips":      {withFile("export K3S_CONFIG_FILE=/a\n;K3S_CONFIG_FILE=/b\nKEY='\nK3S_CONFIG_FILE=/c\n'"), "/loses.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			i := newImage(t, tc.files)
			i.must(os.Remove(filepath.Join(i.root, "/etc/systemd/system/k3s-agent.service")))
			before := i.tree()
			r := request(kubelet.K3s, "IPv4,IPv6")
			r.ExternalCloudProvider = true
			i.apply(i.PlanInstall(r))
			if got := must(i.Installation()).PairFile; got != tc.config+".d/zz-node-agent.yaml" {
				t.Errorf("the pair goes to %s", got)
			}
			i.boot(kubelet.K3sConfig)
			for path, content := range i.tree() {
				if strings.HasSuffix(path, ".yaml") && content != before[path] && !strings.HasPrefix(path, tc.config+".d/") {
					t.Errorf("k3s never reads %s", path)
				}
			}
			i.apply(i.PlanUninstall(kubelet.K3s))
			if diff := cmp.Diff(before, i.tree()); diff != "" {
				t.Errorf("uninstall left (-before +after):\n%s", diff)
			}
		})
	}
}

func TestUnitOfAnotherNameIsServed(t *testing.T) {
	i := newImage(t, files{
		"/etc/systemd/system/k3s-prod.service":   k3sServer(""),
		"/etc/systemd/system/k3s-backup.service": unitWith("ExecStart=/usr/bin/k3s etcd-snapshot save"),
	})
	before := i.tree()
	i.apply(i.PlanInstall(request(kubelet.K3s, "IPv4")))
	if tree := i.tree(); tree["/etc/systemd/system/k3s-prod.service.d/zz-node-agent.conf"] == "" || tree["/etc/systemd/system/k3s-backup.service.d/zz-node-agent.conf"] != "" {
		t.Errorf("install added:\n%s", cmp.Diff(before, tree))
	}
	i.apply(i.PlanUninstall(kubelet.K3s))
	if diff := cmp.Diff(before, i.tree()); diff != "" {
		t.Errorf("uninstall left (-before +after):\n%s", diff)
	}
}

func TestInstallJudgesWhatTheHostStartsWith(t *testing.T) {
	const dual = "10.42.0.0/16,2001:db8:42::/56"
	for name, tc := range map[string]struct {
		d             kubelet.Distribution
		files         files
		refusal, note string
	}{
		"kubelet-arg on the command line": {d: kubelet.K3s, files: files{k3sUnit: k3sServer("--kubelet-arg=node-ip=10.0.1.8")}, refusal: "beats the pair"},
		"the same with dashes":            {d: kubelet.K3s, files: files{k3sUnit: k3sServer("-kubelet-arg --node-ip=10.0.1.8")}, refusal: "beats the pair"},
		"the same from a variable": {d: kubelet.K3s, refusal: "/etc/default/k3s", files: files{
			k3sUnit: k3sServer("$ARGS", "EnvironmentFile=-/etc/default/%N"), "/etc/default/k3s": "ARGS=--kubelet-arg node-ip+=10.0.1.8",
		}},
		"not another kubelet-arg":      {d: kubelet.K3s, files: files{k3sUnit: k3sServer("--kubelet-arg=max-pods=50 --kube-proxy-arg --cluster-cidr=10.0.0.0/8")}},
		"node-ip with one dash":        {d: kubelet.K3s, files: files{k3sUnit: k3sServer("-node-ip=10.0.1.8")}, refusal: "beats the pair"},
		"a later file that adds one":   {d: kubelet.K3s, files: files{k3sConfig + ".d/zzz.YAML": "kubelet-arg+: node-ip=10.0.1.8"}, refusal: "would undo the pair"},
		"a later file that drops ours": {d: kubelet.K3s, files: files{k3sConfig + ".d/zzz.yaml": "kubelet-arg: []"}, refusal: "would undo the pair"},
		"not one that adds another":    {d: kubelet.K3s, files: files{k3sConfig + ".d/zzz.yaml": "kubelet-arg+: [v=2]", k3sConfig + ".d/dir.yaml/x": ""}},
		"the short key":                {d: kubelet.K3s, files: files{k3sConfig: "i: 10.0.1.8"}, refusal: "spell it node-ip"},
		"an underscore":                {d: kubelet.K3s, files: files{k3sConfig: "kubelet-arg: [node_ip=10.0.1.8]"}, refusal: "spell it node-ip"},
		"an earlier kubelet-arg":       {d: kubelet.K3s, files: files{k3sConfig: "kubelet-arg: [--node-ip=10.0.1.8]"}, note: `"10.0.1.8" in ` + k3sConfig + " no longer counts"},
		"another provider":             {d: kubelet.K3s, files: files{k3sUnit: k3sServer("--kubelet-arg cloud-provider=")}, refusal: "beats --external-cloud-provider"},
		"a URL":                        {d: kubelet.K3s, files: files{k3sUnit: k3sServer("-c https://example.com/k3s.yaml")}, refusal: "not a file"},
		"a file that a boot removes":   {d: kubelet.K3s, files: files{k3sUnit: k3sServer("-c /run/k3s.yaml")}, refusal: "does not outlast"},
		"an unknown specifier":         {d: kubelet.K3s, files: files{k3sUnit: k3sServer("-c /srv/%H.yaml")}, refusal: "/srv/%H.yaml"},
		"a comment that is no comment": {d: kubelet.K3s, refusal: `"/srv/k3s.yaml # moved"`, files: files{
			k3sUnit: k3sServer("", "EnvironmentFile=/k3s.env"), "/k3s.env": "K3S_CONFIG_FILE=/srv/k3s.yaml # moved",
		}},
		"a shell":                      {d: kubelet.K3s, files: files{k3sUnit: unitWith("ExecStart=/bin/sh -c 'k3s server -d /data'")}, refusal: "cannot be known"},
		"ranges that add up":           {d: kubelet.K3s, files: files{k3sConfig: "cluster-cidr: 10.42.0.0/16", k3sUnit: k3sServer("--cluster-cidr 2001:db8:42::/56")}},
		"ranges in a variable":         {d: kubelet.K3s, files: files{k3sUnit: k3sServer("--cluster-cidr ${PODS}", "Environment=PODS=2001:db8:42::/56")}, refusal: "use --node-ip IPv6"},
		"not ranges that nobody reads": {d: kubelet.K3s, files: files{k3sConfig: "Cluster-CIDR: 10.42.0.0/16", k3sUnit: k3sServer("--cluster-cidr " + dual)}},
		"k3s's own controller":         {d: kubelet.K3s, files: files{k3sUnit: k3sServer("")}, note: "disable-cloud-controller: true"},
		"RKE2's own controller":        {d: kubelet.RKE2, files: files{rke2Config: "disable-cloud-controller: false"}, refusal: "disable-cloud-controller"},
		"RKE2's external address":      {d: kubelet.RKE2, files: files{rke2Config: "node-external-ip: 203.0.113.7"}, note: "node-external-ip"},

		"a later drop-in that drops resolve":  {d: kubelet.K3s, files: files{k3sDir + "zzz.conf": unitWith("ExecStartPre=")}, refusal: "zzz.conf empties ExecStartPre"},
		"a later drop-in that drops the file": {d: kubelet.Kubeadm, files: files{"/etc/systemd/system/service.d/zzz.conf": unitWith("EnvironmentFile=")}, refusal: "zzz.conf empties EnvironmentFile"},
		"a command without expansion":         {d: kubelet.Kubeadm, files: files{kubeletDir + "20.conf": unitWith("ExecStart=", "ExecStart=:/usr/bin/kubelet")}, refusal: "cannot be added safely"},
		"kubeadm's node-ip":                   {d: kubelet.Kubeadm, files: files{kubeadmFlags: `KUBELET_KUBEADM_ARGS="--v=2 --node-ip=10.0.1.8"`}, note: `"10.0.1.8" in ` + kubeadmFlags + " no longer counts"},
		"the user's node-ip":                  {d: kubelet.Kubeadm, files: files{"/etc/default/kubelet": "KUBELET_EXTRA_ARGS=--node_ip 10.0.1.8"}, note: "use --node-ip 10.0.1.8,IPv6"},
		"two families on EKS":                 {d: kubelet.Nodeadm, files: eks(files{}), note: "stays tainted"},
	} {
		t.Run(name, func(t *testing.T) {
			r := request(tc.d, "IPv4,IPv6")
			r.ExternalCloudProvider = true
			plan, err := newImage(t, tc.files).PlanInstall(r)
			if (err == nil) != (tc.refusal == "") || err != nil && !strings.Contains(err.Error(), tc.refusal) {
				t.Errorf("got %v, want %q", err, tc.refusal)
			}
			if !strings.Contains(strings.Join(plan.Notes, "\n"), tc.note) {
				t.Errorf("the notes %q lack %q", plan.Notes, tc.note)
			}
		})
	}
}

func TestNodeadmRefusesAPairWithoutTheClustersFamily(t *testing.T) {
	i := newImage(t, eks(files{nodeadmFlags: "NODEADM_KUBELET_ARGS=--cloud-provider=external --node-ip=2001:db8:1::4"}))
	if _, err := i.PlanInstall(request(kubelet.Nodeadm, "IPv4")); err == nil || !strings.Contains(err.Error(), "use --node-ip IPv6") {
		t.Errorf("got %v", err)
	}
}

func TestBinaryMustOutlastABoot(t *testing.T) {
	i := newImage(t, files{"/tmp/node-agent": "", "/var/tmp/x/node-agent": "", "/run/node-agent": "", "/tmpl/node-agent": ""})
	i.must(os.Symlink("/tmp/node-agent", filepath.Join(i.root, "usr/bin/linked")))
	for path, refused := range map[string]bool{
		"/tmp/node-agent": true, "/usr/../var/tmp/x/node-agent": true, "/run/node-agent": true, "/usr/bin/linked": true, "/tmpl/node-agent": false,
	} {
		r := request(kubelet.Kubeadm, "IPv4")
		r.Binary = path
		if _, err := i.PlanInstall(r); (err != nil) != refused || refused && !strings.Contains(err.Error(), "does not outlast") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestRKE2KeepsItsOwnProviderName(t *testing.T) {
	i := newImage(t, files{rke2Config: "cloud-provider-name: aws"})
	r := request(kubelet.RKE2, "IPv4")
	r.ExternalCloudProvider = true
	i.apply(i.PlanInstall(r))
	got := i.tree()[rke2Config+".d/zz-node-agent-provider.yaml"]
	if strings.Contains(got, "cloud-provider-name") || !strings.Contains(got, "\ndisable-cloud-controller: true\n") || !strings.Contains(got, "cloud-provider=external") {
		t.Errorf("the provider file is:\n%s", got)
	}
}
