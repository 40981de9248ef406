package nlb

import (
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/leader/nodesg"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// pollInterval is how often provisioning and health checks are asked about.
const pollInterval = 10 * time.Second

// What steps wait for.
var (
	provisioned  = polled("AWS has provisioned the load balancer")
	typeSwitched = polled("the address type has been switched")
)

func polled(until string) reconcile.Wait { return reconcile.Wait{Until: until, Poll: pollInterval} }

// stack is one owner's resources during one run. It is all that the kinds work with.
type stack struct {
	aws *awsapi.Clients
	// desired has no Spec in a deletion.
	desired  *desired
	observed *observed
	// account is the survey that the run began with.
	account *survey
	neighbourhood
	// inherited stands for the last leader's writes, and lastCreate is the cache's as the run began.
	inherited, lastCreate settle.Write
	// cache holds what must outlast the run.
	cache     *ownerCache
	nodeRules *nodesg.Manager
	// vpc is the VPC's security groups as they are believed to be.
	vpc  nodesg.View
	bind BindGroups
}

// kinds returns the kinds of resource in an order in which traffic never depends
// on a later one. A deletion takes them in reverse.
func (s *stack) kinds() []reconcile.Kind {
	return append([]reconcile.Kind{claimKind{s}, securityGroupKind{s}}, s.balancerKinds()...)
}

// balancerKinds returns the load balancer and all that comes after it.
func (s *stack) balancerKinds() []reconcile.Kind {
	return []reconcile.Kind{
		loadBalancerKind{s},
		targetGroupKind{s},
		membersKind{s},
		placementKind{s},
		listenerKind{s},
		tagKind{s},
		retainKind{s},
		leftoverKind{s},
	}
}

// setting names something that the agent keeps on the load balancer, for the drift guard.
func (s *stack) setting(name string) drift.Setting {
	return drift.Setting{Kind: drift.LoadBalancer, Resource: LoadBalancer.named(s.desired.name), Name: name}
}

// attributeChanges returns what to send: the desired attributes that differ, and
// the defaults of those that were once named. AWS has no way to unset one.
func attributeChanges(p *reconcile.Plan, setting func(string) drift.Setting, want, have map[string]string, onceNamed []string, defaults map[string]string) map[string]string {
	want = merged(want, nil)
	for _, key := range onceNamed {
		initial, known := defaults[key]
		if _, still := want[key]; known && !still && have != nil {
			want[key] = initial
		}
	}
	maps.DeleteFunc(want, func(key, value string) bool { return !p.Differs(setting(key), value, have[key] == value) })
	return want
}

func assignments(m map[string]string) string {
	return strings.Join(awsapi.Pairs(m, func(k, v *string) string { return *k + "=" + *v }), ", ")
}

// only returns the one resource in the answer to a create.
func only[T any](list []T) (resource T, err error) {
	if len(list) == 0 {
		return resource, errors.New("AWS's answer is empty")
	}
	return list[0], nil
}
