// Package drift keeps the agent from fighting another controller over a
// setting, and counts the repairs that it makes.
package drift

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/dualstack-agent/node-agent/internal/report"
)

const (
	strikes = 3
	window  = 10 * time.Minute
	truce   = time.Hour
)

// Kind is the kind of resource that drifted, as the metric labels it.
type Kind string

// The kinds of resource.
const (
	Target          Kind = "target"
	Attribute       Kind = "target_group_attribute"
	LoadBalancer    Kind = "load_balancer"
	SecurityGroup   Kind = "security_group"
	Accelerator     Kind = "accelerator"
	SourceDestCheck Kind = "source_dest_check"
	NodeMetadata    Kind = "node_metadata"
	Route           Kind = "route"
)

// Setting names one thing that the agent keeps at a value.
type Setting struct {
	Kind Kind
	// Resource and Name are shown to the user: "target group web", "proxy_protocol_v2.enabled".
	Resource, Name string
}

// Guard remembers which settings were once right, and so can tell drift from a
// change that was asked for. It is safe for concurrent use.
type Guard struct {
	repaired *prometheus.CounterVec

	mu       sync.Mutex
	settings map[Setting]*history
}

type history struct {
	value     string
	right     bool // the setting had value when last seen or written
	undone    []time.Time
	restUntil time.Time
	seen      time.Time
}

// NewGuard returns a Guard whose metric is registered with reg, if that is not nil.
func NewGuard(reg prometheus.Registerer) *Guard {
	return &Guard{
		settings: map[Setting]*history{},
		repaired: promauto.With(reg).NewCounterVec(prometheus.CounterOpts{
			Name: "node_agent_drift_repaired_total",
			Help: "Settings and targets that were changed behind the agent's back and put right.",
		}, []string{"kind"}),
	}
}

// Right notes that s has the wanted value, because it was read so or just
// written. It reports whether that ends a repair.
func (g *Guard) Right(s Setting, want string) (repaired bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	h := g.settings[s]
	if h == nil || h.value != want {
		g.settings[s] = &history{value: want, right: true, seen: time.Now()}
		return false
	}
	h.seen = time.Now()
	if repaired, h.right = !h.right, true; repaired {
		g.Repaired(s.Kind, 1)
	}
	return repaired
}

// Wrong notes that s lacks the wanted value, and reports whether to write it.
// Once s has been undone three times in ten minutes, that is once an hour.
func (g *Guard) Wrong(s Setting, want string) (write bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	h := g.settings[s]
	if h == nil || h.value != want {
		return true
	}
	now := time.Now()
	h.seen = now
	if h.right {
		h.right = false
		h.undone = slices.DeleteFunc(append(h.undone, now), func(t time.Time) bool { return now.Sub(t) > window })
		hourlyTryUndone := now.Sub(h.restUntil) < window
		if len(h.undone) >= strikes || hourlyTryUndone {
			h.restUntil = now.Add(truce)
		}
	}
	return !now.Before(h.restUntil)
}

// Forget drops what is known of a resource that the agent no longer keeps.
func (g *Guard) Forget(resource string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for s := range g.settings {
		if s.Resource == resource {
			delete(g.settings, s)
		}
	}
}

// ForgetUnseen drops the settings of those kinds that nobody has looked at for so long.
func (g *Guard) ForgetUnseen(age time.Duration, kinds ...Kind) {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.settings, func(s Setting, h *history) bool { return slices.Contains(kinds, s.Kind) && time.Since(h.seen) > age })
}

// Repaired counts repairs that never pause, such as those of membership.
func (g *Guard) Repaired(kind Kind, n int) {
	g.repaired.WithLabelValues(string(kind)).Add(float64(n))
}

// Contested is the Warning for a setting that [Guard.Wrong] said to leave alone.
func (s Setting) Contested(want string) report.Warning {
	return report.Warn("SettingContested",
		"%s: something else keeps changing %s away from %q, so the agent leaves it alone and tries again hourly; set it in one place only",
		s.Resource, s.Name, want)
}

// Restored is the Warning for a setting that [Guard.Right] said was repaired.
func (s Setting) Restored() report.Warning {
	return report.Warn("DriftRepaired",
		"%s: something else changed or removed %s, and it has been put back; if that was Terraform or a script, have it leave this to the agent", s.Resource, s.Name)
}
