package pods

import (
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/leader/nodesg"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// noteInterfaces keeps the security groups of a Service's pods, if the agent is to give those rules.
func (c *Controller) noteInterfaces(svc *service, bound lbsync.Service, supply lbsync.Supply) {
	interfaces := map[string]lbsync.Instance{}
	opens := slices.ContainsFunc(bound.Bindings, func(b lbsync.Binding) bool { return b.OpensPorts })
	for _, e := range supply.Endpoints {
		if key := strings.Join(e.SecurityGroups, " "); opens && key != "" && interfaces[key].Node == "" {
			interfaces[key] = lbsync.Instance{Node: e.Node, SecurityGroups: [][]string{e.SecurityGroups}}
		}
	}
	c.mu.Lock()
	same := sets.KeySet(svc.interfaces).Equal(sets.KeySet(interfaces))
	svc.interfaces, svc.incomplete = interfaces, opens && (len(supply.Ports) == 0 || slices.ContainsFunc(supply.Endpoints, awaitsLocation))
	c.mu.Unlock()
	if !same {
		c.cfg.OnReach()
	}
}

// Reach adds to nodes the ports and the interfaces on which the agent's load balancers reach pods.
func (c *Controller) Reach(nodes nodesg.Nodes) nodesg.Nodes {
	podPorts := c.cfg.Targets.PodPorts()
	interfaces := map[string]lbsync.Instance{}
	c.mu.Lock()
	for name := range podPorts {
		svc := c.services[name]
		if nodes.Complete = nodes.Complete && svc != nil && !svc.incomplete; svc != nil {
			maps.Copy(interfaces, svc.interfaces)
		}
	}
	c.mu.Unlock()
	for i := 0; i < len(nodes.Instances) && len(interfaces) > 0; i++ {
		for _, groups := range nodes.Instances[i].SecurityGroups {
			delete(interfaces, strings.Join(groups, " "))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(interfaces)) {
		nodes.Instances = append(nodes.Instances, interfaces[key])
	}
	for name, ports := range podPorts {
		bound, _ := c.cfg.Targets.Bound(name)
		for _, b := range bound.Bindings {
			nodes.PodBalancers = append(nodes.PodBalancers, b.Group.LoadBalancer)
		}
		obj, _, _ := c.cfg.Services.GetStore().GetByKey(name.String())
		object, _ := obj.(*v1.Service)
		for _, port := range ports {
			nodes.PodPorts = append(nodes.PodPorts, securitygroup.Port(securitygroup.TCP, port)) // Health checks use TCP, whatever the port carries.
			if object != nil && mayCarryUDP(object, port) {
				nodes.PodPorts = append(nodes.PodPorts, securitygroup.Port(securitygroup.UDP, port))
			}
		}
	}
	nodes.PodPorts = nodesg.Fold(nodes.PodPorts)
	return nodes
}

// mayCarryUDP errs on the side of yes for a port that the Service does not give by number: a named or a former one.
func mayCarryUDP(object *v1.Service, podPort int32) bool {
	var hasUDP, isTCP bool
	for _, p := range object.Spec.Ports {
		if p.Protocol == v1.ProtocolUDP && p.TargetPort.IntVal == podPort {
			return true
		}
		hasUDP, isTCP = hasUDP || p.Protocol == v1.ProtocolUDP, isTCP || p.TargetPort.IntVal == podPort
	}
	return hasUDP && !isTCP
}
