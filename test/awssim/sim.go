// Package awssim simulates, at the wire, the parts of AWS that node-agent uses:
// instance metadata, EC2, Network Load Balancers, Global Accelerator and Auto Scaling's lifecycle hooks.
//
// It is as strict as AWS is documented to be. The client stays real: point the
// SDK at a server of [Sim.ServeHTTP], or use [Sim.Config], which needs no socket.
// Nothing but [Sim.RunDataPlane] starts a goroutine, and whatever takes time in
// AWS is derived from the clock, so a Sim works inside testing/synctest.
//
// Calls that are signed with a key given to [Sim.Attach] are judged by its IAM policy.
//
// Methods such as [Sim.AddInstance], and the clients [Sim.ELB] and [Sim.EC2],
// act as somebody else in the account would: they are not logged, delayed or
// failed. The methods panic on input that AWS would refuse, since that is a
// mistake in the test.
package awssim

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Account is the simulated account's ID.
const Account = "123456789012"

// Options configure a Sim. With the zero value AWS answers at once, never
// throttles, and has its default quotas.
type Options struct {
	// Region defaults to eu-west-1.
	Region string
	// Latency is added to each call, half before it takes effect and half after.
	Latency time.Duration
	// Throttle turns on AWS's documented token buckets, full at the start.
	Throttle bool
	// PageSize caps every page, whatever size the caller asks for.
	PageSize int
	// EmptyPages starts each EC2 list with a page that holds only a token.
	EmptyPages bool
	Timing     Timing
	Quotas     Quotas
	// SkipReadXML hands clients of [Sim.Config] the answers to their reads of EC2 and ELB as
	// values, which saves signing, HTTP and XML. Faults, policies and the log apply all the same.
	SkipReadXML bool
	// Seed decides which calls a Fault with a Probability hits.
	Seed uint64
}

// Timing is how long AWS takes over what it does after it has answered.
type Timing struct {
	// Provisioning passes before a new load balancer is active.
	Provisioning time.Duration
	// Registration passes before a target that came into use gets traffic.
	Registration time.Duration
	// Deregistration is how long a draining target still gets new connections.
	Deregistration time.Duration
	// Release is how long a deleted load balancer holds its target groups and
	// security groups.
	Release time.Duration
	// Visibility is how long a new security group or instance is unknown.
	Visibility time.Duration
	// Deployment passes after each change of an accelerator before it is deployed.
	Deployment time.Duration
	// Draining, if set, replaces every group's deregistration delay.
	Draining time.Duration
	// HealthInterval, if set, replaces every group's health check interval.
	HealthInterval time.Duration
}

// RealisticTiming has delays of the order of AWS's, for tests in virtual time.
func RealisticTiming() Timing {
	return Timing{
		Provisioning:   2 * time.Minute,
		Registration:   45 * time.Second,
		Deregistration: 10 * time.Second,
		Release:        40 * time.Second,
		Visibility:     3 * time.Second,
		Deployment:     90 * time.Second,
	}
}

// Quotas are the account's limits. A zero field means AWS's default.
type Quotas struct {
	LoadBalancers          int // 50
	Listeners              int // 50 a load balancer
	Certificates           int // 25 a load balancer, besides the default ones
	TargetGroups           int // 3,000
	TargetsPerGroup        int // 1,000
	TargetsPerZone         int // 500 a load balancer; with cross-zone, in all
	TargetsPerLoadBalancer int // 3,000
	SecurityGroupRules     int // 60 a group, direction and family
	Accelerators           int // 20
	RoutesPerTable         int // 500 a family
}

func (q Quotas) withDefaults() Quotas {
	return Quotas{
		LoadBalancers:          cmp.Or(q.LoadBalancers, 50),
		Listeners:              cmp.Or(q.Listeners, 50),
		Certificates:           cmp.Or(q.Certificates, 25),
		TargetGroups:           cmp.Or(q.TargetGroups, 3000),
		TargetsPerGroup:        cmp.Or(q.TargetsPerGroup, 1000),
		TargetsPerZone:         cmp.Or(q.TargetsPerZone, 500),
		TargetsPerLoadBalancer: cmp.Or(q.TargetsPerLoadBalancer, 3000),
		SecurityGroupRules:     cmp.Or(q.SecurityGroupRules, 60),
		Accelerators:           cmp.Or(q.Accelerators, 20),
		RoutesPerTable:         cmp.Or(q.RoutesPerTable, 500),
	}
}

// Sim is one account in one region. It is safe for concurrent use.
type Sim struct {
	region     string
	operations map[Service]map[string]operation

	mu      sync.Mutex // guards all below, and all that world points to
	opts    Options
	world   *world
	history []snapshot // kept only while a Fault asks for stale reads
	serial  uint64
	random  *rand.Rand
	calls   []Call
	faults  []*Fault
	before  []*func(Call)
	after   []*func(Call)
	buckets map[string]*rate.Limiter
	serves  func(Probe) bool
	plane   *dataPlane
	// policies are by access key.
	policies map[string]Policy
	denials  []Request
	// settingUp spares a test's own changes the wait for visibility.
	settingUp bool
}

// New returns an empty account.
func New(opts Options) *Sim {
	opts.Quotas = opts.Quotas.withDefaults()
	s := &Sim{
		region: cmp.Or(opts.Region, "eu-west-1"),
		operations: map[Service]map[string]operation{
			EC2:         ec2Operations(),
			ELB:         elbOperations(),
			Accelerator: acceleratorOperations(),
			Shield:      shieldOperations(),
			AutoScaling: autoScalingOperations(),
		},
		opts:     opts,
		random:   rand.New(rand.NewPCG(opts.Seed, 0)),
		buckets:  map[string]*rate.Limiter{},
		policies: map[string]Policy{},
	}
	s.world = newWorld(s)
	return s
}

// Region is the simulated region.
func (s *Sim) Region() string { return s.region }

// Configure changes the options of a running Sim, except Region and Seed.
func (s *Sim) Configure(change func(*Options)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.opts)
	s.opts.Quotas = s.opts.Quotas.withDefaults()
}

// read locks the Sim. Use it as: w, done := s.read(); defer done().
func (s *Sim) read() (w *world, done func()) {
	s.mu.Lock()
	return s.world, s.mu.Unlock
}

// write is read for a caller that changes the world.
func (s *Sim) write() (w *world, done func()) {
	s.mu.Lock()
	s.remember()
	s.settingUp = true
	return s.world, func() {
		s.settingUp = false
		s.mu.Unlock()
	}
}

// world is the account's state. A stale read is answered from an older copy.
type world struct {
	sim *Sim

	vpcs           map[string]VPC
	subnets        map[string]Subnet
	instances      map[string]Instance
	eniOwners      map[string]string       // ENI ID to instance ID
	addressOwners  map[netip.Addr]string   // to instance ID or load balancer ARN
	prefixOwners   map[netip.Prefix]string // to instance ID
	routeTables    map[string]RouteTable   // those that were added or changed
	elasticIPs     map[string]netip.Addr
	prefixLists    map[string]PrefixList
	certificates   map[string]bool
	securityGroups map[string]*securityGroup
	targetGroups   map[string]*targetGroup
	loadBalancers  map[string]*loadBalancer
	listeners      map[string]*listener
	accelerators   acceleratorState
	scalingMembers map[string]scalingMember // by instance ID
}

func newWorld(s *Sim) *world {
	return &world{
		sim:            s,
		vpcs:           map[string]VPC{},
		subnets:        map[string]Subnet{},
		instances:      map[string]Instance{},
		eniOwners:      map[string]string{},
		addressOwners:  map[netip.Addr]string{},
		prefixOwners:   map[netip.Prefix]string{},
		routeTables:    map[string]RouteTable{},
		elasticIPs:     map[string]netip.Addr{},
		prefixLists:    map[string]PrefixList{},
		certificates:   map[string]bool{},
		securityGroups: map[string]*securityGroup{},
		targetGroups:   map[string]*targetGroup{},
		loadBalancers:  map[string]*loadBalancer{},
		listeners:      map[string]*listener{},
		scalingMembers: map[string]scalingMember{},
	}
}

// clone relies on entries that are held by value being replaced, never edited.
func (w *world) clone() *world {
	return &world{
		sim:            w.sim,
		vpcs:           maps.Clone(w.vpcs),
		subnets:        maps.Clone(w.subnets),
		instances:      maps.Clone(w.instances),
		eniOwners:      maps.Clone(w.eniOwners),
		addressOwners:  maps.Clone(w.addressOwners),
		prefixOwners:   maps.Clone(w.prefixOwners),
		routeTables:    maps.Clone(w.routeTables),
		elasticIPs:     maps.Clone(w.elasticIPs),
		prefixLists:    maps.Clone(w.prefixLists),
		certificates:   maps.Clone(w.certificates),
		securityGroups: cloneAll(w.securityGroups),
		targetGroups:   cloneAll(w.targetGroups),
		loadBalancers:  cloneAll(w.loadBalancers),
		listeners:      cloneAll(w.listeners),
		accelerators:   w.accelerators.clone(),
		scalingMembers: maps.Clone(w.scalingMembers),
	}
}

func cloneAll[T interface{ clone() T }](all map[string]T) map[string]T {
	out := make(map[string]T, len(all))
	for key, value := range all {
		out[key] = value.clone()
	}
	return out
}

func (w *world) timing() Timing { return w.sim.opts.Timing }
func (w *world) quotas() Quotas { return w.sim.opts.Quotas }

// hexID returns a new ID of so many digits. IDs sort in the order of their making.
func (w *world) hexID(digits int) string {
	w.sim.serial++
	return fmt.Sprintf("%0*x", digits, w.sim.serial)
}

func (w *world) ec2ID(prefix string) string { return prefix + "-0a" + w.hexID(15) }

func (w *world) elbARN(resource string) string {
	return "arn:aws:elasticloadbalancing:" + w.sim.region + ":" + Account + ":" + resource
}

func must[T any](value T, err error) T {
	if err != nil {
		panic("awssim: " + err.Error())
	}
	return value
}

// get looks up something that a test has named.
func get[T any](all map[string]T, id string) T {
	value, ok := all[id]
	if !ok {
		panic(fmt.Sprintf("awssim: %q does not exist", id))
	}
	return value
}
