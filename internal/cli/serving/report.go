// Package serving says whether clients can reach one Service, for the commands
// status SERVICE, wait and doctor. It writes nothing.
package serving

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	discovery "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/cli/inspect"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// State sums up a [Report].
type State string

// The states.
const (
	Serving State = "serving"
	Waiting State = "waiting"
	Broken  State = "broken"
)

// Report is what `node-agent status SERVICE` prints.
type Report struct {
	Service string `json:"service"`
	State   State  `json:"state"`
	// Hostname is the one in the Service's status, and Accelerator the DNS name of its accelerator.
	Hostname    string `json:"hostname,omitempty"`
	Accelerator string `json:"accelerator,omitempty"`
	// Routes is empty if the Service has no target group, or AWS was not asked.
	Routes []diagnosis.Route `json:"routes"`
	// Pods is nil if the EndpointSlices could not be read.
	Pods *Pods `json:"pods,omitempty"`
	// Findings has the worst first. One with no link is about the whole Service.
	Findings   []diagnosis.Finding `json:"findings"`
	Notes      []string            `json:"notes,omitempty"`
	Conditions []metav1.Condition  `json:"conditions"`
	// Missing says what could not be read, and why.
	Missing []string `json:"missing,omitempty"`

	ports []v1.ServicePort
}

// Pods counts a Service's endpoints.
type Pods struct {
	Ready int `json:"ready"`
	Total int `json:"total"`
}

// Inspector reports on a Service with whatever rights its user has.
type Inspector struct {
	Kube kubernetes.Interface
	// Namespace is the agent's.
	Namespace string
	Settings  inspect.Settings
	// SettingsErr is why the installed agent's flags could not be read.
	SettingsErr error
}

// Report fails only for a Service that is not the agent's. What it cannot read, it lists as missing.
func (in Inspector) Report(ctx context.Context, s *v1.Service) (Report, error) {
	options := in.Settings.Options.Options
	options.ClaimUnclassed = options.ClaimUnclassed || in.SettingsErr != nil && wasClaimed(s)
	asked := spec.Parse(s, options)
	if !asked.Any() && asked.Refused == nil && !slices.Contains(s.Finalizers, keys.Finalizer) {
		return Report{}, notOurs(s, asked)
	}
	r := Report{
		Service: inspect.Name(s), Hostname: hostnameOf(s), Accelerator: s.Annotations[keys.AcceleratorDNSName],
		Conditions: ourConditions(s), ports: s.Spec.Ports,
	}

	var err error
	if r.Pods, err = countPods(ctx, in.Kube, s); err != nil {
		r.missing("the pods", err)
	}
	var live map[string]diagnosis.Diagnosis
	cluster, err := inspect.Open(ctx, in.Kube, in.Namespace, in.Settings)
	if err == nil {
		live, err = cluster.Diagnose(ctx, []*v1.Service{s})
	}
	if err != nil {
		r.missing("the path in AWS, so this goes by the Service's conditions", err)
	} else if in.SettingsErr != nil {
		r.missing("the installed agent's flags, so only this command's count", in.SettingsErr)
	}
	notes := asked.Notes()
	if asked.Adopts || asked.Shares.Shared() { // What such a Service means depends on its NLB.
		notes = live[r.Service].Notes
	}
	for _, note := range notes {
		r.Notes = append(r.Notes, inspect.WithoutServiceName(r.Service, note))
	}
	r.Routes = append([]diagnosis.Route{}, live[r.Service].Routes...)
	r.Findings = Findings(s, live[r.Service])
	if cluster != nil {
		r.checkLeader(ctx, cluster)
	}
	r.Findings = append(r.Findings, outstanding(s, asked, slices.ContainsFunc(r.Findings, holdsUp))...)
	r.conclude()
	return r, nil
}

// Findings adds to a live diagnosis what only the Service's conditions say, such as a refusal.
func Findings(s *v1.Service, live diagnosis.Diagnosis) []diagnosis.Finding {
	has := func(reason diagnosis.Reason) bool {
		return slices.ContainsFunc(live.Findings, func(f diagnosis.Finding) bool { return f.Reason == reason })
	}
	complete := len(live.Routes) > 0 && !has(diagnosis.PartlyChecked) && !has(diagnosis.HealthUnreadable)
	findings := append([]diagnosis.Finding{}, live.Findings...)
	for _, c := range ourConditions(s) {
		f, found := findingOf(s, c)
		// TargetsHealthy is an older copy of the diagnosis. But the accelerator is read only if our flags and rights allow.
		outdated := c.Type == keys.TargetsHealthy && complete && f.Reason != diagnosis.AcceleratorUnhealthy
		repeated := has(f.Reason) || isAboutStrangers(f) && slices.ContainsFunc(findings, isAboutStrangers)
		if found && !outdated && !repeated {
			findings = append(findings, f)
		}
	}
	return findings
}

func isAboutStrangers(f diagnosis.Finding) bool {
	return f.Reason == diagnosis.Strangers || f.Reason == diagnosis.Reason(lbsync.StrayTargets)
}

func (r *Report) missing(what string, err error) {
	r.Missing = append(r.Missing, what+": "+awsapi.Message(err))
}

func (r *Report) checkLeader(ctx context.Context, cluster *inspect.Cluster) {
	if leader, err := cluster.Leader(ctx); err != nil {
		r.missing("whether an agent leads", err)
	} else if !leader.Alive {
		f := diagnosis.Finding{
			Reason: noLeader, Severity: diagnosis.Note,
			Cause: "no agent leads, so the targets and the conditions are not kept up to date", Fix: "`node-agent doctor` looks for the cause",
		}
		if len(r.Routes) == 0 { // There is nothing to go by but those conditions.
			f.Severity = diagnosis.Waiting
		}
		r.Findings = append(r.Findings, f)
	}
}

// conclude sorts the findings and sets the state.
func (r *Report) conclude() {
	saysNoPod := slices.ContainsFunc(r.Findings, func(f diagnosis.Finding) bool { return f.Link == diagnosis.AtPods })
	if len(r.Routes) == 0 && r.Pods != nil && r.Pods.Ready == 0 && !saysNoPod {
		r.Findings = append(r.Findings, diagnosis.Finding{
			Reason: diagnosis.NoReadyPod, Severity: diagnosis.Broken, Link: diagnosis.AtPods,
			Cause: "the Service has no ready pod", Fix: "check its selector, and the pods' readiness probes",
		})
	}
	worstFirst := []diagnosis.Severity{diagnosis.Broken, diagnosis.Waiting, diagnosis.Note}
	slices.SortStableFunc(r.Findings, func(a, b diagnosis.Finding) int {
		return slices.Index(worstFirst, a.Severity) - slices.Index(worstFirst, b.Severity)
	})
	switch (diagnosis.Diagnosis{Findings: r.Findings}).Worst().Severity {
	case diagnosis.Broken:
		r.State = Broken
	case diagnosis.Waiting:
		r.State = Waiting
	default:
		r.State = Serving
	}
}

func hostnameOf(s *v1.Service) string {
	if ingress := s.Status.LoadBalancer.Ingress; len(ingress) > 0 {
		return cmp.Or(ingress[0].Hostname, ingress[0].IP)
	}
	return ""
}

// wasClaimed stands in for --claim-unclassed where the agent's flags are not known.
func wasClaimed(s *v1.Service) bool {
	return slices.ContainsFunc(s.Status.Conditions, func(c metav1.Condition) bool { return c.Type == keys.LoadBalancerReady })
}

// countPods goes by the family that has the most, since a dual-stack pod is in the slices of both.
func countPods(ctx context.Context, kube kubernetes.Interface, s *v1.Service) (*Pods, error) {
	list, err := kube.DiscoveryV1().EndpointSlices(s.Namespace).List(ctx, metav1.ListOptions{LabelSelector: discovery.LabelServiceName + "=" + s.Name})
	if err != nil {
		return nil, fmt.Errorf("list the EndpointSlices: %w", err)
	}
	var most Pods
	byFamily := map[discovery.AddressType]Pods{}
	for _, slice := range list.Items {
		pods := byFamily[slice.AddressType]
		for _, endpoint := range slice.Endpoints {
			if pods.Total++; ptr.Deref(endpoint.Conditions.Ready, true) {
				pods.Ready++
			}
		}
		byFamily[slice.AddressType], most = pods, Pods{max(most.Ready, pods.Ready), max(most.Total, pods.Total)}
	}
	return &most, nil
}
