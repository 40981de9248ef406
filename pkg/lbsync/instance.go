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

// ec2Instance is what EC2 last said of an instance. A nil pointer stands for one that it has not
// been asked about.
type ec2Instance struct {
	askedAt time.Time
	// state is empty if EC2 has never shown the instance.
	state     ec2types.InstanceStateName
	zone, vpc string
	// otherCluster names the clusters in the instance's tags, if ours is not among them.
	otherCluster string
	interfaces   []networkInterface // the primary one first
}

type networkInterface struct {
	addrs  []netip.Addr
	groups []string
}

func newEC2Instance(described *ec2types.Instance, cluster string) *ec2Instance {
	in := &ec2Instance{vpc: aws.ToString(described.VpcId)}
	if described.State != nil {
		in.state = described.State.Name
	}
	if described.Placement != nil {
		in.zone = aws.ToString(described.Placement.AvailabilityZone)
	}
	if names := keys.TaggedClusters(awsapi.EC2Tags(described.Tags)); !slices.Contains(names, cluster) {
		in.otherCluster = strings.Join(names, ", ")
	}
	for _, eni := range described.NetworkInterfaces {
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
		at := len(in.interfaces)
		if a := eni.Attachment; a != nil && aws.ToInt32(a.DeviceIndex) == 0 && aws.ToInt32(a.NetworkCardIndex) == 0 {
			at = 0
		}
		in.interfaces = slices.Insert(in.interfaces, at, nic)
	}
	return in
}

func (in *ec2Instance) terminated() bool {
	return in != nil && (in.state == ec2types.InstanceStateNameTerminated || in.state == ec2types.InstanceStateNameShuttingDown)
}

// stopped reports whether the instance is known to exist and not to run.
func (in *ec2Instance) stopped() bool {
	return in != nil && in.state != "" && in.state != ec2types.InstanceStateNameRunning && !in.terminated()
}

// ipv6Only reports whether the primary network interface has no IPv4 address. An instance target
// takes its traffic there, so AWS refuses such an instance in an IPv4 group.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/network/target-group-register-targets.html
func (in *ec2Instance) ipv6Only() bool {
	return len(in.interfaces) > 0 && !slices.ContainsFunc(in.interfaces[0].addrs, netip.Addr.Is4)
}

func (in *ec2Instance) holds(a netip.Addr) bool {
	return slices.ContainsFunc(in.interfaces, func(nic networkInterface) bool { return slices.Contains(nic.addrs, a) })
}

// groupsFor returns the security groups of the interface that takes t's traffic, or nil if EC2 has not shown it.
func (in *ec2Instance) groupsFor(t Target) []string {
	if in == nil {
		return nil
	}
	for _, nic := range in.interfaces {
		if !t.Addr.IsValid() || slices.Contains(nic.addrs, t.Addr) {
			return slices.Clone(nic.groups)
		}
	}
	return nil
}

// confirm returns the claimed addresses that the instance holds, or why the claim fails.
func (in *ec2Instance) confirm(id string, c claim) (pair, error) {
	switch {
	case in == nil || in.state == "":
		return pair{}, fmt.Errorf("EC2 does not know instance %s in this region", id)
	case in.state != ec2types.InstanceStateNameRunning:
		return pair{}, fmt.Errorf("instance %s is %s", id, in.state)
	case in.otherCluster != "":
		return pair{}, fmt.Errorf("instance %s is tagged only for the cluster %q", id, in.otherCluster)
	}
	var held []netip.Addr
	for _, a := range c.addrs.list() {
		if in.holds(a) {
			held = append(held, a)
		} else if c.published {
			return pair{}, fmt.Errorf("instance %s does not hold the address %s", id, a)
		}
	}
	return pairOf(held), nil
}
