package nlb

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/records"
)

// Record holds what tags cannot say about one owner's resources. It is
// written before the calls that it describes. If it is lost, tags still find
// every resource, and a setting taken out of an annotation stays as it is.
type Record struct {
	// LoadBalancer and Groups name what may exist, even if no read shows it yet.
	LoadBalancer string   `json:"loadBalancer,omitempty"`
	Groups       []string `json:"groups,omitempty"`
	// Shared is true if the load balancer may have the shared security group.
	Shared bool `json:"shared,omitempty"`
	// SharedTags are the keys of the default tags that this owner may have put on that group.
	SharedTags []string `json:"sharedTags,omitempty"`

	// The rest is what the Service named, which may be undone once it no longer
	// does. What others set is not listed, and so stays.
	Tags               []string `json:"tags,omitempty"`
	Attributes         []string `json:"attributes,omitempty"`
	ListenerAttributes []string `json:"listenerAttributes,omitempty"` // "port/key"
	Certificates       []string `json:"certificates,omitempty"`
	SecurityGroups     []string `json:"securityGroups,omitempty"`

	Adoption   Adoption   `json:"adoption,omitzero"`
	Membership Membership `json:"membership,omitzero"`
	// Kept and Guests are a shared load balancer's. Guests holds the namespaces that may join, each with the UID of the Service that last listed it, or [withdrawn].
	Kept   map[string]string `json:"kept,omitempty"`
	Guests map[string]string `json:"guests,omitempty"`
	// Retain is true if the load balancer is to outlive its Service, and Retained once it has.
	Retain   bool `json:"retain,omitempty"`
	Retained bool `json:"retained,omitempty"`
}

// Format implements [records.Versioned]. The first release would delete an adopted or a retained
// load balancer, and give each member of a shared one a new one.
func (r Record) Format() int {
	if r.Adoption.Peer != "" || r.Retain || r.Retained || r.Membership.Of != "" {
		return 2
	}
	return 1
}

// Owner implements [records.Owned].
func (Record) Owner(key string) string { return ownerOfKey(key).Name }

// Records is the table in the ConfigMap [keys.LoadBalancerRecords].
type Records = records.Table[Record]

func (m *Manager) record(owner Owner) Record {
	r, _ := m.cfg.Records.Get(owner.RecordKey())
	return r
}

// recordedSpec is the Spec of a run that goes by tags and records, and asks for nothing.
func (m *Manager) recordedSpec(owner Owner, share Share) Spec {
	return Spec{Owner: owner, Share: share, Adoption: m.record(owner).Adoption}
}

func (m *Manager) identity(owner Owner) identity {
	return newIdentity(m.cfg.Cluster, owner, m.record(owner).Adoption)
}

// resourceNames returns the names of all that may exist.
func (r Record) resourceNames() []string { return append([]string{r.LoadBalancer}, r.Groups...) }

// record returns the Record of an owner that has what d asks for, and the groups of have.
func (d *desired) record(have *observed) Record {
	r := Record{
		LoadBalancer:   d.name,
		Groups:         have.names(),
		Shared:         d.usesShared(),
		Tags:           slices.Collect(maps.Keys(d.Tags)),
		Attributes:     slices.Collect(maps.Keys(d.Attributes)),
		Certificates:   d.extraCertificates(),
		SecurityGroups: d.namedGroups,
		Adoption:       d.Adoption,
		Retain:         d.Retain,
		Membership:     d.membership,
	}
	if d.shared() { // Its attributes stay when a member no longer names them.
		r.LoadBalancer, r.Groups, r.Attributes = "", slices.Collect(maps.Keys(have.groups)), nil
	} else if d.usesOwnGroup() && have.securityGroup == nil {
		r.Groups = append(r.Groups, d.securityGroupName())
	}
	for _, l := range d.listeners {
		r.Groups = append(r.Groups, l.groupNames...)
		for key := range l.port.ListenerAttributes {
			r.ListenerAttributes = append(r.ListenerAttributes, fmt.Sprint(l.port.Number, "/", key))
		}
	}
	return r.with(Record{})
}

// with returns r and all that old lists besides, sorted.
func (r Record) with(old Record) Record {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	return Record{
		LoadBalancer:       r.LoadBalancer,
		Groups:             union(r.Groups, old.Groups),
		Shared:             r.Shared || old.Shared,
		SharedTags:         union(r.SharedTags, old.SharedTags),
		Tags:               union(r.Tags, old.Tags),
		Attributes:         union(r.Attributes, old.Attributes),
		ListenerAttributes: union(r.ListenerAttributes, old.ListenerAttributes),
		Certificates:       union(r.Certificates, old.Certificates),
		SecurityGroups:     union(r.SecurityGroups, old.SecurityGroups),
		Adoption:           r.Adoption,
		Retain:             r.Retain,
		Membership:         r.Membership,
	}
}

func (r Record) listenerAttributes(port int32) []string {
	var named []string
	for _, entry := range r.ListenerAttributes {
		if key, ok := strings.CutPrefix(entry, fmt.Sprint(port, "/")); ok {
			named = append(named, key)
		}
	}
	return named
}

// Adoptions returns a function that gives the recorded adoption of a Service, "namespace/name".
func Adoptions(table *Records) func(service string) Adoption {
	return func(service string) Adoption {
		r, _ := table.Get(ServiceOwner(service).RecordKey())
		return r.Adoption
	}
}
