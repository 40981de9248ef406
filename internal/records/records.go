// Package records keeps the leader's state in ConfigMaps: one per table, with
// one JSON value per key and a format version.
//
// Each write is a patch of the keys that changed, so writers of
// different keys never undo each other.
package records

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
)

// Table is a set of records of one type, held in memory and written through.
// It is safe for concurrent use. The values that it returns are shared:
// clone their maps and slices before changing them.
type Table[T any] struct {
	store Store
	name  string
	// missing is true if Open found no ConfigMap, until [Table.Expect] has reported that.
	missing atomic.Bool
	size    atomic.Int64 // of text

	// turn is held across a write, and guards the three fields below it. It is a
	// semaphore so that the wait for it can be cancelled.
	turn     *semaphore.Weighted
	text     map[string]string // the ConfigMap's data as we last knew it; nil if there is none
	inDoubt  map[string]bool   // keys whose write failed, and so may or may not have happened
	warnedAt time.Time         // when the table was last reported as nearly full

	// mu guards values, so that a reader need not wait for a write to the API server.
	mu     sync.RWMutex
	values map[string]T
}

// Open reads the table in the ConfigMap name, which need not exist. A damaged
// record is reported and left out. A format that is too new is a [*VersionError].
func Open[T any](ctx context.Context, store Store, name string) (*Table[T], error) {
	t := &Table[T]{store: store, name: name, turn: semaphore.NewWeighted(1), inDoubt: map[string]bool{}}
	data, err := store.read(ctx, name)
	if err != nil {
		return nil, err
	}
	values, damaged, err := decode[T](data)
	if err != nil {
		return nil, fmt.Errorf("ConfigMap %s/%s: %w", store.Namespace, name, err)
	}
	t.values, t.text = values, data
	t.missing.Store(data == nil)
	t.size.Store(int64(totalSize(data)))
	t.registerMetric()
	if len(damaged) > 0 {
		t.warn(ctx, "damaged", damaged)
		for _, key := range damaged {
			t.inDoubt[key] = true
		}
	}
	return t, nil
}

// InMemory returns an empty table that is never stored.
func InMemory[T any]() *Table[T] {
	return &Table[T]{store: Store{ReadOnly: true}, turn: semaphore.NewWeighted(1), values: map[string]T{}, inDoubt: map[string]bool{}}
}

// Get returns one record.
func (t *Table[T]) Get(key string) (T, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	value, ok := t.values[key]
	return value, ok
}

// All returns every record.
func (t *Table[T]) All() map[string]T {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return maps.Clone(t.values)
}

// Put stores one record. The key may hold letters, digits and "-_.".
func (t *Table[T]) Put(ctx context.Context, key string, value T) error {
	return t.Write(ctx, map[string]*T{key: &value})
}

// Delete removes one record, if it is there.
func (t *Table[T]) Delete(ctx context.Context, key string) error {
	return t.Write(ctx, map[string]*T{key: nil})
}

// Write stores changes, where nil deletes, in one request, or in none if
// nothing differs. After an error the table reads as it did before. It refuses
// growth that would leave too little room for others: see [IsFull].
func (t *Table[T]) Write(ctx context.Context, changes map[string]*T) error {
	return t.write(ctx, changes, t.checkRoom)
}

// Amend is like [Table.Write], but may fill the ConfigMap to its limit. It is for small changes to
// existing records, which must not be refused because others have used up the space.
func (t *Table[T]) Amend(ctx context.Context, changes map[string]*T) error {
	return t.write(ctx, changes, func(map[string]*T, map[string]*string) error { return nil })
}

func (t *Table[T]) write(ctx context.Context, changes map[string]*T, check func(changes map[string]*T, patch map[string]*string) error) error {
	if err := t.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer t.turn.Release(1)
	patch := map[string]*string{}
	for key, value := range changes {
		text, err := encode(value)
		if err != nil {
			return fmt.Errorf("encode record %s: %w", key, err)
		}
		old, stored := t.text[key]
		if t.inDoubt[key] || stored != (text != nil) || stored && old != *text {
			patch[key] = text
		}
	}
	if err := check(changes, patch); err != nil {
		return err
	}
	wasDeleted, err := t.send(ctx, patch, t.formatWith(changes))
	if wasDeleted {
		t.warn(ctx, "deleted", slices.Sorted(maps.Keys(t.values)))
	}
	if err != nil {
		return err
	}
	defer t.warnIfNearlyFull(ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	for key := range patch {
		if value := changes[key]; value != nil {
			t.values[key] = *value
		} else {
			delete(t.values, key)
		}
	}
	return nil
}

// Repair compares the ConfigMap with memory and puts back what was deleted or
// changed.
func (t *Table[T]) Repair(ctx context.Context) error {
	if err := t.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer t.turn.Release(1)
	stored, err := t.store.read(ctx, t.name)
	if err != nil {
		return err
	}
	if _, _, err := decode[T](stored); err != nil {
		return fmt.Errorf("ConfigMap %s/%s: %w", t.store.Namespace, t.name, err)
	}
	patch := map[string]*string{}
	for key := range stored {
		if _, ours := t.values[key]; !ours && key != versionKey {
			patch[key] = nil
		}
	}
	for key := range t.values {
		if text := t.text[key]; stored[key] != text {
			patch[key] = &text
		}
	}
	format := t.formatWith(nil)
	if stored != nil && stored[versionKey] != format {
		patch[versionKey] = &format
	}
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(patch)), func(key string) bool { return t.inDoubt[key] })
	if len(changed) > 0 {
		t.warn(ctx, "deleted or changed", changed)
	}
	// A key that is neither stored nor in memory is no longer in doubt, and no later write may come to
	// clear it.
	maps.DeleteFunc(t.inDoubt, func(key string, _ bool) bool { return stored[key] == "" && t.text[key] == "" })
	t.warnIfNearlyFull(ctx)
	_, err = t.send(ctx, patch, format)
	return err
}

// Expect reports, once, that the ConfigMap was deleted if [Open] found none. It
// is for a caller with other evidence that there were records.
func (t *Table[T]) Expect(ctx context.Context) {
	if t.missing.Swap(false) {
		t.warn(ctx, "deleted", nil)
	}
}

// send applies patch to the ConfigMap, or creates the ConfigMap with every record if it is
// missing. It reports whether the ConfigMap was missing although it had been stored before.
func (t *Table[T]) send(ctx context.Context, patch map[string]*string, format string) (wasDeleted bool, err error) {
	if len(patch) == 0 {
		return false, nil
	}
	patch = maps.Clone(patch)
	patch[versionKey] = &format
	next := make(map[string]string, len(t.text)+len(patch))
	maps.Copy(next, t.text)
	for key, text := range patch {
		if delete(next, key); text != nil {
			next[key] = *text
		}
		t.inDoubt[key] = true
	}
	if !t.store.ReadOnly {
		err = t.store.patch(ctx, t.name, patch)
	}
	if apierrors.IsNotFound(err) {
		wasDeleted, err = t.text != nil, t.store.create(ctx, t.name, next)
	}
	if apierrors.HasStatusCause(err, metav1.CauseTypeTooLong) {
		return wasDeleted, t.full()
	} else if err != nil {
		return wasDeleted, fmt.Errorf("write the records in ConfigMap %s/%s: %w", t.store.Namespace, t.name, err)
	}
	t.text = next
	t.size.Store(int64(totalSize(next)))
	for key := range patch {
		delete(t.inDoubt, key)
	}
	return wasDeleted, nil
}

func (t *Table[T]) warn(ctx context.Context, how string, which []string) {
	const shown = 5
	if len(which) > 0 {
		how += fmt.Sprintf(", among them %.80q", which[:min(shown, len(which))])
	}
	message := fmt.Sprintf("records in ConfigMap %s/%s were %s; the agent rebuilds what it can, and keeps any target that no record explains",
		t.store.Namespace, t.name, how)
	klog.FromContext(ctx).Error(nil, "Records were lost", "configMap", t.name, "detail", message)
	t.store.warn(t.name, "RecordsDamaged", message)
}
