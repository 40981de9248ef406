// Package iam writes the least IAM policy for what the agent is asked to do.
package iam

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/cli/agent"
)

// Feature is a job that needs permissions of its own.
type Feature string

// The features.
const (
	SourceDestCheck Feature = "source-dest-check"
	BoundGroups     Feature = "bound-groups"
	LoadBalancers   Feature = "load-balancers"
	Adoption        Feature = "adoption"
	Accelerators    Feature = "accelerators"
	LifecycleHook   Feature = "lifecycle-hook"
	PodRanges       Feature = "pod-ranges"
	PodPrefixes     Feature = "pod-prefixes"
	PodRoutes       Feature = "pod-routes"
)

// Features returns all of them, in the order of their statements in a policy.
func Features() []Feature {
	return []Feature{SourceDestCheck, BoundGroups, LoadBalancers, Adoption, Accelerators, LifecycleHook, PodRanges, PodPrefixes, PodRoutes}
}

func (f Feature) role() agent.Role {
	if f == SourceDestCheck {
		return agent.NodeRole
	}
	return agent.LeaderRole
}

// Policy is an IAM policy document.
type Policy struct {
	Version   string
	Statement []Statement
}

// Statement allows actions on resources.
type Statement struct {
	Sid       string
	Effect    string
	Action    []string
	Resource  []string
	Condition Condition `json:",omitempty"`
}

// Condition maps an operator and a key to values. A request must meet all of its tests.
type Condition map[string]map[string][]string

// clause is one test of a [Condition]. The zero value tests nothing.
type clause struct {
	operator, key string
	values        []string
}

func equals(key string, values ...string) clause { return clause{"StringEquals", key, values} }
func present(key string) clause                  { return clause{"Null", key, []string{"false"}} }
func absent(key string) clause                   { return clause{"Null", key, []string{"true"}} }

func allow(sid string, actions, resources []string, clauses ...clause) Statement {
	s := Statement{Sid: sid, Effect: "Allow", Action: slices.Compact(slices.Sorted(slices.Values(actions))), Resource: resources}
	for _, c := range clauses {
		if c.operator == "" {
			continue
		}
		if s.Condition == nil {
			s.Condition = Condition{}
		}
		if s.Condition[c.operator] == nil {
			s.Condition[c.operator] = map[string][]string{}
		}
		s.Condition[c.operator][c.key] = c.values
	}
	return s
}

// New returns the policy for the options.
func New(o Options) Policy {
	o.Partition = cmp.Or(o.Partition, awsapi.Commercial)
	var reads []string
	var writes []Statement
	if o.Leader {
		reads = leaderReads()
	}
	for _, feature := range Features() {
		if slices.Contains(o.Features, feature) {
			moreReads, moreWrites := o.grants(feature)
			reads, writes = append(reads, moreReads...), append(writes, moreWrites...)
		}
	}
	// The resource is "*" because IAM cannot confine most of these reads to a resource.
	return Policy{Version: "2012-10-17", Statement: slices.Concat([]Statement{allow("Read", reads, []string{"*"})}, writes, o.serviceLinkedRoles())}
}

// anyLeader names the policy of a leader that has none of the leader's features.
const anyLeader Feature = "leader"

// Split returns one policy for each feature. Each is enough for its feature alone, except
// that [Adoption] adds to [LoadBalancers]. Together they allow what [New] does.
func Split(o Options) map[Feature]Policy {
	policies := map[Feature]Policy{}
	leaderServed := false
	for _, feature := range o.Features {
		one := o
		one.Leader, one.Features = o.Leader && feature != SourceDestCheck, []Feature{feature}
		policies[feature] = New(one)
		leaderServed = leaderServed || one.Leader
	}
	if o.Leader && !leaderServed {
		o.Features = nil
		policies[anyLeader] = New(o)
	}
	return policies
}

// MaxManagedSize is the greatest [Policy.Size] of a managed policy. A role's inline policies may have 10,240.
// https://docs.aws.amazon.com/IAM/latest/UserGuide/reference_iam-quotas.html
const MaxManagedSize = 6144

// Size counts characters as IAM's quotas do, without white space.
func (p Policy) Size() int {
	text, _ := json.Marshal(p) // Strings always encode.
	return utf8.RuneCount(text)
}

// arns returns the ARNs of resources in the region and the account.
func (o Options) arns(service string, resources ...string) []string {
	region := cmp.Or(o.Region, "*")
	if service == "iam" || service == acceleratorService {
		region = ""
	}
	arns := make([]string, len(resources))
	for i, resource := range resources {
		arns[i] = fmt.Sprintf("arn:%s:%s:%s:%s:%s", o.Partition, service, region, cmp.Or(o.Account, "*"), resource)
	}
	return arns
}

const (
	ec2Service         = "ec2"
	elbService         = "elasticloadbalancing"
	acceleratorService = "globalaccelerator"
	scalingService     = "autoscaling"
)

func ec2(names ...string) []string         { return actions(ec2Service, names) }
func scaling(names ...string) []string     { return actions(scalingService, names) }
func elb(names ...string) []string         { return actions(elbService, names) }
func accelerator(names ...string) []string { return actions(acceleratorService, names) }

func actions(service string, names []string) []string {
	qualified := make([]string, len(names))
	for i, name := range names {
		qualified[i] = service + ":" + name
	}
	return qualified
}
