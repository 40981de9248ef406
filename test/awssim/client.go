package awssim

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"syscall"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
)

// AdminKey is the access key of somebody else in the account, whose calls are
// validated but not logged, delayed, throttled or failed.
const AdminKey = "AKIAADMIN"

// Endpoint is a URL for clients of [HTTPClient]. Its host never resolves.
const Endpoint = "http://aws.invalid"

// HTTPClient returns a client that hands every request to handler, with no socket
// and no goroutine. The handler is a Sim, or one instance's [Sim.IMDS].
func HTTPClient(handler http.Handler) *http.Client {
	return &http.Client{Transport: inProcess{handler}}
}

type inProcess struct{ handler http.Handler }

func (t inProcess) RoundTrip(r *http.Request) (resp *http.Response, err error) {
	if r.Body != nil {
		defer func() { _ = r.Body.Close() }()
	}
	defer func() {
		switch cause := recover(); cause {
		case nil:
		case http.ErrAbortHandler:
			if err = context.Cause(r.Context()); err == nil {
				err = &net.OpError{Op: "read", Net: "tcp", Err: syscall.ECONNRESET}
			}
		default:
			panic(cause)
		}
	}()
	travel(r.Context(), 0)
	recorder := httptest.NewRecorder()
	t.handler.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}

// Config configures SDK clients that reach the Sim with no socket.
func (s *Sim) Config(accessKey string) aws.Config {
	cfg := aws.Config{
		Region:       s.region,
		Credentials:  credentials.NewStaticCredentialsProvider(accessKey, "secret", ""),
		BaseEndpoint: new(Endpoint),
		HTTPClient:   HTTPClient(s),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.opts.SkipReadXML && accessKey != AdminKey {
		cfg.APIOptions = append(cfg.APIOptions, shortcut{s, accessKey}.install)
	}
	return cfg
}

// ELB returns a client with [AdminKey], to read and change things behind the agent's back.
func (s *Sim) ELB() *elb.Client { return elb.NewFromConfig(s.Config(AdminKey)) }

// EC2 returns a client with [AdminKey], to read and change things behind the agent's back.
func (s *Sim) EC2() *ec2.Client { return ec2.NewFromConfig(s.Config(AdminKey)) }
