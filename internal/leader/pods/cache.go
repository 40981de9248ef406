package pods

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

const (
	// pageSize bounds how many whole Pods are in memory during a list.
	pageSize = 250

	byAddress = "address"
	waiting   = "waiting"
)

// pod is the part of a Pod that bears on targets and gates. It is never changed.
type pod struct {
	// ObjectMeta has labels only while a gate is shut.
	metav1.ObjectMeta
	node    string
	started time.Time
	// addrs is empty once the pod has ended, as its addresses are then free for others.
	addrs           []netip.Addr
	hostNetwork     bool
	containersReady bool
	// gates are the pod's readiness gates that the agent may open, and shut those that are not open yet.
	gates, shut []string
}

// GetObjectKind implements [runtime.Object].
func (*pod) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements [runtime.Object].
func (p *pod) DeepCopyObject() runtime.Object { return p }

func newPod(in *v1.Pod) *pod {
	p := &pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: in.Namespace, Name: in.Name, UID: in.UID, ResourceVersion: in.ResourceVersion, DeletionTimestamp: in.DeletionTimestamp,
		},
		node: in.Spec.NodeName, started: in.CreationTimestamp.Time, hostNetwork: in.Spec.HostNetwork,
	}
	if in.Status.StartTime != nil {
		p.started = in.Status.StartTime.Time
	}
	for _, ip := range append([]v1.PodIP{{IP: in.Status.PodIP}}, in.Status.PodIPs...) {
		ended := in.Status.Phase == v1.PodSucceeded || in.Status.Phase == v1.PodFailed
		if addr, err := netip.ParseAddr(ip.IP); err == nil && !ended && !slices.Contains(p.addrs, addr.Unmap()) {
			p.addrs = append(p.addrs, addr.Unmap())
		}
	}
	holds := func(kind v1.PodConditionType) bool {
		return slices.ContainsFunc(in.Status.Conditions, func(c v1.PodCondition) bool { return c.Type == kind && c.Status == v1.ConditionTrue })
	}
	p.containersReady = holds(v1.ContainersReady)
	for _, gate := range in.Spec.ReadinessGates {
		if name := string(gate.ConditionType); name == keys.TargetHealthyGate || strings.HasPrefix(name, keys.LBCGatePrefix) {
			if p.gates = append(p.gates, name); !holds(gate.ConditionType) {
				p.shut, p.Labels = append(p.shut, name), in.Labels
			}
		}
	}
	return p
}

func (p *pod) terminating() bool { return p.DeletionTimestamp != nil }

// waits reports whether only gates keep p from being Ready.
func (p *pod) waits() bool {
	return len(p.shut) > 0 && p.containersReady && len(p.addrs) > 0 && !p.terminating()
}

// sameEndpoint reports whether two versions of a pod are alike as targets.
func (p *pod) sameEndpoint(o *pod) bool {
	return p.UID == o.UID && p.node == o.node && slices.Equal(p.addrs, o.addrs) && p.containersReady == o.containersReady && p.terminating() == o.terminating()
}

// supersedes reports whether p has the better claim to an address that both show. A pod's status
// keeps its address for a while after the network has given that to the next.
func (p *pod) supersedes(o *pod) bool {
	if p.terminating() != o.terminating() {
		return o.terminating()
	}
	return p.started.After(o.started)
}

// podCache holds every Pod of the cluster, once it is needed.
type podCache struct {
	kube     kubernetes.Interface
	informer cache.SharedIndexInformer
	needed   wake.Signal
	// changed is called when the cache has filled, and when [podCache.failure] has another answer.
	changed func()

	mu     sync.Mutex
	denied error
	// listed holds the namespaces that a dry run has read.
	listed []string
}

func newPodCache(kube kubernetes.Interface, changed func()) *podCache {
	c := &podCache{kube: kube, needed: wake.NewSignal(), changed: changed}
	c.informer = cache.NewSharedIndexInformer(cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			page, err := c.page(ctx, metav1.NamespaceAll, o)
			if err != nil {
				c.note(err)
			}
			return page, err
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			w, err := kube.CoreV1().Pods(metav1.NamespaceAll).Watch(ctx, o)
			c.note(err)
			return w, err
		},
	}, kube), &v1.Pod{}, 0, cache.Indexers{
		byAddress: func(obj any) (addrs []string, _ error) {
			for _, addr := range obj.(*pod).addrs {
				addrs = append(addrs, addr.String())
			}
			return addrs, nil
		},
		waiting: func(obj any) ([]string, error) {
			if obj.(*pod).waits() {
				return []string{waiting}, nil
			}
			return nil, nil
		},
	})
	_ = c.informer.SetTransform(func(obj any) (any, error) { // fails only once it has started
		if whole, ok := obj.(*v1.Pod); ok {
			return newPod(whole), nil
		}
		return obj, nil
	})
	return c
}

// page lists from etcd, since the API server's cache may be stale and is not paged.
// https://kubernetes.io/docs/reference/using-api/api-concepts/#semantics-for-get-and-list
func (c *podCache) page(ctx context.Context, namespace string, o metav1.ListOptions) (runtime.Object, error) {
	o.ResourceVersion, o.ResourceVersionMatch, o.Limit = "", "", pageSize
	whole, err := c.kube.CoreV1().Pods(namespace).List(ctx, o)
	if err != nil {
		return nil, err
	}
	page := &internalversion.List{ListMeta: whole.ListMeta}
	for i := range whole.Items {
		page.Items = append(page.Items, newPod(&whole.Items[i]))
	}
	return page, nil
}

func (c *podCache) run(ctx context.Context) {
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { c.informer.RunWithContext(ctx) })
	if cache.WaitFor(ctx, "", c.informer.HasSyncedChecker()) {
		c.changed()
	}
}

// note takes in the outcome of a request. Only a denial is worth a condition: the informer gets over the rest.
func (c *podCache) note(err error) {
	if err != nil && !apierrors.IsForbidden(err) {
		return
	}
	c.mu.Lock()
	differs := (c.denied == nil) != (err == nil)
	if differs {
		c.denied = err
	}
	c.mu.Unlock()
	if differs {
		c.changed()
	}
}

func (c *podCache) failure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.denied == nil {
		return nil
	}
	return fmt.Errorf("the agent may not watch Pods, so their targets stay as they are; apply the roles of this release's chart or manifests: %w", c.denied)
}

// list fills a cache that is not run with the Pods of one namespace.
func (c *podCache) list(ctx context.Context, namespace string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.Contains(c.listed, namespace) {
		return nil
	}
	pages := pager.New(func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
		return c.page(ctx, namespace, o)
	})
	if err := pages.EachListItem(ctx, metav1.ListOptions{}, func(p runtime.Object) error { return c.informer.GetIndexer().Add(p) }); err != nil {
		return fmt.Errorf("list the Pods of namespace %s: %w", namespace, err)
	}
	c.listed = append(c.listed, namespace)
	return nil
}

func (c *podCache) indexed(index, value string) []*pod {
	objects, _ := c.informer.GetIndexer().ByIndex(index, value) // fails only for an unknown index
	found := make([]*pod, len(objects))
	for i, obj := range objects {
		found[i] = obj.(*pod)
	}
	return found
}

// holder returns the pod of namespace that has addr, or nil. If ref is set, it must be the pod that ref names.
func (c *podCache) holder(namespace string, addr netip.Addr, ref *v1.ObjectReference) (found *pod) {
	claimants := c.indexed(byAddress, addr.String())
	for _, p := range claimants {
		if p.Namespace == namespace && (ref == nil || ref.Name == p.Name) && (found == nil || p.supersedes(found)) {
			found = p
		}
	}
	if found != nil && !found.hostNetwork && slices.ContainsFunc(claimants, func(p *pod) bool { return p.supersedes(found) }) {
		return nil
	}
	return found
}
