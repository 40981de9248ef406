package nodeip_test

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/dualstack-agent/node-agent/pkg/nodeip"
	"github.com/dualstack-agent/node-agent/test/netns"
)

func TestMain(m *testing.M) {
	netns.Enter()
	m.Run()
}

// host is a network namespace.
type host struct {
	*netns.Namespace
	t *testing.T
}

func newHost(t *testing.T) host {
	ns := must(netns.New())
	t.Cleanup(func() { ns.Close() })
	return host{ns, t}
}

func (h host) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// plug adds the link of eni(n), on which duplicate address detection takes an hour.
func (h host) plug(n byte, addresses ...string) netlink.Link {
	name := fmt.Sprint("ens", n)
	h.must(h.Netlink.LinkAdd(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: name, HardwareAddr: mac(n)}, PeerName: "peer-" + name}))
	h.must(h.Sysctl("ipv6/conf/"+name+"/accept_dad", "1"))
	h.must(h.Sysctl("ipv6/conf/"+name+"/dad_transmits", "3600"))
	h.must(h.Netlink.LinkSetUp(must(h.Netlink.LinkByName("peer-" + name))))
	l := must(h.Netlink.LinkByName(name))
	h.must(h.Netlink.LinkSetUp(l))
	for _, address := range addresses {
		h.must(h.Netlink.AddrAdd(l, settled(address)))
	}
	return l
}

// settled returns an address as DHCP leaves it. A second IPv4 one is then "secondary".
func settled(address string) *netlink.Addr {
	if !strings.Contains(address, "/") {
		address += map[bool]string{true: "/128", false: "/24"}[strings.Contains(address, ":")]
	}
	addr := must(netlink.ParseAddr(address))
	addr.Flags = unix.IFA_F_NODAD
	return addr
}

func (h host) links() (links []nodeip.Link) {
	h.must(h.Do(func() (err error) {
		links, err = nodeip.ReadLinks()
		return err
	}))
	return links
}

// views builds the hosts of testdata/node-ip.tsv.
func views(t *testing.T) map[string][]nodeip.View {
	dual := eni(1, dualAddresses...)
	view := func(build func(host), interfaces ...nodeip.Interface) nodeip.View {
		h := newHost(t)
		build(h)
		return nodeip.View{Links: h.links(), Interfaces: interfaces}
	}
	return map[string][]nodeip.View{
		"dual": {view(func(h host) { h.plug(1, dualAddresses...) }, dual)},
		"v4":   {view(func(h host) { h.plug(1, "10.0.1.4", "10.0.1.8") }, eni(1, "10.0.1.4", "10.0.1.8"))},
		"v6":   {view(func(h host) { h.plug(1, "169.254.172.2/32", "2001:db8:1::4") }, eni(1, "2001:db8:1::4"))},
		"late": {
			view(func(h host) { h.plug(1, "10.0.1.4", "10.0.1.8") }, dual),
			view(func(h host) {
				h.must(h.Netlink.AddrAdd(h.plug(1, "10.0.1.4", "10.0.1.8"), must(netlink.ParseAddr("2001:db8:1::4/128"))))
			}, dual),
		},
		"two": {view(func(h host) { h.plug(2, secondAddresses...); h.plug(1, dualAddresses...) }, dual, eni(2, secondAddresses...))},
		"busy": {view(func(h host) {
			h.plug(3, "172.17.0.1")
			h.plug(1, "10.0.1.2/32", "10.0.1.4", "2001:db8:1::4", "2001:db8:1::8")
		}, dual)},
	}
}

func TestEveryRowOfTheTableOnRealLinks(t *testing.T) {
	hosts := views(t)
	for _, c := range readCases(t) {
		if len(hosts[c.host]) == 0 {
			t.Fatalf("unknown host %q", c.host)
		}
		for _, view := range hosts[c.host] {
			got := "exit 2"
			spec, err := nodeip.ParseSpec(c.value)
			if err == nil {
				var pair nodeip.Pair
				pair, err = nodeip.Policy{Spec: spec}.Choose(view, nil)
				got = cmp.Or(pair.String(), "exit 1")
			}
			if got != c.result {
				t.Errorf("%s, %q: got %s (%v), want %s", c.host, c.value, got, err, c.result)
			}
		}
	}
}

func TestReadLinksTellsTheStates(t *testing.T) {
	h := newHost(t)
	l := h.plug(1, "10.0.1.8", "10.0.1.4", "2001:db8::9")
	deprecated := settled("2001:db8::2")
	deprecated.ValidLft = 3600
	h.must(h.Netlink.AddrAdd(l, deprecated))
	h.must(h.Netlink.AddrAdd(l, must(netlink.ParseAddr("2001:db8::3/128"))))
	h.must(h.Netlink.LinkSetDown(h.plug(2, "10.0.2.4")))
	h.plug(3) // as a pod's, with only a link-local address

	var got []string
	for _, l := range h.links() {
		if l.Name != "lo" {
			got = append(got, fmt.Sprint(l))
		}
	}
	want := []string{
		"{ens1 02:00:00:00:00:01 [{10.0.1.8 usable} {10.0.1.4 usable} {2001:db8::2 deprecated} {2001:db8::3 tentative} {2001:db8::9 usable}]}",
		"{ens2 02:00:00:00:00:02 [{10.0.2.4 on a link that is down}]}",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestDefaultLink(t *testing.T) {
	h := newHost(t)
	one, two, three := h.plug(1, "2001:db8::1"), h.plug(2, "10.0.2.4"), h.plug(3, "10.0.3.4")
	route := func(to string, l netlink.Link, metric int) *netlink.Route {
		_, dst, _ := net.ParseCIDR(to)
		return &netlink.Route{Dst: dst, LinkIndex: l.Attrs().Index, Priority: metric}
	}
	for _, step := range []struct {
		route *netlink.Route
		want  string
	}{
		{route("192.0.2.0/24", three, 0), ""},
		{route("::/0", one, 100), "ens1"},
		{route("0.0.0.0/0", two, 200), "ens2"},
		{route("0.0.0.0/0", three, 100), "ens3"},
	} {
		h.must(h.Netlink.RouteAdd(step.route))
		h.must(h.Do(func() error {
			got, err := nodeip.DefaultLink()
			if got != step.want {
				t.Errorf("after adding %s the default link is %q, want %q", step.route, got, step.want)
			}
			return err
		}))
	}
}

// watch runs Watch on the host until the test ends.
func (h host) watch(changed func()) {
	ctx, stop := context.WithCancel(h.t.Context())
	done := make(chan error)
	go func() { done <- h.Do(func() error { return nodeip.Watch(ctx, changed) }) }()
	h.t.Cleanup(func() {
		stop()
		h.must(<-done)
	})
}

func (h host) await(what string, ok func() bool) {
	h.t.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			h.t.Fatalf("waited in vain until %s", what)
		}
	}
}

// drops returns how many messages the kernel could not hand to the host's netlink sockets.
func (h host) drops() (sum int) {
	var table strings.Builder
	cmd := exec.Command("cat", "/proc/self/net/netlink")
	cmd.Stdout = &table
	h.must(h.Do(cmd.Run))
	for line := range strings.Lines(table.String()) {
		var drops int
		if _, err := fmt.Sscan(strings.Fields(line)[8], &drops); err == nil {
			sum += drops
		}
	}
	return sum
}

func TestWatchLosesNoChangeInAnOverflow(t *testing.T) {
	h := newHost(t)
	eth, pods := h.plug(1, "10.0.1.4"), h.plug(2)
	var calls atomic.Int32
	resume := make(chan struct{})
	h.watch(func() {
		if calls.Add(1) == 1 {
			<-resume
		}
	})
	h.await("Watch has subscribed", func() bool { return calls.Load() == 1 })

	// While the reader is held up, messages of the kind that it ignores fill its socket.
	for n := 0; n == 0 || h.drops() == 0; n++ {
		for range 200 {
			h.must(h.Netlink.AddrAdd(pods, settled("fe80::1")))
			h.must(h.Netlink.AddrDel(pods, settled("fe80::1")))
		}
	}
	h.must(h.Netlink.AddrAdd(eth, settled("10.0.1.8")))
	close(resume)
	h.await("the change whose message was dropped is signalled", func() bool { return calls.Load() > 1 })

	before := calls.Load()
	h.must(h.Netlink.AddrDel(eth, settled("10.0.1.8")))
	h.await("a later change is signalled", func() bool { return calls.Load() > before })
}

func TestReadLinksIsWholeUnderChurn(t *testing.T) {
	h := newHost(t)
	services := h.plug(2)
	// Enough addresses for a dump of many parts, which a change can interrupt.
	const count = 1000
	addr := netip.MustParseAddr("fd00::1")
	for range count {
		h.must(h.Netlink.AddrAdd(services, settled(addr.String())))
		addr = addr.Next()
	}
	pods := h.plug(3)
	churned := make(chan error, 1)
	go func() {
		var err error
		for range 100 {
			err = cmp.Or(err, h.Netlink.AddrAdd(pods, settled("fe80::1")), h.Netlink.AddrDel(pods, settled("fe80::1")))
			time.Sleep(5 * time.Millisecond)
		}
		churned <- err
	}()
	for whole := 0; len(churned) == 0 || whole == 0; {
		var links []nodeip.Link
		// Giving up is allowed; a list with gaps is not.
		if h.Do(func() (err error) { links, err = nodeip.ReadLinks(); return err }) != nil {
			continue
		}
		if whole++; len(links[len(links)-1].Addresses) != count {
			t.Fatalf("read %d of %d addresses", len(links[len(links)-1].Addresses), count)
		}
	}
	h.must(<-churned)
}
