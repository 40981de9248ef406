package virtual_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stesting "k8s.io/client-go/testing"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestPodRangesOfBothFamiliesGoInOneWrite(t *testing.T) {
	t.Parallel()
	onNetSite(t, podsV4+",prefix", "", func(s netSite) {
		s.join("a")
		s.Start()
		s.Sleep(time.Second)
		s.KubeWrites()
		cni := s.AWS.AssignPrefix(s.RegisterNode("b", s.launch()).ID, awssim.IPv6)
		s.Sleep(moment)
		s.equal("writes to Nodes", len(slices.DeleteFunc(s.KubeWrites(), func(w string) bool { return w != "patch nodes" })), 1)

		s.equal("ranges of a", s.cidrs("a"), "10.244.0.0/24,"+s.prefixes("a"))
		own := slices.DeleteFunc(strings.Split(s.prefixes("b"), ","), func(p string) bool { return p == cni.String() })
		s.equal("ranges of b, beside a CNI's prefix", s.cidrs("b"), "10.244.1.0/24,"+strings.Join(own, ","))
		s.quiet()
		s.Start()
		s.quiet()
		s.equal("Warnings", slices.Concat(s.Warnings("a"), s.Warnings("b"), s.Warnings(keys.Component)), []string(nil))
	})
}

func TestPodRangesFollowTheOrderOfTheTerms(t *testing.T) {
	t.Parallel()
	onNetSite(t, "fd00::/64/112,10.244.0.0/24/26", "", func(s netSite) {
		s.join("old", "10.244.0.0/25")
		s.Start()
		s.join("a")
		s.equal("ranges", s.cidrs("a"), "fd00::/112,10.244.0.128/26")
		s.equal("podCIDR", s.nodeObject("a").Spec.PodCIDR, "fd00::/112")
		s.warned("old", "PodRangeFamilies", "delete the Node")
	})
}

func TestAPrefixIsAssignedOnce(t *testing.T) {
	t.Parallel()
	once := func(s netSite, hook func(func(awssim.Call)) func()) {
		done := false
		hook(func(c awssim.Call) {
			if c.Action == "AssignPrivateIpAddresses" && !done {
				done = true
				s.Kill()
			}
		})
	}
	for name, fault := range map[string]func(netSite){
		"lost reply":         func(s netSite) { s.AWS.Inject(awssim.Fault{Action: "Assign*", LoseReply: true, Times: 2}) },
		"every reply lost":   func(s netSite) { s.AWS.Inject(awssim.Fault{Action: "Assign*", LoseReply: true}) },
		"killed before":      func(s netSite) { once(s, s.AWS.Before) },
		"killed after":       func(s netSite) { once(s, s.AWS.After) },
		"Node not writeable": func(s netSite) { s.failFor(3*time.Minute, "patch", "nodes") },
		"no record":          func(s netSite) { s.failFor(3*time.Minute, "patch", "configmaps") },
	} {
		for _, lag := range []time.Duration{0, 55 * time.Second} {
			t.Run(fmt.Sprint(name, ", reads lag ", lag), func(t *testing.T) {
				onNetSite(t, "prefix,prefix", "", func(s netSite) {
					s.join("first")
					s.Start()
					in := s.launch()
					s.Sleep(2 * time.Minute)
					s.AWS.Inject(awssim.Fault{Stale: lag})
					fault(s)
					s.RegisterNode("a", in)
					for range 60 {
						if s.Sleep(5 * time.Second); !isLeading(s) {
							s.Start()
						}
					}
					s.equal("prefixes", strings.Count(s.prefixes("a"), "/"), 2)
					s.equal("ranges", s.cidrs("a"), s.prefixes("a"))
				})
			})
		}
	}
}

func isLeading(s netSite) bool {
	leading, _ := s.Leading()
	return leading
}

func (s netSite) failFor(d time.Duration, verb, resource string) {
	until := time.Now().Add(d)
	s.FailKube(func(action k8stesting.Action) error {
		if action.Matches(verb, resource) && time.Now().Before(until) {
			return apierrors.NewServiceUnavailable("the API server is down")
		}
		return nil
	})
}

func TestAPrefixThatOthersTakeFirstIsGivenUp(t *testing.T) {
	t.Parallel()
	onNetSite(t, "prefix", "", func(s netSite) {
		in, taken := s.launch(), ""
		s.AWS.Before(func(c awssim.Call) {
			if c.Action == "AssignIpv6Addresses" && taken == "" { // A CNI on the same ENI is quicker.
				taken = c.Params.Get("Ipv6Prefix.1")
				s.AWS.UpdateInstance(in.ID, func(i *awssim.Instance) { i.ENIs[0].Prefixes = []netip.Prefix{netip.MustParsePrefix(taken)} })
			}
		})
		s.RegisterNode("a", in)
		s.Start()
		s.Sleep(2 * time.Second)
		if got := s.cidrs("a"); got == "" || got == taken || !strings.Contains(s.prefixes("a"), got) {
			t.Errorf("the Node has %q; the CNI has %s, and the ENI %s", got, taken, s.prefixes("a"))
		}
	})
}

func TestARangeThatMayHaveBeenWrittenGoesToNoOtherNode(t *testing.T) {
	t.Parallel()
	onNetSite(t, podsV4, "", func(s netSite) {
		s.failFor(time.Hour, "patch", "nodes")
		s.join("a")
		s.Start()
		s.Sleep(time.Second)
		s.FailKube(func(action k8stesting.Action) error { // The last leader's write is still on its way.
			if patch, ok := action.(k8stesting.PatchAction); ok && patch.GetName() == "a" {
				return apierrors.NewServiceUnavailable("slow")
			}
			return nil
		})
		s.RegisterNode("0-sorts-first", s.launch())
		s.Start()
		s.Sleep(10 * time.Minute)
		s.equal("range", s.cidrs("0-sorts-first"), "10.244.1.0/24")
	})
}

func TestANodeThatRegistersAgainKeepsItsRanges(t *testing.T) {
	t.Parallel()
	onNetSite(t, podsV4+",prefix", "", func(s netSite) {
		s.Start()
		in := s.join("a")
		s.Sleep(time.Second)
		before := s.cidrs("a")
		s.DeleteNode("a")
		s.join("b")
		s.RegisterNode("a", in)
		s.Sleep(time.Second)
		s.equal("ranges", s.cidrs("a"), before)

		s.DeleteNode("a")
		s.Sleep(time.Hour)
		s.RegisterNode("renamed", in)
		s.Sleep(time.Second)
		s.equal("ranges after an hour", s.cidrs("renamed"), before)
		s.equal("prefixes", s.prefixes("a"), strings.Split(before, ",")[1])

		for _, name := range []string{"renamed", "b"} {
			s.DeleteNode(name)
			s.AWS.Terminate(s.Instance(name).ID)
		}
		s.Sleep(5 * time.Minute)
		s.equal("records", s.records(keys.PodRangeRecords), map[string]string{"format_version": "1", "started": "{}"})
	})
}

func TestExistingPrefix(t *testing.T) {
	t.Parallel()
	onNetSite(t, "existing-prefix", "", func(s netSite) {
		for name, count := range map[string]int{"none": 0, "one": 1, "two": 2} {
			in := s.join(name)
			s.AWS.AssignPrefix(in.ID, awssim.IPv4)
			for range count {
				s.AWS.AssignPrefix(in.ID, awssim.IPv6)
			}
		}
		s.RegisterNode("twin", s.Instance("one"))
		s.Start()
		s.noWritesFor(5 * time.Minute)
		s.equal("ranges", []string{s.cidrs("none"), s.cidrs("one"), s.cidrs("two"), s.cidrs("twin")}, []string{"", strings.Split(s.prefixes("one"), ",")[1], "", ""})
		s.warned("none", "NoSinglePrefix", "which has 0")
		s.warned("two", "NoSinglePrefix", "which has 2")
		s.warned("twin", "PodRangeInUse", "belongs to Node one")

		late := s.AWS.AssignPrefix(s.Instance("none").ID, awssim.IPv6)
		s.Sleep(time.Minute)
		s.equal("range of a late prefix", s.cidrs("none"), late.String())
	})
}

func TestNoNodeIsWrittenHalfWay(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		cidrs, want string
		setUp       func(netSite)
		instance    func(*awssim.Instance)
	}{
		"the VPC's range": {cidrs: "10.0.0.0/8,prefix", want: "10.0.0.0/8 overlaps 10.0.0.0/16 of vpc-"},
		"the Services' range": {cidrs: "10.96.0.0/11,prefix", want: "overlaps 10.96.0.0/12, which is for Services", setUp: func(s netSite) {
			s.must(s.Kube.NetworkingV1().ServiceCIDRs().Create(s.T.Context(), &networking.ServiceCIDR{
				ObjectMeta: metav1.ObjectMeta{Name: "kubernetes"}, Spec: networking.ServiceCIDRSpec{CIDRs: []string{"10.96.0.0/12"}},
			}, metav1.CreateOptions{}))
		}},
		"a Service's address": {cidrs: "10.96.0.0/11,prefix", want: "overlaps 10.96.0.1/32", setUp: func(s netSite) {
			s.AddService("api", nil, func(api *v1.Service) { api.Spec.ClusterIPs = []string{"10.96.0.1"} })
		}},
		"run out":   {cidrs: "prefix,10.244.0.0/23", want: "10.244.0.0/23 has no /24 left", setUp: func(s netSite) { s.join("old", "10.244.0.0/23") }},
		"not Nitro": {cidrs: podsV4 + ",prefix", want: "is a m4.large, and only Nitro", instance: func(i *awssim.Instance) { i.Type = "m4.large" }},
		"another cluster's": {cidrs: "prefix", want: `tagged only for the cluster "other"`, instance: func(i *awssim.Instance) {
			i.Tags = awssim.Tags{keys.KubernetesClusterTagPrefix + "other": "owned"}
		}, setUp: func(s netSite) { s.Config.InstanceID = s.launch().ID }},
		"no IPv6 in the subnet": {cidrs: "prefix,prefix", want: "has no IPv6 range", setUp: func(s netSite) {
			s.VPC.Private[0] = s.AWS.AddSubnet(awssim.Subnet{VPC: s.VPC.VPC, IPv4: netip.MustParsePrefix("10.0.9.0/24")})
		}},
		"small subnet": {cidrs: "ipv4:prefix", want: "has no aligned /28", setUp: func(s netSite) {
			s.VPC.Private[0] = s.AWS.AddSubnet(awssim.Subnet{VPC: s.VPC.VPC, IPv4: netip.MustParsePrefix("10.0.9.0/27")})
		}},
		"no slot": {cidrs: podsV4 + ",prefix", want: "as many IPv6 addresses and prefixes as", instance: func(i *awssim.Instance) {
			for range 9 {
				i.ENIs[0].IPv6 = append(i.ENIs[0].IPv6, i.ENIs[0].IPv6[len(i.ENIs[0].IPv6)-1].Next())
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			onNetSite(t, test.cidrs, "", func(s netSite) {
				if test.setUp != nil {
					test.setUp(s)
				}
				in := s.launch()
				if test.instance != nil {
					in = s.AWS.UpdateInstance(in.ID, test.instance)
				}
				s.RegisterNode("a", in)
				s.Start()
				s.Sleep(10 * time.Minute)
				s.warned("a", "it gets no pod range", test.want)
				s.equal("ranges and prefixes", s.cidrs("a")+s.prefixes("a"), "")
				s.equal("has problems", s.Metric("node_agent_pod_network_problems") > 0, true)
			})
		})
	}
}

func TestAControllerManagerThatAllotsIsRefused(t *testing.T) {
	t.Parallel()
	onNetSite(t, podsV4, "", func(s netSite) {
		pods := s.Kube.CoreV1().Pods(metav1.NamespaceSystem)
		pod := &v1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "kube-controller-manager-a", Labels: map[string]string{"component": "kube-controller-manager"}},
			Spec:       v1.PodSpec{Containers: []v1.Container{{Command: []string{"kube-controller-manager", "--allocate-node-cidrs=true"}}}},
		}
		s.must(pods.Create(s.T.Context(), pod, metav1.CreateOptions{}))
		s.Start()
		s.join("a")
		s.Sleep(2 * time.Minute)
		s.join("theirs", "10.244.0.0/24")
		s.equal("ranges", s.cidrs("a"), "")
		s.warned("a", "OtherAllocator", pod.Name, "--allocate-node-cidrs=false")

		pod.Spec.Containers[0].Args = []string{"--allocate-node-cidrs=false"}
		s.must(pods.Update(s.T.Context(), pod, metav1.UpdateOptions{}))
		s.Sleep(time.Minute)
		s.equal("ranges", s.cidrs("a"), "10.244.1.0/24")
	})
}

func TestAllottingStopsAtAForeignRange(t *testing.T) {
	t.Parallel()
	onNetSite(t, podsV4, "", func(s netSite) {
		s.join("old", "10.244.0.0/24")
		s.Start()
		s.Sleep(time.Second)
		s.join("theirs", "10.244.1.0/24")
		s.join("a")
		s.warned("a", "OtherAllocator", "Node theirs", "--allocate-node-cidrs=false")
		s.Start()
		s.Sleep(10 * time.Minute)
		s.equal("ranges under a new leader", s.cidrs("a"), "")

		s.UpdateNode("theirs", func(n *v1.Node) { n.Annotations[keys.AdoptRanges] = "true" })
		s.Sleep(moment)
		s.equal("ranges", s.cidrs("a"), "10.244.2.0/24")
	})
}

func TestANewInstanceUnderAnOldNode(t *testing.T) {
	t.Parallel()
	onNetSite(t, podsV4+",prefix", podsV4, func(s netSite) {
		s.join("a")
		s.Start()
		s.Sleep(2 * time.Minute)
		in := s.replaceInstance("a")
		s.Sleep(time.Second)
		s.warned("a", "PrefixNotOnInstance", in.ID, "delete the Node")
		s.wantRoutes(routeMap{"10.244.0.0/24": eniOf(in)})

		s.DeleteNode("a")
		s.RegisterNode("a", in)
		s.Sleep(time.Second)
		s.equal("ranges", s.cidrs("a"), "10.244.0.0/24,"+s.prefixes("a"))
	})
}
