package upgrade

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/dualstack-agent/node-agent/test/netns"
)

const repository = "../.."

// binary is under bin, where Go finds it up to date the next time and need not link again.
const binary = "bin/upgrade/node-agent"

// builtVariable spares the copy that [netns.Enter] starts a second build.
const builtVariable = "UPGRADE_AGENT_BUILT"

// TestMain builds the agent while Go can still download modules, and then leaves the tests no route out.
func TestMain(m *testing.M) {
	if os.Getenv(builtVariable) == "" {
		_, err := goCommand("build", "-ldflags=-s -w", "-o", binary, "./cmd/node-agent")
		if err := errors.Join(err, os.Setenv(builtVariable, "true")); err != nil {
			fmt.Fprintln(os.Stderr, "build the agent:", err)
			os.Exit(1)
		}
	}
	netns.Enter()
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eachRecording runs test on the files that match pattern, in the folder of every release.
func eachRecording(t *testing.T, pattern string, test func(t *testing.T, path string)) {
	t.Helper()
	releases, err := os.ReadDir("testdata")
	check(t, err)
	for _, release := range releases {
		paths, err := filepath.Glob(filepath.Join("testdata", release.Name(), pattern))
		check(t, err)
		if len(paths) == 0 {
			t.Errorf("the recording of %s lacks %s", release.Name(), pattern)
		}
		for _, path := range paths {
			name, _, _ := strings.Cut(filepath.Base(path), ".")
			t.Run(release.Name()+"/"+name, func(t *testing.T) {
				t.Parallel()
				test(t, path)
			})
		}
	}
}

func readText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func readYAML[T any](t *testing.T, path string) (value T) {
	t.Helper()
	check(t, yaml.UnmarshalStrict([]byte(readText(t, path)), &value))
	return value
}

func writeText(t *testing.T, path, text string, mode fs.FileMode) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(text), mode))
}

// missing returns, as one error, the lines of want that have lacks.
func missing(want, have []string, problem string) error {
	lost := slices.DeleteFunc(slices.Clone(want), func(line string) bool { return slices.Contains(have, line) })
	if len(lost) == 0 {
		return nil
	}
	return fmt.Errorf("%s:\n\t%s", problem, strings.Join(lost, "\n\t"))
}

// goCommand runs the go command with this test's own race setting, whose packages are compiled already.
func goCommand(verb string, args ...string) ([]byte, error) {
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	cmd := exec.Command("go", append([]string{verb, fmt.Sprint("-race=", race)}, args...)...)
	cmd.Dir, cmd.Stderr = repository, os.Stderr
	return cmd.Output()
}

// touchSources makes `go test` count the product's source as an input. A cached pass would otherwise outlive a change.
var touchSources = sync.OnceValue(func() (err error) {
	for _, dir := range []string{"cmd", "internal", "pkg"} {
		err = errors.Join(err, filepath.WalkDir(filepath.Join(repository, dir), func(_ string, _ fs.DirEntry, err error) error { return err }))
	}
	return err
})

// nowhere is an endpoint at which nothing listens.
const nowhere = "http://127.0.0.1:1"

// agentCommand is the binary, which reaches no AWS endpoint and no IMDS but those that environment names.
func agentCommand(t *testing.T, environment []string, args ...string) *exec.Cmd {
	t.Helper()
	check(t, touchSources())
	cmd := exec.CommandContext(t.Context(), filepath.Join(repository, binary), args...)
	cmd.Env = append([]string{
		"AWS_ENDPOINT_URL=" + nowhere, "AWS_EC2_METADATA_SERVICE_ENDPOINT=" + nowhere, "AWS_REGION=" + region,
		"AWS_ACCESS_KEY_ID=AKIAOPERATOR", "AWS_SECRET_ACCESS_KEY=secret", "GORACE=atexit_sleep_ms=0",
	}, environment...)
	return cmd
}

func runAgent(t *testing.T, environment []string, args ...string) (stdout, stderr string, status int) {
	t.Helper()
	var out, errOut strings.Builder
	cmd := agentCommand(t, environment, args...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		check(t, err)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// mustRunAgent is runAgent for a command that has to succeed.
func mustRunAgent(t *testing.T, environment []string, args ...string) string {
	t.Helper()
	stdout, stderr, status := runAgent(t, environment, args...)
	if status != 0 {
		t.Fatalf("node-agent %q ended with status %d:\n%s%s", args, status, stdout, stderr)
	}
	return stdout
}
