package settle_test

import (
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dualstack-agent/node-agent/internal/settle"
)

func TestAReadCountsByWhenItBegan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var writes settle.Writes[string, int]
		first := settle.Now()
		writes.Put("first", 1)
		time.Sleep(settle.Window - time.Second)
		early := time.Now()
		writes.Put("second", 2)
		time.Sleep(time.Second)

		if first.ShownBy(early) || !first.ShownBy(time.Now()) || first.Left() != 0 || !(settle.Write{}).ShownBy(early) {
			t.Errorf("a write settles at %s, and the reads began at %s and %s", first.Settled(), early, time.Now())
		}
		if missed := writes.MissedBy(early); len(missed) != 2 {
			t.Errorf("the early read may miss %v, want both writes", missed)
		}
		if missed := writes.MissedBy(time.Now()); !maps.Equal(missed, map[string]int{"second": 2}) {
			t.Errorf("the late read may miss %v, want the second write", missed)
		}
	})
}
