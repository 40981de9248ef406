package nodeip

import (
	"bytes"
	"cmp"
	"net"
	"net/netip"
	"slices"
)

// View is what the kernel and the cloud say about a host's addresses.
type View struct {
	Links []Link
	// Interfaces are in order of preference, so the primary one comes first.
	Interfaces []Interface
}

// Link is a network device of the host.
type Link struct {
	Name      string
	MAC       net.HardwareAddr
	Addresses []Address
}

// Address is an address that a [Link] holds.
type Address struct {
	IP    netip.Addr
	State State
}

// State says whether the host can use an address.
type State int

// The states, from best to worst.
const (
	Usable State = iota
	// Deprecated addresses work, but kube-vip and OpenShift use this state to mark floating
	// addresses. One is chosen only if it is named exactly or was chosen earlier.
	Deprecated
	// Tentative addresses wait for duplicate address detection.
	Tentative
	// LinkDown addresses are on a link that is switched off.
	LinkDown
	// Temporary addresses are IPv6 privacy addresses, which rotate.
	Temporary
	// Duplicate addresses are in use elsewhere on the network.
	Duplicate
	// Missing is the state of an address that the link does not hold.
	Missing
)

func (s State) String() string {
	return [...]string{
		"usable", "deprecated", "tentative", "on a link that is down",
		"temporary", "a duplicate on the network", "not on the host's link",
	}[s]
}

// Interface is a network interface as the cloud lists it: on EC2, an ENI.
type Interface struct {
	ID       string
	SubnetID string
	MAC      net.HardwareAddr
	// Primary marks the interface that serves when a [Policy] names none.
	Primary bool
	// Addresses are in order of preference within each family.
	Addresses []netip.Addr

	// link is set where a link stands in for an interface; it may have no MAC.
	link string
}

func (i Interface) name() string { return cmp.Or(i.ID, i.link, i.MAC.String()) }

// isOn reports whether link is the interface's. Several can be, since a bridge
// or a VLAN shares the MAC of the device below it.
func (i Interface) isOn(link Link) bool {
	if i.link != "" {
		return i.link == link.Name
	}
	return len(i.MAC) > 0 && bytes.Equal(i.MAC, link.MAC)
}

// LocalView returns the View of a host with no cloud. Each link is an interface
// with the addresses that it holds, and the link named primary is the primary one.
func LocalView(links []Link, primary string) View {
	view := View{Links: links}
	for _, link := range links {
		iface := Interface{MAC: link.MAC, Primary: link.Name == primary, link: link.Name}
		for _, address := range link.Addresses {
			if address.State < Temporary {
				iface.Addresses = append(iface.Addresses, address.IP)
			}
		}
		position := len(view.Interfaces)
		if iface.Primary {
			position = 0
		}
		view.Interfaces = slices.Insert(view.Interfaces, position, iface)
	}
	return view
}

// Find returns the best state in which a link of iface holds addr, and that link's name.
func (v View) Find(iface Interface, addr netip.Addr) (state State, link string) {
	state = Missing
	for _, l := range v.Links {
		if !iface.isOn(l) {
			continue
		}
		for _, address := range l.Addresses {
			if address.IP == addr && address.State < state {
				state, link = address.State, l.Name
			}
		}
	}
	return state, link
}

// Held returns the addresses on the links of iface, whether or not the cloud lists them.
func (v View) Held(iface Interface) []Address {
	var held []Address
	for _, link := range v.Links {
		if iface.isOn(link) {
			held = append(held, link.Addresses...)
		}
	}
	return held
}
