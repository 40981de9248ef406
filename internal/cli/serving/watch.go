package serving

import (
	"context"
	"reflect"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dualstack-agent/node-agent/internal/wake"
)

const (
	// glancePeriod is how often a watch reads the Service and its pods, which costs little.
	glancePeriod = 3 * time.Second
	// reportPeriod is how often it asks AWS while those stay the same. The leader shares the account's rate limits.
	reportPeriod = 30 * time.Second
)

// Watch calls show with a report on s, and again whenever that changes, until ctx ends or the Service
// is gone. It passes to warn an error that may pass, once for each run of them.
func (in Inspector) Watch(ctx context.Context, s *v1.Service, show func(Report) error, warn func(error)) error {
	var shown Report
	for s != nil {
		report, err := in.Report(ctx, s)
		if ctx.Err() != nil {
			break
		}
		if err == nil && !reflect.DeepEqual(report, shown) {
			shown, err = report, show(report)
		}
		if err != nil {
			return err
		}
		if s, err = in.awaitChange(ctx, s, report.Pods, warn); err != nil {
			return err
		}
	}
	return nil //nolint:nilerr // The end of ctx is how a person stops watching.
}

// awaitChange returns the Service when a new report is due, or nil when ctx ends.
func (in Inspector) awaitChange(ctx context.Context, before *v1.Service, podsBefore *Pods, warn func(error)) (*v1.Service, error) {
	due, warned := time.Now().Add(reportPeriod), false
	for wake.After(ctx, glancePeriod) {
		s, err := Get(ctx, in.Kube, types.NamespacedName{Namespace: before.Namespace, Name: before.Name})
		switch {
		case isFinal(err):
			return nil, err
		case err == nil:
			pods, _ := countPods(ctx, in.Kube, s) // The report gives the error.
			if s.ResourceVersion != before.ResourceVersion || !reflect.DeepEqual(pods, podsBefore) || time.Now().After(due) {
				return s, nil
			}
		case !warned && ctx.Err() == nil:
			warn(err)
			warned = true
		}
	}
	return nil, nil
}
