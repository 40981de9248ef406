package inspect

import (
	"fmt"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
)

// Leftover is what AWS still has of a Service that is gone.
type Leftover struct {
	Service string `json:"service"`
	// Retained is true if the Service asked for that. Otherwise the resources are orphans.
	Retained  bool       `json:"retained"`
	Resources []Resource `json:"resources"`
	// Commands delete the resources, one each, and must be run in order.
	Commands []string `json:"commands"`
}

// Leftovers groups by Service those of resources, as [Cluster.Resources] returns them, whose Service is gone.
func (c *Cluster) Leftovers(resources []Resource) (all []Leftover) {
	for _, r := range resources {
		if r.Service == "" || c.Service(r.Service) != nil || len(c.members(r.Service)) > 0 {
			continue
		}
		if len(all) == 0 || all[len(all)-1].Service != r.Service {
			all = append(all, Leftover{Service: r.Service})
		}
		l := &all[len(all)-1]
		l.Retained, l.Resources, l.Commands = l.Retained || r.Retained, append(l.Resources, r), append(l.Commands, DeleteCommand(r))
	}
	return all
}

// DeleteCommand returns a line for a POSIX shell that deletes a resource.
func DeleteCommand(r Resource) string {
	switch r.Kind {
	case nlb.LoadBalancer:
		return "aws elbv2 delete-load-balancer --load-balancer-arn " + r.ID
	case nlb.TargetGroup:
		return "aws elbv2 delete-target-group --target-group-arn " + r.ID
	case nlb.SecurityGroup:
		return "aws ec2 delete-security-group --group-id " + r.ID
	default: // AWS deletes an accelerator only once it is empty, disabled, and has deployed that.
		return fmt.Sprintf(`accel() { aws globalaccelerator --region us-west-2 --output text "$@"; }; a=%s; `+
			`for l in $(accel list-listeners --accelerator-arn $a --query 'Listeners[].ListenerArn'); do `+
			`for g in $(accel list-endpoint-groups --listener-arn $l --query 'EndpointGroups[].EndpointGroupArn'); do accel delete-endpoint-group --endpoint-group-arn $g; done; `+
			`accel delete-listener --listener-arn $l; done; accel update-accelerator --accelerator-arn $a --no-enabled; `+
			`while [ "$(accel describe-accelerator --accelerator-arn $a --query Accelerator.Status)" = IN_PROGRESS ]; do sleep 10; done; `+
			`accel delete-accelerator --accelerator-arn $a`, r.ID)
	}
}

func (l Leftover) print(page *terminal.Page) {
	state := "Orphaned"
	if l.Retained {
		state = "Retained"
	}
	page.Gap()
	whose, how := "Service "+l.Service, "Create the Service again"
	if owner := nlb.ServiceOwner(l.Service); owner.Shared() {
		whose, how = owner.String(), "Create a Service that names it"
	}
	page.Line("%s, of %s:", state, whose)
	for _, r := range l.Resources {
		if r.Hostname != "" {
			page.Line("  %s %s", r.Kind, r.Hostname)
		}
	}
	page.Line("  %s to take this up, or delete it with:", how)
	for _, command := range l.Commands {
		page.Line("    %s", command)
	}
	if slices.ContainsFunc(l.Resources, func(r Resource) bool { return r.Kind == nlb.SecurityGroup }) {
		page.Line("  AWS frees a security group some minutes after its load balancer has gone.")
	}
}
