package virtual_test

import (
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
)

// notes returns the notes on the NLB of the Service web, which its condition must announce.
func (s site) notes() string {
	s.T.Helper()
	notes := spec.Parse(s.Service("web"), spec.Options{}).NLB.Notes()
	message := s.Condition("web", keys.LoadBalancerReady).Message
	s.equal("whether the condition tells of notes", strings.Contains(message, "`node-agent status` has notes"), len(notes) > 0)
	return strings.Join(notes, " ")
}

func (s site) expectNotes(texts ...string) {
	s.T.Helper()
	for _, text := range texts {
		if notes := s.notes(); !strings.Contains(notes, text) {
			s.T.Errorf("got the notes %q, want them to say %q", notes, text)
		}
	}
}

func (s site) expectShortMessage(condition string, texts ...string) {
	s.T.Helper()
	const longest = 160
	s.AwaitCondition(patience, "web", condition, metav1.ConditionTrue, texts...)
	if message := s.Condition("web", condition).Message; len(message) > longest || strings.Contains(message, "\n") {
		s.T.Errorf("%s has %d characters, want one line of at most %d: %q", condition, len(message), longest, message)
	}
}

func TestAHealthyNLBWithEveryNoteHasAShortMessage(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.provision(annotations{aws + "name": strings.Repeat("n", 32), aws + "ip-address-type": "dualstack"}, ipv4Only, from("10.0.0.0/8"), port(22, v1.ProtocolTCP))
		s.expectShortMessage(keys.LoadBalancerReady, s.hostname("web"))
		s.expectNotes("private address", "hairpin", "no IPv6 client")
	})
}

func TestManyHealthyGroupsHaveAShortMessage(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		var groups []string
		for i := range 12 {
			groups = append(groups, fmt.Sprintf("g%031d", i))
		}
		s.bind("web", groups)
		s.expectShortMessage(keys.TargetsSynced, "and 9 more")
	})
}

func TestAHealthyAcceleratorHasAShortMessageThatWarnsOfAnInternalNLB(t *testing.T) {
	t.Parallel()
	runEdge(t, func(e edge) {
		name := strings.Repeat("n", 32)
		e.addOwn(annotations{aws + "name": name, aws + "ip-address-type": "dualstack", keys.AcceleratorAddressType: "dualstack"})
		e.Start()
		e.expectShortMessage(keys.AcceleratorReady, ".dualstack.", "opens internal NLB "+name+" to the internet")
	})
}
