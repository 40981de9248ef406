// Package pods knows the Pods behind the Services that have target groups. It tells lbsync which of
// them belong in a group of pods, and opens their readiness gates once the groups hold them.
//
// It watches no Pod until a Service has pod targets, or a pod is seen to wait for a gate.
package pods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	discovery "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

const byService = "pods/service"

// Config is what a [Controller] needs.
type Config struct {
	Kube kubernetes.Interface
	// Services and EndpointSlices are informers that the caller starts after [New].
	Services, EndpointSlices cache.SharedIndexInformer
	Events                   record.EventRecorder

	AWS          *awsapi.Clients
	Cluster      func(context.Context) (keys.Cluster, error)
	Targets      *lbsync.Syncer
	ResyncPeriod time.Duration
	// OnReach is called when [Controller.Reach] has other security groups. It must not block.
	OnReach func()
}

// Controller follows the pods of the Services that lbsync has bindings for.
type Controller struct {
	cfg     Config
	pods    *podCache
	network *network
	gates   *gatekeeper
	scout   *scout
	// changed holds the Services whose pods are to be worked out again.
	changed workqueue.TypedInterface[types.NamespacedName]

	// mu is never taken by lbsync's callbacks.
	mu       sync.Mutex
	services map[types.NamespacedName]*service
	// listedBy holds the Services whose EndpointSlices have an address.
	listedBy map[netip.Addr][]types.NamespacedName
}

// picking says which pods are a Service's.
type picking struct {
	selector map[string]string
	addrs    []netip.Addr
	// settingUp is true while the Service may yet get groups or listeners that its pods' gates must wait for.
	settingUp bool
}

// service is a Service that has bindings or is about to, as it was last worked out.
type service struct {
	picking
	// supplied is true if lbsync holds a Supply for it. Only [Controller.refresh] uses it, and needs no lock.
	supplied bool
	// interfaces holds a pod's node and security groups for each set of those groups, and incomplete is
	// true while some pod's are not known. They are kept only if the agent opens the pods' ports.
	interfaces map[string]lbsync.Instance
	incomplete bool
}

// New returns a Controller. Call [Controller.Run] or, after a preview, [Controller.Close].
func New(cfg Config) (*Controller, error) {
	c := &Controller{
		cfg: cfg, changed: workqueue.NewTyped[types.NamespacedName](),
		services: map[types.NamespacedName]*service{}, listedBy: map[netip.Addr][]types.NamespacedName{},
	}
	c.pods, c.network, c.gates, c.scout = newPodCache(cfg.Kube, c.refreshAll), newNetwork(c), newGatekeeper(c), newScout(c)
	indexErr := cfg.EndpointSlices.AddIndexers(cache.Indexers{byService: func(obj any) ([]string, error) {
		return []string{serviceOf(obj.(*discovery.EndpointSlice)).String()}, nil
	}})
	_, slicesErr := cfg.EndpointSlices.AddEventHandler(onChange(func(_, slice *discovery.EndpointSlice) { c.refreshIfBound(serviceOf(slice)) }))
	_, servicesErr := cfg.Services.AddEventHandler(onChange(func(before, s *v1.Service) {
		if name := cache.MetaObjectToName(s).AsNamespacedName(); c.isBound(name) || isBeingSetUp(s) || before != nil && isBeingSetUp(before) {
			c.changed.Add(name)
		}
	}))
	_, podsErr := c.pods.informer.AddEventHandler(onChange(c.podChanged))
	if err := errors.Join(indexErr, slicesErr, servicesErr, podsErr); err != nil {
		c.Close()
		return nil, fmt.Errorf("watch the Services' pods: %w", err)
	}
	return c, nil
}

// onChange calls changed with the object as it is or, if deleted, last was. before is nil except in an update.
func onChange[T any](changed func(before, object *T)) cache.ResourceEventHandler {
	one := func(obj any) {
		if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
			obj = tombstone.Obj
		}
		if object, ok := obj.(*T); ok {
			changed(nil, object)
		}
	}
	return cache.ResourceEventHandlerFuncs{AddFunc: one, DeleteFunc: one, UpdateFunc: func(old, obj any) { changed(old.(*T), obj.(*T)) }}
}

func serviceOf(slice *discovery.EndpointSlice) types.NamespacedName {
	return types.NamespacedName{Namespace: slice.Namespace, Name: slice.Labels[discovery.LabelServiceName]}
}

// Close frees a Controller that is not run.
func (c *Controller) Close() {
	c.changed.ShutDown()
	c.scout.queue.ShutDown()
}

// Run works until ctx ends. The informers must have synced.
func (c *Controller) Run(ctx context.Context) error {
	context.AfterFunc(ctx, c.Close)
	var wg sync.WaitGroup
	defer wg.Wait()
	scouting, found := context.WithCancel(ctx)
	defer found()
	wg.Go(func() { c.scout.run(scouting) })
	wg.Go(func() { c.scout.roam(scouting) })
	wg.Go(func() {
		if c.pods.needed.Wait(ctx, time.Time{}) {
			found()
			c.scout.queue.ShutDown()
			wg.Go(func() { c.pods.run(ctx) })
			wg.Go(func() { c.network.run(ctx) })
			wg.Go(func() { c.gates.run(ctx) })
		}
	})
	c.refreshAll()
	for name, closed := c.changed.Get(); !closed; name, closed = c.changed.Get() {
		c.refresh(name)
		c.changed.Done(name)
	}
	return nil
}

// BindingsChanged has a Service's pods worked out again. It does not block.
func (c *Controller) BindingsChanged(name types.NamespacedName) { c.changed.Add(name) }

// HealthChanged has the gates looked at. It does not block.
func (c *Controller) HealthChanged() { c.gates.wake.Kick() }

func (c *Controller) refreshAll() {
	for _, name := range c.cfg.Targets.Services() {
		c.changed.Add(name)
	}
}

func (c *Controller) isBound(name types.NamespacedName) bool {
	_, bound := c.cfg.Targets.Bound(name)
	return bound
}

func (c *Controller) refreshIfBound(name types.NamespacedName) {
	if c.isBound(name) {
		c.changed.Add(name)
	}
}

// refreshListing refreshes the Services that list any of addrs, in whichever namespace.
func (c *Controller) refreshListing(addrs ...netip.Addr) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, addr := range addrs {
		for _, name := range c.listedBy[addr] {
			c.changed.Add(name)
		}
	}
}

func (c *Controller) podChanged(before, p *pod) {
	if before != nil && before.waits() || p.waits() {
		c.gates.wake.Kick()
	}
	if before == nil {
		c.refreshListing(p.addrs...)
	} else if !before.sameEndpoint(p) {
		c.refreshListing(slices.Concat(before.addrs, p.addrs)...)
	}
}

// refresh gives lbsync a Service's pods, if it needs them.
func (c *Controller) refresh(name types.NamespacedName) {
	defer c.gates.wake.Kick()
	obj, exists, _ := c.cfg.Services.GetStore().GetByKey(name.String())
	bound, recorded := c.cfg.Targets.Bound(name)
	object, _ := obj.(*v1.Service)
	settingUp := exists && isBeingSetUp(object)
	if !exists || !recorded && !settingUp {
		c.untrack(name)
		return
	}
	needsPods, endpointSlices := c.cfg.Targets.NeedsPods(name), c.slicesOf(name)
	var addrs []netip.Addr
	if needsPods || len(object.Spec.Selector) == 0 {
		addrs = addressesOf(endpointSlices)
	}
	// The addresses are tracked before the pods are read, so that no change of a pod falls between the two.
	svc := c.track(name, picking{object.Spec.Selector, addrs, settingUp})

	var supply lbsync.Supply
	if needsPods {
		c.pods.needed.Kick()
		if c.pods.informer.HasSynced() {
			supply = c.supplyOf(object, bound, endpointSlices)
		}
		if supply.Err = c.pods.failure(); slices.ContainsFunc(supply.Endpoints, awaitsLocation) {
			supply.Err = cmp.Or(supply.Err, c.network.failure())
		}
	}
	supply.Err = cmp.Or(supply.Err, c.gates.failure(name))
	wasSupplied := svc.supplied
	if svc.supplied = needsPods || supply.Err != nil; svc.supplied {
		supply.NodePorts = nodePortsOf(object)
	}
	if svc.supplied || wasSupplied {
		c.cfg.Targets.Supply(name, supply)
	}
	c.noteInterfaces(svc, bound, supply)
	for _, slice := range endpointSlices {
		c.scout.queue.Add(cache.MetaObjectToName(slice).String())
	}
}

// isBeingSetUp goes by the conditions that the agent has given a Service.
func isBeingSetUp(s *v1.Service) bool {
	ready := meta.FindStatusCondition(s.Status.Conditions, keys.LoadBalancerReady)
	provisioning := ready != nil && ready.Reason == string(nlb.Provisioning) && len(s.Status.LoadBalancer.Ingress) == 0
	return s.DeletionTimestamp == nil && (provisioning || meta.IsStatusConditionFalse(s.Status.Conditions, keys.Observed))
}

// track notes how a Service picks its pods.
func (c *Controller) track(name types.NamespacedName, picks picking) *service {
	c.mu.Lock()
	defer c.mu.Unlock()
	svc := cmp.Or(c.services[name], &service{})
	for _, addr := range svc.addrs {
		if c.listedBy[addr] = slices.DeleteFunc(c.listedBy[addr], func(n types.NamespacedName) bool { return n == name }); len(c.listedBy[addr]) == 0 {
			delete(c.listedBy, addr)
		}
	}
	for _, addr := range picks.addrs {
		c.listedBy[addr] = append(c.listedBy[addr], name)
	}
	svc.picking, c.services[name] = picks, svc
	return svc
}

func (c *Controller) untrack(name types.NamespacedName) {
	c.track(name, picking{})
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.services, name)
}

func (c *Controller) slicesOf(name types.NamespacedName) (found []*discovery.EndpointSlice) {
	objects, _ := c.cfg.EndpointSlices.GetIndexer().ByIndex(byService, name.String()) // fails only for an unknown index
	for _, obj := range objects {
		found = append(found, obj.(*discovery.EndpointSlice))
	}
	return found
}

// Preview gives a dry run's lbsync the pods of a Service, which need not be in the cluster yet.
func (c *Controller) Preview(ctx context.Context, object *v1.Service) {
	name := types.NamespacedName{Namespace: object.Namespace, Name: object.Name}
	if !c.cfg.Targets.NeedsPods(name) {
		return
	}
	if err := c.pods.list(ctx, name.Namespace); err != nil {
		c.cfg.Targets.Supply(name, lbsync.Supply{Err: err})
		return
	}
	bound, _ := c.cfg.Targets.Bound(name)
	c.supplyOf(object, bound, c.slicesOf(name)) // notes the addresses that EC2 is to be asked about
	err := c.network.askOnce(ctx)
	supply := c.supplyOf(object, bound, c.slicesOf(name))
	supply.Err, supply.NodePorts = err, nodePortsOf(object)
	c.cfg.Targets.Supply(name, supply)
}
