package doctor

import (
	"context"
	"maps"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/leader/hook"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// checkLifecycleHook looks for the hook in the Auto Scaling group of each Node.
func (c *cluster) checkLifecycleHook(ctx context.Context, aws *awsapi.Clients) (findings []Finding, err error) {
	options := c.Settings.Hook
	if options.Name == "" {
		return []Finding{OK("no hook is to be completed")}, nil
	}
	instances, err := c.Instances()
	if err != nil {
		return nil, err
	}
	var ids, groups []string
	for _, name := range slices.Sorted(maps.Keys(instances)) {
		ids = append(ids, *instances[name].InstanceId)
	}
	members, err := hook.Members(ctx, aws, ids)
	if awsapi.IsDenied(err) {
		return []Finding{Problem("this command's credentials may not read Auto Scaling: %s", awsapi.Message(err)).
			WithFix("if they are the agent's, attach the policy that `node-agent iam-policy --features lifecycle-hook` prints")}, nil
	} else if err != nil {
		return nil, err
	}
	for _, m := range members {
		groups = append(groups, m.Group)
	}
	if groups = sortedSet(groups); len(groups) == 0 {
		return []Finding{Warning("no Node is in an Auto Scaling group, so no instance waits for the hook %s", options.Name).WithFix("leave out --complete-lifecycle-hook")}, nil
	}
	for _, group := range groups {
		put := "aws autoscaling put-lifecycle-hook " + shellescape.QuoteCommand([]string{"--auto-scaling-group-name", group, "--lifecycle-hook-name", options.Name}) +
			" --lifecycle-transition autoscaling:EC2_INSTANCE_TERMINATING --default-result CONTINUE --heartbeat-timeout"
		// A hook lasts for at most 100 heartbeat timeouts.
		timeout := max(300, int(options.Limit.Seconds())/100+1)
		switch timeouts, err := hook.Describe(ctx, aws, group, options.Name); {
		case report.IsRefusal(err):
			findings = append(findings, Problem("Auto Scaling group %s has no termination hook %s, so its instances end before they have drained", group, options.Name).
				WithFix("%s %d", put, timeout))
		case err != nil:
			return findings, err
		case timeouts.Global < options.Limit:
			findings = append(findings, Warning("the hook %s of Auto Scaling group %s ends after %s, which is before --lifecycle-hook-timeout", options.Name, group, timeouts.Global).
				WithFix("%s %d", put, timeout))
		}
	}
	return orOK(findings, "the hook %s is in every Auto Scaling group of the Nodes: %s", options.Name, listSome(groups)), nil
}
