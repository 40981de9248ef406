package accelerator

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	ga "github.com/aws/aws-sdk-go-v2/service/globalaccelerator"
	gatypes "github.com/aws/aws-sdk-go-v2/service/globalaccelerator/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
)

// accelerator is one as AWS last showed it.
type accelerator struct {
	Info
	tags      map[string]string
	listeners []listener
}

type listener struct {
	arn      string
	protocol Protocol
	ranges   []portRange
	affinity gatypes.ClientAffinity
	// group is the endpoint group of the agent's region, if there is one.
	group *group
	// elsewhere holds the endpoint groups of other regions.
	elsewhere []group
}

type group struct {
	arn       string
	endpoints []endpoint
	dial      *float32
	overrides []gatypes.PortOverride
}

type endpoint struct {
	id       string
	weight   int32
	preserve bool
	health   gatypes.HealthState
}

func (e endpoint) healthy() bool { return e.health == gatypes.HealthStateHealthy }

// findsUnhealthy reports whether AWS has checked the NLB with that ARN, and found it unhealthy.
func (a *accelerator) findsUnhealthy(nlb string) bool {
	return slices.ContainsFunc(a.listeners, func(l listener) bool {
		return slices.ContainsFunc(l.endpoints(), func(e endpoint) bool { return e.id == nlb && e.health == gatypes.HealthStateUnhealthy })
	})
}

// endpoints returns those of the agent's region.
func (l listener) endpoints() []endpoint {
	if l.group == nil {
		return nil
	}
	return l.group.endpoints
}

func acceleratorOf(a *gatypes.Accelerator) *accelerator {
	info := Info{
		ARN:         aws.ToString(a.AcceleratorArn),
		Name:        aws.ToString(a.Name),
		AddressType: IPv4,
		DNSName:     aws.ToString(a.DnsName),
		Enabled:     aws.ToBool(a.Enabled),
		Deployed:    a.Status == gatypes.AcceleratorStatusDeployed,
	}
	if a.IpAddressType == gatypes.IpAddressTypeDualStack {
		// DnsName has A records only.
		info.AddressType, info.DNSName = DualStack, cmp.Or(aws.ToString(a.DualStackDnsName), info.DNSName)
	}
	for _, set := range a.IpSets {
		for _, text := range set.IpAddresses {
			if addr, err := netip.ParseAddr(text); err == nil {
				info.Addresses = append(info.Addresses, addr)
			}
		}
	}
	slices.SortFunc(info.Addresses, netip.Addr.Compare)
	return &accelerator{Info: info}
}

// describe reads an accelerator and its tags.
func (m *Manager) describe(ctx context.Context, arn string) (*accelerator, error) {
	out, err := m.cfg.AWS.Accelerator.DescribeAccelerator(ctx, &ga.DescribeAcceleratorInput{AcceleratorArn: &arn})
	if err != nil {
		return nil, fmt.Errorf("read accelerator %s: %w", arn, err)
	}
	acc := acceleratorOf(out.Accelerator)
	return acc, m.readTags(ctx, acc)
}

func (m *Manager) readTags(ctx context.Context, acc *accelerator) error {
	out, err := m.cfg.AWS.Accelerator.ListTagsForResource(ctx, &ga.ListTagsForResourceInput{ResourceArn: &acc.ARN})
	if err != nil {
		return fmt.Errorf("read the tags of accelerator %s: %w", acc.ARN, err)
	}
	acc.tags = awsapi.Map(out.Tags, func(t gatypes.Tag) (key, value *string) { return t.Key, t.Value })
	acc.Service, acc.Retained = acc.tags[keys.ServiceTag], acc.tags[keys.RetainedTag] == "true"
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tags[acc.ARN] = acc.tags
	return nil
}

// readListeners reads an accelerator's listeners and their endpoint groups.
func (m *Manager) readListeners(ctx context.Context, acc *accelerator) error {
	pages := ga.NewListListenersPaginator(m.cfg.AWS.Accelerator, &ga.ListListenersInput{AcceleratorArn: &acc.ARN, MaxResults: aws.Int32(maxPage)})
	all, err := awsapi.Collect(ctx, "the listeners of accelerator "+acc.Name, pages, func(page *ga.ListListenersOutput) []gatypes.Listener { return page.Listeners })
	if err != nil {
		return err
	}
	for _, listed := range all {
		l := listener{arn: aws.ToString(listed.ListenerArn), protocol: Protocol(listed.Protocol), affinity: listed.ClientAffinity}
		for _, r := range listed.PortRanges {
			l.ranges = append(l.ranges, portRange{aws.ToInt32(r.FromPort), aws.ToInt32(r.ToPort)})
		}
		l.ranges = mergeRanges(l.ranges)
		if err := m.readGroups(ctx, acc, &l); err != nil {
			return err
		}
		acc.listeners = append(acc.listeners, l)
	}
	slices.SortFunc(acc.listeners, func(a, b listener) int { return cmp.Compare(a.arn, b.arn) })
	return nil
}

func (m *Manager) readGroups(ctx context.Context, acc *accelerator, l *listener) error {
	pages := ga.NewListEndpointGroupsPaginator(m.cfg.AWS.Accelerator, &ga.ListEndpointGroupsInput{ListenerArn: &l.arn, MaxResults: aws.Int32(maxPage)})
	return awsapi.EachPage(ctx, "the endpoint groups of accelerator "+acc.Name, pages, func(page *ga.ListEndpointGroupsOutput) {
		for _, listed := range page.EndpointGroups {
			g := group{arn: aws.ToString(listed.EndpointGroupArn), dial: listed.TrafficDialPercentage, overrides: listed.PortOverrides}
			for _, e := range listed.EndpointDescriptions {
				g.endpoints = append(g.endpoints, endpoint{
					id:       aws.ToString(e.EndpointId),
					weight:   aws.ToInt32(cmp.Or(e.Weight, aws.Int32(defaultWeight))),
					preserve: aws.ToBool(e.ClientIPPreservationEnabled),
					health:   e.HealthState,
				})
			}
			if aws.ToString(listed.EndpointGroupRegion) == m.cfg.AWS.Region {
				l.group = &g
			} else {
				l.elsewhere = append(l.elsewhere, g)
			}
		}
	})
}
