package virtual_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

const (
	proxyKey        = keys.AWSPrefix + "proxy-protocol"
	classicHostname = "a0123456789abcdef0123456789abcde-1234567890.eu-west-1.elb.amazonaws.com"
)

func unclassed(s *v1.Service) { s.Spec.Type = v1.ServiceTypeLoadBalancer }

func publishing(hostname string) func(*v1.Service) {
	return func(s *v1.Service) { s.Status.LoadBalancer.Ingress = []v1.LoadBalancerIngress{{Hostname: hostname}} }
}

// ccmNLB makes the CCM's NLB for the Service web, and returns it and its group.
func (s site) ccmNLB() (awssim.LoadBalancer, awssim.TargetGroup) {
	lb := s.VPC.AddCCMNLB("default/web", map[int32]int32{80: 31000}, s.Instance("a"), s.Instance("b"), s.Instance("c"))
	return lb, s.AWS.TargetGroup(lb.Listeners[0].TargetGroup)
}

// addAutoService adds the Service web with target-groups: auto, and starts a leader.
func (s site) addAutoService(changes ...func(*v1.Service)) {
	s.AddService("web", map[string]string{keys.TargetGroups: "auto"}, append([]func(*v1.Service){onPort(31000), unclassed}, changes...)...)
	s.Start()
}

func (s site) expectWarningAmong(texts ...string) {
	s.T.Helper()
	s.Sleep(time.Second)
	s.warned("web", texts...)
}

func (s site) expectPublished(hostname string) {
	s.T.Helper()
	if got := s.Service("web").Status.LoadBalancer.Ingress; len(got) != 1 || got[0].Hostname != hostname {
		s.T.Errorf("the status names %v, want %s", got, hostname)
	}
}

func (s site) expectProxyProtocol(group awssim.TargetGroup, want string) {
	s.T.Helper()
	s.Sleep(3 * time.Minute)
	if got := s.AWS.TargetGroup(group.ARN).Attributes[attributes.ProxyProtocol]; got != want {
		s.T.Errorf("proxy protocol is %q, want %q", got, want)
	}
}

func TestAHandOverLeavesProxyProtocolAsItWas(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		key, value, live string
		byName           bool
	}{
		"off":             {key: proxyKey, value: "*", live: "false"},
		"off, for a port": {key: proxyKey + "-per-target-group", value: "80", live: "false"},
		"off, by name":    {key: proxyKey, value: "*", live: "false", byName: true},
		"on by hand":      {key: proxyKey, value: "false", live: "true"},
	} {
		t.Run(name, func(t *testing.T) {
			onSite(t, func(s site) {
				lb, group := s.ccmNLB()
				s.AWS.SetAttributes(group.ARN, awssim.Attributes{attributes.ProxyProtocol: tc.live})
				s.addAutoService(publishing(lb.DNSName), virtual.Local, annotated(tc.key, tc.value), func(svc *v1.Service) {
					if tc.byName {
						svc.Annotations[keys.TargetGroups] = group.Name
					}
				})
				s.awaitSynced("web")
				s.expectProxyProtocol(group, tc.live)
				wish := fmt.Sprint(attributes.ProxyProtocol, "=", tc.live == "false")
				s.expectWarningAmong("ProxyProtocolKept", group.Name, attributesKey, wish)
				s.Start()
				s.expectProxyProtocol(group, tc.live)
				s.expectNoAWSWrite()

				s.Annotate("web", attributesKey, wish)
				s.expectProxyProtocol(group, fmt.Sprint(tc.live == "false"))
				s.Start()
				s.Annotate("web", attributesKey, "")
				s.expectProxyProtocol(group, tc.live)
			})
		})
	}
}

func TestProxyProtocolThatAHandOverFoundOnFollowsItsAnnotation(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		lb, group := s.ccmNLB()
		s.AWS.SetAttributes(group.ARN, awssim.Attributes{attributes.ProxyProtocol: "true"})
		s.addAutoService(publishing(lb.DNSName), annotated(proxyKey, "*"))
		s.expectProxyProtocol(group, "true")
		s.Annotate("web", proxyKey, "false")
		s.expectProxyProtocol(group, "false")
		if got := s.Warnings("web"); len(got) > 0 {
			t.Error(got)
		}
	})
}

// storeFirstReleaseBinding writes the record of a bound group as the first release did.
func (s site) storeFirstReleaseBinding(group awssim.TargetGroup, targetType, more string) {
	s.T.Helper()
	s.Stop()
	s.UpdateService("web", func(svc *v1.Service) { svc.Finalizers = []string{keys.Finalizer} })
	_, key, _ := strings.Cut(group.ARN, ":targetgroup/")
	record := fmt.Sprintf(`{"namespace":"default","service":"web","uid":%q,"group":{"arn":%q,"type":%q,"family":"ipv4"},`+
		`"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":31000%s}`, s.Service("web").UID, group.ARN, targetType, more)
	_, err := s.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Create(s.T.Context(), &v1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: keys.BindingRecords},
		Data:       map[string]string{"format_version": "1", strings.ReplaceAll(key, "/", "."): record},
	}, metav1.CreateOptions{})
	if err != nil {
		s.T.Fatal(err)
	}
}

func TestProxyProtocolThatTheFirstReleaseSetStays(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		lb, group := s.ccmNLB()
		s.AWS.SetAttributes(group.ARN, awssim.Attributes{attributes.ProxyProtocol: "true"})
		s.AddService("web", map[string]string{keys.TargetGroups: "auto", proxyKey: "*"}, onPort(31000), unclassed, publishing(lb.DNSName))
		s.storeFirstReleaseBinding(group, "instance", `,"prefilled":true,"found":{"proxy_protocol_v2.enabled":"false"}`)
		s.Start()
		s.expectProxyProtocol(group, "true")
		s.expectNoAWSWrite()
		s.AWS.SetAttributes(group.ARN, awssim.Attributes{attributes.ProxyProtocol: "false"})
		s.expectProxyProtocol(group, "true")
		s.Annotate("web", proxyKey, "")
		s.expectProxyProtocol(group, "false")
	})
}

// addressNLB makes an NLB whose one group, web-v4, holds addresses.
func (s site) addressNLB(tags awssim.Tags) (awssim.LoadBalancer, awssim.TargetGroup) {
	group := s.VPC.AddBindableGroup(virtual.Namespace, awssim.TargetGroup{Name: "web-v4", TargetType: elbtypes.TargetTypeEnumIp, Tags: tags})
	return s.VPC.AddTerraformNLB("web", awssim.Listener{Port: 80, TargetGroup: group.ARN}), group
}

func lbcTags() awssim.Tags {
	return awssim.Tags{"elbv2.k8s.aws/cluster": virtual.ClusterName, "service.k8s.aws/stack": "default/web"}
}

func TestAutoRefusesAGroupOfPods(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		tags       awssim.Tags
		key, value string
		holdsPod   bool
	}{
		"by its tags":       {tags: lbcTags()},
		"by its targets":    {holdsPod: true},
		"by the annotation": {key: "nlb-target-type", value: "IP"},
		"by the old one":    {key: "type", value: "nlb-ip"},
	} {
		t.Run(name, func(t *testing.T) {
			onSite(t, func(s site) {
				lb, group := s.addressNLB(tc.tags)
				if tc.holdsPod {
					s.AWS.Register(group.ARN, awssim.Target{ID: s.VPC.AddNode(0).IPv4().String(), Port: 8080})
				}
				s.addAutoService(publishing(lb.DNSName), func(svc *v1.Service) {
					if tc.key != "" {
						svc.Annotations[keys.AWSPrefix+tc.key] = tc.value
					}
				})
				s.Sleep(5 * time.Minute)
				s.expectNoAWSWrite()
				s.AwaitCondition(0, "web", keys.TargetsSynced, metav1.ConditionFalse, "TargetGroupUnfit", "web-v4", "pod")
			})
		})
	}
}

func TestAutoTakesAGroupOfNodeAddresses(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		lb, group := s.addressNLB(nil)
		s.AWS.Register(group.ARN, s.targets("web-v4", "a")...)
		s.addAutoService(publishing(lb.DNSName))
		s.expect(time.Second, "web-v4", "a b c")
	})
}

func TestAGroupOfPodsThatIsBoundAlreadyIsWarnedOf(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		lb, group := s.addressNLB(lbcTags())
		s.AddService("web", map[string]string{keys.TargetGroups: "auto"}, onPort(31000), unclassed, publishing(lb.DNSName))
		s.storeFirstReleaseBinding(group, "node-ip", "")
		s.Start()
		s.awaitSynced("web")
		s.expectWarningAmong("web-v4", "pod")
	})
}

func TestEveryEditThatAHandedOverNLBDoesNotGetIsWarnedOf(t *testing.T) {
	t.Parallel()
	const crossZone = keys.AWSPrefix + "cross-zone-load-balancing-enabled"
	for want, edit := range map[string]func(*v1.Service){
		`ip-address-type is now "dualstack"`: annotated(keys.AWSPrefix+"ip-address-type", "dualstack"),
		`healthcheck-interval is now "5"`:    annotated(keys.AWSPrefix+"healthcheck-interval", "5"),
		"listener-attributes":                annotated(keys.AWSPrefix+"listener-attributes.TCP-80", "tcp.idle_timeout.seconds=600"),
		"nlb-target-type":                    annotated(keys.AWSPrefix+"nlb-target-type", "ip"),
		crossZone + " is now unset":          func(s *v1.Service) { delete(s.Annotations, crossZone) },
		"spec.loadBalancerSourceRanges":      func(s *v1.Service) { s.Spec.LoadBalancerSourceRanges = []string{"10.0.0.0/8"} },
		"spec.loadBalancerIP":                func(s *v1.Service) { s.Spec.LoadBalancerIP = "198.51.100.7" },
		"spec.sessionAffinity":               func(s *v1.Service) { s.Spec.SessionAffinity = v1.ServiceAffinityClientIP },
		"spec.ipFamilies":                    func(s *v1.Service) { s.Spec.IPFamilies = s.Spec.IPFamilies[:1] },
		"port 53/UDP has no listener":        func(s *v1.Service) { s.Spec.Ports[1] = v1.ServicePort{Name: "dns", Port: 53, Protocol: v1.ProtocolUDP} },
		"no longer has port 443/TCP":         func(s *v1.Service) { s.Spec.Ports = s.Spec.Ports[:1] },
		"set nodePort: 31000":                onPort(31002),
	} {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprint(want, ", restart ", restart), func(t *testing.T) {
				onSite(t, func(s site) {
					lb := s.VPC.AddCCMNLB("default/web", map[int32]int32{80: 31000, 443: 31001}, s.Instance("a"))
					s.addAutoService(publishing(lb.DNSName), annotated(keys.AWSPrefix+"type", "nlb"), annotated(crossZone, "true"),
						annotated(keys.AWSPrefix+"healthcheck-interval", "10"), func(svc *v1.Service) {
							svc.Spec.Ports = append(svc.Spec.Ports, v1.ServicePort{Name: "https", Port: 443, NodePort: 31001})
						})
					s.awaitSynced("web")
					// Neither the step that frees the Service from the CCM nor another spelling is such an edit.
					s.UpdateService("web", func(svc *v1.Service) {
						svc.Annotations[keys.AWSPrefix+"type"], svc.Annotations[crossZone] = "external", " True\n"
					})
					if s.Sleep(time.Minute); len(s.Warnings("web")) > 0 {
						t.Errorf("before the edit: %q", s.Warnings("web"))
					}
					if restart {
						s.Stop()
						s.UpdateService("web", edit)
						s.Start()
					} else {
						s.UpdateService("web", edit)
					}
					s.Sleep(10 * time.Minute)
					s.expectWarningAmong(want)
				})
			})
		}
	}
}

func TestAWishThatTheNLBLacksAtItsHandOverIsWarnedOf(t *testing.T) {
	t.Parallel()
	for key, value := range map[string]string{"ip-address-type": "dualstack", "scheme": "internal"} {
		t.Run(key, func(t *testing.T) {
			onSite(t, func(s site) {
				lb, _ := s.ccmNLB()
				s.addAutoService(publishing(lb.DNSName), annotated(keys.AWSPrefix+key, value))
				s.Sleep(10 * time.Minute)
				s.expectWarning("web", key, value)
			})
		})
	}
}

func TestAServiceWhoseStatusNamesAnothersLoadBalancerIsNotClaimed(t *testing.T) {
	t.Parallel()
	t.Run("Classic", func(t *testing.T) {
		onSite(t, func(s site) {
			s.Config.ClaimUnclassed = true
			s.AddService("web", nil, unclassed, publishing(classicHostname))
			s.Start()
			s.Sleep(10 * time.Minute)
			s.expectPublished(classicHostname)
			s.expectNoAWSWrite()
			s.expectWarning("web", "NotClaimed", classicHostname)
		})
	})
	t.Run("Classic, with a bound group", func(t *testing.T) {
		onSite(t, func(s site) {
			s.Config.ClaimUnclassed = true
			lb := s.VPC.AddTerraformNLB("edge", awssim.Listener{Port: 80, TargetGroup: s.addGroup("web").ARN})
			s.serve(unclassed, publishing(classicHostname))
			s.Start()
			s.Sleep(10 * time.Minute)
			s.expectPublished(classicHostname)
			s.UpdateService("web", func(svc *v1.Service) { svc.Status.LoadBalancer.Ingress = nil })
			s.Sleep(2 * time.Minute)
			s.expectPublished(lb.DNSName)

			next := s.VPC.AddTerraformNLB("next", awssim.Listener{Port: 80, TargetGroup: s.addGroup("next").ARN})
			s.Annotate("web", keys.TargetGroups, "next")
			s.Sleep(time.Minute)
			s.expectPublished(next.DNSName)
		})
	})
	t.Run("a hand-over that is rolled back", func(t *testing.T) {
		onSite(t, func(s site) {
			s.Config.ClaimUnclassed = true
			lb, _ := s.ccmNLB()
			s.addAutoService(publishing(lb.DNSName))
			s.awaitSynced("web")
			s.Annotate("web", keys.TargetGroups, "")
			s.Sleep(10 * time.Minute)
			s.expectPublished(lb.DNSName)
			s.expectNoAWSWrite()
		})
	})
}

func TestAClaimedServiceIsTakenBackAfterARelease(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"", "my-own"} {
		onSite(t, func(s site) {
			s.Config.ClaimUnclassed = true
			s.AddService("web", map[string]string{keys.AWSPrefix + "name": name}, unclassed)
			s.Start()
			s.AwaitCondition(10*time.Minute, "web", keys.LoadBalancerReady, metav1.ConditionTrue)
			s.Annotate("web", keys.Managed, "false")
			s.expectLetGo()
			s.Annotate("web", keys.Managed, "")
			s.AwaitCondition(10*time.Minute, "web", keys.LoadBalancerReady, metav1.ConditionTrue)
			s.expectPublished(s.AWS.LoadBalancers()[0].DNSName)
		})
	}
}

func TestAutoSaysWhatToDoAboutAClassicLoadBalancer(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.addAutoService(publishing(classicHostname))
		s.AwaitCondition(time.Second, "web", keys.TargetsSynced, metav1.ConditionFalse, "Classic", keys.LoadBalancerClass)
	})
}

func TestAHandedOverServiceThatIsMadeAgainFindsItsNLB(t *testing.T) {
	t.Parallel()
	remake := func(s site, changes ...func(*v1.Service)) (awssim.LoadBalancer, awssim.TargetGroup) {
		s.VPC.AddCCMNLB("other/web", map[int32]int32{80: 32000})
		lb, group := s.ccmNLB()
		s.addAutoService(publishing(lb.DNSName))
		s.awaitSynced("web")
		s.DeleteService("web")
		s.AwaitGone(time.Minute, "web")
		s.expectWarningAmong("LoadBalancerLeft", lb.DNSName)
		s.addAutoService(changes...)
		s.Sleep(10 * time.Minute)
		return lb, group
	}
	t.Run("with no class", func(t *testing.T) {
		onSite(t, func(s site) {
			lb, group := remake(s)
			s.AwaitCondition(0, "web", keys.TargetsSynced, metav1.ConditionFalse, "kubectl patch", `{"hostname":"`+lb.DNSName+`"}`)
			s.expectWarningAmong("kubectl patch")
			s.UpdateService("web", publishing(lb.DNSName))
			s.expect(time.Second, group.Name, "a b c")
		})
	})
	t.Run("with our class", func(t *testing.T) {
		onSite(t, func(s site) {
			lb, group := remake(s, virtual.OurClass)
			s.expect(0, group.Name, "a b c")
			s.expectPublished(lb.DNSName)
		})
	})
}

func TestARefusedBindingLeavesTheLiveGroupsAttributes(t *testing.T) {
	t.Parallel()
	for name, obstacle := range map[string]func(site){
		"another Service has the group": func(s site) { s.bind("other", []string{"next"}, onPort(31001)); s.awaitSynced("other") },
		"the group cannot be read": func(s site) {
			s.addGroup("next")
			s.AWS.Inject(awssim.Fault{Action: "DescribeTargetHealth", Fail: awssim.Denied})
		},
	} {
		t.Run(name, func(t *testing.T) {
			onSite(t, func(s site) {
				s.serve(annotated(proxyKey, "*"))
				obstacle(s)
				s.Annotate("web", keys.TargetGroups, "next")
				s.AwaitCondition(time.Minute, "web", keys.TargetsSynced, metav1.ConditionFalse)
				s.expectProxyProtocol(s.AWS.TargetGroup("web"), "true")

				if s.AWS.ClearFaults(); s.Service("other") != nil {
					s.DeleteService("other")
				}
				s.expectProxyProtocol(s.AWS.TargetGroup("next"), "true")
				s.expectProxyProtocol(s.AWS.TargetGroup("web"), "false")
				s.expect(0, "web", "")
			})
		})
	}
}
