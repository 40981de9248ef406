package lbsync

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/records"
)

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
