package virtual_test

import (
	"fmt"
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

const attributesKey = keys.AWSPrefix + "target-group-attributes"

func (s site) expectAttribute(limit time.Duration, key, want string) {
	s.T.Helper()
	s.Await(limit, func() error {
		if got := s.AWS.TargetGroup("web").Attributes[key]; got != want {
			return fmt.Errorf("%s is %q, want %q", key, got, want)
		}
		return nil
	})
}

func TestBoundAttributesAreSetRepairedAndGivenBack(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		arn := s.addGroup("web").ARN
		s.AWS.SetAttributes(arn, awssim.Attributes{attributes.DeregistrationDelay: "45", attributes.StickinessEnabled: "true"})
		s.serve(annotated(attributesKey, "proxy_protocol_v2.enabled = True,\nderegistration_delay.timeout_seconds=30"))
		if first := s.AWS.Calls().Writes()[0]; first.Action != "ModifyTargetGroupAttributes" {
			t.Errorf("%s came before the attributes", first)
		}
		s.expectAttribute(0, attributes.DeregistrationDelay, "30")

		s.AWS.SetAttributes(arn, awssim.Attributes{attributes.ProxyProtocol: "false"})
		s.expectAttribute(time.Minute, attributes.ProxyProtocol, "true")

		s.Start()
		s.Annotate("web", attributesKey, "proxy_protocol_v2.enabled=true")
		s.expectAttribute(time.Second, attributes.DeregistrationDelay, "45")
		s.DeleteService("web")
		s.AwaitGone(time.Minute, "web")
		s.expectAttribute(0, attributes.ProxyProtocol, "false")
		s.expectAttribute(0, attributes.StickinessEnabled, "true")
	})
}

func TestAContestedAttributeIsLeftAloneForAnHour(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.serve(annotated(attributesKey, "proxy_protocol_v2.enabled=true,deregistration_delay.timeout_seconds=30"))
		arn := s.AWS.TargetGroup("web").ARN
		for range 3 {
			s.expectAttribute(time.Minute+time.Second, attributes.ProxyProtocol, "true")
			s.AWS.SetAttributes(arn, awssim.Attributes{attributes.ProxyProtocol: "false"})
		}
		s.Sleep(50 * time.Minute)
		s.expectAttribute(0, attributes.ProxyProtocol, "false")
		s.expectWarningAmong("SettingContested", attributes.ProxyProtocol)

		s.AWS.SetAttributes(arn, awssim.Attributes{attributes.DeregistrationDelay: "1"})
		s.AddNode("d")
		s.expect(moment, "web", "a b c d")
		s.expectAttribute(time.Minute+time.Second, attributes.DeregistrationDelay, "30")
		s.expectAttribute(13*time.Minute, attributes.ProxyProtocol, "true")
	})
}

func TestAnUnknownAttributeGetsAWSsAnswer(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.bind("web", []string{"web"}, annotated(attributesKey, "some_new.key=1"))
		s.Start()
		s.AwaitCondition(time.Second, "web", keys.TargetsSynced, metav1.ConditionFalse, "RefusedByAWS", "some_new.key")
		s.expectAfter(5*time.Minute, "web", "a b c")
		s.expectWarning("web", "some_new.key")
		s.Annotate("web", attributesKey, "")
		s.awaitSynced("web")
	})
}

func TestAHealthCheckThatDoesNotFitIsWarnedOf(t *testing.T) {
	t.Parallel()
	http := func(port string) awssim.HealthCheck {
		return awssim.HealthCheck{Protocol: elbtypes.ProtocolEnumHttp, Port: port, Path: "/healthz"}
	}
	for name, tc := range map[string]struct {
		check          awssim.HealthCheck
		local, proxied bool
		want           string
	}{
		"Cluster, TCP":            {},
		"Cluster, kube-proxy":     {check: http("10256")},
		"Local, its own port":     {check: http("30001"), local: true},
		"proxied, TCP":            {proxied: true},
		"proxied, kube-proxy":     {check: http("10256"), proxied: true, want: "cannot parse"},
		"Local, kube-proxy":       {check: http("10256"), local: true, want: "HTTP /healthz on port 30001"},
		"Local, TCP":              {local: true, want: "only after it has exited"},
		"Local and proxied, TCP":  {local: true, proxied: true, want: "the application serves"},
		"a port that is not ours": {check: http("8080"), want: "port 8080"},
	} {
		t.Run(name, func(t *testing.T) {
			onSite(t, func(s site) {
				s.VPC.AddBindableGroup(virtual.Namespace, awssim.TargetGroup{Name: "web", HealthCheck: tc.check})
				s.serve(func(svc *v1.Service) {
					if svc.Spec.Type = v1.ServiceTypeLoadBalancer; tc.local {
						virtual.Local(svc)
					}
				}, annotated(attributesKey, fmt.Sprint("proxy_protocol_v2.enabled=", tc.proxied)))
				if s.Sleep(10 * time.Minute); tc.want != "" {
					s.expectWarning("web", "HealthCheckMismatch", tc.want)
				} else if got := s.otherWarnings("web"); len(got) > 0 {
					t.Error(got)
				}
			})
		})
	}
}
