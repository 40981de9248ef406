package nlb

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nodesg"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/records"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestAnOwnerThatIsNoServiceHasAnNLBOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim := awssim.New(awssim.Options{})
		m := New(Config{
			AWS: awsapi.FromConfig(sim.Config("agent"), awsapi.Options{}), Cluster: keys.Cluster{Name: "prod", UID: "uid", VPC: sim.AddCluster("prod").VPC},
			Engine: reconcile.Engine{Drift: drift.NewGuard(nil)}, Records: records.InMemory[Record](), ResyncPeriod: time.Minute,
		})
		bind := func(context.Context, []Group) error { return nil }
		service, team := web().Owner, Owner{Tag: keys.Prefix + "team", Name: web().Owner.Name}
		for _, owner := range []Owner{service, team} {
			if result := m.Sync(t.Context(), web(func(s *Spec) { s.Owner = owner }), nodesg.Nodes{}, bind); result.State != Ready {
				t.Fatalf("%v: %+v", owner, result)
			}
			if back := ownerOfKey(owner.RecordKey()); back != owner {
				t.Errorf("the record of %v is read as that of %v", owner, back)
			}
		}
		if result := m.Delete(t.Context(), service, bind); !result.Done() {
			t.Fatalf("%+v", result)
		}
		if left := sim.LoadBalancers(); len(left) != 1 || left[0].Tags[team.Tag] != team.Name || len(sim.TargetGroups()) != 1 {
			t.Errorf("left: %+v", left)
		}
	})
}
