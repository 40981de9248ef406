package virtual_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestAnIPv6OnlyInstanceIsNoTargetOfIPv4InstanceGroups(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		subnet := s.AWS.AddSubnet(awssim.Subnet{VPC: s.VPC.VPC, IPv6: netip.MustParsePrefix("2001:db8:0:66::/64")})
		s.RegisterNode("ipv6-only", s.AWS.AddInstance(awssim.Instance{Tags: s.VPC.Tags(), ENIs: []awssim.ENI{{Subnet: subnet.ID}}}))
		s.serve()
		s.expect(moment, "web", "a b c")

		// A new leader plans from the ledger, before EC2 has answered.
		s.AWS.ResetCalls()
		s.Start()
		s.Sleep(2 * time.Minute)
		if writes := s.AWS.Calls().Writes(); len(writes) > 0 {
			t.Errorf("the new leader wrote:\n%s", writes)
		}
	})
}
