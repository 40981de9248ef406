package nlb

import (
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// Owner is whom a load balancer and all its resources belong to. They carry the tag Tag=Name.
type Owner struct {
	// Tag is one of the agent's own keys.
	Tag string
	// Name is "namespace/name".
	Name string
}

// ServiceOwner returns the owner that is one Service, "namespace/name".
func ServiceOwner(service string) Owner { return Owner{Tag: keys.ServiceTag, Name: service} }

// RecordKey returns the key of o's [Record]. The names of Kubernetes hold no "_", so no two owners have the same.
func (o Owner) RecordKey() string {
	key := strings.Replace(o.Name, "/", ".", 1)
	if o.Tag == keys.ServiceTag {
		return key
	}
	return strings.TrimPrefix(o.Tag, keys.Prefix) + "_" + key
}

func ownerOfKey(key string) Owner {
	name := strings.Replace(key, ".", "/", 1)
	if kind, name, found := strings.Cut(name, "_"); found {
		return Owner{Tag: keys.Prefix + kind, Name: name}
	}
	return ServiceOwner(name)
}

// identity is an owner in its cluster. It decides the tags and the names of the owner's resources.
type identity struct {
	cluster keys.Cluster
	owner   Owner
	// adopted holds the names and IDs of what the owner has adopted.
	adopted []string
}

func newIdentity(cluster keys.Cluster, owner Owner, a Adoption) identity {
	id := identity{cluster: cluster, owner: owner}
	if a.LoadBalancer != "" {
		id.adopted = append([]string{a.LoadBalancer, a.SecurityGroup}, a.Groups...)
	}
	return id
}

// ownerTags returns the tags that mark a resource as the owner's.
func (id identity) ownerTags() map[string]string {
	return merged(id.cluster.Tags(""), map[string]string{id.owner.Tag: id.owner.Name})
}

// owns judges a resource by its tags.
func (id identity) owns(tags map[string]string) keys.Ownership {
	if tags[id.owner.Tag] != id.owner.Name {
		return keys.Foreign
	}
	return id.cluster.Owns(tags, tags[keys.ServiceTag])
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
