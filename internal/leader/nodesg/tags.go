package nodesg

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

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
		m.inTurn(ctx, run, func() bool { return run.Apply(ctx, &tagKind{rulesKind{manager: m}, m.cfg.DefaultTags, former}) })
	}
}

// DropTags only takes away. An owner calls it before its record goes, which may be the last to list former.
// It reports whether the run may go on.
func (m *Manager) DropTags(ctx context.Context, run *reconcile.Run, former []string) bool {
	former = slices.DeleteFunc(slices.Clone(former), sets.KeySet(m.cfg.DefaultTags).Has)
	return len(former) == 0 || m.inTurn(ctx, run, func() bool { return run.Apply(ctx, &tagKind{rulesKind{manager: m}, nil, former}) && run.Done() })
}

// tagKind is the [reconcile.Kind] of the shared group's default tags.
type tagKind struct {
	rulesKind
	want   map[string]string
	former []string
}

func (k *tagKind) Plan(p *reconcile.Plan) {
	g, cfg := k.view.Shared, k.manager.cfg
	if g == nil {
		return
	}
	edit := p.EditTags(drift.SecurityGroup, securitygroup.Resource(g.Name), g.Tags, k.want, k.former)
	if !edit.Empty() {
		p.Add(k.editor(cfg.SharedName).EditTags(*g, edit))
	}
}
