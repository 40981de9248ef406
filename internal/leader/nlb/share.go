package nlb

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// Share is a Service's place on a load balancer that several Services share. It is zero for any other.
//
// Each member syncs its own listeners, groups and rules, one member at a time, and all work on one
// observation. The load balancer and its security group belong to an owner that is no Service.
type Share struct {
	// Owner is the load balancer's.
	Owner Owner
	// Members holds, by "namespace/name", every Service that names the load balancer, this one included.
	Members map[string]Member
	// Began is when the caller began to wait for its turn. A survey since then is new enough for any edit.
	Began time.Time
	// These are stored for the caller once the Spec has passed its checks: Stated with the Service, and Kept with the load balancer.
	Stated, Kept map[string]string
}

// Member is what one Service's neighbours need to know of it.
type Member struct {
	UID string
	// Ports is empty if the Service is being deleted.
	Ports []int32
	// Heirs holds the Services to which it hands ports over.
	Heirs map[int32]string
	// Invites holds the namespaces that it lets join.
	Invites []string
	// Unreadable is true if one of those two annotations is malformed, so that it says nothing either way.
	Unreadable bool
	// Restricted is true if it names who may connect.
	Restricted bool
}

// Membership is the part of a Service's [Record] that concerns a shared load balancer.
type Membership struct {
	// Of is the name of the load balancer's owner.
	Of     string            `json:"of"`
	Stated map[string]string `json:"stated,omitempty"`
	// Restricted is true if the source ranges that were accepted keep some clients out.
	Restricted bool `json:"restricted,omitempty"`
	// Holds keeps the Service's ports for it even while their listeners are missing.
	Holds []int32 `json:"holds,omitempty"`
	// Waits holds, for each port that it found taken, the namespace of the holder.
	Waits map[int32]string `json:"waits,omitempty"`
}

// Frame is a shared load balancer as one Service finds it.
type Frame struct {
	Exists bool
	// These are the live values.
	Scheme                              Scheme
	AddressType                         AddressType
	PrivateLinkExempt, NoSecurityGroups bool
	// Holders and Protocols hold the Service and the protocol of each listener.
	Holders   map[int32]string
	Protocols map[int32]Protocol
	// OthersTLS is true if another's listener terminates TLS, and OthersRestricted if another has source ranges in force.
	OthersTLS, OthersRestricted bool
	// Kept is as [Share.Kept] was stored.
	Kept map[string]string

	Invited bool
	// Alone is true if no other Service has anything on the load balancer, or waits for it.
	Alone bool
	// HasOwn is true if the Service may have a load balancer of its own. Call [Manager.Convert] then.
	HasOwn bool
	// Elsewhere is true if another shared load balancer uses the Service's groups.
	Elsewhere bool
	// Converting names a Service whose own load balancer has begun to become this one.
	Converting string
}

func (s Spec) shared() bool { return s.Share.Owner != Owner{} }

func namespaceOf(name string) string {
	namespace, _, _ := strings.Cut(name, "/")
	return namespace
}

// Look returns the shared load balancer as it is, and records which namespaces may now join it.
func (m *Manager) Look(ctx context.Context, owner Owner, share Share) (Frame, error) {
	own := m.record(owner)
	s := m.newStack(Spec{Owner: owner, Share: share, Adoption: own.Adoption}, nil)
	if err := m.observe(ctx, s, own.Membership.Of == ""); err != nil {
		return Frame{}, err
	}
	if err := (listenerKind{s}).observeList(ctx); err != nil {
		return Frame{}, err
	}
	r, lb := m.record(share.Owner), s.observed.loadBalancer()
	f := Frame{Kept: r.Kept, Holders: map[int32]string{}, Protocols: map[int32]Protocol{}, Alone: s.alone(), HasOwn: own.LoadBalancer != "", Elsewhere: s.elsewhere().Shared()}
	for name, theirs := range s.neighbours {
		if f.OthersRestricted = f.OthersRestricted || theirs.Membership.Restricted; theirs.LoadBalancer != "" {
			f.Converting = name
		}
	}
	if mine := s.account.observedOf(m.identity(owner), keys.Ours).loadBalancer(); mine != nil && (lb == nil || lb.arn != mine.arn) {
		f.HasOwn = true
	}
	guests := merged(r.Guests, nil)
	if lb != nil {
		f.Exists, f.Scheme, f.AddressType, f.PrivateLinkExempt, f.NoSecurityGroups = true, lb.scheme, lb.addressType, lb.privateLinkExempt, len(lb.securityGroups) == 0
		for port, l := range lb.listeners {
			f.Holders[port], f.Protocols[port], f.OthersTLS = l.holder, l.protocol, f.OthersTLS || !l.ours && l.protocol == TLS
			// The record may be lost or restored, and not knowing of a consent must cut nobody off.
			if _, known := guests[namespaceOf(l.holder)]; !known && l.holder != "" {
				guests[namespaceOf(l.holder)] = ""
			}
		}
	}
	if share.reviewGuests(guests); !maps.Equal(guests, r.Guests) {
		if r.Guests = guests; lb != nil {
			r.LoadBalancer = lb.name
		}
		if err := m.cfg.Records.Put(ctx, share.Owner.RecordKey(), r); err != nil {
			return Frame{}, err
		}
	}
	f.Invited = share.invites(guests, owner.Name)
	return f, nil
}

// withdrawn takes the place of a UID in [Record.Guests] once the consent has ended.
const withdrawn = "withdrawn"

// reviewGuests brings [Record.Guests] up to date. Only the Service that last listed a
// namespace can take it off, so the consent of one that has been deleted stands.
func (sh Share) reviewGuests(guests map[string]string) {
	home := sh.Owner.Namespace()
	hosts := slices.DeleteFunc(slices.Sorted(maps.Keys(sh.Members)), func(name string) bool {
		return namespaceOf(name) != home || sh.Members[name].Unreadable
	})
	for _, name := range hosts {
		for namespace, giver := range guests {
			if giver == sh.Members[name].UID {
				guests[namespace] = withdrawn
			}
		}
	}
	for _, name := range hosts {
		for _, namespace := range sh.Members[name].Invites {
			guests[namespace] = sh.Members[name].UID
		}
	}
	delete(guests, home)
}

func (sh Share) invites(guests map[string]string, service string) bool {
	giver, listed := guests[namespaceOf(service)]
	return listed && giver != withdrawn || namespaceOf(service) == sh.Owner.Namespace()
}

// neighbourhood is what a member's run knows of the others.
type neighbourhood struct {
	// whole is the load balancer's record.
	whole Record
	// members leaves out those that are not invited.
	members map[string]Member
	// neighbours holds the records of the other Services that have joined.
	neighbours map[string]Record
}

func (m *Manager) neighbourhoodOf(spec Spec) neighbourhood {
	if !spec.shared() {
		return neighbourhood{}
	}
	n := neighbourhood{whole: m.record(spec.Share.Owner), members: maps.Clone(spec.Share.Members), neighbours: map[string]Record{}}
	maps.DeleteFunc(n.members, func(name string, _ Member) bool { return !spec.Share.invites(n.whole.Guests, name) })
	for key, r := range m.cfg.Records.All() {
		if other := ownerOfKey(key); r.Membership.Of == spec.Share.Owner.Name && other != spec.Owner {
			n.neighbours[other.Name] = r
		}
	}
	return n
}

// alone reports whether the load balancer is to go with this member. A listener whose Service has been released holds it too.
// So may a Service with no record, if that was lost and its listener is too new to show.
func (s *stack) alone() bool {
	for name, other := range s.members {
		if name != s.desired.owner.Name && len(other.Ports) > 0 && s.mayBeOld() && s.observed.loadBalancer() != nil {
			return false
		}
	}
	return len(s.neighbours) == 0 && !slices.ContainsFunc(s.observed.listeners(), func(l *listener) bool { return l.holder != "" && l.holder != s.desired.owner.Name })
}

// recordWhole stores the load balancer's own record, before any member writes to it.
func (m *Manager) recordWhole(ctx context.Context, s *stack) error {
	d, r := s.desired, s.whole
	if !d.shared() {
		return nil
	}
	r.LoadBalancer, r.Kept, r.Retained = d.name, merged(r.Kept, d.Share.Kept), false
	if d.usesOwnGroup() && s.observed.securityGroup == nil {
		r.Groups = []string{d.securityGroupName()}
	}
	return m.cfg.Records.Put(ctx, d.Share.Owner.RecordKey(), r)
}
