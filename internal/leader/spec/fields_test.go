package spec

import (
	"reflect"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
)

// judgement says what an edit of one field does to a Service of our class.
type judgement struct {
	edit func(*v1.ServiceSpec)
	// warning is part of the Warning that the edit gets.
	warning string
	// irrelevant says why the field does not bear on a load balancer. With neither, the edit is honoured.
	irrelevant string
}

const insideTheCluster = "it steers traffic only once that has reached a node"

var judgements = map[string]judgement{
	"ServiceSpec.Ports":                    {edit: func(s *v1.ServiceSpec) { s.Ports = s.Ports[:1] }},
	"ServiceSpec.Type":                     {edit: func(s *v1.ServiceSpec) { s.Type = v1.ServiceTypeNodePort }},
	"ServiceSpec.SessionAffinity":          {edit: func(s *v1.ServiceSpec) { s.SessionAffinity = v1.ServiceAffinityClientIP }},
	"ServiceSpec.LoadBalancerSourceRanges": {edit: func(s *v1.ServiceSpec) { s.LoadBalancerSourceRanges = []string{"10.0.0.0/8"} }},
	"ServiceSpec.ExternalTrafficPolicy":    {edit: func(s *v1.ServiceSpec) { s.ExternalTrafficPolicy = v1.ServiceExternalTrafficPolicyLocal }},
	"ServiceSpec.HealthCheckNodePort":      {edit: func(s *v1.ServiceSpec) { s.HealthCheckNodePort = 31000 }},
	"ServiceSpec.IPFamilies":               {edit: func(s *v1.ServiceSpec) { s.IPFamilies = append(s.IPFamilies, v1.IPv6Protocol) }},
	"ServiceSpec.LoadBalancerClass":        {edit: func(s *v1.ServiceSpec) { s.LoadBalancerClass = new("service.k8s.aws/nlb") }},
	"ServicePort.Name":                     {edit: func(s *v1.ServiceSpec) { s.Ports[0].Name = "web" }},
	"ServicePort.Protocol": {edit: func(s *v1.ServiceSpec) {
		s.Ports[0].Port, s.Ports[0].NodePort, s.Ports[0].Protocol = 443, 30443, v1.ProtocolUDP
	}},
	"ServicePort.Port":       {edit: func(s *v1.ServiceSpec) { s.Ports[0].Port = 81 }},
	"ServicePort.NodePort":   {edit: func(s *v1.ServiceSpec) { s.Ports[0].NodePort = 30081 }},
	"ServicePort.TargetPort": {edit: func(s *v1.ServiceSpec) { s.Ports[0].TargetPort = intstr.FromInt32(8080) }},

	"ServiceSpec.LoadBalancerIP": {edit: func(s *v1.ServiceSpec) { s.LoadBalancerIP = "198.51.100.7" }, warning: "eip-allocations"},
	"ServiceSpec.ExternalIPs":    {edit: func(s *v1.ServiceSpec) { s.ExternalIPs = []string{"198.51.100.7"} }, warning: "spec.externalIPs"},
	"ServiceSpec.SessionAffinityConfig": {warning: "timeoutSeconds is 60", edit: func(s *v1.ServiceSpec) {
		s.SessionAffinityConfig = &v1.SessionAffinityConfig{ClientIP: &v1.ClientIPConfig{TimeoutSeconds: new(int32(60))}}
	}},

	"ServiceSpec.Selector":                      {edit: func(s *v1.ServiceSpec) { s.Selector = map[string]string{"app": "web"} }, irrelevant: "EndpointSlices show its effect"},
	"ServiceSpec.PublishNotReadyAddresses":      {edit: func(s *v1.ServiceSpec) { s.PublishNotReadyAddresses = true }, irrelevant: "EndpointSlices show its effect"},
	"ServiceSpec.IPFamilyPolicy":                {edit: func(s *v1.ServiceSpec) { s.IPFamilyPolicy = new(v1.IPFamilyPolicyPreferDualStack) }, irrelevant: "ipFamilies shows its effect"},
	"ServiceSpec.AllocateLoadBalancerNodePorts": {edit: func(s *v1.ServiceSpec) { s.AllocateLoadBalancerNodePorts = new(false) }, irrelevant: "nodePort shows its effect"},
	"ServiceSpec.ExternalName":                  {edit: func(s *v1.ServiceSpec) { s.ExternalName = "a.example" }, irrelevant: "it is for another type of Service"},
	"ServiceSpec.ClusterIP":                     {edit: func(s *v1.ServiceSpec) { s.ClusterIP = "10.96.0.7" }, irrelevant: insideTheCluster},
	"ServiceSpec.ClusterIPs":                    {edit: func(s *v1.ServiceSpec) { s.ClusterIPs = []string{"10.96.0.7"} }, irrelevant: insideTheCluster},
	"ServiceSpec.InternalTrafficPolicy":         {edit: func(s *v1.ServiceSpec) { s.InternalTrafficPolicy = new(v1.ServiceInternalTrafficPolicyLocal) }, irrelevant: insideTheCluster},
	"ServiceSpec.TrafficDistribution":           {edit: func(s *v1.ServiceSpec) { s.TrafficDistribution = new(v1.ServiceTrafficDistributionPreferSameZone) }, irrelevant: insideTheCluster},
	"ServicePort.AppProtocol":                   {edit: func(s *v1.ServiceSpec) { s.Ports[0].AppProtocol = new("kubernetes.io/h2c") }, irrelevant: "an NLB passes on the bytes of any protocol"},
}

func TestEveryFieldOfAServiceIsJudged(t *testing.T) {
	for _, kind := range []reflect.Type{reflect.TypeFor[v1.ServiceSpec](), reflect.TypeFor[v1.ServicePort]()} {
		for _, field := range reflect.VisibleFields(kind) {
			name := kind.Name() + "." + field.Name
			t.Run(name, func(t *testing.T) {
				j, judged := judgements[name]
				if !judged {
					t.Fatal("Kubernetes has a new field: honour it or warn of it, or say in judgements why it does not bear on a load balancer")
				}
				service := web()
				j.edit(&service.Spec)
				got := Parse(service, Options{})
				switch same := reflect.DeepEqual(got, Parse(web(), Options{})); {
				case j.warning != "":
					wantWarning(t, got, ReasonIgnored, j.warning)
				case j.irrelevant != "" && !same:
					t.Errorf("it has an effect, though %s", j.irrelevant)
				case j.irrelevant == "" && (same || got.Refused != nil || len(got.Warnings) > 0):
					t.Errorf("it is not honoured: %+v", got)
				}
			})
		}
	}
}

func edited(service *v1.Service, edits ...func(*v1.Service)) *v1.Service {
	for _, edit := range edits {
		edit(service)
	}
	return service
}

func ofClass(class string) func(*v1.Service) {
	return func(s *v1.Service) { s.Spec.LoadBalancerClass = &class }
}

func noClass(s *v1.Service) { s.Spec.LoadBalancerClass = nil }

func overUDP(s *v1.Service) { s.Spec.Ports[0].Protocol = v1.ProtocolUDP }

func withHostname(hostname string) func(*v1.Service) {
	return func(s *v1.Service) { s.Status.LoadBalancer.Ingress = []v1.LoadBalancerIngress{{Hostname: hostname}} }
}

func TestWishesThatWouldBeDroppedAreAnswered(t *testing.T) {
	sticky := func(s *v1.Service) { s.Spec.SessionAffinity = v1.ServiceAffinityClientIP }
	local := func(s *v1.Service) {
		s.Spec.ExternalTrafficPolicy, s.Spec.HealthCheckNodePort = v1.ServiceExternalTrafficPolicyLocal, 31000
	}
	for name, c := range map[string]struct {
		service      *v1.Service
		options      Options
		reason, text string // both empty for no Warning
	}{
		"a class in capitals":   {service: edited(web(), ofClass("dualstack-agent.io/NLB")), reason: "UnknownClass", text: keys.LoadBalancerClass},
		"a misspelt class":      {service: edited(web(), ofClass("dualstack-agnet.io/nlb")), reason: "UnknownClass", text: keys.LoadBalancerClass},
		"a class that we lack":  {service: edited(web(keys.TargetGroups, "http=a"), ofClass("dualstack-agent.io/alb")), reason: "UnknownClass", text: "alb"},
		"another's class":       {service: edited(web(), ofClass("eks.amazonaws.com/nlb"))},
		"an address when bound": {service: edited(web(keys.TargetGroups, "http=a"), func(s *v1.Service) { s.Spec.LoadBalancerIP = "10.0.0.7" }), reason: ReasonIgnored, text: "spec.loadBalancerIP"},
		"affinity when bound":   {service: edited(web(keys.TargetGroups, "http=a"), sticky), reason: ReasonIgnored, text: "stickiness.enabled=true"},
		"with stickiness":       {service: edited(web(keys.TargetGroups, "http=a", "…-target-group-attributes.http", "stickiness.enabled=true"), sticky)},

		"a check of a pod's port":     {service: web("…-healthcheck-port", "15021"), reason: "HealthCheckUnanswered", text: "15021"},
		"a check of a Service's port": {service: web("…-healthcheck-port", "443"), reason: "HealthCheckUnanswered", text: "30443"},
		"a check of a UDP node port":  {service: edited(web("…-healthcheck-port", "http"), overUDP), reason: "HealthCheckUnanswered", text: "30080"},
		"a check of a node port":      {service: web("…-healthcheck-port", "30443")},
		"a check of the traffic port": {service: web("…-healthcheck-port", "traffic-port")},
		"a check of the Local port":   {service: edited(web("…-healthcheck-port", "31000"), local)},
		"UDP":                         {service: edited(web(), overUDP), reason: "HealthCheckUnanswered", text: "k3s"},
		"UDP, with 10256 named":       {service: edited(web("…-healthcheck-port", "10256"), overUDP)},
		"UDP, Local":                  {service: edited(web(), overUDP, local)},

		"the CCM's type":           {service: web("…-type", "NLB"), reason: "InternalByDefault", text: "internet-facing"},
		"the CCM's Service":        {service: edited(web(), noClass), options: Options{ClaimUnclassed: true}, reason: "InternalByDefault", text: "internet-facing"},
		"the LBC's type":           {service: web("…-type", "external")},
		"the CCM's type, internal": {service: web("…-type", "nlb", "…-internal", "true")},
		"the CCM's default":        {service: web("…-type", "nlb"), options: Options{DefaultScheme: nlb.InternetFacing}},
		"once the NLB exists":      {service: edited(web("…-type", "nlb"), withHostname("na-shop-web-0123456789-0a.elb.eu-west-1.amazonaws.com"))},
	} {
		t.Run(name, func(t *testing.T) {
			got := Parse(c.service, c.options)
			if c.reason != "" {
				wantWarning(t, got, c.reason, "Service shop/web", c.text)
			} else if got.Refused != nil || len(got.Warnings) > 0 {
				t.Errorf("refusal %v, warnings %v", got.Refused, got.Warnings)
			}
		})
	}
}

func TestOnlyAStatusOfOurOwnIsClaimed(t *testing.T) {
	const classic, renamed = "a01-123.eu-west-1.elb.amazonaws.com", "first-0a.elb.eu-west-1.amazonaws.com"
	refused := func(s *v1.Service) {
		s.Status.Conditions = []metav1.Condition{{Type: keys.LoadBalancerReady, Status: metav1.ConditionFalse}}
	}
	held := func(s *v1.Service) { s.Finalizers = []string{keys.Finalizer} }
	for name, c := range map[string]struct {
		service *v1.Service
		want    bool
	}{
		"a Classic load balancer":        {edited(web(), withHostname(classic)), false},
		"one that was refused before":    {edited(web(), withHostname(classic), refused, held), false},
		"another's NLB":                  {edited(web(), withHostname(renamed), refused), false},
		"an address":                     {edited(web(), func(s *v1.Service) { s.Status.LoadBalancer.Ingress = []v1.LoadBalancerIngress{{IP: "10.0.0.7"}} }), false},
		"the NLB of another Service":     {edited(web(), withHostname("na-shop-api-0123456789-0a.elb.eu-west-1.amazonaws.com")), false},
		"ours":                           {edited(web(), withHostname("na-shop-web-0123456789-0a.elb.eu-west-1.amazonaws.com")), true},
		"ours, by the name that it gave": {edited(web("…-name", "First"), withHostname(renamed)), true},
		"ours, with a refused new name":  {edited(web("…-name", "second"), withHostname(renamed), refused, held), true},
		"our accelerator":                {edited(web(keys.AcceleratorDNSName, "a1.awsglobalaccelerator.com"), withHostname("a1.awsglobalaccelerator.com")), true},
	} {
		if got := Parse(edited(c.service, noClass), Options{ClaimUnclassed: true}); got.Provisions != c.want {
			t.Errorf("%s: Provisions is %t", name, got.Provisions)
		}
	}
}
