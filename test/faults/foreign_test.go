package faults

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	ga "github.com/aws/aws-sdk-go-v2/service/globalaccelerator"
	gatypes "github.com/aws/aws-sdk-go-v2/service/globalaccelerator/types"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// foreign is all in the account that the agent did not make.
type foreign struct {
	// untouchable are the IDs that no write to EC2 or ELB may name.
	untouchable []string
	accelerator string
	// machine is no Node, and is a target of every bound group.
	machine      awssim.Instance
	shared       map[string]awssim.Target   // by group
	rule         awssim.Permission          // on the nodes' security group
	deregistered map[string][]awssim.Target // by group: ours that somebody took out
	tagged       []string                   // our load balancers that somebody added a tag to
}

func (f *foreign) protect(lb awssim.LoadBalancer) {
	f.untouchable = append(append(f.untouchable, lb.ARN), lb.SecurityGroups...)
	for _, l := range lb.Listeners {
		f.untouchable = append(f.untouchable, l.ARN)
	}
}

// setUpForeign makes what looks most like ours: the resources of another cluster,
// for a Service with the name of one of ours.
func (h *history) setUpForeign() {
	f := &h.foreign
	f.machine, f.shared, f.deregistered = h.VPC.AddNode(0), map[string]awssim.Target{}, map[string][]awssim.Target{}
	h.AWS.UpdateInstance(f.machine.ID, func(i *awssim.Instance) { i.Tags = nil })
	f.rule = awssim.Permission{Protocol: "tcp", From: 30000, To: 32767, CIDR: netip.MustParsePrefix("192.168.0.0/16")}
	h.AWS.Allow(h.VPC.NodeGroup, f.rule)

	tags := awssim.Tags{keys.ClusterTag: "staging", keys.ClusterUIDTag: "another-uid", keys.ServiceTag: virtual.Namespace + "/s0"}
	group := h.AWS.AddTargetGroup(awssim.TargetGroup{Name: "staging", VPC: h.VPC.VPC, Tags: tags})
	h.AWS.Register(group.ARN, awssim.Target{ID: f.machine.ID, Port: 31001})
	f.untouchable = append(f.untouchable, group.ARN)
	f.protect(h.AWS.AddLoadBalancer(awssim.LoadBalancer{
		Name: "staging", Tags: tags, Zones: []awssim.Zone{{Subnet: h.VPC.Public[0].ID}},
		SecurityGroups: []string{h.AWS.AddSecurityGroup(awssim.SecurityGroup{Name: "staging", VPC: h.VPC.VPC, Tags: tags})},
		Listeners:      []awssim.Listener{{Port: 80, TargetGroup: group.ARN}},
	}))
	in := &ga.CreateAcceleratorInput{Name: new("staging")}
	for key, value := range tags {
		in.Tags = append(in.Tags, gatypes.Tag{Key: &key, Value: &value})
	}
	out, err := h.AWS.AcceleratorClient().CreateAccelerator(h.T.Context(), in)
	h.check(err)
	f.accelerator = *out.Accelerator.AcceleratorArn
}

func targetIn(g awssim.TargetGroup, i awssim.Instance, port int32) awssim.Target {
	switch {
	case g.TargetType == "instance":
		return awssim.Target{ID: i.ID, Port: port}
	case g.Family == awssim.IPv4:
		return awssim.Target{ID: i.IPv4().String(), Port: port}
	default:
		return awssim.Target{ID: i.IPv6().String(), Port: port}
	}
}

func (h *history) shareGroup(g awssim.TargetGroup, port int32) {
	h.foreign.shared[g.ARN] = targetIn(g, h.foreign.machine, port)
	h.AWS.Register(g.ARN, h.foreign.shared[g.ARN])
}

// trespass judges a write, whether or not it succeeded.
func (f *foreign) trespass(c awssim.Call) error {
	if c.Mentions(f.accelerator) || c.Service != awssim.Accelerator && slices.ContainsFunc(f.untouchable, c.Mentions) {
		return errors.New("it names a foreign resource")
	}
	for group, target := range f.shared {
		if !c.Mentions(group) {
			continue
		}
		if !slices.Contains([]string{"RegisterTargets", "DeregisterTargets", "ModifyTargetGroupAttributes"}, c.Action) {
			return errors.New("it changes a bound group")
		}
		if slices.Contains(c.Targets(), target) {
			return fmt.Errorf("it names the foreign target %s", target)
		}
	}
	return nil
}

// foreignIntact checks what a write can undo without naming it.
func (h *history) foreignIntact() error {
	if !slices.ContainsFunc(h.AWS.SecurityGroup(h.VPC.NodeGroup).Rules, func(r awssim.SecurityRule) bool { return r.Permission == h.foreign.rule }) {
		return errors.New("a foreign rule of the nodes' security group has gone")
	}
	for _, arn := range h.foreign.tagged {
		if lb, ok := h.AWS.LoadBalancer(arn); ok && lb.Tags["cost-centre"] == "" {
			return fmt.Errorf("a foreign tag of %s has gone", lb.Name)
		}
	}
	return nil
}
