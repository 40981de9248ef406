package controller

import (
	"context"
	"strings"
	"sync"

	v1 "k8s.io/api/core/v1"
	discovery "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/pods"
)

// pageSize bounds how many whole objects are in memory during a list.
const pageSize = 250

// informers are the leader's cluster-wide caches. They hold only the fields that it reads.
type informers struct {
	nodes, services, endpointSlices cache.SharedIndexInformer
}

func newInformers(kube kubernetes.Interface) informers {
	return informers{
		nodes:          newInformer(kube, kube.CoreV1().Nodes(), &v1.Node{}, trimNode),
		services:       newInformer(kube, kube.CoreV1().Services(""), &v1.Service{}, func(s *v1.Service) { s.ManagedFields = nil }),
		endpointSlices: newInformer(kube, kube.DiscoveryV1().EndpointSlices(""), &discovery.EndpointSlice{}, pods.TrimEndpointSlice),
	}
}

func (i informers) all() []cache.SharedIndexInformer {
	return []cache.SharedIndexInformer{i.nodes, i.services, i.endpointSlices}
}

// start runs informers until stop is called, which waits for them.
func start(ctx context.Context, informers ...cache.SharedIndexInformer) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	for _, informer := range informers {
		wg.Go(func() { informer.RunWithContext(ctx) })
	}
	return func() {
		cancel()
		wg.Wait()
	}
}

func (i informers) wait(ctx context.Context) error {
	cache.WaitFor(ctx, "", i.nodes.HasSyncedChecker(), i.services.HasSyncedChecker(), i.endpointSlices.HasSyncedChecker())
	return context.Cause(ctx)
}

type listWatcher[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func newInformer[List, Object runtime.Object](kube kubernetes.Interface, api listWatcher[List], example Object, trim func(Object)) cache.SharedIndexInformer {
	trimAny := func(obj any) any {
		if object, ok := obj.(Object); ok {
			trim(object)
		}
		return obj
	}
	informer := cache.NewSharedIndexInformer(cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{
		// By default an informer lists from the API server's cache, which may be stale and is not
		// paged, so every untrimmed object would be in memory at once.
		// https://kubernetes.io/docs/reference/using-api/api-concepts/#semantics-for-get-and-list
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			o.ResourceVersion, o.ResourceVersionMatch, o.Limit = "", "", pageSize
			page, err := api.List(ctx, o)
			if err != nil {
				return nil, err
			}
			return page, meta.EachListItem(page, func(item runtime.Object) error { trimAny(item); return nil })
		},
		WatchFuncWithContext: api.Watch,
	}, kube), example, 0, cache.Indexers{})
	_ = informer.SetTransform(func(obj any) (any, error) { return trimAny(obj), nil }) // fails only once it has started
	return informer
}

func trimNode(n *v1.Node) {
	trimmed := v1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: n.Name, UID: n.UID, ResourceVersion: n.ResourceVersion, Labels: n.Labels,
			CreationTimestamp: n.CreationTimestamp, DeletionTimestamp: n.DeletionTimestamp,
		},
		Spec: v1.NodeSpec{ProviderID: n.Spec.ProviderID, Taints: n.Spec.Taints, PodCIDRs: n.Spec.PodCIDRs},
	}
	for key, value := range n.Annotations {
		if strings.HasPrefix(key, keys.Prefix) {
			metav1.SetMetaDataAnnotation(&trimmed.ObjectMeta, key, value)
		}
	}
	for _, a := range n.Status.Addresses {
		if a.Type == v1.NodeInternalIP {
			trimmed.Status.Addresses = append(trimmed.Status.Addresses, a)
		}
	}
	for _, c := range n.Status.Conditions {
		switch c.Type {
		case v1.NodeReady:
			trimmed.Status.Conditions = append(trimmed.Status.Conditions, v1.NodeCondition{Type: c.Type, Status: c.Status})
		case v1.NodeNetworkUnavailable:
			trimmed.Status.Conditions = append(trimmed.Status.Conditions, v1.NodeCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message})
		}
	}
	*n = trimmed
}
