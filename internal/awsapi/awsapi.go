// Package awsapi sets up the SDK's clients, paces their calls to AWS's token
// buckets, counts them, and sorts their errors by the response that they need.
package awsapi

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/globalaccelerator"
	"github.com/prometheus/client_golang/prometheus"
)

const (
	// acceleratorRegion is the only one that serves Global Accelerator's API.
	// https://docs.aws.amazon.com/general/latest/gr/global_accelerator.html
	acceleratorRegion = "us-west-2"
	// attemptTimeout bounds a request, which the SDK does not.
	attemptTimeout = 20 * time.Second
	// idleConnections keeps a connection for each call of a full burst.
	idleConnections = 40
)

// Options configure [New] and [FromConfig]. All are optional.
type Options struct {
	// Region serves where the SDK's own settings name none.
	Region string
	// Registerer takes the count of calls. Several Clients may share one.
	Registerer prometheus.Registerer
	// Guard is asked just before each request is sent; its error fails the call.
	Guard func(context.Context) error
}

// Clients are the SDK's clients, paced and counted.
type Clients struct {
	Region      string
	EC2         *ec2.Client
	ELB         *elb.Client
	Accelerator *globalaccelerator.Client
	AutoScaling *autoscaling.Client
	Pacer       *Pacer

	calls *calls
}

// New returns clients that follow the SDK's usual settings. It makes no call.
func New(ctx context.Context, o Options) (*Clients, error) {
	cfg, err := LoadConfig(ctx, o.Region)
	if err != nil {
		return nil, err
	}
	return FromConfig(cfg, o), nil
}

// LoadConfig is [LoadSettings] for calls to AWS's APIs, with region as the default region.
func LoadConfig(ctx context.Context, region string) (aws.Config, error) {
	cfg, err := LoadSettings(ctx, config.WithDefaultRegion(region))
	if err != nil {
		return aws.Config{}, err
	}
	if cfg.Region == "" {
		return aws.Config{}, errors.New("no AWS region is known: set AWS_REGION")
	}
	// Set after loading, so that the credential providers keep their own short timeouts.
	client, ok := cfg.HTTPClient.(*awshttp.BuildableClient)
	if !ok {
		client = awshttp.NewBuildableClient()
	}
	cfg.HTTPClient = client.WithTimeout(attemptTimeout).WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConnsPerHost = idleConnections
	})
	return cfg, nil
}

// FromConfig is [New] for settings that are loaded already.
func FromConfig(cfg aws.Config, o Options) *Clients {
	pacer := &Pacer{buckets: map[string]*bucket{}}
	c := &Clients{Region: cfg.Region, Pacer: pacer, calls: newCalls(pacer, o)}
	cfg.APIOptions = append(slices.Clone(cfg.APIOptions), c.calls.install)
	cfg.Retryer = newRetryer
	c.EC2 = ec2.NewFromConfig(cfg)
	c.ELB = elb.NewFromConfig(cfg)
	c.AutoScaling = autoscaling.NewFromConfig(cfg)
	c.Accelerator = globalaccelerator.NewFromConfig(cfg, func(o *globalaccelerator.Options) { o.Region = acceleratorRegion })
	return c
}

func newRetryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		// A long outage would empty the SDK's retry budget; the Pacer bounds the rate instead.
		o.RateLimiter = ratelimit.None
		o.MaxBackoff = 2 * time.Second
		o.Retryables = slices.Insert(o.Retryables, 0, retry.IsErrorRetryable(retry.IsErrorRetryableFunc(func(err error) aws.Ternary {
			if isQuota(err) {
				return aws.FalseTernary
			}
			return aws.UnknownTernary
		})))
	})
}

// FailingFor returns for how long every call has failed for want of AWS,
// credentials or permission: the time since the first such call.
func (c *Clients) FailingFor() time.Duration { return c.calls.failingFor() }
