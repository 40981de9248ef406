package spec

import (
	"errors"
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

func (p *parser) podTargets() bool { return p.lb.TargetType == lbsync.PodIPs && !p.unmanaged }

// bindsNodes looks ahead, since the bound groups are read before the annotations that say what they hold.
func (p *parser) bindsNodes() bool {
	manages, err := boolean(p.service.Annotations[keys.ManageTargets])
	return (manages || err != nil) && normalize(p.service.Annotations[keys.TargetType]) != normalize(string(lbsync.PodIPs))
}

func (p *parser) readType(value string) error {
	if normalize(value) == "nlbip" {
		p.lb.TargetType = lbsync.PodIPs
		return nil
	}
	_, err := oneOf(value, "nlb", "external")
	return err
}

func (p *parser) readNLBTargetType(value string) error {
	which, err := oneOf(value, "instance", "ip")
	if which == "ip" {
		p.lb.TargetType = lbsync.PodIPs
	} else if p.lb.Adoption.TargetType == lbsync.PodIPs && !AsksForPodTargets(p.service) {
		p.lb.TargetType = ""
	}
	return err
}

func (p *parser) readTargetType(value string) error {
	which, err := oneOf(value, lbsync.Instances, lbsync.NodeIPs, lbsync.PodIPs)
	switch {
	case err != nil:
		return err
	case p.lb.TargetType == lbsync.PodIPs && which != lbsync.PodIPs && (p.lb.Adoption.TargetType == "" || AsksForPodTargets(p.service)):
		return fmt.Errorf("%snlb-target-type: ip or %[1]stype: nlb-ip asks for pods: keep one of the two", aws)
	case p.claim.Binds && which != lbsync.PodIPs:
		p.warn(ReasonIgnored, "annotation %s is ignored, because a group that %s binds takes nodes by its own type; remove it, or set it to %s", keys.TargetType, keys.TargetGroups, lbsync.PodIPs)
	case which == lbsync.PodIPs && p.claim.Provisions && normalize(p.service.Annotations[aws+"nlb-target-type"]) == "instance":
		p.warn(ReasonIgnored, "annotation %snlb-target-type is ignored, because %s wins over it; remove one of the two", aws, keys.TargetType)
	}
	p.lb.TargetType = which
	return nil
}

func (p *parser) readManageTargets(value string) (err error) {
	if p.unmanaged, err = negated(value); err == nil && p.unmanaged && p.claim.Provisions {
		return errors.New("that is for a group that somebody else fills, and the agent makes this Service's: name the group in " + keys.TargetGroups + ", or remove the annotation")
	}
	return err
}

func (p *parser) readRegisterPods(value string) error {
	when, err := oneOf(value, "ready", "started")
	p.policy.StartedPods = when == "started"
	return err
}

// checkTargetKeys warns of the annotations that choose among targets which the Service does not have.
func (p *parser) checkTargetKeys() {
	ignore := func(because string, ignored ...string) {
		for _, key := range ignored {
			if p.hasGroups() && p.names(key) && len(p.problems) == 0 {
				p.warn(ReasonIgnored, "annotation %s is ignored, because %s; remove it", key, because)
			}
		}
	}
	switch {
	case p.unmanaged:
		ignore(keys.ManageTargets+" leaves the targets to others", keys.TargetType, keys.TargetNodes, keys.RegisterPods)
	case p.podTargets():
		ignore("the targets are pods, on whichever nodes they run", keys.TargetNodes, aws+"target-node-labels")
	default:
		ignore("the targets are nodes unless "+keys.TargetType+" is "+string(lbsync.PodIPs), keys.RegisterPods)
	}
}

// sharesGroups reports whether the Service told the AWS Load Balancer Controller that other clusters have targets in its groups.
func (p *parser) sharesGroups() bool {
	shares, _ := boolean(p.service.Annotations[aws+"multi-cluster-target-group"])
	return shares
}

// podCheckPort returns the health check port that the name of a Service's port stands for.
func (p *parser) podCheckPort(name string) (string, error) {
	named, err := p.findPorts(name)
	switch {
	case err != nil:
		return "", errors.New("use a port number of the pods, traffic-port, or the name of a Service port")
	case p.ports[named[0]].TargetPort.Type == intstr.Int:
		return strconv.Itoa(int(p.lb.Ports[named[0]].TargetPort)), nil
	case len(p.ports) == 1:
		return nlb.TrafficPort, nil
	}
	return "", errors.New("that port's targetPort is a name, which can mean another number in each pod, and a group checks one: give the number, or use traffic-port")
}
