package peers

import (
	"encoding/json"
	"fmt"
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
func (s *Site) Load(name string) Recording {
	s.t.Helper()
	r := s.read(name)
	s.addSecurityGroups(r.AWS)
	status := r.Service.Status
	r.Service.Status, r.Service.CreationTimestamp = corev1.ServiceStatus{}, metav1.Now()
	services := s.kube.CoreV1().Services(Namespace)
	created, err := services.Create(s.t.Context(), expand(s, r.Service), metav1.CreateOptions{})
	s.must(err)
	r.Service = created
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

// LoadFor makes what a recorded Service of one port has in AWS, but for its targets, as if that
// had the name and the node ports of another. The result shares nothing with other Services.
func LoadFor(t T, aws *awssim.Sim, vpc *awssim.Cluster, name string, service *corev1.Service) Recording {
	t.Helper()
	s := newSite(t, aws, vpc)
	was, is := s.read(name).Service.Spec, service.Spec
	replacements := []string{name, service.Name, "k8s-default-", "k8s-" + service.Name + "-", "k8s-traffic-", "k8s-traffic-" + service.Name + "-"}
	for old, port := range map[int32]int32{was.Ports[0].NodePort: is.Ports[0].NodePort, was.HealthCheckNodePort: is.HealthCheckNodePort} {
		if old != 0 {
			replacements = append(replacements, fmt.Sprint(old), fmt.Sprint(port))
		}
	}
	r := s.read(name, replacements...)
	s.ids["service/ccm-name"] = "a" + service.Name
	for n := range r.AWS.TargetGroups {
		r.AWS.TargetGroups[n].Targets = nil
	}
	for n := range r.AWS.NodeRules {
		if rule := &r.AWS.NodeRules[n]; rule.Group != "" { // The LBC's rule spanned the ports of all its Services.
			rule.From, rule.To = is.Ports[0].NodePort, max(is.Ports[0].NodePort, is.HealthCheckNodePort)
		}
	}
	s.addSecurityGroups(r.AWS)
	r.AWS = s.loadResources(r.AWS)
	r.Service, r.Bindings = expand(s, r.Service), expand(s, r.Bindings)
	return r
}

// read takes pairs of old and new text to apply to the file.
func (s *Site) read(name string, replacements ...string) (r Recording) {
	s.t.Helper()
	file, err := recordings.ReadFile("recordings/" + name + ".yaml")
	s.must(err)
	s.must(yaml.UnmarshalStrict([]byte(strings.NewReplacer(replacements...).Replace(string(file))), &r))
	return r
}

func (s *Site) addSecurityGroups(r Resources) {
	s.t.Helper()
	for _, g := range r.SecurityGroups {
		s.addSecurityGroup(expand(s, g))
	}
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
