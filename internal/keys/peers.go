package keys

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Peer is another controller that makes NLBs for Services.
type Peer string

// The peers, as --peers-off spells them.
const (
	CCM    Peer = "ccm"
	LBC    Peer = "lbc"
	NoPeer Peer = "none"
)

// Peers returns the two.
func Peers() []Peer { return []Peer{CCM, LBC} }

// Title names p in a sentence.
func (p Peer) Title() string {
	return map[Peer]string{CCM: "the cloud controller manager", LBC: "the AWS Load Balancer Controller"}[p]
}

// Finalizer returns the one that p puts on its Services.
func (p Peer) Finalizer() string {
	return map[Peer]string{CCM: "service.kubernetes.io/load-balancer-cleanup", LBC: "service.k8s.aws/resources"}[p]
}

// LBCClass is the loadBalancerClass of the AWS Load Balancer Controller.
const LBCClass = "service.k8s.aws/nlb"

// The tags by which the AWS Load Balancer Controller names a resource's cluster, its Service and its role.
const (
	LBCClusterTag = "elbv2.k8s.aws/cluster"
	LBCServiceTag = "service.k8s.aws/stack"
	lbcRoleTag    = "service.k8s.aws/resource"
	LBCSharedTag  = "elbv2.k8s.aws/resource"
)

// LBCBackendRole is the value of [LBCSharedTag] on the security group that all its load balancers have.
const LBCBackendRole = "backend-sg"

// MakerOf returns the peer, of any cluster, that made a Service's resource with these tags.
func MakerOf(tags map[string]string) Peer {
	switch {
	case tags[LBCServiceTag] != "":
		return LBC
	case tags[CCMServiceTag] != "":
		return CCM
	}
	return NoPeer
}

// IsOwnershipTag reports whether the agent or a peer knows its resources by that key.
func IsOwnershipTag(key string) bool {
	return strings.HasPrefix(key, Prefix) || strings.HasPrefix(key, KubernetesClusterTagPrefix) ||
		slices.Contains([]string{CCMServiceTag, LBCClusterTag, LBCServiceTag, lbcRoleTag}, key)
}

// PeerTags returns those of tags that name the cluster and the Service for a peer, as the AWS CLI takes them.
func (c Cluster) PeerTags(tags map[string]string) (list []string) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if slices.Contains([]string{KubernetesClusterTagPrefix + c.Name, CCMServiceTag, LBCClusterTag, LBCServiceTag}, key) {
			list = append(list, "Key="+key+",Value="+tags[key])
		}
	}
	return list
}

// IsLBCFrontend reports whether a security group with these tags admits the clients of one of the LBC's load balancers.
func IsLBCFrontend(tags map[string]string) bool { return tags[lbcRoleTag] == "ManagedLBSecurityGroup" }

// IsLBCBackend reports whether a security group with these tags is the one that the LBC gives all its load balancers in the cluster.
func (c Cluster) IsLBCBackend(tags map[string]string) bool {
	return tags[LBCClusterTag] == c.Name && tags[LBCSharedTag] == LBCBackendRole
}

var notInPeersName = regexp.MustCompile(`[^A-Za-z0-9]`)

// IsPeersOwnGroup reports whether a peer made a security group for the clients of service.
// The CCM's has no tag for the Service, so its name stands in for one.
func (c Cluster) IsPeersOwnGroup(name string, tags map[string]string, service string) bool {
	namespace, short, _ := strings.Cut(service, "/")
	stem := fmt.Sprintf("k8s-%.8s-%.8s-", notInPeersName.ReplaceAllString(namespace, ""), notInPeersName.ReplaceAllString(short, ""))
	return c.PeerService(tags) == service || tags[KubernetesClusterTagPrefix+c.Name] == "owned" && strings.HasPrefix(name, stem) && len(name) == len(stem)+10
}

// PeerService returns the Service of this cluster, as "namespace/name", for
// which the cloud controller manager or the AWS Load Balancer Controller made a
// resource with these tags. It returns "" if neither did.
func (c Cluster) PeerService(tags map[string]string) string {
	if _, ourCluster := tags[KubernetesClusterTagPrefix+c.Name]; ourCluster && tags[CCMServiceTag] != "" {
		return tags[CCMServiceTag]
	}
	if tags[LBCClusterTag] == c.Name {
		return tags[LBCServiceTag]
	}
	return ""
}

// MadeByLBC reports whether the AWS Load Balancer Controller of any cluster made a resource with these tags.
func MadeByLBC(tags map[string]string) bool { return tags[LBCClusterTag] != "" }

// LBCGatePrefix starts the readiness gates of the AWS Load Balancer Controller. For a Service, the target group's name follows.
const LBCGatePrefix = "target-health.elbv2.k8s.aws/"
