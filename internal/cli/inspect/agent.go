package inspect

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// clockSkew is how far a laptop's clock may be ahead before a live Lease looks stale.
const clockSkew = 30 * time.Second

// Workload is a DaemonSet or a Deployment that runs the agent.
type Workload struct {
	// Name includes the kind, as in "DaemonSet kube-system/node-agent".
	Name           string
	ServiceAccount string
	Args           []string
	// Environment has the container's variables, both literal ones and those from a ConfigMap.
	Environment map[string]string
}

// Workloads finds the agent by the label of the shipped manifests.
func Workloads(ctx context.Context, kube kubernetes.Interface, namespace string) ([]Workload, error) {
	labelled := metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=" + keys.Component}
	sets, err := kube.AppsV1().DaemonSets(namespace).List(ctx, labelled)
	if err != nil {
		return nil, fmt.Errorf("look for the agent's DaemonSet: %w", err)
	}
	deployments, err := kube.AppsV1().Deployments(namespace).List(ctx, labelled)
	if err != nil {
		return nil, fmt.Errorf("look for the agent's Deployment: %w", err)
	}
	var workloads []Workload
	add := func(kind, name string, pod v1.PodSpec) {
		for _, container := range pod.Containers {
			if container.Name == keys.Component {
				workloads = append(workloads, Workload{
					kind + " " + namespace + "/" + name, pod.ServiceAccountName,
					container.Args, environment(ctx, kube, namespace, container),
				})
			}
		}
	}
	for _, set := range sets.Items {
		add("DaemonSet", set.Name, set.Spec.Template.Spec)
	}
	for _, deployment := range deployments.Items {
		add("Deployment", deployment.Name, deployment.Spec.Template.Spec)
	}
	return workloads, nil
}

func environment(ctx context.Context, kube kubernetes.Interface, namespace string, container v1.Container) map[string]string {
	variables := map[string]string{}
	for _, source := range container.EnvFrom {
		if source.ConfigMapRef == nil {
			continue
		}
		// An error is ignored because the shipped manifests name an optional ConfigMap.
		if found, err := kube.CoreV1().ConfigMaps(namespace).Get(ctx, source.ConfigMapRef.Name, metav1.GetOptions{}); err == nil {
			for name, value := range found.Data {
				variables[source.Prefix+name] = value
			}
		}
	}
	for _, variable := range container.Env {
		variables[variable.Name] = variable.Value
	}
	return variables
}

// Leader is the current or last holder of a Lease.
type Leader struct {
	Holder  string    `json:"holder"`
	Since   time.Time `json:"since,omitzero"`
	Renewed time.Time `json:"renewed,omitzero"`
	// Alive is false if the Lease was given up or has run out.
	Alive bool `json:"alive"`
}

// LeaderOf reads any controller's Lease.
func LeaderOf(lease *coordinationv1.Lease) Leader {
	s := lease.Spec
	if s.HolderIdentity == nil || *s.HolderIdentity == "" || s.RenewTime == nil || s.LeaseDurationSeconds == nil {
		return Leader{}
	}
	leader := Leader{Holder: *s.HolderIdentity, Renewed: s.RenewTime.Time}
	if s.AcquireTime != nil {
		leader.Since = s.AcquireTime.Time
	}
	leader.Alive = time.Since(leader.Renewed) < time.Duration(*s.LeaseDurationSeconds)*time.Second+clockSkew
	return leader
}

// Leader returns the agent's leader; it is the zero value if there never was one.
func (c *Cluster) Leader(ctx context.Context) (Leader, error) {
	lease, err := c.Kube.CoordinationV1().Leases(c.Namespace).Get(ctx, keys.Component, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return Leader{}, nil
	case err != nil:
		return Leader{}, fmt.Errorf("read the agent's Lease: %w", err)
	}
	return LeaderOf(lease), nil
}
