package pods

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// NumbersOf returns, sorted, the numbers that a Service's endpoints have for its port of that name.
func (c *Controller) NumbersOf(service types.NamespacedName, port string) (numbers []int32) {
	for _, slice := range c.slicesOf(service) {
		for _, p := range slice.Ports {
			if p.Port != nil && ptr.Deref(p.Name, "") == port {
				numbers = append(numbers, *p.Port)
			}
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}
