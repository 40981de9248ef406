package nlb

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// state is what one Service has in AWS, as last read and since written. Its
// maps and slices may be shared with a survey: replace them, never change them.
type state struct {
	// balancers has one entry, unless somebody copied our tags onto another.
	balancers     []*loadBalancer
	securityGroup *securityGroup
	groups        map[string]*targetGroup // by name
	// readAt is when the survey that this comes from began.
	readAt time.Time
}

type loadBalancer struct {
	arn, name, hostname string
	scheme              Scheme
	status              elbtypes.LoadBalancerStateEnum
	statusReason        string
	placement
	firewall
	tags map[string]string

	// These take a call each, and are nil until they are needed.
	listeners  map[int32]*listener
	attributes map[string]string
}

// placement is what SetSubnets sets.
type placement struct {
	addressType AddressType
	sourceNAT   bool
	subnets     []mapping // sorted by zone
}

// mapping is a subnet of a load balancer, with the addresses that are fixed in it.
type mapping struct {
	subnet, zone string
	eip          string
	ipv4, ipv6   netip.Addr
	natPrefix    netip.Prefix
}

// firewall is what SetSecurityGroups sets.
type firewall struct {
	securityGroups    []string // sorted
	privateLinkExempt bool
}

type listener struct {
	arn  string
	port int32
	forwarding
	tags map[string]string
	ours bool

	// rule sends IPv6 clients to a group of their own; priorities are those of other people's rules.
	rule       *listenerRule
	priorities map[int32]bool

	// Like priorities, these are nil until they are needed.
	certificates map[string]bool // beside the default one
	attributes   map[string]string
}

// forwarding is what ModifyListener sets.
type forwarding struct {
	protocol Protocol
	tls      termination
	group    string // a name
}

type listenerRule struct{ arn, group string }

type targetGroup struct {
	arn, name string
	shape
	check HealthCheck
	tags  map[string]string

	// health is read only while a listener waits to move to or from the group.
	health *health
}

// health counts a group's targets. Pending ones have had no verdict yet.
type health struct{ targets, healthy, pending int }

type securityGroup struct {
	id, name string
	tags     map[string]string
	rules    []rule // inbound
	// outboundTo holds the IDs of the groups that its outbound rules name.
	outboundTo []string
	// justMade is true until a read has shown the group, since EC2 may deny that it exists.
	justMade bool
}

// rule is an inbound rule. Only ours have an id.
type rule struct {
	permission
	id string
}

// permission admits a range of ports, or for ICMP a type and a code, from one source.
type permission struct {
	protocol string
	from, to int32

	cidr              netip.Prefix
	prefixList, group string
}

// loadBalancer returns the Service's load balancer, or nil.
func (s *state) loadBalancer() *loadBalancer {
	if len(s.balancers) == 0 {
		return nil
	}
	return s.balancers[0]
}

// listeners returns the load balancer's listeners in the order of their ports.
func (s *state) listeners() []*listener {
	if lb := s.loadBalancer(); lb != nil {
		return sortedValues(lb.listeners)
	}
	return nil
}

func (s *state) listener(port int32) *listener {
	if lb := s.loadBalancer(); lb != nil {
		return lb.listeners[port]
	}
	return nil
}

// names returns the names of the target groups and the security group.
func (s *state) names() []string {
	all := slices.Sorted(maps.Keys(s.groups))
	if s.securityGroup != nil {
		all = append(all, s.securityGroup.name)
	}
	return all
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

func permissionsOf(rules []rule) sets.Set[permission] {
	all := make(sets.Set[permission], len(rules))
	for _, r := range rules {
		all.Insert(r.permission)
	}
	return all
}

func (r rule) ours() bool { return r.id != "" }

// spans reports whether p admits all the ports that q does, whatever their sources.
func (p permission) spans(q permission) bool {
	return p.protocol == allProtocols || p.protocol == q.protocol && p.from <= q.from && q.to <= p.to
}

func (p permission) String() string {
	source := p.prefixList + p.group
	if p.cidr.IsValid() {
		source = p.cidr.String()
	}
	switch {
	case p.protocol == icmp || p.protocol == icmpv6:
		return fmt.Sprintf("%s type %d from %s", p.protocol, p.from, source)
	case p.from == p.to:
		return fmt.Sprintf("%s %d from %s", p.protocol, p.from, source)
	}
	return fmt.Sprintf("%s %d-%d from %s", p.protocol, p.from, p.to, source)
}

func sortedValues[K string | int32, V any](m map[K]V) []V {
	values := make([]V, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}
