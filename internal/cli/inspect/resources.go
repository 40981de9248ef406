package inspect

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/accelerator"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
)

// KindAccelerator is the one kind of [Resource] that package nlb does not make.
const KindAccelerator nlb.Kind = "accelerator"

// Resource is something in AWS that carries the cluster's ownership tags.
type Resource = nlb.Resource

// Resources lists what the agent has made, by Service and in an order in which
// it can be deleted. After an error the list may lack some.
func (c *Cluster) Resources(ctx context.Context) ([]Resource, error) {
	manager, err := c.LoadBalancers()
	if err != nil {
		return nil, err
	}
	resources, err := manager.Resources(ctx)
	if err != nil || !c.UsesAccelerators() {
		return resources, err
	}
	aws, _ := c.AWS() // If this or the identity failed, LoadBalancers failed above.
	identity, _ := c.Identity()
	accelerators, err := accelerator.New(accelerator.Config{AWS: aws, Cluster: identity}).List(ctx)
	for _, a := range accelerators {
		state := "deploying"
		if !a.Enabled {
			state = "disabled"
		} else if a.Deployed {
			state = "deployed"
		}
		resources = slices.Insert(resources, 0, Resource{Kind: KindAccelerator, Name: a.Name, ID: a.ARN, Service: a.Service, Hostname: a.DNSName, State: state, Retained: a.Retained})
	}
	slices.SortStableFunc(resources, func(a, b Resource) int { return cmp.Compare(a.Service, b.Service) })
	return resources, err
}

// UsesAccelerators reports whether Global Accelerator is worth asking. We avoid asking
// in vain, because most users have no rights to it and most partitions do not have it.
func (c *Cluster) UsesAccelerators() bool {
	return c.Settings.GlobalAccelerator || slices.ContainsFunc(c.Services, func(s v1.Service) bool {
		return meta.FindStatusCondition(s.Status.Conditions, keys.AcceleratorReady) != nil || s.Annotations[keys.AcceleratorDNSName] != ""
	})
}
