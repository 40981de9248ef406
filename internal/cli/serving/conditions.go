package serving

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/cli/inspect"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/accelerator"
	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/leader/service"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// The reasons of the findings that this package adds to a diagnosis.
const (
	notObserved diagnosis.Reason = "NotObserved"
	noCondition diagnosis.Reason = "NoCondition"
	noHostname  diagnosis.Reason = "NoHostname"
	noLeader    diagnosis.Reason = "NoLeader"
	deleting    diagnosis.Reason = "Deleting"
)

// conditionLinks says which link each condition is about.
var conditionLinks = map[string]diagnosis.Link{
	keys.AcceleratorReady:  diagnosis.AtAccelerator,
	keys.LoadBalancerReady: diagnosis.AtLoadBalancer,
	keys.TargetsSynced:     diagnosis.AtTargets,
	keys.TargetsHealthy:    diagnosis.AtTargets,
}

// reasonLinks places the reasons of TargetsHealthy that are not about the targets.
var reasonLinks = map[diagnosis.Reason]diagnosis.Link{
	diagnosis.AcceleratorUnhealthy: diagnosis.AtAccelerator,
	diagnosis.NoClientAdmitted:     diagnosis.AtLoadBalancer,
	diagnosis.ZoneNotServed:        diagnosis.AtLoadBalancer,
	diagnosis.ZoneWithoutTargets:   diagnosis.AtLoadBalancer,
	diagnosis.NoListener:           diagnosis.AtLoadBalancer,
	diagnosis.NoReadyPod:           diagnosis.AtPods,
	diagnosis.PodsNotOnMembers:     diagnosis.AtPods,
}

var (
	// underWay are the reasons with which a condition is False while the agent works.
	underWay = []string{string(nlb.Provisioning), string(nlb.Updating), string(nlb.Deleting), string(accelerator.Waiting), string(accelerator.Deploying)}
	// remarks are the reasons with which a condition is True, but has something to say.
	remarks = []string{string(lbsync.StrayTargets), string(lbsync.OverQuota), string(diagnosis.Strangers), string(accelerator.Contested)}
)

func ourConditions(s *v1.Service) []metav1.Condition {
	return slices.DeleteFunc(append([]metav1.Condition{}, s.Status.Conditions...), func(c metav1.Condition) bool { return !strings.HasPrefix(c.Type, keys.Prefix) })
}

// findingOf returns what a condition says is wrong, if anything. Observed is left to [outstanding].
func findingOf(s *v1.Service, c metav1.Condition) (_ diagnosis.Finding, found bool) {
	f := diagnosis.Finding{
		Reason: diagnosis.Reason(c.Reason), Severity: diagnosis.Waiting, Link: conditionLinks[c.Type],
		Cause: strings.TrimPrefix(c.Type, keys.Prefix) + ": " + inspect.WithoutServiceName(inspect.Name(s), c.Message),
	}
	if link, placed := reasonLinks[f.Reason]; placed {
		f.Link = link
	}
	switch {
	case c.Status == metav1.ConditionTrue:
		f.Severity = diagnosis.Note
		return f, slices.Contains(remarks, c.Reason)
	case c.Status == metav1.ConditionFalse && !slices.Contains(underWay, c.Reason):
		f.Severity = diagnosis.Broken
	}
	return f, c.Type != keys.Observed
}

// outstanding returns what the agent has yet to write on a Service, and no condition explains.
// explained is true if something else is already known to be broken or under way.
func outstanding(s *v1.Service, asked spec.Spec, explained bool) []diagnosis.Finding {
	waiting := func(reason diagnosis.Reason, cause, fix string) []diagnosis.Finding {
		return []diagnosis.Finding{{Reason: reason, Severity: diagnosis.Waiting, Cause: cause, Fix: fix}}
	}
	// A Service that asks only for an accelerator has no target group of ours, and so no TargetsHealthy.
	last := keys.AcceleratorReady
	if asked.Binds || asked.Provisions {
		last = keys.TargetsHealthy
	}
	// Nor has one that has handed all its ports over.
	if c := meta.FindStatusCondition(s.Status.Conditions, keys.LoadBalancerReady); c != nil && c.Reason == string(nlb.HandedOver) {
		last = keys.LoadBalancerReady
	}
	const askDoctor = "if this lasts, `node-agent doctor` looks for the cause"
	switch {
	case s.DeletionTimestamp != nil:
		return waiting(deleting, "the Service is being deleted", "")
	case !asked.Any() && len(ourConditions(s)) == 0:
		return waiting(notObserved, "no agent has taken the Service", "it has no loadBalancerClass, so the agent needs --claim-unclassed")
	case !service.Observed(s):
		return waiting(notObserved, "the agent has not finished with the latest version of the Service", askDoctor)
	case explained:
		return nil
	case meta.FindStatusCondition(s.Status.Conditions, last) == nil:
		return waiting(noCondition, "the Service has no condition "+last, "its Events say why")
	case asked.OwnsStatus && len(s.Status.LoadBalancer.Ingress) == 0:
		return waiting(noHostname, "the Service's status has no hostname yet", askDoctor)
	}
	return nil
}

// holdsUp reports whether a finding keeps a Service from counting as served.
func holdsUp(f diagnosis.Finding) bool { return f.Severity != diagnosis.Note }
