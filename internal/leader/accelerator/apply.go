package accelerator

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ga "github.com/aws/aws-sdk-go-v2/service/globalaccelerator"
	gatypes "github.com/aws/aws-sdk-go-v2/service/globalaccelerator/types"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// applier carries out one plan.
type applier struct {
	*Manager
	api *ga.Client
	mem *memory
	// arn is the accelerator's, once there is one.
	arn string
	// uid is the Service's. Only a create needs it.
	uid string
	// created holds the ARNs of the listeners that this plan made.
	created map[Protocol]string
}

func (m *Manager) applier(mem *memory, arn, uid string) *applier {
	return &applier{Manager: m, api: m.cfg.AWS.Accelerator, mem: mem, arn: arn, uid: uid, created: map[Protocol]string{}}
}

// run applies steps up to the first that must wait, and then says what for.
func (a *applier) run(ctx context.Context, steps []step) (waitingFor string, err error) {
	for _, s := range steps {
		if w, ok := s.(wait); ok {
			return w.why, nil
		}
		c := s.change()
		if a.wroteLately(a.mem, c) {
			return "AWS does not show the last change yet", nil
		}
		err := s.apply(ctx, a)
		if _, isLedger := s.(setLedger); err == nil || !isLedger {
			a.mem.tried = time.Now()
		}
		switch {
		case errors.Is(err, errNotVisible), isSettling(err):
			return "an earlier change has yet to settle in AWS", nil
		case awsapi.HasCode(err, "InvalidPortRange"):
			// Usually a listener that the list did not show yet, so it must not count as permanent.
			return "", fmt.Errorf("%s %s: %s", c.Op, c.Resource, awsapi.Message(err))
		case err != nil && (c.Op != report.Delete || !awsapi.IsNotFound(err)):
			return "", fmt.Errorf("%s %s: %w", c.Op, c.Resource, err)
		}
		klog.FromContext(ctx).Info("Changed accelerator", "accelerator", a.arn, "op", c.Op, "resource", c.Resource, "detail", c.Detail)
		a.mem.wrote = time.Now()
		a.mem.written[c] = a.mem.wrote
	}
	return "", nil
}

// aim starts the record of changes afresh when they are to lead somewhere else.
func (mem *memory) aim(goal string) {
	if mem.goal != goal {
		mem.goal, mem.written = goal, map[report.Change]time.Time{}
	}
}

// wroteLately reports whether the read that calls for c may predate c.
func (m *Manager) wroteLately(mem *memory, c report.Change) bool {
	at, ok := mem.written[c]
	return ok && time.Since(at) < settle.Window
}

// isSettling picks out the answers to a call that came too soon, or was planned from a stale read.
func isSettling(err error) bool {
	return awsapi.HasCode(err, "TransactionInProgress", "Conflict", "EndpointGroupAlreadyExists",
		"AssociatedEndpointGroupFound", "AssociatedListenerFound", "AcceleratorNotDisabled")
}

// apply derives its token from the request, so that a repeat by any leader is
// the same create. A different request waits until the last one must be visible.
func (s createAccelerator) apply(ctx context.Context, a *applier) error {
	token := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, a.uid, a.mem.generation, s)))
	if token != a.mem.token && a.mem.looked.Before(a.mem.unseenUntil) {
		return errNotVisible
	}
	out, err := a.api.CreateAccelerator(ctx, &ga.CreateAcceleratorInput{
		IdempotencyToken: &token,
		Name:             &s.name,
		IpAddressType:    s.addressType.inAWS(),
		Enabled:          aws.Bool(true),
		Tags:             tagList(s.tags),
	})
	// Even after a refusal: an earlier attempt of the SDK's may have got through.
	a.mem.token, a.mem.isNew, a.mem.unseenUntil = token, false, time.Now().Add(createLag)
	if err == nil {
		a.arn = aws.ToString(out.Accelerator.AcceleratorArn)
		a.mem.arn = a.arn
	}
	return err
}

func (s setTags) apply(ctx context.Context, a *applier) error {
	_, err := a.api.TagResource(ctx, &ga.TagResourceInput{ResourceArn: &a.arn, Tags: tagList(s.tags)})
	return err
}

// apply replaces the whole ledger, so a stale read must not be its source: an
// endpoint that lost its entry would pass for somebody else's, and stay for good.
func (s setLedger) apply(ctx context.Context, a *applier) error {
	if a.mem.looked.Sub(a.mem.tried) < settle.Window {
		return errNotVisible
	}
	return s.asTags().apply(ctx, a)
}

func (s setEnabled) apply(ctx context.Context, a *applier) error {
	_, err := a.api.UpdateAccelerator(ctx, &ga.UpdateAcceleratorInput{AcceleratorArn: &a.arn, Enabled: &s.enabled})
	return err
}

func (s setAddressType) apply(ctx context.Context, a *applier) error {
	_, err := a.api.UpdateAccelerator(ctx, &ga.UpdateAcceleratorInput{AcceleratorArn: &a.arn, IpAddressType: s.to.inAWS()})
	return err
}

func (deleteAccelerator) apply(ctx context.Context, a *applier) error {
	_, err := a.api.DeleteAccelerator(ctx, &ga.DeleteAcceleratorInput{AcceleratorArn: &a.arn})
	if err == nil || awsapi.IsNotFound(err) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.deleted[a.arn] = time.Now()
	}
	return err
}

// apply needs no token of its own: AWS refuses a second listener on the same ports.
func (s createListener) apply(ctx context.Context, a *applier) error {
	out, err := a.api.CreateListener(ctx, &ga.CreateListenerInput{
		AcceleratorArn: &a.arn,
		Protocol:       gatypes.Protocol(s.protocol),
		PortRanges:     rangeList(s.ports),
	})
	if err == nil {
		a.created[s.protocol] = aws.ToString(out.Listener.ListenerArn)
	}
	return err
}

func (s setPorts) apply(ctx context.Context, a *applier) error {
	_, err := a.api.UpdateListener(ctx, &ga.UpdateListenerInput{
		ListenerArn:    &s.listener.arn,
		PortRanges:     rangeList(s.ports),
		ClientAffinity: s.listener.affinity,
	})
	return err
}

func (s deleteListener) apply(ctx context.Context, a *applier) error {
	_, err := a.api.DeleteListener(ctx, &ga.DeleteListenerInput{ListenerArn: &s.listener.arn})
	return err
}

func (s createGroup) apply(ctx context.Context, a *applier) error {
	if s.listener == "" {
		s.listener = a.created[s.protocol]
	}
	_, err := a.api.CreateEndpointGroup(ctx, &ga.CreateEndpointGroupInput{
		ListenerArn:            &s.listener,
		EndpointGroupRegion:    &a.cfg.AWS.Region,
		EndpointConfigurations: endpointList(s.endpoint),
	})
	return err
}

func (s addEndpoint) apply(ctx context.Context, a *applier) error {
	_, err := a.api.AddEndpoints(ctx, &ga.AddEndpointsInput{EndpointGroupArn: &s.group, EndpointConfigurations: endpointList(s.endpoint)})
	return err
}

// apply sends back what it read of the user's settings, as AWS does not promise to keep omitted ones.
func (s setPreservation) apply(ctx context.Context, a *applier) error {
	_, err := a.api.UpdateEndpointGroup(ctx, &ga.UpdateEndpointGroupInput{
		EndpointGroupArn:       &s.group.arn,
		EndpointConfigurations: endpointList(s.group.endpoints...),
		TrafficDialPercentage:  s.group.dial,
		PortOverrides:          s.group.overrides,
	})
	return err
}

func (s removeEndpoints) apply(ctx context.Context, a *applier) error {
	in := &ga.RemoveEndpointsInput{EndpointGroupArn: &s.group}
	for _, e := range s.endpoints {
		in.EndpointIdentifiers = append(in.EndpointIdentifiers, gatypes.EndpointIdentifier{EndpointId: &e.id, ClientIPPreservationEnabled: &e.preserve})
	}
	_, err := a.api.RemoveEndpoints(ctx, in)
	return err
}

func (s deleteGroup) apply(ctx context.Context, a *applier) error {
	_, err := a.api.DeleteEndpointGroup(ctx, &ga.DeleteEndpointGroupInput{EndpointGroupArn: &s.group})
	return err
}

func (wait) apply(context.Context, *applier) error { return nil }

func tagList(tags map[string]string) []gatypes.Tag {
	var list []gatypes.Tag
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, gatypes.Tag{Key: &key, Value: aws.String(tags[key])})
	}
	return list
}

func rangeList(ranges []portRange) []gatypes.PortRange {
	var list []gatypes.PortRange
	for _, r := range ranges {
		list = append(list, gatypes.PortRange{FromPort: &r.from, ToPort: &r.to})
	}
	return list
}

func endpointList(endpoints ...endpoint) []gatypes.EndpointConfiguration {
	var list []gatypes.EndpointConfiguration
	for _, e := range endpoints {
		list = append(list, gatypes.EndpointConfiguration{EndpointId: &e.id, Weight: &e.weight, ClientIPPreservationEnabled: &e.preserve})
	}
	return list
}
