package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// The garbage that the heap may hold, in percent of what is live.
const (
	followerGCPercent = 25
	defaultGCPercent  = 100
)

// shrinkToFollower fits the runtime to an agent that does not lead, as nearly
// all do. It has a few megabytes of live heap and next to no work, so a cache
// and a spinning thread for each core would cost more than the work itself.
// GOGC and GOMAXPROCS, if set, stand.
func shrinkToFollower() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	setGCPercent(followerGCPercent)
}

// growToLeader gives the runtime its defaults back, until the returned function is called.
func growToLeader() (shrink func()) {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.SetDefaultGOMAXPROCS()
	}
	setGCPercent(defaultGCPercent)
	return shrinkToFollower
}

func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
