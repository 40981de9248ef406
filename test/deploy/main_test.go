//go:build linux

// Package deploy tests what users install: the chart, the manifests rendered
// from it and their admission policies, on a real API server.
package deploy

import (
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dualstack-agent/node-agent/test/bed/controlplane"
	"github.com/dualstack-agent/node-agent/test/netns"
)

const (
	root  = "../.."
	chart = root + "/deploy/chart"
)

// cluster serves every test. They take turns, as the chart's names are fixed.
var cluster *controlplane.ControlPlane

func TestMain(m *testing.M) {
	netns.Enter()
	if err := runWithCluster(m); err != nil {
		log.Fatal(err)
	}
}

func runWithCluster(m *testing.M) error {
	dir, err := os.MkdirTemp("", "deploy")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if cluster, err = controlplane.Start(context.Background(), dir,
		"--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true"); err != nil {
		return err
	}
	defer cluster.Stop()

	kubeconfig := filepath.Join(dir, "kubeconfig")
	if err := cluster.WriteKubeconfig(kubeconfig, cluster.Config.Host, cluster.Config.BearerToken); err != nil {
		return err
	}
	for name, value := range map[string]string{"KUBECONFIG": kubeconfig, "KUBECACHEDIR": dir} {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	m.Run()
	return nil
}

// try runs a program and returns its standard output and error.
func try(t *testing.T, stdin, program string, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	path, err := exec.LookPath(filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), program))
	if err != nil {
		path, err = exec.LookPath(program)
	}
	if err != nil {
		t.Fatalf("%s is not on PATH: install it, or use `make test`, which fetches it", program)
	}
	var out, errs strings.Builder
	cmd := exec.Command(path, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &errs
	err = cmd.Run()
	return out.String(), errs.String(), err
}

// run is try for a program that must succeed.
func run(t *testing.T, stdin, program string, args ...string) string {
	t.Helper()
	stdout, stderr, err := try(t, stdin, program, args...)
	if err != nil {
		t.Fatalf("%s %s: %v\n%s%s", program, strings.Join(args, " "), err, stdout, stderr)
	}
	return stdout
}
