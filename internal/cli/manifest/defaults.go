package manifest

import (
	"cmp"
	"encoding/json"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// firstNodePort is the start of Kubernetes' default range.
const firstNodePort = 30000

// Complete gives a Service from a file what the API server would, as far as the
// agent reads it. live is the Service that it would replace, or nil, and families
// are the cluster's. It reports whether it made up a node port.
func Complete(service, live *v1.Service, families []v1.IPFamily) (madeUp bool) {
	s := &service.Spec
	s.Type = cmp.Or(s.Type, v1.ServiceTypeClusterIP)
	for i := range s.Ports {
		s.Ports[i].Protocol = cmp.Or(s.Ports[i].Protocol, v1.ProtocolTCP)
	}
	if live != nil {
		inherit(service, live)
	}
	completeFamilies(s, families)
	if s.Type != v1.ServiceTypeNodePort && s.Type != v1.ServiceTypeLoadBalancer {
		return false
	}

	next := int32(firstNodePort - 1)
	allocate := func() int32 {
		madeUp = true
		for next++; next == s.HealthCheckNodePort || slices.ContainsFunc(s.Ports, func(p v1.ServicePort) bool { return p.NodePort == next }); {
			next++
		}
		return next
	}
	for i := range s.Ports {
		port := &s.Ports[i]
		if port.NodePort != 0 || s.AllocateLoadBalancerNodePorts != nil && !*s.AllocateLoadBalancerNodePorts {
			continue
		}
		// On a create, though not on an update, TCP and UDP on one number get one node port.
		twin := slices.IndexFunc(s.Ports, func(p v1.ServicePort) bool { return p.Port == port.Port && p.NodePort != 0 })
		if twin >= 0 && live == nil {
			port.NodePort = s.Ports[twin].NodePort
		} else {
			port.NodePort = allocate()
		}
	}
	if s.Type == v1.ServiceTypeLoadBalancer && s.ExternalTrafficPolicy == v1.ServiceExternalTrafficPolicyLocal && s.HealthCheckNodePort == 0 {
		s.HealthCheckNodePort = allocate()
	}
	return madeUp
}

// inherit copies from the live Service what `kubectl apply` would leave unchanged.
func inherit(service, live *v1.Service) {
	service.UID, service.CreationTimestamp, service.DeletionTimestamp = live.UID, live.CreationTimestamp, live.DeletionTimestamp
	service.Finalizers, service.Status = live.Finalizers, live.Status
	s, l := &service.Spec, live.Spec
	for i := range s.Ports {
		port := &s.Ports[i]
		if same := slices.IndexFunc(l.Ports, func(p v1.ServicePort) bool { return p.Name == port.Name }); same >= 0 {
			port.NodePort = cmp.Or(port.NodePort, l.Ports[same].NodePort)
		}
	}
	if s.ExternalTrafficPolicy == v1.ServiceExternalTrafficPolicyLocal {
		s.HealthCheckNodePort = cmp.Or(s.HealthCheckNodePort, l.HealthCheckNodePort)
	}
	if s.Type == l.Type {
		s.LoadBalancerClass = cmp.Or(s.LoadBalancerClass, l.LoadBalancerClass)
	}
	s.IPFamilyPolicy = cmp.Or(s.IPFamilyPolicy, l.IPFamilyPolicy)
	if len(s.IPFamilies) == 0 && len(l.IPFamilies) > 0 {
		s.IPFamilies = slices.Clone(l.IPFamilies[:1])
	}
	keepOthersAnnotations(service, live)
}

func completeFamilies(s *v1.ServiceSpec, cluster []v1.IPFamily) {
	if len(s.IPFamilies) == 0 {
		s.IPFamilies = slices.Clone(cluster[:1])
	}
	if s.IPFamilyPolicy == nil || *s.IPFamilyPolicy == v1.IPFamilyPolicySingleStack {
		return
	}
	for _, family := range cluster {
		if !slices.Contains(s.IPFamilies, family) {
			s.IPFamilies = append(s.IPFamilies, family)
		}
	}
}

// keepOthersAnnotations keeps the annotations that no earlier manifest set, such
// as those of `kubectl annotate` and the agent's own. If kubectl has not recorded the
// earlier manifest, we cannot tell who set what, and keep only the agent's.
func keepOthersAnnotations(service, live *v1.Service) {
	var applied v1.Service
	known := json.Unmarshal([]byte(live.Annotations[v1.LastAppliedConfigAnnotation]), &applied) == nil
	for key, value := range live.Annotations {
		_, inFile := service.Annotations[key]
		_, wasInFile := applied.Annotations[key]
		if !inFile && (known && !wasInFile || key == keys.AcceleratorDNSName || key == keys.AcceleratorAddresses) {
			metav1.SetMetaDataAnnotation(&service.ObjectMeta, key, value)
		}
	}
}
