package upgrade

import (
	"net"
	"net/http/httptest"
	"net/netip"
	"sync"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

const (
	// The recorded pairs use the secondary address, so a command that could not
	// read what the release stored would choose another.
	primaryAddress, secondaryAddress, ipv6Address = "10.0.64.10", "10.0.64.11", "2001:db8:0:a::10"
	mac                                           = "02:00:00:00:00:10"
)

// addLink gives the tests' own network namespace the instance's ENI.
var addLink = sync.OnceValue(func() error {
	hardware, _ := net.ParseMAC(mac)
	link := &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "ens5", HardwareAddr: hardware, Flags: net.FlagUp}, PeerName: "vpc"}
	if err := netlink.LinkAdd(link); err != nil {
		return err
	}
	for _, cidr := range []string{primaryAddress + "/18", secondaryAddress + "/18", ipv6Address + "/64"} {
		address, _ := netlink.ParseIPNet(cidr)
		if err := netlink.AddrAdd(link, &netlink.Addr{IPNet: address, Flags: unix.IFA_F_NODAD}); err != nil {
			return err
		}
	}
	return netlink.LinkSetUp(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: link.PeerName}})
})

// instance is the machine that the binary takes itself to be on.
type instance struct {
	awssim.Instance
	aws         *awssim.Sim
	environment []string
}

func newInstance(t *testing.T) instance {
	check(t, addLink())
	sim := awssim.New(awssim.Options{Region: region})
	vpc := sim.AddCluster("prod")
	made := sim.AddInstance(awssim.Instance{ID: "i-0123456789abcdef0", Tags: vpc.Tags(), ENIs: []awssim.ENI{{
		Subnet: vpc.Private[0].ID, MAC: mac,
		IPv4: []netip.Addr{netip.MustParseAddr(primaryAddress), netip.MustParseAddr(secondaryAddress)},
		IPv6: []netip.Addr{netip.MustParseAddr(ipv6Address)},
	}}})
	metadata, api := httptest.NewServer(sim.IMDS(made.ID)), httptest.NewServer(sim)
	t.Cleanup(metadata.Close)
	t.Cleanup(api.Close)
	return instance{made, sim, []string{"AWS_EC2_METADATA_SERVICE_ENDPOINT=" + metadata.URL, "AWS_ENDPOINT_URL=" + api.URL}}
}
