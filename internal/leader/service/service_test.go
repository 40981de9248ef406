package service

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

func TestAPatchNamesOnlyWhatTheAgentOwns(t *testing.T) {
	before := &v1.Service{ObjectMeta: metav1.ObjectMeta{Finalizers: []string{keys.Finalizer}, Annotations: map[string]string{keys.AcceleratorDNSName: "a"}}}
	before.Status.Conditions = []metav1.Condition{{Type: keys.TargetsSynced}}
	after := &v1.Service{}
	for want, p := range map[string]patch{
		`{"metadata":{"annotations":{"` + keys.AcceleratorDNSName + `":null},"$deleteFromPrimitiveList/finalizers":["` + keys.Finalizer + `"]}}`: metadataPatch(before, after),
		`{"metadata":{},"status":{"conditions":[{"type":"` + keys.TargetsSynced + `","$patch":"delete"}]}}`:                                      statusPatch(before, after),
		`{"metadata":{}}`: statusPatch(before, before),
	} {
		if got, _ := json.Marshal(p); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAConditionGivesAnEventOnlyWhenItChanges(t *testing.T) {
	stored := &v1.Service{}
	stored.Status.Conditions = []metav1.Condition{{Type: keys.TargetsSynced, Reason: "Synced", Message: "fine"}}
	w := newWorkingCopy(stored)
	if w.setReady(keys.TargetsSynced, "Synced", "other"); len(w.events) != 1 {
		t.Errorf("a new message gives the Events %v", w.events)
	}
	if w.setReady(keys.TargetsSynced, "Synced", "fine"); len(w.events) != 0 {
		t.Errorf("the stored message gives the Events %v", w.events)
	}
	w.setInProgress(keys.TargetsSynced, "Long", strings.Repeat("é", maxMessage))
	if message := w.condition(keys.TargetsSynced).Message; len(message) > maxMessage+len("…") || message != strings.ToValidUTF8(message, "?") {
		t.Errorf("a long message is cut to %d bytes, ending %q", len(message), message[len(message)-8:])
	}
}

func TestOnlyTheOwnersChangesAreEdits(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*v1.Service)
		edit   bool
	}{
		"a port":                 {func(s *v1.Service) { s.Spec.Ports = []v1.ServicePort{{Port: 80}} }, true},
		"an annotation":          {func(s *v1.Service) { s.Annotations[keys.TargetGroups] = "web" }, true},
		"a deletion":             {func(s *v1.Service) { s.DeletionTimestamp = new(metav1.Now()) }, true},
		"the accelerator's name": {func(s *v1.Service) { s.Annotations[keys.AcceleratorDNSName] = "a" }, false},
		"the finalizer":          {func(s *v1.Service) { s.Finalizers = []string{keys.Finalizer} }, false},
	} {
		after := &v1.Service{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{}}}
		if tc.change(after); edited(&v1.Service{}, after) != tc.edit {
			t.Errorf("%s: want edited to be %t", name, tc.edit)
		}
	}
}

func TestAPortIsFoundAgainByItsNumberOrElseItsName(t *testing.T) {
	service := &v1.Service{Spec: v1.ServiceSpec{Ports: []v1.ServicePort{
		{Name: "http", Port: 8080, Protocol: v1.ProtocolTCP, NodePort: 30001},
		{Name: "web", Port: 80, Protocol: v1.ProtocolTCP, NodePort: 30002},
	}}}
	for port, want := range map[lbsync.Port]int32{
		{Name: "http", Number: 80, Protocol: v1.ProtocolTCP}: 30002,
		{Name: "http", Number: 81, Protocol: v1.ProtocolTCP}: 30001,
		{Name: "http", Number: 80, Protocol: v1.ProtocolUDP}: 0,
	} {
		if got := nodePortOf(service, port); got != want {
			t.Errorf("%v has the node port %d, want %d", port, got, want)
		}
	}
}

func TestARefusalBesideATimeoutIsShownAtOnceAndRetried(t *testing.T) {
	err := errors.Join(context.DeadlineExceeded, report.Refuse("PortTaken", "port 22 is taken"))
	refusal, permanent := refusalOf(err)
	if refusal.Reason != "PortTaken" || !permanent || !slices.ContainsFunc(report.Split(err), isTransient) {
		t.Errorf("got %+v, permanent %t", refusal, permanent)
	}
}
