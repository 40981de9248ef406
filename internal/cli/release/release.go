// Package release takes Services out of the agent's hands, whether or not one
// runs. It changes nothing in AWS, and can be run again after any failure.
package release

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dualstack-agent/node-agent/internal/cli/inspect"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/leader/service"
	"github.com/dualstack-agent/node-agent/internal/records"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// leaderPatience is how long a live leader gets to let go by itself.
const leaderPatience = 15 * time.Second

// Request says what to release.
type Request struct {
	// Services holds "namespace/name", or a name that only one namespace has.
	Services []string
	All      bool
	DryRun   bool
}

// Run releases Services. The Result is valid beside an error.
func Run(ctx context.Context, c *inspect.Cluster, request Request) (Result, error) {
	result := Result{DryRun: request.DryRun, Released: []string{}, Remains: []inspect.Resource{}}
	stored, err := openRecords(ctx, c)
	if err != nil {
		return result, err
	}
	bindings := stored.bindings.Bindings()
	names, err := choose(c, bindings, request)
	if err != nil {
		return result, err
	}
	if !request.DryRun {
		names, err = release(ctx, c, names)
	}
	for _, name := range names {
		result.Released = append(result.Released, name.String())
	}
	if len(names) > 0 || request.All {
		result.listRemains(ctx, c, names, bindings, request.All)
	}
	return result, err
}

// choose includes Services that are gone and have left records, whose targets a leader would take out.
func choose(c *inspect.Cluster, bindings map[types.NamespacedName][]lbsync.Binding, request Request) (chosen []types.NamespacedName, err error) {
	ours := map[types.NamespacedName]bool{}
	for i, s := range c.Services {
		ours[types.NamespacedName{Namespace: s.Namespace, Name: s.Name}] = c.Serves(&c.Services[i])
	}
	for name := range bindings {
		ours[name] = true
	}
	known := slices.SortedFunc(maps.Keys(ours), func(a, b types.NamespacedName) int { return strings.Compare(a.String(), b.String()) })
	if request.All {
		return slices.DeleteFunc(known, func(name types.NamespacedName) bool { return !ours[name] }), nil
	}
	for _, typed := range request.Services {
		matches := slices.DeleteFunc(slices.Clone(known), func(name types.NamespacedName) bool {
			return !strings.EqualFold(typed, name.String()) && !strings.EqualFold(typed, name.Name)
		})
		switch {
		case len(matches) == 0:
			return nil, fmt.Errorf("there is no Service %q, so nothing was released: write namespace/name, as `node-agent status` does", typed)
		case len(matches) > 1:
			return nil, fmt.Errorf("%q could be any of %v, so nothing was released: write namespace/name", typed, matches)
		case !slices.Contains(chosen, matches[0]):
			chosen = append(chosen, matches[0])
		}
	}
	return chosen, nil
}

// release returns the Services that it has released. One that fails holds up no other.
func release(ctx context.Context, c *inspect.Cluster, names []types.NamespacedName) (released []types.NamespacedName, err error) {
	var errs []error
	failed := func(name types.NamespacedName, err error) bool {
		if err != nil {
			errs = append(errs, fmt.Errorf("release %s: %w", name, err))
		}
		return err != nil
	}
	annotation := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "false"}}}`, keys.Managed)
	marked := slices.DeleteFunc(slices.Clone(names), func(name types.NamespacedName) bool {
		_, err := c.Kube.CoreV1().Services(name.Namespace).Patch(ctx, name.Name, types.MergePatchType, annotation, metav1.PatchOptions{FieldManager: "node-agent-release"})
		return failed(name, unlessGone(err))
	})
	awaitLeader(ctx, c, marked)

	// They are read again, since a leader may have written more before it let go.
	stored, err := openRecords(ctx, c)
	if err != nil {
		return nil, errors.Join(append(errs, err)...)
	}
	released = slices.DeleteFunc(marked, func(name types.NamespacedName) bool { return failed(name, stored.letGo(ctx, c, name)) })
	return released, errors.Join(errs...)
}

func unlessGone(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// awaitLeader lets a leader finish the pass that it may be in, so that it
// writes nothing after the command has said "released".
func awaitLeader(ctx context.Context, c *inspect.Cluster, names []types.NamespacedName) {
	if leader, err := c.Leader(ctx); err == nil && !leader.Alive {
		return
	}
	// If it never lets go, as when it has just died, the command does it all.
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, leaderPatience, true, func(ctx context.Context) (bool, error) {
		for ; len(names) > 0; names = names[1:] {
			if s, err := get(ctx, c, names[0]); err == nil && slices.Contains(s.Finalizers, keys.Finalizer) {
				return false, nil
			}
		}
		return true, nil
	})
}

func get(ctx context.Context, c *inspect.Cluster, name types.NamespacedName) (*v1.Service, error) {
	return c.Kube.CoreV1().Services(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
}

type storedRecords struct {
	bindings      lbsync.Records
	loadBalancers *nlb.Records
}

func openRecords(ctx context.Context, c *inspect.Cluster) (r storedRecords, err error) {
	if r.bindings, err = lbsync.OpenRecords(ctx, c.Kube.CoreV1(), c.Namespace); err != nil {
		return r, err
	}
	r.loadBalancers, err = records.Open[nlb.Record](ctx, records.Store{ConfigMaps: c.Kube.CoreV1(), Namespace: c.Namespace}, keys.LoadBalancerRecords)
	return r, err
}

// letGo drops the records before the finalizer: a Service that is being deleted
// goes with its finalizer, and a leader empties the groups of records that have no Service.
func (r storedRecords) letGo(ctx context.Context, c *inspect.Cluster, name types.NamespacedName) error {
	if err := r.bindings.Drop(ctx, name); err != nil {
		return err
	}
	if err := r.loadBalancers.Delete(ctx, nlb.RecordKey(name.String())); err != nil {
		return err
	}
	s, err := get(ctx, c, name)
	if err == nil {
		err = service.LetGo(ctx, c.Kube.CoreV1(), s)
	}
	return unlessGone(err)
}
