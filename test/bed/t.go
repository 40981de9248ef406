package bed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
)

// T is the part of [testing.T] that the bed uses. [Run] gives programs one.
type T interface {
	Context() context.Context
	Cleanup(func())
	TempDir() string
	Helper()
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
}

// Run calls f as the testing package would call a test, and reports whether it
// passed. An interrupt cancels the T's context.
func Run(f func(T)) bool {
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer cancel()
	ctx, finish := context.WithCancel(ctx)
	t := &program{ctx: ctx}

	// Each in a goroutine of its own, which Fatalf can end.
	var step sync.WaitGroup
	step.Go(func() { f(t) })
	step.Wait()
	finish()
	for _, cleanup := range slices.Backward(t.cleanups) {
		step.Go(cleanup)
		step.Wait()
	}
	return !t.Failed()
}

// program is the T of a program that is not a test.
type program struct {
	ctx    context.Context
	failed atomic.Bool

	mu       sync.Mutex
	cleanups []func()
}

func (p *program) Context() context.Context { return p.ctx }
func (p *program) Helper()                  {}
func (p *program) Failed() bool             { return p.failed.Load() }

func (p *program) Cleanup(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanups = append(p.cleanups, f)
}

func (p *program) TempDir() string {
	dir, err := os.MkdirTemp("", "node-agent-bed-")
	if err != nil {
		p.Fatalf("%v", err)
	}
	p.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil && !errors.Is(err, os.ErrNotExist) {
			p.Errorf("%v", err)
		}
	})
	return dir
}

func (p *program) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (p *program) Errorf(format string, args ...any) {
	p.failed.Store(true)
	p.Logf("FAILED: "+format, args...)
}

func (p *program) Fatalf(format string, args ...any) {
	p.Errorf(format, args...)
	runtime.Goexit()
}
