package bed

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/vishvananda/netlink"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/netns"
)

// dataPlane opens the sockets of load balancers and their clients.
type dataPlane struct {
	ns    *netns.Namespace
	owned sync.Map // of netip.Addr
}

// RunDataPlane has the simulator's load balancers forward traffic until the
// test ends, and sets c.Dial. The nodes must route through ns.
func (c *Cluster) RunDataPlane(ns *netns.Namespace) {
	d := &dataPlane{ns: ns}
	c.Dial = func(ctx context.Context, address Address) (net.Conn, error) {
		client := cmp.Or(address.From, awssim.Client(address.Family))
		to, err := c.Resolve(address)
		if err == nil {
			err = d.own(client)
		}
		if err != nil {
			return nil, err
		}
		return d.dial(ctx, client, to)
	}

	var lastDrop atomic.Pointer[string]
	network := awssim.Network{Listen: d.listen, Dial: d.dial, Logf: func(format string, args ...any) {
		lastDrop.Store(new(fmt.Sprintf(format, args...)))
	}}
	var running sync.WaitGroup
	running.Go(func() {
		if err := c.AWS.RunDataPlane(c.T.Context(), network); err != nil {
			c.T.Errorf("data plane: %v", err)
		}
	})
	c.T.Cleanup(func() {
		running.Wait()
		if drop := lastDrop.Load(); drop != nil && c.T.Failed() {
			c.T.Logf("--- last dropped by a load balancer: %s", *drop)
		}
	})
}

// own makes an address local.
func (d *dataPlane) own(addr netip.Addr) error {
	if _, owned := d.owned.Load(addr); owned {
		return nil
	}
	loopback := &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1, Name: "lo"}}
	if err := d.ns.Do(func() error { return netlink.AddrReplace(loopback, hostAddress(addr)) }); err != nil {
		return err
	}
	d.owned.Store(addr, true)
	return nil
}

func (d *dataPlane) listen(_ context.Context, addr netip.AddrPort) (net.Listener, error) {
	if err := d.own(addr.Addr()); err != nil {
		return nil, err
	}
	return d.ns.Listen("tcp", addr.String())
}

// dial dials from source if that is local, as those of clients and load balancers are.
func (d *dataPlane) dial(ctx context.Context, source netip.Addr, to netip.AddrPort) (conn net.Conn, err error) {
	var dialer net.Dialer
	if _, owned := d.owned.Load(source); owned {
		dialer.LocalAddr = &net.TCPAddr{IP: source.AsSlice()}
	}
	err = d.ns.Do(func() error {
		conn, err = dialer.DialContext(ctx, "tcp", to.String())
		return err
	})
	return conn, err
}

// Resolve stands in for DNS, and for an accelerator's hop to its load balancer.
func (c *Cluster) Resolve(address Address) (netip.AddrPort, error) {
	name, err := c.AWS.Behind(address.Host, address.Family, int32(address.Port))
	if err != nil {
		return netip.AddrPort{}, err
	}
	lb, found := c.AWS.LoadBalancer(name)
	if !found || !lb.Address(address.Family).IsValid() {
		return netip.AddrPort{}, fmt.Errorf("%s has no %s address", address.Host, address.Family)
	}
	return netip.AddrPortFrom(lb.Address(address.Family), uint16(address.Port)), nil
}
