package service

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/accelerator"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/leader/peer"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// adopter is the part of a sync that takes an NLB from another controller, and sees that it has one owner.
//
// The order survives a kill at any point. Our finalizer and the record come first. The NLB's own
// sync then adds our node rules and tags, and binds the groups. Only after that do the LBC's
// bindings go, and with them its rules; the peers' finalizers go last.
type adopter struct{ loadBalancerSync }

func (s *serviceSync) adopter() adopter { return adopter{s.loadBalancer()} }

func (a adopter) recorded() nlb.Adoption { return a.record().Adoption }

// admits reports whether the Service's configuration may be carried out. If not, a condition says why.
func (a adopter) admits(ctx context.Context) bool {
	adoption, class := a.recorded(), a.service.Spec.LoadBalancerClass
	var err error
	switch {
	case a.service.Spec.Type != v1.ServiceTypeLoadBalancer, !a.spec.Adopts && (adoption.Peer == "" || a.record().Retained && !a.spec.Provisions):
	case adoption.Peer == "" && a.scope != everything:
		return false
	case adoption.Peer == "":
		err = a.begin(ctx)
	case !a.spec.Adopts && (class == nil || *class == keys.LBCClass):
		err = a.frozen()
	default:
		err = a.cfg.PeersOff.Obstacle(a.service.Service, adoption.Peer)
		if awake := spec.Awake(a.service.stored, adoption); err == nil && len(awake.Dormant) < len(adoption.Dormant) {
			err = a.store(ctx, awake)
		}
	}
	a.fail(ctx, keys.LoadBalancerReady, err)
	return err == nil
}

func (a adopter) frozen() error {
	return report.Refuse("AdoptRemoved",
		"Service %s has an adopted NLB, but not the annotation %s=true, so the NLB stays as it is, and only its targets follow the nodes; put the annotation back, in Git too if the Service is kept there, or run: node-agent release %[1]s",
		a.name, keys.Adopt)
}

// mayHaveAdopted is for a Service of the LBC's class whose record is lost. If the NLB may be an adopted one, a condition says so.
func (a adopter) mayHaveAdopted(ctx context.Context) bool {
	if a.scope != everything {
		return true
	}
	manager, err := a.all.manager.get(ctx)
	if err == nil {
		var adopted bool
		if adopted, err = manager.MadeByPeer(ctx, a.owner()); adopted {
			err = a.frozen()
		}
	}
	a.fail(ctx, keys.LoadBalancerReady, err)
	return err != nil
}

// letsGo takes away what the peers have left for an NLB that is to be deleted or retained, and reports whether that is done.
// Without its record, the adoption is worked out once more, since that knows the peer's rules and security group.
func (a adopter) letsGo(ctx context.Context) bool {
	var err error
	if a.recorded().Peer == "" && a.mayExist() && (a.spec.Adopts || a.service.Spec.LoadBalancerClass == nil || *a.service.Spec.LoadBalancerClass == keys.LBCClass) {
		err = a.recall(ctx)
	}
	if err == nil {
		err = a.finish(ctx, true)
	}
	a.fail(ctx, keys.LoadBalancerReady, err)
	return err == nil
}

func (a adopter) recall(ctx context.Context) error {
	manager, err := a.all.manager.get(ctx)
	if err != nil {
		return err
	}
	if adopted, err := manager.MadeByPeer(ctx, a.owner()); !adopted {
		return err
	}
	found, err := manager.FindCandidate(ctx, a.owner(), "")
	if found == nil || err != nil && !report.IsRefusal(err) {
		return err
	}
	return a.store(ctx, found.Adoption)
}

func (a adopter) begin(ctx context.Context) error {
	adoption, _, err := a.examine(ctx)
	if err = cmp.Or(err, a.cfg.PeersOff.Obstacle(a.service.Service, adoption.Peer)); err != nil {
		return err
	}
	if err := a.service.addFinalizer(ctx); err != nil {
		return err
	}
	if adoption.LoadBalancer != "" {
		a.service.setCondition(keys.LoadBalancerReady, metav1.ConditionFalse, "Adopting", "Adopting NLB "+adoption.LoadBalancer+" from "+adoption.Peer.Title(), v1.EventTypeNormal)
	}
	return a.store(ctx, adoption)
}

// store also reads the Service again, since what it means depends on the adoption.
func (a adopter) store(ctx context.Context, adoption nlb.Adoption) error {
	manager, err := a.all.manager.get(ctx)
	if err == nil {
		err = manager.Adopt(ctx, a.owner(), adoption)
	}
	a.parse()
	a.result.Warn(a.spec.Warnings...)
	return err
}

// examine returns what adopting the Service would record, and the NLB's hostname. It writes nothing.
func (a adopter) examine(ctx context.Context) (_ nlb.Adoption, hostname string, err error) {
	defer func() {
		if refusal, refused := errors.AsType[*report.Refusal](err); refused && refusal.Reason == keys.NotAdoptable {
			err = report.Refuse(keys.NotAdoptable, "Service %s cannot be adopted, and stays as it is: %s", a.name, refusal.Message)
		}
	}()
	manager, err := a.all.manager.get(ctx)
	if err != nil {
		return nlb.Adoption{}, "", err
	}
	var address string
	if ingress := a.service.Status.LoadBalancer.Ingress; len(ingress) > 0 && accelerator.AddressTypeOf(a.service.published()) == "" {
		address = cmp.Or(a.service.published(), ingress[0].IP)
	}
	found, err := manager.FindCandidate(ctx, a.owner(), address)
	if found == nil {
		return nlb.Adoption{}, "", err
	}
	adoption := nlb.Adoption{Peer: found.Adoption.Peer, LoadBalancer: found.Adoption.LoadBalancer}
	switch {
	case err != nil:
	case !a.spec.Provisions:
		err = report.Refuse(keys.NotAdoptable, "%s", a.spec.Refused.Message)
	case adoption.Peer != keys.NoPeer:
		var settled nlb.Adoption
		if settled, err = spec.Adopt(a.service.stored, a.cfg.Options.Options, found); err == nil {
			adoption = settled
			adoption.KeepsHostname = address != "" && a.service.Annotations[keys.AcceleratorDNSName] != ""
		}
	// The peers' default schemes differ, and an NLB's cannot be changed.
	case found.Hostname == "" && !spec.StatesScheme(a.service.stored, a.cfg.Options.Options) && a.cfg.PeersOff.Obstacle(a.service.Service, keys.NoPeer) == nil:
		err = report.Refuse(keys.NotAdoptable, "it has no NLB to take up, and no other controller will make one; for a new NLB, set %sscheme to internal or internet-facing", keys.AWSPrefix)
	}
	return adoption, found.Hostname, err
}

// finish takes away what the peers keep for the Service. Call it once our own rules are on the nodes that are known.
// A peer that has only let go of this Service keeps putting its finalizer back, so that one stays until the Service goes.
func (a adopter) finish(ctx context.Context, everyNodeIsOpen bool) error {
	adoption, uid := a.recorded(), string(a.service.UID)
	if adoption.Peer == "" || a.cfg.Engine.DryRun {
		return nil
	}
	if adoption.Peer == keys.LBC && adoption.Freed[keys.LBC] != uid {
		if !everyNodeIsOpen {
			return errors.New("the LBC's bindings, and its rules with them, stay until EC2 has told the security groups of every node")
		}
		if err := peer.RemoveBindings(ctx, a.cfg.Dynamic, a.name); err != nil {
			return err
		}
	}
	freed := map[keys.Peer]string{}
	for _, p := range keys.Peers() {
		if a.cfg.PeersOff.Has(p) || p == keys.LBC && adoption.Peer == p {
			freed[p] = uid
		}
		if freed[p] != adoption.Freed[p] && freed[p] != "" || a.service.deleting() {
			a.service.Finalizers = slices.DeleteFunc(a.service.Finalizers, func(f string) bool { return f == p.Finalizer() })
		}
	}
	if err := a.service.flush(ctx); err != nil || maps.Equal(freed, adoption.Freed) {
		return err
	}
	adoption.Freed = freed
	return a.store(ctx, adoption)
}

// yields reports whether a peer that was declared off has put its finalizer back. The agent then
// leaves the NLB and its targets to that peer, and keeps its record, so that it can go on later.
func (a adopter) yields(ctx context.Context) bool {
	adoption := a.recorded()
	for _, p := range keys.Peers() {
		harmless := p == keys.CCM && !peer.Serves(p, a.service.Service)
		if harmless || adoption.Freed[p] != string(a.service.UID) || !slices.Contains(a.service.Finalizers, p.Finalizer()) {
			continue
		}
		a.fail(ctx, keys.TargetsSynced, a.cfg.Targets.Forget(ctx, a.name))
		a.fail(ctx, keys.LoadBalancerReady, report.Refuse("PeerReturned",
			"%s has put its finalizer back on Service %s, so it still acts on Services, and the agent has stopped changing the NLB and its targets; turn that controller off and remove the finalizer %s, or hand the NLB back with: node-agent release %[2]s",
			p.Title(), a.name, p.Finalizer()))
		return true
	}
	return false
}
