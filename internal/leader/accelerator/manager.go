package accelerator

import (
	"maps"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	gatypes "github.com/aws/aws-sdk-go-v2/service/globalaccelerator/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// createLag is how long a new accelerator may be missing from AWS's answers.
// It does not shrink with the resync period, since being wrong costs money.
const createLag = time.Minute

// recallFor is how long what has gone is remembered: far longer than AWS's reads can lag.
const recallFor = 10 * settle.Window

// Config is what a [Manager] needs. One that only reads needs AWS and Cluster.
type Config struct {
	AWS     *awsapi.Clients
	Cluster keys.Cluster
	Drift   *drift.Guard
	// Since is when the last leader ceased to lead. The default is the time of [New].
	Since time.Time
}

// Manager keeps the accelerators of one cluster for one term of leadership.
// Calls for different Services may run at once, and none of them sleeps.
type Manager struct {
	cfg Config

	mu       sync.Mutex
	services map[string]*memory
	// owners holds the tags of the account's accelerators by ARN, since the list has none.
	owners map[string]map[string]string
	// deleted holds when accelerators were deleted, by ARN, since a stale list may still show them.
	deleted map[string]time.Time
}

// memory is what a Manager knows of a Service's accelerator that AWS may not show yet.
type memory struct {
	// used, which the Manager's lock guards, is when the last call for the Service began.
	used time.Time

	arn string
	// isNew is set while no leader can have sent a create.
	isNew bool
	// unseenUntil is when a create, perhaps an earlier leader's, must have become visible.
	// looked is when the last look began; one that began earlier proves no absence.
	unseenUntil, looked time.Time
	// token is that of the last create. generation counts the accelerators that
	// have gone, whose tokens AWS may still answer for.
	token      string
	generation int

	// written holds when each change towards goal was made, and wrote the latest such time.
	goal    string
	written map[report.Change]time.Time
	wrote   time.Time
	// tried is when the last write, perhaps an earlier leader's, may have taken effect.
	tried time.Time
}

// New returns a Manager, and makes no call.
func New(cfg Config) *Manager {
	if cfg.Since.IsZero() {
		cfg.Since = time.Now()
	}
	return &Manager{
		cfg:      cfg,
		services: map[string]*memory{},
		owners:   map[string]map[string]string{},
		deleted:  map[string]time.Time{},
	}
}

func (m *Manager) memoryOf(service string) *memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.services[service] == nil {
		m.services[service] = &memory{unseenUntil: m.cfg.Since.Add(createLag), wrote: time.Now(), tried: m.cfg.Since}
	}
	m.services[service].used = time.Now()
	return m.services[service]
}

// ForgetGone drops what m remembers of Services that do not exist, once AWS must show all that was done for them.
func (m *Manager) ForgetGone(exists func(service string) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.services, func(service string, mem *memory) bool { return time.Since(mem.used) > recallFor && !exists(service) })
}

// forgetUnlisted drops what m remembers of accelerators that are not among listed.
func (m *Manager) forgetUnlisted(listed []gatypes.Accelerator) {
	arns := sets.New[string]()
	for _, acc := range listed {
		arns.Insert(aws.ToString(acc.AcceleratorArn))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.owners, func(arn string, _ map[string]string) bool { return !arns.Has(arn) })
	maps.DeleteFunc(m.deleted, func(arn string, at time.Time) bool { return !arns.Has(arn) && time.Since(at) > recallFor })
}

// Begin tells m that no earlier leader can have begun the Service's accelerator.
// Without it, a new Manager waits a minute before it believes that there is none.
func (m *Manager) Begin(service string) {
	if mem := m.memoryOf(service); mem.token == "" {
		mem.isNew, mem.unseenUntil = true, time.Time{}
	}
}

// poll returns how long to wait for AWS: briefly after a write, longer as the wait drags on.
func (mem *memory) poll() time.Duration {
	return min(max(time.Since(mem.wrote)/2, time.Second), 30*time.Second)
}

// Info describes an accelerator.
type Info struct {
	ARN  string `json:"arn"`
	Name string `json:"name"`
	// Service is the "namespace/name" that it is tagged with.
	Service     string      `json:"service"`
	AddressType AddressType `json:"addressType"`
	// DNSName resolves to all of Addresses.
	DNSName   string       `json:"dnsName"`
	Addresses []netip.Addr `json:"addresses"`
	Enabled   bool         `json:"enabled"`
	Deployed  bool         `json:"deployed"`
}

// AddressTypeOf returns the address type of the accelerator with that DNS name, or "" for any other name.
func AddressTypeOf(dnsName string) AddressType {
	switch {
	case strings.HasSuffix(dnsName, ".dualstack.awsglobalaccelerator.com"):
		return DualStack
	case strings.HasSuffix(dnsName, ".awsglobalaccelerator.com"):
		return IPv4
	}
	return ""
}

// State is how far a Service's accelerator has come. It serves as a condition's reason.
type State string

// The states. A [Result] that comes with an error may have none.
const (
	// Waiting means that nothing can be done until the NLB is there, or AWS's answers can be believed.
	Waiting   State = "Waiting"
	Deploying State = "Deploying"
	Ready     State = "Deployed"
	// Contested means that something else keeps undoing a setting which traffic needs.
	Contested State = "SettingContested"
	Deleting  State = "Deleting"
	Deleted   State = "Deleted"
)

// Result is the outcome of [Manager.Sync] or [Manager.Delete].
type Result struct {
	State   State
	Message string
	// Accelerator is set if State is Ready.
	Accelerator *Info
	// Absent is set if the Service had no accelerator when the call began, so
	// that any name published for it earlier is dead.
	Absent   bool
	Warnings []report.Warning
	// RetryAfter, unless zero, is when to call again.
	RetryAfter time.Duration
}
