package bed

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"sync"

	"github.com/vishvananda/netlink"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// runDataPlane has the simulator's load balancers forward traffic in the router's namespace.
func (b *Bed) runDataPlane() {
	b.Dial = b.dialAsClient
	ctx, cancel := context.WithCancel(b.T.Context())
	var running sync.WaitGroup
	running.Go(func() {
		err := b.AWS.RunDataPlane(ctx, awssim.Network{Listen: b.listenAt, Dial: b.dialFrom, Logf: func(format string, args ...any) {
			b.lastDrop.Store(new(fmt.Sprintf(format, args...)))
		}})
		if err != nil {
			b.T.Errorf("data plane: %v", err)
		}
	})
	b.atEnd(func() {
		cancel()
		running.Wait()
	})
}

// own makes an address one of the router's.
func (b *Bed) own(addr netip.Addr) error {
	if _, owned := b.owned.Load(addr); owned {
		return nil
	}
	loopback := &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1, Name: "lo"}}
	if err := b.Router.Do(func() error { return netlink.AddrReplace(loopback, hostAddress(addr)) }); err != nil {
		return err
	}
	b.owned.Store(addr, true)
	return nil
}

func (b *Bed) listenAt(_ context.Context, addr netip.AddrPort) (net.Listener, error) {
	if err := b.own(addr.Addr()); err != nil {
		return nil, err
	}
	return b.Router.Listen("tcp", addr.String())
}

// dialFrom dials from source if that is the router's, as those of clients and load balancers are.
func (b *Bed) dialFrom(ctx context.Context, source netip.Addr, to netip.AddrPort) (conn net.Conn, err error) {
	var dialer net.Dialer
	if _, owned := b.owned.Load(source); owned {
		dialer.LocalAddr = &net.TCPAddr{IP: source.AsSlice()}
	}
	err = b.Router.Do(func() error {
		conn, err = dialer.DialContext(ctx, "tcp", to.String())
		return err
	})
	return conn, err
}

func (b *Bed) dialAsClient(ctx context.Context, address Address) (net.Conn, error) {
	client := cmp.Or(address.From, awssim.Client(address.Family))
	to, err := b.Resolve(address)
	if err == nil {
		err = b.own(client)
	}
	if err != nil {
		return nil, err
	}
	return b.dialFrom(ctx, client, to)
}

// Resolve stands in for DNS.
func (c *Cluster) Resolve(address Address) (netip.AddrPort, error) {
	lb, found := c.AWS.LoadBalancer(address.Host)
	if !found || !lb.Address(address.Family).IsValid() {
		return netip.AddrPort{}, fmt.Errorf("%s has no %s address", address.Host, address.Family)
	}
	return netip.AddrPortFrom(lb.Address(address.Family), uint16(address.Port)), nil
}
