package keys

// The tags by which the AWS Load Balancer Controller names a resource's cluster and Service.
const (
	lbcClusterTag = "elbv2.k8s.aws/cluster"
	lbcServiceTag = "service.k8s.aws/stack"
)

// PeerService returns the Service of this cluster, as "namespace/name", for
// which the cloud controller manager or the AWS Load Balancer Controller made a
// resource with these tags. It returns "" if neither did.
func (c Cluster) PeerService(tags map[string]string) string {
	if _, ourCluster := tags[KubernetesClusterTagPrefix+c.Name]; ourCluster && tags[CCMServiceTag] != "" {
		return tags[CCMServiceTag]
	}
	if tags[lbcClusterTag] == c.Name {
		return tags[lbcServiceTag]
	}
	return ""
}

// MadeByLBC reports whether the AWS Load Balancer Controller of any cluster made a resource with these tags.
func MadeByLBC(tags map[string]string) bool { return tags[lbcClusterTag] != "" }

// LBCGatePrefix starts the readiness gates of the AWS Load Balancer Controller. For a Service, the target group's name follows.
const LBCGatePrefix = "target-health.elbv2.k8s.aws/"
