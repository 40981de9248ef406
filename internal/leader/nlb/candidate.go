package nlb

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// newFor covers the minutes that AWS takes to provision a load balancer, and the lag of reads after that.
const newFor = 4*time.Minute + settle.Window

// Candidate is a load balancer that another controller made for a Service, read whole.
type Candidate struct {
	// Adoption holds every live value. [Candidate.Settle] leaves out those that the Service names.
	Adoption Adoption
	Hostname string

	stack *stack
	// attributes holds those of each target group, by its name.
	attributes map[string]map[string]string
}

func notAdoptable(format string, args ...any) error {
	return report.Refuse(keys.NotAdoptable, format, args...)
}

// FindCandidate returns the load balancer that carries another controller's tags for owner. hostname
// is the one in the Service's status, if any: it proves nothing, but must not name another.
// If there is no such load balancer, the result has [keys.NoPeer], and a Hostname if the owner has one of its own.
func (m *Manager) FindCandidate(ctx context.Context, owner Owner, hostname string) (*Candidate, error) {
	account, err := m.surveyor.fresh(ctx)
	if err != nil {
		return nil, err
	}
	if account, err = m.surveyor.confirmTags(ctx, account, account.namesOfPeers(m.cfg.Cluster, owner, hostname), owner); err != nil {
		return nil, err
	}
	id := identity{cluster: m.cfg.Cluster, owner: owner}
	lb, err := account.choose(id, hostname)
	if err != nil || lb == nil {
		return &Candidate{Adoption: Adoption{Peer: keys.NoPeer}}, err
	}
	c := &Candidate{Hostname: lb.hostname, Adoption: Adoption{Peer: keys.MakerOf(lb.tags)}, attributes: map[string]map[string]string{}}
	if ServiceOwner(lb.tags[keys.ServiceTag]).Shared() {
		c.Adoption.Peer = keys.NoPeer // It has been adopted, and is no longer any one Service's.
	}
	if c.Adoption.Peer == keys.NoPeer {
		return c, nil
	}
	c.Adoption.LoadBalancer = lb.name
	for _, g := range sortedValues(account.groups) {
		if g.balancer == lb.arn && (id.cluster.PeerService(g.tags) == owner.Name || id.owns(g.tags) == keys.Ours) {
			c.Adoption.Groups = append(c.Adoption.Groups, g.name)
		}
	}
	for _, attached := range lb.securityGroups {
		if g := account.Groups[attached]; g != nil && id.cluster.IsPeersOwnGroup(g.Name, g.Tags, owner.Name) {
			c.Adoption.SecurityGroup = g.ID
		}
	}
	d := newDesired(Spec{Owner: owner, Adoption: c.Adoption}, m.cfg.Cluster)
	c.stack = &stack{aws: m.cfg.AWS, desired: d, observed: account.observedOf(d.identity, keys.Ours), account: account, cache: &ownerCache{}, vpc: m.nodeRules.View()}
	if err := cmp.Or(d.checkNamesakes(account), c.checkState(lb)); err != nil {
		return c, err
	}
	if err := c.read(ctx); err != nil {
		return c, err
	}
	c.takeBaseline()
	// A peer adds its node rules after the NLB, and reads may lag. Recording that there are none would be for good.
	if c.Adoption.Access.NoNodeRules && time.Since(lb.created) < newFor {
		return nil, fmt.Errorf("NLB %s is new, and EC2 shows no rule for it on the nodes yet", lb.name)
	}
	return c, nil
}

// namesOfPeers returns the names of what may be a peer's for owner, going by tags that may be old.
func (s *survey) namesOfPeers(cluster keys.Cluster, owner Owner, hostname string) (names []string) {
	for _, lb := range s.balancers {
		if cluster.PeerService(lb.tags) == owner.Name || lb.hasHostname(hostname) {
			names = append(names, lb.name)
			for _, g := range s.groups {
				if g.balancer == lb.arn {
					names = append(names, g.name)
				}
			}
		}
	}
	return names
}

func (lb *loadBalancer) hasHostname(hostname string) bool {
	return strings.EqualFold(lb.hostname, strings.TrimSuffix(hostname, "."))
}

// choose returns the load balancer that a peer or the agent made for id, or nil if there is none.
func (s *survey) choose(id identity, hostname string) (*loadBalancer, error) {
	const replace = "copy the Service under a new name with loadBalancerClass: " + keys.LoadBalancerClass + ", and move DNS to its NLB"
	all := sortedValues(s.balancers)
	tagged := slices.DeleteFunc(slices.Clone(all), func(lb *loadBalancer) bool {
		return id.cluster.PeerService(lb.tags) != id.owner.Name && id.owns(lb.tags) != keys.Ours
	})
	named := slices.IndexFunc(all, func(lb *loadBalancer) bool { return lb.hasHostname(hostname) })
	switch {
	case named >= 0 && (slices.Contains(tagged, all[named]) || ServiceOwner(all[named].tags[keys.ServiceTag]).Shared()):
		return all[named], nil
	case named >= 0 && !strings.Contains(all[named].arn, ":loadbalancer/net/"):
		return nil, notAdoptable("its status names %s, which is not a Network Load Balancer; %s", hostname, replace)
	case named >= 0:
		whose := "no controller's tags for a Service of cluster " + id.cluster.Name + " in " + id.cluster.VPC
		if other := cmp.Or(id.cluster.PeerService(all[named].tags), all[named].tags[keys.ServiceTag]); other != "" {
			whose = fmt.Sprintf("the tags of Service %q", other)
		}
		return nil, notAdoptable("its status names NLB %s, which has %s, and only the tags for this very Service let the agent adopt it; bind its target groups with %s, or %s",
			all[named].name, whose, keys.TargetGroups, replace)
	case strings.Contains(strings.ToLower(hostname), ".elb.amazonaws.com"):
		return nil, notAdoptable("its status names %s, which is a Classic load balancer; %s", hostname, replace)
	case hostname != "":
		return nil, notAdoptable("its status names %q, which is no load balancer of this account and region; if that has gone, empty status.loadBalancer, and otherwise %s", hostname, replace)
	case len(tagged) > 1:
		return nil, notAdoptable("the NLBs %s and %s both have its tags, and its status names neither; delete the one that is not in use", tagged[0].name, tagged[1].name)
	}
	return cmp.Or(tagged...), nil
}

func (c *Candidate) checkState(lb *loadBalancer) error {
	switch {
	case c.stack.observed.loadBalancer() == nil:
		return notAdoptable("NLB %s has the agent's tags for another owner too; remove the tags that start with %s if that is wrong", lb.name, keys.Prefix)
	case lb.status == elbtypes.LoadBalancerStateEnumFailed:
		return notAdoptable("AWS could not set up NLB %s: %s", lb.name, lb.statusReason)
	}
	return nil
}

// read reads all that a plan can need, so that any number of Specs can be tried without a call.
func (c *Candidate) read(ctx context.Context) (err error) {
	s, lb := c.stack, c.stack.observed.loadBalancer()
	k := listenerKind{s}
	if err := cmp.Or(k.observeList(ctx), s.readBalancerAttributes(ctx, lb)); err != nil {
		return err
	}
	for _, l := range s.observed.listeners() {
		if !l.ours {
			continue
		}
		if g := s.observed.groups[l.group]; g == nil || !slices.Contains([]Protocol{TCP, UDP, TCPUDP, TLS}, l.protocol) {
			return notAdoptable("%s of NLB %s does not send TCP, UDP or TLS to one target group with this Service's tags, which is all that the agent can express; change it so, or bind the groups with %s",
				listenerName(l.protocol, l.port), lb.name, keys.TargetGroups)
		}
		if err := cmp.Or(k.readRules(ctx, l), k.readCertificates(ctx, l), k.readAttributes(ctx, l)); err != nil {
			return fmt.Errorf("read %s of load balancer %s: %w", listenerName(l.protocol, l.port), lb.name, err)
		}
	}
	for name, g := range s.observed.groups {
		if c.attributes[name], err = attributes.Read(ctx, s.aws.ELB, g.arn); err != nil {
			return err
		}
	}
	return nil
}

// Differences describes what a sync of spec would change, apart from the agent's tags and node
// rules that admit nothing new. An error is the refusal that spec would get.
func (c *Candidate) Differences(spec Spec) ([]string, error) {
	s := *c.stack
	s.desired = newDesired(spec, s.desired.cluster)
	d, lb := s.desired, s.observed.loadBalancer()
	if err := d.resolve(s.account, s.observed); err != nil {
		return nil, err
	}
	for _, l := range s.observed.listeners() {
		if _, wanted := d.listener(l.port); wanted && !l.ours {
			return nil, notAdoptable("%s of NLB %s lacks the tags of the controller that made the NLB, as after an old release; if it is this Service's, run: aws elbv2 add-tags --resource-arns %s --tags %s",
				listenerName(l.protocol, l.port), lb.name, l.arn, strings.Join(d.cluster.PeerTags(lb.tags), " "))
		}
		d.keepGroupsOf(l, s.observed)
	}
	var plan reconcile.Plan
	for _, kind := range []reconcile.Kind{securityGroupKind{&s}, loadBalancerKind{&s}, targetGroupKind{&s}, placementKind{&s}, listenerKind{&s}} {
		kind.Plan(&plan)
	}
	var all []string
	for _, step := range plan.Steps {
		all = append(all, strings.TrimSuffix(fmt.Sprintf("%s %s: %s", step.Op, step.Resource, step.Detail), ": "))
	}
	differs := func(resource string, want, have map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(want)) {
			if value, set := have[key]; value != want[key] || !set {
				all = append(all, fmt.Sprintf("update %s: %s=%s", resource, key, want[key]))
			}
		}
	}
	differs(LoadBalancer.named(lb.name), d.Tags, lb.tags)
	for _, l := range d.listeners {
		for _, g := range s.observed.groupsServing(l) {
			differs(TargetGroup.named(g.name), d.groupAttributes(l, g.groupType), c.attributes[g.name])
		}
	}
	if d.Access.NoNodeRules != c.Adoption.Access.NoNodeRules {
		all = append(all, "change who keeps the nodes' rules")
	}
	return append(all, s.vpc.Differences(d.Adoption.NodeRules, s.nodeNeeds())...), nil
}

// Adopt records that owner has adopted a load balancer, or what has changed of that since.
func (m *Manager) Adopt(ctx context.Context, owner Owner, adoption Adoption) error {
	r := m.record(owner)
	if r.Adoption.Peer == "" {
		m.Forget(owner) // what it observed before did not count the peer's resources
	}
	r.Adoption = adoption
	return m.cfg.Records.Put(ctx, owner.RecordKey(), r)
}

// MadeByPeer reports whether the owner's load balancer is an adopted one, for when its record may be lost.
func (m *Manager) MadeByPeer(ctx context.Context, owner Owner) (bool, error) {
	account, err := m.surveyor.fresh(ctx)
	if err != nil {
		return false, err
	}
	lb := account.observedOf(identity{cluster: m.cfg.Cluster, owner: owner}, keys.Ours).loadBalancer()
	return lb != nil && keys.MakerOf(lb.tags) != keys.NoPeer, nil
}
