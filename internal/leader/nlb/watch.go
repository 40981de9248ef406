package nlb

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// Changed returns the Services whose resources or node rules differ, in the
// latest survey, from what their last sync saw. It makes no call, so damage
// that cuts traffic is found for all Services at the price of one survey.
func (m *Manager) Changed() []string {
	account := m.surveyor.latest()
	m.mu.Lock()
	defer m.mu.Unlock()
	var changed []string
	for service, hasChanged := range m.watches {
		if hasChanged(account) {
			changed = append(changed, service)
			delete(m.watches, service)
		}
	}
	return changed
}

// watch leaves with the Manager the test that [Manager.Changed] makes for this Service.
func (r *run) watch(nodes Nodes) {
	service, cluster, shared := r.service, r.Cluster, r.shared
	settledAt, seen := r.wroteAt.Add(settle.Window), r.account.fingerprint(cluster, service)
	closed := func(*survey) bool { return false }
	if r.want.usesShared() {
		chosen, _ := shared.view(r.account).nodeGroups(nodes.Instances)
		needed := r.want.nodePorts()
		lacking := func(account *survey) bool { return len(shared.view(account).planOpen(chosen, needed, nil).steps) > 0 }
		// A rule that this sync could not add has a retry of its own.
		if !lacking(r.surveyor.latest()) {
			closed = lacking
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.watches[service] = func(account *survey) bool {
		return closed(account) || !account.began.Before(settledAt) && account.fingerprint(cluster, service) != seen
	}
}

// fingerprint sums up what traffic depends on, as far as a survey shows it. It
// has no listeners, but a group that has lost its listener is no longer in use.
func (s *survey) fingerprint(cluster keys.Cluster, service string) string {
	have := s.stateOf(cluster, service, keys.Ours)
	var parts []string
	for _, lb := range have.balancers {
		parts = append(parts, fmt.Sprint(lb.arn, lb.placement, lb.firewall))
	}
	for _, g := range have.groups {
		parts = append(parts, fmt.Sprint(g.arn, g.check, s.groupInUse[g.name]))
	}
	if g := have.securityGroup; g != nil {
		for _, r := range g.rules {
			parts = append(parts, r.String())
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, "\n")
}
