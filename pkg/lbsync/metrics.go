package lbsync

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	plans  prometheus.Counter
	delay  prometheus.Histogram
	errors *prometheus.CounterVec
}

func newMetrics(reg *registry) *metrics {
	with := promauto.With(reg.cfg.Metrics)
	with.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "node_agent_resync_period_seconds",
		Help: "Time between reads of a target group: --resync-period, or more when the budget of idle reads stretches it.",
	}, func() float64 {
		reg.mu.Lock()
		defer reg.mu.Unlock()
		longest := reg.cfg.ResyncPeriod
		for _, g := range reg.groups {
			longest = max(longest, g.readGap)
		}
		return longest.Seconds()
	})
	if reg.cfg.Metrics != nil {
		reg.cfg.Metrics.MustRegister(targetCounts{reg, prometheus.NewDesc("node_agent_targets",
			"Targets of each bound group, by state: wanted (ours that belong there), registered (ours that are there) or foreign.",
			[]string{"service", "target_group", "state"}, nil)})
		reg.cfg.Metrics.MustRegister(healthCounts{reg, prometheus.NewDesc("node_agent_target_health",
			"Targets of each port of a Service, by state: healthy, unhealthy, initial or unused for ours, and stranger for all that no record explains.",
			[]string{"service", "port", "family", "state"}, nil)})
	}
	return &metrics{
		plans: with.NewCounter(prometheus.CounterOpts{
			Name: "node_agent_target_plans_total",
			Help: "Times that a target group's membership was worked out.",
		}),
		delay: with.NewHistogram(prometheus.HistogramOpts{
			Name:    "node_agent_target_sync_delay_seconds",
			Help:    "Time from finding that a target group needs a change to AWS having taken it.",
			Buckets: prometheus.ExponentialBuckets(0.05, 2, 14),
		}),
		errors: with.NewCounterVec(prometheus.CounterOpts{
			Name: "node_agent_target_sync_errors_total",
			Help: "Failed calls for a target group's targets, by operation: read, register or deregister.",
		}, []string{"operation"}),
	}
}

// targetCounts has series for just the groups that are bound.
type targetCounts struct {
	registry *registry
	desc     *prometheus.Desc
}

func (c targetCounts) Describe(ch chan<- *prometheus.Desc) { ch <- c.desc }

func (c targetCounts) Collect(ch chan<- prometheus.Metric) {
	type series struct{ service, group, state string }
	counts := map[series]int{}
	c.registry.mu.Lock()
	for _, g := range c.registry.groups {
		if g.planned {
			service, name, foreign := g.service.name.String(), g.Group.Name(), g.currentDesired().foreign
			counts[series{service, name, "wanted"}] += g.plan.wanted
			counts[series{service, name, "registered"}] += len(g.view.have) - foreign
			counts[series{service, name, "foreign"}] += foreign
		}
	}
	c.registry.mu.Unlock()
	for s, n := range counts {
		ch <- prometheus.MustNewConstMetric(c.desc, prometheus.GaugeValue, float64(n), s.service, s.group, s.state)
	}
}

// healthCounts has series for the groups whose health is known.
type healthCounts struct {
	registry *registry
	desc     *prometheus.Desc
}

func (c healthCounts) Describe(ch chan<- *prometheus.Desc) { ch <- c.desc }

func (c healthCounts) Collect(ch chan<- prometheus.Metric) {
	type series struct{ service, port, family, state string }
	counts := map[series]int{}
	c.registry.mu.Lock()
	for _, g := range c.registry.groups {
		if !g.planned || g.Unbound || g.reads.Lasting() != nil {
			continue
		}
		service, port, family := g.service.name.String(), fmt.Sprintf("%d/%s", g.Port.Number, g.Port.Protocol), string(g.Group.Family)
		tally := g.currentTally()
		for _, state := range []HealthState{Healthy, Unhealthy, Initial, Unused} {
			counts[series{service, port, family, string(state)}] += tally.ours[state]
		}
		counts[series{service, port, family, "stranger"}] += tally.strangers
	}
	c.registry.mu.Unlock()
	for s, n := range counts {
		ch <- prometheus.MustNewConstMetric(c.desc, prometheus.GaugeValue, float64(n), s.service, s.port, s.family, s.state)
	}
}
