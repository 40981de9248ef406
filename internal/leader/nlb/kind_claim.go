package nlb

import (
	"context"
	"fmt"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
)

// claimKind is the ownership tags of adopted resources. It comes first, since IAM lets the agent
// change only what has them. The peer's tags stay, so that it can take the load balancer up again.
type claimKind struct{ *stack }

func (claimKind) Observe(context.Context) error { return nil }

func (claimKind) PlanDelete(*reconcile.Plan) {}

func (k claimKind) Plan(p *reconcile.Plan) {
	if k.desired.Adoption.LoadBalancer == "" {
		return
	}
	for _, r := range k.taggedResources() {
		if r.tags[keys.ClusterTag] != "" {
			continue
		}
		step := r.edit(reconcile.TagEdit{Set: k.desired.ownerTags()})
		tag := step.Do
		step.Essential, step.Do = true, func(ctx context.Context) error {
			err := tag(ctx)
			if awsapi.IsDenied(err) {
				return fmt.Errorf("%w (the policy needs the feature adoption)", err)
			}
			return err
		}
		p.Add(step)
	}
}
