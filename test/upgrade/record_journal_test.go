package upgrade

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	k8stesting "k8s.io/client-go/testing"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// journal writes down what happens in an account.
type journal struct {
	account

	mu      sync.Mutex // while it is held, the leader can start no write
	objects map[objectName][]byte
	last    time.Time
	writes  []write
}

// recordStory lets the leader live through a script.
func recordStory(t *testing.T, script script) (s story) {
	var inventories []string
	inAccount(t, func(a account) {
		j := &journal{account: a, last: time.Now()}
		// Looking before each write puts it after all that it can depend on.
		a.AWS.Before(func(awssim.Call) { j.lockAndNote() })
		a.FailKube(func(k8stesting.Action) error { j.lockAndNote(); return nil })
		record := func(act func()) phase {
			p := j.phase(act)
			inventories = append(inventories, a.inventory())
			return p
		}
		s.Account = a.ids
		s.Create = record(func() {
			a.setClusterUID()
			a.addNodes("a", "b", "c")
			script.create(a)
			a.Start()
		})
		for _, service := range a.services() {
			for _, condition := range service.Status.Conditions {
				if condition.Status != metav1.ConditionTrue {
					a.T.Fatalf("the Service %s has not settled: %v", service.Name, condition)
				}
			}
		}
		s.Change = record(func() { script.change(a) })
		s.Delete = record(func() {
			for _, service := range a.services() {
				a.DeleteService(service.Name)
			}
		})
	})

	// The simulator's log has no replies. Its IDs are predictable, so the same requests bring the same ones.
	inAccount(t, func(a account) {
		for n, p := range []phase{s.Create, s.Change, s.Delete} {
			for _, w := range p.writes() {
				time.Sleep(w.After.Duration)
				if w.AWS != nil {
					w.AWS.Returned = a.writeToAWS(w.AWS)
				}
			}
			a.Sleep(patience)
			if a.inventory() != inventories[n] {
				a.T.Fatalf("replaying gives\n%s\nin place of\n%s", a.inventory(), inventories[n])
			}
		}
	})
	return s
}

func (a account) setClusterUID() {
	a.writeToKubernetes(&kubernetesWrite{
		objectName: objectName{Kind: "Namespace", Name: metav1.NamespaceSystem},
		Create:     []byte(`{"metadata":{"name":"kube-system","uid":"5d0c6f0e-7b1a-4c57-9a43-2f8e1b6d3c90"}}`),
	})
}

func (a account) addNodes(names ...string) {
	for _, name := range names {
		a.RegisterNode(name, a.instances[name], func(node *v1.Node) { node.Labels["pool"] = "web" })
	}
}

func (a account) replaceNode() {
	a.addNodes("d")
	a.DeleteNode("b")
}

func (a account) services() []v1.Service {
	list, err := a.Kube.CoreV1().Services(metav1.NamespaceAll).List(a.T.Context(), metav1.ListOptions{})
	check(a.T, err)
	return list.Items
}

// phase lets the users act, and then the leader until it has settled.
func (j *journal) phase(act func()) (p phase) {
	take := func(act func()) []write {
		j.mu.Lock()
		defer j.mu.Unlock()
		act()
		j.note()
		writes := j.writes
		j.writes = nil
		return writes
	}
	p.Users = take(act)
	j.Sleep(patience)
	p.Leader = take(func() {})
	return p
}

func (j *journal) lockAndNote() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.note()
}

func (j *journal) add(at time.Time, w write) {
	w.After.Duration, j.last = at.Sub(j.last), at
	j.writes = append(j.writes, w)
}

// note adds the writes that have taken effect since it last looked.
func (j *journal) note() {
	for _, call := range j.AWS.ResetCalls().Writes() {
		if call.Code != "" {
			continue
		}
		w := &awsWrite{Service: call.Service, Action: call.Action, Form: map[string]string{}, JSON: call.Body}
		for key := range call.Params {
			w.Form[key] = call.Params.Get(key)
		}
		j.add(call.Time, write{AWS: w})
	}

	before, now := j.objects, j.snapshot()
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(now))
	slices.SortFunc(names, func(a, b objectName) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for _, name := range slices.Compact(names) {
		w := &kubernetesWrite{objectName: name}
		switch {
		case bytes.Equal(before[name], now[name]):
			continue
		case before[name] == nil:
			w.Create = now[name]
		case now[name] == nil:
			w.Gone = true
		default:
			var err error
			w.Patch, err = jsonmergepatch.CreateThreeWayJSONMergePatch(before[name], now[name], before[name])
			check(j.T, err)
		}
		j.add(time.Now(), write{Kubernetes: w})
	}
	j.objects = now
}

func (j *journal) snapshot() map[objectName][]byte {
	objects := map[objectName][]byte{}
	for kind, version := range kinds {
		resource, _ := meta.UnsafeGuessKindToResource(version.WithKind(kind))
		list, err := j.invoke(k8stesting.NewListAction(resource, version.WithKind(kind), metav1.NamespaceAll, metav1.ListOptions{}))
		check(j.T, err)
		items, err := meta.ExtractList(list)
		check(j.T, err)
		for _, item := range items {
			object, err := meta.Accessor(item)
			check(j.T, err)
			object.SetResourceVersion("")
			objects[objectName{kind, object.GetNamespace(), object.GetName()}], err = json.Marshal(item)
			check(j.T, err)
		}
	}
	return objects
}
