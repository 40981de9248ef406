package records

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/report"
)

const (
	kib = 1024
	// capacity is what the API server lets a ConfigMap hold.
	capacity = v1.MaxSecretSize
	// reserve is the part of the capacity that only [Table.Amend] may use.
	reserve = 32 * kib
	// A Service's records may grow only while freePerByte times their size stays free. So one Service
	// can take at most a fifth of the space, and large ones are refused long before small ones.
	freePerByte = 4
	// nearlyFull is the size from which a Warning is given. It is repeated, since Events expire.
	nearlyFull   = capacity * 3 / 4
	warningEvery = time.Hour

	reasonFull = "RecordsFull"
)

// Owned is implemented by records that belong to a Service. Each Service may use only a share of
// the table.
type Owned interface {
	// Owner returns the Service's "namespace/name".
	Owner(key string) string
}

// IsFull reports whether a write was refused for lack of room. Such an error is a [*report.Refusal].
func IsFull(err error) bool {
	refusal, ok := errors.AsType[*report.Refusal](err)
	return ok && refusal.Reason == reasonFull
}

// sizeOf counts the key too. The API server's limit leaves keys out, but etcd's limit on a request
// does not.
func sizeOf(key, text string) int { return len(key) + len(text) }

func totalSize(data map[string]string) (size int) {
	for key, text := range data {
		size += sizeOf(key, text)
	}
	return size
}

// ownerOf returns "" for a record that is no Service's.
func ownerOf[T any](key string, value T) string {
	if owned, ok := any(value).(Owned); ok {
		return owned.Owner(key)
	}
	return ""
}

func (t *Table[T]) sizeByOwner() map[string]int {
	sizes := map[string]int{}
	for key, value := range t.values {
		sizes[ownerOf(key, value)] += sizeOf(key, t.text[key])
	}
	return sizes
}

// checkRoom refuses a patch that grows into the reserve, or takes a Service past its share.
func (t *Table[T]) checkRoom(changes map[string]*T, patch map[string]*string) error {
	growth, free := map[string]int{}, capacity-reserve-int(t.size.Load())
	for key, text := range patch {
		if old, stored := t.values[key]; stored {
			growth[ownerOf(key, old)] -= sizeOf(key, t.text[key])
		}
		if text != nil {
			growth[ownerOf(key, *changes[key])] += sizeOf(key, *text)
		}
	}
	for _, bytes := range growth {
		free -= bytes
	}
	for owner, bytes := range growth {
		switch {
		case bytes <= 0:
		case free < 0 && owner == "":
			return t.full()
		case owner != "":
			if size := t.sizeByOwner()[owner] + bytes; size*freePerByte > free {
				return report.Refuse(reasonFull,
					"Service %s would take %d KiB of ConfigMap %s/%s, and may have only a fifth of the room that other Services leave there; "+
						"shorten its annotations, give it fewer ports, or delete Services that are not needed",
					owner, (size+kib-1)/kib, t.store.Namespace, t.name)
			}
		}
	}
	return nil
}

func (t *Table[T]) full() error {
	return report.Refuse(reasonFull, "ConfigMap %s/%s has reached its limit of 1 MiB, so nothing more can be recorded; %s", t.store.Namespace, t.name, t.howToMakeRoom())
}

func (t *Table[T]) howToMakeRoom() string {
	sizes := t.sizeByOwner()
	if delete(sizes, ""); len(sizes) == 0 {
		return "delete the Nodes whose instances have gone, and mend any Service whose targets cannot be deregistered"
	}
	largest := slices.MaxFunc(slices.Sorted(maps.Keys(sizes)), func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) })
	return fmt.Sprintf("delete Services or shorten their annotations, starting with %s, which takes %d KiB", largest, (sizes[largest]+kib-1)/kib)
}

func (t *Table[T]) warnIfNearlyFull(ctx context.Context) {
	if t.size.Load() < nearlyFull || t.store.ReadOnly || time.Since(t.warnedAt) < warningEvery {
		return
	}
	t.warnedAt = time.Now()
	message := fmt.Sprintf("ConfigMap %s/%s has used %d%% of its 1 MiB, and once it is full nothing new gets a target; %s",
		t.store.Namespace, t.name, 100*t.size.Load()/capacity, t.howToMakeRoom())
	klog.FromContext(ctx).Error(nil, "Records are running out of room", "configMap", t.name, "detail", message)
	t.store.warn(t.name, "RecordsNearlyFull", message)
}

func (t *Table[T]) registerMetric() {
	promauto.With(t.store.Metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name:        "node_agent_records_used_ratio",
		Help:        "Share of a ConfigMap's 1 MiB that its records take.",
		ConstLabels: prometheus.Labels{"configmap": t.name},
	}, func() float64 { return float64(t.size.Load()) / capacity })
}
