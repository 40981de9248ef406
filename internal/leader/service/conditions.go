package service

import (
	"context"
	"errors"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

const (
	// patience is how many passes in a row may meet a passing error before a condition says so.
	patience = 2
	// maxMessage keeps a condition within the API's limit.
	maxMessage = 8192
)

var conditions = []string{keys.TargetsSynced, keys.LoadBalancerReady, keys.AcceleratorReady}

type event struct{ kind, reason, message string }

func (p *pass) condition(kind string) *metav1.Condition {
	return meta.FindStatusCondition(p.object.Status.Conditions, kind)
}

func (p *pass) hasCondition(kind string) bool { return p.condition(kind) != nil }

func (p *pass) dropCondition(kind string) {
	meta.RemoveStatusCondition(&p.object.Status.Conditions, kind)
	delete(p.events, kind)
}

// setCondition gives an Event of eventKind, unless that is empty, once the
// change is written. A new leader therefore repeats none.
func (p *pass) setCondition(kind string, status metav1.ConditionStatus, reason, message, eventKind string) {
	if len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage], "") + "…"
	}
	meta.SetStatusCondition(&p.object.Status.Conditions, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: message, ObservedGeneration: p.object.Generation,
	})
	delete(p.events, kind)
	before := meta.FindStatusCondition(p.stored.Status.Conditions, kind)
	if eventKind != "" && (before == nil || before.Reason != reason || before.Message != message) {
		p.events[kind] = event{eventKind, reason, message}
	}
}

// ready turns a condition True.
func (p *pass) ready(kind, reason, message string) {
	p.setCondition(kind, metav1.ConditionTrue, reason, message, v1.EventTypeNormal)
}

// progress turns a condition False while work is under way, with no Event.
func (p *pass) progress(kind, reason, message string) {
	p.setCondition(kind, metav1.ConditionFalse, reason, message, "")
}

// isTransient reports whether trying again may cure err, which is a single error.
func isTransient(err error) bool { return !report.IsRefusal(err) && !awsapi.IsPermanent(err) }

// refusalOf words err for a condition, and reports whether trying again cannot cure all of it.
func refusalOf(err error) (report.Refusal, bool) {
	message, parts := awsapi.Message(err), report.Split(err)
	if refusal, ok := errors.AsType[*report.Refusal](err); ok {
		return report.Refusal{Reason: refusal.Reason, Message: message}, true
	}
	switch {
	case slices.ContainsFunc(parts, awsapi.IsDenied):
		return report.Refusal{Reason: "AccessDenied", Message: message + "; grant what `node-agent iam-policy` prints"}, true
	case slices.ContainsFunc(parts, awsapi.IsPermanent):
		return report.Refusal{Reason: "RefusedByAWS", Message: message}, true
	default:
		return report.Refusal{Reason: string(lbsync.Failing), Message: message + "; the agent keeps trying"}, false
	}
}

// fail reports err, unless it is nil, in a condition. A refusal waits for a
// change or the next resync; any other error is tried again.
func (p *pass) fail(ctx context.Context, kind string, err error) {
	if err == nil || ctx.Err() != nil {
		return
	}
	refusal, final := refusalOf(err)
	if p.preview != nil {
		p.preview.Problems = append(p.preview.Problems, refusal)
		return
	}
	if final {
		p.errors.WithLabelValues(strings.TrimPrefix(kind, keys.Prefix), "refused").Inc()
	}
	if slices.ContainsFunc(report.Split(err), isTransient) {
		p.errors.WithLabelValues(strings.TrimPrefix(kind, keys.Prefix), "transient").Inc()
		klog.FromContext(ctx).Error(err, "Could not sync the Service", "condition", kind)
		p.failed = true
	}
	switch {
	case p.object == nil:
	case kind == keys.TargetsSynced:
		p.memory.targetsErr = err
	case final || p.memory.failures >= patience:
		p.setCondition(kind, metav1.ConditionFalse, refusal.Reason, refusal.Message, v1.EventTypeWarning)
	}
}

// reportTargets sets TargetsSynced: from the last look at the bound groups if
// that went wrong, and otherwise from lbsync.
func (p *pass) reportTargets() {
	const kind = keys.TargetsSynced
	status := p.cfg.Targets.Status(p.name)
	if err := p.memory.targetsErr; err != nil {
		if refusal, final := refusalOf(err); final || p.memory.failures >= patience {
			p.setCondition(kind, metav1.ConditionFalse, refusal.Reason, refusal.Message, v1.EventTypeWarning)
		}
		return
	}
	reason, before := string(status.State), p.condition(kind)
	unchanged := before != nil && before.Reason == reason
	switch status.State {
	case lbsync.Unbound:
		p.dropCondition(kind)
	case lbsync.Pending: // it passes in moments, and a new leader must not make the condition flicker
	case lbsync.Synced:
		p.ready(kind, reason, status.Message)
	case lbsync.OverQuota, lbsync.StrayTargets:
		p.setCondition(kind, metav1.ConditionTrue, reason, status.Message, v1.EventTypeWarning)
	default:
		// The message can count Nodes. It follows them at each resync, so that a
		// node's change does not write to every Service.
		if !unchanged {
			p.setCondition(kind, metav1.ConditionFalse, reason, status.Message, v1.EventTypeWarning)
		} else if p.depth != statusOnly {
			p.progress(kind, reason, status.Message)
		}
	}
}

func (p *pass) warn(warnings ...report.Warning) { p.warnings = append(p.warnings, warnings...) }

// emitWarnings gives each Warning once for as long as it holds.
func (p *pass) emitWarnings(ctx context.Context) {
	before := p.memory.warned
	if before == nil || p.depth == everything && !p.failed {
		p.memory.warned = map[report.Warning]bool{}
	}
	for _, w := range p.warnings {
		if !before[w] && !p.memory.warned[w] {
			p.emit(ctx, event{v1.EventTypeWarning, w.Reason, w.Message})
		}
		p.memory.warned[w] = true
	}
}

func (p *pass) emit(ctx context.Context, e event) {
	klog.FromContext(ctx).Info("Service event", "type", e.kind, "reason", e.reason, "message", e.message)
	p.cfg.Events.Event(p.stored, e.kind, e.reason, e.message)
}
