package lbsync

import (
	"context"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// bindingRecord is the stored form of a binding, with all that is needed to go
// on when the Service's annotations can no longer be read.
type bindingRecord struct {
	Namespace string    `json:"namespace"`
	Service   string    `json:"service"`
	UID       types.UID `json:"uid"`
	Binding

	Local         bool   `json:"local,omitempty"`
	EndpointsOnly bool   `json:"endpointsOnly,omitempty"`
	NodeLabels    string `json:"nodeLabels,omitempty"`

	// FormerPorts are earlier node ports on which the group may still hold our nodes.
	FormerPorts []int32 `json:"formerPorts,omitempty"`
	// Prefilled is set if the group held our nodes before it was bound.
	Prefilled bool `json:"prefilled,omitempty"`
	// Unbound is set while our targets are being taken out.
	Unbound bool `json:"unbound,omitempty"`
	// Retired is set, with Unbound, on a provisioned group that awaits its deletion. Its
	// targets stay, and so does the record: the group may be wanted again, and nothing
	// else would then explain the targets of nodes and ports that went meanwhile.
	Retired bool `json:"retired,omitempty"`
	// Found holds the attributes that the Service has changed, as they were before.
	Found map[string]string `json:"found,omitempty"`
}

// recordKey is the group's name and ID, such as "web.73e2d6bc24d8a067".
func recordKey(arn string) string {
	_, resource, _ := strings.Cut(arn, ":targetgroup/")
	return strings.ReplaceAll(resource, "/", ".")
}

// Valid implements records.Validator.
func (r bindingRecord) Valid(key string) bool {
	_, err := labels.Parse(r.NodeLabels)
	return err == nil && r.Namespace != "" && r.Service != "" && recordKey(r.Group.ARN) == key &&
		(r.Group.Type == Instances || r.Group.Type == NodeIPs) && (r.Group.Family == IPv4 || r.Group.Family == IPv6) &&
		r.NodePort > 0 && r.NodePort <= 65535
}

// Owner implements records.Owned.
func (r bindingRecord) Owner(string) string { return r.serviceName().String() }

func (r bindingRecord) serviceName() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: r.Service}
}

func (r bindingRecord) policy() Policy {
	p := Policy{Local: r.Local, EndpointsOnly: r.EndpointsOnly}
	if r.NodeLabels != "" {
		p.NodeLabels, _ = labels.Parse(r.NodeLabels) // Valid has checked it
	}
	return p
}

func (r bindingRecord) ports() []int32 { return append([]int32{r.NodePort}, r.FormerPorts...) }

// takes reports whether t is of the group's type and family.
func (r bindingRecord) takes(t Target) bool {
	if r.Group.Type == Instances {
		return !t.Addr.IsValid()
	}
	return t.Addr.IsValid() && t.Addr.Is6() == (r.Group.Family == IPv6)
}

// service is a Service that has records.
type service struct {
	*common
	name   types.NamespacedName
	uid    types.UID
	policy Policy
	groups []*group // by ARN
	// dormant is true until the caller has vouched for records that an earlier leader left.
	awaitsBind  bool
	pods        map[string]pods // by Node name
	lingerUntil time.Time
	reported    Status
}

// group is a bound target group, with a reader and a writer of its own, so
// that trouble with one holds up no other.
type group struct {
	*common
	registry *registry
	nodes    *nodeTracker
	arn      string

	bindingRecord
	service  *service
	balancer *balancer
	view     view

	// preparing holds the writer back until [Service.Prepare] has returned.
	preparing bool
	removed   bool

	desired *desiredTargets // nil when it is out of date
	plan    plan
	planned bool
	// inStep is true once the group has matched its plan since its binding last changed.
	inStep bool
	// behindSince is when the present plan first had work.
	behindSince time.Time
	drifted     int

	reads, pruning wake.Backoff
	writes         [2]writeState // by direction
	// gone is true while AWS says that there is no such group, which it also does of a new one.
	// goneSince is when a read first said so, and surelyGone is true once that has lasted too long to be lag.
	gone, surelyGone bool
	goneSince        settle.Write
	// readDue is when the next resync is due, and urgentDue a read that something waits for.
	readDue, urgentDue time.Time
	readGap            time.Duration

	wakeReader, wakeWriter wake.Signal
	// hurryRead lifts the idle pacing of the read that is waiting, if any.
	hurryRead func()
	// requeue and requeueRead, if set, take the writer or the reader out of the
	// queue for a token, so that it can join it again further ahead.
	requeue, requeueRead func()
	stop                 context.CancelFunc
}

// ownPorts returns the ports on which a recorded node is a target of ours. In a
// provisioned group that is any port: after a restore of etcd, the record lacks
// the node ports that the Service has had since the snapshot.
func (g *group) ownPorts() []int32 {
	if g.Provisioned {
		return append(g.ports(), g.view.ports...)
	}
	return g.ports()
}

func (reg *registry) newGroup(arn string) *group {
	return &group{
		common: reg.common, registry: reg, nodes: reg.nodes, arn: arn,
		view:       view{writes: map[Target]write{}},
		writes:     [2]writeState{{refused: map[Target]*wake.Backoff{}}, {refused: map[Target]*wake.Backoff{}}},
		wakeReader: wake.NewSignal(), wakeWriter: wake.NewSignal(),
		hurryRead: func() {},
	}
}
