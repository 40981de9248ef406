package spec

import (
	"maps"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
)

// WithGroupAttributes returns the annotations to write so that all of a Service's target groups get
// the wanted attributes and keep their others. It is for a Service that is not refused.
func WithGroupAttributes(service *v1.Service, wanted map[string]string) map[string]string {
	const everyPort = aws + "target-group-attributes"
	edits := map[string]string{}
	for name, text := range overlay(map[string]string{everyPort: ""}, service.Annotations) {
		if row, _ := lookup(name); row.Key != everyPort {
			continue
		}
		named, err := pairs(assignments(tidy(text)), attributes.Check)
		if err != nil {
			continue
		}
		edited := maps.Clone(named)
		for key, value := range wanted {
			// One port's annotation needs an edit only where it would override that of every port.
			if name == everyPort || named[key] != "" {
				edited[key] = value
			}
		}
		if !maps.Equal(edited, named) {
			edits[name] = JoinPairs(edited)
		}
	}
	return edits
}
