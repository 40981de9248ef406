// Command node-agent gives the nodes of a Kubernetes cluster on EC2 their
// dual-stack addresses, and keeps load balancers pointed at them.
//
// Results go to standard output and reasons to standard error. The exit status
// is 0 when the command did its job, 1 when it could not, and 2 for bad usage.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/klog/v2"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal we stop catching them, so that a second one ends a shutdown that hangs.
	context.AfterFunc(ctx, stop)
	status := execute(ctx, calledAs(os.Args[0], newRootCommand()), os.Args[1:])
	klog.Flush()
	os.Exit(status)
}
