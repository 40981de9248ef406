package awssim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
)

// operation carries out one action, under the Sim's lock, and returns the body of
// the reply. An error that is no *Error is a fault of the simulator.
type operation func(w *world, c Call) ([]byte, error)

// credentialScope finds the access key, region and service of a SigV4 header.
// The signature itself is not checked.
var credentialScope = regexp.MustCompile(`Credential=([^/]+)/\d+/([^/]+)/([^/]+)/aws4_request`)

// ServeHTTP answers for EC2, ELB and Global Accelerator on one endpoint.
func (s *Sim) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	c, err := s.parse(r)
	var body []byte
	switch failure, served := r.Context().Value(failedReadKey{}).(failedRead); {
	case err != nil:
	case failure.aborted:
		panic(http.ErrAbortHandler)
	case served:
		err = failure.err
	case c.AccessKey == AdminKey:
		s.mu.Lock()
		body, err = s.execute(c, 0)
		s.mu.Unlock()
	default:
		body, err = s.serve(r.Context(), c)
	}

	rw.Header().Set("X-Amzn-Requestid", requestID)
	rw.Header().Set("Content-Type", "text/xml")
	if c.Service.speaksJSON() {
		rw.Header().Set("Content-Type", "application/x-amz-json-1.1")
	}
	if err != nil {
		e := asError(err)
		rw.WriteHeader(e.Status)
		body = errorBody(c.Service, e)
	}
	_, _ = rw.Write(body) // a caller that has gone needs no reply
}

const requestID = "00000000-0000-4000-8000-000000000000"

func (s *Sim) parse(r *http.Request) (Call, error) {
	scope := credentialScope.FindStringSubmatch(r.Header.Get("Authorization"))
	if scope == nil {
		return Call{}, &Error{http.StatusForbidden, "MissingAuthenticationToken", "Request is missing Authentication Token"}
	}
	c := Call{AccessKey: scope[1], Service: Service(scope[3]), Arrived: time.Now()}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return c, err
	}
	region := s.region
	if c.Service == Accelerator {
		region = "us-west-2"
		if strings.HasPrefix(s.region, "cn-") || strings.HasPrefix(s.region, "us-gov-") {
			// That region is in the commercial partition, which does not know other partitions' credentials.
			return c, refuse("UnrecognizedClientException", "The security token included in the request is invalid")
		}
	}
	if c.Service.speaksJSON() {
		_, c.Action, _ = strings.Cut(r.Header.Get("X-Amz-Target"), ".")
		c.Body = body
	} else if err := c.readForm(body); err != nil {
		return c, err
	}
	if scope[2] != region {
		return c, &Error{http.StatusForbidden, "SignatureDoesNotMatch", "Credential should be scoped to a valid region: " + region}
	}
	return c, nil
}

func (s Service) speaksJSON() bool { return s == Accelerator || s == Shield }

// readForm takes in the body of a call to EC2 or ELB.
func (c *Call) readForm(body []byte) (err error) {
	if c.Params, err = url.ParseQuery(string(body)); err != nil {
		return refuse("MalformedQueryString", "%v", err)
	}
	c.Action = c.Params.Get("Action")
	c.Params.Del("Action")
	c.Params.Del("Version")
	return nil
}

// serve takes a call through hooks, faults, buckets, its IAM policy and the log.
func (s *Sim) serve(ctx context.Context, c Call) (body []byte, err error) {
	s.mu.Lock()
	fate, latency, before := s.fate(c), s.opts.Latency, s.before
	s.mu.Unlock()

	travel(ctx, latency/2+fate.Delay)
	for _, hook := range before {
		(*hook)(c)
	}
	travel(ctx, 0)

	s.mu.Lock()
	c.Time, c.Lost = time.Now(), fate.LoseReply
	switch {
	case fate.Fail != nil:
		err = fate.Fail(c)
	case s.opts.Throttle && !s.admit(c):
		err = Throttled(c)
	default:
		if err = s.authorize(c); err == nil {
			body, err = s.execute(c, fate.Stale)
		}
	}
	if err != nil {
		c.Code = asError(err).Code
	}
	c.output = nil
	s.calls = append(s.calls, c)
	after := s.after
	s.mu.Unlock()

	for _, hook := range after {
		(*hook)(c)
	}
	travel(ctx, latency/2+fate.DelayReply)
	if c.Lost {
		panic(http.ErrAbortHandler)
	}
	return body, err
}

func (s *Sim) execute(c Call, stale time.Duration) ([]byte, error) {
	op, ok := s.operations[c.Service][c.Action]
	if !ok {
		return nil, refuse("InvalidAction", "the simulator has no action %s:%s", c.Service, c.Action)
	}
	if c.IsWrite() {
		s.remember()
	}
	return op(s.worldOf(stale), c)
}

// travel lets time pass, and drops the connection if the caller has given up.
func travel(ctx context.Context, d time.Duration) {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		panic(http.ErrAbortHandler)
	}
}

func asError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{http.StatusInternalServerError, "InternalFailure", err.Error()}
}

func errorBody(service Service, e *Error) []byte {
	detail := fmt.Sprintf("<Code>%s</Code><Message>%s</Message>", e.Code, html.EscapeString(e.Message))
	switch service {
	case Accelerator, Shield:
		return must(json.Marshal(map[string]string{"__type": e.Code, "Message": e.Message}))
	case EC2:
		return fmt.Appendf(nil, "<Response><Errors><Error>%s</Error></Errors><RequestID>%s</RequestID></Response>", detail, requestID)
	default:
		return fmt.Appendf(nil, "<ErrorResponse><Error><Type>Sender</Type>%s</Error><RequestId>%s</RequestId></ErrorResponse>", detail, requestID)
	}
}
