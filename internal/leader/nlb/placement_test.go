package nlb

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

// net returns the dual-stack subnet 10.0.n.0/24 in a zone, tagged for internet-facing load balancers.
func net(id, zone string, n int, edits ...func(*subnet)) subnet {
	s := subnet{
		id: id, zone: zone, free: 200, tags: map[string]string{InternetFacing.RoleTag(): "1"},
		ipv4: netip.MustParsePrefix(fmt.Sprintf("10.0.%d.0/24", n)),
		ipv6: []netip.Prefix{netip.MustParsePrefix(fmt.Sprintf("2001:db8:0:%d::/64", n))},
	}
	for _, e := range edits {
		e(&s)
	}
	return s
}

func TestPlace(t *testing.T) {
	tag := func(key, value string) func(*subnet) { return func(s *subnet) { s.tags[key] = value } }
	untagged := func(s *subnet) { clear(s.tags) }
	public := func(s *subnet) { s.public = true }
	noIPv6 := func(s *subnet) { s.ipv6 = nil }
	full := func(s *subnet) { s.free = 7 }
	named := func(names ...string) edit { return func(s *Spec) { s.Subnets = names } }
	eips := func(ids ...string) edit { return func(s *Spec) { s.EIPAllocations = ids } }
	private := func(addrs ...string) edit {
		return func(s *Spec) {
			s.Scheme = Internal
			for _, a := range addrs {
				s.PrivateIPv4 = append(s.PrivateIPv4, netip.MustParseAddr(a))
			}
		}
	}
	two := []subnet{net("1", "a", 1), net("2", "b", 2)}

	for name, tc := range map[string]struct {
		spec          Spec
		vpc           []subnet
		live          []subnetMapping
		want, refusal string
	}{
		"the lowest ID in each zone": {spec: web(), vpc: []subnet{net("1", "b", 1), net("2", "a", 2), net("3", "a", 3)}, want: "2 1"},
		"the cluster's tag first":    {spec: web(), vpc: []subnet{net("1", "a", 1), net("2", "a", 2, tag("kubernetes.io/cluster/prod", "shared"))}, want: "2"},
		"an empty role tag counts, 0 does not": {spec: web(), want: "2",
			vpc: []subnet{net("1", "a", 1, tag("kubernetes.io/role/elb", "0")), net("2", "b", 2, tag("kubernetes.io/role/elb", ""))}},
		"unfit subnets are passed over": {spec: web(dualStackNLB), want: "5", vpc: []subnet{
			net("1", "a", 1, tag("kubernetes.io/cluster/other", "owned")), net("2", "b", 2, full), net("3", "c", 3, noIPv6),
			net("4", "d", 4, func(s *subnet) { s.edge = true }), net("5", "e", 5)}},
		"by route, public":  {spec: web(), vpc: []subnet{net("1", "a", 1, untagged), net("2", "a", 2, untagged, public)}, want: "2"},
		"by route, private": {spec: web(private()), vpc: []subnet{net("1", "a", 1, public), net("2", "a", 2)}, want: "2"},
		"none fits":         {spec: web(dualStackNLB), vpc: []subnet{net("1", "a", 1, noIPv6)}, refusal: "1 has no IPv6 range"},
		"discovery only adds": {spec: web(), live: []subnetMapping{{subnet: "3", zone: "a"}}, want: "3 2",
			vpc: []subnet{net("1", "a", 1), net("2", "b", 2), net("3", "a", 3, untagged, full)}},
		"a live subnet without IPv6": {spec: web(dualStackNLB), live: []subnetMapping{{subnet: "1", zone: "a"}}, refusal: "subnet 1 has no IPv6",
			vpc: []subnet{net("1", "a", 1, noIPv6), net("2", "a", 2)}},

		"naming takes one away": {spec: web(named("2")), vpc: two, live: []subnetMapping{{subnet: "1", zone: "a"}, {subnet: "2", zone: "b"}}, want: "2"},
		"an unknown name":       {spec: web(named("nope")), vpc: two, refusal: `"nope"`},
		"an ambiguous name":     {spec: web(named("x")), vpc: []subnet{net("1", "a", 1, tag("Name", "x")), net("2", "b", 2, tag("Name", "x"))}, refusal: "give the ID"},
		"two in one zone":       {spec: web(named("1", "2")), vpc: []subnet{net("1", "a", 1), net("2", "a", 2)}, refusal: "one subnet a zone"},

		"Elastic IPs in the order named":  {spec: web(named("2", "1"), eips("x", "y")), vpc: two, want: "1=y 2=x"},
		"Elastic IPs stay where they are": {spec: web(eips("x", "y")), vpc: two, live: []subnetMapping{{subnet: "2", zone: "b", eip: "x"}}, want: "1=y 2=x"},
		"no new zone without an address":  {spec: web(eips("x")), vpc: two, live: []subnetMapping{{subnet: "1", zone: "a", eip: "x"}}, want: "1=x"},
		"too few for the zones found":     {spec: web(eips("x")), vpc: two, refusal: "has 2 subnets"},
		"another Elastic IP":              {spec: web(eips("y")), vpc: two, live: []subnetMapping{{subnet: "1", zone: "a", eip: "x"}}, refusal: "cannot change the address"},
		"addresses find their subnets":    {spec: web(private("10.0.2.9", "10.0.1.9")), vpc: two, want: "1=10.0.1.9 2=10.0.2.9"},
		"an address outside":              {spec: web(private("10.0.1.9", "10.0.7.9")), vpc: two, refusal: "no entry inside subnet 2"},
	} {
		t.Run(name, func(t *testing.T) {
			mappings, err := tc.spec.place("prod", tc.vpc, tc.live)
			wantRefusal(t, err, tc.refusal)
			var got []string
			for _, m := range mappings {
				fixed := m.eip
				if m.ipv4.IsValid() {
					fixed = m.ipv4.String()
				}
				got = append(got, strings.TrimSuffix(m.subnet+"="+fixed, "="))
			}
			if got := strings.Join(got, " "); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
