package lbsync

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/records"
)

// bindingRecord is the stored form of a binding, with all that is needed to go
// on when the Service's annotations can no longer be read.
type bindingRecord struct {
	Namespace string    `json:"namespace"`
	Service   string    `json:"service"`
	UID       types.UID `json:"uid"`
	Binding

	Local         bool   `json:"local,omitempty"`
	EndpointsOnly bool   `json:"endpointsOnly,omitempty"`
	NodeLabels    string `json:"nodeLabels,omitempty"`
	StartedPods   bool   `json:"startedPods,omitempty"`

	// FormerPorts are earlier node ports on which the group may still hold our nodes.
	FormerPorts []int32 `json:"formerPorts,omitempty"`
	// Prefilled is set if the group held our nodes before it was bound.
	Prefilled bool `json:"prefilled,omitempty"`
	// Inheriting is set until the targets of a group that [Binding.Inherits] them are surely all on record.
	Inheriting bool `json:"inheriting,omitempty"`
	// Unbound is set while our targets are being taken out.
	Unbound bool `json:"unbound,omitempty"`
	// Retired is set, with Unbound, on a provisioned group that awaits its deletion. Its targets stay,
	// and so does its record. If the group is wanted again, only the record shows that the targets of
	// nodes and ports that went meanwhile are ours to remove.
	Retired bool `json:"retired,omitempty"`
	// Found holds the attributes that the Service has changed, as they were before.
	Found map[string]string `json:"found,omitempty"`
}

// recordKey is the group's name and ID, such as "web.73e2d6bc24d8a067".
func recordKey(arn string) string {
	_, resource, _ := strings.Cut(arn, ":targetgroup/")
	return strings.ReplaceAll(resource, "/", ".")
}

// Valid implements records.Validator.
func (r bindingRecord) Valid(key string) bool {
	_, err := labels.Parse(r.NodeLabels)
	return err == nil && r.Namespace != "" && r.Service != "" && recordKey(r.Group.ARN) == key &&
		slices.Contains([]TargetType{Instances, NodeIPs, PodIPs}, r.Group.Type) && (r.Group.Family == IPv4 || r.Group.Family == IPv6) &&
		(r.NodePort > 0) == r.HoldsNodes() && r.NodePort <= 65535
}

// Format implements records.Versioned. A release that knows only of nodes would register them in any group.
func (r bindingRecord) Format() int {
	if r.HoldsNodes() {
		return 1
	}
	return 2
}

// Owner implements records.Owned.
func (r bindingRecord) Owner(string) string { return r.serviceName().String() }

func (r bindingRecord) serviceName() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: r.Service}
}

func (r bindingRecord) policy() Policy {
	p := Policy{Local: r.Local, EndpointsOnly: r.EndpointsOnly, StartedPods: r.StartedPods}
	if r.NodeLabels != "" {
		p.NodeLabels, _ = labels.Parse(r.NodeLabels) // Valid has checked it
	}
	return p
}

// ports returns the node ports on which the group may hold our nodes.
func (r bindingRecord) ports() []int32 {
	if r.NodePort == 0 {
		return slices.Clone(r.FormerPorts)
	}
	return append([]int32{r.NodePort}, r.FormerPorts...)
}

// rebound returns r with svc's binding b.
func (r bindingRecord) rebound(svc Service, b Binding) bindingRecord {
	if !b.HoldsNodes() {
		b.NodePort = 0
	}
	r.FormerPorts = slices.DeleteFunc(r.ports(), func(port int32) bool { return b.Unmanaged || port == b.NodePort })
	// Pods must never be left behind for what the group once held: their addresses pass to others.
	r.Prefilled = r.Prefilled && (r.HoldsPods() || !b.HoldsPods())
	r.Inheriting, r.StartedPods = r.Inheriting && b.HoldsPods(), svc.Policy.StartedPods
	r.Namespace, r.Service, r.UID = svc.Name.Namespace, svc.Name.Name, svc.UID
	r.Binding, r.Unbound, r.Retired = b, false, false
	r.Local, r.EndpointsOnly, r.NodeLabels = svc.Policy.Local, svc.Policy.EndpointsOnly, ""
	if svc.Policy.NodeLabels != nil {
		r.NodeLabels = svc.Policy.NodeLabels.String()
	}
	return r
}

// Records gives access to the stored bindings without a [Syncer].
type Records struct {
	table *records.Table[bindingRecord]
}

// OpenRecords reads the bindings that are stored in namespace.
func OpenRecords(ctx context.Context, configMaps corev1.ConfigMapsGetter, namespace string) (Records, error) {
	table, err := records.Open[bindingRecord](ctx, records.Store{ConfigMaps: configMaps, Namespace: namespace}, keys.BindingRecords)
	return Records{table}, err
}

// Bindings returns them by Service, in no order.
func (r Records) Bindings() map[types.NamespacedName][]Binding {
	all := map[types.NamespacedName][]Binding{}
	for _, record := range r.table.All() {
		all[record.serviceName()] = append(all[record.serviceName()], record.Binding)
	}
	return all
}

// Drop deletes a Service's records. A running Syncer puts them back unless it is told to [Syncer.Forget].
func (r Records) Drop(ctx context.Context, name types.NamespacedName) error {
	changes := map[string]*bindingRecord{}
	for _, b := range r.Bindings()[name] {
		changes[recordKey(b.Group.ARN)] = nil
	}
	return r.table.Write(ctx, changes)
}

// ExpectRecords has the records reported as deleted if [New] found none. It is
// for a caller that knows of groups which an earlier Syncer kept.
func (s *Syncer) ExpectRecords(ctx context.Context) {
	s.nodes.ledger.Expect(ctx)
	s.bindings.table.Expect(ctx)
}
