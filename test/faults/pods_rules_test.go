package faults

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

func (m *podModel) podsOf(s *podService) []*pod {
	return where(m.pods, func(p *pod) bool { return p.service == s })
}

func (h *history) podGroups(s *podService) []awssim.TargetGroup {
	return where(h.AWS.TargetGroups(), s.has)
}

// podServiceOf returns the Service with pod targets whose targets a call that succeeded has read or written, or nil.
func (h *history) podServiceOf(c awssim.Call) *podService {
	if !h.plot.pods || c.Code != "" || c.Action != "DescribeTargetHealth" && !strings.HasSuffix(c.Action, "egisterTargets") {
		return nil
	}
	return first(h.podServices, func(s *podService) bool {
		return some(h.podGroups(s), func(g awssim.TargetGroup) bool { return g.ARN == c.TargetGroup() })
	})
}

// notePodHealth takes in what the leader may learn from a read.
func (h *history) notePodHealth(c awssim.Call) {
	if !c.IsWrite() && h.podServiceOf(c) != nil {
		for t, state := range h.AWS.Health(c.TargetGroup()) {
			if state == "healthy" {
				h.shownHealthy[groupTarget{c.TargetGroup(), t}] = true
			}
		}
	}
}

// judgePodWrite lets only a pod that belongs in the group be registered, and no such pod be deregistered.
func (h *history) judgePodWrite(c awssim.Call, s *podService) error {
	_, since := h.stale.horizons(c.Arrived)
	g := h.AWS.TargetGroup(c.TargetGroup())
	for _, t := range c.Targets() {
		holders := where(h.podsOf(s), func(p *pod) bool { return p.targetIn(g) == t })
		if c.Action == "RegisterTargets" && !some(holders, func(p *pod) bool { return p.mayBelong(since) }) {
			return fmt.Errorf("registered %s, which is no pod that %s sends to", t, s.name)
		}
		if p := first(holders, func(p *pod) bool { return p.belongs(since) }); c.Action == "DeregisterTargets" && p != nil {
			return fmt.Errorf("deregistered %s, which serves %s", p.name, s.name)
		}
	}
	return nil
}

// podsOverdue says which pods are missing or left over, although the leader must have known of them since then.
func (h *history) podsOverdue(since time.Time) error {
	for _, s := range where(h.livePodServices(), func(s *podService) bool { return s.specs.steadySince(since) }) {
		for _, g := range h.podGroups(s) {
			if err := errors.Join(h.podsOverdueIn(s, g, since), h.gatesWaitedFor(s, g)); err != nil {
				return fmt.Errorf("overdue since %s: group %s of %s: %w", since.Format(clockFormat), g.Name, s.name, err)
			}
		}
	}
	return nil
}

func (h *history) podsOverdueIn(s *podService, g awssim.TargetGroup, since time.Time) error {
	targets := h.AWS.Targets(g.ARN)
	for _, t := range targets {
		mayStay := func(p *pod) bool {
			return p.targetIn(g).ID == t.ID && (p.mayBelong(since) || slices.Contains(p.phases.since(since), terminating))
		}
		if t != h.foreign.shared[g.ARN] && !some(h.podsOf(s), mayStay) {
			return fmt.Errorf("it still has the target %s", t)
		}
	}
	for _, p := range h.podsOf(s) {
		if p.belongs(since) && g.LoadBalancer != "" && !slices.Contains(targets, p.targetIn(g)) {
			return fmt.Errorf("it lacks %s", p.name)
		}
	}
	return nil
}

// gatesWaitedFor wants the leader to have seen a pod healthy in g, if that had its listener before the pod came.
func (h *history) gatesWaitedFor(s *podService, g awssim.TargetGroup) error {
	if _, known := h.inUseSince[g.ARN]; !known && g.LoadBalancer != "" {
		h.inUseSince[g.ARN] = time.Now()
	}
	for _, p := range h.podsOf(s) {
		inUse, known := h.inUseSince[g.ARN]
		// A read may be a minute old, and still show the group as unused.
		if known && p.gated && p.phase == running && p.phases.from[0].After(inUse.Add(backOff)) &&
			!h.shownHealthy[groupTarget{g.ARN, p.targetIn(g)}] && virtual.IsReady(h.kubelets.Get(p.name)) {
			return fmt.Errorf("the gate of %s opened before it was healthy", p.name)
		}
	}
	return nil
}

func (h *history) podsConverged() error {
	var errs []error
	for _, r := range h.AWS.SecurityGroup(h.VPC.NodeGroup).Ingress() {
		needs := func(s *podService) bool {
			return s.bound.ARN == "" && (!s.named && r.From == virtual.PodPort || some(h.podsOf(s), func(p *pod) bool { return p.phase != ended && p.port == r.From }))
		}
		if (r.From == virtual.PodPort || r.From == virtual.PodPort+1) && !some(h.livePodServices(), needs) {
			errs = append(errs, fmt.Errorf("the nodes still admit port %d", r.From))
		}
	}
	for _, s := range h.podServices {
		if err := h.podServiceConverged(s); err != nil {
			errs = append(errs, fmt.Errorf("Service %s: %w", s.name, err))
		}
	}
	return errors.Join(errs...)
}

func (h *history) podServiceConverged(s *podService) error {
	var errs []error
	members := where(h.podsOf(s), func(p *pod) bool { return !s.deleted && (p.phase == running || p.phase == starting && s.started) })
	groups := h.podGroups(s)
	for _, g := range groups {
		var got, want []string
		for _, t := range h.AWS.Targets(g.ARN) {
			got = append(got, t.String())
		}
		for _, p := range members {
			want = append(want, p.targetIn(g).String())
		}
		if t, ok := h.foreign.shared[g.ARN]; ok {
			want = append(want, t.String())
		}
		errs = append(errs, sameSet("targets of "+g.Name, got, want))
	}
	if s.deleted {
		if object := h.Service(s.name); object != nil {
			errs = append(errs, fmt.Errorf("it is still there, with %v", object.Status.Conditions))
		}
		return errors.Join(errs...)
	}
	if len(groups) == 0 {
		return errors.New("it has no group")
	}
	conditions := []string{keys.TargetsSynced, keys.Observed}
	for _, p := range where(members, func(p *pod) bool { return p.phase == running && !p.deaf }) {
		if !virtual.IsReady(h.kubelets.Get(p.name)) {
			errs = append(errs, fmt.Errorf("%s is not Ready", p.name))
		}
		for _, family := range []awssim.Family{awssim.IPv4, awssim.IPv6} {
			errs = append(errs, h.AWS.Reach(awssim.Flow{LoadBalancer: groups[0].LoadBalancer, Client: awssim.Client(family), Port: httpPort}))
		}
		conditions = append(conditions, keys.TargetsHealthy)
	}
	for _, kind := range slices.Compact(conditions) {
		if got := h.Condition(s.name, kind); got.Status != metav1.ConditionTrue {
			errs = append(errs, fmt.Errorf("%s is %q: %s: %s", kind, got.Status, got.Reason, got.Message))
		}
	}
	return errors.Join(errs...)
}

// neededForPods reports whether a resource with these tags is one that an NLB of pods needs.
func (m *podModel) neededForPods(tags awssim.Tags) bool {
	return some(m.livePodServices(), func(s *podService) bool { return s.bound.ARN == "" && (s.owns(tags) || tags[keys.ServiceTag] == "") })
}
