//go:build conformance

package conformance

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/dualstack-agent/node-agent/test/bed"
	"github.com/dualstack-agent/node-agent/test/bed/process"
)

func TestMain(m *testing.M) { bed.Main(m) }

// startServer starts a program on loopback, in the test's own network namespace.
// The port is its last argument. Nodes reach it through the returned proxy.
func startServer(t *testing.T, b *bed.Bed, program string, args ...string) http.Handler {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Fatalf("%v: run `make conformance`, which installs it", err)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	b.Must(err)
	b.Must(free.Close())
	dir, address := t.TempDir(), free.Addr().(*net.TCPAddr)

	cmd := exec.Command(program, append(args, fmt.Sprint(address.Port))...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "AWS_EC2_METADATA_DISABLED=true"}
	server, err := process.Start(cmd, filepath.Join(dir, "log"))
	b.Must(err)
	t.Cleanup(func() {
		server.Kill()
		if t.Failed() {
			t.Logf("--- end of the log of %s\n%s", program, server.Tail(5))
		}
	})
	b.Eventually(program+" listens", func() error {
		conn, err := net.Dial("tcp", address.String())
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: address.String()}) }}
}

// ok is for set-up and reads, which are not under test.
func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
