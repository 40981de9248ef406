package bed

import (
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// Patience is how long a wait lasts before it fails. It is long, since only a
// failing test on a loaded machine uses it up.
const Patience = 90 * time.Second

// Must ends the test if err is not nil.
func (c *Cluster) Must(err error) {
	if err != nil {
		c.T.Helper()
		c.T.Fatalf("%v", err)
	}
}

// Eventually waits until check returns nil, and else ends the test with its last error.
func (c *Cluster) Eventually(what string, check func() error) {
	c.T.Helper()
	c.Within(Patience, what, check)
}

// Within is [Cluster.Eventually] with a limit of its own.
func (c *Cluster) Within(limit time.Duration, what string, check func() error) {
	c.T.Helper()
	for start := time.Now(); ; {
		err := check()
		if err == nil {
			return
		}
		if time.Since(start) > limit {
			c.T.Fatalf("waited %s in vain until %s: %v", limit, what, err)
		}
		// Quick at first, and then sparing with the processor.
		c.Sleep(min(20*time.Millisecond+time.Since(start)/10, 500*time.Millisecond))
	}
}

// Consistently ends the test if check returns an error at any time during period.
func (c *Cluster) Consistently(period time.Duration, what string, check func() error) {
	c.T.Helper()
	for start := time.Now(); ; c.Sleep(200 * time.Millisecond) {
		over := time.Since(start) >= period
		if err := check(); err != nil {
			c.T.Fatalf("after %s it was no longer true that %s: %v", time.Since(start).Round(time.Millisecond), what, err)
		}
		if over {
			return
		}
	}
}

// Sleep lets time pass, and ends the test if it is interrupted.
func (c *Cluster) Sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-c.T.Context().Done():
		c.T.Fatalf("interrupted")
	}
}

// Equal is a check that got equals want.
func Equal[V any](got, want V) error {
	if !cmp.Equal(got, want, cmpopts.EquateEmpty(), cmpopts.EquateComparable(netip.Addr{}, netip.AddrPort{}, netip.Prefix{})) {
		return fmt.Errorf("got %+v, want %+v", got, want)
	}
	return nil
}

// Contains is a check that text holds each of the parts.
func Contains(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("%q is missing from %q", part, text)
		}
	}
	return nil
}

// None is a check that a list, such as of calls or requests, is empty.
func None[S ~[]E, E any](list S) error {
	if len(list) > 0 {
		return fmt.Errorf("want none, got %d:\n%v", len(list), list)
	}
	return nil
}
