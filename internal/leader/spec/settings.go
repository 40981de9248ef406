package spec

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// Settings are the annotations and fields of a Service that take effect only on an NLB that the
// agent provisions. When the agent takes over only the target groups, it compares them over time to
// warn of edits that nobody applies. They are not parsed, since the values may be meant for another
// controller.
type Settings map[string]string

// SettingsOf leaves out the ports, which can be compared with the listeners.
func SettingsOf(service *v1.Service) Settings {
	s := Settings{
		"spec.ipFamilies":               strings.Trim(fmt.Sprint(service.Spec.IPFamilies), "[]"),
		"spec.loadBalancerIP":           service.Spec.LoadBalancerIP,
		"spec.loadBalancerSourceRanges": strings.Join(service.Spec.LoadBalancerSourceRanges, ","),
	}
	if service.Spec.SessionAffinity == v1.ServiceAffinityClientIP {
		s["spec.sessionAffinity"] = string(v1.ServiceAffinityClientIP)
	}
	for _, key := range slices.Sorted(maps.Keys(service.Annotations)) {
		row, known := lookup(key)
		value := tidy(service.Annotations[key])
		switch {
		case !known, row.Scope != Provisioned && row.Scope != Unsupported, strings.HasPrefix(key, keys.Prefix):
		// Editing these two is how a Service is freed from its controller.
		case (key == aws+"type" || key == aws+"nlb-target-type") && !AsksForPodTargets(service):
		case row.Suffix != "":
			// One entry for all suffixes keeps the size of the sum bounded.
			s[row.Key] = strings.TrimSpace(s[row.Key] + " " + strings.TrimPrefix(key, row.Key+".") + ": " + value)
		default:
			s[key] = value
		}
	}
	maps.DeleteFunc(s, func(_, value string) bool { return value == "" })
	return s
}

// Sum returns a short text from which [Settings.Edits] can later tell what has changed.
func (s Settings) Sum() string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(s)) {
		entries = append(entries, strings.Replace(name, aws, "-", 1)+"="+hashValue(s[name]))
	}
	return strings.Join(entries, " ")
}

// Edits describes each setting that is not as it was in sum.
func (s Settings) Edits(sum string) []string {
	before := map[string]string{}
	for entry := range strings.FieldsSeq(sum) {
		name, value, _ := strings.Cut(entry, "=")
		if short, shortened := strings.CutPrefix(name, "-"); shortened {
			name = aws + short
		}
		before[name] = value
	}
	var edits []string
	for name, value := range s {
		if before[name] != hashValue(value) {
			edits = append(edits, name+" is now "+quote(value))
		}
		delete(before, name)
	}
	for name := range before {
		edits = append(edits, name+" is now unset")
	}
	slices.Sort(edits)
	return edits
}

// hashValue gives all spellings of one value the same hash. Letter case counts only in paths, ARNs
// and key=value pairs.
func hashValue(value string) string {
	if value = strings.Join(words(value), ","); !strings.ContainsAny(value, "/:=") {
		value = normalize(value)
	}
	hash := fnv.New32a()
	hash.Write([]byte(value))
	return fmt.Sprintf("%x", hash.Sum32())
}
