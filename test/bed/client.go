package bed

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed/backend"
)

// The address families.
const (
	IPv4 = awssim.IPv4
	IPv6 = awssim.IPv6
)

// requestTimeout is long, so that a loaded machine fails no request.
const requestTimeout = 15 * time.Second

// Address is a port of a load balancer or accelerator, as a client of one family reaches it.
type Address struct {
	Family awssim.Family
	Host   string
	Port   int
	// From is the client's address, by default [awssim.Client].
	From netip.Addr
}

func (a Address) String() string {
	return net.JoinHostPort(a.Host, strconv.Itoa(a.Port)) + " over " + string(a.Family)
}

// BothFamilies returns a port's address for clients of IPv4 and of IPv6.
func BothFamilies(host string, port int) []Address {
	return []Address{{Family: IPv4, Host: host, Port: port}, {Family: IPv6, Host: host, Port: port}}
}

// Get makes one request on a new connection.
func (c *Cluster) Get(address Address) (answer backend.Answer, err error) {
	body, err := get(c.T.Context(), func(ctx context.Context) (net.Conn, error) { return c.Dial(ctx, address) }, "/")
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	if err != nil {
		return answer, fmt.Errorf("%s: %w", address, err)
	}
	return answer, nil
}

// AwaitAnswer waits until a request succeeds.
func (c *Cluster) AwaitAnswer(address Address) (answer backend.Answer) {
	c.T.Helper()
	c.Eventually("a client gets an answer", func() (err error) {
		answer, err = c.Get(address)
		return err
	})
	return answer
}

// get is an HTTP client that neither pools connections nor tries again, which would hide failures.
func get(ctx context.Context, dial func(context.Context) (net.Conn, error), path string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	conn, err := dial(ctx)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	if _, err := fmt.Fprintf(conn, "GET %s HTTP/1.0\r\n\r\n", path); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return body, err
}

// SteadyClient opens new connections, one after another, and counts those that fail.
type SteadyClient struct {
	cluster *Cluster
	cancel  context.CancelFunc
	running sync.WaitGroup

	// These belong to the goroutine until it has ended.
	answered int
	failures []error
}

// steadyPause is between one round of requests and the next.
const steadyPause = 40 * time.Millisecond

// StartClient waits until each of the addresses answers reliably, and then
// keeps asking them in turn.
func (c *Cluster) StartClient(addresses ...Address) *SteadyClient {
	c.T.Helper()
	// Until its first health checks are in, an NLB also sends to nodes with no pod.
	c.Eventually("every request is answered", func() error {
		for range 10 {
			if err := errors.Join(c.getEach(addresses)...); err != nil {
				return err
			}
		}
		return nil
	})
	ctx, cancel := context.WithCancel(c.T.Context())
	s := &SteadyClient{cluster: c, cancel: cancel}
	s.running.Go(func() {
		// One round more after Stop, so that the last change is tried too.
		for last := false; !last; time.Sleep(steadyPause) {
			last = ctx.Err() != nil
			failures := c.getEach(addresses)
			s.answered += len(addresses) - len(failures)
			s.failures = append(s.failures, failures...)
		}
	})
	c.T.Cleanup(s.running.Wait)
	return s
}

func (c *Cluster) getEach(addresses []Address) (failures []error) {
	for _, address := range addresses {
		if _, err := c.Get(address); err != nil {
			failures = append(failures, fmt.Errorf("at %s, %w", time.Now().Format("15:04:05.000"), err))
		}
	}
	return failures
}

// Stop ends the client, and returns how many requests were answered and why the others failed.
func (s *SteadyClient) Stop() (answered int, failures []error) {
	s.cancel()
	s.running.Wait()
	return s.answered, s.failures
}

// MustNotHaveFailed ends the client, and ends the test if a request failed. It
// returns how many were answered.
func (s *SteadyClient) MustNotHaveFailed() int {
	s.cluster.T.Helper()
	answered, failures := s.Stop()
	if len(failures) > 0 {
		s.cluster.T.Fatalf("%d of %d connections failed, first %v", len(failures), answered+len(failures), failures[0])
	}
	return answered
}
