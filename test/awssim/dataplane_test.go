package awssim_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pires/go-proxyproto"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// loopback gives each simulated address and port a port of 127.0.0.1.
type loopback struct{ ports sync.Map }

func (l *loopback) listen(_ context.Context, addr netip.AddrPort) (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		l.ports.Store(addr, listener.Addr().String())
	}
	return listener, err
}

func (l *loopback) dial(ctx context.Context, _ netip.Addr, to netip.AddrPort) (net.Conn, error) {
	port, ok := l.ports.Load(to)
	if !ok {
		return nil, fmt.Errorf("nothing listens on %s", to)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", port.(string))
}

func TestDataPlane(t *testing.T) {
	a := newAccount(awssim.Options{Timing: awssim.Timing{HealthInterval: 20 * time.Millisecond}})
	group := a.group(awssim.TargetGroup{
		Name: "web", HealthCheck: awssim.HealthCheck{Protocol: "HTTP", Path: "/healthz"},
		Attributes: awssim.Attributes{"proxy_protocol_v2.enabled": "true"},
	})
	lb := a.cluster.AddTerraformNLB("web",
		awssim.Listener{Port: 80, TargetGroup: group},
		awssim.Listener{Port: 443, Protocol: "TLS", Certificate: a.AddCertificate(), TargetGroup: group})

	var network loopback
	var healthy atomic.Int32 // which backend passes its checks
	for n := range int32(2) {
		node := a.cluster.AddNode(int(n))
		a.Register(group, awssim.Target{ID: node.ID, Port: 30080})
		backend := &httptest.Server{
			Listener: &proxyproto.Listener{Listener: ok(network.listen(t.Context(), netip.AddrPortFrom(node.IPv4(), 30080)))},
			Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/healthz" && healthy.Load() != n {
					w.WriteHeader(http.StatusServiceUnavailable)
				}
				fmt.Fprint(w, n, " ", r.RemoteAddr)
			})},
		}
		backend.Start()
		t.Cleanup(backend.Close)
	}
	stopped := make(chan error, 1)
	go func() {
		stopped <- a.RunDataPlane(t.Context(), awssim.Network{Listen: network.listen, Dial: network.dial})
	}()
	t.Cleanup(func() { wantCode(t, "", <-stopped) })

	// ask returns the backend that answered, if that saw the client's own address.
	ask := func(port uint16) string {
		conn, err := network.dial(t.Context(), netip.Addr{}, netip.AddrPortFrom(lb.Address(awssim.IPv4), port))
		if err != nil {
			return err.Error()
		}
		defer conn.Close()
		if port == 443 {
			conn = tls.Client(conn, &tls.Config{InsecureSkipVerify: true})
		}
		fmt.Fprint(conn, "GET / HTTP/1.0\r\n\r\n")
		reply, _ := io.ReadAll(conn)
		backend, found := strings.CutSuffix(string(reply), " "+conn.LocalAddr().String())
		if !found {
			return "unexpected reply: " + string(reply)
		}
		return backend[len(backend)-1:]
	}
	await := func(port uint16, want ...string) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
			got := []string{ask(port), ask(port)}
			if slices.Sort(got); slices.Equal(got, want) {
				return
			}
			if time.Now().After(deadline) {
				t.Fatalf("two connections reached %q, want %q", got, want)
			}
		}
	}
	await(80, "0", "0")
	healthy.Store(1)
	await(80, "1", "1")
	await(443, "1", "1")
	healthy.Store(-1)
	await(80, "0", "1") // fails open
}
