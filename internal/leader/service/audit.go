package service

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// Audit is what adopting a Service would come to.
type Audit struct {
	// Peer made the NLB. It is empty if there is none, or the agent made it.
	Peer                   keys.Peer
	LoadBalancer, Hostname string
	// Ours is true if the agent has adopted or provisioned the NLB already.
	Ours bool
	// Refused says why the Service cannot be adopted, and Waits which peer has yet to let go.
	Refused, Waits *report.Refusal
	// Failed is true if Refused is no verdict on the Service, but an error such as a denied read.
	Failed bool
	// Dormant are the annotations and fields that stay without effect until they are edited.
	Dormant []string
	// Kept describes the live values that stand in for the agent's defaults.
	Kept    []string
	Changes []report.Change
}

// Audit judges a Service as if it asked to be adopted. Like [Controller.Preview], it needs a dry run.
func (c *Controller) Audit(ctx context.Context, service *v1.Service) Audit {
	ctx, service = klog.NewContext(ctx, logr.Discard()), service.DeepCopy()
	metav1.SetMetaDataAnnotation(&service.ObjectMeta, keys.Adopt, "true")
	delete(service.Annotations, keys.Managed)
	a := c.newSync(types.NamespacedName{Namespace: service.Namespace, Name: service.Name}, service, &serviceState{}).adopter()
	asRefusal := func(err error) *report.Refusal {
		if err == nil {
			return nil
		}
		refusal, _ := refusalOf(err)
		return &refusal
	}

	adoption, audit := a.recorded(), Audit{Hostname: a.service.published(), Ours: a.mayExist()}
	if !audit.Ours && adoption.Peer == "" {
		var err error
		adoption, audit.Hostname, err = a.examine(ctx)
		if err == nil {
			err = a.store(ctx, adoption)
		}
		audit.Failed = err != nil && !errors.As(err, new(*report.Refusal))
		if audit.Refused = asRefusal(err); err == nil && a.spec.Refused != nil {
			audit.Refused = &a.spec.Refused.Refusal
		}
		if audit.Refused == nil {
			a.scope = everything
			a.sync(ctx)
		}
	}
	if adoption.LoadBalancer != "" {
		audit.Peer, audit.LoadBalancer = adoption.Peer, adoption.LoadBalancer
	}
	if audit.Refused == nil {
		audit.Dormant, audit.Kept, audit.Changes = slices.Sorted(maps.Keys(adoption.Dormant)), adoption.Kept(), a.result.Changes
		if adoption.Peer != "" {
			audit.Waits = asRefusal(c.cfg.PeersOff.Obstacle(service, adoption.Peer))
		}
	}
	return audit
}
