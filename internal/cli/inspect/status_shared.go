package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
)

// SharedStatus is a Service's place on an NLB that it shares.
type SharedStatus struct {
	// Name is "namespace/NAME".
	Name  string  `json:"name"`
	Ports []int32 `json:"ports"`
	// Heirs holds the Services to which it hands ports over.
	Heirs map[int32]string `json:"handOver,omitempty"`
}

// members returns the Services that name the shared NLB of an owner.
func (c *Cluster) members(owner string) (members []v1.Service) {
	for i := range c.Services {
		if spec.SharedOwner(&c.Services[i]).Name == owner {
			members = append(members, c.Services[i])
		}
	}
	return members
}

func sharedStatus(service *v1.Service) *SharedStatus {
	owner, member := spec.SharedOwner(service), spec.MemberOf(service)
	if !owner.Shared() {
		return nil
	}
	return &SharedStatus{Name: owner.SharedName(), Ports: slices.Compact(slices.Sorted(slices.Values(member.Ports))), Heirs: member.Heirs}
}

func (s Status) printShared(page *terminal.Page) {
	members := slices.DeleteFunc(slices.Clone(s.Services), func(service ServiceStatus) bool { return service.Shared == nil })
	slices.SortStableFunc(members, func(a, b ServiceStatus) int { return cmp.Compare(a.Shared.Name, b.Shared.Name) })
	var rows [][]string
	for _, m := range members {
		var ports []string
		for _, port := range m.Shared.Ports {
			ports = append(ports, strings.TrimSuffix(fmt.Sprint(port, " to ", m.Shared.Heirs[port]), " to "))
		}
		var state string
		if c := meta.FindStatusCondition(m.Conditions, keys.LoadBalancerReady); c != nil {
			state = c.Reason
		}
		rows = append(rows, []string{m.Shared.Name, m.Name, strings.Join(ports, ", "), state})
	}
	if len(rows) > 0 {
		page.Table([]string{"SHARED NLB", "SERVICE", "PORTS", "STATE"}, rows)
	}
}
