package adopt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/cli/inspect"
	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
)

var (
	controllers = map[Owner]string{CCM: "the cloud controller manager (CCM)", LBC: "the AWS Load Balancer Controller (LBC)"}
	adoptable   = map[Verdict]string{Ready: "yes", Waiting: "once its owner lets go", Refused: "no", Ours: "ours already", Unjudged: "unknown"}
)

// Print adds the audit to a page: a table of the Services, then the details of each, and last what else would be lost.
func (r Report) Print(page *terminal.Page) {
	page.Line("%s of type LoadBalancer in cluster %s, in %s.", terminal.Count(len(r.Services), "Service"), r.Cluster.Name, r.Cluster.VPC)
	var rows [][]string
	for _, s := range r.Services {
		rows = append(rows, []string{s.Name, string(s.Owner), adoptable[s.Verdict], s.Hostname})
	}
	page.Table([]string{"SERVICE", "OWNER", "ADOPTABLE", "LOAD BALANCER"}, rows)
	for _, s := range r.Services {
		s.print(page)
	}
	r.printWebhooks(page)
	r.printLosses(page)
}

func (s Service) print(page *terminal.Page) {
	if s.Blocker == nil && len(s.Kept)+len(s.Dormant)+len(s.Changes) == 0 {
		return
	}
	page.Gap()
	page.Line("Service %s", s.Name)
	if s.Blocker != nil {
		page.Line("  %s: %s", s.Verdict, s.blocked())
	}
	for _, kept := range s.Kept {
		page.Line("  keeps: %s", kept)
	}
	for _, dormant := range s.Dormant {
		page.Line("  without effect until edited: %s", dormant)
	}
	others := slices.DeleteFunc(slices.Clone(s.Changes), func(c report.Change) bool { return strings.HasPrefix(c.Detail, "tag "+keys.Prefix) })
	if tagged := len(s.Changes) - len(others); tagged > 0 {
		page.Line("  ~ the agent's tags on %s", terminal.Count(tagged, "resource"))
	}
	inspect.PrintChanges(page, others)
}

func (r Report) printWebhooks(page *terminal.Page) {
	if len(r.Webhooks) == 0 {
		return
	}
	page.Gap()
	if slices.ContainsFunc(r.Webhooks, func(w Webhook) bool { return w.Unserved }) {
		page.Line("No pod of the LBC is ready, so its webhooks stand in the way now:")
	} else {
		page.Line("Once the LBC is stopped, its webhooks will stand in the way:")
	}
	for _, w := range r.Webhooks {
		page.Line("  %s blocks: %s", w.Name, strings.Join(w.Blocks, ", "))
	}
	page.Line("  Unless the LBC stays for other work, run: %s", deleteWebhooks(r.Webhooks))
}

func (r Report) printLosses(page *terminal.Page) {
	var last Owner
	for _, loss := range r.Losses {
		if loss.Controller != last {
			last = loss.Controller
			page.Gap()
			page.Line("Without %s you would also lose:", controllers[last])
		}
		const shown = 5
		objects := strings.Join(loss.Objects[:min(shown, len(loss.Objects))], ", ")
		if more := len(loss.Objects) - shown; more > 0 {
			objects += fmt.Sprintf(" and %d more", more)
		}
		page.Line("  %s: %s", loss.Kind, objects)
		for i, step := range loss.Steps {
			if len(loss.Steps) > 1 {
				step = fmt.Sprintf("%d. %s", i+1, step)
			}
			page.Line("    %s", step)
		}
	}
	if len(r.Losses) == 0 || len(r.Unread) > 0 {
		page.Gap()
	}
	if len(r.Losses)+len(r.Unread) == 0 {
		page.Line("Nothing else was found that depends on the CCM or the LBC.")
	}
	for _, failure := range r.Unread {
		page.Line("There may be more. Could not read %s", failure)
	}
}
