package peers

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// Load makes a recorded Service again, with its pods and all that it has in AWS, and returns it with this
// site's IDs. It is for the caller to store the Bindings, which [kubernetes.Interface] cannot. The
// load balancer is active at once, and its targets serve after the simulator's Timing.Registration.
//
// The replacements are pairs of old and new text, such as a name or a node port, that are applied to the file first.
func (s *Site) Load(name string, replacements ...string) Recording {
	s.t.Helper()
	file, err := recordings.ReadFile("recordings/" + name + ".yaml")
	s.must(err)
	text := strings.NewReplacer(replacements...).Replace(string(file))
	var r Recording
	s.must(yaml.UnmarshalStrict([]byte(text), &r))

	for _, g := range r.AWS.SecurityGroups {
		s.addSecurityGroup(expand(s, g))
	}
	status := r.Service.Status
	r.Service.Status, r.Service.CreationTimestamp = corev1.ServiceStatus{}, metav1.Now()
	services := s.kube.CoreV1().Services(Namespace)
	r.Service, err = services.Create(s.t.Context(), expand(s, r.Service), metav1.CreateOptions{})
	s.must(err)
	s.ids["service/ccm-name"] = ccmName(r.Service) // a real API server chooses the UID

	for _, pod := range r.Pods {
		s.AddPod(r.Service, pod)
	}
	s.SyncPods(r.Service)
	r.AWS = s.loadResources(r.AWS)
	r.Service.Status, r.Bindings = expand(s, status), expand(s, r.Bindings)
	r.Service, err = services.UpdateStatus(s.t.Context(), r.Service, metav1.UpdateOptions{})
	s.must(err)
	return r
}

func (s *Site) loadResources(r Resources) Resources {
	s.t.Helper()
	for n, g := range r.TargetGroups {
		g = expand(s, g)
		g.VPC = s.vpc.VPC
		g.TargetGroup = s.aws.AddTargetGroup(g.TargetGroup)
		if len(g.Targets) > 0 {
			s.aws.Register(g.ARN, g.Targets...)
		}
		s.ids["target-group/"+g.Name], r.TargetGroups[n] = g.ARN, g
	}
	r.LoadBalancer = s.aws.AddLoadBalancer(expand(s, r.LoadBalancer))
	s.ids["service/hostname"] = r.LoadBalancer.DNSName

	r.SecurityGroups = nil
	for _, id := range r.LoadBalancer.SecurityGroups {
		r.SecurityGroups = append(r.SecurityGroups, s.aws.SecurityGroup(id))
	}
	r.NodeRules = expand(s, r.NodeRules)
	for _, rule := range r.NodeRules {
		if !slices.ContainsFunc(s.aws.SecurityGroup(s.vpc.NodeGroup).Rules, func(other awssim.SecurityRule) bool { return other.Permission == rule.Permission }) {
			s.aws.AddRule(s.vpc.NodeGroup, rule)
		}
	}
	return r
}

// expand returns a copy of value with its placeholders filled in.
func expand[V any](s *Site, value V) (expanded V) {
	s.t.Helper()
	text, err := json.Marshal(value)
	s.must(err)
	s.must(json.Unmarshal([]byte(s.Expand(string(text))), &expanded))
	return expanded
}
