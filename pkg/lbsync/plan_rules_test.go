package lbsync

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// The ports of [randomInput]. Its third port was never the Service's.
const formerPort, presentPort = 1, 2

// rulebook judges a plan by docs/target-groups.md, with none of the planner's methods.
type rulebook struct {
	*planInput
	quota  int
	before map[Target]holding
}

func (r rulebook) nodeOf(t Target) *member { return r.index.byName[t.Instance[len("i-"):]] }

func (r rulebook) isOurs(t Target) bool {
	_, recorded := r.index.entries[t.Instance[len("i-"):]]
	return recorded && t.Port <= presentPort
}

func (r rulebook) hostsPod(m *member) bool {
	p, known := r.pods[m.name]
	return known && p.lostAt.IsZero()
}

func (r rulebook) hostsReadyPod(m *member) bool { return !r.pods[m.name].readySince.IsZero() }

func (r rulebook) matches(m *member) bool {
	return r.policy.NodeLabels == nil || m.node.labels["pool"] == "0"
}

func (r rulebook) isMember(m *member) bool {
	return m != nil && m.out == "" && r.matches(m) && (!r.policy.EndpointsOnly || r.hostsPod(m))
}

// nodes returns the Nodes that pass a test.
func (r rulebook) nodes(keep func(*member) bool) []*member {
	return slices.DeleteFunc(slices.Collect(maps.Values(r.index.byName)), func(m *member) bool { return !keep(m) })
}

func holds(targets map[Target]holding, m *member, ports ...int32) bool {
	return slices.ContainsFunc(ports, func(port int32) bool {
		_, held := targets[Target{Instance: m.instance, Port: port}]
		return held
	})
}

func (r rulebook) registered(m *member) bool { return holds(r.have, m, presentPort) }

func (r rulebook) countOurs() int {
	return len(slices.DeleteFunc(slices.Collect(maps.Keys(r.have)), func(t Target) bool { return !r.isOurs(t) }))
}

// nearQuota reports whether the quota may be too small for all the Nodes.
func (r rulebook) nearQuota() bool { return r.quota < len(r.index.byName) }

func (r rulebook) mayRegister(t Target) error {
	switch m := r.nodeOf(t); {
	case m == nil || t.Port != presentPort:
		return errors.New("it is no Node on the node port")
	case r.registered(m):
		return errors.New("it is there already")
	case !r.isMember(m) && !holds(r.before, m, formerPort, presentPort):
		return errors.New("its Node is no member, and had no target to move")
	case r.countOurs() >= r.quota:
		return errors.New("the quota is used up")
	}
	return nil
}

func (r rulebook) mayDeregister(t Target) error {
	_, held := r.have[t]
	switch m := r.nodeOf(t); {
	case !held || !r.isOurs(t):
		return errors.New("it is absent or foreign")
	case m == nil || t.Port == formerPort:
	case r.nearQuota():
		hostsOne := func(other *member) bool {
			return other != m && r.hostsPod(other) && (r.isMember(other) || holds(r.have, other, formerPort, presentPort))
		}
		if r.policy.Local && r.matches(m) && r.hostsReadyPod(m) && len(r.nodes(hostsOne)) == 0 {
			return errors.New("it runs the only pod that the group can reach")
		}
	case r.isMember(m):
		return errors.New("its Node is a member")
	case m.leaving && r.policy.Local:
		relieved := func(other *member) bool {
			return r.isMember(other) && r.registered(other) && r.hostsReadyPod(other) &&
				r.now.Sub(r.pods[other.name].readySince) >= time.Minute && r.now.Sub(r.have[Target{Instance: other.instance, Port: presentPort}].since) >= time.Minute
		}
		if r.hostsReadyPod(m) && len(r.nodes(relieved)) == 0 {
			return errors.New("it runs a ready pod, and no registered member has done so for a minute")
		}
	case m.leaving || !r.matches(m):
		if len(r.nodes(func(other *member) bool { return r.isMember(other) && r.registered(other) })) == 0 {
			return errors.New("no member is registered in its place")
		}
	case !r.policy.EndpointsOnly || r.hostsPod(m):
		return errors.New("its Node is only not Ready")
	case r.now.Sub(r.pods[m.name].lostAt) < 5*time.Minute:
		return errors.New("it lost its pods less than five minutes ago")
	}
	return nil
}

// settle carries out plans as the writer does, a call at a time and registrations first.
func (r rulebook) settle() error {
	for range 6 {
		p := r.plan(r.desired(), quotaShare{total: r.quota})
		if p.done() {
			return r.atRest()
		}
		for _, t := range p.register {
			if err := r.mayRegister(t); err != nil {
				return fmt.Errorf("registers %s, but %w", t, err)
			}
			r.have[t] = holding{r.now, justRegistered}
		}
		if len(p.register) > 0 {
			continue
		}
		for _, t := range p.deregister {
			if err := r.mayDeregister(t); err != nil {
				return fmt.Errorf("deregisters %s, but %w", t, err)
			}
			delete(r.have, t)
		}
	}
	return errors.New("does not settle")
}

func (r rulebook) atRest() error {
	for t := range r.have {
		if r.isOurs(t) && (t.Port != presentPort || r.nodeOf(t) == nil) {
			return fmt.Errorf("leaves %s, of a deleted Node or on a former port", t)
		}
	}
	missing := r.nodes(func(m *member) bool { return r.isMember(m) && !r.registered(m) })
	switch ours := r.countOurs(); {
	case ours > r.quota:
		return fmt.Errorf("leaves %d targets for a quota of %d", ours, r.quota)
	case len(missing) > 0 && ours < r.quota:
		return fmt.Errorf("leaves out the member %s, though there is room", missing[0].name)
	}
	return nil
}

// afterTheWaits is for when every wait that the docs name has run out.
func (r rulebook) afterTheWaits() error {
	serving := r.nodes(func(m *member) bool { return r.isMember(m) && r.registered(m) })
	for _, m := range r.nodes(func(m *member) bool { return r.registered(m) && !r.isMember(m) }) {
		needed := len(serving) == 0
		if m.leaving && r.policy.Local {
			needed = r.hostsReadyPod(m) && !slices.ContainsFunc(serving, r.hostsReadyPod)
		}
		onlyNotReady := !m.leaving && r.matches(m) && (!r.policy.EndpointsOnly || r.hostsPod(m))
		if !needed && !onlyNotReady {
			return fmt.Errorf("keeps %s, which the Service can do without", m.name)
		}
	}
	return nil
}

func TestPlansSettleAndKeepTheRules(t *testing.T) {
	for seed := range uint64(5000) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := randomInput(random, random.IntN(12))
		r := rulebook{planInput: s, quota: []int{1, 3, perGroup, perGroup}[random.IntN(4)], before: maps.Clone(s.have)}
		err := r.settle()
		for range 2 { // the first wait can end with a registration, which starts another
			if s.now = s.now.Add(6 * time.Minute); err == nil {
				err = r.settle()
			}
		}
		if err == nil {
			err = r.afterTheWaits()
		}
		if err != nil {
			t.Fatalf("seed %d, under %+v and a quota of %d, %v", seed, s.policy, r.quota, err)
		}
	}
}
