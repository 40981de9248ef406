package awssim

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ga "github.com/aws/aws-sdk-go-v2/service/globalaccelerator"
	gatypes "github.com/aws/aws-sdk-go-v2/service/globalaccelerator/types"
)

// GlobalAccelerator is a standard accelerator. [Sim.Behind] says where it sends a client.
type GlobalAccelerator struct {
	ARN, Name string
	DualStack bool
	Enabled   bool
	// Deployed is false for Timing.Deployment after each change.
	Deployed bool
	// DNSName resolves to all of Addresses.
	DNSName   string
	Addresses []netip.Addr
	Tags      Tags
	Listeners []AcceleratorListener

	serial           uint64
	created, changed time.Time
	// updated is the last change of the accelerator's own settings. AWS does not
	// say what brings TransactionInProgress about; here such a change does.
	updated time.Time
}

// acceleratorState is Global Accelerator's part of the world.
type acceleratorState struct {
	all map[string]*GlobalAccelerator
	// replies holds the answer to each create by its token. AWS does not say how
	// long a token lasts; here it outlives what it made, which is the harder case.
	replies map[string][]byte
}

func (s acceleratorState) clone() acceleratorState {
	return acceleratorState{all: cloneAll(s.all), replies: maps.Clone(s.replies)}
}

func (a *GlobalAccelerator) clone() *GlobalAccelerator {
	c := *a
	c.Tags, c.Listeners = a.Tags.clone(), convert(a.Listeners, AcceleratorListener.clone)
	return &c
}

// Accelerators returns the account's accelerators, oldest first.
func (s *Sim) Accelerators() []GlobalAccelerator {
	w, done := s.read()
	defer done()
	return convert(sortedKeys(w.accelerators.all), func(arn string) GlobalAccelerator {
		a := w.accelerators.all[arn].clone()
		a.Deployed, a.DNSName, a.Addresses = w.deployed(a.changed), a.dnsName(a.DualStack), a.addresses(IPv4)
		if a.DualStack {
			a.Addresses = append(a.Addresses, a.addresses(IPv6)...)
		}
		return *a
	})
}

// AcceleratorClient returns a client with [AdminKey], to read and change things behind the agent's back.
func (s *Sim) AcceleratorClient() *ga.Client {
	return ga.NewFromConfig(s.Config(AdminKey), func(o *ga.Options) { o.Region, o.RetryMaxAttempts = "us-west-2", 1 })
}

func (w *world) deployed(changed time.Time) bool { return time.Since(changed) >= w.timing().Deployment }

// accelerator finds the one that an ARN names, or that holds what it names.
func (w *world) accelerator(arn *string) (*GlobalAccelerator, error) {
	own, _, _ := strings.Cut(aws.ToString(arn), "/listener/")
	a, ok := w.accelerators.all[own]
	if !ok {
		return nil, refuse("AcceleratorNotFoundException", "Accelerator %s does not exist", own)
	}
	return a, nil
}

func (w *world) checkNoTransaction(a *GlobalAccelerator) error {
	if !w.deployed(a.updated) {
		return refuse("TransactionInProgressException", "There is already a transaction in progress on %s", a.ARN)
	}
	return nil
}

func (a *GlobalAccelerator) dnsName(dualStack bool) string {
	if dualStack {
		return fmt.Sprintf("a%016x.dualstack.awsglobalaccelerator.com", a.serial)
	}
	return fmt.Sprintf("a%016x.awsglobalaccelerator.com", a.serial)
}

// addresses are derived from the serial, so those given up come back after a switch back.
func (a *GlobalAccelerator) addresses(family Family) []netip.Addr {
	return convert([]byte{18, 19}, func(zone byte) netip.Addr {
		high, low := byte(a.serial>>8), byte(a.serial)
		if family == IPv4 {
			return netip.AddrFrom4([4]byte{198, zone, high, low})
		}
		return netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 0xac, zone, 14: high, 15: low})
	})
}

func (w *world) acceleratorJSON(a *GlobalAccelerator) jsonReply {
	families := []gatypes.IpSet{{IpAddressFamily: gatypes.IpAddressFamilyIPv4, IpAddresses: convert(a.addresses(IPv4), netip.Addr.String)}}
	out := jsonReply{
		"AcceleratorArn": a.ARN, "Name": a.Name, "Enabled": a.Enabled, "DnsName": a.dnsName(false),
		"IpAddressType": gatypes.IpAddressTypeIpv4, "Status": gatypes.AcceleratorStatusInProgress,
		"CreatedTime": a.created.Unix(), "LastModifiedTime": a.changed.Unix(),
	}
	if a.DualStack {
		families = append(families, gatypes.IpSet{IpAddressFamily: gatypes.IpAddressFamilyIPv6, IpAddresses: convert(a.addresses(IPv6), netip.Addr.String)})
		out["IpAddressType"], out["DualStackDnsName"] = gatypes.IpAddressTypeDualStack, a.dnsName(true)
	}
	if w.deployed(a.changed) {
		out["Status"] = gatypes.AcceleratorStatusDeployed
	}
	out["IpSets"] = families
	return out
}

var acceleratorName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9.-]{0,62}[A-Za-z0-9])?$`)

// set changes what is given of an accelerator's own settings.
func (a *GlobalAccelerator) set(name *string, addressType gatypes.IpAddressType, enabled *bool) error {
	a.Name, a.Enabled, a.changed = *cmp.Or(name, &a.Name), *cmp.Or(enabled, &a.Enabled), time.Now()
	if !acceleratorName.MatchString(a.Name) {
		return badArgument("The name %q is not valid", a.Name)
	}
	if addressType != "" {
		if !slices.Contains(addressType.Values(), addressType) {
			return badArgument("The address type %q is not valid", addressType)
		}
		a.DualStack = addressType == gatypes.IpAddressTypeDualStack
	}
	return nil
}

func (a *GlobalAccelerator) addTags(tags []gatypes.Tag) error {
	more := a.Tags.clone()
	for _, tag := range tags {
		key, value := aws.ToString(tag.Key), aws.ToString(tag.Value)
		if !validTag(key, value) {
			return badArgument("The tag '%s' with value '%s' is not valid", key, value)
		}
		more[key] = value
	}
	if len(more) > maxTags {
		return overQuota("tags", maxTags)
	}
	a.Tags = more
	return nil
}

func (w *world) createAccelerator(in *ga.CreateAcceleratorInput) (jsonReply, error) {
	if limit := w.quotas().Accelerators; len(w.accelerators.all) >= limit {
		return nil, overQuota("accelerators", limit)
	}
	a := &GlobalAccelerator{Enabled: true, created: time.Now()}
	if err := cmp.Or(a.set(in.Name, in.IpAddressType, in.Enabled), a.addTags(in.Tags)); err != nil {
		return nil, err
	}
	a.ARN = "arn:aws:globalaccelerator::" + Account + ":accelerator/00000000-0000-4000-8000-" + w.hexID(12)
	a.serial = w.sim.serial
	w.accelerators.all[a.ARN] = a
	return jsonReply{"Accelerator": w.acceleratorJSON(a)}, nil
}

func (w *world) describeAccelerator(in *ga.DescribeAcceleratorInput) (jsonReply, error) {
	a, err := w.accelerator(in.AcceleratorArn)
	if err != nil {
		return nil, err
	}
	return jsonReply{"Accelerator": w.acceleratorJSON(a)}, nil
}

func (w *world) listAccelerators(in *ga.ListAcceleratorsInput) (jsonReply, error) {
	all := map[string]jsonReply{}
	for arn, a := range w.accelerators.all {
		all[arn] = w.acceleratorJSON(a)
	}
	return acceleratorPage(w, "Accelerators", all, in.NextToken, in.MaxResults)
}

func (w *world) updateAccelerator(in *ga.UpdateAcceleratorInput) (jsonReply, error) {
	old, err := w.accelerator(in.AcceleratorArn)
	if err != nil {
		return nil, err
	}
	a := old.clone()
	if err := cmp.Or(w.checkNoTransaction(a), a.set(in.Name, in.IpAddressType, in.Enabled)); err != nil {
		return nil, err
	}
	if a.DualStack != old.DualStack {
		if err := w.checkSwitch(a); err != nil {
			return nil, err
		}
	}
	a.updated = time.Now()
	w.accelerators.all[a.ARN] = a
	return jsonReply{"Accelerator": w.acceleratorJSON(a)}, nil
}

func (w *world) deleteAccelerator(in *ga.DeleteAcceleratorInput) (jsonReply, error) {
	a, err := w.accelerator(in.AcceleratorArn)
	switch {
	case err != nil:
		return nil, err
	case a.Enabled || !w.deployed(a.changed):
		return nil, refuse("AcceleratorNotDisabledException", "The accelerator must be disabled before it is deleted")
	case len(a.Listeners) > 0:
		return nil, refuse("AssociatedListenerFoundException", "The accelerator has listeners")
	}
	delete(w.accelerators.all, a.ARN)
	return jsonReply{}, nil
}

func (w *world) listAcceleratorTags(in *ga.ListTagsForResourceInput) (jsonReply, error) {
	a, err := w.accelerator(in.ResourceArn)
	if err != nil {
		return nil, err
	}
	return jsonReply{"Tags": a.Tags.forELB()}, nil // the same shape
}

func (w *world) tagAccelerator(in *ga.TagResourceInput) (jsonReply, error) {
	a, err := w.accelerator(in.ResourceArn)
	if err != nil {
		return nil, err
	}
	if a.ARN != *in.ResourceArn {
		return nil, badArgument("Listeners and endpoint groups take no tags")
	}
	return jsonReply{}, a.addTags(in.Tags)
}

func (w *world) untagAccelerator(in *ga.UntagResourceInput) (jsonReply, error) {
	a, err := w.accelerator(in.ResourceArn)
	if err != nil {
		return nil, err
	}
	for _, key := range in.TagKeys {
		delete(a.Tags, key)
	}
	return jsonReply{}, nil
}
