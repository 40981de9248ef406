package virtual

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// backedUp lists the kinds that the leader reads, by resource.
var backedUp = map[schema.GroupVersionResource]string{
	{Version: "v1", Resource: "configmaps"}:                                "ConfigMap",
	{Version: "v1", Resource: "nodes"}:                                     "Node",
	{Version: "v1", Resource: "services"}:                                  "Service",
	{Group: "discovery.k8s.io", Version: "v1", Resource: "endpointslices"}: "EndpointSlice",
}

// Backup is a snapshot of etcd.
type Backup map[schema.GroupVersionResource][]runtime.Object

// BackUp takes a snapshot of etcd.
func (c *Cluster) BackUp() Backup {
	c.T.Helper()
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	backup := Backup{}
	for resource, kind := range backedUp {
		list, err := c.store.List(resource, resource.GroupVersion().WithKind(kind), "")
		c.must(err)
		backup[resource], err = meta.ExtractList(list)
		c.must(err)
	}
	return backup
}

// Restore stops the leader, and puts etcd back as it was, UIDs and finalizers included. AWS stays as it is.
func (c *Cluster) Restore(backup Backup) {
	c.T.Helper()
	c.Stop()
	present := c.BackUp()
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	for resource := range backedUp {
		for _, obj := range present[resource] {
			m, err := meta.Accessor(obj)
			c.must(err)
			c.must(c.store.ObjectTracker.Delete(resource, m.GetNamespace(), m.GetName()))
		}
		for _, obj := range backup[resource] {
			obj = obj.DeepCopyObject()
			c.must(c.store.ObjectTracker.Create(resource, obj, c.store.stamp(obj).GetNamespace()))
		}
	}
}
