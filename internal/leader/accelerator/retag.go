package accelerator

import (
	"context"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// Retain marks the accelerator of a Service, "namespace/name", as retained. A later [Manager.Sync] takes it up again.
func (m *Manager) Retain(ctx context.Context, service string) reconcile.Result {
	return m.tag(ctx, service, keys.RetainedTag, "true")
}

// tag sets one tag on a Service's accelerator. It is also done once it is certain that there is none.
func (m *Manager) tag(ctx context.Context, service, key, value string) reconcile.Result {
	c := m.cacheOf(service)
	c.aimAt(nil)
	run := m.cfg.Engine.Begin(&c.history)
	f, err := m.find(ctx, service, c)
	switch have := f.oldest(); {
	case err != nil:
	case have != nil:
		run.Apply(ctx, tagKind{&kind{writer: m.newWriter(c, have), have: have}, key, value})
	case !m.lastCreate(service, c).ShownBy(c.readAt):
		run.Await(reconcile.Wait{Until: "it is certain that no earlier attempt left one"})
	}
	result := run.End(err)
	if result.Done() {
		result.RetryAfter = 0
	}
	return result
}

type tagKind struct {
	*kind
	key, value string
}

func (k tagKind) Plan(p *reconcile.Plan) {
	if k.have.tags[k.key] != k.value {
		p.Add(k.setTags(map[string]string{k.key: k.value}))
	}
}

// Rename gives the accelerator of one owner, if there is one, to another.
func (m *Manager) Rename(ctx context.Context, from, to string) reconcile.Result {
	result := m.tag(ctx, from, keys.ServiceTag, to)
	if c := m.cacheOf(from); result.Done() && c.arn != "" {
		result.Errors = report.Split(m.noteMayExist(ctx, desired{service: to, uid: to}))
		m.mu.Lock()
		defer m.mu.Unlock()
		// Until reads show the tag, the new owner must not take the accelerator for missing.
		m.services[to] = &serviceCache{arn: c.arn, lastCreate: settle.Now(), lastAttempt: settle.Now(), used: c.used}
		delete(m.services, from)
	}
	return result
}
