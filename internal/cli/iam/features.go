package iam

import (
	"slices"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// leaderReads confirm the Nodes, and find what a Service that is gone has left behind.
func leaderReads() []string {
	return slices.Concat(
		ec2("DescribeInstances", "DescribeRouteTables", "DescribeSecurityGroups", "DescribeSubnets"),
		elb("DescribeLoadBalancers", "DescribeTags", "DescribeTargetGroups"))
}

// readsOf returns the further actions with which a feature looks at the account. The agent
// itself never calls some of EC2's: ELB does, with the rights of whoever calls it.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/userguide/elb-api-permissions.html
func readsOf(feature Feature) []string {
	usedByRegisterTargets := ec2("DescribeInternetGateways", "DescribeVpcs")
	usedByCreateLoadBalancer := ec2("DescribeAccountAttributes", "DescribeAddresses", "GetSecurityGroupsForVpc")
	groups := slices.Concat(usedByRegisterTargets,
		elb("DescribeAccountLimits", "DescribeListeners", "DescribeLoadBalancerAttributes", "DescribeTargetGroupAttributes", "DescribeTargetHealth"))
	switch feature {
	case SourceDestCheck:
		return ec2("DescribeNetworkInterfaceAttribute")
	case BoundGroups:
		return groups
	case LoadBalancers:
		return slices.Concat(groups, usedByCreateLoadBalancer,
			elb("DescribeListenerAttributes", "DescribeListenerCertificates", "DescribeRules"), ec2("DescribeSecurityGroupRules"))
	case Accelerators:
		return slices.Concat(
			accelerator("DescribeAccelerator", "ListAccelerators", "ListEndpointGroups", "ListListeners", "ListTagsForResource"),
			elb("DescribeListeners"), ec2("DescribeInternetGateways"))
	}
	return nil
}

func (o Options) writes(feature Feature) []Statement {
	switch feature {
	case SourceDestCheck:
		// The same action replaces an ENI's security groups, but that needs a right to the groups too.
		return []Statement{allow("SourceDestCheck", ec2("ModifyNetworkInterfaceAttribute"), o.arns(ec2Service, "network-interface/*", "instance/*"))}
	case BoundGroups:
		return o.boundGroups()
	case LoadBalancers:
		return slices.Concat(o.loadBalancers(), o.securityGroups())
	case Accelerators:
		return o.accelerators()
	}
	return nil
}

// tagged requires the ownership tag under source: aws:RequestTag or aws:ResourceTag.
func (o Options) tagged(source string) clause {
	if o.Cluster == "" {
		return present(source + "/" + keys.ClusterTag)
	}
	return equals(source+"/"+keys.ClusterTag, o.Cluster)
}

func (o Options) ours() clause       { return o.tagged("aws:ResourceTag") }
func (o Options) madeAsOurs() clause { return o.tagged("aws:RequestTag") }

func (o Options) inVPC() clause {
	if o.VPC == "" {
		return clause{}
	}
	// A shared VPC is in another account.
	o.Account = ""
	// The key is absent for a rule, whose group decides.
	return clause{"ArnLikeIfExists", "ec2:Vpc", o.arns(ec2Service, "vpc/"+o.VPC)}
}

// boundGroups follows the operator's consent: the two tags, or those of the cloud controller manager.
func (o Options) boundGroups() []Statement {
	var cluster clause
	if o.Cluster != "" {
		cluster = present("aws:ResourceTag/" + keys.KubernetesClusterTagPrefix + o.Cluster)
	}
	fill := elb("RegisterTargets", "DeregisterTargets", "ModifyTargetGroupAttributes")
	groups := o.arns(elbService, "targetgroup/*")
	return []Statement{
		allow("FillBoundGroups", fill, groups, cluster, present("aws:ResourceTag/"+keys.NamespaceTag)),
		allow("FillGroupsOfCCM", fill, groups, cluster, present("aws:ResourceTag/"+keys.CCMServiceTag)),
	}
}

func (o Options) loadBalancers() []Statement {
	// Tags confine these. A list of kinds would only use up the policy's room.
	resources := o.arns(elbService, "*")
	return []Statement{
		allow("CreateTagged", slices.Concat(elb("CreateLoadBalancer", "CreateTargetGroup"), ec2("CreateSecurityGroup")),
			slices.Concat(resources, o.arns(ec2Service, "security-group/*")), o.madeAsOurs()),
		allow("TagNewELB", elb("AddTags"), resources, o.madeAsOurs(),
			equals(elbService+":CreateAction", "CreateListener", "CreateLoadBalancer", "CreateRule", "CreateTargetGroup")),
		allow("ChangeOwnELB", elb(
			"AddTags", "RemoveTags",
			"ModifyLoadBalancerAttributes", "SetIpAddressType", "SetSecurityGroups", "SetSubnets", "DeleteLoadBalancer",
			"CreateListener", "ModifyListener", "ModifyListenerAttributes", "AddListenerCertificates", "RemoveListenerCertificates", "DeleteListener",
			"CreateRule", "ModifyRule", "DeleteRule",
			"ModifyTargetGroup", "ModifyTargetGroupAttributes", "RegisterTargets", "DeregisterTargets", "DeleteTargetGroup",
		), resources, o.ours()),
	}
}

func (o Options) securityGroups() []Statement {
	groups, rules := o.arns(ec2Service, "security-group/*"), o.arns(ec2Service, "security-group-rule/*")
	shared := o
	shared.Account = ""
	vpc := "vpc/*"
	if o.VPC != "" {
		vpc = "vpc/" + o.VPC
	}
	return []Statement{
		allow("CreateGroupInVPC", ec2("CreateSecurityGroup"), shared.arns(ec2Service, vpc)),
		allow("TagNewEC2", ec2("CreateTags"), o.arns(ec2Service, "*"), o.madeAsOurs(),
			equals("ec2:CreateAction", "AuthorizeSecurityGroupIngress", "CreateSecurityGroup")),
		allow("ChangeOwnGroups", ec2("CreateTags", "DeleteTags", "DeleteSecurityGroup"), groups, o.ours()),
		// A node's only group takes the rule whatever its tags, so no tag can confine these.
		allow("OpenNodePorts", ec2("AuthorizeSecurityGroupIngress", "RevokeSecurityGroupIngress"), slices.Concat(groups, rules), o.inVPC()),
	}
}

func (o Options) accelerators() []Statement {
	// A create with tags needs TagResource, and no condition key tells that from the retagging
	// of an accelerator that exists. So the statement keeps off those of other clusters.
	var notAnothers clause
	if o.Cluster != "" {
		notAnothers = clause{"StringEqualsIfExists", "aws:ResourceTag/" + keys.ClusterTag, []string{o.Cluster}}
	}
	return []Statement{
		allow("CreateAccelerator", accelerator("CreateAccelerator", "TagResource"), []string{"*"}, o.madeAsOurs(), notAnothers),
		// Listeners and endpoint groups are judged by their accelerator's tags.
		allow("ChangeOwnAccelerators", accelerator(
			"TagResource", "UpdateAccelerator", "DeleteAccelerator",
			"CreateListener", "UpdateListener", "DeleteListener",
			"CreateEndpointGroup", "UpdateEndpointGroup", "AddEndpoints", "RemoveEndpoints", "DeleteEndpointGroup",
		), o.arns(acceleratorService, "accelerator/*"), o.ours()),
	}
}

// serviceLinkedRoles lets the first create in an account make the role that the service works under.
func (o Options) serviceLinkedRoles() []Statement {
	var services []string
	if slices.Contains(o.Features, LoadBalancers) {
		services = append(services, elbService+".amazonaws.com")
	}
	if slices.Contains(o.Features, Accelerators) {
		services = append(services, acceleratorService+".amazonaws.com")
	}
	if len(services) == 0 {
		return nil
	}
	return []Statement{allow("ServiceRoles", []string{"iam:CreateServiceLinkedRole"}, o.arns("iam", "role/aws-service-role/*"), equals("iam:AWSServiceName", services...))}
}
