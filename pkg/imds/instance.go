package imds

import (
	"bytes"
	"cmp"
	"context"
	"net"
	"net/netip"
	"slices"
)

// Identity says which instance this is and where it runs.
type Identity struct {
	InstanceID   string
	InstanceType string
	Region       string
	Zone         string
	// ZoneID names the zone the same way in every account.
	ZoneID string
}

// Instance is an instance's identity, names and network.
type Instance struct {
	Identity
	LocalHostname  string
	PublicHostname string
	PublicIPv4     netip.Addr
	// ENIs has the primary one first, then the others by card and device number.
	ENIs []ENI
}

// ENI is an attached elastic network interface.
type ENI struct {
	ID       string
	MAC      net.HardwareAddr
	SubnetID string
	// Primary is true for the ENI that the instance was launched with. A device
	// number of 0 does not tell, as a new ENI has that for a while.
	Primary      bool
	NetworkCard  int
	DeviceNumber int
	// IPv4s starts with the ENI's primary address. The others may be pods'.
	IPv4s []netip.Addr
	IPv6s []netip.Addr
}

// Identity reads the instance's identity. Every instance has an ID, a region
// and a zone, so it is an error if one of those is absent.
func (c *Client) Identity(ctx context.Context) (Identity, error) {
	var identity Identity
	if err := c.read(ctx, identity.items()...); err != nil {
		return Identity{}, err
	}
	return identity, nil
}

func (i *Identity) items() []item {
	return []item{
		into(&i.InstanceID, "instance-id", parseRequiredName),
		into(&i.InstanceType, "instance-type", parseName),
		into(&i.Region, "placement/region", parseRequiredName),
		into(&i.Zone, "placement/availability-zone", parseRequiredName),
		into(&i.ZoneID, "placement/availability-zone-id", parseName),
	}
}

const macsPath = "network/interfaces/macs/"

// Instance reads all that an [Instance] holds. It leaves out an ENI that is
// listed without an ID, as one is while it attaches and for minutes after it left.
func (c *Client) Instance(ctx context.Context) (Instance, error) {
	return c.instance(ctx, true)
}

// InstanceWithPrimaryENI is [Client.Instance] without the other ENIs, each of
// which costs six requests.
func (c *Client) InstanceWithPrimaryENI(ctx context.Context) (Instance, error) {
	return c.instance(ctx, false)
}

// PrimaryENI reads the ENI that the instance was launched with, and nothing else.
func (c *Client) PrimaryENI(ctx context.Context) (ENI, error) {
	var mac net.HardwareAddr
	if err := c.readItem(ctx, into(&mac, "mac", parseMAC)); err != nil {
		return ENI{}, err
	}
	enis, err := c.readENIs(ctx, mac, nil)
	if err != nil {
		return ENI{}, err
	}
	return enis[0], nil
}

func (c *Client) instance(ctx context.Context, allENIs bool) (Instance, error) {
	var (
		instance Instance
		primary  net.HardwareAddr
		macs     []net.HardwareAddr
	)
	items := append([]item{
		into(&primary, "mac", parseMAC),
		into(&instance.LocalHostname, "local-hostname", parseHostname),
		into(&instance.PublicHostname, "public-hostname", parseHostname),
		into(&instance.PublicIPv4, "public-ipv4", parseAddr),
	}, instance.items()...)
	if allENIs {
		items = append(items, into(&macs, macsPath, parseMACs))
	}
	err := c.read(ctx, items...)
	if err != nil {
		return Instance{}, err
	}
	if instance.ENIs, err = c.readENIs(ctx, primary, macs); err != nil {
		return Instance{}, err
	}
	return instance, nil
}

func (c *Client) readENIs(ctx context.Context, primary net.HardwareAddr, macs []net.HardwareAddr) ([]ENI, error) {
	enis := []ENI{{MAC: primary, Primary: true}}
	for _, mac := range macs {
		if !bytes.Equal(mac, primary) {
			enis = append(enis, ENI{MAC: mac})
		}
	}
	var items []item
	for i := range enis {
		items = append(items, enis[i].items()...)
	}
	if err := c.readConcurrently(ctx, items); err != nil {
		return nil, err
	}
	enis = slices.DeleteFunc(enis, func(e ENI) bool { return e.ID == "" && !e.Primary })
	slices.SortFunc(enis[1:], func(a, b ENI) int {
		return cmp.Or(cmp.Compare(a.NetworkCard, b.NetworkCard), cmp.Compare(a.DeviceNumber, b.DeviceNumber), bytes.Compare(a.MAC, b.MAC))
	})
	return enis, nil
}

func (e *ENI) items() []item {
	dir := macsPath + e.MAC.String() + "/"
	return []item{
		into(&e.ID, dir+"interface-id", parseName),
		into(&e.SubnetID, dir+"subnet-id", parseName),
		into(&e.NetworkCard, dir+"network-card", parseCard),
		into(&e.DeviceNumber, dir+"device-number", parseNumber),
		into(&e.IPv4s, dir+"local-ipv4s", parseAddrs),
		into(&e.IPv6s, dir+"ipv6s", parseAddrs),
	}
}
