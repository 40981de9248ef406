package awssim_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// pipeListener accepts the connections that a test hands it.
type pipeListener struct {
	net.Listener
	conns chan net.Conn
}

func (l pipeListener) Close() error { close(l.conns); return nil }

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l.conns; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

type fromClient struct{ net.Conn }

func (fromClient) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(awssim.Client(awssim.IPv4), 50000))
}

func TestOpenConnectionsEndAsTheAttributesSay(t *testing.T) {
	const unhealthy, drained = "target_health_state.unhealthy.connection_termination.enabled", "deregistration_delay.connection_termination.enabled"
	for _, test := range []struct {
		name               string
		attributes         awssim.Attributes
		deregister, wantOK bool
	}{
		{"unhealthy", nil, false, false},
		{"unhealthy, with termination off", awssim.Attributes{unhealthy: "false"}, false, true},
		{"drained", nil, true, true},
		{"drained, with termination on", awssim.Attributes{drained: "true"}, true, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			a := newAccount(awssim.Options{Timing: awssim.Timing{HealthInterval: time.Second, Draining: 5 * time.Second}})
			group := a.group(awssim.TargetGroup{Name: "web", Attributes: test.attributes})
			lb := a.cluster.AddTerraformNLB("web", awssim.Listener{Port: 80, TargetGroup: group})
			target := awssim.Target{ID: a.cluster.AddNode(0).ID, Port: 30080}
			a.Register(group, target)

			front := make(chan net.Conn)
			var down atomic.Bool
			go func() {
				wantCode(t, "", a.RunDataPlane(t.Context(), awssim.Network{
					Listen: func(_ context.Context, addr netip.AddrPort) (net.Listener, error) {
						if addr.Addr() == lb.Address(awssim.IPv4) {
							return pipeListener{conns: front}, nil
						}
						return pipeListener{conns: make(chan net.Conn)}, nil
					},
					Dial: func(context.Context, netip.Addr, netip.AddrPort) (net.Conn, error) {
						if down.Load() {
							return nil, errors.New("refused")
						}
						near, far := net.Pipe()
						go func() { _, _ = io.Copy(io.Discard, far) }()
						return near, nil
					},
				}))
			}()
			time.Sleep(5 * time.Second)
			client, accepted := net.Pipe()
			front <- fromClient{accepted}
			time.Sleep(5 * time.Second)
			ok(client.Write([]byte("before")))

			if down.Store(true); test.deregister {
				a.Deregister(group, target)
			}
			time.Sleep(10 * time.Second)
			if _, err := client.Write([]byte("after")); (err == nil) != test.wantOK {
				t.Errorf("%s: a write on the open connection gave %v", test.name, err)
			}
		})
	}
}
