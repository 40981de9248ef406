package doctor

import (
	"context"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/cli/agent"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/peer"
)

// right is permission for verbs, separated by spaces, on one resource. An empty namespace or name means all.
type right struct{ verbs, group, resource, namespace, name string }

func (c *cluster) rightsOf(installed Agent) []right {
	rights := []right{
		{verbs: "list watch patch", resource: "nodes"},
		{verbs: "create patch", resource: "events"},
	}
	if installed.Roles.Has(agent.NodeRole) {
		rights = append(rights, right{verbs: "patch", resource: "nodes/status"})
	}
	if !installed.Roles.Has(agent.LeaderRole) {
		return rights
	}
	rights = append(rights,
		right{verbs: "delete", resource: "nodes"},
		right{verbs: "list watch patch", resource: "services"},
		right{verbs: "patch", resource: "services/status"},
		right{verbs: "list watch", group: "discovery.k8s.io", resource: "endpointslices"},
		right{verbs: "get list watch", resource: "pods"},
		right{verbs: "patch", resource: "pods/status"},
		right{verbs: "get", resource: "namespaces", name: metav1.NamespaceSystem},
		right{"create", "coordination.k8s.io", "leases", c.Namespace, ""},
		right{"get update", "coordination.k8s.io", "leases", c.Namespace, keys.Component},
		right{"create", "", "configmaps", c.Namespace, ""},
	)
	for _, name := range []string{keys.ClusterRecords, keys.NodeRecords, keys.BindingRecords, keys.PodRecords, keys.LoadBalancerRecords, keys.AcceleratorRecords} {
		rights = append(rights, right{"get patch", "", "configmaps", c.Namespace, name})
	}
	if c.Settings.PeersOff.Has(keys.LBC) {
		rights = append(rights, right{verbs: "list update delete", group: peer.Bindings.Group, resource: peer.Bindings.Resource})
	}
	return append(rights, c.podNetworkRights()...)
}

// checkRBAC asks the API server what the agent's ServiceAccounts may do. Creating a SubjectAccessReview stores nothing.
func (c *cluster) checkRBAC(ctx context.Context) (findings []Finding) {
	if len(c.agents) == 0 {
		return []Finding{Skipped("the agent is not installed in the namespace %s", c.Namespace)}
	}
	for _, installed := range c.agents {
		lacks, err := c.deniedRights(ctx, installed)
		switch {
		case err != nil:
			findings = append(findings, couldNotLook(err))
		case len(lacks) > 0:
			findings = append(findings, Problem("ServiceAccount %s of %s may not: %s", installed.ServiceAccount, installed.Name, listSome(lacks)).
				WithFix("apply the roles and bindings of this release's chart or manifests"))
		default:
			findings = append(findings, OK("%s has the rights that it needs", installed.Name))
		}
	}
	return findings
}

func (c *cluster) deniedRights(ctx context.Context, installed Agent) (lacks []string, err error) {
	for _, r := range c.rightsOf(installed) {
		resource, subresource, _ := strings.Cut(r.resource, "/")
		for verb := range strings.FieldsSeq(r.verbs) {
			review, err := c.Kube.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
				Spec: authorizationv1.SubjectAccessReviewSpec{
					User:   "system:serviceaccount:" + c.Namespace + ":" + installed.ServiceAccount,
					Groups: []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + c.Namespace},
					ResourceAttributes: &authorizationv1.ResourceAttributes{
						Verb: verb, Group: r.group, Resource: resource, Subresource: subresource, Namespace: r.namespace, Name: r.name,
					},
				},
			}, metav1.CreateOptions{})
			if err != nil {
				return nil, err
			}
			if !review.Status.Allowed {
				lacks = append(lacks, strings.TrimSpace(verb+" "+r.resource+" "+r.name))
			}
		}
	}
	return lacks, nil
}
