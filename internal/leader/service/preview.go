package service

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Preview is what the leader would do about a Service.
type Preview struct {
	// Involved is false for a Service that is not the agent's; it can still have Warnings.
	Involved bool
	// Problems are the refusals, and the reads that failed.
	Problems []report.Refusal
	Warnings []report.Warning
	// Changes are those to AWS, apart from the targets, which are in Groups.
	Changes []report.Change
	Groups  []lbsync.GroupPlan
	Targets lbsync.Status
}

// Preview makes the leader's own pass over object, or over the records of a
// Service that is gone if object is nil. The Controller's records must be
// read-only; it then writes nothing.
func (c *Controller) Preview(ctx context.Context, name types.NamespacedName, object *v1.Service) Preview {
	p := c.newPass(name, object, &memory{})
	p.depth, p.preview = everything, &Preview{Involved: p.involved()}
	p.run(ctx)
	p.preview.Warnings = p.warnings
	p.preview.Groups = c.cfg.Targets.Preview(ctx, name)
	p.preview.Targets = c.cfg.Targets.Status(name)
	return *p.preview
}
