package doctor

import (
	"context"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/cli/agent"
	"github.com/dualstack-agent/node-agent/internal/cli/inspect"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
)

func (c *cluster) checkLeader(ctx context.Context) []Finding {
	leader, err := c.Leader(ctx)
	const fix = "read the pods' logs: kubectl --namespace %s logs --selector app.kubernetes.io/name=node-agent; and check that --leader-node-selector matches a Node"
	switch {
	case err != nil:
		return []Finding{couldNotLook(err)}
	case leader.Alive:
		return []Finding{OK("%s leads", leader.Holder)}
	case leader.Holder != "":
		return []Finding{Problem("%s last renewed the Lease at %s, and nobody took over: no target group follows the nodes",
			leader.Holder, leader.Renewed.UTC().Format(time.RFC3339)).WithFix(fix, c.Namespace)}
	case slices.ContainsFunc(c.agents, func(a Agent) bool { return a.Roles.Has(agent.LeaderRole) }):
		return []Finding{Problem("the agent is installed, but nobody leads: no target group follows the nodes").WithFix(fix, c.Namespace)}
	}
	return []Finding{Skipped("no leader is installed in the namespace %s; if it is in another, give --namespace", c.Namespace)}
}

// controller is another controller that gives Services load balancers. Its Lease shows whether it runs.
type controller struct {
	keys.Peer
	// lease is the end of the Lease's name, because k3s and RKE2 put their own name before it.
	lease string
	// serves reports whether a Service that is not the agent's waits for it.
	serves func(*v1.Service) bool
}

func asksForLBC(s *v1.Service) bool {
	if class := s.Spec.LoadBalancerClass; class != nil {
		return *class == keys.LBCClass
	}
	return slices.Contains([]string{"external", "nlb-ip"}, s.Annotations[keys.AWSPrefix+"type"]) || slices.Contains(s.Finalizers, keys.LBC.Finalizer())
}

var otherControllers = []controller{
	{keys.CCM, "cloud-controller-manager", func(s *v1.Service) bool { return s.Spec.LoadBalancerClass == nil && !asksForLBC(s) }},
	{keys.LBC, "aws-load-balancer-controller-leader", asksForLBC},
}

func (c *cluster) checkWaiting(ctx context.Context) []Finding {
	leases, err := c.Kube.CoordinationV1().Leases(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "metadata.namespace!=" + v1.NamespaceNodeLease})
	if err != nil {
		return []Finding{couldNotLook(err)}
	}
	runs := func(name string) bool {
		for i, lease := range leases.Items {
			if strings.HasSuffix(lease.Name, name) && inspect.LeaderOf(&leases.Items[i]).Alive {
				return true
			}
		}
		return false
	}

	var findings []Finding
	if ours := c.services(func(s *v1.Service, _ spec.Spec) bool { return c.Serves(s) }); len(ours) > 0 && !runs(keys.Component) {
		findings = append(findings, Problem("no agent leads, and these Services wait for one: %s", listSome(ours)).
			WithFix("start the agent; or, to do without it, run: node-agent release --all"))
	}
	for _, other := range otherControllers {
		if !runs(other.lease) {
			findings = append(findings, c.waitingFor(other)...)
		}
	}
	return orOK(findings, "no Service waits for a controller that is gone")
}

// waitingFor reports the Services that depend on a controller which is not running.
func (c *cluster) waitingFor(other controller) (findings []Finding) {
	var deleting, pending, canHandOver, mustReplace, finalizerOnly []string
	for i := range c.Services {
		s, claim := &c.Services[i], c.specs[i].Claim
		hasFinalizer := slices.Contains(s.Finalizers, other.Finalizer())
		served := s.Spec.Type == v1.ServiceTypeLoadBalancer && !claim.OwnsStatus && other.serves(s)
		switch name := inspect.Name(s); {
		case hasFinalizer && s.DeletionTimestamp != nil:
			deleting = append(deleting, name)
		case served && len(s.Status.LoadBalancer.Ingress) == 0:
			pending = append(pending, name)
		case served && spec.IsClassic(s.Status.LoadBalancer.Ingress[0].Hostname):
			mustReplace = append(mustReplace, name)
		case served && !claim.Binds && (hasFinalizer || spec.IsNLB(s.Status.LoadBalancer.Ingress[0].Hostname)):
			canHandOver = append(canHandOver, name)
		case hasFinalizer:
			finalizerOnly = append(finalizerOnly, name)
		}
	}
	add := func(names []string, level Level, what, fix string) {
		if len(names) > 0 {
			findings = append(findings, finding(level, "%s holds no Lease, so %s: %s", other.Title(), what, listSome(names)).WithFix("%s", fix))
		}
	}
	byHand := "delete the Service's load balancer, target groups and security group rules in AWS, then take the finalizer " + other.Finalizer() + " out with kubectl edit"
	add(deleting, LevelProblem, "the deletion of these Services hangs", byHand)
	add(pending, LevelProblem, "these Services get no load balancer", "create each again with loadBalancerClass: "+keys.LoadBalancerClass+", or start that controller")
	add(canHandOver, LevelProblem, "the targets of these Services no longer follow the nodes", "have the agent take each over, as `node-agent adopt` describes, or start that controller")
	add(mustReplace, LevelProblem, "nothing keeps the targets of these Services, and a Classic load balancer cannot be adopted",
		"start that controller; or, for each, "+spec.HowToReplace)
	add(finalizerOnly, LevelWarning, "deleting one of these Services will hang", "when you delete one, "+byHand)
	return findings
}
