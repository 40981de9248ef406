package accelerator

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// setting names something that the agent keeps at a value, and that can be contested on its own.
type setting string

const (
	existenceSetting   setting = "its existence"
	enabledSetting     setting = "its state"
	addressTypeSetting setting = "its address type"
)

func tagSetting(key string) setting             { return setting("the tag " + key) }
func listenerSetting(protocol Protocol) setting { return setting("the " + protocol + " listener") }
func endpointSetting(protocol Protocol) setting { return setting("the " + protocol + " endpoint") }

// reading says whether a setting has its wanted value.
type reading struct {
	setting setting
	want    string
	right   bool
	// cosmetic settings do not bear on traffic.
	cosmetic bool
}

// compare reads every setting of have, which is nil if there is no accelerator.
func compare(want desired, have *accelerator) []reading {
	readings := []reading{{setting: existenceSetting, want: "present", right: have != nil}}
	if have == nil {
		return readings
	}
	readings = append(readings,
		reading{setting: enabledSetting, want: "enabled", right: have.Enabled},
		reading{setting: addressTypeSetting, want: string(want.AddressType), right: have.AddressType == want.AddressType})
	for _, key := range slices.Sorted(maps.Keys(want.tags)) {
		value, ok := have.tags[key]
		readings = append(readings, reading{setting: tagSetting(key), want: want.tags[key], right: ok && value == want.tags[key], cosmetic: true})
	}
	p := newPlanner(want, have)
	for _, protocol := range protocols {
		l, spare := p.listenersOf(protocol)
		ports := want.ports[protocol]
		if len(ports) == 0 {
			readings = append(readings, reading{setting: listenerSetting(protocol), want: "none", right: len(spare) == 0, cosmetic: true})
			continue
		}
		readings = append(readings,
			reading{
				setting: listenerSetting(protocol),
				want:    "ports " + formatRanges(ports),
				right:   l != nil && len(spare) == 0 && slices.Equal(l.ranges, ports),
			},
			reading{
				setting: endpointSetting(protocol),
				// The address type is part of the value, so that the gap of a switch is not taken for drift.
				want:  fmt.Sprintf("%s, %s, %s", want.nlb, want.AddressType, preservation(want.Preserve)),
				right: l != nil && slices.ContainsFunc(l.endpoints(), func(e endpoint) bool { return p.isWanted(e) && e.preserve == want.Preserve }),
			})
	}
	return readings
}

// contest tells the guard what was read, and marks in want what to leave alone.
// harmful is the warning about one such setting that traffic depends on.
func (m *Manager) contest(want *desired, have *accelerator) (warnings []report.Warning, harmful *report.Warning) {
	want.contested = map[setting]bool{}
	for _, r := range compare(*want, have) {
		s := drift.Setting{Kind: drift.Accelerator, Resource: resource(want.service), Name: string(r.setting)}
		if r.right {
			m.cfg.Drift.Right(s, r.want)
		} else if !m.cfg.Drift.Wrong(s, r.want) {
			want.contested[r.setting] = true
			warning := s.Contested(r.want)
			warnings = append(warnings, warning)
			if !r.cosmetic {
				harmful = &warning
			}
		}
	}
	return warnings, harmful
}

func resource(service string) string { return "the accelerator of Service " + service }
