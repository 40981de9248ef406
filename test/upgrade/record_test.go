//go:build record

package upgrade

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

var releaseFlag = flag.String("release", "", "name of the release that this checkout is")

// TestRecord runs the code in this checkout, and keeps what it does as that of a release.
func TestRecord(t *testing.T) {
	if *releaseFlag == "" {
		t.Fatal("name the release: make record-release RELEASE=v1.2.3")
	}
	dir := filepath.Join("testdata", *releaseFlag)
	if _, err := os.Stat(dir); err == nil {
		t.Fatalf("%s exists; remove it first, and only if this checkout is that very release", dir)
	}
	save := func(name string, value any) {
		text, err := yaml.Marshal(value)
		check(t, err)
		writeText(t, filepath.Join(dir, name), "# Recorded from "+*releaseFlag+". Do not edit.\n"+string(text), 0o644)
	}
	for name, script := range scripts {
		save("stories/"+name+".yaml", recordStory(t, script))
	}
	for _, distribution := range []string{"kubeadm", "k3s", "rke2", "nodeadm"} {
		save("hosts/"+distribution+".yaml", recordHost(t, distribution))
	}
	for name, list := range promises {
		lines := slices.Compact(slices.Sorted(slices.Values(list(t, dir))))
		writeText(t, filepath.Join(dir, name), strings.Join(lines, "\n")+"\n", 0o644)
	}
}
