package virtual_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/iam"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

// iamRequest is one thing that IAM is asked. A call may make several: one for
// each resource, and more for tags that come with a create.
type iamRequest struct {
	action, resource string
	context          map[string]string
}

func iamMatches(pattern, text string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(text)
}

// allowedBy returns the statements that allow the request.
func (r iamRequest) allowedBy(policy iam.Policy) (sids []string) {
	for _, s := range policy.Statement {
		allows := slices.Contains(s.Action, r.action) && slices.ContainsFunc(s.Resource, func(p string) bool { return iamMatches(p, r.resource) })
		for operator, clauses := range s.Condition {
			for key, values := range clauses {
				value, present := r.context[key]
				met, known := map[string]bool{
					"StringEquals":    present && slices.Contains(values, value),
					"ArnLikeIfExists": !present || iamMatches(values[0], value),
					"Null":            values[0] == fmt.Sprint(!present),
				}[operator]
				allows = allows && known && met
			}
		}
		if allows {
			sids = append(sids, s.Sid)
		}
	}
	return sids
}

// iamRequests follows AWS's Service Authorization Reference for the calls that the agent makes.
func iamRequests(sim *awssim.Sim, vpc string, call awssim.Call) (requests []iamRequest) {
	arn := func(service awssim.Service, resource string) string {
		return fmt.Sprintf("arn:aws:%s:%s:%s:%s", service, sim.Region(), awssim.Account, resource)
	}
	requested := requestedTags(call)
	ask := func(action, resource string, extra ...string) {
		context := map[string]string{}
		for key, value := range resourceTags(sim, resource) {
			context["aws:ResourceTag/"+key] = value
		}
		for i := 0; i < len(extra); i += 2 {
			context[extra[i]] = extra[i+1]
		}
		requests = append(requests, iamRequest{string(call.Service) + ":" + action, resource, context})
	}
	var withTags []string
	for key, value := range requested {
		withTags = append(withTags, "aws:RequestTag/"+key, value)
	}
	tagOnCreate := func(action, resource string) {
		ask(action, resource, append(slices.Clone(withTags), string(call.Service)+":CreateAction", call.Action)...)
	}
	linkRole := func() {
		service := string(call.Service) + ".amazonaws.com"
		requests = append(requests, iamRequest{"iam:CreateServiceLinkedRole",
			"arn:aws:iam::" + awssim.Account + ":role/aws-service-role/" + service + "/AWSServiceRole", map[string]string{"iam:AWSServiceName": service}})
	}

	switch p := call.Params; {
	case !call.IsWrite():
		ask(call.Action, "*")
	case call.Action == "CreateAccelerator":
		ask(call.Action, "*", withTags...)
		tagOnCreate("TagResource", "*")
		linkRole()
	case call.Service == awssim.Accelerator:
		ask(call.Action, regexp.MustCompile(`arn:aws:globalaccelerator:[^"]+`).FindString(string(call.Body)), withTags...)
	case call.Action == "CreateLoadBalancer":
		ask(call.Action, arn(call.Service, "loadbalancer/net/"+p.Get("Name")+"/*"), withTags...)
		tagOnCreate("AddTags", arn(call.Service, "loadbalancer/net/"+p.Get("Name")+"/*"))
		linkRole()
	case call.Action == "CreateTargetGroup":
		ask(call.Action, arn(call.Service, "targetgroup/"+p.Get("Name")+"/*"), withTags...)
		tagOnCreate("AddTags", arn(call.Service, "targetgroup/"+p.Get("Name")+"/*"))
	case call.Action == "CreateListener":
		ask(call.Action, p.Get("LoadBalancerArn"), withTags...)
		tagOnCreate("AddTags", arn(call.Service, "listener/net/*"))
	case call.Action == "CreateRule":
		ask(call.Action, p.Get("ListenerArn"), withTags...)
		tagOnCreate("AddTags", arn(call.Service, "listener-rule/net/*"))
	case call.Service == awssim.ELB:
		ask(call.Action, p.Get("LoadBalancerArn")+p.Get("TargetGroupArn")+p.Get("ListenerArn")+p.Get("RuleArn")+p.Get("ResourceArns.member.1"), withTags...)
	case call.Action == "CreateSecurityGroup":
		ask(call.Action, arn(call.Service, "vpc/"+p.Get("VpcId")))
		ask(call.Action, arn(call.Service, "security-group/*"), withTags...)
		tagOnCreate("CreateTags", arn(call.Service, "security-group/*"))
	case call.Action == "ModifyNetworkInterfaceAttribute":
		ask(call.Action, arn(call.Service, "network-interface/"+p.Get("NetworkInterfaceId")))
	default:
		ask(call.Action, arn(call.Service, "security-group/"+p.Get("GroupId")+p.Get("ResourceId.1")), "ec2:Vpc", arn(call.Service, "vpc/"+vpc))
		if call.Action == "AuthorizeSecurityGroupIngress" {
			ask(call.Action, arn(call.Service, "security-group-rule/*"), withTags...)
			tagOnCreate("CreateTags", arn(call.Service, "security-group-rule/*"))
		}
	}
	return requests
}

func requestedTags(call awssim.Call) awssim.Tags {
	tags := awssim.Tags{}
	for name := range call.Params {
		if stem, isKey := strings.CutSuffix(name, ".Key"); isKey && strings.HasPrefix(name, "Tag") {
			tags[call.Params.Get(name)] = call.Params.Get(stem + ".Value")
		}
	}
	var body struct{ Tags []struct{ Key, Value string } }
	if json.Unmarshal(call.Body, &body) == nil {
		for _, tag := range body.Tags {
			tags[tag.Key] = tag.Value
		}
	}
	return tags
}

func resourceTags(sim *awssim.Sim, arn string) awssim.Tags {
	if strings.HasSuffix(arn, "*") {
		return nil
	}
	byARN := map[string]awssim.Tags{}
	for _, g := range sim.TargetGroups() {
		byARN[g.ARN] = g.Tags
	}
	for _, lb := range sim.LoadBalancers() {
		byARN[lb.ARN] = lb.Tags
		for _, listener := range lb.Listeners {
			byARN[listener.ARN] = listener.Tags
			for _, rule := range listener.Rules {
				byARN[rule.ARN] = rule.Tags
			}
		}
	}
	for _, g := range sim.SecurityGroups() {
		if strings.HasSuffix(arn, "/"+g.ID) {
			return g.Tags
		}
	}
	for _, a := range sim.Accelerators() {
		if strings.HasPrefix(arn, a.ARN) {
			return a.Tags
		}
	}
	return byARN[arn]
}

// ofAnotherCluster returns the request as it would be for another cluster's resources.
func (r iamRequest) ofAnotherCluster(name string) iamRequest {
	rename := strings.NewReplacer(name, "other", "vpc-", "vpc-f")
	other := iamRequest{r.action, strings.Replace(r.resource, "vpc-", "vpc-f", 1), map[string]string{}}
	for key, value := range r.context {
		other.context[rename.Replace(key)] = rename.Replace(value)
	}
	return other
}
