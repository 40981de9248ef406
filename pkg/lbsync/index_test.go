package lbsync

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAnIndexKeptUpANodeAtATimeEqualsOneMadeAtOnce(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		// So few IDs that Nodes share them, and take over each other's.
		instance := func() string { return fmt.Sprint("i-", r.IntN(4)) }
		addr := func() netip.Addr { return netip.AddrFrom4([4]byte{10, 0, 0, byte(r.IntN(4))}) }
		kept, entries, placements := newNodeIndex(), map[string]entry{}, map[string]string{}
		kinds := func() []string {
			return slices.DeleteFunc(slices.Compact(slices.Sorted(maps.Values(placements))), func(p string) bool { return p == "" })
		}
		for range 40 {
			name, before := fmt.Sprint(r.IntN(4)), kinds()
			if entries[name] = entries[name].become(instance(), []netip.Addr{addr()}); r.IntN(4) == 0 {
				entries[name] = entry{}
			}
			placements[name] = []string{"", "zone a", "zone b"}[r.IntN(3)]
			kept.setEntry(name, entries[name])
			if changed := kept.place(name, placements[name]); changed == slices.Equal(before, kinds()) {
				t.Fatalf("seed %d: from %v to %v is a change: %t", seed, before, kinds(), changed)
			}
		}

		want := map[Target][]string{}
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			for _, target := range entries[name].targets() {
				want[target] = append(want[target], name)
			}
		}
		for _, names := range kept.namesByID {
			slices.Sort(names)
		}
		if diff := cmp.Diff(want, kept.namesByID); diff != "" {
			t.Fatalf("seed %d (-want +got):\n%s", seed, diff)
		}
	}
}
