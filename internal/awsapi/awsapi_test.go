package awsapi_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/globalaccelerator"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func list(ctx context.Context, c *awsapi.Clients) error {
	_, err := c.ELB.DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{})
	return err
}

func TestErrorClasses(t *testing.T) {
	for name, tc := range map[string]struct {
		fault               awssim.Fault
		permanent, rejected bool
	}{
		"invalid":    {awssim.Fault{Fail: awssim.Code("ValidationError")}, true, true},
		"denied":     {awssim.Fault{Fail: awssim.Denied}, true, true},
		"not found":  {awssim.Fault{Fail: awssim.Code("TargetGroupNotFound")}, false, true},
		"in use":     {awssim.Fault{Fail: awssim.Code("ResourceInUse")}, false, true},
		"throttled":  {fault: awssim.Fault{Fail: awssim.Throttled}},
		"expired":    {fault: awssim.Fault{Fail: awssim.Expired}},
		"internal":   {fault: awssim.Fault{Fail: awssim.Internal}},
		"lost reply": {fault: awssim.Fault{LoseReply: true}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				sim := awssim.New(awssim.Options{})
				sim.Inject(tc.fault)
				c := awsapi.FromConfig(sim.Config("key"), awsapi.Options{})
				wrapped := func() error { return fmt.Errorf("group web: %w", list(t.Context(), c)) }
				err := wrapped()
				if awsapi.IsPermanent(err) != tc.permanent || awsapi.IsRejected(err) != tc.rejected {
					t.Errorf("%v: permanent %t, rejected %t", err, awsapi.IsPermanent(err), awsapi.IsRejected(err))
				}
				if a, b := awsapi.Message(err), awsapi.Message(errors.Join(wrapped(), wrapped())); a != b {
					t.Errorf("the same failure reads %q and %q", a, b)
				}
			})
		})
	}
}

func TestTheUrgentCallGoesFirstAndNoneIsThrottled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim := awssim.New(awssim.Options{Throttle: true})
		c := awsapi.FromConfig(sim.Config("key"), awsapi.Options{})
		var wg sync.WaitGroup
		for range 100 {
			wg.Go(func() { _ = list(t.Context(), c) })
		}
		time.Sleep(time.Second)
		start := time.Now()
		if err := list(awsapi.WithPriority(t.Context(), awsapi.Departure), c); err != nil || time.Since(start) > 100*time.Millisecond {
			t.Errorf("the urgent call took %s: %v", time.Since(start), err)
		}
		wg.Wait()
		if calls := sim.Calls(); len(calls) != 101 || slices.ContainsFunc(calls, awssim.Call.IsThrottled) {
			t.Errorf("calls:\n%s", calls)
		}
	})
}

func TestABacklogLeavesTokensForABurstOfTargetWritesAndForTheNextLeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim := awssim.New(awssim.Options{Throttle: true})
		backlog := func(ctx context.Context) (c *awsapi.Clients, wait func()) {
			c = awsapi.FromConfig(sim.Config("key"), awsapi.Options{})
			var wg sync.WaitGroup
			for range 100 {
				wg.Go(func() { _ = list(ctx, c) })
			}
			time.Sleep(3 * time.Second)
			return c, wg.Wait
		}
		term, end := context.WithCancel(t.Context())
		c, wait := backlog(term)
		start := time.Now()
		for range 20 {
			if _, err := c.Pacer.ReserveTargetWrite(t.Context()); err != nil || time.Since(start) > 0 {
				t.Fatalf("a target write waited for %s: %v", time.Since(start), err)
			}
		}
		end()
		wait()

		_, wait = backlog(t.Context())
		if wait(); slices.ContainsFunc(sim.Calls(), awssim.Call.IsThrottled) {
			t.Errorf("the next leader was throttled:\n%s", sim.Calls())
		}
	})
}

func TestIdleReadsStayApartBehindABacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim := awssim.New(awssim.Options{})
		c := awsapi.FromConfig(sim.Config("key"), awsapi.Options{})
		idle, _ := awsapi.Background(t.Context())
		var wg sync.WaitGroup
		for range 140 {
			wg.Go(func() { _ = list(t.Context(), c) })
		}
		synctest.Wait()
		for range 10 {
			wg.Go(func() { _ = list(idle, c) })
		}
		wg.Wait()
		calls := sim.Calls()
		for i := 141; i < len(calls); i++ {
			if gap := calls[i].Time.Sub(calls[i-1].Time); gap < time.Second/2 {
				t.Errorf("idle reads came %s apart", gap)
			}
		}
	})
}

func TestTheGuardStopsARequest(t *testing.T) {
	sim, lost := awssim.New(awssim.Options{}), errors.New("lost")
	c := awsapi.FromConfig(sim.Config("key"), awsapi.Options{Guard: func(context.Context) error { return lost }})
	if err := list(t.Context(), c); !errors.Is(err, lost) || len(sim.Calls()) > 0 {
		t.Errorf("%v, after %d calls", err, len(sim.Calls()))
	}
}

func TestDefaultEndpoints(t *testing.T) {
	var hosts []string
	c := awsapi.FromConfig(aws.Config{
		Region:      "eu-west-1",
		Credentials: credentials.NewStaticCredentialsProvider("key", "secret", ""),
		HTTPClient: awssim.HTTPClient(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			hosts = append(hosts, r.URL.Host)
			w.WriteHeader(http.StatusBadRequest)
		})),
	}, awsapi.Options{})
	_ = list(t.Context(), c)
	_, _ = c.Accelerator.ListAccelerators(t.Context(), &globalaccelerator.ListAcceleratorsInput{})
	if want := []string{"elasticloadbalancing.eu-west-1.amazonaws.com", "globalaccelerator.us-west-2.amazonaws.com"}; !slices.Equal(hosts, want) {
		t.Errorf("hosts: %v, want %v", hosts, want)
	}
}
