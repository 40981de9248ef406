package keys

import (
	"slices"
	"strings"
)

// Cluster identifies the cluster in AWS.
type Cluster struct {
	Name string `json:"name"`
	// UID is that of the kube-system namespace. It tells apart two clusters with the same name.
	UID string `json:"-"`
	VPC string `json:"vpc"`
}

// Tags returns the ownership tags of a resource made for service, which is
// "namespace/name", or empty for a resource that all Services share.
func (c Cluster) Tags(service string) map[string]string {
	tags := map[string]string{ClusterTag: c.Name, ClusterUIDTag: c.UID}
	if service != "" {
		tags[ServiceTag] = service
	}
	return tags
}

// Ownership says whose a resource is.
type Ownership int

// The kinds of ownership.
const (
	// Foreign resources were not made for this Service of this cluster.
	Foreign Ownership = iota
	// Namesake resources were made for this Service by a cluster with the same name and another UID.
	Namesake
	// Ours resources may be changed and deleted.
	Ours
)

// Owns tells from a resource's tags whose it is; service is as for [Cluster.Tags].
func (c Cluster) Owns(tags map[string]string, service string) Ownership {
	switch {
	case tags[ClusterTag] != c.Name || tags[ServiceTag] != service:
		return Foreign
	case tags[ClusterUIDTag] != c.UID:
		return Namesake
	default:
		return Ours
	}
}

// TaggedClusters returns, sorted, the names in a resource's kubernetes.io/cluster/<name> tags.
func TaggedClusters(tags map[string]string) []string {
	var names []string
	for key := range tags {
		if name, ok := strings.CutPrefix(key, KubernetesClusterTagPrefix); ok && name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
