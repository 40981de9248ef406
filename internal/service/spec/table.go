package spec

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/accelerator"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/nlb"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Scope says on which Services an annotation has an effect.
type Scope int

// The scopes.
const (
	// AnyService annotations decide whether the agent serves a Service.
	AnyService Scope = iota
	// AnyGroup annotations apply to bound and to provisioned target groups.
	AnyGroup
	// Provisioned annotations apply to a load balancer that the agent makes.
	Provisioned
	// Accelerated annotations apply to an accelerator.
	Accelerated
	// Written annotations are the agent's output.
	Written
	// Unsupported annotations are other controllers', and get a Warning.
	Unsupported
)

// Annotation is a row of the table that parsing, the hint for a misspelt key
// and the reference all follow.
type Annotation struct {
	Key string
	// Suffix describes what follows the key and a dot, if the key takes that.
	Suffix string
	Scope  Scope
	// Values, Default and Doc are Markdown. An unsupported annotation's Doc is
	// also the text of its Warning.
	Values, Default, Doc string
	// Guard marks an annotation without which access would be wider or traffic
	// unencrypted. A near miss of its key, or an empty value, is refused.
	Guard bool

	// read takes a tidied value that is not empty. Its error gives cause and fix.
	read func(d *draft, value string) error
}

// Annotations returns every annotation that the agent knows, in the order in
// which they are read: a row may rely on those above it.
func Annotations() []Annotation { return slices.Clone(table) }

// into returns a reader that parses a value into one field of the draft.
func into[T any](parse func(string) (T, error), field func(*draft) *T) func(*draft, string) error {
	return func(d *draft, value string) error {
		parsed, err := parse(value)
		if err == nil {
			*field(d) = parsed
		}
		return err
	}
}

func choice[T ~string](choices ...T) func(string) (T, error) {
	return func(s string) (T, error) { return oneOf(s, choices...) }
}

func listOf[T comparable](read func(string) (T, error)) func(string) ([]T, error) {
	return func(s string) ([]T, error) { return each(words(s), read) }
}

func between(read func(string, int32, int32) (int32, error), least, most int32) func(string) (int32, error) {
	return func(s string) (int32, error) { return read(s, least, most) }
}

func negated(s string) (bool, error) {
	on, err := boolean(s)
	return !on, err
}

// matches reports whether key is the row's, and returns its suffix.
func (a Annotation) matches(key string) (suffix string, ok bool) {
	if a.Suffix == "" {
		return "", key == a.Key
	}
	return strings.CutPrefix(key, a.Key+".")
}

// concerns returns the part of a Service that a bad value puts in doubt.
func (a Annotation) concerns() Scope {
	if a.Key == keys.Accelerator {
		return Accelerated
	}
	return a.Scope
}

func lookup(key string) (Annotation, bool) {
	for _, row := range table {
		if _, ok := row.matches(key); ok {
			return row, true
		}
	}
	return Annotation{}, false
}

const (
	aws = keys.AWSPrefix

	trueOrFalse = "`true`, `false`"
	onOrOff     = "`on`, `off`"
	classicOnly = "It is for Classic load balancers."
)

var table = []Annotation{
	{Key: keys.Managed, Scope: AnyService, Values: trueOrFalse, Default: "`true`",
		Doc:  "`false` makes the agent let go of the Service (finalizer and records) and change nothing in AWS.",
		read: into(negated, func(d *draft) *bool { return &d.claim.Released })},
	{Key: keys.TargetGroups, Scope: AnyService, Values: "`<port>=<ARN or name>`, …; or `auto`",
		Doc:  "Binds target groups that exist already. A port is a name or a number, may repeat, and may be left out if the Service has only one. `auto` binds the groups of the NLB in the Service's status.",
		read: (*draft).readBindings},
	{Key: keys.Accelerator, Scope: AnyService, Values: trueOrFalse, Default: "`false`",
		Doc:  "Puts a Global Accelerator in front of the Service's NLB. Needs `--global-accelerator`.",
		read: (*draft).readAccelerator},

	{Key: keys.TargetNodes, Scope: AnyGroup, Values: "`all`, `endpoints`", Default: "`all`",
		Doc:  "`endpoints` registers only nodes that run the Service's pods.",
		read: (*draft).readTargetNodes},
	{Key: aws + "target-node-labels", Scope: AnyGroup, Values: "a label selector: `key=value`, `key`, …", Default: "every node",
		Doc:  "Registers only the Nodes that match.",
		read: (*draft).readNodeLabels},
	{Key: aws + "target-group-attributes", Scope: AnyGroup, Values: "`key=value`, …",
		Doc:  "Sets attributes on every target group of the Service. A key that the agent does not know goes to AWS as it is.",
		read: (*draft).readGroupAttributes},
	{Key: aws + "proxy-protocol", Scope: AnyGroup, Values: "`*`, " + trueOrFalse,
		Doc:  "Sets `proxy_protocol_v2.enabled` on every target group.",
		read: (*draft).readProxyProtocol},
	{Key: aws + "proxy-protocol-per-target-group", Scope: AnyGroup, Values: "ports",
		Doc:  "Turns proxy protocol on for these ports' groups.",
		read: (*draft).readProxyProtocolPorts},
	{Key: aws + "target-group-attributes", Suffix: "<port>", Scope: AnyGroup, Values: "`key=value`, …",
		Doc:  "Sets attributes on one port's groups, over the annotations above.",
		read: (*draft).readPortAttributes},

	{Key: aws + "type", Scope: Provisioned, Values: "`nlb`, `external`",
		Doc:  "Not needed. On a Service without a class, `external` and `nlb-ip` name another controller, and `--claim-unclassed` leaves it alone.",
		read: (*draft).readType},
	{Key: aws + "nlb-target-type", Scope: Provisioned, Values: "`instance`",
		Doc:  "Not needed. `ip` means pod addresses, and is refused.",
		read: (*draft).readNLBTargetType},
	{Key: keys.TargetType, Scope: Provisioned, Values: "`instance`, `node-ip`", Default: "`instance` for IPv4, `node-ip` for IPv6",
		Doc:  "Whether groups hold instance IDs or node addresses.",
		read: into(choice(lbsync.Instances, lbsync.NodeIPs), func(d *draft) *lbsync.TargetType { return &d.lb.TargetType })},
	{Key: keys.TargetIPFamily, Scope: Provisioned, Values: "`ipv4`, `ipv6`, `both`", Default: "the Service's first family; `ipv6` for UDP on a dual-stack NLB",
		Doc:  "The family of the targets. `both` makes a group for each, and sends each client to its own, so that no address is translated.",
		read: into(targetFamilies, func(d *draft) *[]lbsync.Family { return &d.lb.TargetFamilies })},
	{Key: aws + "ip-address-type", Scope: Provisioned, Values: "`ipv4`, `dualstack`", Default: "`dualstack` if the Service has IPv6",
		Doc:  "Which clients can connect. Changes in place.",
		read: into(addressType, func(d *draft) *nlb.AddressType { return &d.lb.AddressType })},
	{Key: aws + "internal", Scope: Provisioned, Values: trueOrFalse,
		Doc:  "The older way to set the scheme; `…-scheme` wins over it.",
		read: (*draft).readInternal},
	{Key: aws + "scheme", Scope: Provisioned, Values: "`internal`, `internet-facing`", Default: "`--default-scheme`",
		Doc:  "Whom the NLB faces. Fixed once it exists.",
		read: (*draft).readScheme},
	{Key: aws + "name", Scope: Provisioned, Values: "up to 32 letters, digits and hyphens", Default: "derived from cluster and Service",
		Doc:  "The NLB's name. Fixed once it exists.",
		read: into(loadBalancerName, func(d *draft) *string { return &d.lb.Name })},
	{Key: aws + "subnets", Scope: Provisioned, Values: "IDs or Name tags", Default: "discovered",
		Doc:  "One subnet for each zone.",
		read: into(idsOrNames("subnet"), func(d *draft) *[]string { return &d.lb.Subnets })},
	{Key: aws + "eip-allocations", Scope: Provisioned, Values: "`eipalloc-…`, …",
		Doc:  "An Elastic IP for each subnet of an internet-facing NLB, in the subnets' order.",
		read: into(listOf(id("eipalloc")), func(d *draft) *[]string { return &d.lb.EIPAllocations })},
	{Key: aws + "private-ipv4-addresses", Scope: Provisioned, Values: "IPv4 addresses",
		Doc:  "A fixed address in each subnet of an internal NLB.",
		read: func(d *draft, s string) (err error) { d.lb.PrivateIPv4, err = each(words(s), ipv4Address); return err }},
	{Key: aws + "ipv6-addresses", Scope: Provisioned, Values: "IPv6 addresses",
		Doc: "A fixed address in each subnet of a dual-stack NLB.",
		read: func(d *draft, s string) (err error) {
			d.lb.IPv6Addresses, err = each(words(s), ipv6Address)
			return err
		}},
	{Key: aws + "enable-prefix-for-ipv6-source-nat", Scope: Provisioned, Values: onOrOff, Default: "on where UDP needs it",
		Doc:  "Gives a dual-stack NLB an IPv6 source NAT prefix in each subnet.",
		read: into(boolean, func(d *draft) *bool { return &d.lb.SourceNAT })},
	{Key: aws + "source-nat-ipv6-prefixes", Scope: Provisioned, Values: "IPv6 /80 prefixes", Default: "`auto_assigned`",
		Doc:  "That prefix, for each subnet.",
		read: (*draft).readSourceNATPrefixes},
	{Key: aws + "additional-resource-tags", Scope: Provisioned, Values: "`key=value`, …",
		Doc:  "More tags for all that is made for the Service, an accelerator included. Ownership tags, of any controller, are refused.",
		read: into(tags, func(d *draft) *map[string]string { return &d.lb.Tags })},

	{Key: aws + "attributes", Scope: Provisioned, Values: "`key=value`, …",
		Doc:  "The NLB's attributes, such as `deletion_protection.enabled=true`.",
		read: (*draft).readAttributes},
	{Key: aws + "cross-zone-load-balancing-enabled", Scope: Provisioned, Values: trueOrFalse, Default: "`false`",
		Doc: "Sets `load_balancing.cross_zone.enabled`.", read: attribute("load_balancing.cross_zone.enabled")},
	{Key: aws + "access-log-enabled", Scope: Provisioned, Values: trueOrFalse, Default: "`false`",
		Doc: "Sets `access_logs.s3.enabled`.", read: attribute("access_logs.s3.enabled")},
	{Key: aws + "access-log-s3-bucket-name", Scope: Provisioned, Values: "a bucket",
		Doc: "Sets `access_logs.s3.bucket`.", read: attribute("access_logs.s3.bucket")},
	{Key: aws + "access-log-s3-bucket-prefix", Scope: Provisioned, Values: "a prefix",
		Doc: "Sets `access_logs.s3.prefix`.", read: attribute("access_logs.s3.prefix")},

	{Key: aws + "ssl-cert", Scope: Provisioned, Guard: true, Values: "certificate ARNs",
		Doc:  "Terminates TLS on the NLB. The first certificate is the default.",
		read: (*draft).readCertificates},
	{Key: aws + "ssl-ports", Scope: Provisioned, Values: "ports, or `*`", Default: "every TCP port",
		Doc:  "The ports that terminate TLS.",
		read: (*draft).readTLSPorts},
	{Key: aws + "ssl-negotiation-policy", Scope: Provisioned, Guard: true, Values: "`ELBSecurityPolicy-…`",
		Doc:  "The TLS versions and ciphers.",
		read: into(securityPolicy, func(d *draft) *string { return &d.lb.TLS.Policy })},
	{Key: aws + "alpn-policy", Scope: Provisioned, Values: "`HTTP1Only`, `HTTP2Only`, `HTTP2Optional`, `HTTP2Preferred`, `None`", Default: "`None`",
		Doc:  "What TLS listeners negotiate.",
		read: into(choice("HTTP1Only", "HTTP2Only", "HTTP2Optional", "HTTP2Preferred", "None"), func(d *draft) *string { return &d.lb.TLS.ALPN })},
	{Key: aws + "backend-protocol", Scope: Provisioned, Guard: true, Values: "`tcp`, `ssl`", Default: "`tcp`",
		Doc:  "`ssl` (or `tls`, `https`) makes TLS listeners speak TLS to the targets too. `http` means `tcp`.",
		read: into(encryptsBackend, func(d *draft) *bool { return &d.lb.TLS.Backend })},
	{Key: aws + "listener-attributes", Suffix: "<PROTOCOL>-<port>", Scope: Provisioned, Values: "`key=value`, …",
		Doc:  "One listener's attributes, such as `tcp.idle_timeout.seconds=600`.",
		read: (*draft).readListenerAttributes},
	{Key: aws + "enable-tcp-udp-listener", Scope: Provisioned, Values: "`true`",
		Doc:  "Not needed: TCP and UDP on one port always share a listener.",
		read: (*draft).readTCPUDP},

	{Key: v1.AnnotationLoadBalancerSourceRangesKey, Scope: Provisioned, Guard: true, Values: "CIDRs of either family", Default: "every client",
		Doc:  "Who may connect. `spec.loadBalancerSourceRanges` wins over it. IPv4 ranges alone admit no IPv6 client.",
		read: (*draft).readSourceRanges},
	{Key: aws + "security-group-prefix-lists", Scope: Provisioned, Guard: true, Values: "`pl-…`, …",
		Doc:  "Prefix lists that may connect, beside the source ranges.",
		read: into(listOf(id("pl")), func(d *draft) *[]string { return &d.lb.Access.PrefixLists })},
	{Key: aws + "security-groups", Scope: Provisioned, Guard: true, Values: "IDs or names",
		Doc:  "Your own security groups, in place of the one that the agent would make.",
		read: into(idsOrNames("sg"), func(d *draft) *[]string { return &d.lb.Access.SecurityGroups })},
	{Key: aws + "extra-security-groups", Scope: Provisioned, Values: "IDs or names",
		Doc:  "Security groups to attach beside the agent's.",
		read: into(idsOrNames("sg"), func(d *draft) *[]string { return &d.lb.Access.ExtraSecurityGroups })},
	{Key: aws + "manage-backend-security-group-rules", Scope: Provisioned, Values: trueOrFalse, Default: "`true`",
		Doc:  "`false` leaves it to you to let the NLB reach the node ports.",
		read: into(negated, func(d *draft) *bool { return &d.lb.Access.NoNodeRules })},
	{Key: aws + "inbound-sg-rules-on-private-link-traffic", Scope: Provisioned, Values: onOrOff, Default: "`on`",
		Doc:  "`off` exempts PrivateLink traffic from the NLB's security groups.",
		read: into(negated, func(d *draft) *bool { return &d.lb.Access.PrivateLinkExempt })},
	{Key: aws + "enable-icmp-for-path-mtu-discovery", Scope: Provisioned, Values: onOrOff, Default: "`on`",
		Doc:  "Admits the ICMP messages that path MTU discovery needs.",
		read: into(negated, func(d *draft) *bool { return &d.lb.Access.NoPathMTU })},

	{Key: aws + "healthcheck-protocol", Scope: Provisioned, Values: "`TCP`, `HTTP`, `HTTPS`", Default: "by traffic policy",
		Doc:  "How targets are checked.",
		read: into(choice(nlb.TCP, nlb.HTTP, nlb.HTTPS), func(d *draft) *nlb.Protocol { return &d.lb.HealthCheck.Protocol })},
	{Key: aws + "healthcheck-port", Scope: Provisioned, Values: "a port on the node, `traffic-port`, or a port's name", Default: "by traffic policy",
		Doc:  "Where. The name of a Service port means its node port.",
		read: (*draft).readHealthCheckPort},
	{Key: aws + "healthcheck-path", Scope: Provisioned, Values: "a path",
		Doc:  "What an HTTP or HTTPS check asks for.",
		read: into(healthCheckPath, func(d *draft) *string { return &d.lb.HealthCheck.Path })},
	{Key: aws + "healthcheck-success-codes", Scope: Provisioned, Values: "`200`, `200,204` or `200-399`",
		Doc:  "The answers that pass.",
		read: into(successCodes, func(d *draft) *string { return &d.lb.HealthCheck.SuccessCodes })},
	{Key: aws + "healthcheck-interval", Scope: Provisioned, Values: "5 to 300 seconds",
		Doc:  "The time between checks.",
		read: into(between(seconds, 5, 300), func(d *draft) *int32 { return &d.lb.HealthCheck.IntervalSeconds })},
	{Key: aws + "healthcheck-timeout", Scope: Provisioned, Values: "2 to 120 seconds",
		Doc:  "How long a check waits.",
		read: into(between(seconds, 2, 120), func(d *draft) *int32 { return &d.lb.HealthCheck.TimeoutSeconds })},
	{Key: aws + "healthcheck-healthy-threshold", Scope: Provisioned, Values: "2 to 10",
		Doc:  "Passes in a row that make a target healthy.",
		read: into(between(number, 2, 10), func(d *draft) *int32 { return &d.lb.HealthCheck.HealthyThreshold })},
	{Key: aws + "healthcheck-unhealthy-threshold", Scope: Provisioned, Values: "2 to 10",
		Doc:  "Failures in a row that make it unhealthy.",
		read: into(between(number, 2, 10), func(d *draft) *int32 { return &d.lb.HealthCheck.UnhealthyThreshold })},

	{Key: keys.AcceleratorAddressType, Scope: Accelerated, Values: "`ipv4`, `dualstack`", Default: "`dualstack` wherever AWS allows it, and then kept",
		Doc:  "The accelerator's families. A switch interrupts traffic.",
		read: into(choice(accelerator.IPv4, accelerator.DualStack), func(d *draft) *accelerator.AddressType { return &d.ga.AddressType })},
	{Key: keys.AcceleratorPreservation, Scope: Accelerated, Values: trueOrFalse, Default: "on wherever AWS allows it",
		Doc:  "Whether the NLB sees clients' addresses or the accelerator's. This is not the target group's `preserve_client_ip.enabled`.",
		read: into(preservation, func(d *draft) *accelerator.Preservation { return &d.ga.Preservation })},

	{Key: keys.AcceleratorDNSName, Scope: Written, Doc: "The accelerator's DNS name."},
	{Key: keys.AcceleratorAddresses, Scope: Written, Doc: "The accelerator's static addresses."},

	{Key: aws + "disable-nlb-sg", Scope: Unsupported, Doc: "Every NLB gets a security group, because AWS cannot add one later."},
	{Key: aws + "multi-cluster-target-group", Scope: Unsupported, Doc: "Targets that others registered always stay, so clusters can share a group without it."},
	{Key: aws + "minimum-load-balancer-capacity", Scope: Unsupported, Doc: "Reserve capacity with `aws elbv2 modify-capacity-reservation`; the agent leaves it alone."},
	{Key: aws + "quic-enabled-ports", Scope: Unsupported, Doc: "QUIC passes through a UDP listener, without routing by connection ID."},
	{Key: aws + "connection-draining-enabled", Scope: Unsupported, Doc: classicOnly + " An NLB always drains."},
	{Key: aws + "connection-draining-timeout", Scope: Unsupported, Doc: classicOnly + " Use the target group attribute `deregistration_delay.timeout_seconds`."},
	{Key: aws + "connection-idle-timeout", Scope: Unsupported, Doc: classicOnly + " Use the listener attribute `tcp.idle_timeout.seconds`."},
	{Key: aws + "access-log-emit-interval", Scope: Unsupported, Doc: classicOnly + " An NLB writes its logs every five minutes."},
}
