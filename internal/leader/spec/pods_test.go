package spec

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

func TestTargetKeysThatDoNotApplyAreWarnedOf(t *testing.T) {
	for ignored, annotations := range map[string][]string{
		keys.RegisterPods:    {keys.RegisterPods, "started"},
		keys.TargetNodes:     {keys.TargetType, "pod-ip", keys.TargetNodes, "endpoints"},
		"target-node-labels": {"…-nlb-target-type", "ip", "…-target-node-labels", "pool=edge"},
		"nlb-target-type":    {keys.TargetType, "pod-ip", "…-nlb-target-type", "instance"},
		"by its own type":    {keys.TargetGroups, "http=web", keys.TargetType, "node-ip"},
		"to others":          {keys.TargetGroups, "http=web", keys.TargetType, "pod-ip", keys.ManageTargets, "false"},
	} {
		t.Run(ignored, func(t *testing.T) { wantWarning(t, Parse(web(annotations...), Options{}), ReasonIgnored, ignored) })
	}
}

func TestPodTargetsThatAreRefused(t *testing.T) {
	pods := func(more ...string) *v1.Service { return web(append(more, keys.TargetType, "pod-ip")...) }
	for cause, service := range map[string]*v1.Service{
		"keep one of the two": web("…-nlb-target-type", "ip", keys.TargetType, "node-ip"),
		"somebody else fills": web(keys.ManageTargets, "false"),
		"true or false":       web(keys.TargetGroups, "http=web", keys.ManageTargets, "never"),
		"give the number":     edited(pods("…-healthcheck-port", "http"), func(s *v1.Service) { s.Spec.Ports[0].TargetPort = intstr.FromString("web") }),
		"give both one targetPort": edited(pods(), func(s *v1.Service) {
			s.Spec.Ports[0] = v1.ServicePort{Name: "quic", Port: 443, Protocol: v1.ProtocolUDP, TargetPort: intstr.FromInt32(8443)}
		}),
	} {
		t.Run(cause, func(t *testing.T) { wantRefusal(t, Parse(service, Options{}), cause) })
	}
}

func TestOnlyTheAgentsOwnKeyPutsPodsInABoundGroup(t *testing.T) {
	for pair, want := range map[string]bool{"…-nlb-target-type ip": false, "…-type nlb-ip": false, keys.TargetType + " Pod-IP": true} {
		got := Parse(web(append(strings.Fields(pair), keys.TargetGroups, "http=web")...), Options{})
		if got.Refused != nil || got.PodTargets != want {
			t.Errorf("%s: pod targets: %t, refused: %v", pair, got.PodTargets, got.Refused)
		}
	}
}
