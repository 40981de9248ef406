package lbsync

import (
	"net/netip"
	"slices"
)

// entry is the ledger's record of a Node, under the Node's name. Its keys are
// short because 5,000 of them must fit one ConfigMap.
type entry struct {
	// Instance, Addrs and Zone are as EC2 confirmed them.
	Instance string       `json:"id"`
	Addrs    []netip.Addr `json:"ips,omitempty"`
	Zone     string       `json:"az,omitempty"`
	// IPv6Only is set if the primary ENI has no IPv4 address, whatever the Node's pair.
	IPv6Only bool `json:"v6only,omitempty"`
	// Ready is set once the Node has been Ready.
	Ready      bool `json:"ready,omitempty"`
	Terminated bool `json:"terminated,omitempty"`
	// Former holds the instances and addresses that the Node no longer has and a group may still hold.
	Former []string `json:"former,omitempty"`
}

// Valid implements records.Validator.
func (e entry) Valid(string) bool {
	return instanceID.MatchString(e.Instance) && !slices.Contains(e.Addrs, netip.Addr{})
}

// confirms reports whether e already records all that c claims, so that EC2 need not be asked.
func (e entry) confirms(c claim) bool {
	return slices.Equal(c.instances(), []string{e.Instance}) && (e.Terminated || pairOf(e.Addrs) == c.addrs)
}

// current returns the IDs under which the Node can be a target.
func (e entry) current() []string {
	ids := []string{e.Instance}
	for _, a := range e.Addrs {
		ids = append(ids, a.String())
	}
	return ids
}

// targets returns a target, with port 0, for each present and former ID.
func (e entry) targets() (targets []Target) {
	if e.Instance == "" {
		return nil
	}
	for _, id := range slices.Concat(e.current(), e.Former) {
		targets = append(targets, targetOf(id, 0))
	}
	return targets
}

// become returns e with another instance and addresses. Those that it loses are added to Former.
func (e entry) become(instance string, addrs []netip.Addr) entry {
	before := slices.Concat(e.Former, e.current())
	e.Instance, e.Addrs = instance, addrs
	e.Former = slices.DeleteFunc(before, func(id string) bool { return id == "" || slices.Contains(e.current(), id) })
	return e
}

// targetOf is the inverse of [Target.ID].
func targetOf(id string, port int32) Target {
	if a, err := netip.ParseAddr(id); err == nil {
		return Target{Addr: a.Unmap(), Port: port}
	}
	return Target{Instance: id, Port: port}
}

func (e entry) equal(o entry) bool {
	return e.Instance == o.Instance && e.Zone == o.Zone && e.IPv6Only == o.IPv6Only && e.Ready == o.Ready && e.Terminated == o.Terminated &&
		slices.Equal(e.Addrs, o.Addrs) && slices.Equal(e.Former, o.Former)
}
