package serving

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// Wait returns the Service's hostname, if it has one, once its conditions say that its latest version
// serves clients. It calls progress with each new thing that it waits for. It only gets and watches that Service.
func Wait(ctx context.Context, kube kubernetes.Interface, name types.NamespacedName, timeout time.Duration, progress func(string)) (hostname string, _ error) {
	w := waiter{kube: kube, name: name, progress: progress}
	// The first read is outside the timeout, so that a timeout of 0 looks once.
	s, err := Get(ctx, kube, name)
	if err == nil {
		err = w.take(s)
	}
	if err != nil {
		return "", err
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for len(w.awaited) > 0 {
		err := w.follow(limited)
		switch {
		case isFinal(err):
			return "", err
		case len(w.awaited) == 0:
			continue
		case err != nil && limited.Err() == nil:
			w.await([]string{err.Error()})
		}
		if !wake.After(limited, time.Second) {
			if ctx.Err() != nil {
				return "", errors.New("interrupted")
			}
			return "", fmt.Errorf("after %s, Service %s still waits: %s", timeout, name, strings.Join(w.awaited, "; also, "))
		}
	}
	return w.hostname, nil
}

type waiter struct {
	kube     kubernetes.Interface
	name     types.NamespacedName
	progress func(string)

	// awaited is empty once clients can be served.
	awaited  []string
	hostname string
}

// follow takes in the Service's changes until nothing is awaited, or the watch ends.
func (w *waiter) follow(ctx context.Context) error {
	changes, err := w.kube.CoreV1().Services(w.name.Namespace).Watch(ctx, metav1.SingleObject(metav1.ObjectMeta{Name: w.name.Name}))
	if err != nil {
		return fmt.Errorf("cannot watch Service %s: %w", w.name, err)
	}
	defer changes.Stop()
	defer context.AfterFunc(ctx, changes.Stop)()
	// An event only wakes us. It comes from a cache, which could still hold the Service from before an edit.
	for open := true; open; _, open = <-changes.ResultChan() {
		s, err := Get(ctx, w.kube, w.name)
		if err == nil {
			err = w.take(s)
		}
		if err != nil || len(w.awaited) == 0 {
			return err
		}
	}
	return nil
}

// take fails for a Service that will never be served.
func (w *waiter) take(s *v1.Service) error {
	// The agent's flags are not known here, so a Service without a class may yet be claimed.
	if possible := spec.Parse(s, spec.Options{ClaimUnclassed: true}); !possible.Any() && possible.Refused == nil {
		return notOurs(s, possible)
	}
	if s.DeletionTimestamp != nil {
		return finalError{fmt.Errorf("cannot wait for Service %s: it is being deleted", w.name)}
	}
	findings := slices.DeleteFunc(Findings(s, diagnosis.Diagnosis{}), func(f diagnosis.Finding) bool { return !holdsUp(f) })
	var awaited []string
	for _, f := range slices.Concat(outstanding(s, spec.Parse(s, spec.Options{ClaimUnclassed: wasClaimed(s)}), len(findings) > 0), findings) {
		awaited = append(awaited, f.String())
	}
	w.hostname = hostnameOf(s)
	w.await(awaited)
	return nil
}

func (w *waiter) await(awaited []string) {
	for _, text := range awaited {
		if !slices.Contains(w.awaited, text) {
			w.progress(text)
		}
	}
	w.awaited = awaited
}
