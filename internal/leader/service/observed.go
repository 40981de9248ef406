package service

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Digest sums up a Service's spec and the annotations that are not the agent's output. A
// Service has no generation, so this is how a reader tells which version the conditions speak of.
func Digest(s *v1.Service) string {
	// Every Service can be encoded, and the keys of a map come out sorted.
	encoded, _ := json.Marshal(struct { //nolint:errchkjson // as said above
		Spec        v1.ServiceSpec    `json:"spec"`
		Annotations map[string]string `json:"annotations,omitempty"`
	}{s.Spec, ownersAnnotations(s)})
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}

func observedMessage(s *v1.Service) string { return "digest " + Digest(s) }

// Observed reports whether the Service's conditions speak of the Service as it is now.
func Observed(s *v1.Service) bool {
	c := meta.FindStatusCondition(s.Status.Conditions, keys.Observed)
	return c != nil && c.Status == metav1.ConditionTrue && c.Message == observedMessage(s) && s.DeletionTimestamp == nil
}

// acknowledge turns Observed False before any call to AWS, so that a new Service has a
// condition at once, and nobody takes the conditions from before an edit for its outcome.
func (s *serviceSync) acknowledge(ctx context.Context) error {
	// A Service that the first release kept has conditions already, and they are as good as ever.
	inherited := s.service.hasConditions() && s.service.condition(keys.Observed) == nil
	if s.gone || s.spec.Released || !s.asks() || inherited || Observed(s.service.stored) {
		return nil
	}
	s.service.setInProgress(keys.Observed, "Pending", "The other conditions do not yet speak of the latest version of this Service")
	return s.service.flush(ctx)
}

// reportOutcome sets TargetsHealthy and, once every condition speaks of this version, Observed.
func (s *serviceSync) reportOutcome() {
	if s.gone || s.spec.Released || !s.asks() {
		s.service.dropCondition(keys.TargetsHealthy)
		s.service.dropCondition(keys.Observed)
		s.controller.signal(s.name, func(state *serviceState) { state.input.service = nil })
		return
	}
	if s.reportHealth() && !s.hidesFailure() && s.cfg.Targets.Status(s.name).State != lbsync.Pending {
		s.service.setCondition(keys.Observed, metav1.ConditionTrue, "Observed", observedMessage(s.service.stored), "")
	}
}

// hidesFailure reports whether the last look at AWS went wrong in a way that no condition shows.
func (s *serviceSync) hidesFailure() bool {
	failures := s.state.awsRetry.Failures // This sync is not counted yet.
	if s.scope != statusOnly {
		return s.failed && failures < quietFailures
	}
	return s.failed || failures > 0 && failures <= quietFailures || s.state.writeRetry.Failures > 0
}
