package virtual_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

func (s site) sharedGroup() awssim.SecurityGroup {
	all := s.AWS.SecurityGroups()
	return all[slices.IndexFunc(all, func(g awssim.SecurityGroup) bool { return strings.Contains(g.Name, "-shared-") })]
}

func (s site) deletesOf(group string) int {
	return len(s.AWS.Calls().Action("DeleteSecurityGroup").Where(func(c awssim.Call) bool { return c.Mentions(group) }))
}

func TestSecurityGroupHeldByAnothersRule(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		held   func(site) awssim.SecurityGroup
		egress bool
	}{
		"the Service's own":   {held: site.ownGroup},
		"the shared one":      {held: site.sharedGroup},
		"by an outbound rule": {held: site.ownGroup, egress: true},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(s site) {
				s.provision(nil)
				held, holder := tc.held(s).ID, s.addSecurityGroup("database", nil)
				s.AWS.Allow(holder, awssim.Permission{Egress: tc.egress, Protocol: "tcp", From: 5432, To: 5432, Group: held})
				s.DeleteService("web")
				s.Sleep(patience)
				s.equal("tries to delete the group", s.deletesOf(held), 0)
				s.warned("web", "SecurityGroupInUse", held, holder, "database")

				s.must(s.AWS.EC2().DeleteSecurityGroup(s.T.Context(), &ec2.DeleteSecurityGroupInput{GroupId: &holder}))
				s.AwaitGone(3*time.Minute, "web")
				s.nothingLeft()
			})
		})
	}
}

func TestSecurityGroupHeldByAnotherLoadBalancer(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.provision(nil)
		held := s.ownGroup().ID
		s.must(s.AWS.ELB().CreateLoadBalancer(s.T.Context(), &elb.CreateLoadBalancerInput{
			Name: new("borrower"), Type: "network", Subnets: []string{s.VPC.Public[0].ID}, SecurityGroups: []string{held},
		}))
		s.Sleep(time.Minute)
		s.DeleteService("web")
		s.Sleep(patience)
		s.equal("tries to delete the group", s.deletesOf(held), 0)
		s.warned("web", "SecurityGroupInUse", held, "load balancer borrower")
	})
}
