package bed

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// awsEnv points the SDK at the simulator, so that it never tries AWS.
func awsEnv(awsURL, imdsURL string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + awsURL,
		"AWS_EC2_METADATA_SERVICE_ENDPOINT=" + imdsURL,
		"AWS_ACCESS_KEY_ID=AKIAOPERATOR",
		"AWS_SECRET_ACCESS_KEY=secret",
		"GORACE=atexit_sleep_ms=0",
	}
}

// withoutIMDS is the environment of a process that is not on an instance.
func (b *Bed) withoutIMDS(awsURL string) []string {
	return append(awsEnv(awsURL, "http://127.0.0.1:1"), "AWS_REGION="+b.AWS.Region())
}

func (n *Node) env() []string { return awsEnv(n.awsURL, n.imdsURL) }

// Kubeconfig returns the path of the administrator's kubeconfig.
func (b *Bed) Kubeconfig() string { return filepath.Join(b.dir, "admin.kubeconfig") }

// OperatorEnv is the environment of an administrator of the cluster and the
// account. It serves processes in the program's own network namespace.
func (b *Bed) OperatorEnv() []string {
	return append(b.withoutIMDS(b.awsURL), "KUBECONFIG="+b.Kubeconfig())
}

// Run runs node-agent to its end, as from an operator's laptop.
func (b *Bed) Run(args ...string) Result {
	b.T.Helper()
	return b.run((*exec.Cmd).Start, b.OperatorEnv(), args)
}

// Run runs node-agent to its end on the node. Leading arguments of the form
// NAME=value go into its environment.
func (n *Node) Run(args ...string) Result {
	n.bed.T.Helper()
	return n.bed.run(n.Host.Start, n.env(), args)
}

func (b *Bed) run(start func(*exec.Cmd) error, env, args []string) Result {
	b.T.Helper()
	for len(args) > 0 && strings.Contains(args[0], "=") && !strings.HasPrefix(args[0], "-") {
		env, args = append(slices.Clip(env), args[0]), args[1:]
	}
	ctx, cancel := context.WithTimeout(b.T.Context(), Patience)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, Binary(), args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, &stdout, &stderr
	b.Must(start(cmd))
	if err := cmd.Wait(); !errors.As(err, new(*exec.ExitError)) {
		b.Must(err)
	}
	if ctx.Err() != nil || strings.Contains(stderr.String(), "WARNING: DATA RACE") {
		b.T.Fatalf("node-agent %q: %s\n%s", args, cmd.ProcessState, &stderr)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}
