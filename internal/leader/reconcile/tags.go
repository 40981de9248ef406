package reconcile

import (
	"maps"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/drift"
)

// TagEdit is a change to one resource's tags.
type TagEdit struct {
	Set    map[string]string
	Remove []string
}

// EditTags returns the edit that gives a resource the tags want, and takes away those of former that
// are no longer wanted. Tags that others set stay.
func (p *Plan) EditTags(kind drift.Kind, resource string, have, want map[string]string, former []string) TagEdit {
	setting := func(key string) drift.Setting {
		return drift.Setting{Kind: kind, Resource: resource, Name: "the tag " + key}
	}
	set := maps.Clone(want)
	maps.DeleteFunc(set, func(key, wanted string) bool {
		value, present := have[key]
		return !p.Differs(setting(key), wanted, present && value == wanted)
	})
	remove := slices.DeleteFunc(slices.Clone(former), func(key string) bool {
		_, present := have[key]
		_, still := want[key]
		return still || !p.Differs(setting(key), "absent", !present)
	})
	return TagEdit{set, remove}
}

// Empty reports whether e changes nothing.
func (e TagEdit) Empty() bool { return len(e.Set)+len(e.Remove) == 0 }

// Apply returns a copy of tags with the edit made.
func (e TagEdit) Apply(tags map[string]string) map[string]string {
	edited := map[string]string{}
	maps.Copy(edited, tags)
	maps.Copy(edited, e.Set)
	maps.DeleteFunc(edited, func(key, _ string) bool { return slices.Contains(e.Remove, key) })
	return edited
}

func (e TagEdit) String() string {
	var parts []string
	if len(e.Set) > 0 {
		parts = append(parts, "tag "+strings.Join(awsapi.Pairs(e.Set, func(k, v *string) string { return *k + "=" + *v }), ", "))
	}
	if len(e.Remove) > 0 {
		parts = append(parts, "untag "+strings.Join(e.Remove, ", "))
	}
	return strings.Join(parts, "; ")
}
