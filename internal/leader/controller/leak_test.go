package controller_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	k8stesting "k8s.io/client-go/testing"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/controller"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// census counts the entries of every map and slice that the product's own types hold, by the field that holds it.
type census struct {
	entries map[string]int
	visited map[uintptr]bool
	// ignored are fields that are not looked into.
	ignored []string
}

func (c census) walk(v reflect.Value, field string) {
	path := v.Type().PkgPath()
	library := v.Kind() == reflect.Struct && path != "" && !strings.Contains(path, "/node-agent/")
	if library || slices.Contains(c.ignored, field) {
		return
	}
	switch v.Kind() { //nolint:exhaustive // the other kinds hold nothing
	case reflect.Pointer:
		if !v.IsNil() && !c.visited[v.Pointer()] {
			c.visited[v.Pointer()] = true
			c.walk(v.Elem(), field)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			c.walk(v.Field(i), v.Type().String()+"."+v.Type().Field(i).Name)
		}
	case reflect.Map, reflect.Slice:
		c.entries[field] += v.Len()
		for _, value := range v.Seq2() {
			c.walk(value, field)
		}
	}
}

// heldAfter returns what a leader holds over two hours after that many Services came and went.
func heldAfter(t *testing.T, services int, add, remove func(c *virtual.Cluster, name string), ignored []string) map[string]int {
	t.Helper()
	held := census{map[string]int{}, map[uintptr]bool{}, ignored}
	virtual.Run(t, awssim.Options{}, func(c *virtual.Cluster) {
		c.Config.GlobalAccelerator = true
		c.AddNode("a")
		ctx, stop := context.WithCancel(klog.NewContext(c.T.Context(), logr.Discard()))
		done := make(chan struct{})
		go func() {
			defer close(done)
			if parts, err := controller.Lead(ctx, c.LeaderConfig(ctx)); err != nil {
				t.Error(err)
			} else {
				held.walk(reflect.ValueOf(parts), "")
			}
		}()
		defer func() { stop(); <-done }()
		for i := range services {
			name := fmt.Sprint("s", i)
			add(c, name)
			c.Sleep(3 * time.Minute)
			remove(c, name)
			c.AwaitGone(10*time.Minute, name)
		}
		c.Sleep(135 * time.Minute)
	})
	return held.entries
}

func TestNothingIsKeptOfAServiceThatHasGone(t *testing.T) {
	const attributes = keys.AWSPrefix + "target-group-attributes"
	kinds := map[string]func(*virtual.Cluster, string){
		"bound": func(c *virtual.Cluster, name string) {
			c.VPC.AddBindableGroup(virtual.Namespace, awssim.TargetGroup{Name: name})
			c.AddService(name, map[string]string{keys.TargetGroups: name, attributes: "stickiness.enabled=true"})
		},
		"provisioned": func(c *virtual.Cluster, name string) {
			c.AddService(name, map[string]string{
				keys.Accelerator: "true", attributes: "stickiness.enabled=true", keys.AWSPrefix + "additional-resource-tags": "team=a",
			}, virtual.OurClass, func(s *v1.Service) { s.Spec.Ports[0].Port += int32(name[1]) })
		},
		"sending to pods": func(c *virtual.Cluster, name string) {
			c.VPC.AddBindableGroup(virtual.Namespace, awssim.TargetGroup{Name: name, TargetType: "ip"})
			c.AddService(name, map[string]string{keys.TargetGroups: name, keys.TargetType: "pod-ip"}, virtual.Selecting(name))
		},
		"misspelt": func(c *virtual.Cluster, name string) {
			c.AddService(name, map[string]string{keys.Prefix + "target-grops": name})
		},
	}
	endings := map[string]func(*virtual.Cluster, string){
		"deleted": (*virtual.Cluster).DeleteService,
		"released": func(c *virtual.Cluster, name string) {
			c.Annotate(name, keys.Managed, "false")
			c.Sleep(time.Second)
			c.DeleteService(name)
		},
		"forced": func(c *virtual.Cluster, name string) {
			c.FailKube(func(k8stesting.Action) error { return errors.New("the finalizer must not be put back") })
			c.UpdateService(name, func(s *v1.Service) { s.Finalizers = nil })
			c.DeleteService(name)
			c.FailKube(nil)
		},
	}
	for kind, add := range kinds {
		for ending, remove := range endings {
			t.Run(kind+" and "+ending, func(t *testing.T) {
				var ignored []string
				if ending != "deleted" { // its resources are still in AWS, and these fields mirror them
					ignored = []string{
						"nlb.surveyor.newest", "nlb.tagCache.entries", "nlb.orphanReport.logged", "nlb.Config.Records",
						"service.loadBalancers.records", "accelerator.Manager.tags",
					}
				}
				if diff := cmp.Diff(heldAfter(t, 1, add, remove, ignored), heldAfter(t, 2, add, remove, ignored)); diff != "" {
					t.Errorf("entries after one Service (-) and after two (+):\n%s", diff)
				}
			})
		}
	}
}
