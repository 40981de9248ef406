package upgrade

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// The other tests are parallel and so start later, which lets them try a new recording at once.
func TestAReleaseIsRecorded(t *testing.T) {
	if release := os.Getenv("RECORD_RELEASE"); release != "" {
		recordRelease(t, release)
	}
	if releases, err := os.ReadDir("testdata"); len(releases) == 0 {
		t.Fatalf("no release is recorded, so the other tests check nothing: %v", err)
	}
}

// recordRelease runs the code in this checkout, and keeps what it does as that of a release.
func recordRelease(t *testing.T, release string) {
	dir := filepath.Join("testdata", release)
	if _, err := os.Stat(dir); err == nil {
		t.Fatalf("%s exists; remove it first, and only if this checkout is that very release", dir)
	}
	save := func(name string, value any) {
		text, err := yaml.Marshal(value)
		check(t, err)
		writeText(t, filepath.Join(dir, name), "# Recorded from "+release+". Do not edit.\n"+string(text), 0o644)
	}
	for name, script := range scripts {
		save("stories/"+name+".yaml", recordStory(t, script))
	}
	for _, distribution := range []string{"kubeadm", "k3s", "rke2", "nodeadm"} {
		save("hosts/"+distribution+".yaml", recordHost(t, distribution))
	}
	save("node.yaml", recordNode(t))
	for name, list := range promises {
		lines := slices.Compact(slices.Sorted(slices.Values(list(t, dir))))
		writeText(t, filepath.Join(dir, name), strings.Join(lines, "\n")+"\n", 0o644)
	}
}
