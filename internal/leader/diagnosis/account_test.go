package diagnosis

import (
	"slices"
	"testing"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

func TestClientsAreExpectedOnlyInTheFamiliesThatTheLoadBalancerOffers(t *testing.T) {
	for addressType, want := range map[elbtypes.IpAddressType][]lbsync.Family{
		elbtypes.IpAddressTypeIpv4:                       {lbsync.IPv4},
		elbtypes.IpAddressTypeDualstack:                  {lbsync.IPv4, lbsync.IPv6},
		elbtypes.IpAddressTypeDualstackWithoutPublicIpv4: {lbsync.IPv6},
	} {
		if got := loadBalancerFrom(elbtypes.LoadBalancer{IpAddressType: addressType}).Families; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", addressType, got, want)
		}
	}
}
