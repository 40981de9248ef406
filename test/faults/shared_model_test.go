package faults

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

const (
	mostMembers = 7
	// udpPort is the one of sharedPorts that is not for TCP.
	udpPort = 53
)

var (
	// sharedPorts are few, so that Services often ask for the same.
	sharedPorts = []int32{udpPort, 80, 443, 8080, 8443}
	// strangers are clients that source ranges may keep out. All ranges admit [awssim.Client].
	strangers = []netip.Addr{netip.MustParseAddr("192.0.2.9"), netip.MustParseAddr("203.0.113.9")}
)

// member is a Service that shares an NLB, or may come to.
type member struct {
	namespace, name string
	number          int32
	// hadOwn is true if it was created with an NLB of its own.
	hadOwn bool
	manifest
	manifests past[manifest]
	// hostname is the one that it has published.
	hostname string
}

// manifest is what a member asks for. Its maps and slices are replaced, never changed.
type manifest struct {
	// nlb is "namespace/NAME", or empty.
	nlb     string
	ports   []int32
	heirs   map[int32]string
	invites []string
	// admits is the one stranger that its source ranges admit. If it is zero, there are no ranges.
	admits             netip.Addr
	bothFamilies       bool
	crossZone          string
	malformed, deleted bool
	// horizon is the time before which the leader knew of every edit when this one was made.
	horizon time.Time
}

func (m *member) String() string { return m.namespace + "/" + m.name }

func (m *member) nodePort(port int32) int32 {
	return 30000 + 10*m.number + int32(slices.Index(sharedPorts, port))
}

func (m *member) isGuestOf(nlb string) bool {
	return nlb != "" && !strings.HasPrefix(nlb, m.namespace+"/")
}

func (v manifest) asks(port int32) bool { return !v.deleted && slices.Contains(v.ports, port) }

func (v manifest) lets(client netip.Addr) bool {
	return !v.admits.IsValid() || v.admits == client || !slices.Contains(strangers, client)
}

// mayBeRefused reports whether the agent may leave the member as it was before v.
func (m *member) mayBeRefused(v manifest) bool {
	return v.malformed || v.crossZone != "" || m.hadOwn && v.nlb != ""
}

// since returns the manifests that may be in force, if the leader knows of every edit before t.
func (m *member) since(t time.Time) []manifest {
	for {
		all := m.manifests.since(t)
		if !m.mayBeRefused(all[0]) || len(all) == len(m.manifests.values) {
			return all
		}
		t = all[0].horizon
	}
}

func (m *member) render(s *v1.Service) {
	virtual.OurClass(s)
	s.Namespace, s.Spec.Ports, s.Spec.LoadBalancerSourceRanges = m.namespace, nil, nil
	var heirs []string
	for _, port := range m.ports {
		p := v1.ServicePort{Name: fmt.Sprint("p", port), Port: port, NodePort: m.nodePort(port)}
		if port == udpPort {
			p.Protocol = v1.ProtocolUDP
		}
		if s.Spec.Ports = append(s.Spec.Ports, p); m.heirs[port] != "" {
			heirs = append(heirs, fmt.Sprint(port, "=", m.heirs[port]))
		}
	}
	if m.admits.IsValid() {
		s.Spec.LoadBalancerSourceRanges = []string{"198.51.100.0/24", "2001:db8::/32", m.admits.String() + "/32"}
	}
	s.Annotations = map[string]string{
		keys.SharedLoadBalancer: m.nlb, keys.SharedWith: strings.Join(m.invites, ","), keys.HandOverPorts: strings.Join(heirs, ","),
		keys.AWSPrefix + "cross-zone-load-balancing-enabled": m.crossZone,
	}
	if m.bothFamilies && !m.asks(udpPort) {
		s.Annotations[keys.TargetIPFamily] = "both"
	}
	if m.malformed {
		s.Annotations[keys.AWSPrefix+"healthcheck-interval"] = "often"
	}
	maps.DeleteFunc(s.Annotations, func(_, value string) bool { return value == "" })
}

// invitation is a namespace on another's NLB.
type invitation struct{ nlb, namespace string }

// consent follows one invitation.
type consent struct {
	verdicts past[verdict]
	// outlives is true once a Service that listed the namespace has been deleted, or the records that tell who did are lost.
	outlives bool
}

type verdict int

const (
	barred verdict = iota
	// doubtful is a withdrawal that need not count, since the consent of a deleted Service may stand.
	doubtful
	// inherited is the consent of a deleted Service. It keeps guests on, but the leader may never have seen it.
	inherited
	invited
)

func (h *sharing) consentOf(nlb, namespace string) *consent {
	key := invitation{nlb, namespace}
	if h.consents[key] == nil {
		h.consents[key] = &consent{}
		h.consents[key].verdicts.record(barred)
	}
	return h.consents[key]
}

// verdictsOn returns those that m's place on an NLB has had since t.
func (h *sharing) verdictsOn(m *member, nlb string, t time.Time) []verdict {
	if !m.isGuestOf(nlb) {
		return []verdict{invited}
	}
	return h.consentOf(nlb, m.namespace).verdicts.since(t)
}

func (h *sharing) verdictOn(m *member) verdict {
	all := h.verdictsOn(m, m.nlb, time.Now())
	return all[len(all)-1]
}

func (h *sharing) live() []*member {
	return where(h.members, func(m *member) bool { return !m.deleted })
}

func (h *sharing) horizon(t time.Time) time.Time {
	_, accepted := h.stale.horizons(t)
	return accepted
}

// accept takes an edit of m into the model. was is its manifest before that.
func (h *sharing) accept(m *member, was manifest) {
	m.horizon = h.horizon(time.Now())
	m.manifests.record(m.manifest)
	for _, namespace := range slices.Concat(was.invites, m.invites) {
		nlb := max(m.nlb, was.nlb)
		c := h.consentOf(nlb, namespace)
		c.outlives = c.outlives || m.deleted || m.nlb == ""
		switch {
		case some(h.live(), func(host *member) bool { return host.nlb == nlb && slices.Contains(host.invites, namespace) }):
			c.verdicts.record(invited)
		case m.deleted:
			c.verdicts.record(inherited)
		case c.outlives:
			c.verdicts.record(doubtful)
		default:
			c.verdicts.record(barred)
		}
	}
}

func (h *sharing) describe(m *member) string {
	var s v1.Service
	m.render(&s)
	text := fmt.Sprint(m, " has ", m.ports, " for ", m.admits, " with ", s.Annotations)
	return strings.NewReplacer(keys.AWSPrefix, "", "dualstack-agent.io/", "", "invalid IP", "all").Replace(text)
}

var memberSteps = []func(*sharing) string{
	(*sharing).addMember,
	(*sharing).addMember,
	func(h *sharing) string {
		if live := h.live(); len(live) > 0 {
			return h.remove(pick(h.random, live...))
		}
		return ""
	},
	editMember((*sharing).togglePort),
	editMember((*sharing).togglePort),
	editMember((*sharing).chooseRanges),
	editMember((*sharing).chooseGuests),
	editMember(func(_ *sharing, m *member) { m.bothFamilies = !m.bothFamilies }),
	editMember(func(h *sharing, m *member) { m.crossZone = pick(h.random, "", "", "true", "false") }),
	editMember(func(h *sharing, m *member) { m.malformed = h.random.IntN(3) == 0 }),
	editMember(func(h *sharing, m *member) {
		if m.hadOwn && m.nlb == "" {
			m.nlb = m.namespace + pick(h.random, "/edge", "/own")
		}
	}),
	(*sharing).handOver,
	(*sharing).handOver,
	(*sharing).handOver,
}

func (h *sharing) addMember() string {
	if len(h.live()) >= mostMembers {
		return ""
	}
	m := &member{namespace: pick(h.random, "infra", "infra", "infra", "shop", "shop", "mail"), number: int32(len(h.members))}
	m.name, m.nlb = fmt.Sprint("s", m.number), "infra/edge"
	switch h.random.IntN(8) {
	case 0:
		m.nlb, m.hadOwn = "", true
	case 1:
		m.nlb = m.namespace + "/edge"
	}
	h.togglePort(m)
	h.togglePort(m)
	h.chooseRanges(m)
	h.chooseGuests(m)
	m.bothFamilies = h.random.IntN(3) == 0
	h.members = append(h.members, m)
	h.accept(m, manifest{})
	h.AddService(m.name, nil, m.render)
	return "new: " + h.describe(m)
}

func editMember(change func(*sharing, *member)) func(*sharing) string {
	return func(h *sharing) string {
		live := h.live()
		if len(live) == 0 {
			return ""
		}
		m := pick(h.random, live...)
		return h.edit(m, func() { change(h, m) })
	}
}

func (h *sharing) edit(m *member, change func()) string {
	was, before := m.manifest, h.describe(m)
	if change(); h.describe(m) == before {
		return ""
	}
	h.accept(m, was)
	h.UpdateService(m.String(), m.render)
	return h.describe(m)
}

func (h *sharing) togglePort(m *member) {
	port := pick(h.random, sharedPorts...)
	if !m.asks(port) {
		m.ports = append(slices.Clone(m.ports), port)
	} else if len(m.ports) > 1 {
		m.ports, m.heirs = where(m.ports, func(p int32) bool { return p != port }), maps.Clone(m.heirs)
		delete(m.heirs, port)
	}
}

func (h *sharing) chooseRanges(m *member) {
	m.admits = pick(h.random, netip.Addr{}, strangers[0], strangers[1])
}

func (h *sharing) chooseGuests(m *member) {
	if m.nlb == "infra/edge" && !m.isGuestOf(m.nlb) {
		m.invites = pick(h.random, nil, nil, []string{"shop"}, []string{"shop", "mail"})
	}
}

// handOver has a Service name another with the same port as its heir, or think again.
func (h *sharing) handOver() string {
	var choices []func() string
	for _, m := range h.live() {
		for _, port := range m.ports {
			name := func(heir string) func() string {
				return func() string {
					return h.edit(m, func() {
						heirs := map[int32]string{}
						maps.Copy(heirs, m.heirs)
						heirs[port], m.heirs = heir, heirs
					})
				}
			}
			if m.heirs[port] != "" {
				choices = append(choices, name(""), name(""))
			}
			for _, heir := range h.live() {
				if heir == m || m.nlb == "" || heir.nlb != m.nlb || !heir.asks(port) {
					continue
				}
				if choices = append(choices, name(heir.String())); h.holds(m, port) { // Only that is meant to work.
					choices = append(choices, slices.Repeat([]func() string{name(heir.String())}, 4)...)
				}
			}
		}
	}
	if len(choices) == 0 {
		return ""
	}
	return pick(h.random, choices...)()
}

func (h *sharing) remove(m *member) string {
	was := m.manifest
	m.deleted = true
	h.accept(m, was)
	h.DeleteService(m.String())
	return m.String() + " is deleted"
}

// mend does what the conditions of refused Services ask for.
func (h *sharing) mend() string {
	for _, m := range h.live() {
		text := h.edit(m, func() {
			if m.malformed, m.crossZone = false, ""; h.Condition(m.String(), keys.LoadBalancerReady).Reason == "NeedsReplacement" {
				m.nlb, m.invites, m.heirs = "", nil, nil
			}
		})
		if text != "" {
			h.note(text)
		}
	}
	return "the annotations are mended"
}

func (h *sharing) takeBackup() string {
	h.snapshot = h.BackUp()
	return "etcd is backed up"
}

// restoreBackup follows docs/operating.md: with the leader stopped, the present manifests are applied again.
func (h *sharing) restoreBackup() string {
	h.mu.Unlock() // A call of the leader's may be waiting for it.
	h.Restore(h.snapshot)
	h.mu.Lock()
	h.forget()
	for _, m := range h.members {
		switch restored := h.Service(m.String()) != nil; {
		case restored:
			if h.UpdateService(m.String(), m.render); m.deleted {
				h.DeleteService(m.String())
			}
		case !m.deleted:
			h.AddService(m.name, nil, m.render)
		}
	}
	return "etcd is restored"
}

func (h *sharing) loseRecords() string {
	h.mu.Unlock()
	h.Stop()
	h.mu.Lock()
	h.forget()
	_ = h.Kube.CoreV1().ConfigMaps(h.Config.Namespace).Delete(h.T.Context(), keys.LoadBalancerRecords, metav1.DeleteOptions{}) // It need not exist.
	return "the records of the load balancers are lost"
}

// forget gives up what only the agent's records can tell: who gave a consent, and who waits for a port.
func (h *sharing) forget() {
	for _, c := range h.consents {
		if c.outlives = true; c.verdicts.values[len(c.verdicts.values)-1] == barred && len(c.verdicts.values) > 1 {
			c.verdicts.record(doubtful)
		}
	}
	for _, p := range h.ports {
		clear(p.toldToWait)
		p.giver = nil
	}
}

func clientsOf(lb awssim.LoadBalancer, port int32) (flows []awssim.Flow) {
	for _, client := range append([]netip.Addr{awssim.Client(awssim.IPv4), awssim.Client(awssim.IPv6)}, strangers...) {
		flows = append(flows, awssim.Flow{LoadBalancer: lb.ARN, Client: client, Port: port, UDP: port == udpPort})
	}
	return flows
}
