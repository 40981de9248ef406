// Package nlb gives an owner, such as a Service, a Network Load Balancer: the load
// balancer, its security group, its listeners and its target groups. Which nodes
// are in the groups is the caller's business.
//
// A sync finds the owner's resources by their tags, in a survey of the account
// that all owners share. It then hands the kinds in stack.go to the engine of
// package reconcile. Each kind has a file, named kind_*.go.
//
// The package changes only what carries the cluster's tags, leaves alone what
// others added there, and never replaces a live load balancer.
package nlb

import (
	"context"
	"sync"
	"time"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nodesg"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Config is what a [Manager] works with.
type Config struct {
	AWS     *awsapi.Clients
	Cluster keys.Cluster

	// The rest is not needed for [Manager.Resources] and [Manager.Discover].
	Engine       reconcile.Engine
	Records      *Records
	ResyncPeriod time.Duration
	Metrics      prometheus.Registerer
	// DefaultTags go on what all owners share. A [Spec] has them among its own.
	DefaultTags map[string]string
	// OnSurvey, if set, is shown each look at the account, so that nobody need repeat it. It must change nothing of it.
	OnSurvey func(began time.Time, balancers []elbtypes.LoadBalancer, groups []elbtypes.TargetGroup, securityGroups securitygroup.Groups)
}

// Group is a target group that should have the Service's nodes in it.
type Group struct {
	lbsync.Binding
	// Attributes are those that the user named and those that the Service implies.
	Attributes map[string]string
}

// BindGroups gives groups their attributes and their members. It gets all of an
// owner's groups, before any listener uses a new one. A group that it got
// before and now does not is about to be deleted: it is forgotten, not emptied.
type BindGroups func(ctx context.Context, groups []Group) error

// State is how far a load balancer has come. It serves as a condition's reason.
type State string

// The states.
const (
	Provisioning State = "Provisioning"
	Updating     State = "Updating"
	Ready        State = "Ready"
	Deleting     State = "Deleting"
	// HandedOver is Ready, for a Service that has passed a port to another.
	HandedOver State = "HandedOver"
)

// Result says how far a sync or a deletion has come.
type Result struct {
	reconcile.Result
	State   State
	Message string
	// Hostname is empty if no load balancer was seen.
	Hostname string
	// Open is true once every port has its listener and certificates, and the rules that admit its clients.
	Open bool
}

// Manager provisions the load balancers of one cluster, for one term of
// leadership. It is safe for concurrent use, with one call at a time for each load balancer.
type Manager struct {
	cfg Config
	// started stands for the last leader's writes.
	started   settle.Write
	surveyor  *surveyor
	nodeRules *nodesg.Manager
	orphans   orphanReport

	mu     sync.Mutex
	owners map[Owner]*ownerCache
}

// New returns a Manager. It makes no call.
func New(cfg Config) *Manager {
	m := &Manager{cfg: cfg, started: settle.Now(), surveyor: newSurveyor(cfg), orphans: newOrphanReport(cfg.Metrics), owners: map[Owner]*ownerCache{}}
	m.nodeRules = nodesg.New(nodesg.Config{
		EC2: cfg.AWS.EC2, Cluster: cfg.Cluster, SharedName: sharedGroupName(cfg.Cluster.Name), DefaultTags: cfg.DefaultTags,
		Latest: func() *nodesg.Survey { return &m.surveyor.latest().Survey },
	})
	return m
}
