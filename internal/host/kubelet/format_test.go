package kubelet_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dualstack-agent/node-agent/internal/host/kubelet"
	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

func TestEveryFormatReadsBackAlsoAfterAnEditor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pair")
	for _, format := range kubelet.Formats() {
		// YAML 1.1 would take the last for a number in base 60, were it not quoted.
		for _, text := range []string{examplePair, "2001:db8::4,10.0.1.4", "2001:1:2:3:4:5:6:7"} {
			pair := must(nodeip.ParsePair(text))
			clean := string(format.Render(pair, nil))
			for _, content := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), "\n" + strings.TrimSpace(clean)} {
				must(kubelet.WriteFile(path, []byte(content)))
				if got, err := format.ReadFile(path); err != nil || !got.Equal(pair) {
					t.Errorf("%s: %q reads as %s, %v", format, content, got, err)
				}
			}
		}
		for _, content := range []string{"", "\x00\x00\x00", "auto", "KUBELET_NODE_IP=10.0.1"} {
			must(kubelet.WriteFile(path, []byte(content)))
			if got, err := format.ReadFile(path); err != nil || got != nil {
				t.Errorf("%s: the damaged %q reads as %s, %v", format, content, got, err)
			}
		}
	}
}

func TestWriteFileReplacesOnlyWhatDiffersAndNeverInPlace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "pair")
	must(kubelet.WriteFile(path, []byte("one")))
	first := must(os.Open(path))
	defer first.Close()
	isFirst := func() bool { return os.SameFile(must(first.Stat()), must(os.Stat(path))) }
	if changed := must(kubelet.WriteFile(path, []byte("one"))); changed || !isFirst() {
		t.Error("the same content was written again")
	}
	if changed := must(kubelet.WriteFile(path, []byte("two"))); !changed || isFirst() {
		t.Error("new content did not replace the file")
	}
	if entries := must(os.ReadDir(filepath.Dir(path))); len(entries) != 1 {
		t.Errorf("the directory holds %v", entries)
	}
}
