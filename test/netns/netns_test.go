//go:build linux

package netns_test

import (
	"net"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/dualstack-agent/node-agent/test/netns"
)

func TestMain(m *testing.M) {
	netns.Enter()
	m.Run()
}

func TestEnterLeavesNoRouteOut(t *testing.T) {
	routes, err := netlink.RouteList(nil, netlink.FAMILY_ALL)
	if err != nil {
		t.Fatal(err)
	}
	for _, route := range routes {
		if !route.Dst.IP.IsLoopback() {
			t.Errorf("found the route %v", route)
		}
	}
}

func TestListenerIsReachedOnlyFromItsNamespace(t *testing.T) {
	ns, err := netns.New()
	if err != nil {
		t.Fatal(err)
	}
	defer ns.Close()
	l, err := ns.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()

	inside, err := ns.DialContext(t.Context(), "tcp", l.Addr().String())
	if err != nil {
		t.Fatalf("from inside: %v", err)
	}
	inside.Close()
	if outside, err := net.Dial("tcp", l.Addr().String()); err == nil {
		outside.Close()
		t.Error("reached from outside")
	}
}
