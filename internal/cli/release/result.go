package release

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/cli/inspect"
	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/leader/nodesg"
	"github.com/dualstack-agent/node-agent/internal/leader/peer"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// boundGroup is a target group that the agent filled and did not make.
const boundGroup nlb.Kind = "bound target group"

// Result is what was released, and what that leaves in AWS.
type Result struct {
	DryRun   bool               `json:"dryRun"`
	Released []string           `json:"released"`
	Remains  []inspect.Resource `json:"remains"`
	// HandedBack has those of Released whose NLBs were adopted.
	HandedBack []HandBack `json:"handedBack,omitempty"`
	// ToStart are the controllers that get an NLB back, and that --peers-off declares off.
	ToStart []keys.Peer `json:"toStart,omitempty"`
	// Incomplete is the error that kept Remains from being listed in full. The release itself does not need AWS.
	Incomplete string `json:"incomplete,omitempty"`
}

func (r *Result) noteDeclaredOff(off peer.Off) {
	for _, p := range keys.Peers() {
		// No NLB of the LBC's can have been adopted while it ran.
		if (off.Has(p) || p == keys.LBC) && slices.ContainsFunc(r.HandedBack, func(h HandBack) bool { return h.To == p && h.Obstacle == "" }) {
			r.ToStart = append(r.ToStart, p)
		}
	}
}

func (r *Result) listRemains(ctx context.Context, c *inspect.Cluster, names []types.NamespacedName, bindings map[types.NamespacedName][]lbsync.Binding, all bool) {
	resources, err := c.Resources(ctx)
	if err != nil {
		r.Incomplete = awsapi.Message(err)
	}
	for _, resource := range resources {
		if all || slices.Contains(r.Released, resource.Service) {
			r.Remains = append(r.Remains, resource)
		}
	}
	for _, name := range names {
		for _, b := range bindings[name] {
			group := inspect.Resource{Kind: boundGroup, Name: b.Group.Name(), ID: b.Group.ARN, Service: name.String()}
			if b.Provisioned {
				group.Kind = nlb.TargetGroup
			}
			if !slices.ContainsFunc(r.Remains, func(other inspect.Resource) bool { return other.ID == group.ID && other.Service == group.Service }) {
				r.Remains = append(r.Remains, group)
			}
		}
	}
	slices.SortStableFunc(r.Remains, func(a, b inspect.Resource) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID))
	})
}

// Print adds the result to a page.
func (r Result) Print(page *terminal.Page) {
	verb := "Released"
	if r.DryRun {
		verb = "Would release"
	}
	for _, name := range r.Released {
		page.Line("%s %s", verb, name)
		if i := slices.IndexFunc(r.HandedBack, func(h HandBack) bool { return h.Service == name }); i >= 0 {
			r.HandedBack[i].print(page)
		}
	}
	for _, p := range r.ToStart {
		page.Gap()
		page.Line("Next, take %s out of the agent's --peers-off, and let %s act on Services again.", p, p.Title())
		page.Line("It takes up every Service that asks for it, so first release the others that were its own.")
		if p == keys.LBC {
			page.Line("Once it serves them, remove the nodes' rules that are described as %s, or it cannot delete its security groups.", nodesg.AdoptedRule)
		}
	}
	if len(r.Released) == 0 {
		page.Line("%s no Service", verb)
	}

	var rows [][]string
	for _, resource := range r.Remains {
		rows = append(rows, []string{cmp.Or(resource.Service, "(shared)"), string(resource.Kind), resource.ID})
	}
	page.Gap()
	switch {
	case len(rows) > 0 && len(r.HandedBack) > 0:
		page.Line("These stay in AWS as they are, and the agent no longer keeps their targets:")
	case len(rows) > 0:
		page.Line("These stay in AWS as they are, and their targets no longer follow the nodes:")
	case r.Incomplete == "":
		page.Line("That leaves nothing in AWS.")
	}
	page.Table([]string{"SERVICE", "KIND", "ID"}, rows)
	if r.Incomplete != "" {
		page.Gap()
		page.Line("There may be more, since AWS could not be asked: %s", r.Incomplete)
	}
}
