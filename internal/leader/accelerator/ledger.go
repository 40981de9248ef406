package accelerator

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

const (
	// LedgerTag is the accelerator's tag that says which of its endpoints the agent added.
	LedgerTag = keys.Prefix + "endpoints"

	defaultWeight = 128
)

// ledger is the content of [LedgerTag], such as "50dc6c495c0c9188 TCP=40".
// Endpoints take no tags, so nothing else tells a replaced NLB from an endpoint
// that somebody else added. An entry is written before the call that needs it.
type ledger struct {
	// ids are the last parts of NLBs' ARNs. Two whole ARNs might not fit in a tag.
	ids []string
	// weights outlast the removal of the endpoints for a switch of address type.
	weights map[Protocol]int32
}

func parseLedger(text string) ledger {
	l := ledger{weights: map[Protocol]int32{}}
	for word := range strings.FieldsSeq(text) {
		protocol, number, isWeight := strings.Cut(word, "=")
		if !isWeight {
			l.ids = append(l.ids, word)
		} else if weight, err := strconv.ParseUint(number, 10, 8); err == nil {
			l.weights[Protocol(protocol)] = int32(weight)
		}
	}
	return l
}

func (l ledger) String() string {
	words := slices.Compact(slices.Sorted(slices.Values(l.ids)))
	for _, protocol := range protocols {
		if weight := l.weight(protocol); weight != defaultWeight {
			words = append(words, fmt.Sprintf("%s=%d", protocol, weight))
		}
	}
	return strings.Join(words, " ")
}

func (l ledger) weight(protocol Protocol) int32 {
	if weight, ok := l.weights[protocol]; ok {
		return weight
	}
	return defaultWeight
}

func (l *ledger) add(nlbARN string) { l.ids = append(l.ids, path.Base(nlbARN)) }

func (l ledger) has(e endpoint) bool { return slices.Contains(l.ids, path.Base(e.id)) }

// covers reports whether l has every entry of other.
func (l ledger) covers(other ledger) bool {
	for protocol, weight := range other.weights {
		if l.weight(protocol) != weight {
			return false
		}
	}
	return !slices.ContainsFunc(other.ids, func(id string) bool { return !slices.Contains(l.ids, id) })
}
