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
	// maxStops is at how many places one story's deletion is cut off.
	maxStops = 24
)

// state is what a leader is judged by.
type state struct {
	aws string
	// objects names each Service and each record, and facts has what is stored in them.
	objects, facts []string
}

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
	for _, name := range []string{"node-agent-cluster", "node-agent-nodes", "node-agent-bindings", "node-agent-load-balancers"} {
		records, err := a.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).List(a.T.Context(), metav1.ListOptions{})
		check(a.T, err)
		for _, table := range records.Items {
			if table.Name != name {
				continue
			}
			for key, text := range table.Data {
				var record any
				check(a.T, json.Unmarshal([]byte(text), &record))
				objects = append(objects, "record "+name+"/"+key)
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

// compareWith reports how the account differs from what the release came to. Later releases may store more facts.
func (a account) compareWith(release state) error {
	objects, facts := a.stored()
	err := errors.Join(
		missing(objects, release.objects, "these are left, where the release removed them"),
		missing(slices.Concat(release.objects, release.facts), slices.Concat(objects, facts), "these are lost or changed"))
	if err != nil {
		return err
	}
	if have := a.inventory(); have != release.aws {
		return fmt.Errorf("AWS differs from how the release left it (-release +now):\n%s", cmp.Diff(release.aws, have))
	}
	return nil
}

// Writing nothing would also be true of a leader that understood nothing. So it
// must then follow the story's changes and deletions to the same end as the release.
func TestTakesOverWithNoWriteToAWS(t *testing.T) {
	t.Parallel()
	eachStory(t, func(t *testing.T, s story) {
		created, changed, deleted := releaseStates(t, s)
		replaying(t, s, func(r replayer) {
			r.replay(s.Create.writes())
			r.Sleep(patience)
			r.Start()
			r.Sleep(quietTime)
			if writes := r.AWS.Calls().Writes(); len(writes) > 0 {
				r.T.Fatalf("taking over wrote to AWS:\n%s", writes)
			}
			check(r.T, r.compareWith(created))
			if orphans := r.Metric("node_agent_orphaned_resources") + r.Metric("node_agent_orphaned_accelerators"); orphans > 0 {
				r.T.Errorf("%v of the release's resources are taken for orphans", orphans)
			}

			r.replay(s.Change.Users)
			r.Await(patience, func() error { return r.compareWith(changed) })
			r.replay(s.Delete.Users)
			r.Await(patience, func() error { return r.compareWith(deleted) })
		})
	})
}

func TestFinishesHalfDoneDeletions(t *testing.T) {
	t.Parallel()
	eachStory(t, func(t *testing.T, s story) {
		_, _, deleted := releaseStates(t, s)
		if strings.Contains(deleted.aws, "dualstack-agent.io/cluster") || slices.ContainsFunc(deleted.objects, func(name string) bool { return strings.HasPrefix(name, "Service ") }) {
			t.Fatalf("the story does not end with nothing left: %q\n%s", deleted.objects, deleted.aws)
		}
		writes := s.Delete.Leader
		for stop := 0; stop < len(writes); stop += 1 + (len(writes)-1)/maxStops {
			t.Run(fmt.Sprintf("after %d of %d writes", stop, len(writes)), func(t *testing.T) {
				t.Parallel()
				replaying(t, s, func(r replayer) {
					r.replay(s.Create.writes(), s.Change.writes(), s.Delete.Users, writes[:stop])
					r.Start()
					r.Await(patience, func() error { return r.compareWith(deleted) })
				})
			})
		}
	})
}
