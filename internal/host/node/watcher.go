package node

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// Nodes is the part of client-go's Node client that a [Watcher] uses.
type Nodes interface {
	List(context.Context, metav1.ListOptions) (*corev1.NodeList, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
	Patch(ctx context.Context, name string, kind types.PatchType, data []byte, opts metav1.PatchOptions, subresources ...string) (*corev1.Node, error)
}

// Watcher follows one Node for any number of readers. It is safe for concurrent use.
type Watcher struct {
	nodes Nodes
	name  string

	mu          sync.Mutex
	node        *corev1.Node // from the watch
	written     *corev1.Node // the reply to our last patch, until the watch catches up
	subscribers map[wake.Signal]struct{}
}

// NewWatcher returns a Watcher of the Node with that name.
func NewWatcher(nodes Nodes, name string) *Watcher {
	return &Watcher{nodes: nodes, name: name, subscribers: map[wake.Signal]struct{}{}}
}

// Name returns the Node's name.
func (w *Watcher) Name() string { return w.name }

// Node returns the Node as last seen, which the caller must not change. It is
// nil before the first list, and while no such Node exists.
func (w *Watcher) Node() *corev1.Node {
	w.mu.Lock()
	defer w.mu.Unlock()
	return cmp.Or(w.written, w.node)
}

// Changes returns a channel that is signalled after each change of
// [Watcher.Node], until ctx ends.
func (w *Watcher) Changes(ctx context.Context) wake.Signal {
	w.mu.Lock()
	defer w.mu.Unlock()
	changes := wake.NewSignal()
	w.subscribers[changes] = struct{}{}
	context.AfterFunc(ctx, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.subscribers, changes)
	})
	return changes
}

// Run watches until ctx ends.
func (w *Watcher) Run(ctx context.Context) error {
	byName := fields.OneTermEqualSelector(metav1.ObjectNameField, w.name).String()
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			o.FieldSelector = byName
			return w.nodes.List(ctx, o)
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			o.FieldSelector = byName
			return w.nodes.Watch(ctx, o)
		},
	}
	logger := klog.FromContext(ctx)
	seen := func(object any) {
		node, _ := object.(*corev1.Node)
		w.setNode(node)
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		Logger:        &logger,
		ListerWatcher: source,
		ObjectType:    &corev1.Node{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    seen,
			UpdateFunc: func(_, object any) { seen(object) },
			DeleteFunc: func(any) { w.setNode(nil) },
		},
	})
	informer.RunWithContext(ctx)
	return nil
}

func (w *Watcher) setNode(node *corev1.Node) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.node = node
	if !isNewer(w.written, node) {
		w.written = nil
	}
	for changes := range w.subscribers {
		changes.Kick()
	}
}

// isNewer reports whether a is a later version of b.
func isNewer(a, b *corev1.Node) bool {
	if a == nil || b == nil || a.UID != b.UID {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
	return err == nil && order > 0
}

// patch sends p. From then on [Watcher.Node] returns the patched Node, even if the watch lags.
// Otherwise the next sync would see the old state, and take it for somebody else's change.
func (w *Watcher) patch(ctx context.Context, p patch, subresource ...string) (*corev1.Node, error) {
	data, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patchTimeout)
	defer cancel()
	node, err := w.nodes.Patch(ctx, w.name, types.MergePatchType, data, metav1.PatchOptions{FieldManager: keys.Component}, subresource...)
	if err != nil {
		return nil, fmt.Errorf("patch Node %s: %w", w.name, err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if isNewer(node, cmp.Or(w.written, w.node)) {
		w.written = node
	}
	return node, nil
}
