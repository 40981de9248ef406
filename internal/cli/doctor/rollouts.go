package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/cli/inspect"
	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// AWS promises no bound on these delays, so they are what its users have reported, in seconds. A
// warning goes by the shortest, so as to spare those who have measured their own, and a patch by the longest.
// https://github.com/kubernetes-sigs/aws-load-balancer-controller/issues/2366
const (
	shortestDeregistration, longestDeregistration = 10, 120
	// healthLag passes between a change of a target's health and the NLB acting on it.
	healthLag = 40
)

// demand is what one target group asks of the workloads behind it. Its times are in seconds.
type demand struct {
	targetPort intstr.IntOrString
	// lingers is the least time for which the group sends new connections to a terminating pod.
	lingers int64
	// warmsUp is the least time from a pod turning Ready to the group sending to it.
	warmsUp int64
}

// checkRollouts looks at the workloads behind the groups whose targets, or their health, follow the pods.
func (c *cluster) checkRollouts(ctx context.Context, clients *awsapi.Clients) (findings []Finding, err error) {
	following := c.services(func(s *v1.Service, asks spec.Spec) bool {
		return len(s.Spec.Selector) > 0 && asks.Any() && asks.Refused == nil && !asks.Unmanaged && (asks.PodTargets || asks.Policy.Local || asks.Policy.EndpointsOnly)
	})
	if len(following) == 0 {
		return []Finding{OK("no Service has targets that follow its pods")}, nil
	}
	workloads, err := listWorkloads(ctx, c.Kube)
	if apierrors.IsForbidden(err) { // The agent's own role does not allow it.
		return []Finding{Skipped("%v", err)}, nil
	} else if err != nil {
		return nil, err
	}
	live, err := c.diagnose(ctx)
	if err != nil {
		return []Finding{Skipped("the Services' target groups are not known")}, nil //nolint:nilerr // service-paths reports the cause
	}
	groups, err := awsapi.TargetGroups(ctx, clients.ELB, elb.DescribeTargetGroupsInput{})
	if err != nil {
		return nil, err
	}

	var fronts []*front
	for i := range c.Services {
		f := &front{service: &c.Services[i], policy: c.specs[i].Policy}
		if !slices.Contains(following, inspect.Name(f.service)) {
			continue
		}
		if f.workloads = selected(workloads, f.service); len(f.workloads) == 0 {
			continue
		}
		if err := f.read(ctx, clients.ELB, live[inspect.Name(f.service)].Routes, groups); err != nil {
			return nil, err
		}
		fronts = append(fronts, f)
	}
	workloads = slices.DeleteFunc(workloads, func(w *workload) bool { return len(w.demands) == 0 })
	for _, w := range workloads {
		gated, err := w.hasGate(ctx, c.Kube)
		if err != nil {
			return findings, err
		}
		findings = append(findings, w.review(gated)...)
	}
	for _, f := range fronts {
		findings = append(findings, f.reviewTermination()...)
		findings = append(findings, f.reviewChecks()...)
	}
	return orOK(findings, "nothing is amiss in %s behind groups that follow the pods", terminal.Count(len(workloads), "workload")), nil
}

// front is a Service, with the groups that follow its pods and the workloads that make those pods.
type front struct {
	service   *v1.Service
	policy    lbsync.Policy
	groups    []liveGroup
	workloads []*workload
}

type liveGroup struct {
	diagnosis.Route
	attributes map[string]string
}

// read fills in the groups, and tells the workloads what each demands.
func (f *front) read(ctx context.Context, api *elb.Client, routes []diagnosis.Route, listed []elbtypes.TargetGroup) error {
	for _, route := range routes {
		at := slices.IndexFunc(listed, func(g elbtypes.TargetGroup) bool { return aws.ToString(g.TargetGroupArn) == route.ARN })
		port := slices.IndexFunc(f.service.Spec.Ports, func(p v1.ServicePort) bool { return lbsync.PortOf(p) == route.Port })
		if at < 0 || port < 0 || len(listed[at].LoadBalancerArns) == 0 {
			continue
		}
		values, err := attributes.Read(ctx, api, route.ARN)
		if err != nil {
			return err
		}
		f.groups = append(f.groups, liveGroup{route, values})

		group, d := listed[at], demand{targetPort: f.service.Spec.Ports[port].TargetPort}
		if route.Pods {
			d.lingers = shortestDeregistration
		} else if f.policy.Local {
			interval := int64(aws.ToInt32(group.HealthCheckIntervalSeconds))
			d.lingers, d.warmsUp = interval*int64(aws.ToInt32(group.UnhealthyThresholdCount)), interval*int64(aws.ToInt32(group.HealthyThresholdCount))
		}
		for _, w := range f.workloads {
			w.demands = append(w.demands, d)
		}
	}
	return nil
}

// reviewTermination goes by the grace periods as the workloads' patches leave them, so that one round of fixes is enough.
func (f *front) reviewTermination() []Finding {
	longest := slices.MaxFunc(f.workloads, func(a, b *workload) int { return cmp.Compare(a.grace, b.grace) })
	causes, off := map[string]string{}, map[string]string{}
	for _, g := range f.groups {
		delay, _ := strconv.ParseInt(g.attributes[attributes.DeregistrationDelay], 10, 64)
		switch {
		case g.Port.Protocol == v1.ProtocolUDP: // It has no connections.
		case g.Pods && g.attributes[attributes.TerminateOnDeregistration] == "true" && delay < longest.grace:
			off[attributes.TerminateOnDeregistration] = "false"
			causes[g.Group] = fmt.Sprintf("resets a pod's connections %d s after it starts to terminate, and %s needs %d s", delay, longest, longest.grace)
		case !g.Pods && f.policy.Local && g.attributes[attributes.TerminateUnhealthy] == "true":
			off[attributes.TerminateUnhealthy] = "false"
			causes[g.Group] = "resets a node's connections once its last pod terminates"
		}
	}
	if len(causes) == 0 {
		return nil
	}
	group := slices.Min(slices.Collect(maps.Keys(causes)))
	found := f.drops("connection termination is on, so target group %s %s", group, causes[group])
	edits := spec.WithGroupAttributes(f.service, off)
	if len(edits) == 0 {
		return []Finding{found.WithFix("the Service already asks to have it off, and `node-agent status %s` shows what keeps that from AWS", inspect.Name(f.service))}
	}
	return []Finding{found.WithFix("%s", patchCommand("Service", &f.service.ObjectMeta, object{"metadata": object{"annotations": edits}}))}
}

// reviewChecks finds a check that no wait can help. kube-proxy forwards it to a terminating pod, so it passes until the pod has gone.
func (f *front) reviewChecks() []Finding {
	for _, g := range f.groups {
		if !g.Pods && f.policy.Local && g.Check.Protocol == elbtypes.ProtocolEnumTcp && (g.Check.Port == 0 || g.Check.Port == g.NodePort) {
			return []Finding{f.drops("the health check of target group %s is %s, which a node passes until its last pod has gone", g.Group, g.Check).
				WithFix("check HTTP /healthz on the Service's healthCheckNodePort or, where proxy protocol rules that out, set %s to %s", keys.TargetType, lbsync.PodIPs)}
		}
	}
	return nil
}

func (f *front) drops(format string, args ...any) Finding {
	var names []string
	for _, w := range f.workloads {
		names = append(names, w.String())
	}
	return Warning("Service %s would drop connections in a rollout of %s: %s", inspect.Name(f.service), listSome(names), fmt.Sprintf(format, args...))
}
