package nlb

import (
	"net/netip"
	"slices"

	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Scheme says whom a load balancer faces. The values are AWS's.
type Scheme string

// The schemes.
const (
	Internal       Scheme = "internal"
	InternetFacing Scheme = "internet-facing"
)

// AddressType says which clients can reach a load balancer. The values are AWS's.
type AddressType string

// The address types.
const (
	IPv4      AddressType = "ipv4"
	DualStack AddressType = "dualstack"
)

// Protocol is that of a port, a listener, a target group or a health check. The values are AWS's.
type Protocol string

// The protocols.
const (
	TCP    Protocol = "TCP"
	UDP    Protocol = "UDP"
	TLS    Protocol = "TLS"
	TCPUDP Protocol = "TCP_UDP"
	HTTP   Protocol = "HTTP"
	HTTPS  Protocol = "HTTPS"
)

// Spec is the load balancer that a Service asks for. It holds what the Service
// says; where a field is zero, this package picks the default.
type Spec struct {
	// Owner is required.
	Owner Owner
	// Name is the load balancer's; empty means one derived from cluster and owner.
	Name string
	// Scheme is required, since its default is a flag.
	Scheme Scheme
	// SchemeIsDefault is true if the Service names no scheme. A load balancer that exists then keeps its own.
	SchemeIsDefault bool
	// AddressType is required: the annotation's, else DualStack if Families has IPv6.
	AddressType AddressType

	// Families is spec.ipFamilies. Required.
	Families []lbsync.Family
	// TargetFamilies is what target-ip-family says: none, one, or both.
	TargetFamilies []lbsync.Family
	// TargetType is what target-type says, or zero.
	TargetType lbsync.TargetType

	// Ports has one entry for each of spec.ports. TCP and UDP on one number become one listener.
	Ports []Port
	// TLS applies to the ports that have Port.TLS.
	TLS TLSConfig

	// Local is externalTrafficPolicy: Local, which comes with HealthCheckNodePort. Neither is set for pod targets.
	Local               bool
	HealthCheckNodePort int32
	// ClientIPAffinity is sessionAffinity: ClientIP.
	ClientIPAffinity bool
	HealthCheck      HealthCheck

	// Subnets holds IDs and Name tags; none means discovery.
	Subnets []string
	// These hold nothing, or one entry for each subnet. Elastic IPs go with the
	// subnets in order; an address or a prefix goes with the subnet that contains it.
	EIPAllocations    []string
	PrivateIPv4       []netip.Addr
	IPv6Addresses     []netip.Addr
	SourceNATPrefixes []netip.Prefix
	// SourceNAT turns the IPv6 source NAT prefix on even where no UDP port needs it.
	SourceNAT bool

	Access Access

	// Tags are put on every resource, beside the ownership tags.
	Tags map[string]string
	// Attributes are the load balancer's, with the cross-zone and access log annotations folded in.
	Attributes map[string]string

	Share Share
	// Retain is true if the load balancer is to outlive its owner. That is the caller's business, and is only recorded.
	Retain bool
	// Adoption is zero unless the load balancer was another controller's.
	Adoption Adoption
}

// Port is one port of the Service.
type Port struct {
	Name   string
	Number int32
	// Protocol is the Service port's: TCP or UDP. [Spec.Check] refuses any other.
	Protocol Protocol
	// NodePort is zero if none is allocated.
	NodePort int32
	// TargetPort is the pods' port, or zero if the Service gives that by name.
	TargetPort int32
	// NamedPorts are the numbers that such a name has. Only an adopted load balancer's node rules need them.
	NamedPorts []int32
	// TLS makes the listener terminate TLS.
	TLS bool
	// Attributes are the target group attributes that the user named for this port, proxy protocol included.
	Attributes map[string]string
	// ListenerAttributes are those of the port's listener.
	ListenerAttributes map[string]string
}

// TLSConfig is how TLS listeners are set up.
type TLSConfig struct {
	// Certificates holds ARNs; the first is the default.
	Certificates []string `json:"certificates,omitempty"`
	// Policy and ALPN are names of AWS's policies, or empty.
	Policy string `json:"policy,omitempty"`
	ALPN   string `json:"alpn,omitempty"`
	// Backend makes the load balancer speak TLS to the targets too.
	Backend bool `json:"backend,omitempty"`
}

// TrafficPort as [HealthCheck.Port] checks the port on which a target is registered.
const TrafficPort = "traffic-port"

// HealthCheck is how targets are checked. In a [Spec], each field that is not zero overrides the default.
type HealthCheck struct {
	// Protocol is TCP, HTTP or HTTPS.
	Protocol Protocol `json:"protocol,omitempty"`
	// Port is a port number of the target, or TrafficPort.
	Port string `json:"port,omitempty"`
	Path string `json:"path,omitempty"`
	// SuccessCodes is in AWS's form: "200", "200,204" or "200-399".
	SuccessCodes string `json:"successCodes,omitempty"`

	IntervalSeconds    int32 `json:"interval,omitempty"`
	TimeoutSeconds     int32 `json:"timeout,omitempty"`
	HealthyThreshold   int32 `json:"healthy,omitempty"`
	UnhealthyThreshold int32 `json:"unhealthy,omitempty"`
}

// Access says who may reach the load balancer.
type Access struct {
	// SourceRanges and PrefixLists are the clients to admit; with neither, all are.
	SourceRanges []netip.Prefix `json:"sourceRanges,omitempty"`
	PrefixLists  []string       `json:"prefixLists,omitempty"`
	// SecurityGroups (IDs or names) take the place of the group that the agent would make.
	SecurityGroups []string `json:"securityGroups,omitempty"`
	// ExtraSecurityGroups (IDs or names) are attached beside it.
	ExtraSecurityGroups []string `json:"extraSecurityGroups,omitempty"`
	// NoNodeRules is manage-backend-security-group-rules: "false": the user opens the node ports.
	NoNodeRules bool `json:"noNodeRules,omitempty"`
	// NoPathMTU is enable-icmp-for-path-mtu-discovery: "off".
	NoPathMTU bool `json:"noPathMTU,omitempty"`
	// PrivateLinkExempt is inbound-sg-rules-on-private-link-traffic: "off".
	PrivateLinkExempt bool `json:"privateLinkExempt,omitempty"`
}

// TerminatesTLS reports whether any listener is a TLS listener.
func (s Spec) TerminatesTLS() bool {
	return slices.ContainsFunc(s.Ports, func(p Port) bool { return p.TLS })
}

// TranslatesIPv4 reports whether any port has only IPv6 targets, so that the
// load balancer must translate its IPv4 clients.
func (s Spec) TranslatesIPv4() bool {
	return slices.ContainsFunc(s.listeners(), func(l listenerSpec) bool { return l.groups[0].family == lbsync.IPv6 })
}

// Restricted reports whether source ranges or prefix lists keep some clients out.
func (s Spec) Restricted() bool {
	admitted := s.sourceRanges()
	return slices.ContainsFunc(s.everyone(), func(all netip.Prefix) bool { return !slices.Contains(admitted, all) })
}

// everyone returns the ranges that hold every client of the load balancer.
func (s Spec) everyone() []netip.Prefix {
	all := []netip.Prefix{netip.PrefixFrom(netip.IPv4Unspecified(), 0)}
	if s.AddressType == DualStack {
		all = append(all, netip.PrefixFrom(netip.IPv6Unspecified(), 0))
	}
	return all
}

func (s Spec) sourceRanges() []netip.Prefix {
	if len(s.Access.SourceRanges) == 0 && len(s.Access.PrefixLists) == 0 {
		return s.everyone()
	}
	return s.Access.SourceRanges
}
