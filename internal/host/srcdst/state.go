// Package srcdst keeps the source/destination check of a node's own ENIs at the state that its
// operator asks for.
//
// It writes only where a read shows another state, and stops repairing a check that something else
// keeps changing. A failing call is reported, and delays nothing else. An ENI that no longer has a
// node IP is left as it is.
// https://docs.aws.amazon.com/AWSEC2/latest/UserGuide/using-eni.html#eni-basics
package srcdst

import (
	"strings"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// State is what to do about the check.
type State string

// The states.
const (
	Unchanged State = "unchanged"
	Disabled  State = "disabled"
	Enabled   State = "enabled"
)

// wantedState returns the state that a Node's label asks for, or fallback if the
// label is empty. A value that it does not know changes nothing.
func wantedState(label string, fallback State) (State, []report.Warning) {
	switch state := State(strings.ToLower(label)); state {
	case "":
		return fallback, nil
	case Unchanged, Disabled, Enabled:
		return state, nil
	default:
		return Unchanged, []report.Warning{report.Warn("InvalidSourceDestCheck",
			"The Node's label %s is %q, so the check is left as it is; use %s, %s or %s",
			keys.SourceDestCheck, label, Disabled, Enabled, Unchanged)}
	}
}
