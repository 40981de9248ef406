package bed

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/dualstack-agent/node-agent/test/netns"
)

// binaryVariable names a binary to test in place of one built from the checkout.
const binaryVariable = "BED_AGENT"

// sideBySide is how many scenarios run at once, unless -parallel says otherwise.
// They mostly wait, but each needs an API server to itself.
const sideBySide = "6"

// Main is the TestMain of a package of scenarios.
func Main(m *testing.M) {
	defer Enter()()
	if err := flag.Set("test.parallel", sideBySide); err != nil {
		panic(err)
	}
	m.Run()
}

// Enter builds the agent and moves the program into a network namespace with no
// route out, as [netns.Enter] does. Call the result last, to stop the API servers.
func Enter() (leave func()) {
	// Outside the namespace, where Go can still download modules.
	if err := build(); err != nil {
		fmt.Fprintln(os.Stderr, "build the agent:", err)
		os.Exit(1)
	}
	netns.Enter()
	return idle.stop
}

// Binary returns the path of the agent under test.
func Binary() string { return os.Getenv(binaryVariable) }

// build builds the agent, with the race detector if this program has it.
func build() error {
	if Binary() != "" {
		return nil
	}
	root, err := Root()
	if err != nil {
		return err
	}
	// In bin, where Go finds it up to date the next time and need not link again.
	binary := filepath.Join(root, "bin", "bed", "node-agent")
	if raceDetector {
		binary += "-race"
	}
	cmd := exec.Command("go", "build", fmt.Sprint("-race=", raceDetector), "-ldflags=-s -w", "-o", binary, "./cmd/node-agent")
	cmd.Dir, cmd.Stderr = root, os.Stderr
	if err := cmd.Run(); err != nil {
		return err
	}
	return os.Setenv(binaryVariable, binary)
}

// Root returns the top of the checkout that holds the working directory.
func Root() (string, error) {
	start, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", fmt.Errorf("%s is not inside a checkout of node-agent", start)
}

// touchSources makes `go test` see the agent's source as an input of the test,
// which does not import it. A cached pass would otherwise outlive a change.
var touchSources = sync.OnceValue(func() error {
	root, err := Root()
	for _, dir := range []string{"cmd", "internal", "pkg"} {
		if err == nil {
			err = filepath.WalkDir(filepath.Join(root, dir), func(_ string, _ fs.DirEntry, err error) error { return err })
		}
	}
	return err
})
