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

	// FormerPorts are earlier node ports on which the group may still hold our nodes.
	FormerPorts []int32 `json:"formerPorts,omitempty"`
	// Prefilled is set if the group held our nodes before it was bound.
	Prefilled bool `json:"prefilled,omitempty"`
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
		(r.Group.Type == Instances || r.Group.Type == NodeIPs) && (r.Group.Family == IPv4 || r.Group.Family == IPv6) &&
		r.NodePort > 0 && r.NodePort <= 65535
}

// Owner implements records.Owned.
func (r bindingRecord) Owner(string) string { return r.serviceName().String() }

func (r bindingRecord) serviceName() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: r.Service}
}

func (r bindingRecord) policy() Policy {
	p := Policy{Local: r.Local, EndpointsOnly: r.EndpointsOnly}
	if r.NodeLabels != "" {
		p.NodeLabels, _ = labels.Parse(r.NodeLabels) // Valid has checked it
	}
	return p
}

func (r bindingRecord) ports() []int32 { return append([]int32{r.NodePort}, r.FormerPorts...) }

// takes reports whether t is of the group's type and family.
func (r bindingRecord) takes(t Target) bool {
	if r.Group.Type == Instances {
		return !t.Addr.IsValid()
	}
	return t.Addr.IsValid() && t.Addr.Is6() == (r.Group.Family == IPv6)
}

// rebound returns r with svc's binding b.
func (r bindingRecord) rebound(svc Service, b Binding) bindingRecord {
	r.FormerPorts = slices.DeleteFunc(r.ports(), func(port int32) bool { return port == 0 || port == b.NodePort })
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
