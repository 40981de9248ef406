package accelerator_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	ga "github.com/aws/aws-sdk-go-v2/service/globalaccelerator"
	gatypes "github.com/aws/aws-sdk-go-v2/service/globalaccelerator/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/accelerator"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/records"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

// world is a Service whose internet-facing IPv4 NLB somebody else made.
type world struct {
	*testing.T
	sim     *awssim.Sim
	admin   *ga.Client
	network *awssim.Cluster
	cluster keys.Cluster
	manager *accelerator.Manager
	records *accelerator.Records
	spec    accelerator.Spec
	nlb     awssim.LoadBalancer
}

func run(t *testing.T, test func(*world)) {
	t.Helper()
	runWith(t, awssim.Options{PageSize: 1, Timing: awssim.Timing{Deployment: 90 * time.Second}}, test)
}

func runWith(t *testing.T, options awssim.Options, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, sim: awssim.New(options)}
		w.admin, w.network = w.sim.AcceleratorClient(), w.sim.AddCluster("prod")
		w.cluster = keys.Cluster{Name: "prod", UID: "uid-1", VPC: w.network.VPC}
		w.spec = accelerator.Spec{Service: "shop/web", UID: "uid-web", Ports: []accelerator.Port{{Protocol: accelerator.TCP, Number: 443}}}
		w.nlb = w.addNLB(awssim.LoadBalancer{})
		w.restart()
		w.begin()
		test(w)
	})
}

// restart makes the Manager of a new leader that has lost the records.
func (w *world) restart() {
	w.records = records.InMemory[accelerator.Record]()
	w.manager = w.newManager(w.records, false)
}

func (w *world) newManager(stored *accelerator.Records, dryRun bool) *accelerator.Manager {
	return accelerator.New(accelerator.Config{
		AWS: awsapi.FromConfig(w.sim.Config("agent"), awsapi.Options{}), Cluster: w.cluster,
		Engine: reconcile.Engine{Drift: drift.NewGuard(nil), DryRun: dryRun}, Records: stored, Started: settle.Now(),
	})
}

// begin records that the Service has no accelerator yet.
func (w *world) begin() {
	w.must(nil, w.records.Put(w.Context(), accelerator.RecordKey(w.spec.Service), accelerator.Record{UID: w.spec.UID}))
}

// planner returns a Manager that only plans.
func (w *world) planner() *accelerator.Manager {
	return w.newManager(records.InMemory[accelerator.Record](), true)
}

func (w *world) plan(hostname string, planned *accelerator.Traits) ([]report.Change, error) {
	result := w.planner().Sync(w.Context(), w.spec, hostname, planned)
	return result.Changes, result.Err()
}

// addNLB makes one with a security group and a listener, but no target.
func (w *world) addNLB(lb awssim.LoadBalancer) awssim.LoadBalancer {
	lb.Name = fmt.Sprint("nlb", len(w.sim.TargetGroups()))
	lb.Zones, lb.SecurityGroups = []awssim.Zone{{Subnet: w.network.Public[0].ID}}, []string{w.network.NodeGroup}
	lb.Listeners = []awssim.Listener{{Port: 443, TargetGroup: w.sim.AddTargetGroup(awssim.TargetGroup{Name: lb.Name, VPC: w.network.VPC}).ARN}}
	return w.sim.AddLoadBalancer(lb)
}

func (w *world) makeHealthy(lb awssim.LoadBalancer) {
	w.sim.Register(lb.Name, awssim.Target{ID: w.network.AddNode(0).ID, Port: 30443})
}

func (w *world) sync() (accelerator.Result, error) {
	result := w.manager.Sync(w.Context(), w.spec, w.nlb.DNSName, nil)
	return result, result.Err()
}

func (w *world) delete() (accelerator.Result, error) {
	result := w.manager.Delete(w.Context(), w.spec.Service)
	return result, result.Err()
}

// drive calls step as the Service's owner would, until it is at rest or 20 minutes have passed.
func (w *world) drive(step func() (accelerator.Result, error)) (result accelerator.Result, err error) {
	for start := time.Now(); time.Since(start) < 20*time.Minute; time.Sleep(max(result.RetryAfter, time.Second)) {
		result, err = step()
		if report.IsRefusal(err) || awsapi.IsPermanent(err) || err == nil && result.RetryAfter == 0 {
			break
		}
	}
	return result, err
}

// settle syncs until the accelerator is ready, and checks its listeners against want, as [world.shape] has them.
func (w *world) settle(want string) accelerator.Result {
	w.Helper()
	result, err := w.drive(w.sync)
	if err != nil || result.State != accelerator.Ready {
		w.Fatalf("Sync = %+v, %v\n%s", result, err, w.sim.Calls().Writes())
	}
	if a := w.only(); !a.Deployed || !a.Enabled || a.DNSName != result.Accelerator.DNSName {
		w.Fatalf("Sync says %+v of %+v", result.Accelerator, a)
	}
	w.shape(want)
	if changes, err := w.plan(w.nlb.DNSName, nil); err != nil || len(changes) > 0 {
		w.Fatalf("still planned: %v, %v", changes, err)
	}
	return result
}

func (w *world) remove() {
	w.Helper()
	if result, err := w.drive(w.delete); err != nil || result.State != accelerator.Deleted {
		w.Fatalf("Delete = %+v, %v", result, err)
	}
}

func (w *world) refused(step func() (accelerator.Result, error), says string) {
	w.Helper()
	if _, err := w.drive(step); !report.IsRefusal(err) || !strings.Contains(err.Error(), says) {
		w.Fatalf("got %v, want a refusal that says %q", err, says)
	}
}

func (w *world) only() awssim.GlobalAccelerator {
	w.Helper()
	all := w.sim.Accelerators()
	if len(all) != 1 {
		w.Fatalf("%d accelerators, want one\n%s", len(all), w.sim.Calls().Writes())
	}
	return all[0]
}

// shape compares the listeners with text such as "TCP[[80 81]] 100%(nlb0 128 true)":
// ports, then each group's dial and its endpoints' names, weights and preservation.
func (w *world) shape(want string) {
	w.Helper()
	var words []string
	for _, l := range w.only().Listeners {
		words = append(words, fmt.Sprint(l.Protocol, l.Ports))
		for _, g := range l.Groups {
			parts := []string{fmt.Sprint(g.Dial, "%")}
			for _, e := range g.Endpoints {
				parts = append(parts, fmt.Sprintf("(%s %d %t)", strings.Split(e.ARN, "/")[2], e.Weight, e.Preserve))
			}
			words = append(words, strings.Join(parts, ""))
		}
	}
	if got := strings.Join(words, " "); got != want {
		w.Fatalf("the accelerator is\n%s, want\n%s\n%s", got, want, w.sim.Calls().Writes())
	}
}

func (w *world) wantCalls(action string, want int) {
	w.Helper()
	if got := w.sim.Calls().Writes().Action(action); len(got) != want {
		w.Fatalf("%d writes match %s, want %d\n%s", len(got), action, want, got)
	}
}

func (w *world) must(_ any, err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// tune sets the first group's dial and endpoints, as a user would.
func (w *world) tune(dial float32, weight int32, preserve bool, nlbs ...awssim.LoadBalancer) {
	w.Helper()
	in := &ga.UpdateEndpointGroupInput{
		EndpointGroupArn: &w.only().Listeners[0].Groups[0].ARN, TrafficDialPercentage: &dial, EndpointConfigurations: []gatypes.EndpointConfiguration{},
	}
	for _, lb := range nlbs {
		in.EndpointConfigurations = append(in.EndpointConfigurations,
			gatypes.EndpointConfiguration{EndpointId: &lb.ARN, Weight: &weight, ClientIPPreservationEnabled: &preserve})
	}
	w.must(w.admin.UpdateEndpointGroup(w.Context(), in))
}

func (w *world) addOtherRegion() {
	w.Helper()
	w.must(w.admin.CreateEndpointGroup(w.Context(), &ga.CreateEndpointGroupInput{
		ListenerArn: &w.only().Listeners[0].ARN, EndpointGroupRegion: new("us-east-1"),
		EndpointConfigurations: []gatypes.EndpointConfiguration{{EndpointId: new("arn:aws:elasticloadbalancing:us-east-1:123456789012:loadbalancer/net/far/1")}},
	}))
}
