package iam

import (
	"github.com/dualstack-agent/node-agent/internal/leader/podnet"
)

// PodNetworkFeatures returns those that a leader with these flags needs.
func PodNetworkFeatures(o podnet.Options) (features []Feature) {
	if len(o.CIDRs) > 0 {
		features = append(features, PodRanges)
	}
	if o.CIDRs.Has(podnet.Prefix) {
		features = append(features, PodPrefixes)
	}
	if len(o.Routes) > 0 {
		features = append(features, PodRoutes)
	}
	return features
}

// podPrefixes cannot be confined to the cluster, since ENIs carry no tag of it.
func (o Options) podPrefixes() Statement {
	return allow("AssignPrefixes", ec2("AssignIpv6Addresses", "AssignPrivateIpAddresses"), o.arns(ec2Service, "network-interface/*"), o.inVPC())
}

// podRoutes allows any destination, for which IAM has no condition key.
// https://docs.aws.amazon.com/service-authorization/latest/reference/list_amazonec2.html
func (o Options) podRoutes() Statement {
	return allow("KeepPodRoutes", ec2("CreateRoute", "DeleteRoute", "ReplaceRoute"), o.arns(ec2Service, "route-table/*"), o.taggedForKubernetes(), o.inVPC())
}
