package node

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

const patchTimeout = 10 * time.Second

// patch is a JSON merge patch of a Node, which replaces a list whole. A strategic merge patch would
// merge status.addresses by type, and so lose one of the two InternalIPs.
// https://kubernetes.io/docs/tasks/manage-kubernetes-objects/update-api-object-kubectl-patch/
type patch struct {
	Metadata metadataPatch `json:"metadata,omitzero"`
	Spec     specPatch     `json:"spec,omitzero"`
	Status   statusPatch   `json:"status,omitzero"`
}

type metadataPatch struct {
	// ResourceVersion turns a write that was planned on an older Node into a conflict.
	ResourceVersion string `json:"resourceVersion,omitempty"`
	// Annotations that are nil are removed.
	Annotations map[string]*string `json:"annotations,omitempty"`
	Labels      map[string]string  `json:"labels,omitempty"`
}

type specPatch struct {
	ProviderID string `json:"providerID,omitempty"`
	// Taints are left alone if nil, and all removed if empty.
	Taints []corev1.Taint `json:"taints,omitzero"`
}

type statusPatch struct {
	Addresses []corev1.NodeAddress `json:"addresses,omitempty"`
}
