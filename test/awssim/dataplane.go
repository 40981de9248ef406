package awssim

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/pires/go-proxyproto"
)

// Network is where the data plane opens its sockets.
type Network struct {
	// Listen listens on a load balancer's address, making it local if need be.
	Listen func(ctx context.Context, addr netip.AddrPort) (net.Listener, error)
	// Dial connects to a target. Source is whom the target should see: the client,
	// or the load balancer. A host that cannot bind to it may ignore it, since
	// security groups are judged by the simulator.
	Dial func(ctx context.Context, source netip.Addr, to netip.AddrPort) (net.Conn, error)
	// Logf, if set, is told why a client's connection failed.
	Logf func(format string, args ...any)
}

// planeTick is how soon the data plane notices a change.
const planeTick = 20 * time.Millisecond

type dataPlane struct {
	Network
	sim *Sim
	tls *tls.Config
	wg  sync.WaitGroup
	// The Sim's lock guards these.
	turn  int // for round robin
	flows map[*openFlow]bool
}

// front is one address and port of one load balancer.
type front struct {
	loadBalancer string
	addr         netip.AddrPort
}

// RunDataPlane makes load balancers check their targets and forward TCP and TLS,
// until ctx ends or a listener cannot be opened. UDP is answered by [Sim.Reach] only.
func (s *Sim) RunDataPlane(ctx context.Context, network Network) error {
	d := &dataPlane{Network: network, sim: s, tls: selfSigned(), flows: map[*openFlow]bool{}}
	s.setPlane(d)
	defer s.setPlane(nil)
	defer d.wg.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	open := map[front]net.Listener{}
	defer closeExcept(open, nil)
	for tick := time.Tick(planeTick); ; {
		wanted := d.fronts()
		closeExcept(open, wanted)
		for f := range wanted {
			if open[f] != nil {
				continue
			}
			l, err := d.Listen(ctx, f.addr)
			if ctx.Err() != nil && err != nil {
				return nil
			} else if err != nil {
				return fmt.Errorf("listen on %s for %s: %w", f.addr, f.loadBalancer, err)
			}
			open[f] = l
			d.wg.Go(func() { d.accept(ctx, f, l) })
		}
		d.startChecks(ctx)
		d.terminateFlows()
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}

func (s *Sim) setPlane(d *dataPlane) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.plane = d
}

func closeExcept(open map[front]net.Listener, keep map[front]bool) {
	for f, l := range open {
		if !keep[f] {
			_ = l.Close() // nothing is buffered
			delete(open, f)
		}
	}
}

func (d *dataPlane) fronts() map[front]bool {
	w, done := d.sim.read()
	defer done()
	fronts := map[front]bool{}
	for _, l := range w.listeners {
		for _, z := range w.loadBalancers[l.LoadBalancer].Zones {
			for _, addr := range []netip.Addr{z.IPv4, z.IPv6} {
				if addr.IsValid() && l.Protocol != types.ProtocolEnumUdp {
					fronts[front{l.LoadBalancer, netip.AddrPortFrom(addr, uint16(l.Port))}] = true
				}
			}
		}
	}
	return fronts
}

func (d *dataPlane) accept(ctx context.Context, f front, l net.Listener) {
	for {
		client, err := l.Accept()
		if err != nil {
			return
		}
		d.wg.Go(func() {
			defer closeWith(ctx, client)()
			if err := d.forward(ctx, f, client); err != nil && ctx.Err() == nil && d.Logf != nil {
				d.Logf("connection from %s to %s: %v", client.RemoteAddr(), f.addr, err)
			}
		})
	}
}

// closeWith closes conn when ctx ends, or when the result is called.
func closeWith(ctx context.Context, conn net.Conn) func() {
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	return func() {
		stop()
		_ = conn.Close()
	}
}

// hop is a Route, with what has to be spoken on either side.
type hop struct {
	Route
	frontTLS, backTLS bool
}

func (d *dataPlane) pick(f Flow) (hop, error) {
	w, done := d.sim.read()
	defer done()
	routes, err := w.routes(f)
	if err != nil {
		return hop{}, err
	}
	g := w.targetGroups[routes[0].TargetGroup]
	d.turn++
	r := routes[choose(g.Attributes.on("stickiness.enabled"), int(f.Client.As16()[15]), d.turn)%len(routes)]
	front := w.listenerOn(w.loadBalancers[f.LoadBalancer], f.Port)
	return hop{r, front.Protocol == types.ProtocolEnumTls, g.Protocol == types.ProtocolEnumTls}, r.Err
}

func (d *dataPlane) forward(ctx context.Context, f front, client net.Conn) error {
	from, err := netip.ParseAddrPort(client.RemoteAddr().String())
	if err != nil {
		return err
	}
	h, err := d.pick(Flow{LoadBalancer: f.loadBalancer, Client: from.Addr().Unmap(), Port: int32(f.addr.Port())})
	if err != nil {
		return err
	}
	dialing, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	target, err := d.Dial(dialing, h.Source, h.To)
	if err != nil {
		return err
	}
	defer closeWith(ctx, target)()
	defer d.track(h.Probe, client, target)()
	if h.ProxyProtocol {
		if _, err := proxyproto.HeaderProxyFromAddrs(2, client.RemoteAddr(), net.TCPAddrFromAddrPort(f.addr)).WriteTo(target); err != nil {
			return err
		}
	}
	if h.frontTLS {
		client = tls.Server(client, d.tls)
	}
	if h.backTLS {
		target = tls.Client(target, d.tls)
	}
	var both sync.WaitGroup
	both.Go(func() { pipe(target, client) })
	pipe(client, target)
	both.Wait()
	return nil
}

// pipe copies one direction, and passes its end on: a clean one as a half close.
func pipe(to, from net.Conn) {
	_, err := io.Copy(to, from)
	if half, ok := to.(interface{ CloseWrite() error }); ok && err == nil {
		_ = half.CloseWrite() // fails only if the other side has gone
		return
	}
	_ = errors.Join(to.Close(), from.Close())
}
