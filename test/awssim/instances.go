package awssim

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// Instance is an EC2 instance. AddInstance fills in what is left empty.
type Instance struct {
	ID    string
	Type  string
	State ec2types.InstanceStateName
	// ENIs has the primary one first.
	ENIs []ENI
	Tags Tags
	// Hostname is the private DNS name.
	Hostname string
	// Zone is that of the primary ENI's subnet.
	Zone string
	// Metadata adds to and overrides what IMDS serves, by path under
	// /latest/meta-data/. An empty value makes the item absent.
	Metadata map[string]string
	// IMDSStatus, if set, is the HTTP status of every IMDS reply.
	IMDSStatus int
	// IMDSLatency delays every IMDS reply.
	IMDSLatency time.Duration

	launched time.Time
}

// ENI is an attached network interface.
type ENI struct {
	ID, MAC, Subnet string
	// IPv4 and IPv6 list the primary address first. If both are nil, the ENI gets
	// an address of each family that its subnet has.
	IPv4, IPv6 []netip.Addr
	PublicIPv4 netip.Addr
	// Prefixes are the /28 and /80 delegated to it.
	Prefixes []netip.Prefix
	// PrimaryIPv6 makes the first IPv6 address the primary one, which an IPv6
	// target group of instances needs.
	PrimaryIPv6 bool
	// SecurityGroups filter what reaches the ENI. With none, nothing does.
	SecurityGroups    []string
	NoSourceDestCheck bool
	// Trunk marks the ENI that carries the instance's branch ENIs, with which EKS gives a pod security groups of its own.
	// A Branch is attached to no instance as far as EC2 shows, and has the trunk's ID in a tag.
	Trunk, Branch bool
	// HalfAttached makes IMDS list the MAC and nothing under it.
	HalfAttached bool
}

// IPv4 is the primary ENI's first IPv4 address, if any.
func (i Instance) IPv4() netip.Addr { return first(i.ENIs[0].IPv4) }

// IPv6 is the primary ENI's first IPv6 address, if any.
func (i Instance) IPv6() netip.Addr { return first(i.ENIs[0].IPv6) }

// ProviderID is the instance's name in a Node's spec.
func (i Instance) ProviderID() string { return "aws:///" + i.Zone + "/" + i.ID }

// AccessKey is the key of the role credentials that the instance's IMDS serves.
func (i Instance) AccessKey() string { return "ASIA" + strings.ToUpper(strings.TrimPrefix(i.ID, "i-")) }

func first[T any](list []T) (value T) {
	if len(list) > 0 {
		value = list[0]
	}
	return value
}

func (i Instance) clone() Instance {
	i.Tags, i.ENIs = i.Tags.clone(), slices.Clone(i.ENIs)
	metadata := map[string]string{}
	maps.Copy(metadata, i.Metadata)
	i.Metadata = metadata
	for n := range i.ENIs {
		e := &i.ENIs[n]
		e.IPv4, e.IPv6, e.SecurityGroups = slices.Clone(e.IPv4), slices.Clone(e.IPv6), slices.Clone(e.SecurityGroups)
		e.Prefixes = slices.Clone(e.Prefixes)
	}
	return i
}

// AddInstance launches an instance. It needs at least an ENI with a Subnet.
func (s *Sim) AddInstance(i Instance) Instance {
	w, done := s.write()
	defer done()
	i.ID = cmp.Or(i.ID, w.ec2ID("i"))
	i.Type = cmp.Or(i.Type, "m7i.large")
	i.State = cmp.Or(i.State, ec2types.InstanceStateNameRunning)
	i.launched = time.Now()
	return w.putInstance(i.clone()).clone()
}

// Instance returns an instance as it is now.
func (s *Sim) Instance(id string) Instance {
	w, done := s.read()
	defer done()
	return get(w.instances, id).clone()
}

// UpdateInstance changes an instance: its state, ENIs, addresses, tags or metadata.
func (s *Sim) UpdateInstance(id string, change func(*Instance)) Instance {
	w, done := s.write()
	defer done()
	i := get(w.instances, id).clone()
	change(&i)
	return w.putInstance(i).clone()
}

// Terminate terminates an instance. It leaves the groups that hold it by ID, and
// its addresses are free again but stay in the groups that hold them.
func (s *Sim) Terminate(id string) {
	s.UpdateInstance(id, func(i *Instance) { i.State = ec2types.InstanceStateNameTerminated })
}

// RemoveInstance terminates an instance and makes EC2 forget it, as happens an hour later.
func (s *Sim) RemoveInstance(id string) {
	s.Terminate(id)
	w, done := s.write()
	defer done()
	delete(w.instances, id)
}

func (w *world) putInstance(i Instance) Instance {
	for _, e := range w.instances[i.ID].ENIs {
		delete(w.eniOwners, e.ID)
		for _, p := range e.Prefixes {
			if w.prefixOwners[p] == i.ID {
				delete(w.prefixOwners, p)
			}
		}
		for _, addr := range slices.Concat(e.IPv4, e.IPv6) {
			if w.addressOwners[addr] == i.ID {
				delete(w.addressOwners, addr)
			}
		}
	}
	if i.State == ec2types.InstanceStateNameTerminated {
		for _, g := range w.targetGroups {
			maps.DeleteFunc(g.targets, func(t Target, _ registration) bool { return t.ID == i.ID })
		}
	} else {
		for n := range i.ENIs {
			w.attach(i.ID, &i.ENIs[n])
		}
	}
	i.Zone = get(w.subnets, first(i.ENIs).Subnet).Zone
	if i.Hostname == "" {
		host := i.ID
		if i.IPv4().IsValid() {
			host = "ip-" + strings.ReplaceAll(i.IPv4().String(), ".", "-")
		}
		i.Hostname = host + "." + w.sim.region + ".compute.internal"
	}
	w.instances[i.ID] = i
	return i
}

func (w *world) attach(instance string, e *ENI) {
	subnet := get(w.subnets, e.Subnet)
	if e.ID == "" {
		e.ID = w.ec2ID("eni")
	}
	if e.MAC == "" {
		id := w.hexID(6)
		e.MAC = fmt.Sprintf("02:00:00:%s:%s:%s", id[:2], id[2:4], id[4:])
	}
	if e.IPv4 == nil && e.IPv6 == nil {
		if subnet.IPv4.IsValid() {
			e.IPv4 = []netip.Addr{w.allocate(e.Subnet, IPv4, instance)}
		}
		if subnet.IPv6.IsValid() {
			e.IPv6 = []netip.Addr{w.allocate(e.Subnet, IPv6, instance)}
		}
	}
	w.eniOwners[e.ID] = instance
	for _, p := range e.Prefixes {
		w.prefixOwners[p] = instance
	}
	for _, addr := range slices.Concat(e.IPv4, e.IPv6) {
		w.addressOwners[addr] = instance
	}
}

// known reports whether something made at the given time has become visible.
func (w *world) known(made time.Time) bool {
	return w.sim.settingUp || time.Since(made) >= w.timing().Visibility
}
