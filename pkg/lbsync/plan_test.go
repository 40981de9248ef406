package lbsync

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"
)

func TestFairShare(t *testing.T) {
	for _, tc := range []struct {
		limit   int
		demands []int
		want    int
	}{
		{500, []int{350, 350}, 250},
		{500, []int{600, 3}, 497},
		{500, []int{400, 100, 400}, 200},
		{1, []int{5, 5}, 1},
	} {
		if got := fairShare(tc.limit, tc.demands); got != tc.want {
			t.Errorf("fairShare(%d, %v) = %d, want %d", tc.limit, tc.demands, got, tc.want)
		}
	}
}

// randomInput has some nodes in each state, and targets of all kinds.
func randomInput(r *rand.Rand, nodes int) *planInput {
	now := time.Unix(1e9, 0)
	s := &planInput{
		now: now, index: new(newNodeIndex()),
		policy:  Policy{Local: r.IntN(2) == 0, EndpointsOnly: r.IntN(3) == 0},
		binding: Binding{Group: Group{Type: Instances}, NodePort: 2}, ports: []int32{2, 1},
		pods: map[string]pods{}, have: map[Target]holding{},
	}
	if r.IntN(3) == 0 {
		s.policy.NodeLabels = labels.Set{"pool": "0"}.AsSelector()
	}
	ago := func() time.Time { return now.Add(-time.Duration(r.IntN(400)) * time.Second) }
	for i := range nodes {
		m := &member{name: fmt.Sprint(i), instance: fmt.Sprint("i-", i), zone: fmt.Sprint(i % 3), node: &node{labels: labels.Set{"pool": fmt.Sprint(r.IntN(2))}}}
		m.out = []Reason{"", "", Draining, NeverReady}[r.IntN(4)]
		m.leaving = m.out == Draining
		switch r.IntN(8) {
		case 0: // foreign
		case 1: // deleted
			s.index.setEntry(m.name, entry{Instance: m.instance})
		default:
			s.index.setEntry(m.name, entry{Instance: m.instance})
			s.index.setMember(m.name, m)
		}
		if i := r.IntN(6); i < 3 {
			s.pods[m.name] = []pods{{}, {readySince: ago()}, {lostAt: ago()}}[i]
		}
		for port := range int32(3) {
			if r.IntN(3) == 0 {
				s.have[Target{Instance: m.instance, Port: port + 1}] = holding{ago(), justRegistered}
			}
		}
	}
	return s
}

func TestAReadThatBeganBeforeAWriteEndedDoesNotUndoIt(t *testing.T) {
	a, b, start := Target{Instance: "i-a"}, Target{Instance: "i-b"}, time.Now()
	v := view{writes: map[Target]write{}}
	v.observe([]registration{{Target: a, verdict: justRegistered}}, start)
	v.end([]Target{a}, removed)
	v.end([]Target{b}, added)
	if drifted, again := v.observe([]registration{{Target: a, verdict: justRegistered}}, start); len(drifted) > 0 || again.IsZero() || !v.surelyLacks(a) || v.surelyLacks(b) {
		t.Errorf("the stale read was believed: %v", v.have)
	}
	drifted, _ := v.observe([]registration{{Target: a, verdict: justRegistered}}, start.Add(time.Hour))
	if diff := cmp.Diff([]string{"i-a:0", "i-b:0"}, ids(drifted)); diff != "" {
		t.Errorf("a later read was not believed: %s", diff)
	}
}

// FuzzRecords wants any stored text to be refused, or to survive use and being stored again.
func FuzzRecords(f *testing.F) {
	f.Add(`{"id":"i-0a","ips":["10.0.0.1","2001:db8::1"],"az":"a","ready":true,"former":["10.0.0.2"]}`)
	f.Add(`{"id":"i-0a","ips":[""]}`)
	f.Add(`{"namespace":"a","service":"b","group":{"arn":"arn:x:targetgroup/web/1","type":"instance","family":"ipv4"},"nodePort":1,"nodeLabels":"a=b","formerPorts":[2]}`)
	f.Add(`null`)
	f.Fuzz(func(t *testing.T, text string) {
		var e, entryAgain entry
		if json.Unmarshal([]byte(text), &e) == nil && e.Valid("") {
			stored, err := json.Marshal(e)
			if err != nil || json.Unmarshal(stored, &entryAgain) != nil || !entryAgain.equal(e) || !slices.Contains(e.become("i-0", nil).current(), "i-0") {
				t.Errorf("%s became %s", text, stored)
			}
		}
		var r, recordAgain bindingRecord
		if json.Unmarshal([]byte(text), &r) == nil && r.Valid(recordKey(r.Group.ARN)) {
			stored, err := json.Marshal(r.rebound(Service{Name: r.serviceName(), Policy: r.policy()}, r.Binding))
			if err != nil || json.Unmarshal(stored, &recordAgain) != nil || !recordAgain.Valid(recordKey(r.Group.ARN)) {
				t.Errorf("%s became %s", text, stored)
			}
		}
	})
}

func BenchmarkPlan(b *testing.B) {
	for _, nodes := range []int{50, 500, 5000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			s := randomInput(rand.New(rand.NewPCG(1, 0)), nodes)
			s.policy = Policy{}
			for b.Loop() {
				s.plan(s.desired(), quotaShare{total: perZone})
			}
		})
	}
}
