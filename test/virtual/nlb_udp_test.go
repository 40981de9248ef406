package virtual_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

func withoutLastPort(s *v1.Service) { s.Spec.Ports = s.Spec.Ports[:len(s.Spec.Ports)-1] }

func TestUDPJoinsATCPPortOfAnIPv4NLBWithoutFailingIt(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.provision(nil, ipv4Only, virtual.Local)
		defer s.startStream(s.flow(awssim.IPv4, 80)).stop()
		s.update(port(80, v1.ProtocolUDP))
		s.reaches(s.udpFlow(awssim.IPv4, 80))
		s.update(withoutLastPort)
		s.equal("protocol", string(s.listener(80).Protocol), "TCP")
		s.equal("warnings", s.Warnings("web"), []string(nil))
	})
}

func TestUDPJoinsATCPPortOfADualStackNLB(t *testing.T) {
	t.Parallel()
	for _, family := range []string{"", "both"} {
		t.Run("target-ip-family="+family, func(t *testing.T) {
			run(t, func(s site) {
				s.provision(annotations{}, withAnnotations(annotations{keys.TargetIPFamily: family}), port(22, v1.ProtocolTCP))
				defer s.startStream(s.flow(awssim.IPv4, 22), s.flow(awssim.IPv6, 22)).stop()
				tcp, old := []awssim.Flow{s.flow(awssim.IPv4, 80), s.flow(awssim.IPv6, 80)}, s.listener(80).ARN
				var failedAfter []string
				s.AWS.After(func(c awssim.Call) {
					if c.IsWrite() && slices.ContainsFunc(tcp, func(f awssim.Flow) bool { return s.AWS.Reach(f) != nil }) {
						failedAfter = append(failedAfter, c.Action+" "+c.Params.Get("ListenerArn"))
					}
				})

				s.update(withAnnotations(annotations{keys.TargetIPFamily: ""}), port(80, v1.ProtocolUDP))
				s.reaches(s.udpFlow(awssim.IPv4, 80), s.udpFlow(awssim.IPv6, 80))
				s.warned("web", "PortInterrupted", "port 80", "open connections")
				s.update(withoutLastPort)
				s.equal("protocol", string(s.listener(80).Protocol), "TCP")
				s.equal("writes after which TCP failed", failedAfter, []string{"DeleteListener " + old})
			})
		})
	}
}

func TestUDPJoinsAPortOfIPv6TargetsAsTheNLBTurnsIPv4(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.provision(annotations{keys.TargetIPFamily: "ipv6"})
		s.update(withAnnotations(annotations{keys.TargetIPFamily: "", aws + "ip-address-type": "ipv4"}), port(80, v1.ProtocolUDP))
		s.reaches(s.flow(awssim.IPv4, 80), s.udpFlow(awssim.IPv4, 80))
		s.warned("web", "PortInterrupted", "port 80")
	})
}

// The API server gives TCP and UDP one node port only when a Service is created with both.
func TestUDPWithANodePortOfItsOwnGetsTheCommandThatJoinsThem(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.provision(nil, ipv4Only)
		defer s.startStream(s.flow(awssim.IPv4, 80)).stop()
		s.UpdateService("web", func(service *v1.Service) {
			service.Spec.Ports = append(service.Spec.Ports, v1.ServicePort{Name: "quic", Port: 80, Protocol: v1.ProtocolUDP})
		})
		s.awaitNotReady("web", "node ports")
		message := s.Condition("web", keys.LoadBalancerReady).Message
		command := regexp.MustCompile(`kubectl -n default patch service web --type json -p '(.*)'`).FindStringSubmatch(message)
		if command == nil {
			s.T.Fatalf("no command in %q", message)
		}
		s.must(s.Kube.CoreV1().Services(virtual.Namespace).Patch(s.T.Context(), "web", types.JSONPatchType, []byte(command[1]), metav1.PatchOptions{}))
		s.awaitReady("web")
		s.reaches(s.udpFlow(awssim.IPv4, 80))
	})
}

func TestHairpinAdviceCanBeFollowedBesideUDP(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.provision(nil, ipv4Only, func(service *v1.Service) { service.Spec.Ports[0].NodePort = 30080 }, port(80, v1.ProtocolUDP), port(22, v1.ProtocolTCP))
		const off = attributes.PreserveClientIP + "=false"
		if want := fmt.Sprintf("%s in %starget-group-attributes.<port>", off, aws); !strings.Contains(s.notes(), want) {
			s.T.Errorf("got %q, want it to say %q", s.notes(), want)
		}

		s.update(withAnnotations(annotations{aws + "target-group-attributes.22": off}))
		s.Sleep(time.Minute)
		if !strings.Contains(s.notes(), "On port 80, a connection from a node hangs") || strings.Contains(s.notes(), off) {
			s.T.Errorf("got %q, want the hairpin on port 80 without the advice that AWS refuses for UDP", s.notes())
		}
	})
}
