package nlb

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

const (
	// pollInterval is how often provisioning and health checks are asked about.
	pollInterval = 10 * time.Second
	// firstStall is the first wait for an earlier change to settle; it doubles up to longestStall.
	firstStall   = time.Second
	longestStall = 30 * time.Second
)

// run is one call of Sync, Delete or Plan.
type run struct {
	*Manager
	*memory
	service string
	fill    Fill
	account *survey
	want    *desired // nil in a deletion
	// mayLag is true if the state was read so soon after a write that a difference is no sign of drift.
	mayLag bool

	errs       []error
	warnings   []report.Warning
	awaiting   []string
	stalled    bool
	retryAfter time.Duration
}

func (r *run) names() names { return names{r.Cluster.Name, r.service} }

// finished reports whether every step so far was taken.
func (r *run) finished() bool { return len(r.errs) == 0 && len(r.awaiting) == 0 }

func (r *run) lookAgain(after time.Duration) {
	if after > 0 && (r.retryAfter == 0 || after < r.retryAfter) {
		r.retryAfter = after
	}
}

func (r *run) deleted(kind Kind, name string) {
	r.removed[name] = true
	r.Drift.Forget(string(kind) + " " + name)
}

// errStopped ends a run whose vital step could not be taken. The run holds the reason.
var errStopped = errors.New("stopped")

// converge takes one step at a time and plans again after each, so that every
// step follows from what the earlier ones really did. No step is tried twice.
func (r *run) converge(ctx context.Context, replan func(contested map[drift.Setting]bool) (plan, error)) error {
	contested := map[drift.Setting]bool{}
	judged := map[drift.Setting]bool{}
	tried := map[report.Change]bool{}
	for {
		p, err := replan(contested)
		if err != nil {
			return err
		}
		if r.judge(p.settings, judged, contested) {
			continue
		}
		r.warnings = append(r.warnings, p.warnings...)
		next := slices.IndexFunc(p.steps, func(s step) bool { return s.awaits == "" && !tried[s.change()] })
		if next < 0 {
			for _, s := range p.steps {
				if s.awaits != "" && s.awaits != draining && s.awaits != listenerMoved {
					r.awaiting = append(r.awaiting, s.awaits)
					r.lookAgain(min(pollInterval, r.ResyncPeriod))
				}
			}
			return nil
		}
		tried[p.steps[next].change()] = true
		if ok := r.attempt(ctx, p.steps[next]); !ok && (p.steps[next].vital || r.contradicted || ctx.Err() != nil) {
			return errStopped
		}
	}
}

// judge tells the drift guard of settings, and reports whether it found a new one to leave alone.
func (r *run) judge(settings []setting, judged, contested map[drift.Setting]bool) (more bool) {
	for _, s := range settings {
		switch {
		case s.right:
			if r.Drift.Right(s.Setting, s.want) {
				r.warnings = append(r.warnings, s.Restored())
			}
		case judged[s.Setting] || r.mayLag:
		case !r.Drift.Wrong(s.Setting, s.want):
			contested[s.Setting], more = true, true
			r.warnings = append(r.warnings, s.Contested(s.want))
		}
		judged[s.Setting] = true
	}
	return more
}

// attempt takes a step, and files its failure under the response that it needs.
func (r *run) attempt(ctx context.Context, s step) (ok bool) {
	c := s.change()
	err := s.apply(ctx, r)
	if _, callers := s.action.(fillGroups); callers {
		if err != nil {
			r.fail(err)
		}
		return err == nil
	}
	if c.Op == report.Create {
		r.createdAt = time.Now()
		maps.DeleteFunc(r.removed, func(name string, _ bool) bool { return strings.HasSuffix(c.Resource, " "+name) })
	}
	if err != nil {
		if edit, onRules := s.action.(editRules); onRules && contradicts(err) {
			r.shared.distrust(edit.group)
		}
		r.fail(fmt.Errorf("%s %s: %w", c.Op, c.Resource, err))
		return false
	}
	r.wroteAt = time.Now()
	r.touch(r.service)
	klog.FromContext(ctx).Info("Changed AWS", "op", c.Op, "resource", c.Resource, "detail", c.Detail)
	return true
}

// contradicts reports whether err shows that a write whose reply was lost did take effect.
func contradicts(err error) bool {
	return awsapi.HasCode(err, "InvalidGroup.Duplicate", "InvalidPermission.Duplicate", "InvalidPermission.NotFound", "InvalidSecurityGroupRuleId.NotFound",
		"DuplicateLoadBalancerName", "DuplicateTargetGroupName", "DuplicateListener", "PriorityInUse")
}

func (r *run) fail(err error) {
	for _, single := range report.Split(err) {
		r.classify(single)
	}
}

func (r *run) classify(err error) {
	_, groupIsNew := errors.AsType[newGroupError](err)
	missing := groupIsNew || awsapi.HasCode(err, "InvalidSecurityGroup", "InvalidGroup.NotFound", "LoadBalancerNotFound", "TargetGroupNotFound", "ListenerNotFound", "RuleNotFound")
	switch refusal, refused := errors.AsType[*report.Refusal](err); {
	case errors.Is(err, errStopped):
	case refused:
		r.errs = append(r.errs, refusal)
	case contradicts(err):
		r.contradicted = true
		r.stall("AWS shows the latest changes")
	case missing:
		// Just after a write AWS may not know of it yet. At any other time the state is out of date.
		r.contradicted = time.Since(r.wroteAt) >= settle.Window
		r.stall("AWS shows the latest changes")
		if r.stalls > stallsBeforeError {
			r.errs = append(r.errs, err)
		}
	case awsapi.HasCode(err, "ResourceInUse", "DependencyViolation"):
		r.stall("AWS lets the agent " + awsapi.Message(err))
	case awsapi.IsNotFound(err): // a certificate, a policy, an Elastic IP or a prefix list that the Service names
		r.errs = append(r.errs, report.Refuse("NotFoundInAWS", "%s; correct the annotation that names it", awsapi.Message(err)))
	default:
		r.errs = append(r.errs, err)
	}
}

// stallsBeforeError is how long "not found" passes for AWS's lag: about two minutes.
const stallsBeforeError = 7

func (r *run) stall(until string) {
	r.stalled = true
	r.awaiting = append(r.awaiting, until)
	r.lookAgain(min(firstStall<<min(r.stalls, stallsBeforeError), longestStall, r.ResyncPeriod))
}

// result sums up the run, which err ended; reason is the condition's while there is something to wait for.
func (r *run) result(reason string, err error) (Result, error) {
	if err != nil {
		r.fail(err)
	}
	if r.stalls++; !r.stalled {
		r.stalls = 0
	}
	// Reading back confirms a write, and notices whoever undoes it.
	r.lookAgain(time.Until(r.wroteAt.Add(settle.Window)))
	result := Result{Done: r.finished(), Reason: reason, Warnings: unique(r.warnings), RetryAfter: r.retryAfter}
	if len(r.awaiting) > 0 {
		result.Message = "Waiting until " + strings.Join(unique(r.awaiting), ", and ") + "."
	}
	if r.have != nil && r.have.loadBalancer() != nil {
		lb := r.have.loadBalancer()
		result.ARN, result.Hostname, result.Active = lb.arn, lb.hostname, lb.active()
	}
	return result, errors.Join(r.errs...)
}

// unique keeps the first of each value.
func unique[T comparable](list []T) []T {
	var kept []T
	seen := map[T]bool{}
	for _, v := range list {
		if !seen[v] {
			kept, seen[v] = append(kept, v), true
		}
	}
	return kept
}
