package bed

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/dualstack-agent/node-agent/test/netns"
)

// The bed's network is a namespace with a bridge, which is the VPC's router.
// Load balancers and clients live there too. Every ENI is a veth on the bridge.
// The router has no default route, so nothing leaves the bed.

const bridgeName = "vpc"

var (
	vpcIPv4, vpcIPv6         = netip.MustParsePrefix("10.0.0.0/16"), netip.MustParsePrefix("2001:db8::/56")
	gatewayIPv4, gatewayIPv6 = netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("fe80::1")
)

// newNamespace makes a namespace whose IPv6 addresses are usable at once.
func (b *Bed) newNamespace() *netns.Namespace {
	ns, err := netns.New()
	b.Must(err)
	b.atEnd(func() { ns.Close() })
	b.Must(ns.Sysctl("ipv6/conf/default/accept_dad", "0"))
	return ns
}

func (b *Bed) buildRouter() {
	b.Router = b.newNamespace()
	// A bridge with no MAC of its own takes a port's, and changes it as ports come and go.
	bridge := &netlink.Bridge{MulticastSnooping: new(false), LinkAttrs: netlink.LinkAttrs{
		Name: bridgeName, Flags: net.FlagUp, HardwareAddr: net.HardwareAddr{2, 0xff, 0, 0, 0, 1},
	}}
	b.Must(b.Router.Netlink.LinkAdd(bridge))
	for _, address := range []netip.Prefix{
		netip.PrefixFrom(gatewayIPv4, vpcIPv4.Bits()),
		netip.PrefixFrom(gatewayIPv6, 64),
		netip.PrefixFrom(vpcIPv6.Addr().Next(), vpcIPv6.Bits()),
	} {
		b.Must(b.Router.Netlink.AddrAdd(bridge, netlinkAddress(address)))
	}
	b.Must(b.Router.Sysctl("ipv4/ip_forward", "1"))
	b.Must(b.Router.Sysctl("ipv6/conf/all/forwarding", "1"))
}

// plug connects a host to the bridge with a new link.
func (b *Bed) plug(host *netns.Namespace, name, mac string) netlink.Link {
	hardware, err := net.ParseMAC(mac)
	b.Must(err)
	bridge, err := b.Router.Netlink.LinkByName(bridgeName)
	b.Must(err)
	b.Must(b.Router.Netlink.LinkAdd(&netlink.Veth{
		LinkAttrs: netlink.LinkAttrs{Name: fmt.Sprintf("v%x", []byte(hardware)), MasterIndex: bridge.Attrs().Index, Flags: net.FlagUp, TxQLen: -1},
		PeerName:  name, PeerHardwareAddr: hardware, PeerNamespace: netlink.NsFd(host.FD()), PeerTxQLen: -1,
	}))
	link, err := host.Netlink.LinkByName(name)
	b.Must(err)
	b.Must(host.Netlink.LinkSetUp(link))
	return link
}

// defaultRoute leads from a link to the router, in the family of addr.
func defaultRoute(link netlink.Link, addr netip.Addr) *netlink.Route {
	if addr.Is4() {
		return &netlink.Route{LinkIndex: link.Attrs().Index, Gw: gatewayIPv4.AsSlice(), Flags: unix.RTNH_F_ONLINK}
	}
	return &netlink.Route{LinkIndex: link.Attrs().Index, Gw: gatewayIPv6.AsSlice()}
}

func netlinkAddress(p netip.Prefix) *netlink.Addr {
	return &netlink.Addr{IPNet: &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())}, Flags: unix.IFA_F_NODAD}
}

// hostAddress has no subnet, so that all of a host's traffic passes the router.
func hostAddress(addr netip.Addr) *netlink.Addr {
	return netlinkAddress(netip.PrefixFrom(addr, addr.BitLen()))
}

// serve serves handler on the loopback of a namespace, or with nil of the
// program's own, until the test ends. It returns the URL.
func (b *Bed) serve(ns *netns.Namespace, handler http.Handler, secure *tls.Config) string {
	listen := net.Listen
	if ns != nil {
		listen = ns.Listen
	}
	l, err := listen("tcp", "127.0.0.1:0")
	b.Must(err)
	server := &http.Server{Handler: handler, TLSConfig: secure, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	b.atEnd(func() { server.Close() })
	if secure != nil {
		go func() { _ = server.ServeTLS(l, "", "") }()
		return "https://" + l.Addr().String()
	}
	go func() { _ = server.Serve(l) }()
	return "http://" + l.Addr().String()
}
