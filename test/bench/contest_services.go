package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

const (
	hostnameTime     = "new Service: to its hostname"
	lastHostnameTime = "100 new Services: to the last hostname"

	// AWS's bucket for CreateLoadBalancer.
	createBurst, createRefill = 10, 0.2
)

// timeEach watches until so many objects pass a test or the limit is over. The result waits for that, and
// returns when each first passed, by name.
func (a *arena) timeEach(open func(context.Context, metav1.ListOptions) (watch.Interface, error), n int, limit time.Duration, passes func(runtime.Object) bool) (wait func() map[string]time.Time) {
	ctx, cancel := context.WithTimeout(a.T.Context(), limit)
	events, err := open(ctx, metav1.ListOptions{ResourceVersion: "0", TimeoutSeconds: new(int64(limit.Seconds()))})
	a.Must(err)
	passed, done := map[string]time.Time{}, make(chan struct{})
	go func() {
		defer close(done)
		defer cancel()
		for event := range events.ResultChan() {
			if object, ok := event.Object.(metav1.Object); ok && passed[object.GetName()].IsZero() && passes(event.Object) {
				if passed[object.GetName()] = time.Now(); len(passed) == n {
					return
				}
			}
		}
	}()
	return func() map[string]time.Time {
		<-done
		return passed
	}
}

// provision asks for NLBs of two ports. It returns the seconds until each hostname that came within the limit, in order.
func (a *arena) provision(prefix string, services int, limit time.Duration) (seconds []float64) {
	class := "service.k8s.aws/nlb"
	if a.isAgent() {
		class = keys.LoadBalancerClass
	}
	wait := a.timeEach(a.Kube.CoreV1().Services(bed.Namespace).Watch, services, limit, func(object runtime.Object) bool {
		s := object.(*corev1.Service)
		return s.Labels["batch"] == prefix && len(s.Status.LoadBalancer.Ingress) > 0
	})
	start := time.Now()
	for i := range services {
		a.CreateService(bed.Service(fmt.Sprint(prefix, "-", i), bed.Annotations{keys.AWSPrefix + "scheme": "internet-facing"}, bed.WithHTTPS, bed.IPv4Only, func(s *corev1.Service) {
			s.Labels, s.Spec.Type, s.Spec.LoadBalancerClass = map[string]string{"batch": prefix}, corev1.ServiceTypeLoadBalancer, &class
		}))
	}
	for _, at := range wait() {
		seconds = append(seconds, at.Sub(start).Seconds())
	}
	slices.Sort(seconds)
	return seconds
}

func measureHostname(a *arena) {
	const rounds = 4
	a.prepare(func() {})
	var times, calls []float64
	for round := range 1 + rounds {
		start := time.Now()
		times = append(times, a.provision(fmt.Sprint("new-", round), 1, bed.Patience)...)
		a.Must(bed.Equal(len(times), round+1))
		calls = append(calls, count(since(start, a.AWS.Calls())))
		a.awaitIdle(2 * time.Second)
	}
	// The first also makes what the NLBs share.
	a.report(figure{name: "first new Service: to its hostname", unit: " s", samples: times[:1]})
	a.report(figure{name: hostnameTime, unit: " s", samples: times[1:]})
	a.report(figure{name: "new Service: AWS calls until then", samples: calls[1:]})
}

func measureHundred(a *arena) {
	const services = 100
	floor := latency.Seconds() + (services-createBurst)/createRefill
	limit := time.Duration(1.6 * floor * float64(time.Second))
	a.prepare(func() {})
	a.T.Logf("%s: %s", a.name, hundredRow)
	start := time.Now()
	times := a.provision("new", services, limit)
	calls := since(start, a.AWS.Calls())
	a.report(figure{name: fmt.Sprintf("100 new Services: hostnames within %.0f s", limit.Seconds()), samples: []float64{count(times)}, goal: atLeast(services)})
	for len(times) < services { // These count as having come at the limit.
		times = append(times, limit.Seconds())
	}
	a.report(figure{name: "100 new Services: to the 50th hostname", unit: " s", samples: times[services/2-1:][:1], floor: (services/2 - createBurst) / createRefill})
	a.report(figure{name: lastHostnameTime, unit: " s", samples: times[services-1:], floor: floor, goal: atMost(1.2 * floor)})
	a.report(figure{name: "100 new Services: AWS calls", samples: []float64{count(calls)}})
	a.report(figure{name: "100 new Services: throttled calls", samples: []float64{count(calls.Where(awssim.Call.IsThrottled))}, goal: atMost(0)})
}
