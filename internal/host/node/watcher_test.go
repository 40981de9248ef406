package node

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func version(uid types.UID, resourceVersion string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{UID: uid, ResourceVersion: resourceVersion}}
}

// answering replies to every patch with one Node.
type answering struct {
	Nodes
	reply *corev1.Node
}

func (a answering) Patch(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (*corev1.Node, error) {
	return a.reply, nil
}

func TestOwnWriteShowsUntilTheWatchCatchesUp(t *testing.T) {
	written := version("one", "10")
	for name, tc := range map[string]struct {
		watched *corev1.Node
		stale   bool
	}{
		"an older version": {version("one", "9"), true},
		"a newer version":  {version("one", "11"), false},
		"another Node":     {version("two", "12"), false},
		"its deletion":     {nil, false},
	} {
		w := NewWatcher(answering{reply: written}, "a")
		w.setNode(version("one", "8"))
		if _, err := w.patch(t.Context(), patch{}); err != nil || w.Node() != written {
			t.Fatalf("after the patch the Node is %v, %v", w.Node(), err)
		}
		w.setNode(tc.watched)
		if want := map[bool]*corev1.Node{true: written, false: tc.watched}[tc.stale]; w.Node() != want {
			t.Errorf("after %s the Node is %v", name, w.Node())
		}
	}
}
