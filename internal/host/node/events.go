package node

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/report"
)

// Reporter logs what a user should know, and records it as Events on the Node.
// Each loop has its own, as it is not safe for concurrent use.
type Reporter struct {
	self     *Watcher
	recorder record.EventRecorder
	reported []report.Warning
}

// NewReporter returns a Reporter for the Node that self follows.
func NewReporter(self *Watcher, recorder record.EventRecorder) *Reporter {
	return &Reporter{self: self, recorder: recorder}
}

// Warn takes all current warnings, and reports those that the previous call did not have.
func (r *Reporter) Warn(ctx context.Context, warnings []report.Warning) {
	for _, w := range warnings {
		if !slices.Contains(r.reported, w) {
			r.event(ctx, corev1.EventTypeWarning, w.Reason, w.Message)
		}
	}
	r.reported = warnings
}

// Note reports something that is no problem.
func (r *Reporter) Note(ctx context.Context, reason, message string) {
	r.event(ctx, corev1.EventTypeNormal, reason, message)
}

func (r *Reporter) event(ctx context.Context, kind, reason, message string) {
	klog.FromContext(ctx).Info("Event", "type", kind, "reason", reason, "message", message)
	var uid types.UID
	if node := r.self.Node(); node != nil {
		uid = node.UID
	}
	r.recorder.Event(&corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: r.self.Name(), UID: uid}, kind, reason, message)
}
