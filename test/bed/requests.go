package bed

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"
)

// Request is one request of an agent to Kubernetes.
type Request struct {
	// Sent is when it left for the API server, and Time when the answer began.
	Sent, Time time.Time
	Agent      string
	// Verb is the HTTP method, or WATCH.
	Verb string
	Path string
	// Selector is the field selector of a list or watch.
	Selector string
	Status   int
	// Refusal is the API server's reason, if RBAC or the admission policy said no.
	Refusal string
}

func (r Request) String() string {
	return fmt.Sprintf("%s: %s %s %d", r.Agent, r.Verb, r.Path, r.Status)
}

// Requests are in the order of their answers.
type Requests []Request

// Where returns the requests for which keep is true.
func (rs Requests) Where(keep func(Request) bool) Requests {
	return slices.DeleteFunc(slices.Clone(rs), func(r Request) bool { return !keep(r) })
}

// Since returns the requests that were answered after t.
func (rs Requests) Since(t time.Time) Requests {
	return rs.Where(func(r Request) bool { return r.Time.After(t) })
}

// Writes returns the requests that change something, other than the Lease.
func (rs Requests) Writes() Requests {
	return rs.Where(func(r Request) bool {
		return r.Verb != http.MethodGet && r.Verb != "WATCH" && !strings.Contains(r.Path, "/leases")
	})
}

// requestLog collects the requests of all the agents of a bed.
type requestLog struct {
	mu       sync.Mutex
	requests Requests
}

// Requests returns all that the agents have asked of Kubernetes.
func (b *Bed) Requests() Requests {
	b.log.mu.Lock()
	defer b.log.mu.Unlock()
	return slices.Clone(b.log.requests)
}

// kubernetesProxy passes an agent's requests, with its own token, to the API server, and logs them.
func (b *Bed) kubernetesProxy(a *Agent) http.Handler {
	target, err := url.Parse(b.server.Config.Host)
	b.Must(err)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(b.server.Config))
	b.Must(err)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		connected := *a.connected.Load()
		if connected.Err() != nil {
			panic(http.ErrAbortHandler)
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(connected, cancel)()
		sent := time.Now()
		proxy := &httputil.ReverseProxy{
			Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(target) },
			Transport:      transport,
			ModifyResponse: func(response *http.Response) error { return b.log.add(a.Name, sent, response) },
			ErrorLog:       log.New(io.Discard, "", 0), // every killed agent breaks its watches
		}
		proxy.ServeHTTP(w, r.WithContext(ctx))
	})
}

// CutOff breaks the agent's watches and fails its requests to Kubernetes, until reconnect is called.
func (a *Agent) CutOff() (reconnect func()) {
	a.disconnect()
	return a.connect
}

func (a *Agent) connect() {
	ctx, cancel := context.WithCancel(context.Background())
	a.connected.Store(&ctx)
	a.disconnect = cancel
}

func (l *requestLog) add(agent string, sent time.Time, response *http.Response) error {
	asked := response.Request
	request := Request{
		Sent: sent, Time: time.Now(), Agent: agent, Verb: asked.Method, Path: asked.URL.Path,
		Selector: asked.URL.Query().Get("fieldSelector"), Status: response.StatusCode,
	}
	if asked.URL.Query().Has("watch") {
		request.Verb = "WATCH"
	}
	if request.Status == http.StatusForbidden || request.Status == http.StatusUnprocessableEntity {
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return err
		}
		response.Body.Close()
		response.Body = io.NopCloser(bytes.NewReader(body))
		if request.Status == http.StatusForbidden || bytes.Contains(body, []byte("ValidatingAdmissionPolicy")) {
			request.Refusal = string(body)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests = append(l.requests, request)
	return nil
}

// serverTLS is for the proxy, since client-go sends a token only over TLS.
func (b *Bed) serverTLS() *tls.Config {
	certificate, err := tls.X509KeyPair(b.server.Certificate, b.server.Key)
	b.Must(err)
	return &tls.Config{Certificates: []tls.Certificate{certificate}}
}
