package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

const accessDenied = "AccessDenied"

// isTransient reports whether trying again may cure err, which is a single error.
func isTransient(err error) bool { return !report.IsRefusal(err) && !awsapi.IsPermanent(err) }

// refusalOf words err for a condition, and reports whether trying again cannot cure all of it.
func refusalOf(err error) (_ report.Refusal, permanent bool) {
	message, parts := awsapi.Message(err), report.Split(err)
	switch refusal, refused := errors.AsType[*report.Refusal](err); {
	case refused:
		return report.Refusal{Reason: refusal.Reason, Message: message}, true
	case slices.ContainsFunc(parts, awsapi.IsDenied):
		return report.Refusal{Reason: accessDenied, Message: message + "; grant what `node-agent iam-policy` prints"}, true
	case slices.ContainsFunc(parts, awsapi.IsPermanent):
		return report.Refusal{Reason: "RefusedByAWS", Message: message}, true
	default:
		return report.Refusal{Reason: string(lbsync.Failing), Message: message + "; the agent keeps trying"}, false
	}
}

// collect takes in what a run of the engine found, apart from its errors.
func (s *serviceSync) collect(r reconcile.Result) {
	s.result.Changes = append(s.result.Changes, r.Changes...)
	s.result.Warn(r.Warnings...)
	s.result.RetryWithin(r.RetryAfter)
}

func (s *serviceSync) warn(reason, format string, args ...any) {
	s.result.Warn(report.Warn(reason, format, args...))
}

// fail reports err, unless it is nil, in a condition. A refusal waits for a
// change or the next resync; any other error is tried again.
func (s *serviceSync) fail(ctx context.Context, condition string, err error) {
	if err == nil || ctx.Err() != nil {
		return
	}
	refusal, permanent := refusalOf(err)
	s.problems = append(s.problems, refusal)
	label := strings.TrimPrefix(condition, keys.Prefix)
	if permanent {
		s.controller.errors.WithLabelValues(label, "refused").Inc()
	}
	if slices.ContainsFunc(report.Split(err), isTransient) {
		s.controller.errors.WithLabelValues(label, "transient").Inc()
		klog.FromContext(ctx).Error(err, "Could not sync the Service", "condition", condition)
		s.failed = true
	}
	if condition == keys.TargetsSynced {
		s.state.targetsErr = err // [serviceSync.reportTargets] sets that condition
	} else {
		s.showError(condition, err)
	}
}

// quietFailures is how many syncs a transient error must outlast before a condition shows it.
const quietFailures = 2

// showError turns a condition False, unless err may yet pass unnoticed.
func (s *serviceSync) showError(condition string, err error) {
	if refusal, permanent := refusalOf(err); permanent || s.state.awsRetry.Failures >= quietFailures {
		s.service.setCondition(condition, metav1.ConditionFalse, refusal.Reason, refusal.Message, v1.EventTypeWarning)
	}
}

// reportTargets sets TargetsSynced: from the last look at the bound groups if
// that went wrong, and otherwise from lbsync.
func (s *serviceSync) reportTargets() {
	const kind = keys.TargetsSynced
	if err := s.state.targetsErr; err != nil {
		s.showError(kind, err)
		return
	}
	status := s.cfg.Targets.Status(s.name)
	reason, before := string(status.State), s.service.condition(kind)
	switch status.State {
	case lbsync.Unbound:
		s.service.dropCondition(kind)
	case lbsync.Pending: // it passes in moments, and a new leader must not make the condition flicker
	case lbsync.Synced:
		s.service.setReady(kind, reason, status.Message)
	case lbsync.OverQuota, lbsync.StrayTargets:
		s.service.setCondition(kind, metav1.ConditionTrue, reason, status.Message, v1.EventTypeWarning)
	default:
		// The message can count Nodes. It follows them at each resync, so that a
		// node's change does not write to every Service.
		if before == nil || before.Reason != reason {
			s.service.setCondition(kind, metav1.ConditionFalse, reason, status.Message, v1.EventTypeWarning)
		} else if s.scope != statusOnly {
			s.service.setInProgress(kind, reason, status.Message)
		}
	}
}

// emitWarnings gives each Warning one Event for as long as it holds. Only a sync
// that has seen everything can tell that one no longer does.
func (s *serviceSync) emitWarnings(ctx context.Context) {
	for _, w := range s.result.Warnings {
		if !s.state.warned.Has(w) {
			s.controller.emit(ctx, s.service.stored, event{v1.EventTypeWarning, w.Reason, w.Message})
		}
	}
	if s.scope == everything && !s.failed {
		s.state.warned = nil
	}
	s.state.warned = s.state.warned.Union(sets.New(s.result.Warnings...))
}

// explainForeignARN adds the cause to err if it is about one of arns, from the annotation
// key, that is in another region or account. AWS only calls such an ARN invalid or not found.
func (s *serviceSync) explainForeignARN(ctx context.Context, err error, key string, arns []string) error {
	for _, text := range arns {
		parsed, malformed := arn.Parse(text)
		if err == nil || malformed != nil || !strings.Contains(err.Error(), text) {
			continue
		}
		kind, theirs, ours := "region", parsed.Region, s.cfg.AWS.Region
		if theirs == ours || theirs == "" { // IAM's certificates have no region
			account, unknown := s.cfg.AWS.Account(ctx)
			if unknown != nil {
				return err
			}
			kind, theirs, ours = "account", parsed.AccountID, account
		}
		if theirs != ours {
			return fmt.Errorf("an ARN in %s is in the %s %s, but the agent works in %s and AWS lets it use no other's; name one of this %[2]s: %[5]w",
				key, kind, theirs, ours, err)
		}
	}
	return err
}
