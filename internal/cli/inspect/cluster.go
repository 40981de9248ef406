// Package inspect reads a cluster and its AWS account from outside, for the
// operator's commands. It writes nothing.
package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/controller"
	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
	"github.com/dualstack-agent/node-agent/internal/leader/hook"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/leader/podnet"
	"github.com/dualstack-agent/node-agent/internal/leader/service"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Settings are the leader's flags that decide what it does.
type Settings struct {
	service.Options
	ClusterName string
	Hook        hook.Options
	PodNetwork  podnet.Options
}

// Cluster is a cluster as one command sees it.
type Cluster struct {
	Kube kubernetes.Interface
	// Namespace is that of the agent's Lease and records.
	Namespace string
	Settings  Settings
	// Nodes and Services are sorted by namespace and name.
	Nodes    []v1.Node
	Services []v1.Service

	// These reach AWS only when first called, so a command that does not need AWS works without it.
	AWS           func() (*awsapi.Clients, error)
	Identity      func() (keys.Cluster, error)
	Instances     func() (map[string]*ec2types.Instance, error)
	LoadBalancers func() (*nlb.Manager, error)
}

// Open lists the Nodes and Services. ctx bounds the later reads too.
func Open(ctx context.Context, kube kubernetes.Interface, namespace string, settings Settings) (*Cluster, error) {
	nodes, err := kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list the Nodes: %w", err)
	}
	services, err := kube.CoreV1().Services(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list the Services: %w", err)
	}
	if err := checkNamespace(ctx, kube, namespace); err != nil {
		return nil, err
	}
	c := &Cluster{Kube: kube, Namespace: namespace, Settings: settings, Nodes: nodes.Items, Services: services.Items}
	c.AWS = sync.OnceValues(func() (*awsapi.Clients, error) { return awsapi.New(ctx, awsapi.Options{Region: c.NodesRegion()}) })
	c.Identity = withAWS(c, func(aws *awsapi.Clients) (keys.Cluster, error) { return controller.Identify(ctx, c.leaderConfig(aws)) })
	c.Instances = withAWS(c, func(aws *awsapi.Clients) (map[string]*ec2types.Instance, error) { return c.readInstances(ctx, aws.EC2) })
	c.LoadBalancers = withAWS(c, func(aws *awsapi.Clients) (*nlb.Manager, error) {
		identity, err := c.Identity()
		return nlb.New(nlb.Config{AWS: aws, Cluster: identity}), err
	})
	return c, nil
}

// checkNamespace refuses a --namespace in which the agent has no records, as when someone gives a
// Service's namespace. The commands would otherwise take all the agent's targets for somebody else's.
func checkNamespace(ctx context.Context, kube kubernetes.Interface, namespace string) error {
	// An error is ignored, so that a user who may not list all ConfigMaps can still run the command.
	found, err := kube.CoreV1().ConfigMaps(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + keys.ClusterRecords})
	if err == nil && len(found.Items) > 0 && !slices.ContainsFunc(found.Items, func(m v1.ConfigMap) bool { return m.Namespace == namespace }) {
		return fmt.Errorf("the agent's records are in the namespace %s, not %s: give --namespace %[1]s, which names the agent's namespace and not a Service's", found.Items[0].Namespace, namespace)
	}
	return nil
}

func withAWS[T any](c *Cluster, read func(*awsapi.Clients) (T, error)) func() (T, error) {
	return sync.OnceValues(func() (none T, err error) {
		aws, err := c.AWS()
		if err != nil {
			return none, err
		}
		return read(aws)
	})
}

func (c *Cluster) leaderConfig(aws *awsapi.Clients) controller.Config {
	cfg := controller.Config{Options: c.Settings.Options, Kube: c.Kube, AWS: aws, Namespace: c.Namespace, ClusterName: c.Settings.ClusterName, Hook: c.Settings.Hook}
	cfg.PodNetwork = c.Settings.PodNetwork
	cfg.ResyncPeriod = time.Minute // A preview plans only once, so the value does not matter.
	return cfg
}

// preview runs the leader's planners. If services is not nil, they plan those in place of the cluster's.
func (c *Cluster) preview(ctx context.Context, services []*v1.Service) (controller.Overview, error) {
	aws, err := c.reachAWS()
	if err != nil {
		return controller.Overview{}, err
	}
	return controller.Preview(ctx, c.leaderConfig(aws), services)
}

// Diagnose follows the live path of each of services, and returns the verdicts by "namespace/name".
func (c *Cluster) Diagnose(ctx context.Context, services []*v1.Service) (map[string]diagnosis.Diagnosis, error) {
	aws, err := c.reachAWS()
	if err != nil {
		return nil, err
	}
	return controller.Diagnose(ctx, c.leaderConfig(aws), services)
}

// reachAWS tries one call, so that an unreachable AWS fails once and not for each Service.
func (c *Cluster) reachAWS() (*awsapi.Clients, error) {
	if _, err := c.Instances(); err != nil {
		return nil, fmt.Errorf("%s; `node-agent doctor` looks for the cause", awsapi.Message(err))
	}
	return c.AWS()
}

// NodesRegion returns the region that the Nodes are labelled with, if any.
func (c *Cluster) NodesRegion() (region string) {
	for _, node := range c.Nodes {
		region = cmp.Or(region, node.Labels[v1.LabelTopologyRegion])
	}
	return region
}

// readInstances returns, by the Node's name, the instances that EC2 knows.
func (c *Cluster) readInstances(ctx context.Context, api *ec2.Client) (map[string]*ec2types.Instance, error) {
	var ids []string
	for i := range c.Nodes {
		ids = append(ids, lbsync.ClaimedInstances(&c.Nodes[i])...)
	}
	byID := map[string]*ec2types.Instance{}
	err := awsapi.EachInstance(ctx, api, ids, func(instance *ec2types.Instance) { byID[*instance.InstanceId] = instance })
	byNode := map[string]*ec2types.Instance{}
	for i, node := range c.Nodes {
		for _, id := range lbsync.ClaimedInstances(&c.Nodes[i]) {
			if instance := byID[id]; instance != nil {
				byNode[node.Name] = instance
			}
		}
	}
	return byNode, err
}

// Name returns "namespace/name".
func Name(service *v1.Service) string { return service.Namespace + "/" + service.Name }

// Service returns the Service called "namespace/name", or nil.
func (c *Cluster) Service(name string) *v1.Service {
	for i := range c.Services {
		if Name(&c.Services[i]) == name {
			return &c.Services[i]
		}
	}
	return nil
}

// Serves reports whether a Service asks the agent for anything, or still carries its finalizer.
func (c *Cluster) Serves(service *v1.Service) bool {
	return spec.Parse(service, c.Settings.Options.Options).Any() || slices.Contains(service.Finalizers, keys.Finalizer)
}
