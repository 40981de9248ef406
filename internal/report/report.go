// Package report holds the forms in which the agent tells a user something: a
// refusal, a warning, a planned change, or an Event.
package report

import (
	"errors"
	"fmt"
	"strings"
)

// Refusal is an error that trying again cannot cure. It is reported once, and
// waits for a change or the next resync.
type Refusal struct { //nolint:errname // also a value that conditions and previews carry
	// Reason is the CamelCase reason of the condition and the Event.
	Reason string `json:"reason"`
	// Message names the object, the value, the cause and the fix.
	Message string `json:"message"`
}

func (r *Refusal) Error() string { return r.Message }

// Refuse returns a [*Refusal].
func Refuse(reason, format string, args ...any) error {
	return &Refusal{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// IsRefusal reports whether err holds a [*Refusal].
func IsRefusal(err error) bool {
	_, ok := errors.AsType[*Refusal](err)
	return ok
}

// Split returns the separate errors that were joined in err. They can need
// different responses: a refusal says nothing of the timeout beside it.
func Split(err error) []error {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		if joined, ok := inner.(interface{ Unwrap() []error }); ok {
			var all []error
			for _, e := range joined.Unwrap() {
				all = append(all, Split(e)...)
			}
			return all
		}
	}
	if err == nil {
		return nil
	}
	return []error{err}
}

// Warning is something that the user should know and that stops nothing. It
// becomes one Event for as long as it is returned with the same text.
type Warning struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Warn returns a [Warning].
func Warn(reason, format string, args ...any) Warning {
	return Warning{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Op is the kind of a [Change].
type Op string

// The kinds of change.
const (
	Create Op = "create"
	Update Op = "update"
	Delete Op = "delete"
)

// Change describes one step of a plan.
type Change struct {
	Op Op `json:"op"`
	// Resource is a kind and a name, such as "listener TCP:443".
	Resource string `json:"resource"`
	Detail   string `json:"detail,omitempty"`
}

// AddedAndRemoved words the Detail of a [Change] to a list.
func AddedAndRemoved[A, R any](added []A, removed []R) string {
	var parts []string
	for _, a := range added {
		parts = append(parts, fmt.Sprint("add ", a))
	}
	for _, r := range removed {
		parts = append(parts, fmt.Sprint("remove ", r))
	}
	return strings.Join(parts, ", ")
}
