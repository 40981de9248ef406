package awssim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// Request is one question to IAM. A call asks one for each resource that it
// touches, more for the tags of a create, and more for what ELB does in the caller's name.
type Request struct {
	Action, Resource string
	// Context holds the values of condition keys.
	Context map[string]string
	// Missing says that the resource does not exist. AWS does not document whether a
	// condition on its tags then denies the call; here the action alone is judged.
	Missing bool
}

// usedAsCaller holds the EC2 actions that ELB calls with its caller's rights. The
// page omits GetSecurityGroupsForVpc, without which users' creates have been denied.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/userguide/elb-api-permissions.html
// https://github.com/kubernetes-sigs/aws-load-balancer-controller/issues/3921
var usedAsCaller = map[string][]string{
	"CreateLoadBalancer": {
		"DescribeAccountAttributes", "DescribeAddresses", "DescribeInternetGateways", "DescribeSecurityGroups", "DescribeSubnets", "DescribeVpcs",
		"GetSecurityGroupsForVpc",
	},
	"CreateTargetGroup": {"DescribeInternetGateways", "DescribeVpcs"},
	"RegisterTargets":   {"DescribeInstances", "DescribeInternetGateways", "DescribeSubnets", "DescribeVpcs"},
	"SetIpAddressType":  {"DescribeSubnets"},
	"SetSubnets":        {"DescribeSubnets"},
}

// Requests returns what IAM would be asked if c were made now.
func (s *Sim) Requests(c Call) []Request {
	w, done := s.read()
	defer done()
	return w.requests(c)
}

// requests follows AWS's Service Authorization Reference.
func (w *world) requests(c Call) []Request {
	q := questions{world: w, call: c}
	switch {
	case strings.HasPrefix(c.Action, "Describe"), strings.HasPrefix(c.Action, "List"), strings.HasPrefix(c.Action, "Get"):
		q.ask(c.Action, "*", nil)
	case c.Service == ELB:
		q.ofELB()
	case c.Service == EC2:
		q.ofEC2()
	case c.Service == AutoScaling:
		q.ofAutoScaling()
	default:
		q.ofAccelerator()
	}
	return q.asked
}

// questions collects the requests of one call.
type questions struct {
	world *world
	call  Call
	asked []Request
}

func (q *questions) arn(resource string) string {
	return fmt.Sprintf("arn:aws:%s:%s:%s:%s", q.call.Service, q.world.sim.region, Account, resource)
}

func (q *questions) ask(action, resource string, context map[string]string) {
	q.asked = append(q.asked, Request{Action: string(q.call.Service) + ":" + action, Resource: resource, Context: context})
}

// askOfExisting asks for the call's own action on a resource that has these tags.
func (q *questions) askOfExisting(resource string, tags Tags, context map[string]string) {
	for key, value := range tags {
		context["aws:ResourceTag/"+key] = value
	}
	q.ask(q.call.Action, resource, context)
}

func (q *questions) askOfMissing(resource string) {
	q.ask(q.call.Action, resource, nil)
	q.asked[len(q.asked)-1].Missing = true
}

// askToTag asks for the tags, if any, that come with a new resource.
func (q *questions) askToTag(action, resource string) {
	context := q.requestTags()
	if len(context) == 0 {
		return
	}
	if q.call.Service != Accelerator { // which has no such key
		context[string(q.call.Service)+":CreateAction"] = q.call.Action
	}
	q.ask(action, resource, context)
}

// askForRole asks as the first create in an account does, which makes the service's own role.
func (q *questions) askForRole(role string) {
	service := string(q.call.Service) + ".amazonaws.com"
	q.asked = append(q.asked, Request{
		Action: "iam:CreateServiceLinkedRole", Resource: "arn:aws:iam::" + Account + ":role/aws-service-role/" + service + "/" + role,
		Context: map[string]string{"iam:AWSServiceName": service},
	})
}

// requestTags returns a new context that has the tags in the call.
func (q *questions) requestTags() map[string]string {
	context := map[string]string{}
	for name := range q.call.Params {
		if stem, isKey := strings.CutSuffix(name, ".Key"); isKey && strings.HasPrefix(name, "Tag") {
			context["aws:RequestTag/"+q.call.Params.Get(name)] = q.call.Params.Get(stem + ".Value")
		}
	}
	var body struct{ Tags []struct{ Key, Value string } }
	if q.call.Body != nil && json.Unmarshal(q.call.Body, &body) == nil {
		for _, tag := range body.Tags {
			context["aws:RequestTag/"+tag.Key] = tag.Value
		}
	}
	return context
}

// list returns the values of a parameter such as ResourceId.N.
func (q *questions) list(prefix string) (values []string) {
	for n := 1; q.call.Params.Has(fmt.Sprint(prefix, n)); n++ {
		values = append(values, q.call.Params.Get(fmt.Sprint(prefix, n)))
	}
	return values
}

func (q *questions) ofELB() {
	action, p := q.call.Action, q.call.Params
	existing := q.list("ResourceArns.member.")
	if arn := cmp.Or(p.Get("RuleArn"), p.Get("ListenerArn"), p.Get("LoadBalancerArn"), p.Get("TargetGroupArn")); arn != "" {
		existing = append(existing, arn)
	}
	for _, arn := range existing {
		if tags, err := q.world.tagsOf(arn); err == nil {
			q.askOfExisting(arn, *tags, q.requestTags())
		} else {
			q.askOfMissing(arn)
		}
	}
	switch action {
	case "CreateLoadBalancer":
		made := q.arn("loadbalancer/net/" + p.Get("Name") + "/*")
		q.ask(action, made, q.requestTags())
		q.askToTag("AddTags", made)
		q.askForRole("AWSServiceRoleForElasticLoadBalancing")
	case "CreateTargetGroup":
		made := q.arn("targetgroup/" + p.Get("Name") + "/*")
		q.ask(action, made, q.requestTags())
		q.askToTag("AddTags", made)
	case "CreateListener":
		q.askToTag("AddTags", q.arn("listener/net/*"))
	case "CreateRule":
		q.askToTag("AddTags", q.arn("listener-rule/net/*"))
	}
	for _, used := range usedAsCaller[action] {
		q.asked = append(q.asked, Request{Action: "ec2:" + used, Resource: "*"})
	}
}

func (q *questions) ofEC2() {
	action, p := q.call.Action, q.call.Params
	groups := append(q.list("ResourceId."), q.list("SecurityGroupId.")...)
	if p.Has("GroupId") {
		groups = append(groups, p.Get("GroupId"))
	}
	for _, id := range groups {
		if g := q.world.securityGroups[id]; g != nil {
			context := q.requestTags()
			context["ec2:Vpc"] = q.arn("vpc/" + g.VPC)
			q.askOfExisting(q.arn("security-group/"+id), g.Tags, context)
		} else {
			q.askOfMissing(id)
		}
	}
	switch action {
	case "CreateSecurityGroup":
		q.ask(action, q.arn("vpc/"+p.Get("VpcId")), nil)
		q.ask(action, q.arn("security-group/*"), q.requestTags())
		q.askToTag("CreateTags", q.arn("security-group/*"))
	case "AuthorizeSecurityGroupIngress", "AuthorizeSecurityGroupEgress":
		q.ask(action, q.arn("security-group-rule/*"), q.requestTags())
		q.askToTag("CreateTags", q.arn("security-group-rule/*"))
	case "ModifyNetworkInterfaceAttribute":
		q.ask(action, q.arn("network-interface/"+p.Get("NetworkInterfaceId")), nil)
	case "ModifyInstanceAttribute":
		q.ask(action, q.arn("instance/"+p.Get("InstanceId")), nil)
	case "AssignIpv6Addresses", "AssignPrivateIpAddresses":
		if _, e, err := q.world.eni(new(p.Get("NetworkInterfaceId"))); err == nil {
			q.ask(action, q.arn("network-interface/"+e.ID), map[string]string{"ec2:Vpc": q.arn("vpc/" + q.world.subnets[e.Subnet].VPC)})
		} else {
			q.askOfMissing(p.Get("NetworkInterfaceId"))
		}
	case "CreateRoute", "ReplaceRoute", "DeleteRoute":
		if t, exists := q.world.allRouteTables()[p.Get("RouteTableId")]; exists {
			q.askOfExisting(q.arn("route-table/"+t.ID), t.Tags, map[string]string{"ec2:Vpc": q.arn("vpc/" + t.VPC)})
		} else {
			q.askOfMissing(p.Get("RouteTableId"))
		}
	}
}

func (q *questions) ofAccelerator() {
	if q.call.Action == "CreateAccelerator" {
		q.ask(q.call.Action, "*", q.requestTags())
		q.askToTag("TagResource", "arn:aws:globalaccelerator::"+Account+":accelerator/*")
		q.askForRole("AWSServiceRoleForGlobalAccelerator")
		return
	}
	var in struct{ ResourceArn, AcceleratorArn, ListenerArn, EndpointGroupArn string }
	_ = json.Unmarshal(q.call.Body, &in) // the operation refuses a malformed body
	arn := cmp.Or(in.ResourceArn, in.AcceleratorArn, in.ListenerArn, in.EndpointGroupArn)
	// Listeners and endpoint groups have their accelerator's tags.
	owner, _, _ := strings.Cut(arn, "/listener/")
	if a := q.world.accelerators.all[owner]; a != nil {
		q.askOfExisting(arn, a.Tags, q.requestTags())
	} else {
		q.askOfMissing(arn)
	}
}
