package serving

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
)

// branch is one line of the tree.
type branch struct {
	link diagnosis.Link
	text string
	// groups names the target groups whose traffic passes here.
	groups   []string
	children []*branch
}

// child returns the child with that text, and adds it if it is new.
func (b *branch) child(link diagnosis.Link, group, text string) *branch {
	at := slices.IndexFunc(b.children, func(c *branch) bool { return c.text == text })
	if at < 0 {
		at, b.children = len(b.children), append(b.children, &branch{link: link, text: text})
	}
	b.children[at].groups = append(b.children[at].groups, group)
	return b.children[at]
}

func (b *branch) concerns(f diagnosis.Finding) bool {
	return f.Link == b.link && (f.Group == "" || slices.Contains(b.groups, f.Group))
}

// Print adds the tree to a page. The notes follow it.
func (r Report) Print(page *terminal.Page) {
	switch r.State {
	case Serving:
		page.Marked("Service "+r.Service+": ", terminal.Green, "clients can be served")
	case Waiting:
		page.Marked("Service "+r.Service+": ", terminal.Yellow, "waiting")
	case Broken:
		page.Marked("Service "+r.Service+": ", terminal.Red, "a link is broken")
	}
	p := treePrinter{page: page, findings: slices.DeleteFunc(slices.Clone(r.Findings), func(f diagnosis.Finding) bool { return !holdsUp(f) })}
	p.untold = slices.Clone(p.findings)
	for _, top := range r.tree().children {
		page.Gap()
		p.print(top, "", "")
	}

	if len(p.untold)+len(r.Findings)-len(p.findings)+len(r.Notes)+len(r.Missing) > 0 {
		page.Gap()
	}
	for _, f := range slices.Concat(p.untold, r.Findings[len(p.findings):]) {
		page.Line("%s: %s", f.Severity, withPort(f))
		printFix(page, "  ", f)
	}
	for _, note := range r.Notes {
		page.Line("note: %s", note)
	}
	for _, missing := range r.Missing {
		page.Line("could not read %s", missing)
	}
}

func (r Report) tree() *branch {
	root := &branch{}
	top := root
	if r.Accelerator != "" || slices.ContainsFunc(r.Findings, func(f diagnosis.Finding) bool { return f.Link == diagnosis.AtAccelerator }) {
		top = root.child(diagnosis.AtAccelerator, "", "accelerator "+cmp.Or(r.Accelerator, "(no DNS name yet)"))
	}
	pods := "pods: not known"
	if r.Pods != nil {
		pods = fmt.Sprintf("pods: %d of %d ready", r.Pods.Ready, r.Pods.Total)
	}
	for _, route := range r.Routes {
		group := route.Group
		top.child(diagnosis.AtLoadBalancer, group, r.describeLoadBalancer(route.LoadBalancer)).
			child(diagnosis.AtListener, group, describeListeners(route)).
			child(diagnosis.AtTargetGroup, group, describeGroup(route)).
			child(diagnosis.AtTargets, group, nameTargets(route)+": "+describeTargets(route.Targets)).
			child(diagnosis.AtPods, group, pods)
	}
	if len(r.Routes) == 0 {
		for _, port := range r.ports {
			top.child(diagnosis.AtLoadBalancer, "", r.describeLoadBalancer(diagnosis.LoadBalancer{})).
				child(diagnosis.AtTargets, "", strings.TrimSuffix(fmt.Sprintf("port %s:%d, node port %d", port.Protocol, port.Port, port.NodePort), ", node port 0")).
				child(diagnosis.AtPods, "", pods)
		}
	}
	if len(r.Routes) == 0 && len(r.Missing) > 0 {
		r.addConditions(root)
	}
	return root
}

// addConditions shows the conditions, for a reader who cannot see the path that they sum up.
func (r Report) addConditions(root *branch) {
	const noLink = "conditions"
	for _, c := range r.Conditions {
		root.child(noLink, "", "conditions").child(noLink, "", fmt.Sprintf("%s: %s (%s)", strings.TrimPrefix(c.Type, keys.Prefix), c.Status, c.Reason))
	}
}

func (r Report) describeLoadBalancer(lb diagnosis.LoadBalancer) string {
	switch {
	case lb.ARN != "" && lb.Internal:
		return fmt.Sprintf("load balancer %s (internal, %s)", lb.DNSName, terminal.Join(lb.Families, " and "))
	case lb.ARN != "":
		return fmt.Sprintf("load balancer %s (internet-facing, %s)", lb.DNSName, terminal.Join(lb.Families, " and "))
	case r.Hostname != "" && r.Hostname != r.Accelerator:
		return "load balancer " + r.Hostname
	}
	return "load balancer (no DNS name is known)"
}

func nameTargets(route diagnosis.Route) string {
	name := "pod targets"
	if route.Unmanaged {
		name = "targets that others register"
	} else if !route.Pods {
		return fmt.Sprint("targets on node port ", route.NodePort)
	}
	if len(route.TargetPorts) == 0 {
		return name
	}
	return name + " on port " + strings.Join(strings.Fields(strings.Trim(fmt.Sprint(route.TargetPorts), "[]")), ", ")
}

func describeListeners(route diagnosis.Route) string {
	var listeners []string
	for _, l := range route.Listeners {
		listeners = append(listeners, fmt.Sprintf("%s:%d", l.Protocol, l.Port))
	}
	if route.Listeners != nil && len(listeners) == 0 {
		return fmt.Sprintf("listener rule for port %d", route.Port.Number)
	}
	if len(listeners) == 0 {
		return fmt.Sprintf("listener for port %d (none found)", route.Port.Number)
	}
	return "listener " + strings.Join(listeners, ", ")
}

func describeGroup(route diagnosis.Route) string {
	if route.Check == (diagnosis.Check{}) {
		return fmt.Sprintf("target group %s (%s)", route.Group, route.Family)
	}
	return fmt.Sprintf("target group %s (%s, checked by %s)", route.Group, route.Family, route.Check)
}

func describeTargets(c diagnosis.Counts) string {
	counts := []string{fmt.Sprintf("%d healthy", c.Healthy)}
	for _, other := range []struct {
		count int
		state string
	}{{c.Unhealthy, "unhealthy"}, {c.Initial, "starting"}, {c.Unused, "unused"}, {c.WithoutPod, "without a pod"}} {
		if other.count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", other.count, other.state))
		}
	}
	text := strings.Join(counts, ", ")
	if c.Strangers > 0 {
		text += ", and " + terminal.Count(c.Strangers, "stranger")
	}
	return text
}

// treePrinter marks every branch that a finding concerns, but gives its cause only beneath the first.
type treePrinter struct {
	page *terminal.Page
	// findings has the worst first.
	findings, untold []diagnosis.Finding
}

// print puts lead before the branch's own line, and indent before all beneath it.
func (p *treePrinter) print(b *branch, lead, indent string) {
	switch at := slices.IndexFunc(p.findings, b.concerns); {
	case at < 0:
		p.page.Line("%s", lead+b.text)
	case p.findings[at].Severity == diagnosis.Broken:
		p.page.Marked(lead+b.text+"  ", terminal.Red, "<- BROKEN")
	default:
		p.page.Marked(lead+b.text+"  ", terminal.Yellow, "<- WAITING")
	}
	beneath := indent + "   "
	if len(b.children) > 0 {
		beneath = indent + "│  "
	}
	for _, f := range p.untold {
		if b.concerns(f) {
			p.page.Line("%s", beneath+withPort(f))
			printFix(p.page, beneath, f)
		}
	}
	p.untold = slices.DeleteFunc(p.untold, b.concerns)
	for i, child := range b.children {
		if i < len(b.children)-1 {
			p.print(child, indent+"├─ ", indent+"│  ")
		} else {
			p.print(child, indent+"└─ ", indent+"   ")
		}
	}
}

// withPort is the finding without its fix.
func withPort(f diagnosis.Finding) string {
	f.Fix = ""
	return f.String()
}

func printFix(page *terminal.Page, indent string, f diagnosis.Finding) {
	if f.Fix != "" {
		page.Line("%sfix: %s", indent, f.Fix)
	}
}
