package inspect

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
)

// Print adds the status to a page, problems first.
func (s Status) Print(page *terminal.Page) {
	if len(s.Problems) == 0 {
		page.Line("No problems.")
	} else {
		page.Line("%s:", terminal.Count(len(s.Problems), "problem"))
	}
	for _, p := range s.Problems {
		page.Line("  %s: %s", p.Object, p.Message)
	}

	page.Gap()
	if s.Cluster.Name != "" {
		page.Line("Cluster: %s, in %s", s.Cluster.Name, s.Cluster.VPC)
	}
	if s.Leader.Alive {
		page.Line("Leader:  %s, for %s", s.Leader.Holder, duration.HumanDuration(time.Since(s.Leader.Since)))
	} else {
		page.Line("Leader:  none")
	}

	var nodes, services, groups [][]string
	for _, n := range s.Nodes {
		member := ""
		if n.Member != nil && *n.Member {
			member = "yes"
		} else if n.Member != nil {
			member = "no: " + n.Reason
		}
		nodes = append(nodes, []string{n.Name, n.Instance, strings.Join(n.NodeIPs, ","), n.Mode, n.SourceDestCheck, member})
	}
	for _, service := range s.Services {
		services = append(services, []string{service.Name, service.LoadBalancer, service.Accelerator})
		for _, g := range service.Groups {
			groups = append(groups, append([]string{service.Name, g.Name, g.ports()}, g.counts()...))
		}
	}
	page.Table([]string{"NODE", "INSTANCE", "NODE IPS", "MODE", "SOURCE/DEST CHECK", "MEMBER"}, nodes)
	s.printPodRanges(page)
	page.Table([]string{"SERVICE", "LOAD BALANCER", "ACCELERATOR"}, services)
	s.printShared(page)
	page.Table([]string{"SERVICE", "TARGET GROUP", "PORT", "HEALTHY", "UNHEALTHY", "MISSING", "OTHER"}, groups)
	for _, left := range s.Leftovers {
		left.print(page)
	}
}

func (g GroupStatus) counts() []string {
	if g.Error != "" {
		return []string{"?", "?", "?", "?"}
	}
	var other []string
	for _, state := range slices.Sorted(maps.Keys(g.Other)) {
		other = append(other, fmt.Sprintf("%d %s", g.Other[state], state))
	}
	return []string{strconv.Itoa(g.Healthy), strconv.Itoa(g.Unhealthy), strconv.Itoa(g.Missing), strings.Join(other, ", ")}
}
