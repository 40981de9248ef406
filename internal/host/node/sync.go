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
	// warningDelay is how long a problem must last before it causes an Event. A DHCP renewal or a
	// throttled IMDS read is over sooner.
	warningDelay = 10 * time.Second
	// ccmTimeout is how long a cloud controller manager may take to initialize a Node, and the leader to give it ranges.
	ccmTimeout = time.Minute
)

// history is what a Publisher remembers about its Node. It starts empty when the Node is deleted
// and registered again.
type history struct {
	uid types.UID
	// provided is the kubelet's annotation at the last sync.
	provided string
	// addresses are those that the agent last wrote or found right.
	addresses []corev1.NodeAddress
	// addressesContested is set once something else has rewritten them. It is never cleared.
	addressesContested *report.Warning
	// reportedOnlyAnnotating keeps that Event to one.
	reportedOnlyAnnotating bool

	unreadable, pending, tainted, withoutRanges stopwatch
}

// stopwatch measures for how long a condition has been true without a break.
type stopwatch struct{ since time.Time }

func (s *stopwatch) elapsed(active bool) time.Duration {
	if !active {
		s.since = time.Time{}
		return 0
	}
	if s.since.IsZero() {
		s.since = time.Now()
	}
	return time.Since(s.since)
}

// sync observes, plans and applies once. If rereadAfter is not zero, everything
// should be read again that soon.
func (p *Publisher) sync(ctx context.Context) (rereadAfter time.Duration, err error) {
	// IMDS is read even with no Node, to be ready the moment that one appears.
	changed, readErr := p.observer.refresh(ctx)
	if changed {
		rereadAfter = metadataLag
	}
	node := p.Self.Node()
	if node == nil {
		return rereadAfter, cmp.Or(readErr, fmt.Errorf("own Node %s: %w", p.Self.Name(), errNoNode))
	}
	if node.UID != p.history.uid {
		p.Guard.Forget(p.resource())
		p.history = history{uid: node.UID}
	}

	var warnings []report.Warning
	defer func() { p.Events.Warn(ctx, warnings) }()
	if p.history.unreadable.elapsed(readErr != nil) >= warningDelay {
		warnings = append(warnings, unreadable(readErr))
	}
	if !p.observer.known {
		return rereadAfter, readErr
	}

	// If IMDS has just failed, the last good read is used. That is safe: it can only keep the pair
	// or leave it pending, never replace it.
	pair, pairErr := p.choose(ctx, node)
	waited := p.history.pending.elapsed(isPending(pairErr))
	mayStillCome := isPending(pairErr) && waited < warningDelay
	if pairErr != nil && readErr == nil && !mayStillCome {
		warnings = append(warnings, noPair(node, pairErr))
	}

	managed := p.Mode.manages(node)
	leftToOthers := !managed && uninitialized(node)
	if waited := p.history.tainted.elapsed(leftToOthers); waited >= ccmTimeout {
		warnings = append(warnings, stillUninitialized(node))
	} else if leftToOthers && !changed {
		rereadAfter = ccmTimeout - waited
	}
	if !managed && !p.history.reportedOnlyAnnotating {
		p.history.reportedOnlyAnnotating = true
		p.Events.Note(ctx, "OnlyAnnotating", onlyAnnotating(p.Mode))
	}

	warnings = append(warnings, configurationWarnings(node, p.observer.facts, pair, p.Mode)...)

	want := desiredFor(node, p.observer.facts, pair, managed)
	awaitsRanges := want.removeTaint && p.AwaitPodCIDRs && len(node.Spec.PodCIDRs) == 0
	want.removeTaint = want.removeTaint && !awaitsRanges
	if p.history.withoutRanges.elapsed(awaitsRanges) >= ccmTimeout {
		warnings = append(warnings, noPodCIDRs())
	}
	warnings = append(warnings, p.dropContested(node, &want, managed)...)
	if pair != nil {
		p.Chosen(node, p.observer.facts, pair)
	}
	return rereadAfter, errors.Join(readErr, pairErr, p.apply(ctx, node, want))
}

// choose returns the pair. If the kubelet has just provided one that the cached facts lack, the
// address may be new, so the host is read again before the pair is refused.
func (p *Publisher) choose(ctx context.Context, node *corev1.Node) (nodeip.Pair, error) {
	provided := node.Annotations[cloudapi.AnnotationAlphaProvidedIPAddr]
	isNew := provided != p.history.provided
	p.history.provided = provided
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

// dropContested removes from want whatever something else keeps changing back, so that the two do
// not overwrite each other for ever. It returns a warning for each.
func (p *Publisher) dropContested(node *corev1.Node, want *desired, managed bool) []report.Warning {
	var warnings []report.Warning
	h := &p.history
	if !managed {
		h.addresses = nil
	}
	// Until the taint goes the kubelet may still be writing its first status.
	rewritten := h.addresses != nil && !uninitialized(node) && !slices.Equal(node.Status.Addresses, h.addresses)
	wouldWrite := want.addresses != nil && !slices.Equal(node.Status.Addresses, want.addresses)
	if rewritten && wouldWrite && h.addressesContested == nil {
		h.addressesContested = new(addressesContested(node))
	}
	p.managed.Set(0)
	if h.addressesContested != nil {
		want.addresses = nil
		warnings = append(warnings, *h.addressesContested)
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
		p.history.addresses = want.addresses
	}
	if object != nil {
		object.Metadata.ResourceVersion = node.ResourceVersion
		if _, err := p.Self.patch(ctx, *object); err != nil {
			return err
		}
		logger.Info("Updated the Node", "annotations", want.annotations)
	}
	if want.removeTaint {
		p.Events.Note(ctx, "Initialized", "The agent initialized the Node as its cloud provider")
	}
	for _, values := range []map[string]string{want.annotations, want.labels} {
		for key, value := range values {
			p.Guard.Right(p.setting(key), value)
		}
	}
	return nil
}
