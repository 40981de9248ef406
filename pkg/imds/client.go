// Package imds reads an EC2 instance's metadata as typed values: its identity,
// its network interfaces, and the notices that it is about to go.
//
// It speaks IMDSv2 only, and never through a proxy. An item that IMDS does not
// have is a zero value. Any other failure fails the read, so a result is never
// short of something that merely could not be fetched. Independent items are
// read together. A read fails as soon as one reply takes over four seconds.
package imds

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	sdk "github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"golang.org/x/sync/errgroup"
)

const (
	// replyTimeout limits one request and not a whole read, so that a read of many items still
	// succeeds on a busy host where IMDS is slow.
	replyTimeout = 4 * time.Second
	maxBackoff   = 200 * time.Millisecond

	// connections is small because IMDS shares a limit of 1024 packets a second with DNS and NTP,
	// and each new connection costs packets.
	// https://docs.aws.amazon.com/AWSEC2/latest/UserGuide/instancedata-data-retrieval.html#instancedata-throttling
	connections = 8

	// maxBody is a hundred times the longest list of addresses that an ENI can have.
	maxBody = 256 << 10
)

// ErrUnavailable is in the errors of reads that IMDS refused or did not answer.
var ErrUnavailable = errors.New("instance metadata is unavailable")

// Client reads instance metadata. It is safe for concurrent use.
type Client struct {
	sdk *sdk.Client
}

// Option changes how a [Client] connects.
type Option func(*http.Client)

// WithTransport sends requests through transport.
func WithTransport(transport http.RoundTripper) Option {
	return func(c *http.Client) { c.Transport = transport }
}

// New returns a Client for the endpoint that cfg selects. A cfg from the SDK's
// config.LoadDefaultConfig honours AWS_EC2_METADATA_SERVICE_ENDPOINT, and
// AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE=IPv6 for the IPv6 endpoint.
func New(cfg aws.Config, options ...Option) *Client {
	client := &http.Client{
		// Unlike the SDK's, this transport ignores HTTP_PROXY.
		Transport: &http.Transport{MaxIdleConnsPerHost: connections, IdleConnTimeout: 10 * time.Second},
		Timeout:   replyTimeout,
		// A redirect would carry the token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	for _, option := range options {
		option(client)
	}
	return &Client{sdk.NewFromConfig(cfg, func(o *sdk.Options) {
		o.HTTPClient = boundedClient{client}
		o.EnableFallback = aws.FalseTernary
		o.DisableDefaultTimeout = true
		o.DisableDefaultMaxBackoff = true
		o.Retryer = retry.NewStandard(func(o *retry.StandardOptions) {
			o.Backoff = retry.NewExponentialJitterBackoff(maxBackoff)
			o.RateLimiter = ratelimit.None // an outage must not use up the retries of later reads
			o.Retryables = slices.Insert(o.Retryables, 0, retry.IsErrorRetryable(retry.IsErrorRetryableFunc(noRetryAfterTimeout)))
		})
	})}
}

// noRetryAfterTimeout keeps a request that timed out from being sent again. TCP has
// repeated any lost packet by then.
func noRetryAfterTimeout(err error) aws.Ternary {
	if errors.Is(err, context.DeadlineExceeded) {
		return aws.FalseTernary
	}
	return aws.UnknownTernary
}

// boundedClient limits bodies, which the SDK reads whole.
type boundedClient struct{ client *http.Client }

func (b boundedClient) Do(req *http.Request) (*http.Response, error) {
	resp, err := b.client.Do(req)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxBody)
	}
	return resp, err
}

// get returns the item at path, or "" if there is none.
func (c *Client) get(ctx context.Context, path string) (string, error) {
	out, err := c.sdk.GetMetadata(ctx, &sdk.GetMetadataInput{Path: path})
	// A 404 here means that the item is absent. One for the token would not match, because the SDK
	// does not wrap those errors.
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && reply.HTTPStatusCode() == http.StatusNotFound {
		return "", nil
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return "", fmt.Errorf("instance metadata %s is longer than %d bytes", path, maxBody)
	}
	if err != nil {
		return "", fmt.Errorf("%w: read %s: %w", ErrUnavailable, path, err)
	}
	body, err := io.ReadAll(out.Content)
	return string(body), errors.Join(err, out.Content.Close())
}

// item is a path, and where its value goes.
type item struct {
	path  string
	store func(body string) error
}

func into[T any](target *T, path string, parse func(string) (T, error)) item {
	return item{path, func(body string) (err error) {
		*target, err = parse(body)
		return err
	}}
}

func (c *Client) readItem(ctx context.Context, it item) error {
	body, err := c.get(ctx, it.path)
	if err != nil {
		return err
	}
	if err := it.store(body); err != nil {
		return fmt.Errorf("instance metadata %s is %.80q: %w", it.path, body, err)
	}
	return nil
}

// read fetches items together, and stops at the first that fails.
func (c *Client) read(ctx context.Context, items ...item) error {
	// The first item is read alone, which also fetches the IMDSv2 token. Otherwise the others would
	// queue for the token on a lock in the SDK that ignores ctx, and if IMDS is down, each would
	// time out in turn.
	if err := c.readItem(ctx, items[0]); err != nil {
		return err
	}
	return c.readConcurrently(ctx, items[1:])
}

// readConcurrently fetches items together. Call it only just after IMDS has answered; see read.
func (c *Client) readConcurrently(ctx context.Context, items []item) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(connections)
	for _, it := range items {
		group.Go(func() error { return c.readItem(ctx, it) })
	}
	return group.Wait()
}
