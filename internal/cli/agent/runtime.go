package agent

import (
	"os"
	"runtime"
	"runtime/debug"
)

// These are values of GOGC: how far the heap may grow between collections, in percent.
const followerGCPercent, defaultGCPercent = 25, 100

// shrinkToFollower tunes the Go runtime for an agent that does not lead. Such an
// agent has a few megabytes of heap and almost no work, so the runtime's cache
// and thread for each core would cost more than the work itself.
// If the operator has set GOGC or GOMAXPROCS, that value is kept.
func shrinkToFollower() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	setGCPercent(followerGCPercent)
}

// growToLeader gives the runtime its defaults back.
func growToLeader() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.SetDefaultGOMAXPROCS()
	}
	setGCPercent(defaultGCPercent)
}

func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
