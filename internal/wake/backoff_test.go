package wake_test

import (
	"errors"
	"testing"
	"time"

	"github.com/dualstack-agent/node-agent/internal/wake"
)

func TestBackoffDoublesUpToItsLimitWithJitter(t *testing.T) {
	var b wake.Backoff
	seen := map[time.Duration]bool{}
	for i, seconds := range []int{1, 2, 4, 8, 10, 10, 10, 10} {
		delay := b.Fail(errors.ErrUnsupported, 10*time.Second)
		if most := time.Duration(seconds) * time.Second; delay > most || delay < most*3/4 {
			t.Errorf("delay %d is %s, want a little under %s", i, delay, most)
		}
		if lasting := b.Lasting() != nil; lasting != (i > 0) {
			t.Errorf("after failure %d, lasting is %t", i, lasting)
		}
		seen[delay] = true
	}
	if len(seen) < 7 {
		t.Errorf("the delays at the limit do not vary: %v", seen)
	}
}
