package nlb

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// Owner is whom resources belong to: a Service, or a name that Services share.
type Owner struct {
	// Name is the value of the resources' [keys.ServiceTag].
	Name string
}

// ServiceOwner returns the owner that is one Service, "namespace/name".
func ServiceOwner(service string) Owner { return Owner{service} }

// SharedOwner returns the owner of the load balancer that Services share under a name.
func SharedOwner(namespace, name string) Owner { return Owner{namespace + keys.SharedInfix + name} }

// Namespace returns that of the Service, or of the shared name.
func (o Owner) Namespace() string { return namespaceOf(o.Name) }

// Shared reports whether o is a shared name.
func (o Owner) Shared() bool { return strings.Contains(o.Name, keys.SharedInfix) }

// SharedName returns a shared name as Services write it: "namespace/NAME".
func (o Owner) SharedName() string { return strings.Replace(o.Name, keys.SharedInfix, "/", 1) }

// String names o's load balancer in a sentence.
func (o Owner) String() string {
	if o.Shared() {
		return "the shared NLB " + o.SharedName()
	}
	return "an NLB of its own"
}

// RecordKey returns the key of o's [Record].
func (o Owner) RecordKey() string { return strings.Replace(o.Name, "/", ".", 1) }

func ownerOfKey(key string) Owner { return Owner{strings.Replace(key, ".", "/", 1)} }

// identity is an owner in its cluster. It decides the tags and the names of the owner's resources.
type identity struct {
	cluster keys.Cluster
	owner   Owner
	// adopted holds the names of what the owner has adopted.
	adopted []string
	// sharedOwner, if set, owns the load balancer and its security group.
	sharedOwner Owner
	// clientsGroup is the ID of that group, if it was made for another owner.
	clientsGroup string
	// generation counts the load balancers of the owner's that have become shared ones, and still have its names.
	generation int
}

func newIdentity(cluster keys.Cluster, owner Owner, a Adoption) identity {
	id := identity{cluster: cluster, owner: owner, clientsGroup: a.SecurityGroup}
	if a.LoadBalancer != "" {
		id.adopted = append([]string{a.LoadBalancer}, a.Groups...)
	}
	return id
}

// ofWhole returns the identity of the load balancer and its security group.
func (id identity) ofWhole() identity {
	id.owner = cmp.Or(id.sharedOwner, id.owner)
	return id
}

// ownerTags returns the tags that mark a resource as the owner's.
func (id identity) ownerTags() map[string]string { return id.cluster.Tags(id.owner.Name) }

// owns judges a resource by its tags.
func (id identity) owns(tags map[string]string) keys.Ownership {
	return id.cluster.Owns(tags, id.owner.Name)
}

// ownsNamed is like owns, but also counts an adopted resource that has yet to get the agent's tags.
func (id identity) ownsNamed(name string, tags map[string]string) keys.Ownership {
	if slices.Contains(id.adopted, name) && id.isPeers(tags) {
		return keys.Ours
	}
	return id.owns(tags)
}

// isPeers reports whether a resource with these tags is a peer's for the owner, and nobody has claimed it.
func (id identity) isPeers(tags map[string]string) bool {
	return tags[keys.ClusterTag] == "" && id.cluster.PeerService(tags) == id.owner.Name
}
