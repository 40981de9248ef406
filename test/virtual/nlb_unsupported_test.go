package virtual_test

import (
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// noCallRefused checks that AWS has refused none of the agent's calls.
func (s site) noCallRefused() {
	s.T.Helper()
	if refused := s.AWS.Calls().Where(func(c awssim.Call) bool { return c.Code != "" }); len(refused) > 0 {
		s.T.Errorf("AWS refused:\n%s", refused)
	}
}

func TestAccessLogsTurnOffAndKeepTheirBucket(t *testing.T) {
	t.Parallel()
	for name, attributes := range map[string]string{"annotations removed": "", "bucket emptied": "access_logs.s3.enabled=false,access_logs.s3.bucket="} {
		t.Run(name, func(t *testing.T) {
			runQuick(t, func(s site) {
				s.provision(annotations{aws + "attributes": "access_logs.s3.enabled=true,access_logs.s3.bucket=logs"})
				lb := s.update(withAnnotations(annotations{aws + "attributes": attributes}))
				s.equal("logging and bucket", lb.Attributes["access_logs.s3.enabled"]+" "+lb.Attributes["access_logs.s3.bucket"], "false logs")
				s.noCallRefused()
				s.quiet()
			})
		})
	}
}

func TestIdleTimeoutIsSetOnlyWhereAListenerHasOne(t *testing.T) {
	t.Parallel()
	const idle = "tcp.idle_timeout.seconds"
	runQuick(t, func(s site) {
		s.provision(annotations{
			aws + "listener-attributes.TCP-80": idle + "=600", aws + "listener-attributes.TCP-443": idle + "=600", aws + "listener-attributes.UDP-53": idle + "=600",
		}, https, ipv4Only, port(53, v1.ProtocolUDP))
		s.warned("web", "port 53:", "listener-attributes")

		s.update(withAnnotations(annotations{aws + "ssl-cert": s.AWS.AddCertificate(), aws + "ssl-ports": "443"}))
		s.Start() // a new leader reads everything again
		s.Sleep(repairTime)
		s.awaitReady("web")
		s.equal("timeout of the TCP listener", s.listener(80).Attributes[idle], "600")
		s.equal("port 443 is warned of", strings.Contains(strings.Join(s.Warnings("web"), "\n"), "ports 53, 443:"), true)
		s.noCallRefused()
	})
}

func TestDenyingGatewayTrafficWaitsForDualStack(t *testing.T) {
	t.Parallel()
	const deny = "ipv6.deny_all_igw_traffic"
	runQuick(t, func(s site) {
		lb := s.provision(annotations{aws + "scheme": "internet-facing", aws + "attributes": deny + "=true,zonal_shift.config.enabled=true"}, ipv4Only)
		s.equal("the other attribute", lb.Attributes["zonal_shift.config.enabled"], "true")
		s.warned("web", deny, "dualstack")

		s.equal("once dual-stack", s.update(withAnnotations(annotations{aws + "ip-address-type": "dualstack"})).Attributes[deny], "true")
		s.update(withAnnotations(annotations{aws + "ip-address-type": "ipv4"}))
		s.update(withAnnotations(annotations{aws + "attributes": ""}))
		s.noCallRefused()
		s.quiet()
	})
}

func TestSubnetOfAZoneIsReplacedInTwoEdits(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		old, other, replacement := s.VPC.Private[0], s.VPC.Private[1], s.VPC.Public[0]
		subnets := func(subnets ...awssim.Subnet) change {
			return withAnnotations(annotations{aws + "subnets": strings.Join(idsOf(subnets...), ",")})
		}
		s.provision(annotations{}, subnets(old))
		s.AWS.ResetCalls()
		s.UpdateService("web", subnets(replacement))
		s.awaitNotReady("web", "NeedsReplacement", old.ID, replacement.ID, old.Zone, "another zone")
		s.noWritesFor(repairTime)

		s.update(subnets(old, other))
		s.UpdateService("web", subnets(replacement, other))
		s.awaitNotReady("web", "NeedsReplacement", "take "+old.ID+" out", "add "+replacement.ID)
		s.update(subnets(other))
		s.equal("subnets", subnetsOf(s.update(subnets(replacement, other))), idsOf(replacement, other))
		s.noCallRefused()
	})
}

func TestNewSecurityGroupIsGivenTimeToReachELB(t *testing.T) {
	t.Parallel()
	invalid := func(s site, action string) int {
		return len(s.AWS.Calls().Action(action).Where(func(c awssim.Call) bool { return c.Code == "InvalidConfigurationRequest" }))
	}
	lagging := awssim.Options{Timing: awssim.Timing{Visibility: 10 * time.Second}}
	t.Run("at a create", func(t *testing.T) {
		runOn(t, lagging, func(s site) {
			s.provision(nil)
			s.equal("ELB refused the new group", invalid(s, "CreateLoadBalancer") > 0, true)
			s.equal("Warnings", s.Warnings("web"), []string(nil))
		})
	})
	t.Run("at a change of groups", func(t *testing.T) {
		runOn(t, lagging, func(s site) {
			theirs := s.addSecurityGroup("theirs", nil)
			s.Sleep(time.Minute)
			s.provision(annotations{aws + "security-groups": theirs})
			s.Sleep(repairTime)
			s.update(withAnnotations(annotations{aws + "security-groups": ""}))
			s.equal("ELB refused the new group", invalid(s, "SetSecurityGroups") > 0, true)
			s.equal("Warnings", s.Warnings("web"), []string(nil))
		})
	})
	t.Run("but not for ever", func(t *testing.T) {
		runQuick(t, func(s site) {
			s.AWS.Inject(awssim.Fault{Action: "CreateLoadBalancer", Fail: awssim.Code("InvalidConfigurationRequest")})
			s.add("web", nil)
			s.Sleep(3 * time.Minute)
			s.warned("web", "RefusedByAWS", "InvalidConfigurationRequest")
		})
	})
	t.Run("and an old group gets none", func(t *testing.T) {
		runQuick(t, func(s site) {
			extra := s.addSecurityGroup("extra", nil)
			s.provision(nil)
			s.Sleep(repairTime)
			s.AWS.Inject(awssim.Fault{Action: "SetSecurityGroups", Fail: awssim.Code("InvalidConfigurationRequest")})
			s.Annotate("web", aws+"extra-security-groups", extra)
			s.Sleep(10 * time.Second)
			s.warned("web", "RefusedByAWS", "InvalidConfigurationRequest")
			s.equal("tries", invalid(s, "SetSecurityGroups"), 1)
		})
	})
}
