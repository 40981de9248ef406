package nodesg

import (
	"context"
	"maps"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
)

// tags returns the tags of a new shared group or rule.
func (cfg Config) tags() map[string]string {
	tags := cfg.Cluster.Tags("")
	maps.Copy(tags, cfg.DefaultTags)
	return tags
}

// KeepTags gives the shared group the default tags, and takes away those of former that are no longer among them.
func (m *Manager) KeepTags(ctx context.Context, run *reconcile.Run, former []string) {
	if len(m.cfg.DefaultTags)+len(former) > 0 {
		m.inTurn(ctx, run, func() bool { return run.Apply(ctx, &tagKind{rulesKind{manager: m}, former}) })
	}
}

// tagKind is the [reconcile.Kind] of the shared group's default tags.
type tagKind struct {
	rulesKind
	former []string
}

func (k *tagKind) Plan(p *reconcile.Plan) {
	g, cfg := k.view.Shared, k.manager.cfg
	if g == nil {
		return
	}
	edit := p.EditTags(drift.SecurityGroup, securitygroup.Resource(g.Name), g.Tags, cfg.DefaultTags, k.former)
	if !edit.Empty() {
		p.Add(k.editor(cfg.SharedName).EditTags(*g, edit))
	}
}
