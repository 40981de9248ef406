// Package podnet gives Nodes their pod ranges, and keeps the VPC's routes to those ranges.
//
// The two parts run apart, and each looks at all the Nodes whenever one changes. Both write a
// record before they write to AWS or to a Node, since neither a prefix nor a route has an owner in AWS.
// Like target groups, and unlike load balancers, they are on a joining node's path, so
// they work from what they last read and do not go through the engine.
package podnet

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/records"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// Config is what [Run] and [Preview] need.
type Config struct {
	Options

	Kube kubernetes.Interface
	// Nodes and Services have synced. The caller runs them.
	Nodes, Services cache.SharedIndexInformer
	EC2             *ec2.Client
	Cluster         func(context.Context) (keys.Cluster, error)
	// Records is read-only in a preview, and then nothing else is written either.
	Records      records.Store
	ResyncPeriod time.Duration
	// These are not used in a preview.
	Events  record.EventRecorder
	Drift   *drift.Guard
	Metrics prometheus.Registerer
}

// shared is what both parts work with.
type shared struct {
	Config
	fleet *fleet
	// start stands for the last leader's final writes. A preview cannot wait for them, and leaves it zero.
	start settle.Write
}

// part is one of the two jobs.
type part struct {
	name string
	sync func(context.Context, *pass)
}

func newParts(cfg Config, start settle.Write) (parts []part) {
	s := &shared{Config: cfg, fleet: newFleet(cfg), start: start}
	if len(cfg.CIDRs) > 0 {
		parts = append(parts, part{"ranges", newAllotter(s).sync})
	}
	if len(cfg.Routes) > 0 {
		parts = append(parts, part{"routes", newRouter(s).sync})
	}
	return parts
}

// Preview returns what a leader would do and report now.
func Preview(ctx context.Context, cfg Config) Outcome {
	// The parts share the pass, so that the routes are planned for the ranges that are yet to be given.
	p := newPass(cfg)
	for _, part := range newParts(cfg, settle.Write{}) {
		part.sync(ctx, p)
	}
	return p.Outcome
}

// Run works until ctx ends. Only the leader may call it.
func Run(ctx context.Context, cfg Config) {
	problems := promauto.With(cfg.Metrics).NewGaugeVec(prometheus.GaugeOpts{
		Name: "node_agent_pod_network_problems",
		Help: "Problems that keep Nodes from their pod ranges or routes, by part: ranges or routes.",
	}, []string{"part"})
	var wg sync.WaitGroup
	for _, part := range newParts(cfg, settle.Now()) {
		wg.Go(func() {
			part.run(klog.NewContext(ctx, klog.FromContext(ctx).WithName("pod-"+part.name)), cfg, problems.WithLabelValues(part.name))
		})
	}
	wg.Wait()
}

func (pt part) run(ctx context.Context, cfg Config, problems prometheus.Gauge) {
	changed := wake.NewSignal()
	_, _ = cfg.Nodes.AddEventHandler(cache.ResourceEventHandlerFuncs{ // It fails only once the informer has stopped.
		AddFunc:    func(any) { changed.Kick() },
		DeleteFunc: func(any) { changed.Kick() },
		UpdateFunc: func(before, after any) {
			if !reflect.DeepEqual(nodeOf(before), nodeOf(after)) {
				changed.Kick()
			}
		},
	})
	var reported map[Finding]bool
	for next := time.Now(); changed.Wait(ctx, next); {
		p := newPass(cfg)
		if pt.sync(ctx, p); ctx.Err() != nil {
			return
		}
		next = p.next
		problems.Set(float64(len(p.Problems)))
		for _, f := range slices.Concat(p.Problems, p.Warnings) {
			if !reported[f] {
				cfg.publish(ctx, f)
			}
		}
		reported = p.found
	}
}

// publish gives a Warning on the Node or, for the whole cluster, on the agent's Lease.
func (cfg Config) publish(ctx context.Context, f Finding) {
	about := &v1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: f.Node, UID: f.uid}
	if f.Node == "" {
		about = &v1.ObjectReference{APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Namespace: cfg.Records.Namespace, Name: keys.Component}
	}
	klog.FromContext(ctx).Info("The pod network needs attention", "node", f.Node, "reason", f.Reason, "detail", f.Message)
	cfg.Events.Event(about, v1.EventTypeWarning, f.Reason, f.Message)
}

// openOrRepair reads a table of records the first time, and afterwards puts back what somebody has changed.
// A part opens its own, so that a Role which lacks the ConfigMap stops nothing else.
func openOrRepair[T any](ctx context.Context, table **records.Table[T], store records.Store, name string) (err error) {
	if *table != nil {
		return (*table).Repair(ctx)
	}
	*table, err = records.Open[T](ctx, store, name)
	return err
}

func logChange(ctx context.Context, message string, c report.Change) {
	klog.FromContext(ctx).Info(message, "op", c.Op, "resource", c.Resource, "detail", c.Detail)
}

func reasonOf(err error) string {
	refusal, _ := errors.AsType[*report.Refusal](err)
	return cmp.Or(refusal, &report.Refusal{Reason: "PodNetworkFailing"}).Reason
}
