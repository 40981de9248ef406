package virtual_test

import (
	"slices"
	"testing"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

// sharedLife takes an NLB from one Service, through all that members can do, to none.
func sharedLife() []stage {
	// Each stage ends with these reasons, by Service ("" for one that is gone), and so many groups and these listeners.
	ends := func(reasons map[string]string, groups int, holders ...string) func(site) bool {
		return func(s site) bool {
			for name, reason := range reasons {
				if gone := s.Service(name) == nil; gone != (reason == "") || !gone && s.Condition(name, keys.LoadBalancerReady).Reason != reason {
					return false
				}
			}
			return len(s.AWS.TargetGroups()) == groups && (groups == 0 || slices.Equal(s.holders(), holders))
		}
	}
	type reasons = map[string]string
	brief := annotations{aws + "target-group-attributes": "deregistration_delay.timeout_seconds=10"}
	const web, api, guest, heir = "80 default/web", "81 default/api", "82 team/guest", "80 default/heir"
	return []stage{
		{"create", func(s site) {
			s.add("web", brief, from("198.51.100.0/24", "192.0.2.0/24"))
		}, ends(reasons{"web": "Ready"}, 1, web), nil},
		{"conversion", func(s site) {
			s.join("api", 81, annotations{keys.SharedWith: "team", aws + "cross-zone-load-balancing-enabled": "true"})
			s.Annotate("web", keys.SharedLoadBalancer, "edge")
		}, ends(reasons{"web": "Ready", "api": "Ready"}, 2, web, api), []int32{80}},
		{"arrival of a guest and of two conflicts", func(s site) {
			s.join("team/guest", 82, nil, from("198.51.100.0/25"))
			s.join("contrary", 83, annotations{aws + "cross-zone-load-balancing-enabled": "false"})
			s.join("heir", 80, annotations{keys.TargetIPFamily: "both"}, withAnnotations(brief), from("198.51.100.0/24", "203.0.113.0/24"))
			s.keepRangesApart()
		}, ends(reasons{"team/guest": "Ready", "contrary": "SettingConflict", "heir": "PortTaken"}, 5, web, api, guest), []int32{80, 81}},
		{"hand-over", func(s site) {
			s.Annotate("web", keys.HandOverPorts, "80=heir")
		}, ends(reasons{"web": "HandedOver", "heir": "Ready"}, 4, heir, api, guest), []int32{80, 81, 82}},
		{"move back", func(s site) {
			s.Annotate("web", keys.HandOverPorts, "")
		}, ends(reasons{"web": "Ready", "heir": "PortTaken"}, 5, web, api, guest), []int32{80, 81, 82}},
		{"end of a consent", func(s site) {
			s.Annotate("api", keys.SharedWith, "")
		}, ends(reasons{"team/guest": "NotInvited"}, 4, web, api), []int32{80, 81}},
		{"leaving", func(s site) {
			s.Annotate("web", keys.HandOverPorts, "80=heir")
			s.DeleteService("web")
			s.DeleteService("contrary")
		}, ends(reasons{"web": "", "contrary": "", "heir": "Ready"}, 3, heir, api), []int32{80, 81}},
		{"leaving of the last", func(s site) {
			for _, name := range []string{"heir", "api", "team/guest"} {
				s.DeleteService(name)
			}
		}, ends(reasons{"heir": "", "api": "", "team/guest": ""}, 0), nil},
	}
}

// keepRangesApart checks after each write that neither web nor heir answers a client that only the other admits.
func (s site) keepRangesApart() {
	web, heir, onlyWebs, onlyHeirs := s.Service("web"), s.Service("heir"), s.strangerTo(80), s.otherStrangerTo(80)
	overIPv6 := onlyWebs
	overIPv6.Client = awssim.Client(awssim.IPv6) // The heir admits none.
	s.AWS.After(func(c awssim.Call) {
		if c.IsWrite() && (s.answeredBy(onlyWebs, heir) || s.answeredBy(overIPv6, heir) || s.answeredBy(onlyHeirs, web)) {
			s.T.Errorf("one Service's ranges open the other's port after %s", c)
		}
	})
}

func TestKillAfterEachCallOfASharedNLB(t *testing.T) {
	t.Parallel()
	killAfterEachCall(t, sharedLife())
}

func TestEachWritesReplyLostOnASharedNLB(t *testing.T) {
	t.Parallel()
	loseEachWritesReply(t, sharedLife())
}
