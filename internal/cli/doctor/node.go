package doctor

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"

	"github.com/dualstack-agent/node-agent/internal/host/kubelet"
	"github.com/dualstack-agent/node-agent/internal/host/node"
	"github.com/dualstack-agent/node-agent/pkg/imds"
	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// Node is the machine that the node checks look at.
type Node struct {
	// Read is [node.Source.Read].
	Read   func(context.Context) (node.Facts, error)
	Policy nodeip.Policy
	Host   kubelet.Host
}

// Checks returns the checks of a node, which share one read of IMDS. ctx bounds that read.
func (n Node) Checks(ctx context.Context) []Check {
	read := sync.OnceValues(func() (node.Facts, error) { return n.Read(ctx) })
	withFacts := func(check func(node.Facts) []Finding) func(context.Context) []Finding {
		return func(context.Context) []Finding {
			facts, err := read()
			if err != nil {
				return []Finding{Skipped("the instance's addresses are not known")}
			}
			return check(facts)
		}
	}
	return []Check{
		{Name: "imds", Run: func(context.Context) []Finding { return []Finding{checkMetadata(read())} }},
		{Name: "addresses", Run: withFacts(compareAddresses)},
		{Name: "pair", Run: withFacts(n.checkPair)},
		{Name: "kubelet-flag", Run: withFacts(n.checkKubelet)},
	}
}

func checkMetadata(facts node.Facts, err error) Finding {
	instance := facts.Instance
	switch {
	case errors.Is(err, imds.ErrUnavailable):
		return Problem("%v", err).WithFix("on EC2, run this on the host's network and check " +
			"aws ec2 modify-instance-metadata-options --http-endpoint enabled; elsewhere use --cloud none")
	case err != nil:
		return Problem("%v", err).WithFix("run this on the node, with AWS_EC2_METADATA_SERVICE_ENDPOINT unset or naming its IMDS")
	case instance.InstanceID == "":
		return Skipped("--cloud none")
	default:
		return OK("IMDSv2 answers for %s in %s", instance.InstanceID, instance.Zone)
	}
}

// compareAddresses looks for disagreements between IMDS and the host's links. One usable
// address of each family on an ENI is enough, because the others may belong to pods.
func compareAddresses(facts node.Facts) []Finding {
	if facts.Instance.InstanceID == "" {
		return []Finding{Skipped("--cloud none")}
	}
	var findings []Finding
	view := facts.View
	for _, eni := range view.Interfaces {
		for _, family := range []nodeip.Family{nodeip.IPv4, nodeip.IPv6} {
			listed := slices.DeleteFunc(slices.Clone(eni.Addresses), func(a netip.Addr) bool { return nodeip.FamilyOf(a) != family })
			usable := func(addr netip.Addr) bool {
				state, _ := view.Find(eni, addr)
				return state == nodeip.Usable
			}
			if len(listed) == 0 || slices.ContainsFunc(listed, usable) {
				continue
			}
			level := Warning // A CNI may keep a secondary ENI for pods.
			if eni.Primary {
				level = Problem
			}
			state, _ := view.Find(eni, listed[0])
			findings = append(findings, level("IMDS lists %s for %s, but it is %s", listed[0], eni.ID, state).
				WithFix("bring up the link with the MAC %s and run a DHCP client for %s on it, or take the address off the ENI", eni.MAC, family))
		}
		for _, onLink := range view.Held(eni) {
			if onLink.IP.IsGlobalUnicast() && !slices.Contains(eni.Addresses, onLink.IP) {
				findings = append(findings, Warning("the link of %s holds %s, which IMDS does not list, so it cannot be a node IP", eni.ID, onLink.IP).
					WithFix("nothing, if it is a floating or a CNI address; else assign it to the ENI or take it off the link"))
			}
		}
	}
	return orOK(findings, "IMDS and the host agree")
}

func (n Node) checkPair(facts node.Facts) []Finding {
	pair, err := n.Policy.Choose(facts.View, nil)
	if err != nil {
		return []Finding{Problem("--node-ip %s cannot be met: %v", n.Policy.Spec, err).
			WithFix("give the instance such an address, or change --node-ip; node-agent resolve --explain lists every address")}
	}
	return []Finding{OK("--node-ip %s gives %s", n.Policy.Spec, pair)}
}
