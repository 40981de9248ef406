// Package hook completes an Auto Scaling lifecycle hook once the instance's Node has
// drained from every target group, and sends heartbeats until then.
//
// It stores nothing. Auto Scaling knows which instances wait and ELB which targets drain, so a new
// leader goes on where the last one stopped. With no leader, the hook ends by its own timeout.
// https://docs.aws.amazon.com/autoscaling/ec2/userguide/lifecycle-hooks.html
package hook

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/internal/wake"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

const (
	// period is a third of the shortest heartbeat timeout that a hook can have.
	period = 10 * time.Second
	// DefaultLimit leaves room for AWS's default deregistration delay of five minutes, after a Node
	// has been kept in its groups for as long again while its replacement starts.
	DefaultLimit = 15 * time.Minute
)

// Options are the flags that bear on the hook.
type Options struct {
	// Name is that of the hook. If it is empty, Auto Scaling is never called.
	Name string
	// Limit is how long an instance may wait before its hook is completed all the same.
	Limit time.Duration
}

// Config is what a [Completer] needs.
type Config struct {
	Options
	AWS *awsapi.Clients
	// Departures is [lbsync.Syncer.Departures].
	Departures func() []lbsync.Departure
	Events     record.EventRecorder
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// Completer follows the instances of departing Nodes. Only the leader may run one.
type Completer struct {
	cfg       Config
	completed *prometheus.CounterVec
	instances map[string]*instance // by ID
	// timeouts holds the hook of each Auto Scaling group, for as long as any instance waits.
	timeouts map[string]Timeouts
	// synced is when the departures were last taken in.
	synced time.Time
	// lookups is the state of the calls that ask Auto Scaling which instances wait.
	lookups wake.Backoff
}

// instance is what is known of a departing Node's instance.
type instance struct {
	id   string
	node *v1.Node
	// lastSeen is when its Node was last among the departures.
	lastSeen time.Time
	drain    drain

	// group is the Auto Scaling group, and is empty until the instance is seen to wait.
	group         string
	waitingSince  time.Time
	nextHeartbeat time.Time
	retry         wake.Backoff
	// done is true once the hook needs nothing more from us.
	done bool
}

func (in *instance) waits() bool { return in.group != "" && !in.done }

// New returns a Completer, and starts nothing.
func New(cfg Config) *Completer {
	cfg.Limit = cmp.Or(cfg.Limit, DefaultLimit)
	c := &Completer{cfg: cfg, instances: map[string]*instance{}, completed: promauto.With(cfg.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "node_agent_lifecycle_hooks_completed_total",
		Help: "Auto Scaling lifecycle hooks that the leader completed, by outcome: drained, or timed_out at --lifecycle-hook-timeout.",
	}, []string{"outcome"})}
	c.completed.WithLabelValues("drained")
	c.completed.WithLabelValues("timed_out")
	return c
}

// Run works until ctx ends, and then returns nil.
func (c *Completer) Run(ctx context.Context) error {
	if c.cfg.Name != "" {
		wait.NonSlidingUntilWithContext(klog.NewContext(ctx, klog.FromContext(ctx).WithName("hook")), c.sync, period)
	}
	return nil
}

func (c *Completer) sync(ctx context.Context) {
	if len(c.waiting()) == 0 {
		c.timeouts = map[string]Timeouts{}
	}
	c.followDepartures()
	if err := c.findWaiting(ctx); err == nil {
		c.lookups = wake.Backoff{}
	} else if c.lookups.Fail(err, period); c.lookups.Failures == 2 {
		for _, in := range c.instances {
			c.warn(ctx, in, err)
		}
	}
	// Heartbeats go before the reads, which may be many. Those stop in time for the next heartbeats.
	c.each(ctx, c.keepOpen)
	reading, cancel := context.WithTimeout(ctx, period)
	defer cancel()
	c.readGroups(reading, slices.DeleteFunc(c.waiting(), func(in *instance) bool { return in.drain.began.Left() > 0 }))
	c.each(ctx, c.complete)
}

// followDepartures brings c.instances up to date.
func (c *Completer) followDepartures() {
	now := time.Now()
	for _, d := range c.cfg.Departures() {
		in := c.instances[d.Instance]
		if in == nil {
			in = &instance{id: d.Instance}
			c.instances[in.id] = in
		}
		// A Node that served again in between may have been registered again.
		if in.drain.targets == nil || in.lastSeen.Before(c.synced) {
			in.drain = newDrain(settle.Now())
		}
		in.node, in.lastSeen = d.Node, now
		in.drain.add(d.Targets)
	}
	c.synced = now
	// Some tools delete the Node before they end the instance, so an instance outlasts its Node here.
	maps.DeleteFunc(c.instances, func(_ string, in *instance) bool {
		return !in.waits() && in.lastSeen.Before(now) && (in.done || now.Sub(in.lastSeen) > c.cfg.Limit)
	})
}

// waiting returns the instances that wait for us, sorted by ID.
func (c *Completer) waiting() (waiting []*instance) {
	for _, id := range slices.Sorted(maps.Keys(c.instances)) {
		if in := c.instances[id]; in.waits() {
			waiting = append(waiting, in)
		}
	}
	return waiting
}

// each takes a step for every instance that waits, and reports a failure that lasts, once.
func (c *Completer) each(ctx context.Context, step func(context.Context, *instance) error) {
	for _, in := range c.waiting() {
		err := step(ctx, in)
		_, described := c.timeouts[in.group]
		switch {
		case err == nil:
		case report.IsRefusal(err):
			c.event(ctx, in, v1.EventTypeWarning, "LifecycleHookMissing", "%v", err)
			in.done = true
		case described && awsapi.HasCode(err, "ValidationError"):
			// The instance was seen to wait for this hook, so this cannot be too early. The action has
			// timed out or was completed, perhaps by a call of ours whose reply was lost.
			klog.FromContext(ctx).Info("The lifecycle hook is no longer open", "node", in.node.Name, "instance", in.id, "answer", awsapi.Message(err))
			in.done = true
		default:
			if in.retry.Fail(err, period); in.retry.Failures == 2 {
				c.warn(ctx, in, err)
			}
		}
	}
}

// keepOpen sends a heartbeat if one is due.
func (c *Completer) keepOpen(ctx context.Context, in *instance) error {
	// The next sync may come a whole period later, so a heartbeat that is due before then goes now.
	if time.Until(in.nextHeartbeat) >= period {
		return nil
	}
	if _, known := c.timeouts[in.group]; !known {
		timeouts, err := Describe(ctx, c.cfg.AWS, in.group, c.cfg.Name)
		if err != nil {
			return err
		}
		c.timeouts[in.group] = timeouts
	}
	sent := time.Now()
	_, err := c.cfg.AWS.AutoScaling.RecordLifecycleActionHeartbeat(ctx, &autoscaling.RecordLifecycleActionHeartbeatInput{
		AutoScalingGroupName: &in.group, LifecycleHookName: &c.cfg.Name, InstanceId: &in.id,
	})
	if err == nil {
		in.nextHeartbeat, in.retry = sent.Add(c.timeouts[in.group].Heartbeat/3), wake.Backoff{}
	}
	return err
}

// complete lets the instance go if its Node has drained, or if it has waited for too long.
func (c *Completer) complete(ctx context.Context, in *instance) error {
	drained := in.drain.began.Left() == 0 && len(in.drain.left()) == 0
	if !drained && time.Since(in.waitingSince) < c.cfg.Limit {
		return nil
	}
	// ABANDON would also cut short the group's other hooks, such as one that evicts the pods.
	_, err := c.cfg.AWS.AutoScaling.CompleteLifecycleAction(ctx, &autoscaling.CompleteLifecycleActionInput{
		AutoScalingGroupName: &in.group, LifecycleHookName: &c.cfg.Name, InstanceId: &in.id, LifecycleActionResult: new("CONTINUE"),
	})
	if err != nil {
		return err
	}
	if in.done = true; drained {
		c.completed.WithLabelValues("drained").Inc()
		c.event(ctx, in, v1.EventTypeNormal, "LifecycleHookCompleted", "Completed the lifecycle hook %s, since no target group lists the node any more", c.cfg.Name)
	} else {
		c.completed.WithLabelValues("timed_out").Inc()
		c.event(ctx, in, v1.EventTypeWarning, "LifecycleHookTimedOut",
			"Completed the lifecycle hook %s after %s, although %s. Its connections end with the instance; to wait longer, raise --lifecycle-hook-timeout",
			c.cfg.Name, c.cfg.Limit, cmp.Or(in.drain.obstacle, "the target groups were not all read"))
	}
	return nil
}
