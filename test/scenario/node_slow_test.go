//go:build slow

package scenario

import (
	"strings"
	"testing"
	"time"

	"github.com/dualstack-agent/node-agent/test/bed"
)

func TestSlowNodeStaysAsItWasWhileIMDSIsDownForMinutes(t *testing.T) {
	b := nodeOutlastsIMDS(t, 4*time.Minute)
	// One Warning from each of the two agents.
	b.Must(bed.Equal(strings.Count(strings.Join(b.Warnings("a"), "\n"), "Instance metadata is unavailable"), 2))
}

func TestSlowNodeThatACCMLeavesTaintedGetsTheLinesThatItLacks(t *testing.T) {
	b := nodeBed(t, "--node-addresses=observe", "--resync-period=1h")
	n := b.Launch("a")
	n.Register(bed.Provided(pairOf(n.IPv6(), n.IPv4())))
	n.StartAgent()
	b.Consistently(50*time.Second, "the agent is patient", func() error { return bed.None(b.Warnings("a")) })
	b.AwaitWarning("a", "[Global]\nNodeIPFamilies=ipv6\nNodeIPFamilies=ipv4\n")
	b.Must(isUninitialized(b, "a")())
}
