package lbsync

import (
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
