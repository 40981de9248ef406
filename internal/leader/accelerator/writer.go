package accelerator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ga "github.com/aws/aws-sdk-go-v2/service/globalaccelerator"
	gatypes "github.com/aws/aws-sdk-go-v2/service/globalaccelerator/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// writer makes the steps of one run, each of which is one call to AWS.
type writer struct {
	manager *Manager
	api     *ga.Client
	cache   *serviceCache
	// arn is the accelerator's, once there is one.
	arn string
	// recent holds the changes of earlier runs that this run's reads may have missed.
	recent map[report.Change]bool
	// createdListeners holds the ARNs of those that this run has made.
	createdListeners map[Protocol]string
}

func (m *Manager) newWriter(c *serviceCache, have *accelerator) *writer {
	return &writer{
		manager: m, api: m.cfg.AWS.Accelerator, cache: c, arn: cmp.Or(have, &accelerator{}).ARN,
		recent: c.written.MissedBy(c.readAt), createdListeners: map[Protocol]string{},
	}
}

// step returns a step that is not taken again on the word of a read that may have missed it.
func (w *writer) step(change report.Change, do func(context.Context) error) reconcile.Step {
	return reconcile.Step{Change: change, Essential: true, Then: func() { w.cache.written.Put(change, true) }, Do: func(ctx context.Context) error {
		if w.recent[change] {
			return reconcile.NotYet(reconcile.Settling)
		}
		err := do(ctx)
		if !errors.Is(err, errLedgerUnsettled) {
			w.cache.lastAttempt = settle.Now()
		}
		if awsapi.HasCode(err, "InvalidPortRange") {
			// The cause is usually a listener that the list did not show yet, so the error must not count as permanent.
			return errors.New(awsapi.Message(err))
		}
		return err
	}}
}

// createAccelerator derives its token from the request, so that a repeat by any leader is
// the same create. A different request waits until the last one must be visible.
func (w *writer) createAccelerator(want desired, tags map[string]string) reconcile.Step {
	request := struct {
		name        string
		addressType AddressType
		tags        map[string]string
	}{want.name, want.AddressType, tags}
	token := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, want.uid, w.cache.generation, request)))
	return w.step(reconcile.Create("accelerator "+want.name, string(want.AddressType)), func(ctx context.Context) error {
		c := w.cache
		if lastCreate := w.manager.lastCreate(want.service, c); token != c.token && !lastCreate.ShownBy(c.readAt) {
			return reconcile.NotYet(reconcile.Wait{Until: "it is certain that no earlier attempt made an accelerator", Poll: max(lastCreate.Left(), time.Second)})
		}
		if err := w.manager.noteMayExist(ctx, want); err != nil {
			return err
		}
		out, err := w.api.CreateAccelerator(ctx, &ga.CreateAcceleratorInput{
			IdempotencyToken: &token, Name: &want.name, IpAddressType: want.AddressType.inAWS(), Enabled: new(true), Tags: tagList(tags),
		})
		// Even after a refusal, an earlier attempt of the SDK's may have got through.
		if c.token, c.lastCreate = token, settle.Now(); err == nil {
			w.arn = aws.ToString(out.Accelerator.AcceleratorArn)
			c.arn = w.arn
		}
		return err
	})
}

func (w *writer) setTags(tags map[string]string) reconcile.Step {
	pairs := awsapi.Pairs(tags, func(key, value *string) string { return fmt.Sprintf("%q=%q", *key, *value) })
	return w.step(reconcile.Update("accelerator", "tag "+strings.Join(pairs, ", ")), w.tag(tags))
}

func (w *writer) tag(tags map[string]string) func(context.Context) error {
	return reconcile.Call(w.api.TagResource, &ga.TagResourceInput{ResourceArn: &w.arn, Tags: tagList(tags)})
}

var errLedgerUnsettled = reconcile.NotYet(reconcile.Settling)

// setLedger replaces the whole ledger, so a stale read must not be its source: an
// endpoint that lost its entry would pass for somebody else's, and stay for good.
func (w *writer) setLedger(l ledger) reconcile.Step {
	tags := map[string]string{LedgerTag: l.String()}
	return w.step(w.setTags(tags).Change, func(ctx context.Context) error {
		if !w.cache.lastAttempt.ShownBy(w.cache.readAt) {
			return errLedgerUnsettled
		}
		return w.tag(tags)(ctx)
	})
}

func (w *writer) setEnabled(enabled bool) reconcile.Step {
	return w.step(reconcile.Update("accelerator", fmt.Sprint("enabled: ", enabled)),
		reconcile.Call(w.api.UpdateAccelerator, &ga.UpdateAcceleratorInput{AcceleratorArn: &w.arn, Enabled: &enabled}))
}

func (w *writer) setAddressType(to AddressType) reconcile.Step {
	return w.step(reconcile.Update("accelerator", fmt.Sprintf("switch to %s, which interrupts traffic", to)),
		reconcile.Call(w.api.UpdateAccelerator, &ga.UpdateAcceleratorInput{AcceleratorArn: &w.arn, IpAddressType: to.inAWS()}))
}

func (w *writer) deleteAccelerator(name string) reconcile.Step {
	step := w.step(reconcile.Delete("accelerator "+name, "its addresses are lost"),
		reconcile.Call(w.api.DeleteAccelerator, &ga.DeleteAcceleratorInput{AcceleratorArn: &w.arn}))
	step.Then = func() { w.manager.noteDeleted(w.arn) }
	return step
}

func listenerResource(protocol Protocol) string { return "accelerator listener " + string(protocol) }

// createListener needs no token of its own: AWS refuses a second listener on the same ports.
func (w *writer) createListener(protocol Protocol, ports []portRange) reconcile.Step {
	return w.step(reconcile.Create(listenerResource(protocol), "ports "+formatRanges(ports)), func(ctx context.Context) error {
		out, err := w.api.CreateListener(ctx, &ga.CreateListenerInput{AcceleratorArn: &w.arn, Protocol: gatypes.Protocol(protocol), PortRanges: rangeList(ports)})
		if err == nil {
			w.createdListeners[protocol] = aws.ToString(out.Listener.ListenerArn)
		}
		return err
	})
}

func (w *writer) setPorts(l listener, ports []portRange) reconcile.Step {
	return w.step(reconcile.Update(listenerResource(l.protocol), "ports "+formatRanges(l.ranges)+" to "+formatRanges(ports)),
		reconcile.Call(w.api.UpdateListener, &ga.UpdateListenerInput{ListenerArn: &l.arn, PortRanges: rangeList(ports), ClientAffinity: l.affinity}))
}

func (w *writer) deleteListener(l listener) reconcile.Step {
	return w.step(reconcile.Delete(listenerResource(l.protocol), "ports "+formatRanges(l.ranges)),
		reconcile.Call(w.api.DeleteListener, &ga.DeleteListenerInput{ListenerArn: &l.arn}))
}

func groupResource(l listener) string { return "accelerator endpoint group " + string(l.protocol) }

func (w *writer) createGroup(l listener, e endpoint) reconcile.Step {
	in := &ga.CreateEndpointGroupInput{ListenerArn: &l.arn, EndpointGroupRegion: &w.manager.cfg.AWS.Region, EndpointConfigurations: endpointList(e)}
	return w.step(reconcile.Create(groupResource(l), e.id+", "+preservation(e.preserve)), reconcile.Call(w.api.CreateEndpointGroup, in))
}

func (w *writer) addEndpoint(l listener, e endpoint) reconcile.Step {
	return w.step(reconcile.Update(groupResource(l), "add "+e.id+", "+preservation(e.preserve)),
		reconcile.Call(w.api.AddEndpoints, &ga.AddEndpointsInput{EndpointGroupArn: &l.group.arn, EndpointConfigurations: endpointList(e)}))
}

// setEndpoints replaces the whole list. It sends back what was read of the user's settings, as AWS does not promise to keep omitted ones.
func (w *writer) setEndpoints(l listener, endpoints []endpoint, detail string) reconcile.Step {
	return w.step(reconcile.Update(groupResource(l), detail), reconcile.Call(w.api.UpdateEndpointGroup, &ga.UpdateEndpointGroupInput{
		EndpointGroupArn: &l.group.arn, EndpointConfigurations: endpointList(endpoints...), TrafficDialPercentage: l.group.dial, PortOverrides: l.group.overrides,
	}))
}

func (w *writer) removeEndpoints(l listener, endpoints []endpoint) reconcile.Step {
	in := &ga.RemoveEndpointsInput{EndpointGroupArn: &l.group.arn}
	var ids []string
	for _, e := range endpoints {
		ids = append(ids, e.id)
		in.EndpointIdentifiers = append(in.EndpointIdentifiers, gatypes.EndpointIdentifier{EndpointId: &e.id, ClientIPPreservationEnabled: &e.preserve})
	}
	return w.step(reconcile.Update(groupResource(l), "remove "+strings.Join(ids, ", ")), reconcile.Call(w.api.RemoveEndpoints, in))
}

func (w *writer) deleteGroup(l listener) reconcile.Step {
	return w.step(reconcile.Delete(groupResource(l), l.group.arn), reconcile.Call(w.api.DeleteEndpointGroup, &ga.DeleteEndpointGroupInput{EndpointGroupArn: &l.group.arn}))
}

func preservation(on bool) string {
	if on {
		return "client IP preservation on"
	}
	return "client IP preservation off"
}

func (t AddressType) inAWS() gatypes.IpAddressType {
	if t == DualStack {
		return gatypes.IpAddressTypeDualStack
	}
	return gatypes.IpAddressTypeIpv4
}

func tagList(tags map[string]string) []gatypes.Tag {
	return awsapi.Pairs(tags, func(key, value *string) gatypes.Tag { return gatypes.Tag{Key: key, Value: value} })
}

func rangeList(ranges []portRange) (list []gatypes.PortRange) {
	for _, r := range ranges {
		list = append(list, gatypes.PortRange{FromPort: &r.from, ToPort: &r.to})
	}
	return list
}

func endpointList(endpoints ...endpoint) (list []gatypes.EndpointConfiguration) {
	for _, e := range endpoints {
		list = append(list, gatypes.EndpointConfiguration{EndpointId: &e.id, Weight: &e.weight, ClientIPPreservationEnabled: &e.preserve})
	}
	return list
}
