package report

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// StartEvents returns a recorder that sends the agent's Events until stop is
// called. host is empty for those of the leader.
func StartEvents(ctx context.Context, api corev1.EventsGetter, host string) (_ record.EventRecorder, stop func()) {
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&corev1.EventSinkImpl{Interface: api.Events("")})
	return broadcaster.NewRecorder(scheme.Scheme, v1.EventSource{Component: keys.Component, Host: host}), broadcaster.Shutdown
}
