package awsapi

import (
	"context"
	"errors"
	"sync"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go/middleware"
	"github.com/prometheus/client_golang/prometheus"
)

// outcome labels a request in the metric.
type outcome string

const (
	succeeded outcome = "success"
	rejected  outcome = "rejected"
	denied    outcome = "denied"
	throttled outcome = "throttled"
	failed    outcome = "error"
)

func outcomeOf(err error) outcome {
	switch {
	case err == nil:
		return succeeded
	case IsThrottled(err):
		return throttled
	case IsDenied(err):
		return denied
	case IsRejected(err):
		return rejected
	default:
		return failed
	}
}

// calls is the middleware around each attempt of each call.
type calls struct {
	pacer *Pacer
	guard func(context.Context) error
	count *prometheus.CounterVec

	mu           sync.Mutex
	firstFailure time.Time // since the last call that did not fail
}

func newCalls(pacer *Pacer, o Options) *calls {
	c := &calls{pacer: pacer, guard: o.Guard, count: prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "node_agent_aws_calls_total",
		Help: "Requests to AWS, retries included, by action and outcome: success, rejected, denied, throttled or error.",
	}, []string{"action", "outcome"})}
	if o.Registerer != nil {
		if taken, ok := errors.AsType[prometheus.AlreadyRegisteredError](o.Registerer.Register(c.count)); ok {
			c.count, _ = taken.ExistingCollector.(*prometheus.CounterVec)
		}
	}
	return c
}

// install puts c inside the retry loop and before signing, so that a request
// that waited long is not sent with an old signature.
func (c *calls) install(stack *middleware.Stack) error {
	return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("Pace", c.attempt), "Retry", middleware.After)
}

func (c *calls) attempt(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (
	out middleware.FinalizeOutput, meta middleware.Metadata, err error,
) {
	service, action := awsmiddleware.GetServiceID(ctx), middleware.GetOperationName(ctx)
	if err := c.pacer.wait(ctx, service, action); err != nil {
		return out, meta, err
	}
	if c.guard != nil {
		if err := c.guard(ctx); err != nil {
			return out, meta, err
		}
	}
	trace, _ := ctx.Value(traceKey{}).(*Sent)
	if trace != nil {
		trace.at = time.Now()
	}
	out, meta, err = next.HandleFinalize(ctx, in)
	if trace != nil && outcomeOf(err) == failed {
		trace.unanswered = true
	}
	if ctx.Err() != nil {
		return out, meta, err
	}
	result := outcomeOf(err)
	c.count.WithLabelValues(action, string(result)).Inc()
	if result == throttled {
		c.pacer.throttled(service, action)
	}
	c.recordResult(result == failed || result == denied)
	return out, meta, err
}

func (c *calls) recordResult(failure bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case !failure:
		c.firstFailure = time.Time{}
	case c.firstFailure.IsZero():
		c.firstFailure = time.Now()
	}
}

func (c *calls) failingFor() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.firstFailure.IsZero() {
		return 0
	}
	return time.Since(c.firstFailure)
}
