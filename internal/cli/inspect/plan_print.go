package inspect

import (
	"strings"

	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
	"github.com/dualstack-agent/node-agent/internal/report"
)

var marks = map[report.Op]string{report.Create: "+", report.Update: "~", report.Delete: "-"}

// Totals counts the problems, warnings and changes in a plan.
func (p Plan) Totals() (problems, warnings, changes int) {
	problems, warnings, changes = len(p.PodNetwork.Problems), len(p.PodNetwork.Warnings), len(p.PodNetwork.Changes)
	for _, s := range p.Services {
		problems, warnings, changes = problems+len(s.Problems), warnings+len(s.Warnings), changes+len(s.Changes)
	}
	for _, w := range p.Hooks {
		if w.Obstacle == "" {
			changes++
		}
	}
	return problems, warnings, changes
}

// Print adds the plan to a page, as a diff.
func (p Plan) Print(page *terminal.Page) {
	for _, s := range p.Services {
		if s.Note == "" && len(s.Problems)+len(s.Warnings)+len(s.Changes)+len(s.Defaults) == 0 {
			continue
		}
		page.Gap()
		page.Line("Service %s", withDetail(s.Service, s.Note))
		for _, d := range s.Defaults {
			page.Line("  from %s: %s=%s", d.Flag, d.Setting, d.Value)
		}
		for _, problem := range s.Problems {
			page.Line("  problem: %s", WithoutServiceName(s.Service, problem.Message))
		}
		for _, warning := range s.Warnings {
			page.Line("  warning: %s", WithoutServiceName(s.Service, warning.Message))
		}
		PrintChanges(page, s.Changes)
	}
	for _, w := range p.Hooks {
		page.Gap()
		if page.Line("Node %s: %s", w.Node, w); w.Obstacle == "" {
			page.Line("  %s lifecycle hook %s: complete it for %s", marks[report.Update], w.Hook, w.Instance)
		}
	}
	printPodNetwork(page, p.PodNetwork)
	problems, warnings, changes := p.Totals()
	page.Gap()
	found := terminal.Count(problems, "problem") + ", " + terminal.Count(warnings, "warning")
	if p.Offline {
		page.Line("%s checked offline: %s.", terminal.Count(len(p.Services), "Service"), found)
	} else {
		page.Line("%s planned: %s, %s.", terminal.Count(len(p.Services), "Service"), terminal.Count(changes, "change"), found)
	}
}

// PrintChanges adds changes to a page, as lines of a diff.
func PrintChanges(page *terminal.Page, changes []report.Change) {
	for _, change := range changes {
		page.Line("  %s %s", marks[change.Op], withDetail(change.Resource, change.Detail))
	}
}

func withDetail(subject, detail string) string {
	if detail == "" {
		return subject
	}
	return subject + ": " + detail
}

// WithoutServiceName shortens a message that is printed under the Service's name.
func WithoutServiceName(service, message string) string {
	return strings.TrimPrefix(message, "Service "+service+": ")
}
