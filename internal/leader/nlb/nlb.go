// Package nlb gives a Service a Network Load Balancer: the load balancer, its
// security group, listeners and target groups, and the rules that let it reach
// the node ports. Which nodes are in the groups is the caller's business.
//
// Each sync observes, plans as data, and applies. All Services share one survey
// of the account, and find their resources in it by tags. For AWS's consistency
// window after a write, what the write returned is believed rather than any read.
//
// The package changes only what carries the cluster's tags, leaves alone what
// others added there, and never replaces a live load balancer. It never sleeps:
// it does what can be done now and says when to come back.
package nlb

import (
	"context"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/semaphore"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Config is what a [Manager] works with.
type Config struct {
	ELB     *elb.Client
	EC2     *ec2.Client
	Cluster keys.Cluster
	// Records is not needed for [Manager.Resources].
	Records *Records

	// The rest is needed only to make changes.
	Drift        *drift.Guard
	ResyncPeriod time.Duration
	Metrics      prometheus.Registerer
}

// Group is a target group that should have the Service's nodes in it.
type Group struct {
	lbsync.Binding
	// Attributes are those that the user named and those that the Service implies.
	Attributes map[string]string
}

// Fill gives groups their attributes and their members. It gets all of a
// Service's groups, before any listener uses a new one. A group that it got
// before and now does not is about to be deleted: it is forgotten, not emptied.
type Fill func(ctx context.Context, groups []Group) error

// The reasons in a [Result].
const (
	ReasonProvisioning = "Provisioning"
	ReasonUpdating     = "Updating"
	ReasonReady        = "Ready"
	ReasonDeleting     = "Deleting"
)

// Result says how far a sync or a deletion has come. It is valid beside an error too.
type Result struct {
	// Done is true once the load balancer is as the Service asks, or is gone.
	Done bool
	// Reason and Message are for the Service's condition.
	Reason, Message string
	Warnings        []report.Warning
	// RetryAfter, if not zero, is when there will be more to do or to check.
	RetryAfter time.Duration

	// ARN and Hostname are empty if no load balancer was seen.
	ARN, Hostname string
	// Active is true once AWS has provisioned it.
	Active bool
	// Open is true once every port has its listener and certificates, and the rules that admit its clients.
	Open bool
}

// Manager provisions the load balancers of one cluster, for one term of
// leadership. It is safe for concurrent use, with one call at a time per Service.
type Manager struct {
	Config
	started  time.Time
	surveyor *surveyor
	tags     *tagCache
	shared   *shared
	orphans  *prometheus.GaugeVec

	mu       sync.Mutex
	services map[string]*memory
	// touched holds when each Service's resources were last written to, for [Manager.Sweep].
	touched map[string]time.Time
	// watches holds, for each Service, a test of whether a survey shows a change that it must look at.
	watches map[string]func(*survey) bool
	// reported holds the IDs of the orphans that the log has named.
	reported map[string]bool
}

// New returns a Manager. It makes no call.
func New(c Config) *Manager {
	m := &Manager{
		Config: c, started: time.Now(), shared: newShared(c.Cluster, settle.Window),
		tags: &tagCache{api: c.ELB, entries: map[string]tagEntry{}}, watches: map[string]func(*survey) bool{},
		services: map[string]*memory{}, touched: map[string]time.Time{},
		orphans: promauto.With(c.Metrics).NewGaugeVec(prometheus.GaugeOpts{
			Name: "node_agent_orphaned_resources",
			Help: "Load balancers, target groups and security groups that carry the cluster's tags and whose Service is gone. The agent does not delete them.",
		}, []string{"kind"}),
	}
	m.surveyor = &surveyor{read: m.readSurvey, turn: semaphore.NewWeighted(1)}
	return m
}
