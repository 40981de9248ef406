package nlb

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nodesg"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
)

// Sweep surveys the account for all owners at once. It returns the owners whose
// resources or node rules are no longer as their last sync saw them, so damage
// that cuts traffic is found at the price of one survey.
//
// It also removes the node rules and the shared security group that nothing needs.
// Orphans it reports, in the log and a metric, and never deletes.
// inUse tells whether the cluster has anything in AWS that is worth another sweep.
func (m *Manager) Sweep(ctx context.Context, exists func(Owner) bool) (changed []Owner, inUse bool, err error) {
	account, err := m.surveyor.since(ctx, time.Now().Add(-m.cfg.ResyncPeriod/8))
	if err != nil {
		return nil, false, err
	}
	changed, unsettled := m.review(account, exists)
	resources := account.resources(m.cfg.Cluster)
	// A survey may still show what was deleted just before it began.
	alive := func(owner Owner) bool { return unsettled.Has(owner) || exists(owner) }
	m.orphans.report(ctx, Orphans(resources, func(service string) bool { return alive(ServiceOwner(service)) }))
	if m.started.ShownBy(account.Began) {
		// The repairs that follow from the survey must not wait for this to succeed.
		if err := m.cleanUp(ctx, account, alive, unsettled.Len() == 0); err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not remove the records, node rules or shared security group that no load balancer needs")
		}
	}
	return changed, len(resources)+len(m.cfg.Records.All()) > 0, nil
}

// review returns the owners that must look at account, and those whose writes it may miss. It forgets those that are gone.
func (m *Manager) review(account *survey, exists func(Owner) bool) (changed []Owner, unsettled sets.Set[Owner]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	unsettled = sets.New[Owner]()
	for owner, c := range m.owners {
		if c.changed != nil && c.changed(account) {
			changed, c.changed = append(changed, owner), nil
		}
		if !c.lastWrite.ShownBy(account.Began) {
			unsettled.Insert(owner)
		} else if !exists(owner) {
			delete(m.owners, owner)
		}
	}
	return changed, unsettled
}

func (m *Manager) cleanUp(ctx context.Context, account *survey, alive func(Owner) bool, settled bool) error {
	run := m.cfg.Engine.Begin(&reconcile.History{})
	for key := range m.cfg.Records.All() {
		if owner := ownerOfKey(key); !alive(owner) && account.observedOf(m.identity(owner), keys.Ours).empty() {
			run.Fail(m.cfg.Records.Delete(ctx, key))
		}
	}
	if settled {
		m.nodeRules.Leave(ctx, run, nodesg.Claims{Others: func() bool { return m.sharedByOthers("") }})
	}
	m.nodeRules.CloseUnused(ctx, run, func(key string) bool {
		r := m.record(ownerOfKey(key))
		return alive(ownerOfKey(key)) && (r.Shared || r.Adoption.NodeRules.Exists())
	})
	return run.Err()
}

// watch leaves with the Manager the test that [Manager.Sweep] makes for this owner.
func (m *Manager) watch(s *stack, nodes nodesg.Nodes) {
	id, lastWrite := s.desired.identity, s.cache.history.LastWrite
	seen, lacksRule := s.account.fingerprint(id), func() bool { return false }
	if s.desired.usesShared() {
		lacksRule = m.nodeRules.Watch(s.desired.nodePorts(), nodes)
	} else if s.desired.usesInherited() {
		lacksRule = m.nodeRules.WatchInherited(s.desired.Adoption.NodeRules, s.nodeNeeds(), nodes)
	}
	own := m.cacheOf(id.owner)
	m.mu.Lock()
	defer m.mu.Unlock()
	own.changed = func(account *survey) bool {
		return lacksRule() || lastWrite.ShownBy(account.Began) && account.fingerprint(id) != seen
	}
}

// fingerprint sums up what an owner's traffic depends on, as far as a survey shows
// it. It has no listeners, but a group that has lost its listener is no longer in use.
func (s *survey) fingerprint(id identity) string {
	have := s.observedOf(id, keys.Ours)
	var parts []string
	for _, lb := range have.balancers {
		parts = append(parts, fmt.Sprint(lb.arn, lb.placement, lb.attachedGroups))
	}
	for _, g := range have.groups {
		parts = append(parts, fmt.Sprint(g.arn, g.check, g.balancer))
	}
	if g := have.securityGroup; g != nil {
		for _, r := range g.Rules {
			parts = append(parts, r.String())
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, "\n")
}

// orphanReport tells of resources whose Service is gone. Only [Manager.Sweep] uses it.
type orphanReport struct {
	gauge *prometheus.GaugeVec
	// logged holds the IDs of those that the log has named.
	logged sets.Set[string]
}

func newOrphanReport(reg prometheus.Registerer) orphanReport {
	return orphanReport{gauge: promauto.With(reg).NewGaugeVec(prometheus.GaugeOpts{
		Name: "node_agent_orphaned_resources",
		Help: "Load balancers, target groups and security groups that carry the cluster's tags and whose Service is gone. The agent does not delete them.",
	}, []string{"kind"})}
}

func (o *orphanReport) report(ctx context.Context, orphans []Resource) {
	counts, ids := map[Kind]float64{}, sets.New[string]()
	for _, r := range orphans {
		counts[r.Kind]++
		if ids.Insert(r.ID); !o.logged.Has(r.ID) {
			klog.FromContext(ctx).Info("Found a resource whose Service is gone; delete it in AWS, or create the Service again to take it back",
				"service", r.Service, "kind", r.Kind, "id", r.ID)
		}
	}
	o.logged = ids
	for kind, label := range map[Kind]string{LoadBalancer: "load_balancer", TargetGroup: "target_group", SecurityGroup: "security_group"} {
		o.gauge.WithLabelValues(label).Set(counts[kind])
	}
}
