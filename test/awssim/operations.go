package awssim

import "github.com/aws/aws-sdk-go-v2/service/ec2"

// dryRunOnly stands for an action that callers only ask their right to.
func dryRunOnly[In any](*world, *In) (*struct{}, error) {
	return nil, refuse("InvalidAction", "the simulator has only the dry run of this action")
}

func ec2Operations() map[string]operation {
	return map[string]operation{
		"AssignIpv6Addresses":               query((*world).assignIPv6),
		"AssignPrivateIpAddresses":          query((*world).assignIPv4),
		"AuthorizeSecurityGroupEgress":      query((*world).authorizeEgress),
		"AuthorizeSecurityGroupIngress":     query((*world).authorizeIngress),
		"CreateRoute":                       query((*world).createRoute),
		"CreateSecurityGroup":               query((*world).createSecurityGroup),
		"CreateTags":                        query((*world).createTags),
		"DeleteRoute":                       query((*world).deleteRoute),
		"DeleteSecurityGroup":               query((*world).deleteSecurityGroup),
		"DeleteTags":                        query((*world).deleteTags),
		"DescribeAccountAttributes":         query(dryRunOnly[ec2.DescribeAccountAttributesInput]),
		"DescribeAddresses":                 query(dryRunOnly[ec2.DescribeAddressesInput]),
		"DescribeAvailabilityZones":         query((*world).describeAvailabilityZones),
		"DescribeInstanceTypes":             query((*world).describeInstanceTypes),
		"DescribeInstances":                 query((*world).describeInstances),
		"DescribeInternetGateways":          query((*world).describeInternetGateways),
		"DescribeManagedPrefixLists":        query((*world).describeManagedPrefixLists),
		"DescribeNetworkInterfaceAttribute": query((*world).describeNetworkInterfaceAttribute),
		"DescribeNetworkInterfaces":         query((*world).describeNetworkInterfaces),
		"DescribeRouteTables":               query((*world).describeRouteTables),
		"DescribeSecurityGroupRules":        query((*world).describeSecurityGroupRules),
		"DescribeSecurityGroups":            query((*world).describeSecurityGroups),
		"DescribeSubnets":                   query((*world).describeSubnets),
		"DescribeVpcs":                      query((*world).describeVpcs),
		"GetSecurityGroupsForVpc":           query(dryRunOnly[ec2.GetSecurityGroupsForVpcInput]),
		"ModifyInstanceAttribute":           query((*world).modifyInstanceAttribute),
		"ModifyNetworkInterfaceAttribute":   query((*world).modifyNetworkInterfaceAttribute),
		"ReplaceRoute":                      query((*world).replaceRoute),
		"RevokeSecurityGroupEgress":         query((*world).revokeEgress),
		"RevokeSecurityGroupIngress":        query((*world).revokeIngress),
	}
}

func elbOperations() map[string]operation {
	return map[string]operation{
		"AddListenerCertificates":        query((*world).addListenerCertificates),
		"AddTags":                        query((*world).addTags),
		"CreateListener":                 query((*world).createListener),
		"CreateLoadBalancer":             query((*world).createLoadBalancer),
		"CreateRule":                     query((*world).createRule),
		"CreateTargetGroup":              query((*world).createTargetGroup),
		"DeleteListener":                 query((*world).deleteListener),
		"DeleteLoadBalancer":             query((*world).deleteLoadBalancer),
		"DeleteRule":                     query((*world).deleteRule),
		"DeleteTargetGroup":              query((*world).deleteTargetGroup),
		"DeregisterTargets":              query((*world).deregisterTargets),
		"DescribeAccountLimits":          query((*world).describeAccountLimits),
		"DescribeListenerAttributes":     query((*world).describeListenerAttributes),
		"DescribeListenerCertificates":   query((*world).describeListenerCertificates),
		"DescribeListeners":              query((*world).describeListeners),
		"DescribeLoadBalancerAttributes": query((*world).describeLoadBalancerAttributes),
		"DescribeLoadBalancers":          query((*world).describeLoadBalancers),
		"DescribeRules":                  query((*world).describeRules),
		"DescribeTags":                   query((*world).describeELBTags),
		"DescribeTargetGroupAttributes":  query((*world).describeTargetGroupAttributes),
		"DescribeTargetGroups":           query((*world).describeTargetGroups),
		"DescribeTargetHealth":           query((*world).describeTargetHealth),
		"ModifyListener":                 query((*world).modifyListener),
		"ModifyListenerAttributes":       query((*world).modifyListenerAttributes),
		"ModifyLoadBalancerAttributes":   query((*world).modifyLoadBalancerAttributes),
		"ModifyRule":                     query((*world).modifyRule),
		"ModifyTargetGroup":              query((*world).modifyTargetGroup),
		"ModifyTargetGroupAttributes":    query((*world).modifyTargetGroupAttributes),
		"RegisterTargets":                query((*world).registerTargets),
		"RemoveListenerCertificates":     query((*world).removeListenerCertificates),
		"RemoveTags":                     query((*world).removeTags),
		"SetIpAddressType":               query((*world).setIPAddressType),
		"SetSecurityGroups":              query((*world).setSecurityGroups),
		"SetSubnets":                     query((*world).setSubnets),
	}
}
