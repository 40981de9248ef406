package service

import (
	"context"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// loadBalancers is the Controller's state for provisioned NLBs.
type loadBalancers struct{}

func (c *Controller) initLoadBalancers(context.Context) error { return nil }

// runLoadBalancers does, until ctx ends, the work that is no one Service's.
func (c *Controller) runLoadBalancers(context.Context) {}

// InstancesChanged says that the nodes have other zones or security groups. It does not block.
func (c *Controller) InstancesChanged() {}

// hasLoadBalancer reports whether anything may have been made for the Service's NLB.
func (p *pass) hasLoadBalancer() bool { return false }

// syncLoadBalancer sets LoadBalancerReady, p.hostname and the published name.
func (p *pass) syncLoadBalancer(ctx context.Context) {
	p.fail(ctx, keys.LoadBalancerReady, report.Refuse("NotSupported", "this build cannot provision load balancers"))
}

// deleteLoadBalancer reports whether all is gone, after which hasLoadBalancer is false.
func (p *pass) deleteLoadBalancer(context.Context) (done bool) { return true }

// forgetLoadBalancer drops the Service's record.
func (p *pass) forgetLoadBalancer(context.Context) error { return nil }
