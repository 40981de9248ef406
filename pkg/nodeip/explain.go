package nodeip

import (
	"fmt"
	"net/netip"
	"slices"
)

// Verdict says why one address won or lost.
type Verdict struct {
	Address netip.Addr `json:"address"`
	// Interface is empty for an address that only the host knows.
	Interface string `json:"interface,omitempty"`
	// Link is empty for an address that only the cloud knows.
	Link   string `json:"link,omitempty"`
	Chosen bool   `json:"chosen"`
	Reason string `json:"reason"`
}

// Explain judges every address of view as [Policy.Choose] does: first those that
// the cloud lists, then those that only the host holds. If one term cannot be
// met, the winner of the other is still marked as chosen.
func (p Policy) Explain(view View, previous Pair) []Verdict {
	listed := p.listed(view)
	terms := p.terms(listed, previous)
	var verdicts []Verdict
	for _, l := range listed {
		v := Verdict{Address: l.addr, Interface: l.iface, Link: l.link}
		v.Chosen, v.Reason = p.explainAddress(l, terms, listed, previous)
		verdicts = append(verdicts, v)
	}
	for _, link := range view.Links {
		for _, address := range link.Addresses {
			if !slices.ContainsFunc(listed, func(l listedAddress) bool { return l.addr == address.IP && l.link == link.Name }) {
				verdicts = append(verdicts, Verdict{Address: address.IP, Link: link.Name, Reason: unlistedReason(address)})
			}
		}
	}
	return verdicts
}

func (p Policy) explainAddress(l listedAddress, terms []term, listed []listedAddress, previous Pair) (chosen bool, reason string) {
	i := slices.IndexFunc(terms, func(t term) bool { return t.matches(l.addr) })
	switch {
	case l.excluded:
		return false, "excluded"
	case i < 0 && (l.selected || len(p.Spec.terms) > 0):
		return false, "does not match " + p.Spec.String()
	case i < 0:
		return false, "not on " + p.scope(term{})
	case !p.fits(terms[i], l):
		return false, "not on " + p.scope(terms[i])
	}
	winner, err := p.pick(terms[i], listed, previous)
	won := err == nil && winner == l.addr && l.state <= Deprecated
	switch {
	case won && slices.Contains(previous, winner):
		return true, "chosen earlier and still valid"
	case won:
		return true, "first candidate for " + terms[i].String()
	case l.state != Usable:
		return false, l.state.String()
	case err != nil:
		return false, "the address chosen earlier is waited for"
	case slices.Contains(previous, winner):
		return false, fmt.Sprintf("%s was chosen earlier", winner)
	default:
		return false, fmt.Sprintf("%s comes first", winner)
	}
}

func unlistedReason(address Address) string {
	switch {
	case address.IP.IsLoopback():
		return "loopback"
	case !address.IP.IsGlobalUnicast():
		return "link-local"
	case address.State >= Temporary:
		return address.State.String()
	default:
		return "the cloud does not list it for this link"
	}
}
