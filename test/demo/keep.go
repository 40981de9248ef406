package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dualstack-agent/node-agent/test/bed"
)

// stayUp says how to reach the cluster, and waits for an interrupt.
func (d *demo) stayUp() {
	// The cluster has a network of its own, which other programs must enter.
	enter := fmt.Sprintf("nsenter --target %d --net", os.Getpid())
	if users, err := os.ReadFile("/proc/self/uid_map"); err == nil && strings.Fields(string(users))[1] != "0" {
		enter += " --user --preserve-credentials"
	}
	script := filepath.Join(d.T.TempDir(), "in-demo")
	d.Must(os.WriteFile(script, fmt.Appendf(nil, "#!/bin/sh\nexec %s env -u AWS_PROFILE -u AWS_SESSION_TOKEN AWS_DEFAULT_REGION=%s '%s' \"$@\"\n",
		enter, d.AWS.Region(), strings.Join(d.OperatorEnv(), "' '")), 0o700))

	fmt.Printf("\nThe cluster stays up until you press Ctrl-C. In another terminal, try:\n\n")
	say("%s kubectl get nodes,services -o wide", script)
	say("%s aws elbv2 describe-target-health --target-group-arn %s", script, d.groups[0].ARN)
	say("%s %s status", script, bed.Binary())
	<-d.T.Context().Done()
}
