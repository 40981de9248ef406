package lbsync

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
)

// facts is what EC2 last said of an instance.
type facts struct {
	askedAt time.Time
	// state is empty if EC2 has never shown the instance.
	state        ec2types.InstanceStateName
	zone, vpc    string
	otherCluster string
	interfaces   []networkInterface // the primary one first
}

type networkInterface struct {
	addrs  []netip.Addr
	groups []string
}

func factsOf(in *ec2types.Instance, cluster string) *facts {
	f := &facts{vpc: aws.ToString(in.VpcId)}
	if in.State != nil {
		f.state = in.State.Name
	}
	if in.Placement != nil {
		f.zone = aws.ToString(in.Placement.AvailabilityZone)
	}
	if names := keys.TaggedClusters(awsapi.EC2Tags(in.Tags)); !slices.Contains(names, cluster) {
		f.otherCluster = strings.Join(names, ", ")
	}
	for _, eni := range in.NetworkInterfaces {
		var nic networkInterface
		add := func(text *string) {
			if a, err := netip.ParseAddr(aws.ToString(text)); err == nil {
				nic.addrs = append(nic.addrs, a)
			}
		}
		add(eni.PrivateIpAddress)
		for _, a := range eni.PrivateIpAddresses {
			add(a.PrivateIpAddress)
		}
		for _, a := range eni.Ipv6Addresses {
			add(a.Ipv6Address)
		}
		for _, g := range eni.Groups {
			nic.groups = append(nic.groups, aws.ToString(g.GroupId))
		}
		slices.Sort(nic.groups)
		at := len(f.interfaces)
		if a := eni.Attachment; a != nil && aws.ToInt32(a.DeviceIndex) == 0 && aws.ToInt32(a.NetworkCardIndex) == 0 {
			at = 0
		}
		f.interfaces = slices.Insert(f.interfaces, at, nic)
	}
	return f
}

func (f *facts) terminated() bool {
	return f != nil && (f.state == ec2types.InstanceStateNameTerminated || f.state == ec2types.InstanceStateNameShuttingDown)
}

// stopped reports whether the instance is known to exist and not to run.
func (f *facts) stopped() bool {
	return f != nil && f.state != "" && f.state != ec2types.InstanceStateNameRunning && !f.terminated()
}

// ipv6Only reports whether AWS would refuse the instance as a target of IPv4 instance groups.
func (f *facts) ipv6Only() bool {
	return len(f.interfaces) > 0 && !slices.ContainsFunc(f.interfaces[0].addrs, netip.Addr.Is4)
}

func (f *facts) holds(a netip.Addr) bool {
	return slices.ContainsFunc(f.interfaces, func(nic networkInterface) bool { return slices.Contains(nic.addrs, a) })
}

// confirm returns the claimed addresses that the instance holds, or why the claim fails.
func (f *facts) confirm(id string, c claim) (pair, error) {
	switch {
	case f == nil || f.state == "":
		return pair{}, fmt.Errorf("EC2 does not know instance %s in this region", id)
	case f.state != ec2types.InstanceStateNameRunning:
		return pair{}, fmt.Errorf("instance %s is %s", id, f.state)
	case f.otherCluster != "":
		return pair{}, fmt.Errorf("instance %s is tagged only for the cluster %q", id, f.otherCluster)
	}
	var held []netip.Addr
	for _, a := range c.addrs.list() {
		if f.holds(a) {
			held = append(held, a)
		} else if c.published {
			return pair{}, fmt.Errorf("instance %s does not hold the address %s", id, a)
		}
	}
	return pairOf(held), nil
}
