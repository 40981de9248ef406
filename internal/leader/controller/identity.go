package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/semaphore"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/records"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/wake"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

const (
	clusterKey = "cluster"
	// errorCacheTime is how long a failure to learn the identity is returned without asking EC2
	// again, so that many waiting Services do not each make a call.
	errorCacheTime = 500 * time.Millisecond
)

// clusterRecord is the stored name and VPC.
type clusterRecord struct{ keys.Cluster }

// Valid implements [records.Validator].
func (r clusterRecord) Valid(string) bool { return r.Name != "" && r.VPC != "" }

// identity knows which cluster this is. It learns that at first use and
// records it, since every tag in AWS depends on it.
type identity struct {
	cfg   Config
	table *records.Table[clusterRecord]
	nodes cache.SharedIndexInformer
	uid   string

	lock     *semaphore.Weighted // guards the fields below; unlike a mutex, waiting for it can be cancelled
	err      error
	failedAt time.Time
}

func newIdentity(ctx context.Context, cfg Config, store records.Store, nodes cache.SharedIndexInformer) (*identity, error) {
	system, err := cfg.Kube.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("read the UID of %s: %w", metav1.NamespaceSystem, err)
	}
	table, err := records.Open[clusterRecord](ctx, store, keys.ClusterRecords)
	return &identity{cfg: cfg, table: table, nodes: nodes, uid: string(system.UID), lock: semaphore.NewWeighted(1)}, err
}

// name returns the recorded name even if --cluster-name disagrees, so that target groups still
// follow the nodes.
func (id *identity) name(ctx context.Context) (string, error) {
	cluster, err := id.get(ctx)
	return cluster.Name, err
}

func (id *identity) cluster(ctx context.Context) (keys.Cluster, error) {
	cluster, err := id.get(ctx)
	if flag := id.cfg.ClusterName; err == nil && flag != "" && flag != cluster.Name {
		return cluster, report.Refuse("ClusterNameChanged",
			"--cluster-name is %q, but ConfigMap %s/%s records %q, with which the cluster's resources are tagged; set the flag to that, or leave it out",
			flag, id.cfg.Namespace, keys.ClusterRecords, cluster.Name)
	}
	return cluster, err
}

func (id *identity) get(ctx context.Context) (keys.Cluster, error) {
	if err := id.lock.Acquire(ctx, 1); err != nil {
		return keys.Cluster{}, err
	}
	defer id.lock.Release(1)
	r, recorded := id.table.Get(clusterKey)
	if !recorded {
		if time.Since(id.failedAt) < errorCacheTime {
			return keys.Cluster{}, id.err
		}
		if r.Cluster, id.err = id.learn(ctx); id.err == nil {
			id.err = id.table.Put(ctx, clusterKey, r)
		}
		if id.err != nil {
			id.failedAt = time.Now()
			return keys.Cluster{}, id.err
		}
	}
	r.UID = id.uid
	return r.Cluster, nil
}

// learn asks EC2 about the leader's own instance or, without one, about the Nodes'.
func (id *identity) learn(ctx context.Context) (keys.Cluster, error) {
	ids := []string{id.cfg.InstanceID}
	if id.cfg.InstanceID == "" {
		ids = nil
		for _, obj := range id.nodes.GetStore().List() {
			if node, ok := obj.(*v1.Node); ok {
				ids = append(ids, lbsync.ClaimedInstances(node)...)
			}
		}
		slices.Sort(ids)
		ids = ids[:min(len(ids), awsapi.MaxFilterValues)]
	}
	names, vpcs := sets.New[string](), map[string]int{}
	err := awsapi.EachInstance(ctx, id.cfg.AWS.EC2, ids, func(in *ec2types.Instance) {
		if in.VpcId != nil {
			vpcs[*in.VpcId]++
		}
		tagged := keys.TaggedClusters(awsapi.EC2Tags(in.Tags))
		// An instance with no cluster tag does not contradict the flag.
		if len(tagged) == 0 && id.cfg.ClusterName != "" {
			tagged = []string{id.cfg.ClusterName}
		}
		names.Insert(tagged...)
	})
	found := sets.List(names)
	cluster := keys.Cluster{Name: id.cfg.ClusterName}
	switch {
	case err != nil:
		return cluster, fmt.Errorf("learn the cluster's name and VPC: %w", err)
	case len(vpcs) == 0:
		return cluster, errors.New("the cluster's VPC is not known yet: EC2 shows no instance of a Node in " + id.cfg.AWS.Region)
	case cluster.Name != "" && !names.Has(cluster.Name):
		// A mistyped flag must not be recorded: no node would match it, and the right name would
		// then be refused as a change.
		return cluster, report.Refuse("ClusterUnknown", "--cluster-name is %q, but the instances are tagged for %q; correct the flag, or tag them %s%s",
			cluster.Name, found, keys.KubernetesClusterTagPrefix, cluster.Name)
	case cluster.Name == "" && len(found) != 1:
		return cluster, report.Refuse("ClusterUnknown", "the cluster's name is not known: the tags %s<name> of %s give %q, and it takes just one; set --cluster-name",
			keys.KubernetesClusterTagPrefix, strings.Join(ids[:min(len(ids), 3)], ", "), found)
	case cluster.Name == "":
		cluster.Name = found[0]
	}
	cluster.VPC = slices.MaxFunc(slices.Sorted(maps.Keys(vpcs)), func(a, b string) int { return cmp.Compare(vpcs[a], vpcs[b]) })
	return cluster, nil
}

// keep logs a refused flag, and puts the record back if someone deletes it.
func (id *identity) keep(ctx context.Context, period time.Duration) {
	if _, recorded := id.table.Get(clusterKey); recorded {
		if _, err := id.cluster(ctx); err != nil {
			klog.FromContext(ctx).Error(err, "Target groups follow the nodes, and nothing else is changed")
		}
	}
	for wake.After(ctx, period) {
		if err := id.table.Repair(ctx); err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not check the cluster's record")
		}
	}
}
