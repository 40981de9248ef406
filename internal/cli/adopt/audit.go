// Package adopt is the operator's side of adoption: an audit of what the cloud controller manager (CCM)
// and the AWS Load Balancer Controller (LBC) do for a cluster, and the request that the leader take over.
// Whether one Service can be adopted is for the leader's own code to say.
package adopt

import (
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/dualstack-agent/node-agent/internal/cli/inspect"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/service"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// Report is what `node-agent adopt` prints.
type Report struct {
	Cluster  keys.Cluster `json:"cluster"`
	Services []Service    `json:"services"`
	Webhooks []Webhook    `json:"webhooks"`
	// Losses are of the whole cluster, whichever Services were asked about.
	Losses []Loss `json:"losses"`
	// Unread holds the reads that failed, and so may hide a webhook or a loss.
	Unread []string `json:"unread,omitempty"`
}

// Owner is who keeps a Service's load balancer.
type Owner string

// The owners.
const (
	CCM           = Owner(keys.CCM)
	LBC           = Owner(keys.LBC)
	Agent   Owner = keys.Component
	Unknown Owner = "unknown"
)

// Verdict says whether a Service can be adopted.
type Verdict string

// The verdicts.
const (
	// Ready Services need only the annotation.
	Ready Verdict = "ready"
	// Waiting Services can be adopted once their controller has let go.
	Waiting Verdict = "waiting"
	Refused Verdict = "refused"
	// Ours Services have an NLB that the agent has adopted or made.
	Ours Verdict = "ours"
	// Unjudged Services are those whose NLB could not be read.
	Unjudged Verdict = "unknown"
)

// Service is the audit of one LoadBalancer Service.
type Service struct {
	Name     string  `json:"name"`
	Owner    Owner   `json:"owner"`
	Verdict  Verdict `json:"verdict"`
	Hostname string  `json:"hostname,omitempty"`
	// Blocker is what is in the way, with the way round.
	Blocker *report.Refusal `json:"blocker,omitempty"`
	// Kept are the live values that stay, although the agent's default differs.
	Kept []string `json:"kept,omitempty"`
	// Dormant are the annotations and fields that stay without effect until they are edited.
	Dormant []string `json:"dormant,omitempty"`
	// Changes are the writes to AWS that the adoption makes.
	Changes []report.Change `json:"changes,omitempty"`

	object *v1.Service
	// ofPeer is true if a peer made its NLB, whoever has that now.
	ofPeer bool
}

// Selection says which Services are meant: those named, or else all of a namespace, or else all.
type Selection struct {
	Names     []types.NamespacedName
	Namespace string
}

func (s Selection) has(service *v1.Service) bool {
	if len(s.Names) > 0 {
		return slices.Contains(s.Names, nameOf(service))
	}
	return s.Namespace == "" || s.Namespace == service.Namespace
}

func (s Selection) check(c *inspect.Cluster) error {
	for _, name := range s.Names {
		switch found := c.Service(name.String()); {
		case found == nil:
			return fmt.Errorf("there is no Service %s in the namespace %s: name another with -n, or as namespace/name", name.Name, name.Namespace)
		case found.Spec.Type != v1.ServiceTypeLoadBalancer:
			return fmt.Errorf("the Service %s is of type %s, and so has no load balancer to adopt", name, found.Spec.Type)
		}
	}
	if s.Namespace != "" && !slices.ContainsFunc(c.Services, func(service v1.Service) bool { return service.Namespace == s.Namespace }) {
		return fmt.Errorf("there is no Service in the namespace %s: correct -n", s.Namespace)
	}
	return nil
}

// Audit only reads, and needs no agent to be installed.
func Audit(ctx context.Context, c *inspect.Cluster, selection Selection) (Report, error) {
	r := Report{Services: []Service{}, Webhooks: []Webhook{}, Losses: []Loss{}}
	if err := selection.check(c); err != nil {
		return r, err
	}
	cluster, audits, err := c.Audit(ctx)
	if err != nil {
		return r, err
	}
	r.Cluster = cluster
	var all []Service
	for i := range c.Services {
		if audit, audited := audits[nameOf(&c.Services[i])]; audited {
			all = append(all, judge(&c.Services[i], audit))
		}
	}
	r.findWebhooks(ctx, c.Kube)
	r.findLosses(ctx, c, all)
	r.Services = append(r.Services, slices.DeleteFunc(all, func(s Service) bool { return !selection.has(s.object) })...)
	return r, nil
}

func judge(object *v1.Service, audit service.Audit) Service {
	// A Service of the agent's class is the agent's even if it only binds groups, or has no NLB yet.
	audit.Ours = audit.Ours || audit.Peer == "" && ptr.Deref(object.Spec.LoadBalancerClass, "") == keys.LoadBalancerClass
	s := Service{Name: inspect.Name(object), Owner: ownerOf(object, audit), Hostname: audit.Hostname, object: object, ofPeer: audit.Peer != ""}
	if ingress := object.Status.LoadBalancer.Ingress; s.Hostname == "" && len(ingress) > 0 {
		s.Hostname = ingress[0].Hostname
	}
	switch {
	case audit.Ours:
		s.Verdict, s.Blocker = Ours, audit.Waits
	case audit.Refused != nil && audit.Failed:
		s.Verdict, s.Blocker = Unjudged, audit.Refused
	case audit.Refused != nil:
		s.Verdict, s.Blocker = Refused, audit.Refused
	case audit.Waits != nil:
		s.Verdict, s.Blocker = Waiting, audit.Waits
	default:
		s.Verdict = Ready
	}
	if s.Verdict == Ready || s.Verdict == Waiting {
		s.Kept, s.Dormant, s.Changes = audit.Kept, audit.Dormant, audit.Changes
	}
	return s
}

// blocked returns the Blocker's message as it reads after the Service's name and its verdict.
func (s Service) blocked() string {
	return strings.TrimPrefix(inspect.WithoutServiceName(s.Name, s.Blocker.Message), "Service "+s.Name+" cannot be adopted, and stays as it is: ")
}

// Err is nil if every Service could be judged.
func (r Report) Err() error {
	if i := slices.IndexFunc(r.Services, func(s Service) bool { return s.Verdict == Unjudged }); i >= 0 {
		return fmt.Errorf("the audit is incomplete, since AWS could not be asked about Service %s", r.Services[i].Name)
	}
	return nil
}

// ownerOf goes by an NLB's tags, and by the finalizers for any other load balancer.
func ownerOf(object *v1.Service, audit service.Audit) Owner {
	switch {
	case audit.Ours:
		return Agent
	case audit.Peer != "":
		return Owner(audit.Peer)
	case slices.Contains(object.Finalizers, keys.LBC.Finalizer()):
		return LBC
	case slices.Contains(object.Finalizers, keys.CCM.Finalizer()):
		return CCM
	}
	return Unknown
}

func nameOf(s *v1.Service) types.NamespacedName {
	return types.NamespacedName{Namespace: s.Namespace, Name: s.Name}
}

// unread notes a read that failed, and reports whether it did.
func (r *Report) unread(what string, err error) bool {
	if err != nil {
		r.Unread = append(r.Unread, what+": "+err.Error())
	}
	return err != nil
}
