package diagnosis

import (
	"cmp"
	"slices"

	"al.essio.dev/pkg/shellescape"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
)

// Diagnose follows each of the Service's routes from the clients to the pods.
func Diagnose(p Path) Diagnosis {
	e := &examination{Path: p, podNodes: sets.New(p.Targets.PodNodes...)}
	var routes []*route
	for _, g := range p.Targets.Groups {
		if r := e.newRoute(g); r != nil {
			routes = append(routes, r)
		}
	}
	if len(routes) == 0 {
		return Diagnosis{}
	}
	slices.SortFunc(routes, func(a, b *route) int {
		return cmp.Or(cmp.Compare(a.Port.Number, b.Port.Number), cmp.Compare(a.Family, b.Family), cmp.Compare(a.Group, b.Group))
	})

	if e.noReadyPod() {
		e.add(Finding{Reason: NoReadyPod, Severity: Broken, Link: AtPods, Cause: "the Service has no ready pod", Fix: e.howToSeePods()})
	}
	for _, r := range routes {
		r.siblings = slices.DeleteFunc(slices.Clone(routes), func(o *route) bool { return o == r || !r.sharesPort(o) })
		r.examine()
	}
	for _, r := range routes {
		e.result.Routes = append(e.result.Routes, r.Route)
	}
	// An accelerator finds an NLB unhealthy if any of its groups is, so that is a cause only if nothing else is.
	// https://docs.aws.amazon.com/global-accelerator/latest/dg/about-endpoint-groups-health-check-options.html
	if p.AcceleratorUnhealthy && !slices.ContainsFunc(e.result.Findings, func(f Finding) bool { return f.Severity != Note }) {
		e.add(Finding{
			Reason: AcceleratorUnhealthy, Severity: waitingIf(p.JustChanged || e.checksLag(AcceleratorUnhealthy)), Link: AtAccelerator,
			Cause: "the accelerator finds the NLB unhealthy, as it does when any target group of the NLB has no healthy target",
			Fix:   "look for a listener of the NLB that is not this Service's, and mend or delete it",
		})
	}
	if p.Err != nil {
		e.add(Finding{
			Reason: PartlyChecked, Severity: Note, Link: AtLoadBalancer,
			Cause: "listeners and security groups were not all checked: " + awsapi.Message(p.Err), Fix: "if rights are missing, grant the reads that `node-agent iam-policy` prints",
		})
	}
	worstFirst := []Severity{Broken, Waiting, Note}
	slices.SortStableFunc(e.result.Findings, func(a, b Finding) int {
		return slices.Index(worstFirst, a.Severity) - slices.Index(worstFirst, b.Severity)
	})
	return e.result
}

// examination is one run of [Diagnose].
type examination struct {
	Path
	podNodes sets.Set[string]
	result   Diagnosis
}

// add drops a finding that another group of the same port has given already.
func (e *examination) add(f Finding) {
	if !slices.ContainsFunc(e.result.Findings, func(o Finding) bool { return o.String() == f.String() }) {
		e.result.Findings = append(e.result.Findings, f)
	}
}

// ask returns a detail, or notes that the Path lacks it.
func (e *examination) ask(about Topic, arn string) (_ Answer, known bool) {
	q := Question{about, arn}
	answer, known := e.Details.Read[q]
	if !known && !slices.Contains(e.result.Questions, q) {
		e.result.Questions = append(e.result.Questions, q)
	}
	return answer, known
}

// attribute returns "" for one that is not known.
func (e *examination) attribute(about Topic, arn, key string) string {
	answer, _ := e.ask(about, arn)
	return answer.Attributes[key]
}

func (e *examination) noReadyPod() bool { return e.Targets.PodsKnown && !e.Targets.ReadyPods }

// onlyPodNodesServe is true if a node without a pod drops the Service's traffic, and the pods are known.
func (e *examination) onlyPodNodesServe() bool {
	return e.Service.Spec.ExternalTrafficPolicy == v1.ServiceExternalTrafficPolicyLocal && e.Targets.PodsKnown
}

func (e *examination) howToSeePods() string {
	if selector := e.Service.Spec.Selector; len(selector) > 0 {
		return "see why with: " + shellescape.QuoteCommand([]string{"kubectl", "get", "pods", "-n", e.Service.Namespace, "-l", labels.FormatLabels(selector)})
	}
	return "it has no selector, so give its EndpointSlices a ready endpoint"
}

// checksLag reports whether failed checks may be left over from something else than the fault suspected.
func (e *examination) checksLag(suspected Reason) bool {
	return e.JustMended && e.LastFault != suspected
}

func waitingIf(tooSoon bool) Severity {
	if tooSoon {
		return Waiting
	}
	return Broken
}
