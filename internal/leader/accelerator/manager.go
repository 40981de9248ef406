package accelerator

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/records"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// recallFor is how long what has gone is remembered: far longer than AWS's reads can lag.
const recallFor = 10 * settle.Window

// Record says whether a Service may have an accelerator. Its key is that of the Service's NLB record.
type Record struct {
	// UID is the Service's. A record of an earlier Service of that name says nothing of this one.
	UID string `json:"uid"`
	// MayExist is set before the first create is sent. Until then it is certain that there is none.
	MayExist bool `json:"mayExist,omitempty"`
}

// Records is the table in the ConfigMap [keys.AcceleratorRecords].
type Records = records.Table[Record]

// RecordKey returns the key of the [Record] of service, which is "namespace/name".
func RecordKey(service string) string { return strings.Replace(service, "/", ".", 1) }

// Config is what a [Manager] needs. [Manager.List] needs only AWS and Cluster.
type Config struct {
	AWS     *awsapi.Clients
	Cluster keys.Cluster
	Engine  reconcile.Engine
	Records *Records
	// Started is when this leader began, and stands for the last leader's writes.
	Started settle.Write
}

// Manager keeps the accelerators of one cluster for one term of leadership.
// Calls for different Services may run at once.
type Manager struct {
	cfg Config

	mu       sync.Mutex
	services map[string]*serviceCache
	// tags holds those of the account's accelerators by ARN, since the list has none.
	tags map[string]map[string]string
	// deleted holds the ARNs of the accelerators that the agent has deleted, which a list may still show.
	deleted settle.Writes[string, bool]
}

// serviceCache is what a Manager knows of a Service's accelerator that AWS may not show yet.
type serviceCache struct {
	// used, which the Manager's lock guards, is when the last call for the Service began.
	used    time.Time
	history reconcile.History

	arn string
	// readAt is when the last look for the accelerator began.
	readAt time.Time
	// lastCreate is the last create of the accelerator, and token was its token. lastAttempt is the last write of any kind.
	lastCreate, lastAttempt settle.Write
	token                   string
	// generation counts the accelerators that have gone, whose tokens AWS may still answer for.
	generation int

	// written holds the changes that were made towards goal, which is nil for a deletion.
	goal    *desired
	written settle.Writes[report.Change, bool]
}

// New returns a Manager, and makes no call.
func New(cfg Config) *Manager {
	return &Manager{cfg: cfg, services: map[string]*serviceCache{}, tags: map[string]map[string]string{}}
}

func (m *Manager) cacheOf(service string) *serviceCache {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.services[service] == nil {
		m.services[service] = &serviceCache{lastAttempt: m.cfg.Started}
	}
	c := m.services[service]
	c.used, c.history.Outdated = time.Now(), false // every run reads anew
	return c
}

// aimAt forgets the changes that were made, if they are now to lead somewhere else.
func (c *serviceCache) aimAt(goal *desired) {
	if !reflect.DeepEqual(c.goal, goal) {
		c.goal, c.written = goal, settle.Writes[report.Change, bool]{}
	}
}

// ForgetGone drops what m remembers of Services that do not exist, once AWS must show all that was done for them.
func (m *Manager) ForgetGone(exists func(service string) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.services, func(service string, c *serviceCache) bool { return time.Since(c.used) > recallFor && !exists(service) })
}

// noneMade reports whether it is certain that no leader has asked AWS for the Service's accelerator.
func (m *Manager) noneMade(service string) bool {
	r, recorded := m.cfg.Records.Get(RecordKey(service))
	return recorded && !r.MayExist
}

func (m *Manager) noteMayExist(ctx context.Context, want desired) error {
	return m.cfg.Records.Put(ctx, RecordKey(want.service), Record{UID: want.uid, MayExist: true})
}

// lastCreate counts the last leader's too, unless the record rules that out.
func (m *Manager) lastCreate(service string, c *serviceCache) settle.Write {
	if m.noneMade(service) {
		return c.lastCreate
	}
	return c.lastCreate.Later(m.cfg.Started)
}

func (m *Manager) noteDeleted(arn string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.deleted.Put(arn, true)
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
	// Retained is true if it was to outlive its Service.
	Retained bool `json:"retained,omitempty"`
}

func (i Info) describe() string { return fmt.Sprintf("%s (%s)", i.DNSName, i.JoinAddresses(", ")) }

// JoinAddresses returns the static addresses as text, IPv4 first.
func (i Info) JoinAddresses(separator string) string {
	addresses := make([]string, len(i.Addresses))
	for n, addr := range i.Addresses {
		addresses[n] = addr.String()
	}
	return strings.Join(addresses, separator)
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

// The states. A [Result] that has Errors may have none.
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
	reconcile.Result
	State   State
	Message string
	// Accelerator is set if State is Ready.
	Accelerator *Info
	// Unhealthy is set if State is Ready, and the accelerator finds its NLB unhealthy.
	Unhealthy bool
	// Absent is set if the Service had no accelerator when the call began, so
	// that any name published for it earlier is dead.
	Absent bool
}
