package service

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
)

// recovering is the reason of an Unknown that follows a False, so that any leader knows that a recovery is still to be told.
const recovering = "Recovering"

// reportHealth hands the diagnosis what this sync did, and publishes its last verdict. It
// reports whether that verdict knows of all that was done.
func (s *serviceSync) reportHealth() (current bool) {
	var last verdict
	s.controller.signal(s.name, func(state *serviceState) {
		if s.scope != statusOnly {
			state.input.update(s)
		}
		last, current = state.verdict, state.verdict.changes == state.input.changes
	})
	if !current || s.scope != statusOnly && s.spec.Accelerates {
		s.controller.toDiagnose.Add(s.name)
	}
	s.awaitsAccelerator = last.Worst().Reason == diagnosis.AcceleratorUnhealthy
	bound, _ := s.cfg.Targets.Bound(s.name)
	switch {
	case len(bound.Bindings) == 0, current && len(last.Routes) == 0:
		s.service.dropCondition(keys.TargetsHealthy)
	case current && last.changes > 0:
		s.publishHealth(last.Diagnosis)
	case s.service.condition(keys.TargetsHealthy) == nil:
		s.service.setCondition(keys.TargetsHealthy, metav1.ConditionUnknown, string(diagnosis.Starting), "Health checks are starting", "")
	}
	return current
}

func (in *healthInput) update(s *serviceSync) {
	wrote := len(s.result.Changes) > 0
	if wrote {
		in.changedAt = time.Now()
	}
	// A new leader has no reason to distrust the look at the account that it shares among its Services.
	if wrote || in.service != nil && edited(in.service, s.service.stored) {
		in.actedAt = time.Now()
	}
	if in.service == nil {
		in.firstAt = time.Now()
	}
	if wrote || in.service == nil || edited(in.service, s.service.stored) {
		in.changes++
	}
	if in.service, in.nlb = s.service.stored, s.spec.NLB; s.scope == everything {
		// A sync that failed may not have read the accelerator.
		in.acceleratorUnhealthy = s.acceleratorUnhealthy || s.failed && in.acceleratorUnhealthy
	}
}

// publishHealth sets TargetsHealthy. It has one Event for a fall, and one for the recovery.
func (s *serviceSync) publishHealth(d diagnosis.Diagnosis) {
	const kind = keys.TargetsHealthy
	before := *cmp.Or(s.service.condition(kind), &metav1.Condition{})
	wasDown := before.Status == metav1.ConditionFalse || before.Reason == recovering
	status, worst := d.Status(), d.Worst()
	reason, message, event := string(worst.Reason), worst.String(), ""
	switch status {
	case metav1.ConditionFalse:
		if !wasDown {
			event = v1.EventTypeWarning
		}
	case metav1.ConditionUnknown:
		if wasDown {
			reason = recovering
		}
		if before.Reason == reason && worst.Reason == diagnosis.Starting {
			return // Its steps are not worth a write each.
		}
	default:
		if wasDown {
			event = v1.EventTypeNormal
		}
		reason, message = healthyMessage(d)
		// Counts that merely move write nothing.
		_, notesBefore, _ := strings.Cut(before.Message, notesFollow)
		if _, notes, _ := strings.Cut(message, notesFollow); before.Status == status && notesBefore == notes {
			return
		}
	}
	s.service.setCondition(kind, status, reason, message, event)
}

const notesFollow = "; note: "

// healthyMessage is one short line, unless there are strangers to remove.
func healthyMessage(d diagnosis.Diagnosis) (reason, message string) {
	var healthy, expected int
	for _, r := range d.Routes {
		healthy += r.Targets.Healthy
		expected += r.Targets.Healthy + r.Targets.Unhealthy + r.Targets.Initial
	}
	message = fmt.Sprintf("Every port has a healthy target (%d of %d targets when this was written)", healthy, expected)
	if at := slices.IndexFunc(d.Findings, func(f diagnosis.Finding) bool { return f.Reason == diagnosis.Strangers }); at >= 0 {
		return string(diagnosis.Strangers), message + notesFollow + d.Findings[at].String()
	}
	if len(d.Findings) > 0 {
		message += notesFollow + "see node-agent status about " + string(d.Worst().Reason)
	}
	return string(d.Worst().Reason), message
}
