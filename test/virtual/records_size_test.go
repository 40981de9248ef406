package virtual_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

const nodeLabels = keys.AWSPrefix + "target-node-labels"

// longSelector returns a selector of about that many bytes which matches every Node.
func longSelector(bytes int) string {
	terms := make([]string, bytes/80)
	for i := range terms {
		terms[i] = fmt.Sprintf("label%034d!=%038d", i, 0)
	}
	return strings.Join(terms, ",")
}

// bindPorts makes a Service with a group for each of its ports.
func (s site) bindPorts(name string, ports int, changes ...func(*v1.Service)) {
	s.AddService(name, nil, append(changes, func(svc *v1.Service) {
		var refs []string
		svc.Spec.Ports = nil
		for i := range ports {
			svc.Spec.Ports = append(svc.Spec.Ports, v1.ServicePort{Name: fmt.Sprint("p", i), Port: int32(1000 + i)})
			refs = append(refs, fmt.Sprintf("p%d=%s", i, s.addGroup(fmt.Sprint(name, "-", i)).Name))
		}
		svc.Annotations[keys.TargetGroups] = strings.Join(refs, ",")
	})...)
}

// fillRecords takes all but free bytes of a ConfigMap, as an earlier release
// would have let a Service do. It pads one record with an attribute.
func (s site) fillRecords(name, key string, free int) {
	data := maps.Clone(s.records(name))
	data[key] = strings.TrimSuffix(data[key], "}") + `,"found":{"pad":""}}`
	room := v1.MaxSecretSize - free
	for _, value := range data {
		room -= len(value)
	}
	data[key] = strings.Replace(data[key], `""`, `"`+strings.Repeat("x", room)+`"`, 1)
	s.setRecords(name, data)
}

func TestOneServiceCannotTakeTheRoomOfTheOthers(t *testing.T) {
	t.Parallel()
	var unknown []string
	for i := range 400 {
		unknown = append(unknown, fmt.Sprintf("%s%d=1", strings.Repeat("k", 70), i))
	}
	for key, value := range map[string]string{nodeLabels: longSelector(32000), keys.AWSPrefix + "target-group-attributes": strings.Join(unknown, ",")} {
		t.Run(key, func(t *testing.T) {
			onSite(t, func(s site) {
				s.bindPorts("greedy", 32, annotated(key, value))
				s.Start()
				s.AwaitCondition(time.Minute, "greedy", keys.TargetsSynced, metav1.ConditionFalse, "RecordsFull")
				s.bindPorts("ordinary", 50, annotated(nodeLabels, longSelector(800)))
				s.AwaitCondition(time.Minute, "ordinary", keys.TargetsSynced, metav1.ConditionTrue)
				s.DeleteService("greedy")
				s.AwaitGone(time.Minute, "greedy")
			})
		})
	}
}

func TestAsTheRecordsFillLargeServicesAreRefusedFirst(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.serve()
		for i := range 12 {
			s.bindPorts(fmt.Sprint("large", i), 3, annotated(nodeLabels, longSelector(32000)))
			s.Sleep(time.Second)
		}
		s.AwaitCondition(0, "large11", keys.TargetsSynced, metav1.ConditionFalse, "RecordsFull", "default/large11", keys.BindingRecords, "shorten")
		for i := range 12 {
			s.bindPorts(fmt.Sprint("medium", i), 1, annotated(nodeLabels, longSelector(32000)))
			s.Sleep(time.Second)
		}
		s.expectWarning(keys.BindingRecords, "RecordsNearlyFull", "default/large0")
		if used := s.Metric("node_agent_records_used_ratio"); used < 0.75 || used > 0.9 {
			t.Errorf("the metric says that %v of the room is used", used)
		}
		s.bind("small", []string{"small"})
		s.awaitSynced("small")

		// A Service that would now be refused still follows its node ports.
		s.UpdateService("large0", onPort(31000))
		s.expect(moment, "large0-0", "a b c")
		s.awaitSynced("large0")
	})
}

func TestLeavingNeedsNoRoom(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(site){
		"deletion":  func(s site) { s.DeleteService("web"); s.AwaitGone(2*time.Minute, "web") },
		"unbinding": func(s site) { s.Annotate("web", keys.TargetGroups, "") },
	} {
		t.Run(name, func(t *testing.T) {
			onSite(t, func(s site) {
				s.bind("other", []string{"other"})
				s.serve()
				s.Stop()
				for key := range s.records(keys.BindingRecords) {
					if strings.HasPrefix(key, "other.") {
						s.fillRecords(keys.BindingRecords, key, 0)
					}
				}
				s.Start()
				s.Sleep(time.Minute)
				leave(s)
				s.expect(moment, "web", "")
			})
		})
	}
}

func TestAFullLedgerIsStillPruned(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.serve()
		s.Stop()
		s.fillRecords(keys.NodeRecords, "c", 0)
		s.Start()
		s.AddNode("d")
		s.AddNode("e")
		s.AwaitCondition(time.Minute, "web", keys.TargetsSynced, metav1.ConditionFalse, keys.NodeRecords)
		s.DeleteNode("a")
		s.awaitPruned(3*time.Minute, "a")
		s.DeleteNode("c")
		s.expect(time.Minute, "web", "b d e")
	})
}

func TestTheRecordOfALoadBalancerHasAShareToo(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.AddService("web", nil, virtual.OurClass)
		s.Start()
		// What an edit names stays in the record until AWS has taken a whole spec.
		for edit := range 8 {
			var unknown []string
			for i := range 400 {
				unknown = append(unknown, fmt.Sprintf("%s%d.%d=1", strings.Repeat("k", 70), edit, i))
			}
			s.Annotate("web", keys.AWSPrefix+"attributes", strings.Join(unknown, ","))
			s.Sleep(10 * time.Second)
		}
		s.AwaitCondition(0, "web", keys.LoadBalancerReady, metav1.ConditionFalse, "RecordsFull", keys.LoadBalancerRecords)
		s.DeleteService("web")
		s.AwaitGone(10*time.Minute, "web")
	})
}
