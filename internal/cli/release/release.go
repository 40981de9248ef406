// Package release makes the agent stop managing Services, whether or not it is
// running. It changes nothing in AWS, and can be run again after any failure.
package release

import (
	"context"
	"encoding/json"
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

// leaderTimeout is how long we wait for a running leader to remove its finalizers.
const leaderTimeout = 15 * time.Second

// Request says what to release.
type Request struct {
	// Each of Services is "namespace/name", or a name that only one namespace has.
	Services []string
	All      bool
	DryRun   bool
}

// Run releases Services. Even after an error, the Result lists those that were released.
func Run(ctx context.Context, c *inspect.Cluster, request Request) (Result, error) {
	result := Result{DryRun: request.DryRun, Released: []string{}, Remains: []inspect.Resource{}}
	stored, err := openRecords(ctx, c)
	if err != nil {
		return result, err
	}
	bindings := stored.bindings.Bindings()
	names, err := choose(c, stored, request)
	if err != nil {
		return result, err
	}
	backs := map[types.NamespacedName]*HandBack{}
	for _, name := range names {
		record, _ := stored.loadBalancers.Get(nlb.ServiceOwner(name.String()).RecordKey())
		backs[name] = handBack(c.Service(name.String()), record, bindings[name])
	}
	if !request.DryRun {
		names, err = release(ctx, c, names, backs)
	}
	for _, name := range names {
		if result.Released = append(result.Released, name.String()); backs[name] != nil {
			result.HandedBack = append(result.HandedBack, *backs[name])
		}
	}
	result.noteDeclaredOff(c.Settings.PeersOff)
	if len(names) > 0 || request.All {
		result.listRemains(ctx, c, names, bindings, request.All)
	}
	return result, err
}

// choose returns the Services that the request names. It includes deleted ones that
// still have records, because a leader would otherwise deregister their targets,
// and because the record of a retained NLB may keep an earlier release from leading.
func choose(c *inspect.Cluster, stored storedRecords, request Request) (chosen []types.NamespacedName, err error) {
	ours := map[types.NamespacedName]bool{}
	for i, s := range c.Services {
		ours[types.NamespacedName{Namespace: s.Namespace, Name: s.Name}] = c.Serves(&c.Services[i])
	}
	for name := range stored.bindings.Bindings() {
		ours[name] = true
	}
	for key, record := range stored.loadBalancers.All() {
		if namespace, name, _ := strings.Cut(record.Owner(key), "/"); record.Retained && c.Service(record.Owner(key)) == nil {
			ours[types.NamespacedName{Namespace: namespace, Name: name}] = true
		}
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

// release returns the Services that it has released. A failure of one does not stop the others.
func release(ctx context.Context, c *inspect.Cluster, names []types.NamespacedName, backs map[types.NamespacedName]*HandBack) (released []types.NamespacedName, err error) {
	var errs []error
	failed := func(name types.NamespacedName, err error) bool {
		if err != nil {
			errs = append(errs, fmt.Errorf("release %s: %w", name, err))
		}
		return err != nil
	}
	marked := slices.DeleteFunc(slices.Clone(names), func(name types.NamespacedName) bool {
		// The hand-back is part of this patch, since the record that says who made the NLB goes right after it.
		patch, _ := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": backs[name].edits()}}) // Strings always encode.
		_, err := c.Kube.CoreV1().Services(name.Namespace).Patch(ctx, name.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "node-agent-release"})
		return failed(name, unlessGone(err))
	})
	awaitLeader(ctx, c, marked)

	// Read the records again, because the leader may have written more before it stopped.
	stored, err := openRecords(ctx, c)
	if err != nil {
		return nil, errors.Join(append(errs, err)...)
	}
	released = slices.DeleteFunc(marked, func(name types.NamespacedName) bool { return failed(name, stored.drop(ctx, c, name)) })
	return released, errors.Join(errs...)
}

func unlessGone(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// awaitLeader waits until a running leader has removed its finalizers, which ends its work on
// those Services. Otherwise it could still write to AWS after the command has said "released".
func awaitLeader(ctx context.Context, c *inspect.Cluster, names []types.NamespacedName) {
	if leader, err := c.Leader(ctx); err == nil && !leader.Alive {
		return
	}
	// A timeout is no error. The leader may just have died, and the caller then does its part.
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, leaderTimeout, true, func(ctx context.Context) (bool, error) {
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

// drop removes the records, and only then the finalizer. A Service that is being deleted vanishes
// with its finalizer, and a leader that found records with no Service would deregister their targets.
func (r storedRecords) drop(ctx context.Context, c *inspect.Cluster, name types.NamespacedName) error {
	if err := r.bindings.Drop(ctx, name); err != nil {
		return err
	}
	if err := r.loadBalancers.Delete(ctx, nlb.ServiceOwner(name.String()).RecordKey()); err != nil {
		return err
	}
	s, err := get(ctx, c, name)
	if err == nil {
		err = service.LetGo(ctx, c.Kube.CoreV1(), s)
	}
	return unlessGone(err)
}
