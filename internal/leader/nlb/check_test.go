package nlb

import (
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

type edit = func(*Spec)

// web returns an internet-facing IPv4 Service with the TCP port 80, changed by edits.
func web(edits ...edit) Spec {
	s := Spec{
		Owner: ServiceOwner("default/web"), Scheme: InternetFacing, AddressType: IPv4, Families: []lbsync.Family{lbsync.IPv4},
		Ports: []Port{{Name: "http", Number: 80, Protocol: TCP, NodePort: 30080}},
	}
	for _, e := range edits {
		e(&s)
	}
	return s
}

func dualStackNLB(s *Spec)     { s.AddressType = DualStack }
func dualStackService(s *Spec) { s.Families = []lbsync.Family{lbsync.IPv4, lbsync.IPv6} }
func nodeIPs(s *Spec)          { s.TargetType = lbsync.NodeIPs }
func local(s *Spec)            { s.Local, s.HealthCheckNodePort = true, 31000 }
func overUDP(s *Spec)          { s.Ports[0].Protocol = UDP }
func proxied(s *Spec)          { attribute(attributes.ProxyProtocol, "true")(s) }

func both(s *Spec) {
	s.AddressType, s.TargetFamilies = DualStack, []lbsync.Family{lbsync.IPv4, lbsync.IPv6}
	dualStackService(s)
}

func overTLS(s *Spec) { s.Ports[0].TLS, s.TLS.Certificates = true, []string{"cert-a"} }

func attribute(key, value string) edit {
	return func(s *Spec) { s.Ports[0].Attributes = merged(s.Ports[0].Attributes, map[string]string{key: value}) }
}

func port(number int32, protocol Protocol, nodePort int32) edit {
	return func(s *Spec) { s.Ports = append(s.Ports, Port{Number: number, Protocol: protocol, NodePort: nodePort}) }
}

func ranges(cidrs ...string) edit {
	return func(s *Spec) {
		for _, cidr := range cidrs {
			s.Access.SourceRanges = append(s.Access.SourceRanges, netip.MustParsePrefix(cidr))
		}
	}
}

func checked(c HealthCheck) edit { return func(s *Spec) { s.HealthCheck = c } }

func TestCheck(t *testing.T) {
	for name, tc := range map[string]struct {
		spec Spec
		fix  string // part of the refusal; empty if there is none
	}{
		"IPv4 targets behind a dualstack NLB": {web(dualStackNLB), ""},
		"TCP and UDP on one node port":        {web(port(80, UDP, 30080)), ""},
		"UDP with IPv6 targets":               {web(overUDP, dualStackNLB, dualStackService), ""},
		"own groups, open to all":             {web(ranges("0.0.0.0/0"), func(s *Spec) { s.Access.SecurityGroups = []string{"sg-1"} }), ""},

		"SCTP":                          {web(port(90, "SCTP", 30090)), "NodePort Service"},
		"no node port":                  {web(port(90, TCP, 0)), "allocateLoadBalancerNodePorts"},
		"TCP and UDP on two node ports": {web(port(80, UDP, 30081)), "set nodePort: 30080 on both"},
		"TLS and UDP on one port":       {web(overTLS, port(80, UDP, 30080)), "move UDP to another port"},
		"TLS without a certificate":     {web(func(s *Spec) { s.Ports[0].TLS = true }), "ssl-cert"},
		"UDP, dualstack, IPv4 Service":  {web(overUDP, dualStackNLB), "RequireDualStack"},
		"UDP with both families":        {web(overUDP, both), "set it to ipv6"},
		"both on an IPv4 Service":       {web(both, func(s *Spec) { s.Families = s.Families[:1] }), "RequireDualStack"},
		"both on an ipv4 NLB":           {web(both, func(s *Spec) { s.AddressType = IPv4 }), "set it to dualstack"},
		"IPv6-only on an ipv4 NLB":      {web(func(s *Spec) { s.Families[0] = lbsync.IPv6 }), "set it to dualstack"},
		"UDP without preservation":      {web(overUDP, attribute(attributes.PreserveClientIP, "false")), "TCP ports only"},
		"sticky TLS":                    {web(overTLS, attribute(attributes.StickinessEnabled, "true")), "terminate TLS in the pods"},
		"UDP, Local, proxy protocol":    {web(overUDP, local, proxied), "externalTrafficPolicy: Cluster"},
		"UDP checked on its own port":   {web(overUDP, checked(HealthCheck{Port: TrafficPort})), "to a TCP port"},
		"timeout over interval":         {web(checked(HealthCheck{IntervalSeconds: 5, TimeoutSeconds: 6})), "shorten it"},
		"internal with Elastic IPs":     {web(func(s *Spec) { s.Scheme, s.EIPAllocations = Internal, []string{"a"} }), "private-ipv4-addresses"},
		"too few Elastic IPs":           {web(func(s *Spec) { s.Subnets, s.EIPAllocations = []string{"a", "b"}, []string{"a"} }), "one for each"},
		"ranges beside own groups":      {web(ranges("10.0.0.0/8"), func(s *Spec) { s.Access.SecurityGroups = []string{"sg-1"} }), "extra-security-groups"},
		"six security groups":           {web(func(s *Spec) { s.Access.ExtraSecurityGroups = []string{"a", "b", "c", "d"} }), "name fewer"},
	} {
		t.Run(name, func(t *testing.T) { wantRefusal(t, tc.spec.Check(), tc.fix) })
	}
}

func wantRefusal(t *testing.T, err error, part string) {
	t.Helper()
	switch {
	case part == "" && err != nil:
		t.Fatalf("refused: %v", err)
	case part != "" && (!report.IsRefusal(err) || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "%!")):
		t.Fatalf("got %v, want a refusal with %q", err, part)
	}
}

func TestHealthCheck(t *testing.T) {
	for name, tc := range map[string]struct {
		spec           Spec
		want, warnings string
	}{
		"Cluster":                      {web(), "TCP traffic-port every 10 s, timeout 5 s", ""},
		"Local":                        {web(local), "HTTP 31000/healthz for 200-399", ""},
		"UDP":                          {web(overUDP), "HTTP 10256/healthz", ""},
		"UDP, Local":                   {web(overUDP, local), "HTTP 31000/healthz", ""},
		"TCP and UDP":                  {web(port(80, UDP, 30080)), "TCP traffic-port", ""},
		"proxy protocol":               {web(proxied), "TCP traffic-port", ""},
		"proxy protocol, UDP":          {web(proxied, overUDP), "TCP 10256", ""},
		"proxy protocol, Local":        {web(proxied, local), "TCP traffic-port", "HealthCheckLate"},
		"proxy protocol, Local, path":  {web(proxied, local, checked(HealthCheck{Path: "/ready"})), "HTTP traffic-port/ready", ""},
		"proxy protocol to kube-proxy": {web(proxied, checked(HealthCheck{Protocol: HTTP, Port: "10256"})), "HTTP 10256/", "HealthCheckMismatch"},
		"TCP asked for under Local":    {web(local, checked(HealthCheck{Protocol: TCP})), "TCP traffic-port", ""},
		"TCP on the Local port":        {web(local, checked(HealthCheck{Protocol: TCP, Port: "31000"})), "TCP 31000", "HealthCheckMismatch"},
		"a short interval":             {web(checked(HealthCheck{IntervalSeconds: 5})), "TCP traffic-port every 5 s, timeout 4 s", ""},
		"a long timeout":               {web(checked(HealthCheck{TimeoutSeconds: 20})), "TCP traffic-port every 21 s, timeout 20 s", ""},
	} {
		t.Run(name, func(t *testing.T) {
			if got := tc.spec.healthCheck(tc.spec.listeners()[0]).String(); !strings.HasPrefix(got, tc.want) {
				t.Errorf("got %q, want %q", got, tc.want)
			}
			var reasons []string
			for _, w := range tc.spec.Warnings() {
				reasons = append(reasons, w.Reason)
			}
			if got := strings.Join(reasons, " "); got != tc.warnings {
				t.Errorf("warnings: got %q, want %q", got, tc.warnings)
			}
		})
	}
}

func TestRestricted(t *testing.T) {
	for name, tc := range map[string]struct {
		spec Spec
		want bool
	}{
		"no ranges":                 {web(dualStackNLB), false},
		"all of IPv4 on ipv4":       {web(ranges("0.0.0.0/0", "10.0.0.0/8")), false},
		"all of IPv4 on dualstack":  {web(dualStackNLB, ranges("0.0.0.0/0")), true},
		"one range":                 {web(ranges("10.0.0.0/8")), true},
		"nothing but a prefix list": {web(func(s *Spec) { s.Access.PrefixLists = []string{"pl-1"} }), true},
	} {
		if got := tc.spec.Restricted(); got != tc.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

// Resources are found again by these names, so a change would strand them.
func TestNamesNeverChange(t *testing.T) {
	n := identity{cluster: keys.Cluster{Name: "prod"}, owner: ServiceOwner("default/web")}
	got := []string{n.loadBalancerName(), n.securityGroupName(), sharedGroupName(n.cluster.Name), n.targetGroupName(80, groupType{TCP, lbsync.Instances, lbsync.IPv4})}
	want := []string{"na-default-web-92b37754c3", "na-default-web-92b37754c3-clients", "na-prod-shared-6754af9632", "na-web-80-6ca1074641"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestNamesAreValidAndDistinct(t *testing.T) {
	valid := regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,30}[a-z0-9])?$`)
	seen := map[string]bool{}
	for _, service := range []string{"a/b-c", "a-b/c", strings.Repeat("n", 63) + "/x", strings.Repeat("n", 63) + "/y", "abcdefghijklmnopq/" + strings.Repeat("s-", 31) + "s"} {
		for _, cluster := range []string{"prod", "Prod", "ünï cluster_.", "--"} {
			n := identity{cluster: keys.Cluster{Name: cluster}, owner: ServiceOwner(service)}
			for _, name := range []string{n.loadBalancerName(), n.targetGroupName(65535, groupType{protocol: TCP}), n.targetGroupName(65535, groupType{protocol: UDP})} {
				if !valid.MatchString(name) || seen[name] {
					t.Errorf("%q for %q in %q is invalid or taken", name, service, cluster)
				}
				seen[name] = true
			}
		}
	}
}
