package nodeip_test

import (
	"fmt"
	"log"
	"net"
	"net/netip"

	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

func Example() {
	mac, _ := net.ParseMAC("02:8a:3c:00:00:01")
	primary, pod, floating := netip.MustParseAddr("10.0.0.5"), netip.MustParseAddr("10.0.0.77"), netip.MustParseAddr("10.0.0.2")
	ipv6 := netip.MustParseAddr("2001:db8::5")
	view := nodeip.View{
		// On a real host these come from the cloud and from nodeip.ReadLinks.
		Interfaces: []nodeip.Interface{{ID: "eni-1", MAC: mac, Primary: true, Addresses: []netip.Addr{primary, pod, ipv6}}},
		Links:      []nodeip.Link{{Name: "ens5", MAC: mac, Addresses: []nodeip.Address{{IP: floating}, {IP: primary}, {IP: ipv6}}}},
	}

	spec, err := nodeip.ParseSpec("IPv6,IPv4")
	if err != nil {
		log.Fatal(err)
	}
	policy := nodeip.Policy{Spec: spec}
	pair, err := policy.Choose(view, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(pair)
	for _, verdict := range policy.Explain(view, nil) {
		fmt.Printf("%s: %s\n", verdict.Address, verdict.Reason)
	}
	// Output:
	// 2001:db8::5,10.0.0.5
	// 10.0.0.5: first candidate for IPv4
	// 10.0.0.77: not on the host's link
	// 2001:db8::5: first candidate for IPv6
	// 10.0.0.2: the cloud does not list it for this link
}

func ExampleParseSpec() {
	spec, _ := nodeip.ParseSpec(` "ipv6, 10.0.2.0/24" `)
	fmt.Println(spec, spec.Families())
	// Output: IPv6,10.0.2.0/24 [IPv6 IPv4]
}
