package nodeip

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Policy says which addresses may be the node's. The zero Policy takes each
// family of the primary interface, in the order of the earlier pair or else IPv4 first.
type Policy struct {
	Spec Spec
	// Interface narrows every term. Without it a family is looked for on the
	// primary interface, and a CIDR or an address on all of them.
	Interface Selector
	Exclude   []netip.Prefix
}

// UnavailableError says that a host lacks an address that a [Policy] requires.
type UnavailableError struct {
	// Cause names what was asked for and why it cannot be had.
	Cause string
	// Pending is true if the cloud lists a fitting address, so that only the
	// host has to catch up.
	Pending bool
	// Available are the candidates on all interfaces.
	Available []netip.Addr
}

func (e *UnavailableError) Error() string {
	if len(e.Available) == 0 {
		return e.Cause + "; no address is available"
	}
	return e.Cause + "; available: " + join(e.Available, ", ")
}

// listedAddress is an address that the cloud lists, with what the host and the policy make of it.
type listedAddress struct {
	addr     netip.Addr
	iface    string
	link     string
	state    State
	selected bool // its interface is the policy's
	excluded bool
}

// Choose returns the pair, or an [*UnavailableError].
//
// An address of previous, the pair chosen earlier, stays for as long as the
// cloud lists it and the policy admits it. While the host does not hold it the
// error is Pending, because a DHCP renewal can take it off the link for a moment.
func (p Policy) Choose(view View, previous Pair) (Pair, error) {
	listed := p.listed(view)
	pair, err := p.choose(view, listed, previous)
	if err == nil {
		return pair, nil
	}
	for _, l := range listed {
		if l.state == Usable && !l.excluded {
			err.Available = append(err.Available, l.addr)
		}
	}
	return nil, err
}

func (p Policy) choose(view View, listed []listedAddress, previous Pair) (Pair, *UnavailableError) {
	terms := p.terms(listed, previous)
	needsInterface := !p.Interface.isZero() || len(terms) == 0
	if needsInterface && !slices.ContainsFunc(view.Interfaces, func(i Interface) bool { return p.Interface.selects(i, view.Links) }) {
		return nil, &UnavailableError{Cause: p.noInterface(view)}
	}
	if len(terms) == 0 {
		return nil, &UnavailableError{Cause: p.scope(term{}) + " has no address that may be chosen"}
	}
	var pair Pair
	for _, t := range terms {
		addr, err := p.pick(t, listed, previous)
		if err != nil {
			return nil, err
		}
		pair = append(pair, addr)
	}
	return pair, nil
}

func (p Policy) listed(view View) []listedAddress {
	var listed []listedAddress
	for _, iface := range view.Interfaces {
		selected := p.Interface.selects(iface, view.Links)
		for _, addr := range iface.Addresses {
			// This goes by the address and not by the kernel's scope, because an IPv6-only instance
			// has a 169.254.x.y address with global scope.
			if addr.IsGlobalUnicast() {
				state, link := view.Find(iface, addr)
				listed = append(listed, listedAddress{addr, iface.name(), link, state, selected, p.excludes(addr)})
			}
		}
	}
	return listed
}

func (p Policy) excludes(addr netip.Addr) bool {
	return slices.ContainsFunc(p.Exclude, func(prefix netip.Prefix) bool { return prefix.Contains(addr) })
}

// terms returns the Spec's terms. For "auto" they are the families that the cloud lists, whatever
// the host has, so a family that DHCP has not delivered yet is waited for and not dropped.
func (p Policy) terms(listed []listedAddress, previous Pair) []term {
	if len(p.Spec.terms) > 0 {
		return p.Spec.terms
	}
	terms := []term{{family: IPv4}, {family: IPv6}}
	if p.Spec.first == IPv6 || p.Spec.first == "" && len(previous) > 0 && FamilyOf(previous[0]) == IPv6 {
		slices.Reverse(terms)
	}
	return slices.DeleteFunc(terms, func(t term) bool {
		return !slices.ContainsFunc(listed, func(l listedAddress) bool { return p.fits(t, l) })
	})
}

// fits reports whether l would do for t if the host held it.
func (p Policy) fits(t term, l listedAddress) bool {
	return t.matches(l.addr) && !l.excluded && (l.selected || p.anyInterface(t))
}

// PrimaryOnly reports whether no interface but the primary one can affect the pair.
func (p Policy) PrimaryOnly() bool {
	return p.Interface.isZero() && !slices.ContainsFunc(p.Spec.terms, p.anyInterface)
}

func (p Policy) anyInterface(t term) bool { return t.within.IsValid() && p.Interface.isZero() }

func (p Policy) pick(t term, listed []listedAddress, previous Pair) (netip.Addr, *UnavailableError) {
	fitting := slices.DeleteFunc(slices.Clone(listed), func(l listedAddress) bool { return !p.fits(t, l) })
	if len(fitting) == 0 {
		cause := fmt.Sprintf("%s: no such address on %s", t, p.scope(t))
		if len(p.Exclude) > 0 {
			cause += " outside the excluded " + join(p.Exclude, ", ")
		}
		return netip.Addr{}, &UnavailableError{Cause: cause}
	}

	worst, history := Usable, ""
	if t.within.IsSingleIP() {
		worst = Deprecated
	}
	// An address that moves between interfaces can be listed on both for a while.
	if kept := slices.DeleteFunc(slices.Clone(fitting), func(l listedAddress) bool { return !slices.Contains(previous, l.addr) }); len(kept) > 0 {
		fitting, worst, history = kept, Deprecated, " was chosen earlier and"
	}
	for _, l := range fitting {
		if l.state <= worst {
			return l.addr, nil
		}
	}
	first := fitting[0]
	return netip.Addr{}, &UnavailableError{
		Cause:   fmt.Sprintf("%s: %s%s belongs to %s, but is %s", t, first.addr, history, first.iface, first.state),
		Pending: true,
	}
}

func (p Policy) scope(t term) string {
	switch {
	case p.anyInterface(t):
		return "any interface"
	case p.Interface.isZero():
		return "the primary interface"
	default:
		return "interface " + p.Interface.String()
	}
}

func (p Policy) noInterface(view View) string {
	var names []string
	for _, iface := range view.Interfaces {
		parts := []string{iface.ID, iface.SubnetID, iface.MAC.String()}
		for _, link := range view.Links {
			if iface.isOn(link) {
				parts = append(parts, link.Name)
			}
		}
		names = append(names, strings.Join(strings.Fields(strings.Join(parts, " ")), " "))
	}
	missing := "no interface matches " + p.Interface.String()
	if p.Interface.isZero() {
		missing = "no interface is the primary one or has the default route, so name one"
	}
	return fmt.Sprintf("%s (there are: %s)", missing, strings.Join(names, "; "))
}

// Holds reports whether the policy admits pair and the host can use all of it.
// It is for when the cloud cannot be asked, so it ignores the policy's Interface.
func (p Policy) Holds(links []Link, pair Pair) bool {
	_, err := Policy{Spec: pair.Spec(), Exclude: p.Exclude}.Choose(LocalView(links, ""), nil)
	return err == nil && p.Spec.Admits(pair)
}
