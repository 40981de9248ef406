package nlb

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// minFreeAddresses is what AWS wants free in a load balancer's subnet.
const minFreeAddresses = 8

func badSubnets(format string, args ...any) error {
	return report.Refuse("InvalidSubnets", format, args...)
}

// place chooses the subnets and fixed addresses of a load balancer that now has those of live.
func (s Spec) place(cluster string, vpc []subnet, live []subnetMapping) ([]subnetMapping, error) {
	chosen, err := s.namedSubnets(vpc)
	if len(s.Subnets) == 0 {
		chosen, err = s.discoverSubnets(cluster, vpc, live)
	}
	if err != nil {
		return nil, err
	}
	if err := s.checkAddressCounts(len(chosen)); err != nil {
		return nil, err
	}
	spareEIPs := slices.DeleteFunc(slices.Clone(s.EIPAllocations), func(eip string) bool {
		return slices.ContainsFunc(live, func(m subnetMapping) bool { return m.eip == eip })
	})
	var all []subnetMapping
	for i, n := range chosen {
		if twin := slices.IndexFunc(all, func(m subnetMapping) bool { return m.zone == n.zone }); twin >= 0 {
			return nil, badSubnets("%ssubnets names %s and %s, which are both in %s, but an NLB takes one subnet a zone; remove one",
				keys.AWSPrefix, all[twin].subnet, n.id, n.zone)
		}
		if err := checkNoSwap(n, live); err != nil {
			return nil, err
		}
		if s.AddressType == DualStack && len(n.ipv6) == 0 {
			return nil, badSubnets("subnet %s has no IPv6 range, which a dualstack NLB needs in each of its own subnets (the nodes' need none); give it one, or name other subnets in %ssubnets",
				n.id, keys.AWSPrefix)
		}
		m, err := s.addressesIn(n)
		if err != nil {
			return nil, err
		}
		attached := slices.IndexFunc(live, func(m subnetMapping) bool { return m.subnet == n.id })
		switch {
		case len(s.EIPAllocations) == 0:
		case len(s.Subnets) > 0:
			m.eip = s.EIPAllocations[i]
		case attached >= 0 && slices.Contains(s.EIPAllocations, live[attached].eip):
			m.eip = live[attached].eip
		case len(spareEIPs) > 0:
			m.eip, spareEIPs = spareEIPs[0], spareEIPs[1:]
		}
		if attached >= 0 {
			if m, err = s.keepAddresses(m, live[attached]); err != nil {
				return nil, err
			}
		}
		all = append(all, m)
	}
	slices.SortFunc(all, byZone)
	return all, nil
}

// checkNoSwap refuses n if the load balancer has another subnet in its zone. AWS
// needs two calls for that, and the first ends connections, so it is the user's to ask for.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/network/availability-zones.html
func checkNoSwap(n subnet, live []subnetMapping) error {
	i := slices.IndexFunc(live, func(m subnetMapping) bool { return m.zone == n.zone && m.subnet != n.id })
	if i < 0 {
		return nil
	}
	first := ""
	if len(live) == 1 {
		first = "add a subnet of another zone beside " + live[i].subnet + ", since an NLB needs one; then "
	}
	return report.Refuse("NeedsReplacement",
		"%[1]ssubnets names %[2]s, but the NLB has %[3]s in %[4]s, and AWS cannot swap the subnet of a zone; %[5]stake %[3]s out without naming %[2]s, which ends the connections in that zone, and three minutes later add %[2]s",
		keys.AWSPrefix, n.id, live[i].subnet, n.zone, first)
}

func (s Spec) namedSubnets(vpc []subnet) ([]subnet, error) {
	var chosen []subnet
	for _, name := range s.Subnets {
		matches := slices.DeleteFunc(slices.Clone(vpc), func(n subnet) bool { return n.id != name && n.tags["Name"] != name })
		switch len(matches) {
		case 0:
			return nil, badSubnets("%ssubnets names %q, but no subnet of the cluster's VPC has that ID or Name tag; correct it", keys.AWSPrefix, name)
		case 1:
			chosen = append(chosen, matches[0])
		default:
			return nil, badSubnets("%ssubnets names %q, which is the Name of both %s and %s; give the ID instead", keys.AWSPrefix, name, matches[0].id, matches[1].id)
		}
	}
	return chosen, nil
}

// discoverSubnets returns one subnet a zone, sorted by zone. It keeps those of
// live whatever became of them, since taking one away cuts its clients off.
func (s Spec) discoverSubnets(cluster string, vpc []subnet, live []subnetMapping) ([]subnet, error) {
	var chosen []subnet
	for _, m := range live {
		i := slices.IndexFunc(vpc, func(n subnet) bool { return n.id == m.subnet })
		if i < 0 {
			return nil, fmt.Errorf("EC2 did not list the load balancer's subnet %s", m.subnet)
		}
		chosen = append(chosen, vpc[i])
	}
	// A new zone would need one more fixed address, which only the user can give. An adopted or shared load balancer keeps its zones.
	if lists := s.addressLists(); len(lists) > 0 && lists[0].length == len(live) || len(live) > 0 && (s.Adoption.LoadBalancer != "" || s.shared()) {
		return chosen, nil
	}

	offered := s.Scheme.offered
	if !slices.ContainsFunc(vpc, offered) {
		offered = func(n subnet) bool { return n.public == (s.Scheme == InternetFacing) }
	}
	var ours, others []subnet
	var passedOver []string
	for _, n := range vpc {
		switch flaw := s.flaw(cluster, n); {
		case !offered(n):
		case flaw != "":
			passedOver = append(passedOver, n.id+" "+flaw)
		case slices.Contains(keys.TaggedClusters(n.tags), cluster):
			ours = append(ours, n)
		default:
			others = append(others, n)
		}
	}
	for _, n := range append(ours, others...) {
		if !slices.ContainsFunc(chosen, func(c subnet) bool { return c.zone == n.zone }) {
			chosen = append(chosen, n)
		}
	}
	if len(chosen) == 0 {
		const shown = 6
		why := cmp.Or(strings.Join(passedOver[:min(shown, len(passedOver))], ", "), "none is tagged or routed for that scheme")
		return nil, badSubnets("no subnet suits an %s %s NLB (%s); tag one in each zone with %s=1, or name them in %ssubnets",
			s.Scheme, s.AddressType, why, s.Scheme.RoleTag(), keys.AWSPrefix)
	}
	slices.SortFunc(chosen, func(a, b subnet) int { return cmp.Compare(a.zone, b.zone) })
	return chosen, nil
}

// flaw says why discovery passes over n, or is empty.
func (s Spec) flaw(cluster string, n subnet) string {
	clusters := keys.TaggedClusters(n.tags)
	switch {
	case len(clusters) > 0 && !slices.Contains(clusters, cluster):
		return "is tagged for another cluster"
	case n.edge:
		return "is on an Outpost or in a Local Zone"
	case n.free < minFreeAddresses:
		return fmt.Sprintf("has under %d free IPv4 addresses", minFreeAddresses)
	case s.AddressType == DualStack && len(n.ipv6) == 0:
		return "has no IPv6 range"
	}
	return ""
}

// addressesIn gives n the entry of each list of addresses that lies inside it.
func (s Spec) addressesIn(n subnet) (subnetMapping, error) {
	inside := func(a netip.Addr) bool {
		return n.ipv4.Contains(a) || slices.ContainsFunc(n.ipv6, func(p netip.Prefix) bool { return p.Contains(a) })
	}
	none := func(key string) error {
		return badSubnets("%s%s has no entry inside subnet %s %v; give one for each subnet", keys.AWSPrefix, key, n.id, append([]netip.Prefix{n.ipv4}, n.ipv6...))
	}
	m := subnetMapping{subnet: n.id, zone: n.zone}
	var ok bool
	if m.ipv4, ok = pick(s.PrivateIPv4, inside); !ok {
		return m, none("private-ipv4-addresses")
	}
	if m.ipv6, ok = pick(s.IPv6Addresses, inside); !ok {
		return m, none("ipv6-addresses")
	}
	if m.natPrefix, ok = pick(s.SourceNATPrefixes, func(p netip.Prefix) bool { return inside(p.Addr()) }); !ok {
		return m, none("source-nat-ipv6-prefixes")
	}
	return m, nil
}

// pick returns the first match in list. It is content with nothing only from an empty list.
func pick[T any](list []T, matches func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(list, matches); i >= 0 {
		return list[i], true
	}
	return found, len(list) == 0
}

// keepAddresses gives want the addresses that its subnet has, which AWS cannot change while it is attached.
func (s Spec) keepAddresses(want, have subnetMapping) (subnetMapping, error) {
	fixed := func(key string, value any) error {
		return report.Refuse("NeedsReplacement",
			"%s%s gives %v to subnet %s, but AWS cannot change the address of a subnet that an NLB is using; undo the change, or take that subnet out of %[1]ssubnets and then add it again with the new address, which interrupts that zone",
			keys.AWSPrefix, key, value, want.subnet)
	}
	switch {
	case want.eip != "" && want.eip != have.eip:
		return want, fixed("eip-allocations", want.eip)
	case want.ipv4.IsValid() && want.ipv4 != have.ipv4:
		return want, fixed("private-ipv4-addresses", want.ipv4)
	case want.ipv6.IsValid() && have.ipv6.IsValid() && want.ipv6 != have.ipv6:
		return want, fixed("ipv6-addresses", want.ipv6)
	}
	want.eip, want.ipv4 = have.eip, have.ipv4
	if s.AddressType == DualStack {
		want.ipv6, want.natPrefix = cmp.Or(want.ipv6, have.ipv6), cmp.Or(want.natPrefix, have.natPrefix)
	}
	return want, nil
}
