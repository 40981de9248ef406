package virtual

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	k8stesting "k8s.io/client-go/testing"
)

// The fake's watch panics when its buffer is full, which 100 is too small to prevent.
func init() { watch.DefaultChanSize = 4096 }

// store adds to client-go's fake what the leader relies on in a real API
// server: UIDs, resource versions, finalizers that hold up a deletion, and the
// limit on a ConfigMap's size.
type store struct {
	k8stesting.ObjectTracker

	mu      sync.Mutex // makes each request atomic, across clients
	version int
	// cut is closed, and replaced, to end the watches that are open.
	cut chan struct{}
}

func (s *store) stamp(obj runtime.Object) metav1.Object {
	m, err := meta.Accessor(obj)
	if err != nil {
		panic(err)
	}
	s.version++
	m.SetResourceVersion(strconv.Itoa(s.version))
	if m.GetUID() == "" {
		m.SetUID(types.UID("uid-" + strconv.Itoa(s.version)))
		m.SetCreationTimestamp(metav1.Now())
	}
	return m
}

// validate refuses a ConfigMap whose values pass 1 MiB.
func validate(obj runtime.Object) error {
	configMap, ok := obj.(*v1.ConfigMap)
	if !ok {
		return nil
	}
	size := 0
	for _, value := range configMap.Data {
		size += len(value)
	}
	if size > v1.MaxSecretSize {
		return apierrors.NewInvalid(schema.GroupKind{Kind: "ConfigMap"}, configMap.Name, field.ErrorList{field.TooLong(field.NewPath(""), "", v1.MaxSecretSize)})
	}
	return nil
}

// Create implements [k8stesting.ObjectTracker].
func (s *store) Create(gvr schema.GroupVersionResource, obj runtime.Object, ns string, _ ...metav1.CreateOptions) error {
	if err := validate(obj); err != nil {
		return err
	}
	s.stamp(obj)
	if event, ok := obj.(*v1.Event); ok {
		event.Name += "." + event.ResourceVersion // its name holds the time, which here stands still
	}
	return s.ObjectTracker.Create(gvr, obj, ns)
}

// Update implements [k8stesting.ObjectTracker].
func (s *store) Update(gvr schema.GroupVersionResource, obj runtime.Object, ns string, _ ...metav1.UpdateOptions) error {
	m, _ := meta.Accessor(obj)
	stored, err := s.Get(gvr, ns, m.GetName())
	if err != nil {
		return err
	}
	old, _ := meta.Accessor(stored)
	if m.GetUID() != "" && m.GetUID() != old.GetUID() || m.GetResourceVersion() != "" && m.GetResourceVersion() != old.GetResourceVersion() {
		return apierrors.NewConflict(gvr.GroupResource(), m.GetName(), errors.New("the object has been modified"))
	}
	if err := validate(obj); err != nil {
		return err
	}
	m.SetUID(old.GetUID())
	s.stamp(obj)
	return s.ObjectTracker.Update(gvr, obj, ns)
}

// Patch implements [k8stesting.ObjectTracker].
func (s *store) Patch(gvr schema.GroupVersionResource, obj runtime.Object, ns string, _ ...metav1.PatchOptions) error {
	return s.Update(gvr, obj, ns)
}

// Delete implements [k8stesting.ObjectTracker].
func (s *store) Delete(gvr schema.GroupVersionResource, ns, name string, options ...metav1.DeleteOptions) error {
	obj, err := s.Get(gvr, ns, name)
	if err != nil {
		return err
	}
	switch m, _ := meta.Accessor(obj); {
	case len(options) > 0 && !meets(m, options[0].Preconditions):
		return apierrors.NewConflict(gvr.GroupResource(), name, errors.New("a precondition has failed"))
	case len(m.GetFinalizers()) == 0:
		return s.ObjectTracker.Delete(gvr, ns, name)
	case m.GetDeletionTimestamp() != nil:
		return nil
	default:
		m.SetDeletionTimestamp(new(metav1.Now()))
		return s.Update(gvr, obj, ns)
	}
}

func meets(m metav1.Object, p *metav1.Preconditions) bool {
	return p == nil || (p.UID == nil || *p.UID == m.GetUID()) && (p.ResourceVersion == nil || *p.ResourceVersion == m.GetResourceVersion())
}

func (s *store) react(action k8stesting.Action) (bool, runtime.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	handled, obj, err := k8stesting.ObjectReaction(s)(action)
	if m, notObject := meta.Accessor(obj); err == nil && notObject == nil && m.GetDeletionTimestamp() != nil && len(m.GetFinalizers()) == 0 {
		err = s.ObjectTracker.Delete(action.GetResource(), action.GetNamespace(), m.GetName())
	}
	return handled, obj, err
}

// client returns a client of s that asks gate before each request.
func (s *store) client(gate func(k8stesting.Action) error) *fake.Clientset {
	c := &fake.Clientset{}
	c.AddReactor("*", "*", func(action k8stesting.Action) (bool, runtime.Object, error) {
		if err := gate(action); err != nil {
			return true, nil, err
		}
		return s.react(action)
	})
	c.AddWatchReactor("*", func(action k8stesting.Action) (bool, watch.Interface, error) {
		if err := gate(action); err != nil {
			return true, nil, err
		}
		var options metav1.ListOptions
		if a, ok := action.(k8stesting.WatchActionImpl); ok {
			options = a.ListOptions
		}
		w, err := s.Watch(action.GetResource(), action.GetNamespace(), options)
		if err != nil {
			return true, nil, err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		return true, copying(w, s.cut), nil
	})
	return c
}

// copying gives the watcher objects of its own, as a real client does. The
// fake hands out those that it stores, which the leader's informers trim.
func copying(w watch.Interface, cut <-chan struct{}) watch.Interface {
	events := make(chan watch.Event)
	proxy := watch.NewProxyWatcher(events)
	go func() {
		defer close(events)
		defer w.Stop()
		for event := (watch.Event{}); event.Type != watch.Error; {
			select {
			case event = <-w.ResultChan():
			case <-cut:
				// The fake keeps no history to resume from, so the watcher must list again.
				event = watch.Event{Type: watch.Error, Object: &apierrors.NewResourceExpired("too old resource version").ErrStatus}
			case <-proxy.StopChan():
				return
			}
			select {
			case events <- *event.DeepCopy():
			case <-proxy.StopChan():
				return
			}
		}
	}()
	return proxy
}

// FailKube has each of the leader's requests to Kubernetes answered with what
// fail returns, unless that is nil. Open watches go on. Nil ends it.
func (c *Cluster) FailKube(fail func(k8stesting.Action) error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failKube = fail
}

// CutWatches ends the open watches, as a restart of the API server does.
func (c *Cluster) CutWatches() {
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	close(c.store.cut)
	c.store.cut = make(chan struct{})
}

// leaderGate stands in for a real client, which sends nothing once its context has ended.
func (c *Cluster) leaderGate(ctx context.Context) func(k8stesting.Action) error {
	return func(action k8stesting.Action) error {
		c.mu.Lock()
		fail := c.failKube
		c.mu.Unlock()
		err := ctx.Err()
		if err == nil && fail != nil {
			err = fail(action)
		}
		if err == nil && !slices.Contains([]string{"get", "list", "watch"}, action.GetVerb()) {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.kubeWrites = append(c.kubeWrites, action.GetVerb()+" "+action.GetResource().Resource)
		}
		return err
	}
}

// KubeWrites returns the leader's writes to Kubernetes since the last call, such as "patch services".
func (c *Cluster) KubeWrites() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	writes := c.kubeWrites
	c.kubeWrites = nil
	return writes
}

// Warnings returns the Warning Events about the object of that name, as
// "Reason: message", each as often as it was given.
func (c *Cluster) Warnings(name string) []string {
	list, err := c.Kube.CoreV1().Events("").List(c.ctx, metav1.ListOptions{})
	c.must(err)
	slices.SortFunc(list.Items, func(a, b v1.Event) int { return a.FirstTimestamp.Compare(b.FirstTimestamp.Time) })
	var warnings []string
	for _, e := range list.Items {
		if e.InvolvedObject.Name == name && e.Type == v1.EventTypeWarning {
			warnings = append(warnings, slices.Repeat([]string{e.Reason + ": " + e.Message}, int(e.Count))...)
		}
	}
	return warnings
}
