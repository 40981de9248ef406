package doctor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/internal/report"
)

var schemes = []nlb.Scheme{nlb.InternetFacing, nlb.Internal}

// discover returns the subnets that a new NLB would get, by zone. If it would get none, why gives the reason.
func (c *cluster) discover(ctx context.Context, scheme nlb.Scheme, addressType nlb.AddressType) (subnets map[string]string, why string, err error) {
	manager, err := c.LoadBalancers()
	if err != nil {
		return nil, "", err
	}
	if subnets, err = manager.Discover(ctx, scheme, addressType); report.IsRefusal(err) {
		why, _, _ = strings.Cut(err.Error(), ";") // The rest is a fix for a Service, and doctor gives its own.
		return nil, why, nil
	}
	return subnets, "", err
}

// levelFor says how bad a lack of subnets is: a problem if a Service needs them discovered, and otherwise a warning.
func (c *cluster) levelFor(scheme nlb.Scheme, addressTypes ...nlb.AddressType) Level {
	relying := c.services(func(_ *v1.Service, s spec.Spec) bool {
		return s.NLB != nil && len(s.NLB.Subnets) == 0 && s.NLB.Scheme == scheme && slices.Contains(addressTypes, s.NLB.AddressType)
	})
	if len(relying) > 0 {
		return LevelProblem
	}
	return LevelWarning
}

func (c *cluster) checkSubnets(ctx context.Context, _ *awsapi.Clients) (findings []Finding, err error) {
	instances, err := c.Instances()
	if err != nil {
		return nil, err
	}
	for _, scheme := range schemes {
		subnets, why, err := c.discover(ctx, scheme, nlb.IPv4)
		if err != nil {
			return findings, err
		}
		var zonesLeftOut []string
		for _, instance := range instances {
			if p := instance.Placement; p != nil && subnets[aws.ToString(p.AvailabilityZone)] == "" {
				zonesLeftOut = append(zonesLeftOut, aws.ToString(p.AvailabilityZone))
			}
		}
		const fix = "for a subnet with free addresses in each zone that has nodes: aws ec2 create-tags --resources <subnet> --tags Key=%s,Value=1"
		switch {
		case why != "":
			findings = append(findings, finding(c.levelFor(scheme, nlb.IPv4, nlb.DualStack), "%s", why).WithFix(fix, scheme.RoleTag()))
		case len(zonesLeftOut) > 0:
			findings = append(findings, Warning("an %s NLB gets no subnet in %s, so the nodes there get no traffic", scheme, listSome(sortedSet(zonesLeftOut))).WithFix(fix, scheme.RoleTag()))
		default:
			findings = append(findings, OK("an %s NLB gets %s", scheme, listSome(slices.Sorted(maps.Values(subnets)))))
		}
	}
	return findings, nil
}

func (c *cluster) checkIPv6Subnets(ctx context.Context, _ *awsapi.Clients) (findings []Finding, err error) {
	for _, scheme := range schemes {
		single, _, singleErr := c.discover(ctx, scheme, nlb.IPv4)
		dual, _, dualErr := c.discover(ctx, scheme, nlb.DualStack)
		if err := cmp.Or(singleErr, dualErr); err != nil {
			return findings, err
		}
		maps.DeleteFunc(single, func(zone, _ string) bool { return dual[zone] != "" })
		level := LevelWarning
		if len(dual) == 0 {
			level = c.levelFor(scheme, nlb.DualStack)
		}
		if len(single) > 0 {
			findings = append(findings, finding(level, "a dual-stack %s NLB cannot use %s, for want of an IPv6 range", scheme, listSome(slices.Sorted(maps.Values(single)))).
				WithFix("aws ec2 associate-subnet-cidr-block --subnet-id <subnet> --ipv6-cidr-block <a /64 of the VPC's range>"))
		}
	}
	return orOK(findings, "no subnet for load balancers lacks IPv6"), nil
}
