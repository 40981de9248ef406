package virtual_test

import (
	"slices"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/peers"
)

func onOneRecorded(t *testing.T, name string, test func(replay)) {
	t.Helper()
	onRecorded(t, brisk(), []string{name}, test)
}

func (r replay) groupOf(name string) string { return r.nlb(name).Listeners[0].TargetGroup }

// staysWithItsPeer starts a leader, which must give a reason and leave all as it is.
func (r replay) staysWithItsPeer(name string, texts ...string) {
	r.T.Helper()
	before := r.Service(name)
	r.Start()
	r.awaitNotReady(name, texts...)
	r.noWritesFor(repairTime)
	r.equal("finalizers", r.Service(name).Finalizers, before.Finalizers)
	r.equal("status", r.Service(name).Status.LoadBalancer, before.Status.LoadBalancer)
	_, err := r.Kube.CoreV1().ConfigMaps(r.Config.Namespace).Get(r.T.Context(), keys.LoadBalancerRecords, metav1.GetOptions{})
	r.equal("nothing is recorded", apierrors.IsNotFound(err), true)
}

func TestAdoptionIsRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	publish := func(r replay, name, hostname string) {
		r.UpdateService(name, func(s *v1.Service) { s.Status.LoadBalancer.Ingress = []v1.LoadBalancerIngress{{Hostname: hostname}} })
	}
	for _, test := range []struct {
		name, service string
		spoil         func(r replay, name string)
		cause         string
	}{
		{"Classic", "ccm-plain", func(r replay, name string) { publish(r, name, "a1234-5678.eu-west-1.elb.amazonaws.com") }, "Classic"},
		{"another Service's", "ccm-plain", func(r replay, name string) {
			publish(r, name, r.peers.Load("lbc-plain").AWS.LoadBalancer.DNSName)
		}, "default/lbc-plain"},
		{"another cluster's", "lbc-plain", func(r replay, name string) { r.tag("elbv2.k8s.aws/cluster", "staging", r.nlb(name).ARN) }, "only the tags for this very Service"},
		{"Terraform's", "ccm-plain", func(r replay, name string) { publish(r, name, r.VPC.AddTerraformNLB("tf").DNSName) }, "only the tags for this very Service"},
		{"a listener to somebody else's group", "lbc-plain", func(r replay, name string) { r.AWS.SetTags(r.groupOf(name), awssim.Tags{}) }, "all that the agent can express"},
		{"a listener without tags", "ccm-plain", func(r replay, name string) { r.AWS.SetTags(r.nlb(name).Listeners[0].ARN, awssim.Tags{}) }, "aws elbv2 add-tags"},
		{"a port that the peer has not got to", "lbc-plain", func(r replay, name string) { r.UpdateService(name, port(8000, v1.ProtocolTCP)) }, "let its controller finish"},
		{"a listener that has gone", "ccm-tls", func(r replay, name string) {
			r.must(r.AWS.ELB().DeleteListener(r.T.Context(), &elb.DeleteListenerInput{ListenerArn: &r.nlb(name).Listeners[1].ARN}))
		}, "let its controller finish"},
	} {
		t.Run(test.name, func(t *testing.T) {
			onOneRecorded(t, test.service, func(r replay) {
				test.spoil(r, test.service)
				r.staysWithItsPeer(test.service, keys.NotAdoptable, test.cause)
			})
		})
	}
}

func TestAdoptionWaitsForTheLBC(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"lbc-plain", "lbc-classless"} {
		t.Run(name, func(t *testing.T) {
			onOneRecorded(t, name, func(r replay) {
				r.Config.PeersOff = []keys.Peer{keys.CCM}
				r.staysWithItsPeer(name, keys.WaitingForPeer, "--peers-off=lbc")
				r.Stop()
				r.Config.PeersOff = keys.Peers()
				r.adopt()
			})
		})
	}
}

func TestTheEditThatFreesAServiceFromTheCCMIsUndone(t *testing.T) {
	t.Parallel()
	const name = "ccm-plain"
	onOneRecorded(t, name, func(r replay) {
		r.Config.PeersOff = nil
		r.staysWithItsPeer(name, keys.WaitingForPeer, "type=external")
		r.edit(name, annotated(aws+"type", "external"))
		r.serves(name)

		r.AWS.ResetCalls()
		r.edit(name, func(s *v1.Service) {
			s.Annotations[aws+"type"] = "nlb"
			port(8000, v1.ProtocolTCP)(s)
		})
		r.awaitNotReady(name, keys.WaitingForPeer)
		r.AddNode("d")
		r.Sleep(repairTime)
		r.equal("writes, which follow only the nodes", r.AWS.Calls().Writes().Counts(), map[string]int{"RegisterTargets": 1})

		r.edit(name, annotated(aws+"type", "external"))
		r.serves(name)
		r.equal("targets", len(r.AWS.Targets(r.groupOf(name))), 4)
		r.remove(name)
		r.leavesNothing()
	})
}

func TestAPeerThatWasDeclaredOffReturns(t *testing.T) {
	t.Parallel()
	for name, peer := range map[string]keys.Peer{"ccm-plain": keys.CCM, "lbc-plain": keys.LBC} {
		t.Run(name, func(t *testing.T) {
			onOneRecorded(t, name, func(r replay) {
				r.adopt()
				r.AWS.ResetCalls()
				r.edit(name, func(s *v1.Service) { s.Finalizers = append(s.Finalizers, peer.Finalizer()) })
				r.awaitNotReady(name, "PeerReturned")
				r.edit(name, port(8000, v1.ProtocolTCP))
				r.AddNode("d")
				r.noWritesFor(repairTime)
				r.Start()
				r.noWritesFor(repairTime)

				r.edit(name, func(s *v1.Service) {
					s.Finalizers = slices.DeleteFunc(s.Finalizers, func(f string) bool { return f == peer.Finalizer() })
				})
				r.serves(name)
				r.equal("targets", len(r.AWS.Targets(r.groupOf(name))), 4)
			})
		})
	}
}

func TestRemovingAdoptFreezesTheNLB(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"ccm-plain", "lbc-plain", "lbc-classless"} {
		t.Run(name, func(t *testing.T) {
			onOneRecorded(t, name, func(r replay) {
				r.adopt()
				r.equal("format of the records", r.records(keys.LoadBalancerRecords)["format_version"], "2")
				check := r.watch(name)
				r.AWS.ResetCalls()
				r.edit(name, func(s *v1.Service) {
					delete(s.Annotations, keys.Adopt)
					port(8000, v1.ProtocolTCP)(s)
				})
				r.awaitNotReady(name, "AdoptRemoved")
				r.noWritesFor(time.Hour)
				r.warned(name, "AdoptRemoved")
				r.Start()
				r.AddNode("d")
				r.Sleep(repairTime)
				r.equal("writes", r.AWS.Calls().Writes().Counts(), map[string]int{"RegisterTargets": 1})

				r.edit(name, annotated(keys.Adopt, "true"))
				r.serves(name)
				check()
			})
		})
	}
}

func TestAdoptionAfterTargetGroupsAuto(t *testing.T) {
	t.Parallel()
	const name = "ccm-tls"
	for _, auto := range []string{"auto", ""} {
		t.Run("then "+auto, func(t *testing.T) {
			onOneRecorded(t, name, func(r replay) {
				r.edit(name, withAnnotations(annotations{keys.Adopt: "", keys.TargetGroups: "auto"}))
				r.Start()
				r.AwaitCondition(patience, name, keys.TargetsSynced, metav1.ConditionTrue)
				r.UpdateService(name, withAnnotations(annotations{keys.Adopt: "true", keys.TargetGroups: auto}))
				r.adopt()
				r.edit(name, port(8000, v1.ProtocolTCP))
				r.serves(name)
				r.remove(name)
				r.leavesNothing()
			})
		})
	}
}

// The nodes' rules hold the source ranges of an NLB that has no security group.
func TestSourceRangesOfAnAdoptedNLBChange(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"ccm-ranges", "ccm-managed-group", "lbc-no-group", "lbc-ranges"} {
		t.Run(name, func(t *testing.T) {
			onOneRecorded(t, name, func(r replay) {
				r.adopt()
				former, stranger := r.peers.Flows(r.Service(name))[0], r.peers.Strangers(r.Service(name))[0]
				r.edit(name, func(s *v1.Service) { s.Spec.LoadBalancerSourceRanges = []string{"192.0.2.0/24"} })
				r.reaches(stranger)
				r.equal("a former client is kept out", r.AWS.Reach(former) != nil, true)
				r.remove(name)
				r.leavesNothing()
			})
		})
	}
}

// Between the peer's last pass and the agent's first, nobody keeps the targets. One that
// no Node explains is not the agent's to remove, and AWS drops it when its instance ends.
func TestNodesChangeBeforeTheAdoption(t *testing.T) {
	t.Parallel()
	for _, name := range peers.Recorded("*-plain") {
		t.Run(name, func(t *testing.T) {
			onOneRecorded(t, name, func(r replay) {
				r.DeleteNode("c")
				r.AddNode("d")
				r.Start()
				r.serves(name)
				r.Sleep(repairTime)
				r.equal("targets", len(r.AWS.Targets(r.groupOf(name))), 4)
				r.DeleteNode("b")
				r.Sleep(time.Second)
				r.equal("targets once a Node that the peer registered has gone", len(r.AWS.Targets(r.groupOf(name))), 3)
			})
		})
	}
}

// Each finds the other's rule on its new node port, which EC2 will not take twice and which is about to go.
func TestAdoptedServicesSwapNodePorts(t *testing.T) {
	t.Parallel()
	names := []string{"ccm-plain", "ccm-internal"}
	onRecorded(t, brisk(), names, func(r replay) {
		r.adopt()
		r.Stop()
		first, second := r.Service(names[0]).Spec.Ports[0].NodePort, r.Service(names[1]).Spec.Ports[0].NodePort
		r.UpdateService(names[0], onPort(second))
		r.UpdateService(names[1], onPort(first))
		r.Start()
		r.Sleep(15 * time.Second)
		for _, name := range names {
			r.equal("what a client of "+name+" gets", r.AWS.Reach(r.peers.Flows(r.Service(name))[0]), nil)
		}
	})
}

func TestANewLeaderOpensTheNodesBeforeItKnowsThem(t *testing.T) {
	t.Parallel()
	moveCheck := annotated(aws+"healthcheck-port", "7000") // outside every range that is open
	ruleComesFirst := func(s site) {
		s.AWS.Inject(awssim.Fault{Action: "DescribeInstances", Delay: 5 * time.Second})
		s.AWS.ResetCalls()
		s.Start()
		s.Sleep(time.Minute)
		writes := s.AWS.Calls().Writes()
		s.equal("changes of the check", len(writes.Action("ModifyTargetGroup")), 1)
		s.equal("the first write", writes[0].Action, "AuthorizeSecurityGroupIngress")
	}
	for _, name := range []string{"ccm-plain", "lbc-plain"} {
		t.Run(name, func(t *testing.T) {
			onRecorded(t, awssim.Options{}, []string{name}, func(r replay) {
				r.adopt()
				r.Stop()
				r.UpdateService(name, moveCheck)
				ruleComesFirst(r.site)
			})
		})
	}
	t.Run("provisioned", func(t *testing.T) {
		runQuick(t, func(s site) {
			s.provision(nil)
			s.Sleep(2 * time.Minute)
			s.Stop()
			s.UpdateService("web", moveCheck)
			ruleComesFirst(s)
		})
	})
}

func TestRulesForAPortThatAnAdoptedNLBNoLongerHasAreClosed(t *testing.T) {
	t.Parallel()
	onRecorded(t, awssim.Options{}, []string{"lbc-plain"}, func(r replay) {
		r.adopt()
		before := r.nodeRules(r.VPC.NodeGroup)
		check := r.watch("lbc-plain")
		r.edit("lbc-plain", port(53, v1.ProtocolUDP))
		r.Sleep(patience)
		r.equal("a rule for UDP", slices.Contains(r.nodeRules(r.VPC.NodeGroup), "udp 30000-32767"), true)
		r.edit("lbc-plain", func(s *v1.Service) { s.Spec.Ports = s.Spec.Ports[:len(s.Spec.Ports)-1] })
		r.Sleep(patience)
		r.equal("rules", r.nodeRules(r.VPC.NodeGroup), before)
		check()
	})
}

func TestAPeersRulesAreSeenJustAfterOurOwnWriteToTheNodes(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		recorded := peers.NewSite(s.T, s.AWS, s.VPC, s.Kube, "a", "b", "c")
		s.add("web", nil)
		s.awaitReady("web")
		recorded.Load("ccm-plain")
		s.AWS.ResetCalls()
		s.edit("ccm-plain", annotated(aws+"type", "external"), annotated(keys.Adopt, "true"))
		s.AwaitCondition(moment, "ccm-plain", keys.LoadBalancerReady, metav1.ConditionTrue)
		s.equal("writes to EC2", len(s.AWS.Calls().To(awssim.EC2).Writes()), 0)
	})
}
