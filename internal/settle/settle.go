// Package settle knows how long a read from AWS may contradict a write.
//
// AWS's APIs are eventually consistent: a resource that was just made can be
// missing from a list, and one that was just changed can show its old value.
// So after a write of ours, or one that the last leader may have made, a read
// proves nothing unless it began a full [Window] later.
// https://docs.aws.amazon.com/ec2/latest/devguide/eventual-consistency.html
package settle

import (
	"maps"
	"time"
)

// Window is how long a read may still miss a write. AWS promises no bound, and
// in practice it is seconds. It is a fact about AWS, so it does not follow the resync period.
const Window = time.Minute

// Write is the time at which a write was made, or may have been. The zero value
// stands for no write, which every read shows.
type Write struct{ at time.Time }

// Now returns a write made now. A new leader counts its start as one, since the
// last leader may have written until then.
func Now() Write { return Write{time.Now()} }

// Settled returns the time from which every read shows w.
func (w Write) Settled() time.Time { return w.at.Add(Window) }

// ShownBy reports whether a read that began at that time is sure to show w.
func (w Write) ShownBy(readBegan time.Time) bool { return !readBegan.Before(w.Settled()) }

// Left returns how long it is until w has settled, or zero if it has.
func (w Write) Left() time.Duration { return max(time.Until(w.Settled()), 0) }

// Later returns whichever of w and other was made last.
func (w Write) Later(other Write) Write {
	if other.at.After(w.at) {
		return other
	}
	return w
}

// Writes holds the values that were written lately, to be believed over reads.
// The zero value is empty. It is not safe for concurrent use.
type Writes[K comparable, V any] struct{ entries map[K]entry[V] }

type entry[V any] struct {
	value V
	write Write
}

// Put notes that key has just been given value.
func (w *Writes[K, V]) Put(key K, value V) {
	if w.entries == nil {
		w.entries = map[K]entry[V]{}
	}
	w.entries[key] = entry[V]{value, Now()}
}

// Forget drops the write of key, once AWS has shown that it no longer holds.
func (w *Writes[K, V]) Forget(key K) { delete(w.entries, key) }

// MissedBy returns the writes that a read which began at that time may not show.
// It forgets the others, so the caller must not go back to an earlier read.
func (w *Writes[K, V]) MissedBy(readBegan time.Time) map[K]V {
	maps.DeleteFunc(w.entries, func(_ K, e entry[V]) bool { return e.write.ShownBy(readBegan) })
	missed := make(map[K]V, len(w.entries))
	for key, e := range w.entries {
		missed[key] = e.value
	}
	return missed
}
