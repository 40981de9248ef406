package awssim

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ga "github.com/aws/aws-sdk-go-v2/service/globalaccelerator"
	gatypes "github.com/aws/aws-sdk-go-v2/service/globalaccelerator/types"
)

const (
	maxEndpointGroups = 42
	maxEndpoints      = 10
)

// EndpointGroup holds a listener's endpoints in one region. Those of other
// regions than the simulated one are taken on trust.
type EndpointGroup struct {
	ARN, Region string
	Dial        float32
	Endpoints   []AcceleratorEndpoint
}

// AcceleratorEndpoint is an NLB in an [EndpointGroup].
type AcceleratorEndpoint struct {
	ARN      string
	Weight   int32
	Preserve bool

	added time.Time
}

func (g EndpointGroup) clone() EndpointGroup {
	g.Endpoints = slices.Clone(g.Endpoints)
	return g
}

func (w *world) groupWire(g EndpointGroup) gatypes.EndpointGroup {
	return gatypes.EndpointGroup{
		EndpointGroupArn: &g.ARN, EndpointGroupRegion: &g.Region, TrafficDialPercentage: &g.Dial,
		HealthCheckProtocol: gatypes.HealthCheckProtocolTcp, HealthCheckIntervalSeconds: aws.Int32(30), ThresholdCount: aws.Int32(3),
		EndpointDescriptions: convert(g.Endpoints, func(e AcceleratorEndpoint) gatypes.EndpointDescription {
			return gatypes.EndpointDescription{EndpointId: &e.ARN, Weight: &e.Weight, ClientIPPreservationEnabled: &e.Preserve, HealthState: w.endpointHealth(e.ARN)}
		}),
	}
}

func (w *world) endpointGroup(arn *string) (*GlobalAccelerator, *AcceleratorListener, *EndpointGroup, error) {
	parent, _, _ := strings.Cut(aws.ToString(arn), "/endpoint-group/")
	if a, l, err := w.acceleratorListener(&parent); err == nil {
		if i := slices.IndexFunc(l.Groups, func(g EndpointGroup) bool { return g.ARN == *arn }); i >= 0 {
			return a, l, &l.Groups[i], nil
		}
	}
	return nil, nil, nil, refuse("EndpointGroupNotFoundException", "Endpoint group %s does not exist", aws.ToString(arn))
}

// plusEndpoints returns g with more endpoints, each of which is resolved. Omitted fields take their defaults.
func (w *world) plusEndpoints(a *GlobalAccelerator, g EndpointGroup, configs []gatypes.EndpointConfiguration) (EndpointGroup, error) {
	g = g.clone()
	for _, c := range configs {
		e := AcceleratorEndpoint{aws.ToString(c.EndpointId), *cmp.Or(c.Weight, aws.Int32(128)), aws.ToBool(c.ClientIPPreservationEnabled), time.Now()}
		switch {
		case e.Weight < 0 || e.Weight > 255:
			return g, badArgument("The weight must be between 0 and 255")
		case slices.ContainsFunc(g.Endpoints, func(o AcceleratorEndpoint) bool { return o.ARN == e.ARN }):
			return g, badArgument("The endpoint %s is in the group already", e.ARN)
		case len(g.Endpoints) >= maxEndpoints:
			return g, overQuota("endpoints", maxEndpoints)
		}
		if err := w.checkEndpoint(a, g.Region, e); err != nil {
			return g, err
		}
		g.Endpoints = append(g.Endpoints, e)
	}
	return g, nil
}

func (g *EndpointGroup) setDial(dial *float32) error {
	if g.Dial = *cmp.Or(dial, &g.Dial); g.Dial < 0 || g.Dial > 100 {
		return badArgument("The traffic dial must be between 0 and 100")
	}
	return nil
}

func (w *world) createEndpointGroup(in *ga.CreateEndpointGroupInput) (jsonReply, error) {
	a, l, err := w.acceleratorListener(in.ListenerArn)
	if err != nil {
		return nil, err
	}
	g := EndpointGroup{ARN: l.ARN + "/endpoint-group/" + w.hexID(12), Region: aws.ToString(in.EndpointGroupRegion), Dial: 100}
	if slices.ContainsFunc(l.Groups, func(o EndpointGroup) bool { return o.Region == g.Region }) {
		return nil, refuse("EndpointGroupAlreadyExistsException", "The listener has an endpoint group in %s", g.Region)
	}
	groups := 0
	for _, l := range a.Listeners {
		groups += len(l.Groups)
	}
	if groups >= maxEndpointGroups {
		return nil, overQuota("endpoint groups", maxEndpointGroups)
	}
	g, err = w.plusEndpoints(a, g, in.EndpointConfigurations)
	if err = cmp.Or(err, g.setDial(in.TrafficDialPercentage)); err != nil {
		return nil, err
	}
	l.Groups, a.changed = append(l.Groups, g), time.Now()
	return jsonReply{"EndpointGroup": w.groupWire(g)}, nil
}

func (w *world) listEndpointGroups(in *ga.ListEndpointGroupsInput) (jsonReply, error) {
	_, l, err := w.acceleratorListener(in.ListenerArn)
	if err != nil {
		return nil, err
	}
	all := map[string]gatypes.EndpointGroup{}
	for _, g := range l.Groups {
		all[g.ARN] = w.groupWire(g)
	}
	return acceleratorPage(w, "EndpointGroups", all, in.NextToken, in.MaxResults)
}

func (w *world) updateEndpointGroup(in *ga.UpdateEndpointGroupInput) (jsonReply, error) {
	a, _, old, err := w.endpointGroup(in.EndpointGroupArn)
	if err != nil {
		return nil, err
	}
	g := *old
	if in.EndpointConfigurations != nil {
		g.Endpoints = nil
		g, err = w.plusEndpoints(a, g, in.EndpointConfigurations)
	}
	if err = cmp.Or(err, g.setDial(in.TrafficDialPercentage)); err != nil {
		return nil, err
	}
	for _, kept := range old.Endpoints {
		if i := slices.IndexFunc(g.Endpoints, func(e AcceleratorEndpoint) bool { return e.ARN == kept.ARN }); i >= 0 {
			g.Endpoints[i].added = kept.added
		}
	}
	*old, a.changed = g, time.Now()
	return jsonReply{"EndpointGroup": w.groupWire(g)}, nil
}

func (w *world) deleteEndpointGroup(in *ga.DeleteEndpointGroupInput) (jsonReply, error) {
	a, l, _, err := w.endpointGroup(in.EndpointGroupArn)
	if err != nil {
		return nil, err
	}
	l.Groups = slices.DeleteFunc(l.Groups, func(g EndpointGroup) bool { return g.ARN == *in.EndpointGroupArn })
	a.changed = time.Now()
	return jsonReply{}, nil
}

func (w *world) addEndpoints(in *ga.AddEndpointsInput) (jsonReply, error) {
	a, _, old, err := w.endpointGroup(in.EndpointGroupArn)
	if err != nil {
		return nil, err
	}
	g, err := w.plusEndpoints(a, *old, in.EndpointConfigurations)
	if err = cmp.Or(w.checkNoTransaction(a), err); err != nil {
		return nil, err
	}
	*old, a.changed = g, time.Now()
	return jsonReply{"EndpointGroupArn": g.ARN, "EndpointDescriptions": w.groupWire(g).EndpointDescriptions}, nil
}

// removeEndpoints resolves nothing, so it also takes out an NLB that is gone.
func (w *world) removeEndpoints(in *ga.RemoveEndpointsInput) (jsonReply, error) {
	a, _, g, err := w.endpointGroup(in.EndpointGroupArn)
	if err != nil {
		return nil, err
	}
	if err := w.checkNoTransaction(a); err != nil {
		return nil, err
	}
	g.Endpoints = slices.DeleteFunc(g.Endpoints, func(e AcceleratorEndpoint) bool {
		return slices.ContainsFunc(in.EndpointIdentifiers, func(id gatypes.EndpointIdentifier) bool { return aws.ToString(id.EndpointId) == e.ARN })
	})
	a.changed = time.Now()
	return jsonReply{}, nil
}
