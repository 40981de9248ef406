package lbsync

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// A group that a pod waits for is read every minPollGap. With more such groups the gap grows by
// pollGapPerGroup for each, so that together they take two thirds of the 10 reads a second that ELB allows.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/userguide/elb-api-throttling.html
const (
	minPollGap      = time.Second
	pollGapPerGroup = 150 * time.Millisecond
)

// Verdict says whether one group still keeps a pod from taking over from others.
type Verdict struct {
	Group Group
	// Waits is empty if the group is done with the pod, and otherwise says what is lacking.
	Waits string
	// Registered is true if only the load balancer's checks are lacking, which [Syncer.Poll] shows soonest.
	Registered bool
	// Starting is true if AWS has yet to give a first result, which can take minutes.
	Starting bool
}

// Verdicts returns the verdict of each of a Service's groups on a pod that runs on node. It goes by
// the last reads, and makes no call. Only a read made since then can show that no listener uses a group.
func (s *Syncer) Verdicts(name types.NamespacedName, pod, node string, since time.Time) (verdicts []Verdict) {
	s.mu.Lock()
	defer s.mu.Unlock()
	svc := s.bindings.services[name]
	if svc == nil {
		return nil
	}
	for _, g := range svc.groups {
		v := Verdict{}
		switch {
		case g.Unbound || g.Unmanaged:
			continue
		case g.HoldsNodes() && !svc.policy.Local && !svc.policy.EndpointsOnly: // Every node forwards to every pod.
		case g.hasNoListener():
			if !g.gone && g.view.readAt.Before(since) {
				v = Verdict{Waits: "it has yet to be read", Registered: true}
			}
		case g.HoldsPods():
			v = g.verdictOnPod(pod)
		default:
			v = g.verdictOnNode(node)
		}
		v.Group = g.Group
		verdicts = append(verdicts, v)
	}
	return verdicts
}

// hasNoListener goes by the targets where it can, since they show a new listener sooner than the binding does.
func (g *group) hasNoListener() bool {
	if g.gone || g.view.have == nil {
		return g.gone
	}
	n := g.currentTally().ours
	return n[Healthy]+n[Unhealthy] == 0 && (n[Unused] > 0 || g.Group.LoadBalancer == "")
}

func (g *group) verdictOnPod(pod string) Verdict {
	if !g.service.supply.covers(g.Port) {
		return Verdict{Waits: "the Service's pods are not known yet"}
	}
	endpoints := g.service.supply.byPod[pod]
	at := slices.IndexFunc(endpoints, func(e *Endpoint) bool { return g.Group.takes(Target{Addr: e.Addr}) })
	if at < 0 {
		return Verdict{Waits: fmt.Sprintf("no EndpointSlice of the Service has an %s address of the pod", g.Group.Family)}
	}
	e := endpoints[at]
	t := Target{Addr: e.Addr, Port: e.Ports[g.Port]}
	switch _, registered := g.view.have[t]; {
	case len(e.Ports) == 0:
		return Verdict{Waits: "the pod has no port with the name of the Service's targetPort"}
	case t.Port == 0: // It serves only the Service's other ports.
		return Verdict{}
	case e.Unreachable != "" && !registered:
		return Verdict{Waits: e.Unreachable}
	}
	return g.verdictOn(t, func(state HealthState) bool { return state == Healthy })
}

// verdictOnNode does not wait for health. Under externalTrafficPolicy: Local a node passes its check
// only once it has a ready pod, which is what is waiting.
func (g *group) verdictOnNode(node string) Verdict {
	m := g.nodes.index.byName[node]
	if m == nil {
		return Verdict{Waits: "the pod's Node is not known"}
	}
	switch why := g.planInput().whyOut(m); why {
	case "":
		t, _ := m.target(g.Group, g.NodePort)
		return g.verdictOn(t, func(state HealthState) bool { return state != Initial })
	case Unconfirmed, NeverReady, noPod:
		return Verdict{Waits: "the pod's node is " + string(why)}
	default: // The group is not meant to hold that node.
		return Verdict{}
	}
}

func (g *group) verdictOn(t Target, suffices func(HealthState) bool) Verdict {
	held, registered := g.view.have[t]
	switch {
	case registered && suffices(held.state()):
		return Verdict{}
	case registered:
		return Verdict{Waits: fmt.Sprintf("target %s is %s (%s)", t, held.state(), held.verdict.Value().reason), Registered: true, Starting: held.state() == Initial}
	case g.planned && g.plan.capped && len(g.plan.register)+len(g.plan.deregister) == 0 && g.desired != nil && g.desired.targets[t].member != nil:
		return Verdict{} // The quota has no room for it until another pod goes, which may be waiting for this one.
	default:
		return Verdict{Waits: fmt.Sprintf("target %s is not registered, and the Service's condition TargetsSynced may say why", t)}
	}
}

// Poll has the groups with these ARNs read often, in place of those that were, until the next call.
func (s *Syncer) Poll(arns sets.Set[string]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	reg, before := s.bindings, s.bindings.polled
	reg.polled = arns
	for arn := range arns {
		if g := reg.groups[arn]; g != nil && (!before.Has(arn) || len(arns) < len(before)) {
			g.hurryRead()
			g.wakeReader.Kick()
		}
	}
}

// nextPoll returns zero unless a pod waits for g.
func (g *group) nextPoll() time.Time {
	if polled := g.registry.polled; polled.Has(g.arn) && g.reads.Err == nil && g.view.have != nil {
		return g.view.readAt.Add(max(minPollGap, time.Duration(len(polled))*pollGapPerGroup))
	}
	return time.Time{}
}
