package service

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// patch is a strategic merge patch that can name only what the agent owns. One
// computed from two whole Services would set a list that became empty to null,
// and so drop a finalizer or a condition that someone else had just added.
type patch struct {
	Metadata struct {
		UID         types.UID          `json:"uid,omitempty"`
		Annotations map[string]*string `json:"annotations,omitempty"`
		Add         []string           `json:"finalizers,omitempty"`
		Remove      []string           `json:"$deleteFromPrimitiveList/finalizers,omitempty"`
	} `json:"metadata"`
	Status struct {
		Conditions   []conditionPatch `json:"conditions,omitempty"`
		LoadBalancer *ingressPatch    `json:"loadBalancer,omitempty"`
	} `json:"status,omitzero"`
}

type conditionPatch struct {
	Type      string `json:"type"`
	Directive string `json:"$patch,omitempty"`
	*metav1.Condition
}

type ingressPatch struct {
	Ingress []v1.LoadBalancerIngress `json:"ingress"`
}

func statusPatch(before, after *v1.Service) (p patch) {
	for _, kind := range conditions {
		was, is := meta.FindStatusCondition(before.Status.Conditions, kind), meta.FindStatusCondition(after.Status.Conditions, kind)
		if is == nil && was != nil {
			p.Status.Conditions = append(p.Status.Conditions, conditionPatch{Type: kind, Directive: "delete"})
		} else if !equality.Semantic.DeepEqual(was, is) {
			p.Status.Conditions = append(p.Status.Conditions, conditionPatch{Type: kind, Condition: is})
		}
	}
	if !equality.Semantic.DeepEqual(before.Status.LoadBalancer, after.Status.LoadBalancer) {
		p.Status.LoadBalancer = &ingressPatch{after.Status.LoadBalancer.Ingress}
	}
	return p
}

func metadataPatch(before, after *v1.Service) (p patch) {
	switch was, is := slices.Contains(before.Finalizers, keys.Finalizer), slices.Contains(after.Finalizers, keys.Finalizer); {
	case is && !was:
		p.Metadata.Add = []string{keys.Finalizer}
	case was && !is:
		p.Metadata.Remove = []string{keys.Finalizer}
	}
	annotations := map[string]*string{}
	for _, key := range []string{keys.AcceleratorDNSName, keys.AcceleratorAddresses} {
		if value := after.Annotations[key]; value == "" && before.Annotations[key] != "" {
			annotations[key] = nil
		} else if value != before.Annotations[key] {
			annotations[key] = &value
		}
	}
	if len(annotations) > 0 {
		p.Metadata.Annotations = annotations
	}
	return p
}
