package awssim

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
)

// VPC is a virtual private cloud.
type VPC struct {
	ID    string
	CIDRs []netip.Prefix
	// InternetGateway says that one is attached.
	InternetGateway bool
}

// Subnet is a subnet of one or both families.
type Subnet struct {
	ID, VPC string
	// Zone defaults to the region's "a". One that is not the region and a letter is a Local Zone.
	Zone       string
	IPv4, IPv6 netip.Prefix
	Tags       Tags
	// Public gives it a route table of its own with default routes to the internet
	// gateway. Others use the VPC's main table, which has none.
	Public bool
	// EgressOnlyIPv6 sends a public subnet's ::/0 to an egress-only gateway instead.
	EgressOnlyIPv6 bool
	// FreeAddresses, if set, replaces the count of free IPv4 addresses.
	FreeAddresses *int32
	OutpostARN    string
	// Owner, if set, is another account, which shares the subnet with this one.
	Owner string

	lastUsed [2]netip.Addr // by family, so that allocation does not start over
}

// PrefixList is a managed prefix list. A rule that names it counts as MaxEntries rules.
type PrefixList struct {
	ID         string
	CIDRs      []netip.Prefix
	MaxEntries int
}

// AddVPC adds a VPC, by default of 10.0.0.0/16 and 2001:db8::/56.
func (s *Sim) AddVPC(vpc VPC) VPC {
	w, done := s.write()
	defer done()
	vpc.ID = cmp.Or(vpc.ID, w.ec2ID("vpc"))
	if vpc.CIDRs == nil {
		vpc.CIDRs = []netip.Prefix{netip.MustParsePrefix("10.0.0.0/16"), netip.MustParsePrefix("2001:db8::/56")}
	}
	w.vpcs[vpc.ID] = vpc
	return vpc
}

// UpdateVPC changes a VPC.
func (s *Sim) UpdateVPC(id string, change func(*VPC)) {
	w, done := s.write()
	defer done()
	vpc := get(w.vpcs, id)
	vpc.CIDRs = slices.Clone(vpc.CIDRs)
	change(&vpc)
	w.vpcs[id] = vpc
}

// AddSubnet adds a subnet to its VPC.
func (s *Sim) AddSubnet(subnet Subnet) Subnet {
	w, done := s.write()
	defer done()
	subnet.VPC = get(w.vpcs, subnet.VPC).ID
	subnet.ID = cmp.Or(subnet.ID, w.ec2ID("subnet"))
	subnet.Zone = cmp.Or(subnet.Zone, s.region+"a")
	w.subnets[subnet.ID] = subnet
	return subnet
}

// UpdateSubnet changes a subnet.
func (s *Sim) UpdateSubnet(id string, change func(*Subnet)) {
	w, done := s.write()
	defer done()
	subnet := get(w.subnets, id)
	subnet.Tags = subnet.Tags.clone()
	change(&subnet)
	w.subnets[id] = subnet
}

// AddPrefixList adds a managed prefix list of one family and returns its ID.
func (s *Sim) AddPrefixList(list PrefixList) string {
	w, done := s.write()
	defer done()
	list.ID = cmp.Or(list.ID, w.ec2ID("pl"))
	list.MaxEntries = cmp.Or(list.MaxEntries, len(list.CIDRs))
	w.prefixLists[list.ID] = list
	return list.ID
}

// AddElasticIP allocates an address and returns the allocation's ID.
func (s *Sim) AddElasticIP() string {
	w, done := s.write()
	defer done()
	id := w.ec2ID("eipalloc")
	w.elasticIPs[id] = netip.AddrFrom4([4]byte{203, 0, 113, byte(len(w.elasticIPs) + 1)})
	return id
}

// AddCertificate issues a certificate that TLS listeners can use, and returns its ARN.
func (s *Sim) AddCertificate() string {
	w, done := s.write()
	defer done()
	arn := fmt.Sprintf("arn:aws:acm:%s:%s:certificate/00000000-0000-4000-8000-%s", s.region, Account, w.hexID(12))
	w.certificates[arn] = true
	return arn
}

// allocate hands a free address of the subnet to owner.
func (w *world) allocate(subnetID string, family Family, owner string) netip.Addr {
	subnet := w.subnets[subnetID]
	prefix, last := subnet.IPv4, &subnet.lastUsed[0]
	if family == IPv6 {
		prefix, last = subnet.IPv6, &subnet.lastUsed[1]
	}
	addr := *last
	if !addr.IsValid() {
		addr = prefix.Masked().Addr().Next().Next().Next() // AWS keeps the first four
	}
	for addr = addr.Next(); w.ownerOf(addr) != ""; {
		addr = addr.Next()
	}
	if !prefix.Contains(addr) {
		panic(fmt.Sprintf("awssim: %s has no free %s address", subnetID, family))
	}
	*last = addr
	w.subnets[subnetID], w.addressOwners[addr] = subnet, owner
	return addr
}

func (w *world) subnetOf(vpc string, addr netip.Addr) (Subnet, bool) {
	for subnet := range maps.Values(w.subnets) {
		if subnet.VPC == vpc && (subnet.IPv4.Contains(addr) || subnet.IPv6.Contains(addr)) {
			return subnet, true
		}
	}
	return Subnet{}, false
}

// Family is an address family, as ELB spells it.
type Family string

// The address families.
const (
	IPv4 Family = "ipv4"
	IPv6 Family = "ipv6"
)

func familyOf(addr netip.Addr) Family {
	if addr.Is4() {
		return IPv4
	}
	return IPv6
}

func containsAddr(prefixes []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(prefixes, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// zoneID turns eu-west-1a into euw1-az1.
func zoneID(zone string) string {
	m := zoneName.FindStringSubmatch(zone)
	if m == nil {
		return zone
	}
	return fmt.Sprintf("%s%s%s%s-az%d", m[1], m[2], m[3], m[4], m[5][0]-'a'+1)
}

var zoneName = regexp.MustCompile(`^([a-z]+)-([a-z])[a-z]*-(\d)(.*)([a-z])$`)
