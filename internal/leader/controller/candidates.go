package controller

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// manyCandidates is the number of candidates above which they load the API server noticeably, since
// it sends each of them every renewal of the Lease.
const manyCandidates = 100

// warnOfCandidates warns once in a term if too many agents stand for election.
func warnOfCandidates(ctx context.Context, cfg Config, nodes cache.SharedIndexInformer, events record.EventRecorder) {
	const message = "Over a hundred agents keep reading the Lease. Narrow them with --leader-node-selector, or run the leader as its own Deployment (--roles leader, as in deploy/split)"
	for alive := cfg.Candidates != nil; alive; alive = wake.After(ctx, cfg.ResyncPeriod) {
		count := 0
		for _, obj := range nodes.GetStore().List() {
			if n, ok := obj.(*v1.Node); ok && n.Annotations[keys.NodeIPs] != "" && cfg.Candidates.Matches(labels.Set(n.Labels)) {
				count++
			}
		}
		if count > manyCandidates {
			klog.FromContext(ctx).Info(message, "candidates", count)
			lease := &v1.ObjectReference{APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Namespace: cfg.Namespace, Name: keys.Component}
			events.Event(lease, v1.EventTypeWarning, "ManyCandidates", message)
			return
		}
	}
}
