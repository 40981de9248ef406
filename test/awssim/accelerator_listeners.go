package awssim

import (
	"cmp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ga "github.com/aws/aws-sdk-go-v2/service/globalaccelerator"
	gatypes "github.com/aws/aws-sdk-go-v2/service/globalaccelerator/types"
)

const (
	maxAcceleratorListeners = 10
	maxPortRanges           = 10
)

// AcceleratorListener is a listener of a [GlobalAccelerator].
type AcceleratorListener struct {
	ARN      string
	Protocol gatypes.Protocol
	// Ports holds the first and last port of each range.
	Ports    [][2]int32
	Affinity gatypes.ClientAffinity
	Groups   []EndpointGroup
}

func (l AcceleratorListener) clone() AcceleratorListener {
	l.Ports, l.Groups = slices.Clone(l.Ports), convert(l.Groups, EndpointGroup.clone)
	return l
}

func (l AcceleratorListener) wire() gatypes.Listener {
	return gatypes.Listener{
		ListenerArn: &l.ARN, Protocol: l.Protocol, ClientAffinity: l.Affinity,
		PortRanges: convert(l.Ports, func(r [2]int32) gatypes.PortRange { return gatypes.PortRange{FromPort: &r[0], ToPort: &r[1]} }),
	}
}

func (w *world) acceleratorListener(arn *string) (*GlobalAccelerator, *AcceleratorListener, error) {
	if a, err := w.accelerator(arn); err == nil {
		if i := slices.IndexFunc(a.Listeners, func(l AcceleratorListener) bool { return l.ARN == *arn }); i >= 0 {
			return a, &a.Listeners[i], nil
		}
	}
	return nil, nil, refuse("ListenerNotFoundException", "Listener %s does not exist", aws.ToString(arn))
}

// with returns l with the settings that are given, if it then fits among a's other listeners.
func (l AcceleratorListener) with(a *GlobalAccelerator, protocol gatypes.Protocol, affinity gatypes.ClientAffinity, ranges []gatypes.PortRange) (AcceleratorListener, error) {
	l.Protocol, l.Affinity = cmp.Or(protocol, l.Protocol), cmp.Or(affinity, l.Affinity, gatypes.ClientAffinityNone)
	if ranges != nil {
		l.Ports = convert(ranges, func(r gatypes.PortRange) [2]int32 { return [2]int32{aws.ToInt32(r.FromPort), aws.ToInt32(r.ToPort)} })
	}
	if !slices.Contains(l.Protocol.Values(), l.Protocol) {
		return l, badArgument("The protocol %q is not valid", l.Protocol)
	}
	if len(l.Ports) < 1 || len(l.Ports) > maxPortRanges {
		return l, badArgument("A listener has 1 to %d port ranges", maxPortRanges)
	}
	for i, r := range l.Ports {
		overlaps := func(o [2]int32) bool { return r[0] <= o[1] && o[0] <= r[1] }
		if r[0] < 1 || r[0] > r[1] || r[1] > 65535 || slices.ContainsFunc(l.Ports[:i], overlaps) {
			return l, refuse("InvalidPortRangeException", "Invalid port range PortRange(fromPort=%d, toPort=%d)", r[0], r[1])
		}
		for _, other := range a.Listeners {
			if other.ARN != l.ARN && other.Protocol == l.Protocol && slices.ContainsFunc(other.Ports, overlaps) {
				return l, refuse("InvalidPortRangeException",
					"Invalid port range PortRange(fromPort=%d, toPort=%d), which overlaps with a port range taken by listener %s", r[0], r[1], other.ARN)
			}
		}
	}
	return l, nil
}

func (w *world) createAcceleratorListener(in *ga.CreateListenerInput) (jsonReply, error) {
	a, err := w.accelerator(in.AcceleratorArn)
	if err != nil {
		return nil, err
	}
	if len(a.Listeners) >= maxAcceleratorListeners {
		return nil, overQuota("listeners", maxAcceleratorListeners)
	}
	l, err := AcceleratorListener{ARN: a.ARN + "/listener/" + w.hexID(8)}.with(a, in.Protocol, in.ClientAffinity, in.PortRanges)
	if err != nil {
		return nil, err
	}
	a.Listeners, a.changed = append(a.Listeners, l), time.Now()
	return jsonReply{"Listener": l.wire()}, nil
}

func (w *world) listAcceleratorListeners(in *ga.ListListenersInput) (jsonReply, error) {
	a, err := w.accelerator(in.AcceleratorArn)
	if err != nil {
		return nil, err
	}
	all := map[string]gatypes.Listener{}
	for _, l := range a.Listeners {
		all[l.ARN] = l.wire()
	}
	return acceleratorPage(w, "Listeners", all, in.NextToken, in.MaxResults)
}

func (w *world) updateAcceleratorListener(in *ga.UpdateListenerInput) (jsonReply, error) {
	a, l, err := w.acceleratorListener(in.ListenerArn)
	if err != nil {
		return nil, err
	}
	updated, err := l.with(a, in.Protocol, in.ClientAffinity, in.PortRanges)
	if err != nil {
		return nil, err
	}
	*l, a.changed = updated, time.Now()
	return jsonReply{"Listener": l.wire()}, nil
}

func (w *world) deleteAcceleratorListener(in *ga.DeleteListenerInput) (jsonReply, error) {
	a, l, err := w.acceleratorListener(in.ListenerArn)
	if err != nil {
		return nil, err
	}
	if len(l.Groups) > 0 {
		return nil, refuse("AssociatedEndpointGroupFoundException", "The listener has endpoint groups")
	}
	a.Listeners = slices.DeleteFunc(a.Listeners, func(l AcceleratorListener) bool { return l.ARN == *in.ListenerArn })
	a.changed = time.Now()
	return jsonReply{}, nil
}
