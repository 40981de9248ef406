package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	cloudapi "k8s.io/cloud-provider/api"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

const (
	// blip is how long a DHCP renewal or a throttled read may take without an Event.
	blip = 10 * time.Second
	// ccmPatience is how long a cloud controller manager may take to initialise a Node.
	ccmPatience = time.Minute
)

// tenure is what a Publisher remembers about one Node object.
type tenure struct {
	uid types.UID
	// provided is the kubelet's annotation at the last sync.
	provided string
	// addresses are those that the agent last wrote or found right.
	addresses []corev1.NodeAddress
	gaveWay   *report.Warning
	// saidOnlyAnnotating keeps that Event to one.
	saidOnlyAnnotating bool

	unreadable, pending, tainted spell
}

// spell measures for how long a condition has held without a break.
type spell struct{ since time.Time }

func (s *spell) length(holds bool) time.Duration {
	if !holds {
		s.since = time.Time{}
		return 0
	}
	if s.since.IsZero() {
		s.since = time.Now()
	}
	return time.Since(s.since)
}

// sync observes, plans and applies once. If again is not zero, everything
// should be read again that soon.
func (p *Publisher) sync(ctx context.Context) (again time.Duration, err error) {
	// IMDS is read even with no Node, to be ready the moment that one appears.
	moved, readErr := p.observer.refresh(ctx)
	if moved {
		again = metadataLag
	}
	node := p.Self.Node()
	if node == nil {
		return again, cmp.Or(readErr, fmt.Errorf("own Node %s: %w", p.Self.Name(), errNoNode))
	}
	if node.UID != p.tenure.uid {
		p.Guard.Forget(p.resource())
		p.tenure = tenure{uid: node.UID}
	}

	var warnings []report.Warning
	defer func() { p.Events.Warn(ctx, warnings) }()
	if p.tenure.unreadable.length(readErr != nil) >= blip {
		warnings = append(warnings, unreadable(readErr))
	}
	if !p.observer.known {
		return again, readErr
	}

	// An earlier read still serves: by it the pair can only stay or be waited for.
	pair, pairErr := p.choose(ctx, node)
	if waited := p.tenure.pending.length(isPending(pairErr)); pairErr != nil && readErr == nil && (!isPending(pairErr) || waited >= blip) {
		warnings = append(warnings, noPair(node, pairErr))
	}

	managed := p.Mode.manages(node)
	leftToOthers := !managed && uninitialized(node)
	if waited := p.tenure.tainted.length(leftToOthers); waited >= ccmPatience {
		warnings = append(warnings, stillUninitialized(node))
	} else if leftToOthers && !moved {
		again = ccmPatience - waited
	}
	if !managed && !p.tenure.saidOnlyAnnotating {
		p.tenure.saidOnlyAnnotating = true
		p.Events.Note(ctx, "OnlyAnnotating", onlyAnnotating(p.Mode))
	}

	warnings = append(warnings, misfits(node, p.observer.facts, pair, p.Mode)...)

	want := desire(node, p.observer.facts, pair, managed)
	warnings = append(warnings, p.yield(node, &want, managed)...)
	if pair != nil {
		p.Chosen(node, p.observer.facts, pair)
	}
	return again, errors.Join(readErr, pairErr, p.apply(ctx, node, want))
}

// choose refuses a new pair of the kubelet's only after a fresh read.
func (p *Publisher) choose(ctx context.Context, node *corev1.Node) (nodeip.Pair, error) {
	provided := node.Annotations[cloudapi.AnnotationAlphaProvidedIPAddr]
	isNew := provided != p.tenure.provided
	p.tenure.provided = provided
	pair, err := choosePair(node, p.observer.facts.View, p.Policy)
	if err == nil || !isNew {
		return pair, err
	}
	p.observer.expire()
	if _, err := p.observer.refresh(ctx); err != nil {
		return nil, err
	}
	return choosePair(node, p.observer.facts.View, p.Policy)
}

// yield takes out of want what somebody else is fighting over.
func (p *Publisher) yield(node *corev1.Node, want *desired, managed bool) []report.Warning {
	var warnings []report.Warning
	t := &p.tenure
	if !managed {
		t.addresses = nil
	}
	// Until the taint goes the kubelet may still be writing its first status.
	rewritten := t.addresses != nil && !uninitialized(node) && !slices.Equal(node.Status.Addresses, t.addresses)
	if rewritten && t.gaveWay == nil && want.addresses != nil && !slices.Equal(node.Status.Addresses, want.addresses) {
		t.gaveWay = new(gaveWay(node))
	}
	p.managed.Set(0)
	if t.gaveWay != nil {
		want.addresses = nil
		warnings = append(warnings, *t.gaveWay)
	} else if managed {
		p.managed.Set(1)
	}

	for _, m := range []struct{ have, want map[string]string }{{node.Annotations, want.annotations}, {node.Labels, want.labels}} {
		for _, key := range slices.Sorted(maps.Keys(differing(m.have, m.want))) {
			if setting := p.setting(key); !p.Guard.Wrong(setting, m.want[key]) {
				warnings = append(warnings, setting.Contested(m.want[key]))
				delete(m.want, key)
			}
		}
	}
	return warnings
}

func (p *Publisher) resource() string { return "Node " + p.Self.Name() }

func (p *Publisher) setting(key string) drift.Setting {
	return drift.Setting{Kind: drift.NodeMetadata, Resource: p.resource(), Name: key}
}

func (p *Publisher) apply(ctx context.Context, node *corev1.Node, want desired) error {
	logger := klog.FromContext(ctx)
	status, object := plan(node, want)
	if status != nil {
		status.Metadata.ResourceVersion = node.ResourceVersion
		var err error
		if node, err = p.Self.patch(ctx, *status, "status"); err != nil {
			return err
		}
		logger.Info("Set the Node's addresses", "addresses", want.addresses)
	}
	if want.addresses != nil {
		p.tenure.addresses = want.addresses
	}
	if object != nil {
		object.Metadata.ResourceVersion = node.ResourceVersion
		if _, err := p.Self.patch(ctx, *object); err != nil {
			return err
		}
		logger.Info("Updated the Node", "annotations", want.annotations)
	}
	if want.initialised {
		p.Events.Note(ctx, "Initialized", "The agent initialized the Node as its cloud provider")
	}
	for _, values := range []map[string]string{want.annotations, want.labels} {
		for key, value := range values {
			p.Guard.Right(p.setting(key), value)
		}
	}
	return nil
}
