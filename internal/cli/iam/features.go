package iam

import (
	"cmp"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// leaderReads are what any leader needs: to check the Nodes' instances, and to find what a deleted Service left in AWS.
func leaderReads() []string {
	return slices.Concat(
		ec2("DescribeInstances", "DescribeRouteTables", "DescribeSecurityGroups", "DescribeSubnets"),
		elb("DescribeLoadBalancers", "DescribeTags", "DescribeTargetGroups"))
}

// grants returns the read-only actions and the statements for writes that a feature needs. The agent
// never calls some of the EC2 actions itself, but ELB calls them with the agent's rights.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/userguide/elb-api-permissions.html
func (o Options) grants(feature Feature) (reads []string, writes []Statement) {
	usedByRegisterTargets := ec2("DescribeInternetGateways", "DescribeVpcs")
	usedByCreateLoadBalancer := ec2("DescribeAccountAttributes", "DescribeAddresses", "GetSecurityGroupsForVpc")
	groups := slices.Concat(usedByRegisterTargets, ec2("DescribeNetworkInterfaces"),
		elb("DescribeAccountLimits", "DescribeListeners", "DescribeLoadBalancerAttributes", "DescribeTargetGroupAttributes", "DescribeTargetHealth"))
	switch feature {
	case SourceDestCheck:
		reads = ec2("DescribeNetworkInterfaceAttribute")
		// This action can also replace an ENI's security groups, but only with a right to the groups, which we do not grant.
		writes = []Statement{allow("SourceDestCheck", ec2("ModifyNetworkInterfaceAttribute"), o.arns(ec2Service, "network-interface/*", "instance/*"))}
	case BoundGroups:
		reads, writes = groups, o.boundGroups()
	case LoadBalancers:
		reads = slices.Concat(groups, usedByCreateLoadBalancer,
			elb("DescribeListenerAttributes", "DescribeListenerCertificates", "DescribeRules"), ec2("DescribeSecurityGroupRules"))
		writes = slices.Concat(o.loadBalancers(), o.securityGroups())
	case Adoption:
		writes = o.adoption()
	case Accelerators:
		reads = slices.Concat(
			accelerator("DescribeAccelerator", "ListAccelerators", "ListEndpointGroups", "ListListeners", "ListTagsForResource"),
			elb("DescribeListeners"), ec2("DescribeInternetGateways"))
		writes = o.accelerators()
	case LifecycleHook:
		reads = scaling("DescribeAutoScalingInstances", "DescribeLifecycleHooks")
		writes = []Statement{allow("CompleteHooks", scaling("CompleteLifecycleAction", "RecordLifecycleActionHeartbeat"),
			o.arns(scalingService, "autoScalingGroup:*:autoScalingGroupName/*"), o.taggedForKubernetes())}
	case PodRanges:
		reads = ec2("DescribeNetworkInterfaces", "DescribeVpcs")
	case PodPrefixes:
		reads, writes = ec2("DescribeInstanceTypes", "DescribeNetworkInterfaces", "DescribeVpcs"), []Statement{o.podPrefixes()}
	case PodRoutes:
		reads, writes = ec2("DescribeVpcs"), []Statement{o.podRoutes()}
	case anyLeader: // It has only [leaderReads].
	}
	return reads, writes
}

// tagged requires the cluster's ownership tag. source is aws:RequestTag or aws:ResourceTag.
func (o Options) tagged(source string) clause {
	if o.Cluster == "" {
		return present(source + "/" + keys.ClusterTag)
	}
	return equals(source+"/"+keys.ClusterTag, o.Cluster)
}

func (o Options) resourceHasTag() clause { return o.tagged("aws:ResourceTag") }
func (o Options) requestHasTag() clause  { return o.tagged("aws:RequestTag") }

// taggedForKubernetes requires the tag by which the cluster's owner marks its resources.
func (o Options) taggedForKubernetes() clause {
	if o.Cluster == "" {
		return clause{}
	}
	return present("aws:ResourceTag/" + keys.KubernetesClusterTagPrefix + o.Cluster)
}

// vpcARNs names no account, because a shared VPC belongs to another one.
// https://docs.aws.amazon.com/vpc/latest/userguide/vpc-sharing.html
func (o Options) vpcARNs() []string {
	o.Account = ""
	return o.arns(ec2Service, "vpc/"+cmp.Or(o.VPC, "*"))
}

// inVPC confines a statement to the VPC. It says IfExists because EC2 sets ec2:Vpc
// for a security group, but not for the rule that is checked in the same request.
// https://docs.aws.amazon.com/service-authorization/latest/reference/list_amazonec2.html
func (o Options) inVPC() clause {
	if o.VPC == "" {
		return clause{}
	}
	return clause{"ArnLikeIfExists", "ec2:Vpc", o.vpcARNs()}
}

// boundGroups allows writes only to the target groups that the operator has tagged for
// the cluster and a namespace, or that the cloud controller manager made for the cluster.
func (o Options) boundGroups() []Statement {
	cluster := o.taggedForKubernetes()
	fill := elb("RegisterTargets", "DeregisterTargets", "ModifyTargetGroupAttributes")
	groups := o.arns(elbService, "targetgroup/*")
	return []Statement{
		allow("FillBoundGroups", fill, groups, cluster, present("aws:ResourceTag/"+keys.NamespaceTag)),
		allow("FillGroupsOfCCM", fill, groups, cluster, present("aws:ResourceTag/"+keys.CCMServiceTag)),
	}
}

func (o Options) loadBalancers() []Statement {
	// The tags already confine these statements, so listing kinds of resources would only lengthen the policy.
	resources := o.arns(elbService, "*")
	return []Statement{
		allow("CreateTagged", slices.Concat(elb("CreateLoadBalancer", "CreateTargetGroup"), ec2("CreateSecurityGroup")),
			slices.Concat(resources, o.arns(ec2Service, "security-group/*")), o.requestHasTag()),
		allow("TagNewELB", elb("AddTags"), resources, o.requestHasTag(),
			equals(elbService+":CreateAction", "CreateListener", "CreateLoadBalancer", "CreateRule", "CreateTargetGroup")),
		allow("ChangeOwnELB", elb(
			"AddTags", "RemoveTags",
			"ModifyLoadBalancerAttributes", "SetIpAddressType", "SetSecurityGroups", "SetSubnets", "DeleteLoadBalancer",
			"CreateListener", "ModifyListener", "ModifyListenerAttributes", "AddListenerCertificates", "RemoveListenerCertificates", "DeleteListener",
			"CreateRule", "ModifyRule", "DeleteRule",
			"ModifyTargetGroup", "ModifyTargetGroupAttributes", "RegisterTargets", "DeregisterTargets", "DeleteTargetGroup",
		), resources, o.resourceHasTag()),
	}
}

func (o Options) securityGroups() []Statement {
	groups, rules := o.arns(ec2Service, "security-group/*"), o.arns(ec2Service, "security-group-rule/*")
	return []Statement{
		allow("CreateGroupInVPC", ec2("CreateSecurityGroup"), o.vpcARNs()),
		allow("TagNewEC2", ec2("CreateTags"), o.arns(ec2Service, "*"), o.requestHasTag(),
			equals("ec2:CreateAction", "AuthorizeSecurityGroupIngress", "CreateSecurityGroup")),
		allow("ChangeOwnGroups", ec2("CreateTags", "DeleteTags", "DeleteSecurityGroup"), groups, o.resourceHasTag()),
		// If a node has just one security group, the agent adds its rule there whatever the
		// group's tags are. So no tag can confine this statement.
		allow("OpenNodePorts", ec2("AuthorizeSecurityGroupIngress", "RevokeSecurityGroupIngress"), slices.Concat(groups, rules), o.inVPC()),
	}
}

// adoption lets the agent put its tags on what the cloud controller manager (CCM) or the AWS Load Balancer
// Controller (LBC) made for a Service of the cluster. From then on the statements of [LoadBalancers] apply.
func (o Options) adoption() []Statement {
	const tag = "aws:ResourceTag/"
	groups := o.arns(ec2Service, "security-group/*")
	// Classic and Application load balancers have the same tags, and are never adopted.
	balancers := o.arns(elbService, "loadbalancer/net/*", "listener/net/*", "targetgroup/*")
	unclaimed, ofLBC := absent(tag+keys.ClusterTag), equals(tag+keys.LBCClusterTag, o.Cluster)
	return []Statement{
		allow("ClaimFromCCM", elb("AddTags"), balancers, o.requestHasTag(), unclaimed, o.taggedForKubernetes(), present(tag+keys.CCMServiceTag)),
		// The security group that the CCM makes for an NLB has no tag but the cluster's.
		allow("ClaimGroupFromCCM", ec2("CreateTags"), groups, o.requestHasTag(), unclaimed, equals(tag+keys.KubernetesClusterTagPrefix+o.Cluster, "owned")),
		allow("ClaimFromLBC", slices.Concat(elb("AddTags"), ec2("CreateTags")), slices.Concat(balancers, groups),
			o.requestHasTag(), unclaimed, ofLBC, present(tag+keys.LBCServiceTag)),
		allow("DeleteBackendGroupOfLBC", ec2("DeleteSecurityGroup"), groups, ofLBC, equals(tag+keys.LBCSharedTag, keys.LBCBackendRole)),
	}
}

func (o Options) accelerators() []Statement {
	// Creating an accelerator with tags needs TagResource, and no condition key tells that from
	// retagging one that exists. So we at least exclude the accelerators of other clusters.
	// https://docs.aws.amazon.com/service-authorization/latest/reference/list_awsglobalaccelerator.html
	var notOfOtherCluster clause
	if o.Cluster != "" {
		notOfOtherCluster = clause{"StringEqualsIfExists", "aws:ResourceTag/" + keys.ClusterTag, []string{o.Cluster}}
	}
	return []Statement{
		allow("CreateAccelerator", accelerator("CreateAccelerator", "TagResource"), []string{"*"}, o.requestHasTag(), notOfOtherCluster),
		// For a listener or an endpoint group, IAM checks the tags of its accelerator.
		allow("ChangeOwnAccelerators", accelerator(
			"TagResource", "UpdateAccelerator", "DeleteAccelerator",
			"CreateListener", "UpdateListener", "DeleteListener",
			"CreateEndpointGroup", "UpdateEndpointGroup", "AddEndpoints", "RemoveEndpoints", "DeleteEndpointGroup",
		), o.arns(acceleratorService, "accelerator/*"), o.resourceHasTag()),
	}
}

// serviceLinkedRoles lets AWS create the service's own role, which it does with the
// caller's rights when the account's first load balancer or accelerator is created.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/userguide/elb-service-linked-roles.html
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
