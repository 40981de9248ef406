package bed

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/bed/controlplane"
)

// server is a control plane with one of the shipped deployments applied.
type server struct {
	*controlplane.ControlPlane
	deployment Deployment
	dir        string
	// policyInForce is set once the admission policy has been seen to refuse.
	policyInForce atomic.Bool
}

// pool keeps servers between scenarios: one takes seconds to start, and
// milliseconds to empty.
type pool struct {
	mu      sync.Mutex
	servers []*server
}

var idle pool

// take returns an empty server for the caller alone.
func (p *pool) take(ctx context.Context, deployment Deployment) (*server, error) {
	p.mu.Lock()
	if i := slices.IndexFunc(p.servers, func(s *server) bool { return s.deployment == deployment }); i >= 0 {
		defer p.mu.Unlock()
		s := p.servers[i]
		p.servers = slices.Delete(p.servers, i, i+1)
		return s, nil
	}
	p.mu.Unlock()
	return startServer(ctx, deployment)
}

// put empties a server and keeps it for the next scenario.
func (p *pool) put(ctx context.Context, s *server) error {
	if err := s.empty(ctx); err != nil {
		s.stop()
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.servers = append(p.servers, s)
	return nil
}

func (p *pool) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.servers {
		s.stop()
	}
	p.servers = nil
}

func startServer(ctx context.Context, deployment Deployment) (*server, error) {
	manifests, err := deployment.manifests()
	if err != nil {
		return nil, err
	}
	s := &server{deployment: deployment}
	if s.dir, err = os.MkdirTemp("", "node-agent-control-plane-"); err != nil {
		return nil, err
	}
	if s.ControlPlane, err = controlplane.Start(ctx, s.dir); err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir))
	}
	if err := controlplane.Apply(ctx, s.Config, manifests); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func (s *server) stop() {
	s.Stop()
	_ = os.RemoveAll(s.dir) // nothing depends on it
}

// empty removes what scenarios and agents make. Namespaces stay, since no
// controller would finish deleting them.
func (s *server) empty(ctx context.Context) error {
	var (
		core, all    = s.Client.CoreV1(), metav1.ListOptions{}
		now          = metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}
		noFinalizers = []byte(`{"metadata":{"finalizers":null}}`)
		errs         []error
	)
	note := func(err error) {
		if !apierrors.IsNotFound(err) {
			errs = append(errs, err)
		}
	}
	services, err1 := core.Services(corev1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name!=kubernetes"})
	nodes, err2 := core.Nodes().List(ctx, all)
	namespaces, err3 := core.Namespaces().List(ctx, all)
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}

	for _, service := range services.Items {
		_, err := core.Services(service.Namespace).Patch(ctx, service.Name, types.MergePatchType, noFinalizers, metav1.PatchOptions{})
		note(err)
		note(core.Services(service.Namespace).Delete(ctx, service.Name, now))
	}
	for _, node := range nodes.Items {
		_, err := core.Nodes().Patch(ctx, node.Name, types.MergePatchType, noFinalizers, metav1.PatchOptions{})
		note(err)
	}
	note(core.Nodes().DeleteCollection(ctx, now, all))
	for _, namespace := range namespaces.Items {
		note(s.Client.DiscoveryV1().EndpointSlices(namespace.Name).DeleteCollection(ctx, now, all))
		note(core.Pods(namespace.Name).DeleteCollection(ctx, now, all))
		note(core.Events(namespace.Name).DeleteCollection(ctx, now, all))
	}
	note(s.Client.AppsV1().Deployments(Namespace).DeleteCollection(ctx, now, all))
	note(s.Client.AppsV1().StatefulSets(Namespace).DeleteCollection(ctx, now, all))
	note(s.Client.AppsV1().DaemonSets(Namespace).DeleteCollection(ctx, now, all))
	note(core.ConfigMaps(AgentNamespace).DeleteCollection(ctx, now, all))
	note(s.Client.CoordinationV1().Leases(AgentNamespace).Delete(ctx, keys.Component, now))
	return errors.Join(errs...)
}
