package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/cli/inspect"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
)

func (c *cluster) checkClusterTags(context.Context, *awsapi.Clients) (findings []Finding, err error) {
	instances, err := c.Instances()
	if err != nil {
		return nil, err
	}
	identity, err := c.Identity()
	if err != nil {
		return []Finding{Problem("%s", awsapi.Message(err)).
			WithFix("tag every instance with one %s<name>, or give the leader and this command --cluster-name", keys.KubernetesClusterTagPrefix)}, nil
	}
	var unknown, others []string
	for _, node := range c.Nodes {
		instance := instances[node.Name]
		if instance == nil {
			unknown = append(unknown, node.Name)
		} else if clusters := keys.TaggedClusters(awsapi.EC2Tags(instance.Tags)); len(clusters) > 0 && !slices.Contains(clusters, identity.Name) {
			others = append(others, fmt.Sprintf("%s (%s)", node.Name, *instance.InstanceId))
		}
	}
	if len(others) > 0 {
		findings = append(findings, Problem("the instances of these Nodes are tagged for another cluster, and so get no traffic: %s", listSome(others)).
			WithFix("aws ec2 create-tags --resources <instance> --tags %s", shellescape.Quote("Key="+keys.KubernetesClusterTagPrefix+identity.Name+",Value=owned")))
	}
	if len(unknown) > 0 {
		findings = append(findings, Warning("EC2 knows no instance of these Nodes, so they get no traffic: %s", listSome(unknown)).
			WithFix("run the agent on them, or give them an aws:// providerID; delete a Node whose instance is gone"))
	}
	return orOK(findings, "the cluster is %q, in %s", identity.Name, identity.VPC), nil
}

func (c *cluster) checkOrphans(ctx context.Context, aws *awsapi.Clients) (findings []Finding, err error) {
	resources, err := c.Resources(ctx)
	for _, left := range c.Leftovers(resources) {
		if left.Retained {
			findings = append(findings, Warning("the NLB of Service %s, which is gone, is retained and billed", left.Service).
				WithFix("create the Service again to take it up; or delete it with the commands that `node-agent status` prints"))
			continue
		}
		for i, r := range left.Resources {
			findings = append(findings, Problem("%s %s was made for Service %s, which is gone", r.Kind, r.Name, r.Service).
				WithFix("create the Service again to take it back; or, if it is not in use: %s", left.Commands[i]))
		}
	}
	if err != nil {
		return findings, err
	}
	left, err := c.othersOrphans(ctx, aws, resources)
	if findings = append(findings, left...); err != nil {
		return findings, err
	}
	return orOK(findings, "everything that carries the cluster's tags has its Service"), nil
}

// othersOrphans finds NLBs that another controller made for a Service that is gone.
// That happens when a Service is handed over to the agent and then deleted. Those among ours were adopted.
func (c *cluster) othersOrphans(ctx context.Context, aws *awsapi.Clients, ours []inspect.Resource) (findings []Finding, err error) {
	identity, err := c.Identity()
	if err != nil {
		return nil, err
	}
	nlbs, err := awsapi.PeerNLBs(ctx, aws.ELB, identity)
	for _, service := range slices.Sorted(maps.Keys(nlbs)) {
		if c.Service(service) != nil || slices.ContainsFunc(ours, func(r inspect.Resource) bool { return r.Service == service && r.Kind == nlb.LoadBalancer }) {
			continue
		}
		for _, lb := range nlbs[service] {
			findings = append(findings, Warning("another controller made the NLB %s for Service %q, which is gone", *lb.DNSName, service).
				WithFix("create the Service again with loadBalancerClass: %s, the annotation %s: auto and its former node ports; or, if the NLB is not in use: %s",
					keys.LoadBalancerClass, keys.TargetGroups, inspect.DeleteCommand(inspect.Resource{Kind: nlb.LoadBalancer, ID: *lb.LoadBalancerArn})))
		}
	}
	return findings, err
}
