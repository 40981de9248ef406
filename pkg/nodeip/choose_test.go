package nodeip_test

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

func addrs(texts ...string) []netip.Addr {
	var list []netip.Addr
	for _, text := range texts {
		list = append(list, netip.MustParseAddr(text))
	}
	return list
}

func mac(n byte) net.HardwareAddr { return net.HardwareAddr{2, 0, 0, 0, 0, n} }

func eni(n byte, addresses ...string) nodeip.Interface {
	return nodeip.Interface{ID: fmt.Sprint("eni-", n), SubnetID: fmt.Sprint("subnet-", n), MAC: mac(n), Primary: n == 1, Addresses: addrs(addresses...)}
}

func link(n byte, addresses ...string) nodeip.Link {
	l := nodeip.Link{Name: fmt.Sprint("ens", n), MAC: mac(n)}
	for _, addr := range addrs(addresses...) {
		l.Addresses = append(l.Addresses, nodeip.Address{IP: addr})
	}
	return l
}

var (
	dualAddresses   = []string{"10.0.1.4", "10.0.1.8", "2001:db8:1::4", "2001:db8:1::8"}
	secondAddresses = []string{"10.0.2.4", "2001:db8:2::4"}
)

func twoENIs() nodeip.View {
	return nodeip.View{
		Interfaces: []nodeip.Interface{eni(1, dualAddresses...), eni(2, secondAddresses...)},
		Links:      []nodeip.Link{link(2, secondAddresses...), link(1, dualAddresses...)},
	}
}

// with returns the view with addr in another state on the host.
func with(view nodeip.View, addr string, state nodeip.State) nodeip.View {
	for i := range view.Links {
		l := &view.Links[i]
		if j := slices.IndexFunc(l.Addresses, func(a nodeip.Address) bool { return a.IP.String() == addr }); j >= 0 && state == nodeip.Missing {
			l.Addresses = slices.Delete(l.Addresses, j, j+1)
		} else if j >= 0 {
			l.Addresses[j].State = state
		}
	}
	return view
}

type tableCase struct{ host, value, result string }

func readCases(t testing.TB) (cases []tableCase) {
	unescape := strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t")
	for line := range strings.SplitSeq(string(must(os.ReadFile("testdata/node-ip.tsv"))), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		fields := strings.Split(line, "\t")
		if len(fields) != 3 {
			t.Fatalf("%q does not have three fields", line)
		}
		cases = append(cases, tableCase{fields[0], unescape.Replace(fields[1]), fields[2]})
	}
	return cases
}

func TestChoose(t *testing.T) {
	bridged := twoENIs()
	bridged.Links = []nodeip.Link{link(1), {Name: "br0", MAC: mac(1), Addresses: link(1, dualAddresses...).Addresses}}
	misplaced := twoENIs()
	misplaced.Links = []nodeip.Link{link(2, dualAddresses...)}
	moved := twoENIs()
	moved.Interfaces[0].Addresses = append(moved.Interfaces[0].Addresses, addrs("10.0.2.4")...)
	local := nodeip.LocalView([]nodeip.Link{link(3, "172.17.0.1"), link(1, "169.254.1.1", "10.0.1.4", "2001:db8:1::4")}, "ens1")

	for _, tc := range []struct {
		name                            string
		view                            nodeip.View
		spec, iface, exclude, published string
		want                            string // a pair, or how the error starts
	}{
		{name: "by link", view: twoENIs(), iface: "ens2", want: "10.0.2.4,2001:db8:2::4"},
		{name: "by MAC", view: twoENIs(), iface: "02:00:00:00:00:02", spec: "IPv6", want: "2001:db8:2::4"},
		{name: "by ENI", view: twoENIs(), iface: "eni-2", spec: "::", want: "2001:db8:2::4,10.0.2.4"},
		{name: "by subnet", view: twoENIs(), iface: "subnet-2", spec: "10.0.0.0/16", want: "10.0.2.4"},
		{name: "an interface narrows an address", view: twoENIs(), iface: "eni-2", spec: "10.0.1.4", want: "refused: 10.0.1.4: no such address on interface eni-2"},
		{name: "unknown interface", view: twoENIs(), iface: "eth9", want: "refused: no interface matches eth9 (there are: eni-1 subnet-1 02:00:00:00:00:01 ens1; eni-2"},
		{name: "an excluded address", view: twoENIs(), exclude: "10.0.1.4/32", want: "10.0.1.8,2001:db8:1::4"},
		{name: "auto drops an excluded family", view: twoENIs(), exclude: "::/0", want: "10.0.1.4"},
		{name: "a required family cannot be excluded", view: twoENIs(), spec: "IPv6", exclude: "::/0", want: "refused: IPv6: no such address on the primary interface outside the excluded ::/0; available: 10.0.1.4, 10.0.1.8, 10.0.2.4"},
		{name: "a bridge shares the ENI's MAC", view: bridged, want: "10.0.1.4,2001:db8:1::4"},
		{name: "an address on another ENI's link", view: misplaced, spec: "IPv4", want: "pending: IPv4: 10.0.1.4 belongs to eni-1, but is not on the host's link; no address is available"},
		{name: "a floating address is passed over", view: with(twoENIs(), "2001:db8:1::4", nodeip.Deprecated), spec: "IPv6", want: "2001:db8:1::8"},
		{name: "unless it is named", view: with(twoENIs(), "2001:db8:1::4", nodeip.Deprecated), spec: "2001:db8:1::4", want: "2001:db8:1::4"},

		{name: "a published pair stays", view: twoENIs(), published: "10.0.1.8,2001:db8:1::8", want: "10.0.1.8,2001:db8:1::8"},
		{name: "also when deprecated", view: with(twoENIs(), "10.0.1.8", nodeip.Deprecated), spec: "IPv4", published: "10.0.1.8", want: "10.0.1.8"},
		{name: "and is waited for", view: with(twoENIs(), "10.0.1.8", nodeip.Missing), published: "10.0.1.8", want: "pending: IPv4: 10.0.1.8 was chosen earlier and belongs to eni-1"},
		{name: "also while two ENIs list it", view: moved, spec: "10.0.0.0/16", published: "10.0.2.4", want: "10.0.2.4"},
		{name: "half of one stays", view: twoENIs(), published: "10.0.1.99,2001:db8:1::8", want: "10.0.1.4,2001:db8:1::8"},
		{name: "a new family joins it", view: twoENIs(), published: "10.0.1.8", want: "10.0.1.8,2001:db8:1::4"},
		{name: "the flag decides its order", view: twoENIs(), spec: "IPv6,IPv4", published: "10.0.1.8,2001:db8:1::8", want: "2001:db8:1::8,10.0.1.8"},
		{name: "the flag can rule it out", view: twoENIs(), spec: "10.0.2.0/24", published: "10.0.1.8", want: "10.0.2.4"},

		{name: "no cloud takes the default route's link", view: local, want: "10.0.1.4,2001:db8:1::4"},
		{name: "no cloud, any link for a CIDR", view: local, spec: "172.16.0.0/12", want: "172.17.0.1"},
		{name: "no cloud, no default route", view: nodeip.LocalView(local.Links, ""), want: "refused: no interface is the primary one"},
		{name: "no cloud waits for a tentative address", view: nodeip.LocalView(with(twoENIs(), "2001:db8:2::4", nodeip.Tentative).Links, "ens2"), want: "pending: IPv6"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			policy := nodeip.Policy{Spec: must(nodeip.ParseSpec(tc.spec)), Interface: must(nodeip.ParseSelector(tc.iface))}
			if tc.exclude != "" {
				policy.Exclude = []netip.Prefix{netip.MustParsePrefix(tc.exclude)}
			}
			published, _ := nodeip.ParsePair(tc.published)
			pair, err := policy.Choose(tc.view, published)
			if unavailable, ok := errors.AsType[*nodeip.UnavailableError](err); ok {
				got := map[bool]string{true: "pending: ", false: "refused: "}[unavailable.Pending] + err.Error()
				if !strings.HasPrefix(got, tc.want) {
					t.Errorf("got %s\nwant %s", got, tc.want)
				}
				return
			}
			if pair.String() != tc.want {
				t.Errorf("got %s, %v; want %s", pair, err, tc.want)
			}
			primary := nodeip.View{Links: tc.view.Links, Interfaces: tc.view.Interfaces[:1]}
			if alone, _ := policy.Choose(primary, published); policy.PrimaryOnly() && !alone.Equal(pair) {
				t.Errorf("the primary interface alone gives %s", alone)
			}
			if again, _ := policy.Choose(tc.view, pair); !again.Equal(pair) {
				t.Errorf("choosing again gives %s", again)
			}
			for _, v := range policy.Explain(tc.view, published) {
				if v.Link != "" && v.Chosen != slices.Contains(pair, v.Address) {
					t.Errorf("the verdict %+v does not fit %s", v, pair)
				}
			}
		})
	}
}

func TestExplain(t *testing.T) {
	view := with(twoENIs(), "2001:db8:1::4", nodeip.Tentative)
	view.Interfaces[0].Addresses = append(view.Interfaces[0].Addresses, addrs("10.0.1.9", "10.0.1.200")...)
	view.Links = append(view.Links, link(3, "172.17.0.1", "169.254.20.10"))
	policy := nodeip.Policy{Exclude: []netip.Prefix{netip.MustParsePrefix("10.0.1.128/25")}}
	var got []string
	for _, v := range policy.Explain(view, addrs("10.0.1.8")) {
		got = append(got, fmt.Sprint(v.Address, " ", v.Chosen, " ", v.Reason))
	}
	want := []string{
		"10.0.1.4 false 10.0.1.8 was chosen earlier",
		"10.0.1.8 true chosen earlier and still valid",
		"2001:db8:1::4 false tentative",
		"2001:db8:1::8 true first candidate for IPv6",
		"10.0.1.9 false not on the host's link",
		"10.0.1.200 false excluded",
		"10.0.2.4 false not on the primary interface",
		"2001:db8:2::4 false not on the primary interface",
		"172.17.0.1 false the cloud does not list it for this link",
		"169.254.20.10 false link-local",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}
