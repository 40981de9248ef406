package lbsync

import (
	"context"
	"net/netip"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// TargetType says what a target group holds.
type TargetType string

// The target types.
const (
	Instances TargetType = "instance"
	NodeIPs   TargetType = "node-ip"
	PodIPs    TargetType = "pod-ip"
)

// Family is a target group's address family.
type Family string

// The address families.
const (
	IPv4 Family = "ipv4"
	IPv6 Family = "ipv6"
)

// Group is a target group.
type Group struct {
	ARN    string     `json:"arn"`
	Type   TargetType `json:"type"`
	Family Family     `json:"family"`
	// LoadBalancer is the ARN of the load balancer that uses the group or soon
	// will, if any. Groups of one load balancer share its quota of targets.
	LoadBalancer string `json:"loadBalancer,omitempty"`
}

// Name returns the group's name, as its ARN holds it.
func (g Group) Name() string {
	if parts := strings.Split(g.ARN, "/"); len(parts) == 3 {
		return parts[1]
	}
	return g.ARN
}

// takes reports whether t is of the group's type and family.
func (g Group) takes(t Target) bool {
	if g.Type == Instances {
		return !t.Addr.IsValid()
	}
	return t.Addr.IsValid() && t.Addr.Is6() == (g.Family == IPv6)
}

// Port identifies a port of a Service.
type Port struct {
	Name     string      `json:"name,omitempty"`
	Number   int32       `json:"number"`
	Protocol v1.Protocol `json:"protocol"`
}

// PortOf returns the identity of p.
func PortOf(p v1.ServicePort) Port {
	return Port{Name: p.Name, Number: p.Port, Protocol: p.Protocol}
}

// Binding asks for a Service's nodes or pods in one target group.
type Binding struct {
	Group Group `json:"group"`
	// Port is stored for the caller, which needs it to follow a new node port.
	Port Port `json:"port"`
	// NodePort is zero unless the group is to hold nodes.
	NodePort int32 `json:"nodePort"`
	// Provisioned marks a group that the caller made and will delete. In such a group the cluster's
	// nodes are deregistered from every other port. Unbinding it leaves its targets in place.
	Provisioned bool `json:"provisioned,omitempty"`
	// HandOver is stored for the caller.
	HandOver HandOver `json:"handOver,omitzero"`
	// Unmanaged leaves the group's targets to others. They are read, and never written.
	Unmanaged bool `json:"unmanaged,omitempty"`
	// Inherits makes ours the targets that a group of [PodIPs] has when it is first bound. It is for
	// a group that another controller filled for the same Service.
	Inherits bool `json:"inherits,omitempty"`
	// OpensPorts is stored for the caller, which lets the load balancer reach such a group's pods.
	OpensPorts bool `json:"opensPorts,omitempty"`
}

// HoldsNodes reports whether the binding asks for nodes, and so needs a node port.
func (b Binding) HoldsNodes() bool { return !b.Unmanaged && b.Group.Type != PodIPs }

// HoldsPods reports whether the binding asks for pods.
func (b Binding) HoldsPods() bool { return !b.Unmanaged && b.Group.Type == PodIPs }

// HandOver is what a caller must remember of a group that another controller
// kept before, so that binding it changes nothing for clients.
type HandOver struct {
	// Settings sums up what the Service said of its load balancer at that time.
	Settings string `json:"settings,omitempty"`
	// KeepsProxyProtocol is set if the group did not have the proxy protocol that the Service's annotations implied.
	KeepsProxyProtocol bool `json:"keepsProxyProtocol,omitempty"`
	// KeepsStatus is set if the Service's status named another load balancer than the group's.
	KeepsStatus bool `json:"keepsStatus,omitempty"`
}

// Policy says which nodes serve a Service.
type Policy struct {
	// Local is true under externalTrafficPolicy: Local.
	Local bool
	// EndpointsOnly admits only the nodes that run the Service's pods.
	EndpointsOnly bool
	// NodeLabels admits only the Nodes that it matches; nil admits all.
	NodeLabels labels.Selector
	// StartedPods is stored for the caller, which then supplies pods as [Serving] before they are ready.
	StartedPods bool
}

// Service is all that one Service asks of the [Syncer].
type Service struct {
	Name     types.NamespacedName
	UID      types.UID
	Policy   Policy
	Bindings []Binding
	// Amend, if set, is called by [Syncer.Bind] at the moment that the bindings are recorded. It
	// may correct their node ports and the Policy, which can have changed while Bind read
	// the new groups. It must not block, nor call the Syncer.
	Amend func(*Service)
	// Prepare, if set, is called by [Syncer.Bind] once the bindings are recorded,
	// and before a newly bound group gets its first target.
	Prepare func(context.Context)
}

// Target is an instance or an address, on a port.
type Target struct {
	// Instance is set in a group of [Instances], and Addr in any other.
	Instance string
	Addr     netip.Addr
	Port     int32
}

// ID returns the instance ID or the address.
func (t Target) ID() string {
	if t.Addr.IsValid() {
		return t.Addr.String()
	}
	return t.Instance
}

func (t Target) onPort(port int32) Target {
	t.Port = port
	return t
}

// String returns the target as "i-0abc:30080" or "[2001:db8::5]:30080".
func (t Target) String() string {
	if t.Addr.Is6() {
		return "[" + t.ID() + "]:" + strconv.Itoa(int(t.Port))
	}
	return t.ID() + ":" + strconv.Itoa(int(t.Port))
}

// Instance is what EC2 says of a Node's instance.
type Instance struct {
	ID   string
	Node string
	Zone string
	VPC  string
	// SecurityGroups holds, sorted, the groups of each network interface that
	// takes the load balancers' traffic: the primary one first, then any other
	// that holds a node IP.
	SecurityGroups [][]string
}
