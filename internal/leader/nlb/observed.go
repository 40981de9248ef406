package nlb

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// observed is what one owner has in AWS, as last read and since written. Its
// maps and slices may be shared with a survey: replace them, never change them.
type observed struct {
	// balancers has one entry, unless somebody copied our tags onto another.
	balancers     []*loadBalancer
	securityGroup *securitygroup.Group
	groups        map[string]*targetGroup // by name
	// others holds the groups of the cluster's other Services, if the load balancer is shared.
	others map[string]*targetGroup
	// readAt is when the survey that this comes from began. mayLag is true if that was soon after a write.
	readAt time.Time
	mayLag bool
}

type loadBalancer struct {
	arn, name, hostname string
	scheme              Scheme
	status              elbtypes.LoadBalancerStateEnum
	statusReason        string
	created             time.Time
	placement
	attachedGroups
	tags map[string]string

	// These take a call each, and are nil until they are needed.
	listeners  map[int32]*listener
	attributes map[string]string
}

// placement is what SetSubnets sets.
type placement struct {
	addressType AddressType
	sourceNAT   bool
	subnets     []subnetMapping // sorted by zone
}

// subnetMapping is a subnet of a load balancer, with the addresses that are fixed in it.
type subnetMapping struct {
	subnet, zone string
	eip          string
	ipv4, ipv6   netip.Addr
	natPrefix    netip.Prefix
}

// attachedGroups is what SetSecurityGroups sets.
type attachedGroups struct {
	securityGroups    []string // sorted
	privateLinkExempt bool
}

type listener struct {
	arn  string
	port int32
	listenerConfig
	tags map[string]string
	// holder is the Service that the tags name. ours is true if this run's owner keeps the listener, and incoming if it is to take it over.
	holder         string
	ours, incoming bool

	// rule sends IPv6 clients to a group of their own; priorities are those of other people's rules.
	rule       *listenerRule
	priorities map[int32]bool

	// Like priorities, these are nil until they are needed.
	certificates map[string]bool // beside the default one
	attributes   map[string]string
}

// listenerConfig is what ModifyListener sets.
type listenerConfig struct {
	protocol Protocol
	tls      tlsConfig
	group    string // a name
}

type listenerRule struct{ arn, group string }

type targetGroup struct {
	arn, name string
	groupType
	check HealthCheck
	tags  map[string]string
	// port is the default for new targets. The peers set it to the node port.
	port int32
	// balancer is the ARN of the load balancer that uses the group, if the survey showed one.
	balancer string

	// health is read only while a listener waits to move to or from the group.
	health *health
}

// health counts a group's targets. Pending ones have had no verdict yet.
type health struct{ targets, healthy, pending int }

// loadBalancer returns the owner's load balancer, or nil.
func (o *observed) loadBalancer() *loadBalancer {
	if len(o.balancers) == 0 {
		return nil
	}
	return o.balancers[0]
}

// listeners returns the load balancer's listeners in the order of their ports.
func (o *observed) listeners() []*listener {
	if lb := o.loadBalancer(); lb != nil {
		return sortedValues(lb.listeners)
	}
	return nil
}

func (o *observed) listener(port int32) *listener {
	if lb := o.loadBalancer(); lb != nil {
		return lb.listeners[port]
	}
	return nil
}

// turnTo makes groups those of id, and others the rest.
func (o *observed) turnTo(id identity) {
	maps.Copy(o.others, o.groups)
	clear(o.groups)
	for name, g := range o.others {
		if id.ownsNamed(name, g.tags) == keys.Ours {
			o.groups[name] = g
			delete(o.others, name)
		}
	}
}

// names returns the names of the target groups and the security group.
func (o *observed) names() []string {
	all := slices.Sorted(maps.Keys(o.groups))
	if o.securityGroup != nil {
		all = append(all, o.securityGroup.Name)
	}
	return all
}

func (o *observed) empty() bool { return len(o.balancers)+len(o.names()) == 0 }

// forwardsTo reports whether any listener uses the group.
func (o *observed) forwardsTo(group string) bool {
	return slices.ContainsFunc(o.listeners(), func(l *listener) bool { return l.uses(group) })
}

func (o *observed) sendsToIPv6(l *listener) bool {
	return slices.ContainsFunc(l.groups(), func(name string) bool { return o.groups[name] != nil && o.groups[name].family == lbsync.IPv6 })
}

// groupsServing returns those of l's groups that exist, and then those that its listener has yet to leave.
func (o *observed) groupsServing(l listenerSpec) (groups []*targetGroup) {
	names := l.groupNames
	if current := o.listener(l.port.Number); current != nil {
		names = slices.Concat(names, current.groups())
	}
	for _, name := range names {
		if g := o.groups[name]; g != nil && !slices.Contains(groups, g) {
			groups = append(groups, g)
		}
	}
	return groups
}

// canTakeOver reports whether the clients of a listener can move to the group.
// They wait even if the old groups read as empty: reads lag, and a first target may arrive at any moment.
func (o *observed) canTakeOver(group string, from *listener) bool {
	next := o.groups[group]
	if next == nil || next.health == nil || next.health.targets == 0 || next.health.pending > 0 {
		return false
	}
	// Old groups that fail their checks too need not wait for a successor that may never be healthy.
	mayServe := func(name string) bool {
		old := o.groups[name]
		return old == nil || old.health == nil || old.health.healthy+old.health.pending > 0
	}
	return next.health.healthy > 0 || !slices.ContainsFunc(from.groups(), mayServe)
}

func (lb *loadBalancer) active() bool {
	return lb != nil && (lb.status == elbtypes.LoadBalancerStateEnumActive || lb.status == elbtypes.LoadBalancerStateEnumActiveImpaired)
}

// groups returns the names of the groups that l sends traffic to.
func (l *listener) groups() []string {
	if l.rule != nil {
		return []string{l.group, l.rule.group}
	}
	return []string{l.group}
}

func (l *listener) uses(group string) bool { return slices.Contains(l.groups(), group) }

func sortedValues[K string | int32, V any](m map[K]V) []V {
	values := make([]V, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}
