package accelerator

import (
	"context"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
)

// Retain marks the accelerator of a Service, "namespace/name", as retained. A later [Manager.Sync] takes it up again.
func (m *Manager) Retain(ctx context.Context, service string) reconcile.Result {
	c := m.cacheOf(service)
	c.aimAt(nil)
	run := m.cfg.Engine.Begin(&c.history)
	f, err := m.find(ctx, service, c)
	switch have := f.oldest(); {
	case err != nil:
	case have != nil:
		run.Apply(ctx, retainKind{&kind{writer: m.newWriter(c, have), have: have}})
	case !m.lastCreate(service, c).ShownBy(c.readAt):
		run.Await(reconcile.Wait{Until: "it is certain that no earlier attempt left one"})
	}
	result := run.End(err)
	if result.Done() {
		result.RetryAfter = 0
	}
	return result
}

type retainKind struct{ *kind }

func (k retainKind) Plan(p *reconcile.Plan) {
	if !k.have.Retained {
		p.Add(k.setTags(map[string]string{keys.RetainedTag: "true"}))
	}
}
