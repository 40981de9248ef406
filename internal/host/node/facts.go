package node

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/pkg/imds"
	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// MetadataCauses says why instance metadata is usually unavailable.
const MetadataCauses = "likely causes: the host is not on EC2 (use --cloud none); " +
	"the metadata hop limit stops a container (use the host's network, or raise HttpPutResponseHopLimit); " +
	"IMDS is off (set HttpEndpoint=enabled on the instance)"

// Source reads what is known of the host. The zero Source is for a host with no cloud.
type Source struct {
	Metadata *imds.Client
	Extent   Extent
}

// Extent is how much of the instance's metadata a [Source] reads. Each item costs a request to
// IMDS, so callers ask for no more than they need.
type Extent int

// The extents, from most to least.
const (
	WholeInstance Extent = iota
	// WithoutOtherENIs leaves out all ENIs but the primary one.
	WithoutOtherENIs
	// PrimaryENIAlone leaves out the instance's identity and names too.
	PrimaryENIAlone
)

// Facts are what the cloud and the kernel say about the host.
type Facts struct {
	// Instance is zero with no cloud.
	Instance imds.Instance
	View     nodeip.View
}

// Read reads the instance and the host's links.
func (s Source) Read(ctx context.Context) (Facts, error) {
	instance, err := s.instance(ctx)
	if err != nil {
		return Facts{}, err
	}
	return s.withLinks(instance)
}

func (s Source) instance(ctx context.Context) (instance imds.Instance, err error) {
	switch {
	case s.Metadata == nil:
	case s.Extent == PrimaryENIAlone:
		instance.ENIs = make([]imds.ENI, 1)
		instance.ENIs[0], err = s.Metadata.PrimaryENI(ctx)
	case s.Extent == WithoutOtherENIs:
		instance, err = s.Metadata.InstanceWithPrimaryENI(ctx)
	default:
		instance, err = s.Metadata.Instance(ctx)
	}
	if errors.Is(err, imds.ErrUnavailable) {
		err = fmt.Errorf("%w; %s", err, MetadataCauses)
	}
	return instance, err
}

func (s Source) withLinks(instance imds.Instance) (Facts, error) {
	links, err := nodeip.ReadLinks()
	if err != nil {
		return Facts{}, err
	}
	if s.Metadata != nil {
		return NewFacts(instance, links), nil
	}
	primary, err := nodeip.DefaultLink()
	if err != nil {
		return Facts{}, err
	}
	return Facts{View: nodeip.LocalView(links, primary)}, nil
}

// NewFacts returns the Facts of an instance that has those links.
func NewFacts(instance imds.Instance, links []nodeip.Link) Facts {
	view := nodeip.View{Links: links}
	for _, eni := range instance.ENIs {
		view.Interfaces = append(view.Interfaces, nodeip.Interface{
			ID: eni.ID, SubnetID: eni.SubnetID, MAC: eni.MAC, Primary: eni.Primary,
			Addresses: slices.Concat(eni.IPv4s, eni.IPv6s),
		})
	}
	return Facts{Instance: instance, View: view}
}

// Addresses returns the status.addresses of a Node with that pair.
func (f Facts) Addresses(pair nodeip.Pair) []corev1.NodeAddress {
	var addresses []corev1.NodeAddress
	add := func(kind corev1.NodeAddressType, address string) {
		if address != "" {
			addresses = append(addresses, corev1.NodeAddress{Type: kind, Address: address})
		}
	}
	for _, addr := range pair {
		add(corev1.NodeInternalIP, addr.String())
	}
	// Kubernetes would take a public IPv4 address for an IPv6-only node's second host IP.
	public := f.Instance.PublicIPv4.IsValid() && slices.ContainsFunc(pair, netip.Addr.Is4)
	if public {
		add(corev1.NodeExternalIP, f.Instance.PublicIPv4.String())
	}
	add(corev1.NodeInternalDNS, f.Instance.LocalHostname)
	add(corev1.NodeHostName, f.Instance.LocalHostname)
	if public {
		add(corev1.NodeExternalDNS, f.Instance.PublicHostname)
	}
	return addresses
}

// OffPrimaryFix is the remedy for what [Facts.OffPrimary] finds.
const OffPrimaryFix = "use target groups of type ip, or list the subnets in kube-proxy's nodePortAddresses"

// OffPrimary says which address of pair is not the instance's primary one of its
// family, and why that matters. It returns "" if there is none.
func (f Facts) OffPrimary(pair nodeip.Pair) string {
	if len(f.Instance.ENIs) == 0 {
		return ""
	}
	for _, addr := range pair {
		listed := f.Instance.ENIs[0].IPv4s
		if addr.Is6() {
			listed = f.Instance.ENIs[0].IPv6s
		}
		if len(listed) > 0 && listed[0] != addr {
			return fmt.Sprintf("the node's address %s is not the instance's primary one, %s, at which a target group of type instance reaches it; "+
				"in nftables mode kube-proxy serves node ports only on the node's address", addr, listed[0])
		}
	}
	return ""
}

// ENIs returns the IDs of the ENIs that hold pair.
func (f Facts) ENIs(pair nodeip.Pair) []string {
	var ids []string
	for _, iface := range f.View.Interfaces {
		onHost := func(addr netip.Addr) bool {
			state, _ := f.View.Find(iface, addr)
			return slices.Contains(iface.Addresses, addr) && state != nodeip.Missing
		}
		if iface.ID != "" && slices.ContainsFunc(pair, onHost) {
			ids = append(ids, iface.ID)
		}
	}
	return ids
}
