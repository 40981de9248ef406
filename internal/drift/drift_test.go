package drift

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
)

func TestGuard(t *testing.T) {
	type step struct {
		after time.Duration
		value string
		write bool
	}
	for name, steps := range map[string][]step{
		"undone three times in ten minutes, then tried hourly": {
			{time.Minute, "a", true}, {time.Minute, "a", true}, {time.Minute, "a", false},
			{59 * time.Minute, "a", false}, {time.Minute, "a", true}, {time.Minute, "a", false}, {time.Hour, "a", true},
		},
		"undone seldom":                {{6 * time.Minute, "a", true}, {6 * time.Minute, "a", true}, {6 * time.Minute, "a", true}},
		"another value ends the truce": {{time.Minute, "a", true}, {time.Minute, "a", true}, {time.Minute, "a", false}, {time.Minute, "b", true}},
		"changes that were asked for":  {{time.Second, "b", true}, {time.Second, "a", true}, {time.Second, "b", true}, {time.Second, "a", true}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, s := NewGuard(nil), Setting{Kind: Attribute, Resource: "group", Name: "key"}
				g.Right(s, "a")
				for i, step := range steps {
					time.Sleep(step.after)
					if got := g.Wrong(s, step.value); got != step.write {
						t.Fatalf("step %d: write is %t", i, got)
					} else if got {
						g.Right(s, step.value)
					}
				}
			})
		})
	}
}

func TestAFailingWriteIsOneRepair(t *testing.T) {
	g, s := NewGuard(nil), Setting{Kind: Attribute}
	g.Right(s, "a")
	for range 5 {
		if !g.Wrong(s, "a") {
			t.Fatal("the setting counts as contested")
		}
	}
	g.Right(s, "a")
	if got := testutil.ToFloat64(g.repaired); got != 1 {
		t.Errorf("%v repairs", got)
	}
}
