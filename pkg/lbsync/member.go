package lbsync

import "slices"

// member is a Node together with the instance and addresses that the ledger records for it. If out
// is set, it says why the Node belongs in no target group.
type member struct {
	name     string
	instance string
	addrs    pair
	zone     string
	ipv6Only bool
	out      Reason
	// leaving is true if the Node is being taken out of service: see [leavingReason].
	leaving bool
	// stopped is true while the instance is not running. AWS refuses to register it by its ID then.
	// https://docs.aws.amazon.com/elasticloadbalancing/latest/APIReference/API_RegisterTargets.html
	stopped bool
	// replaced is true while the Node names another instance, which EC2 has yet to confirm.
	replaced bool
	// node gives the labels, which can change while the member stays the same.
	node *node
}

// target returns m as a target of g, if it can be one.
func (m *member) target(g Group, port int32) (Target, bool) {
	switch {
	case g.Type == Instances:
		return Target{Instance: m.instance, Port: port}, m.instance != "" && (g.Family == IPv6 || !m.ipv6Only)
	case g.Family == IPv6:
		return Target{Addr: m.addrs.v6, Port: port}, m.addrs.v6.IsValid()
	default:
		return Target{Addr: m.addrs.v4, Port: port}, m.addrs.v4.IsValid()
	}
}

// has reports whether t's ID is one of m's.
func (m *member) has(t Target) bool {
	if t.Addr.IsValid() {
		return t.Addr == m.addrs.v4 || t.Addr == m.addrs.v6
	}
	return t.Instance == m.instance
}

// memberOf joins a Node with its entry e. It returns nil if there is no such Node.
func (nt *nodeTracker) memberOf(name string, e entry) *member {
	n := nt.byName[name]
	if n == nil {
		return nil
	}
	m := &member{name: name, instance: e.Instance, addrs: pairOf(e.Addrs), zone: e.Zone, ipv6Only: e.IPv6Only, node: n}
	m.stopped = nt.instances[e.Instance].stopped() && !n.ready
	claimed := n.claim.instances()
	m.replaced = len(claimed) > 0 && !slices.Contains(claimed, e.Instance)
	switch {
	case e.Instance == "" && len(claimed) == 0:
		m.out = NoInstance
	case e.Instance == "":
		m.out = Unconfirmed
	case e.Terminated:
		m.out = Terminated
	case n.leaving != "":
		m.out, m.leaving = n.leaving, true
	case !e.Ready:
		m.out = NeverReady
	}
	return m
}
