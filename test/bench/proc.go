package main

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/prometheus/procfs"

	"github.com/dualstack-agent/node-agent/test/bed"
	"github.com/dualstack-agent/node-agent/test/bed/process"
)

// anonymousMemory is RssAnon, in MiB.
func anonymousMemory(b *bed.Bed, p *process.Process) float64 {
	mebibytes, err := rssAnon(p)
	b.Must(err)
	return mebibytes
}

func rssAnon(p *process.Process) (float64, error) {
	proc, err := procfs.NewProc(p.PID())
	if err != nil {
		return 0, err
	}
	status, err := proc.NewStatus()
	return float64(status.RssAnon) / (1 << 20), err
}

// watchMemory samples anonymous memory until stop is called, which returns the peak.
func watchMemory(b *bed.Bed, p *process.Process) (stop func() float64) {
	ctx, cancel := context.WithCancel(b.T.Context())
	peak := make(chan float64, 1)
	go func() {
		highest := 0.0
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			now, _ := rssAnon(p) // stop reports a process that has gone
			highest = max(highest, now)
		}
		peak <- highest
	}()
	return func() float64 {
		cancel()
		return max(<-peak, anonymousMemory(b, p))
	}
}

// watchProcessor returns a function that gives the share of a core that p has used since.
func watchProcessor(b *bed.Bed, p *process.Process) (share func() float64) {
	start, before := time.Now(), processorTime(b, p)
	return func() float64 { return (processorTime(b, p) - before).Seconds() / time.Since(start).Seconds() }
}

// processorTime adds up the threads' times, which are exact. The process's own is in ticks of 10 ms.
func processorTime(b *bed.Bed, p *process.Process) (total time.Duration) {
	threads, err := procfs.AllThreads(p.PID())
	b.Must(err)
	for _, thread := range threads {
		stat, err := thread.Schedstat()
		if !errors.Is(err, fs.ErrNotExist) {
			b.Must(err)
		}
		total += time.Duration(stat.RunningNanoseconds)
	}
	return total
}
