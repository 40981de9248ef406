package pods

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

const (
	// serviceGrace is how long a gated pod waits for a Service that was applied with it to be seen.
	serviceGrace = 15 * time.Second
	// warnAfter is how long a pod may wait before an Event says why, unless AWS is still registering it.
	warnAfter = time.Minute
	// pollFor is how long a pod's groups are read often for its sake. It is well over the minutes that
	// AWS takes to register a target, and keeps a pod that never passes from using up the rate limit.
	pollFor = 10 * time.Minute

	// passGap gathers a burst of changes into one pass over the waiting pods.
	passGap = 20 * time.Millisecond
	// recheckGap is the most between passes while a group holds a pod, since a read that finds no change wakes nobody.
	recheckGap = time.Second
	// A pass opens at most maxOpenings pods' gates, so that it acts on verdicts that are fresh.
	maxOpenings, concurrentOpenings = 100, 10
)

// gatekeeper opens readiness gates. It never shuts one: the pod's probes and the load balancer's
// checks take over from there, and a gate that shut with every failed check would take all pods out at once.
type gatekeeper struct {
	controller *Controller
	wake       wake.Signal
	waits      map[types.UID]*wait

	mu sync.Mutex
	// failures holds the Services with a pod whose gate cannot be written.
	failures map[types.NamespacedName]error
}

// wait is what is known of a pod that waits for a gate.
type wait struct {
	// setUpAt is since when none of the pod's Services has been being set up.
	since, setUpAt time.Time
	// opened is the version of the pod whose gates were written, which the cache may still show.
	opened string
	retry  wake.Backoff
	warned bool
}

// opening is a write of the gates that no longer hold a pod.
type opening struct {
	*pod
	wait  *wait
	gates []string
	// alone is true if no group is meant to hold the pod.
	alone bool
}

// pass is one look at the waiting pods.
type pass struct {
	now, next time.Time
	openings  []opening
	polled    sets.Set[string]
	failures  map[types.NamespacedName]error
}

func (p *pass) again(at time.Time) {
	if at.After(p.now) && (p.next.IsZero() || at.Before(p.next)) {
		p.next = at
	}
}

func newGatekeeper(c *Controller) *gatekeeper {
	return &gatekeeper{controller: c, wake: wake.NewSignal(), waits: map[types.UID]*wait{}}
}

func (k *gatekeeper) failure(name types.NamespacedName) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.failures[name]
}

func (k *gatekeeper) run(ctx context.Context) {
	if !cache.WaitFor(ctx, "", k.controller.pods.informer.HasSyncedChecker()) {
		return
	}
	for next := time.Now(); k.wake.Wait(ctx, next); wake.After(ctx, passGap) {
		p := k.review()
		k.controller.cfg.Targets.Poll(p.polled)
		k.publish(p.failures)
		openings := p.openings[:min(len(p.openings), maxOpenings)]
		workqueue.ParallelizeUntil(ctx, concurrentOpenings, len(openings), func(i int) { k.open(ctx, openings[i]) })
		if next = p.next; len(openings) > 0 {
			next = time.Now()
		}
	}
}

func (k *gatekeeper) review() *pass {
	p := &pass{now: time.Now(), polled: sets.New[string](), failures: map[types.NamespacedName]error{}}
	pods, waits := k.controller.pods.indexed(waiting, waiting), map[types.UID]*wait{}
	for i, services := range k.controller.servicesOf(pods) {
		w := k.waits[pods[i].UID]
		if w == nil {
			w = &wait{since: p.now}
		}
		if waits[pods[i].UID] = w; w.opened != pods[i].ResourceVersion {
			k.judge(p, pods[i], w, services)
		}
	}
	k.waits = waits
	return p
}

// judge decides which of a pod's gates to open. Ours waits for every group of the pod's Services. One
// of the AWS Load Balancer Controller's waits for the group that it names, and is left alone unless that is ours.
func (k *gatekeeper) judge(p *pass, pod *pod, w *wait, services []types.NamespacedName) {
	held, known := sets.New[string](), sets.New[string]()
	if until := w.since.Add(pollFor); p.now.Before(until) && slices.ContainsFunc(services, k.controller.isSettingUp) {
		w.setUpAt = time.Time{}
		p.again(until)
		return
	}
	w.setUpAt = cmp.Or(w.setUpAt, p.now)
	for _, name := range services {
		for _, v := range k.controller.cfg.Targets.Verdicts(name, pod.Name, pod.node, w.setUpAt) {
			gates := []string{keys.TargetHealthyGate, lbcGateOf(v.Group)}
			if known.Insert(gates...); v.Waits == "" || !sets.New(pod.shut...).HasAny(gates...) {
				continue
			}
			held.Insert(gates...)
			patience := warnAfter
			if v.Starting {
				patience = pollFor
			}
			if !p.now.Before(w.since.Add(patience)) {
				k.warn(pod, w, "TargetNotHealthy", "the readiness gate waits for target group %s of Service %s: %s", v.Group.Name(), name.Name, v.Waits)
			}
			if v.Registered && p.now.Before(w.since.Add(pollFor)) {
				p.polled.Insert(v.Group.ARN)
			}
			p.again(p.now.Add(recheckGap))
		}
		if err := w.retry.Lasting(); err != nil {
			p.failures[name] = err
		}
	}
	alone := len(known) == 0
	if p.again(w.since.Add(serviceGrace)); alone && !p.now.Before(w.since.Add(serviceGrace)) {
		known.Insert(keys.TargetHealthyGate)
	}
	gates := slices.DeleteFunc(slices.Clone(pod.shut), func(gate string) bool { return !known.Has(gate) || held.Has(gate) })
	if p.again(w.retry.Due); len(gates) > 0 && !w.retry.Waiting(p.now) {
		p.openings = append(p.openings, opening{pod, w, gates, alone})
	}
}

func (k *gatekeeper) open(ctx context.Context, o opening) {
	cfg := k.controller.cfg
	reason, message := "TargetsReady", "Every target group that should hold the pod is ready for it"
	if o.alone {
		reason, message = "NoTargetGroup", "No Service whose targets node-agent keeps selects the pod, so the readiness gate "+keys.TargetHealthyGate+" has nothing to wait for"
	}
	// The UID keeps the write from reaching a later pod of the same name.
	patch := v1.Pod{ObjectMeta: metav1.ObjectMeta{UID: o.UID}}
	for _, gate := range o.gates {
		patch.Status.Conditions = append(patch.Status.Conditions, v1.PodCondition{
			Type: v1.PodConditionType(gate), Status: v1.ConditionTrue, Reason: reason, Message: message, LastTransitionTime: metav1.Now(),
		})
	}
	body, err := json.Marshal(map[string]any{"metadata": patch.ObjectMeta, "status": patch.Status})
	if err == nil {
		_, err = cfg.Kube.CoreV1().Pods(o.Namespace).Patch(ctx, o.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{FieldManager: keys.Component}, "status")
	}
	switch {
	case err == nil || apierrors.IsNotFound(err):
		o.wait.opened, o.wait.retry = o.ResourceVersion, wake.Backoff{}
		if err == nil && o.alone {
			k.warn(o.pod, o.wait, reason, "%s, and is open", message)
		}
	case ctx.Err() == nil:
		klog.FromContext(ctx).Error(err, "Could not open a readiness gate", "pod", klog.KObj(o.pod))
		if o.wait.retry.Fail(nil, min(cfg.ResyncPeriod, 30*time.Second)); apierrors.IsForbidden(err) {
			o.wait.retry.Err = fmt.Errorf("the agent may not open the pods' readiness gates; apply the roles of this release's chart or manifests: %w", err)
			k.warn(o.pod, o.wait, "GateNotWritten", "%v", o.wait.retry.Err)
		}
	}
}

// warn gives a pod one Event.
func (k *gatekeeper) warn(p *pod, w *wait, reason, format string, args ...any) {
	if !w.warned {
		ref := &v1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: p.Namespace, Name: p.Name, UID: p.UID}
		k.controller.cfg.Events.Eventf(ref, v1.EventTypeWarning, reason, format, args...)
	}
	w.warned = true
}

// publish has the Services refreshed whose gates have begun or ceased to fail.
func (k *gatekeeper) publish(failures map[types.NamespacedName]error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for name := range sets.KeySet(k.failures).SymmetricDifference(sets.KeySet(failures)) {
		k.controller.changed.Add(name)
	}
	for name := range failures {
		if first := k.failures[name]; first != nil {
			failures[name] = first // It names a pod, and must not change with every pass.
		}
	}
	k.failures = failures
}

func (c *Controller) isSettingUp(name types.NamespacedName) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.services[name] != nil && c.services[name].settingUp
}

// servicesOf returns those of the agent's Services that pick each of pods. It goes by their
// selectors where it can, since a pod may be ready before every EndpointSlice lists it.
func (c *Controller) servicesOf(pods []*pod) [][]types.NamespacedName {
	if len(pods) == 0 {
		return nil
	}
	type label struct{ namespace, key, value string }
	c.mu.Lock()
	defer c.mu.Unlock()
	byLabel := map[label][]types.NamespacedName{}
	for name, svc := range c.services {
		if len(svc.selector) > 0 {
			key := slices.Min(slices.Collect(maps.Keys(svc.selector)))
			one := label{name.Namespace, key, svc.selector[key]}
			byLabel[one] = append(byLabel[one], name)
		}
	}
	found := make([][]types.NamespacedName, len(pods))
	for i, p := range pods {
		for key, value := range p.Labels {
			for _, name := range byLabel[label{p.Namespace, key, value}] {
				if labels.ValidatedSetSelector(c.services[name].selector).Matches(labels.Set(p.Labels)) {
					found[i] = append(found[i], name)
				}
			}
		}
		for _, addr := range p.addrs {
			for _, name := range c.listedBy[addr] {
				if name.Namespace == p.Namespace && len(c.services[name].selector) == 0 && !slices.Contains(found[i], name) {
					found[i] = append(found[i], name)
				}
			}
		}
	}
	return found
}
