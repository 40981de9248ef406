package upgrade

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// quietTime covers several of the leader's slowest periodic checks.
	quietTime = 20 * time.Minute
	// patience is how long the leader may take to settle.
	patience = 15 * time.Minute
	// A deletion is cut off after each of its writes, unless it has more than
	// longDeletion of them. Those mostly repeat the short ones, and are slow to replay.
	longDeletion = 20
)

// state is what a leader is judged by.
type state struct {
	aws string
	// objects names each Service and each record, and facts has what is stored in them.
	objects, facts []string
}

func isService(object string) bool { return strings.HasPrefix(object, "Service ") }

func (a account) state() state {
	s := state{aws: a.inventory()}
	s.objects, s.facts = a.stored()
	return s
}

func (a account) stored() (objects, facts []string) {
	add := func(format string, args ...any) {
		facts = append(facts, objects[len(objects)-1]+": "+fmt.Sprintf(format, args...))
	}
	services, err := a.Kube.CoreV1().Services(metav1.NamespaceAll).List(a.T.Context(), metav1.ListOptions{})
	check(a.T, err)
	for _, service := range services.Items {
		objects = append(objects, "Service "+service.Namespace+"/"+service.Name)
		for _, finalizer := range service.Finalizers {
			add("finalizer %s", finalizer)
		}
		for key, value := range service.Annotations {
			add("annotation %s=%s", key, value)
		}
		for _, condition := range service.Status.Conditions {
			add("condition %s=%s", condition.Type, condition.Status)
		}
		for _, ingress := range service.Status.LoadBalancer.Ingress {
			add("hostname %s", ingress.Hostname)
		}
	}
	tables, err := a.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).List(a.T.Context(), metav1.ListOptions{})
	check(a.T, err)
	for _, table := range tables.Items {
		for key, text := range table.Data {
			var record any
			check(a.T, json.Unmarshal([]byte(text), &record))
			if name := "record " + table.Name + "/" + key; key == "format_version" {
				facts = append(facts, name+": "+text) // a higher one would rule out a rollback
			} else {
				objects = append(objects, name)
				walkJSON("", record, func(path string, value any) { add("%s=%v", path, value) })
			}
		}
	}
	return objects, facts
}

// walkJSON visits the strings, numbers and booleans in a JSON value.
func walkJSON(path string, value any, visit func(path string, value any)) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, member := range value {
			walkJSON(path+"."+key, member, visit)
		}
	case []any:
		for _, item := range value {
			walkJSON(path+"[]", item, visit)
		}
	default:
		visit(path, value)
	}
}

// releaseStates returns what the release itself had come to at the end of each phase.
func releaseStates(t *testing.T, s story) (created, changed, deleted state) {
	t.Helper()
	replaying(t, s, func(r replayer) {
		after := func(p phase) state {
			r.replay(p.writes())
			r.Sleep(patience)
			return r.state()
		}
		created, changed, deleted = after(s.Create), after(s.Change), after(s.Delete)
	})
	return created, changed, deleted
}

// compareStored reports how Kubernetes differs from what the release came to. Later releases may
// store more, but only while there is a Service to store it for.
func (a account) compareStored(release state) error {
	objects, facts := a.stored()
	lost := missing(slices.Concat(release.objects, release.facts), slices.Concat(objects, facts), "these are lost or changed")
	if slices.ContainsFunc(release.objects, isService) {
		return lost
	}
	return errors.Join(lost, missing(objects, release.objects, "these are left, though every Service was deleted"))
}

// awaitState fails the test unless the leader comes to the release's state within limit.
func (a account) awaitState(limit time.Duration, release state) {
	a.T.Helper()
	for start := time.Now(); time.Since(start) < limit; {
		a.Sleep(30 * time.Second)
		if a.compareStored(release) == nil && a.inventory() == release.aws {
			return
		}
	}
	if diff := cmp.Diff(release.aws, a.inventory()); diff != "" {
		a.T.Errorf("AWS differs from how the release left it (-release +now):\n%s", diff)
	}
	check(a.T, a.compareStored(release))
	if a.T.Failed() {
		a.T.FailNow()
	}
}

// takeOver starts a leader on a state that has settled, and fails the test if it changes anything.
func (a account) takeOver(release state) {
	a.T.Helper()
	a.Sleep(patience)
	a.Start()
	a.Sleep(quietTime)
	if leading, err := a.Leading(); !leading {
		a.T.Fatalf("the leader gave up: %v", err)
	}
	if writes := a.AWS.Calls().Writes(); len(writes) > 0 {
		a.T.Fatalf("taking over wrote to AWS:\n%s", writes)
	}
	a.awaitState(0, release)
}

// Writing nothing would also be true of a leader that understood nothing. So it
// must then follow the story's changes and deletions to the same end as the release.
func TestTakesOverWithNoWriteToAWS(t *testing.T) {
	t.Parallel()
	eachStory(t, func(t *testing.T, s story) {
		created, changed, deleted := releaseStates(t, s)
		replaying(t, s, func(r replayer) {
			r.replay(s.Create.writes())
			r.takeOver(created)
			if orphans := r.Metric("node_agent_orphaned_resources") + r.Metric("node_agent_orphaned_accelerators"); orphans > 0 {
				r.T.Errorf("%v of the release's resources are taken for orphans", orphans)
			}

			r.replay(s.Change.Users)
			r.awaitState(patience, changed)
			r.replay(s.Delete.Users)
			r.awaitState(patience, deleted)
		})
		// What the release left in AWS on purpose still carries traffic, though no Service names it.
		replaying(t, s, func(r replayer) {
			r.replay(s.Create.writes(), s.Change.writes(), s.Delete.writes())
			r.takeOver(deleted)
		})
	})
}

func TestFinishesHalfDoneDeletions(t *testing.T) {
	t.Parallel()
	eachStory(t, func(t *testing.T, s story) {
		_, _, deleted := releaseStates(t, s)
		writes := s.Delete.Leader
		leftovers := strings.Contains(deleted.aws, "dualstack-agent.io/cluster") || slices.ContainsFunc(deleted.objects, isService)
		if len(writes) > 0 && leftovers {
			t.Fatalf("the release's own deletion left something, so it cannot be the measure: %q\n%s", deleted.objects, deleted.aws)
		}
		stride := 1
		if len(writes) > longDeletion {
			stride = len(writes) / 4
		}
		for stop := 0; stop < len(writes); stop += stride {
			t.Run(fmt.Sprintf("after %d of %d writes", stop, len(writes)), func(t *testing.T) {
				t.Parallel()
				replaying(t, s, func(r replayer) {
					r.replay(s.Create.writes(), s.Change.writes(), s.Delete.Users, writes[:stop])
					r.Start()
					r.awaitState(patience, deleted)
				})
			})
		}
	})
}
