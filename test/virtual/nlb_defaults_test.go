package virtual_test

import (
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestDefaultTagsAreOnAllThatIsMade(t *testing.T) {
	runEdge(t, func(e edge) {
		e.Config.DefaultTags = map[string]string{"cost": "platform", "team": "network"}
		e.Start()
		e.addOwn(annotations{aws + "additional-resource-tags": "team=shop", aws + "scheme": "internet-facing"})
		e.AwaitCondition(patience, "web", keys.AcceleratorReady, metav1.ConditionTrue)
		for _, line := range e.inventory() {
			team := "team:network"
			if strings.Contains(line, keys.ServiceTag) {
				team = "team:shop"
			}
			if !strings.Contains(line, "cost:platform") || !strings.Contains(line, team) {
				t.Errorf("want cost:platform and %s on %s", team, line)
			}
		}
		e.equal("the accelerator's tag", e.AWS.Accelerators()[0].Tags["cost"], "platform")
		e.Sleep(repairTime)
		e.quiet()
	})
}

func TestDefaultTagsFollowTheFlag(t *testing.T) {
	runQuick(t, func(s site) {
		s.provision(nil)
		s.tag("owner", "others", s.sharedGroup().ID)
		tagged := func(key string) []string {
			return []string{s.nlb("web").Tags[key], s.listener(80).Tags[key], s.group(80).Tags[key], s.ownGroup().Tags[key], s.sharedGroup().Tags[key]}
		}
		for _, tags := range []map[string]string{{"cost": "a", "env": "prod"}, {"cost": "b"}, nil} {
			s.Config.DefaultTags = tags
			s.Start()
			s.Sleep(3 * time.Minute)
			for _, key := range []string{"cost", "env"} {
				v := tags[key]
				s.equal("the tag "+key, tagged(key), []string{v, v, v, v, v})
			}
			if tags != nil {
				s.tag("cost", "changed", s.sharedGroup().ID)
				s.Sleep(repairTime)
				s.equal("the repaired tag", s.sharedGroup().Tags["cost"], tags["cost"])
			}
		}
		s.equal("somebody else's tag", s.sharedGroup().Tags["owner"], "others")
		s.quiet()
	})
}

func TestAListenerThatAStaleReadHidGetsItsTags(t *testing.T) {
	runQuick(t, func(s site) {
		s.provision(nil)
		s.AWS.Inject(awssim.Fault{Action: "DescribeListeners", Stale: 50 * time.Second})
		s.update(port(443, "TCP"))
		s.AWS.ResetCalls()
		s.Config.DefaultTags = map[string]string{"cost": "a"}
		s.Start()
		s.Sleep(repairTime)
		s.equal("repeated creates", len(s.AWS.Calls().Action("CreateListener")), 1)
		s.equal("the tag", s.listener(443).Tags["cost"], "a")
	})
}

func TestAFormerTagThatAStaleReadHidGoesToo(t *testing.T) {
	runQuick(t, func(s site) {
		s.provision(nil)
		s.AWS.Inject(awssim.Fault{Action: "DescribeTags", Stale: 50 * time.Second})
		s.Config.DefaultTags = map[string]string{"cost": "a"}
		s.Start()
		s.Sleep(10 * time.Second)
		s.equal("the tag", s.nlb("web").Tags["cost"], "a")
		s.Config.DefaultTags = nil
		s.Start()
		s.Sleep(repairTime)
		s.equal("the former tag", []string{s.nlb("web").Tags["cost"], s.group(80).Tags["cost"], s.listener(80).Tags["cost"]}, []string{"", "", ""})
	})
}

func TestAFormerDefaultTagGoesWithTheLastServiceThatKnowsOfIt(t *testing.T) {
	for name, a := range map[string]annotations{"own NLB": nil, "shared NLB": {keys.SharedLoadBalancer: "edge"}} {
		t.Run(name, func(t *testing.T) {
			runQuick(t, func(s site) {
				s.Config.DefaultTags = map[string]string{"cost": "a"}
				s.Start()
				s.provision(a)
				s.Sleep(2 * time.Minute)
				s.Stop()
				s.DeleteService("web")
				s.add("next", a, func(next *v1.Service) { next.Spec.Ports[0].Port = 81 })
				s.Config.DefaultTags = nil
				s.Start()
				s.AwaitGone(patience, "web")
				s.awaitReady("next")
				s.equal("the tag", s.sharedGroup().Tags["cost"], "")
			})
		})
	}
}

func TestDefaultAnnotationsFollowTheFlag(t *testing.T) {
	const crossZone = "load_balancing.cross_zone.enabled"
	runQuick(t, func(s site) {
		s.provision(nil)
		s.Config.DefaultAnnotations = annotations{aws + "attributes": crossZone + "=true", aws + "ip-address-type": "dualstack"}
		s.Start()
		s.equal("the default", s.update().Attributes[crossZone], "true")
		s.reaches(s.flow(awssim.IPv6, 80))
		s.equal("the Service's own", s.update(annotated(aws+"cross-zone-load-balancing-enabled", "false")).Attributes[crossZone], "false")
		s.equal("Warnings", s.Warnings("web"), []string(nil))
	})
}

func TestDefaultSchemeAppliesOnlyAtCreation(t *testing.T) {
	for name, makePublic := range map[string]func(site){
		"--default-scheme":      func(s site) { s.Config.DefaultScheme = nlb.InternetFacing },
		"--default-annotations": func(s site) { s.Config.DefaultAnnotations = annotations{aws + "scheme": "internet-facing"} },
	} {
		t.Run(name, func(t *testing.T) {
			runQuick(t, func(s site) {
				s.provision(nil)
				makePublic(s)
				s.AWS.ResetCalls()
				s.Start()
				s.noWritesFor(2 * time.Minute)
				s.warned("web", "SchemeKept", "stays internal")
				s.equal("listeners after an edit", len(s.update(port(443, "TCP")).Listeners), 2)
				s.awaitReady("web", "and internal")

				s.add("new", nil)
				s.awaitReady("new")
				s.equal("the new NLB is internal", s.nlb("new").Internal, false)
			})
		})
	}
}
