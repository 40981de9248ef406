package peers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// Capture returns the file from which [Site.Load] makes a Service again. It picks the Service's own from the bindings.
func (s *Site) Capture(name string, bindings []unstructured.Unstructured) []byte {
	s.t.Helper()
	service, err := s.kube.CoreV1().Services(Namespace).Get(s.t.Context(), name, metav1.GetOptions{})
	s.must(err)
	lb := s.LoadBalancer(service)
	ids := maps.Clone(s.ids)
	ids["service/hostname"], ids["service/ccm-name"] = lb.DNSName, ccmName(service)

	service.ManagedFields, service.ResourceVersion, service.CreationTimestamp = nil, "", metav1.Time{}
	service.Spec.ClusterIP, service.Spec.ClusterIPs = "", nil
	r := Recording{Service: service, Pods: s.capturePods(service)}
	for _, binding := range bindings {
		if owner, _, _ := unstructured.NestedString(binding.Object, "spec", "serviceRef", "name"); owner == name {
			binding := binding.DeepCopy()
			for _, field := range []string{"managedFields", "resourceVersion", "creationTimestamp", "uid"} {
				unstructured.RemoveNestedField(binding.Object, "metadata", field)
			}
			r.Bindings = append(r.Bindings, binding)
		}
	}

	// The simulator's types have no JSON tags that would leave out what is empty.
	document := asJSON(s, r).(map[string]any)
	document["aws"] = withoutEmpty(asJSON(s, s.captureResources(lb, ids)))
	text, err := yaml.Marshal(document)
	s.must(err)

	// One ID may hold another, so the longer is tried first. A group's placeholder holds its name as it is.
	var pairs []string
	for _, name := range slices.SortedFunc(maps.Keys(ids), func(a, b string) int { return cmp.Compare(len(ids[b]), len(ids[a])) }) {
		if name == "cluster/name" {
			pairs = append(pairs, "/cluster/"+ids[name], "/cluster/${"+name+"}", "cluster: "+ids[name], "cluster: ${"+name+"}")
		} else {
			pairs = append(pairs, ids[name], "${"+name+"}")
		}
	}
	return []byte(strings.NewReplacer(pairs...).Replace(string(text)))
}

// LoadBalancer returns the one that a Service's status names.
func (s *Site) LoadBalancer(service *corev1.Service) awssim.LoadBalancer {
	s.t.Helper()
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		if lb, found := s.aws.LoadBalancer(ingress.Hostname); found {
			return lb
		}
	}
	s.t.Fatalf("the status of %s names no load balancer that exists: %+v", service.Name, service.Status)
	return awssim.LoadBalancer{}
}

// captureResources leaves out what AWS chose, and adds to ids what it calls by a placeholder.
func (s *Site) captureResources(lb awssim.LoadBalancer, ids map[string]string) (r Resources) {
	ports := map[int32]bool{}
	for _, g := range s.aws.TargetGroups() {
		if g.LoadBalancer != lb.ARN {
			continue
		}
		ids["target-group/"+g.Name] = g.ARN
		targets := s.aws.Targets(g.ARN)
		for _, t := range targets {
			ports[t.Port] = true
		}
		if port, err := strconv.ParseInt(g.HealthCheck.Port, 10, 32); err == nil {
			ports[int32(port)] = true
		}
		g.ARN, g.VPC, g.LoadBalancer, g.Attributes = "", "", "", g.ChangedAttributes()
		r.TargetGroups = append(r.TargetGroups, TargetGroup{g, targets})
	}
	for _, id := range lb.SecurityGroups {
		g := s.aws.SecurityGroup(id)
		ids["security-group/"+g.Name] = id
		g.ID, g.VPC, g.Rules = "", "", inOrder(g.Ingress())
		r.SecurityGroups = append(r.SecurityGroups, g)
	}
	r.NodeRules = inOrder(nodeRulesOf(lb, ports, s.aws.SecurityGroup(s.vpc.NodeGroup).Ingress()))

	for n, z := range lb.Zones {
		z.Mapping.SubnetId = nil
		lb.Zones[n] = awssim.Zone{Subnet: z.Subnet, Mapping: z.Mapping}
	}
	for n := range lb.Listeners {
		l := &lb.Listeners[n]
		l.ARN, l.LoadBalancer, l.Attributes = "", "", l.ChangedAttributes()
	}
	lb.ARN, lb.DNSName, lb.VPC, lb.Active, lb.Attributes = "", "", "", false, lb.ChangedAttributes()
	r.LoadBalancer = lb
	return r
}

// nodeRulesOf picks the rules that a controller would have made for this load balancer alone, though perhaps on fewer ports.
func nodeRulesOf(lb awssim.LoadBalancer, ports map[int32]bool, all []awssim.SecurityRule) []awssim.SecurityRule {
	namesIt := func(r awssim.SecurityRule) bool { return strings.HasSuffix(r.Description, "="+lb.Name) }
	clients := map[netip.Prefix]bool{}
	for _, r := range all {
		clients[r.CIDR] = clients[r.CIDR] || namesIt(r) && strings.Contains(r.Description, "/client=")
	}
	return slices.DeleteFunc(all, func(r awssim.SecurityRule) bool {
		switch {
		case r.Group != "":
			return !slices.Contains(lb.SecurityGroups, r.Group)
		case strings.HasSuffix(r.Description, "/nlb/mtu"):
			return !clients[r.CIDR]
		case strings.HasSuffix(r.Description, "=shared"):
			return len(lb.SecurityGroups) > 0 || !slices.ContainsFunc(slices.Collect(maps.Keys(ports)), func(p int32) bool { return r.From <= p && p <= r.To })
		default:
			return !namesIt(r)
		}
	})
}

// inOrder drops the rules' IDs and sorts them, so that it does not matter which was made first.
func inOrder(rules []awssim.SecurityRule) []awssim.SecurityRule {
	for n := range rules {
		rules[n].ID = ""
	}
	slices.SortFunc(rules, func(a, b awssim.SecurityRule) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return rules
}

func asJSON(s *Site, value any) (generic any) {
	s.t.Helper()
	text, err := json.Marshal(value)
	s.must(err)
	s.must(json.Unmarshal(text, &generic))
	return generic
}

// withoutEmpty removes the zero values from decoded JSON. It returns nil if nothing is left.
func withoutEmpty(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key := range v {
			if v[key] = withoutEmpty(v[key]); v[key] == nil {
				delete(v, key)
			}
		}
		if len(v) == 0 {
			return nil
		}
	case []any:
		for n := range v {
			v[n] = withoutEmpty(v[n])
		}
		if len(v) == 0 {
			return nil
		}
	default:
		if v == "" || v == false || v == 0.0 {
			return nil
		}
	}
	return value
}
