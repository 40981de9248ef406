package inspect

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/controller"
	"github.com/dualstack-agent/node-agent/internal/leader/service"
)

// Audit has the leader's code judge each LoadBalancer Service as if it asked to be adopted.
func (c *Cluster) Audit(ctx context.Context) (keys.Cluster, map[types.NamespacedName]service.Audit, error) {
	aws, err := c.reachAWS()
	if err != nil {
		return keys.Cluster{}, nil, err
	}
	return controller.Audit(ctx, c.leaderConfig(aws))
}
