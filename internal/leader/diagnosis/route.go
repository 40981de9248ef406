package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// route is the examination of one target group.
type route struct {
	*examination
	Route
	health lbsync.GroupHealth
	// listed is true if the Account has the group, and group is then what it says.
	listed bool
	group  TargetGroup
	// siblings are the other routes of the same port.
	siblings []*route

	// ours are the nodes' targets on the node port. Of those, healthy get the traffic, and expected are those that should be healthy.
	ours, healthy, expected, strangers []lbsync.TargetHealth
	// stalePort is true if the group has yet to follow a new node port.
	stalePort bool
}

// newRoute returns nil for a group whose port the Service no longer has.
func (e *examination) newRoute(g lbsync.GroupHealth) *route {
	at := slices.IndexFunc(e.Service.Spec.Ports, func(p v1.ServicePort) bool { return p.Port == g.Port.Number && p.Protocol == g.Port.Protocol })
	if at < 0 && g.HoldsNodes() {
		at = slices.IndexFunc(e.Service.Spec.Ports, func(p v1.ServicePort) bool { return p.NodePort == g.NodePort })
	}
	if at < 0 {
		return nil
	}
	r := &route{examination: e, health: g, stalePort: g.HoldsNodes() && e.Service.Spec.Ports[at].NodePort != g.NodePort}
	r.group, r.listed = e.Account.TargetGroups[g.Group.ARN]
	r.Route = Route{
		LoadBalancer: e.Account.LoadBalancers[r.group.LoadBalancer],
		Group:        g.Group.Name(), ARN: g.Group.ARN, Family: g.Group.Family, Check: r.group.Check, Port: g.Port, NodePort: g.NodePort,
		Pods: g.HoldsPods(), Unmanaged: g.Unmanaged,
	}
	if r.listed {
		r.Check.Port = cmp.Or(r.Check.Port, g.NodePort)
	}
	for _, t := range g.Targets {
		switch {
		case t.Stranger && !g.Unmanaged: // Every target of an unmanaged group is taken as the Service's.
			r.strangers = append(r.strangers, t)
		case !g.HoldsNodes():
			r.countDirect(t)
		case t.Port == g.NodePort:
			r.count(t)
		}
	}
	r.Targets.Healthy, r.Targets.Strangers = len(r.healthy), len(r.strangers)
	return r
}

func (r *route) count(t lbsync.TargetHealth) {
	r.ours = append(r.ours, t)
	expected := !r.onlyPodNodesServe() || r.podNodes.Has(t.Node)
	if expected {
		r.expected = append(r.expected, t)
	}
	switch counts := &r.Targets; {
	case t.State == lbsync.Healthy:
		r.healthy = append(r.healthy, t)
	case t.State == lbsync.Unused:
		counts.Unused++
	case !expected:
		counts.WithoutPod++
	case t.State == lbsync.Initial:
		counts.Initial++
	default:
		counts.Unhealthy++
	}
}

func (r *route) onlyPodNodesServe() bool {
	return r.health.HoldsNodes() && r.examination.onlyPodNodesServe()
}

// sharesPort reports whether o can stand in for r. On the agent's own NLB a number has one listener, whose protocol can change.
func (r *route) sharesPort(o *route) bool {
	return o.Port.Number == r.Port.Number && (r.health.Provisioned || o.Port.Protocol == r.Port.Protocol)
}

// found adds a finding about this route.
func (r *route) found(f Finding) {
	f.Port, f.Group = r.Port.Number, r.Group
	r.add(f)
}

// brokenIfShown is the severity of a fault that a stale answer from AWS could feign.
func (r *route) brokenIfShown() Severity { return waitingIf(r.JustChanged) }

func (r *route) wait(cause string) {
	r.found(Finding{Reason: Starting, Severity: Waiting, Link: AtTargets, Cause: cause})
}

// examine stops at the first link that hides the state of those behind it.
func (r *route) examine() {
	if r.Thorough {
		r.listeners()
	}
	switch err := r.health.Err; {
	case awsapi.IsNotFound(err):
		r.found(Finding{
			Reason: TargetGroupGone, Severity: r.brokenIfShown(), Link: AtTargetGroup,
			Cause: "target group " + r.Group + " no longer exists", Fix: r.either("the agent makes it again", "make it again, or bind another"),
		})
	case err != nil:
		r.found(Finding{
			Reason: HealthUnreadable, Severity: Waiting, Link: AtTargets,
			Cause: "the health of target group " + r.Group + " cannot be read: " + awsapi.Message(err),
		})
	case !r.health.Read, r.stalePort:
		r.wait("the targets are being registered")
	case r.takesTraffic():
		r.examineStrangers()
		r.examineClients()
		if r.servesFamily() && r.hasTargets() && r.reachesZones() {
			r.examineHealth()
		}
	}
}

// either chooses the fix for a group that the agent made, or that for a bound one.
func (r *route) either(provisioned, bound string) string {
	if r.health.Provisioned {
		return provisioned
	}
	return bound
}

// inUse reports whether a listener uses the group. Without the Account, only its targets can tell.
func (r *route) inUse() bool {
	if r.listed {
		// After an error the Account can be of any age, and AWS finds no target healthy without a listener.
		return r.group.LoadBalancer != "" || r.Err != nil && len(r.healthy) > 0
	}
	return len(r.ours) == 0 || r.Targets.Unused < len(r.ours)
}

// listeners returns those whose default action has the group. One that uses it only in a rule is not among them.
func (r *route) listeners() []Listener {
	if r.LoadBalancer.ARN == "" {
		return nil
	}
	answer, _ := r.ask(Listeners, r.LoadBalancer.ARN)
	r.Listeners = slices.DeleteFunc(slices.Clone(answer.Listeners), func(l Listener) bool { return !slices.Contains(l.groups, r.ARN) })
	return r.Listeners
}

// takesTraffic reports whether the port's clients are sent to the group.
func (r *route) takesTraffic() bool {
	othersServe := slices.ContainsFunc(r.siblings, (*route).inUse)
	switch {
	case r.inUse() && r.LoadBalancer.Provisioning && len(r.healthy) == 0:
		r.found(Finding{Reason: Starting, Severity: Waiting, Link: AtLoadBalancer, Cause: "AWS is still provisioning the load balancer"})
	case r.inUse():
		// While a port moves to a new group, a temporary listener on another port has that group's targets checked.
		elsewhere := func(l Listener) bool { return l.Port != r.Port.Number }
		return !r.health.Provisioned || !othersServe || !slices.ContainsFunc(r.listeners(), elsewhere)
	case r.health.Provisioned && othersServe: // the port has moved on, or has yet to move here
	case r.health.Provisioned && r.JustChanged:
		r.found(Finding{Reason: Starting, Severity: Waiting, Link: AtListener, Cause: "the listener is being made"})
	default:
		f := Finding{
			Reason: NoListener, Severity: Broken, Link: AtListener, Cause: "no listener uses target group " + r.Group,
			Fix: r.either("the agent makes one, unless the condition LoadBalancerReady says why it cannot", "point a listener at it, or bind the group that the listener uses"),
		}
		if !r.listed {
			f.Likely, f.Cause = true, "AWS uses none of the targets, likely because "+f.Cause
		}
		if othersServe {
			f.Severity = Note
		}
		r.found(f)
	}
	return false
}

// examineStrangers leaves bound groups out, since those may be shared on purpose.
func (r *route) examineStrangers() {
	const shown = 10
	if !r.health.Provisioned || len(r.strangers) == 0 {
		return
	}
	command := []string{"aws", "elbv2", "deregister-targets", "--target-group-arn", r.ARN, "--targets"}
	for _, t := range r.strangers[:min(shown, len(r.strangers))] {
		command = append(command, fmt.Sprintf("Id=%s,Port=%d", t.ID(), t.Port))
	}
	r.found(Finding{
		Reason: Strangers, Severity: Note, Link: AtTargets,
		Cause: fmt.Sprintf("target group %s has targets that no record explains, %d in all, and they take traffic while they are healthy", r.Group, len(r.strangers)),
		Fix:   "to remove them, run: " + shellescape.QuoteCommand(command),
	})
}

func (r *route) servesFamily() bool {
	families := r.Service.Spec.IPFamilies
	served := len(families) == 0 || slices.ContainsFunc(families, func(f v1.IPFamily) bool { return strings.EqualFold(string(f), string(r.Family)) })
	// If a check of the node port passes, something answers there after all.
	if served || !r.health.HoldsNodes() || len(r.healthy) > 0 && (!r.listed || r.Check.Port == r.NodePort) {
		return true
	}
	r.found(Finding{
		Reason: FamilyNotServed, Severity: Broken, Link: AtTargetGroup,
		Cause: fmt.Sprintf("target group %s is %s, but the Service's node ports answer only over %s", r.Group, r.Family, families[0]),
		Fix:   "set ipFamilyPolicy: PreferDualStack, or " + r.either("change "+keys.TargetIPFamily, "bind a group of that family"),
	})
	return false
}

// hasTargets reports whether the group has a node that should serve.
func (r *route) hasTargets() bool {
	if !r.health.HoldsNodes() {
		return r.hasDirectTargets()
	}
	switch refused := r.Membership.State == lbsync.TargetsRefused; {
	case r.noReadyPod() && (len(r.expected) == 0 || len(r.healthy) == 0): // That explains it, and has been said.
	case len(r.expected) > 0:
		return true
	case refused && r.Family == lbsync.IPv6 && r.health.Group.Type == lbsync.Instances:
		r.found(Finding{
			Reason: FamilyNotServed, Severity: Broken, Link: AtTargets, Likely: true,
			Cause: "AWS refuses the nodes for target group " + r.Group + ", likely because they have no primary IPv6 address",
			Fix:   "give each one, or use a group of type ip; the condition TargetsSynced has AWS's answer",
		})
	case (!r.health.InStep || r.health.PodNodeJoining) && !refused && r.Membership.State != lbsync.Failing:
		r.wait("the targets are being registered")
	case len(r.ours) == 0 && r.health.LeftOut[lbsync.NoAddress] > 0:
		r.found(Finding{
			Reason: FamilyNotServed, Severity: Broken, Link: AtTargets,
			Cause: fmt.Sprintf("target group %s is %s, and the nodes have no address of that family", r.Group, r.Family),
			Fix:   "give the nodes one, or use a group of the other family",
		})
	case r.onlyPodNodesServe() && r.podNodes.Len() > 0 && r.health.InStep:
		r.found(Finding{
			Reason: PodsNotOnMembers, Severity: Broken, Link: AtPods,
			Cause: "under externalTrafficPolicy: Local only a node with a ready pod serves, and the pods are only on nodes that are not members (" + listed(r.Path.Targets.PodNodes) + ")",
			Fix:   "move a pod to a member; `node-agent status` and the annotation " + keys.AWSPrefix + "target-node-labels say why a node is left out",
		})
	default:
		r.found(Finding{
			Reason: NoTargets, Severity: Broken, Link: AtTargets,
			Cause: "target group " + r.Group + " has no node that can serve", Fix: "the condition TargetsSynced says why",
		})
	}
	return false
}
