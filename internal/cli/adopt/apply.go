package adopt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dualstack-agent/node-agent/internal/cli/inspect"
	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/service"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// State is how far one Service has come.
type State string

// The states.
const (
	Adopted State = "adopted"
	// Pending Services have the annotation, and the leader goes on with them after the command has ended.
	Pending State = "pending"
	// Skipped Services were not named, and cannot or must not be adopted.
	Skipped State = "skipped"
	Failed  State = "failed"
)

const waitingForLeader = "waiting for the leader"

// Outcome is what became of one Service.
type Outcome struct {
	Service  string `json:"service"`
	State    State  `json:"state"`
	Hostname string `json:"hostname,omitempty"`
	// Message says why the Service is not adopted.
	Message string `json:"message,omitempty"`

	name types.NamespacedName
}

// Result is what `node-agent adopt --apply` prints.
type Result struct {
	Services []Outcome `json:"services"`
}

// Apply annotates the Services that can be adopted, and waits until the leader has them or timeout has
// passed. It tells progress of each change. All state is on the Services, so it can be run again at any time.
func Apply(ctx context.Context, c *inspect.Cluster, selection Selection, timeout time.Duration, progress func(Outcome)) (Result, error) {
	result := Result{Services: []Outcome{}}
	if leader, err := c.Leader(ctx); err != nil {
		return result, err
	} else if !leader.Alive {
		return result, errors.New("no agent leads, so nothing was annotated: install the agent first, or run `node-agent doctor` if it is installed")
	}
	audit, err := Audit(ctx, c, selection)
	if err != nil {
		return result, err
	}
	for _, s := range audit.Services {
		if o, concerned := request(ctx, c, s, len(selection.Names) > 0); concerned {
			result.Services = append(result.Services, o)
			progress(o)
		}
	}
	deadline := time.Now().Add(timeout)
	for result.follow(ctx, c, progress); result.count(Pending) > 0 && time.Now().Before(deadline) && wake.After(ctx, time.Second); {
		result.follow(ctx, c, progress)
	}
	return result, nil
}

// request asks for one Service's adoption. A Service that the agent made is none of its concern, unless it was named.
func request(ctx context.Context, c *inspect.Cluster, s Service, named bool) (_ Outcome, concerned bool) {
	o := Outcome{Service: s.Name, State: Pending, Hostname: s.Hostname, Message: waitingForLeader, name: nameOf(s.object)}
	asked := s.object.Annotations[keys.Adopt] == "true"
	switch released := spec.Parse(s.object, spec.Options{}).Released; {
	case s.Verdict == Ours && !s.ofPeer && !asked:
		o.State, o.Message = Skipped, "it is the agent's already"
		return o, named
	case s.Verdict == Unjudged, s.Verdict == Refused && named:
		o.State, o.Message = Failed, s.blocked()
	case s.Verdict == Refused:
		o.State, o.Message = Skipped, s.blocked()
	case released && !named:
		o.State, o.Message = Skipped, "it was released; name it to adopt it again"
	case asked && !released:
	case s.Hostname == "" && !named:
		o.State, o.Message = Skipped, "it has no NLB; name it to have the agent make one"
	default:
		// The UID keeps the request from a Service that has taken the place of the audited one.
		patch := fmt.Appendf(nil, `{"metadata": {"uid": %q, "annotations": {%q: "true", %q: null}}}`, s.object.UID, keys.Adopt, keys.Managed)
		_, err := c.Kube.CoreV1().Services(o.name.Namespace).Patch(ctx, o.name.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "node-agent-adopt"})
		if err != nil {
			o.State, o.Message = Failed, "cannot annotate it: "+err.Error()
		}
	}
	return o, true
}

// follow reads each Service that is pending once.
func (r Result) follow(ctx context.Context, c *inspect.Cluster, progress func(Outcome)) {
	for i, o := range r.Services {
		if o.State != Pending {
			continue
		}
		s, err := c.Kube.CoreV1().Services(o.name.Namespace).Get(ctx, o.name.Name, metav1.GetOptions{})
		switch {
		case ctx.Err() != nil:
			return
		case apierrors.IsNotFound(err):
			o.State, o.Message = Failed, "it has been deleted"
		case err != nil:
			o.Message = "cannot read it: " + err.Error()
		default:
			o.State, o.Message = stateOf(s)
		}
		if o != r.Services[i] {
			r.Services[i] = o
			progress(o)
		}
	}
}

// stateOf does not ask for healthy targets, since adoption changes none, and a Service may have no pod.
func stateOf(s *v1.Service) (State, string) {
	switch ready := meta.FindStatusCondition(s.Status.Conditions, keys.LoadBalancerReady); {
	case s.DeletionTimestamp != nil:
		return Failed, "it is being deleted"
	case s.Annotations[keys.Adopt] == "":
		return Failed, "its annotation " + keys.Adopt + " has been removed; if it is applied from Git, add the annotation there"
	case ready != nil && ready.Status != metav1.ConditionTrue:
		return Pending, inspect.WithoutServiceName(inspect.Name(s), ready.Message)
	case ready == nil || !service.Observed(s):
		return Pending, waitingForLeader
	}
	return Adopted, ""
}

func (r Result) count(states ...State) (n int) {
	for _, o := range r.Services {
		if slices.Contains(states, o.State) {
			n++
		}
	}
	return n
}

// Err is nil if every Service that was to be adopted has been.
func (r Result) Err() error {
	if n := r.count(Pending, Failed); n > 0 {
		return fmt.Errorf("%s not adopted; the leader goes on with any that is pending, and this command can be run again", terminal.Count(n, "Service"))
	}
	return nil
}

func (o Outcome) String() string {
	if o.State == Adopted {
		return o.Service + ": adopted, at " + o.Hostname
	}
	return fmt.Sprintf("%s: %s: %s", o.Service, o.State, o.Message)
}

// Print adds the result to a page.
func (r Result) Print(page *terminal.Page) {
	for _, o := range r.Services {
		page.Line("%s", o)
	}
	page.Gap()
	page.Line("%s adopted, %d pending, %d skipped, %d failed.", terminal.Count(r.count(Adopted), "Service"), r.count(Pending), r.count(Skipped), r.count(Failed))
	if r.count(Adopted, Pending) > 0 {
		page.Line(`If their manifests are applied from Git, add %s: "true" there too.`, keys.Adopt)
	}
}
