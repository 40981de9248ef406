package service

import (
	"context"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// accelerators is the Controller's state for Global Accelerators.
type accelerators struct{}

// hasAccelerator reports whether an accelerator may have been made for the Service.
func (p *pass) hasAccelerator() bool { return false }

// checkAccelerator reports whether the Service's NLB may be made or changed.
func (p *pass) checkAccelerator(context.Context) bool { return true }

// syncAccelerator sets AcceleratorReady, the annotations and the published name.
func (p *pass) syncAccelerator(ctx context.Context) {
	p.fail(ctx, keys.AcceleratorReady, report.Refuse("NotSupported", "this build cannot run accelerators"))
}

// deleteAccelerator reports whether there is none, after which hasAccelerator is false.
func (p *pass) deleteAccelerator(context.Context) (done bool) {
	p.dropCondition(keys.AcceleratorReady)
	return true
}
