// Package diagnosis says whether clients can reach a Service and, if not, which
// link of its path is broken. The TargetsHealthy condition, status and doctor all use it.
//
// [Diagnose] is a pure function of a [Path]. A [Reader] fills in the part of a Path that only AWS knows.
package diagnosis

import (
	"fmt"
	"net/netip"
	"strings"
	"time"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Path is all that is known of the way from a Service's clients to its pods.
type Path struct {
	Service *v1.Service
	Targets lbsync.Health
	// Membership says whether the groups follow the nodes.
	Membership lbsync.Status
	// SourceRanges and HasPrefixLists are the clients that the Service says it admits.
	SourceRanges   []netip.Prefix
	HasPrefixLists bool
	// AcceleratorUnhealthy is true if the Service's accelerator finds its NLB unhealthy.
	AcceleratorUnhealthy bool

	// JustChanged is true if AWS's answers may not yet show what the agent has done for the Service.
	JustChanged bool
	// JustMended is true if the pods have just moved or a fault has just gone, which health checks take a while to notice.
	JustMended bool
	// LastFault is the reason why the Service was last down, if it has not been healthy since.
	LastFault Reason
	// Thorough asks for what takes more reads and cannot change the verdict: every listener, and some notes.
	Thorough bool

	Account Account
	Details Details
	// Err is why a part of Account or Details could not be read.
	Err error
}

// Account is one look at the load balancers, target groups and security groups. It is never changed.
type Account struct {
	// LoadBalancers and TargetGroups are by ARN.
	LoadBalancers  map[string]LoadBalancer
	TargetGroups   map[string]TargetGroup
	SecurityGroups securitygroup.Groups
}

// LoadBalancer is one as AWS lists it.
type LoadBalancer struct {
	ARN            string          `json:"arn"`
	Name           string          `json:"name"`
	DNSName        string          `json:"dnsName"`
	Families       []lbsync.Family `json:"families"`
	Internal       bool            `json:"internal"`
	Provisioning   bool            `json:"provisioning,omitempty"`
	Zones          []string        `json:"zones"`
	SecurityGroups []string        `json:"securityGroups,omitempty"`
	// ElasticIPs is true if clients may come to a zone's address without asking DNS.
	ElasticIPs bool `json:"elasticIPs,omitempty"`
	// PrivateLinkExempt is true if clients that come through PrivateLink need no inbound rule.
	PrivateLinkExempt bool `json:"privateLinkExempt,omitempty"`
}

// TargetGroup is one as AWS lists it.
type TargetGroup struct {
	// LoadBalancer is the ARN of the one whose listener uses the group, if any.
	LoadBalancer string
	Protocol     elbtypes.ProtocolEnum
	Check        Check
}

// Check is a target group's health check.
type Check struct {
	Protocol elbtypes.ProtocolEnum `json:"protocol"`
	// Port is 0 for the port that takes the traffic.
	Port int32  `json:"port,omitempty"`
	Path string `json:"path,omitempty"`
}

func (c Check) String() string {
	where := "the traffic port"
	if c.Port != 0 {
		where = fmt.Sprint("port ", c.Port)
	}
	return fmt.Sprintf("%s%s on %s", c.Protocol, strings.TrimRight(" "+c.Path, " "), where)
}

// Listener is one of a load balancer.
type Listener struct {
	Protocol elbtypes.ProtocolEnum `json:"protocol"`
	Port     int32                 `json:"port"`
	// groups holds the ARNs of the groups of its default action.
	groups []string
}

// Details holds what costs a call for each resource, and so is read only if a diagnosis asks for it.
type Details struct {
	Began time.Time
	Read  map[Question]Answer
}

// Question asks for one detail of the resource with that ARN.
type Question struct {
	About Topic
	ARN   string
}

// Topic is a kind of detail.
type Topic int

// The topics.
const (
	Listeners Topic = iota
	LoadBalancerAttributes
	GroupAttributes
)

// Answer has the field that its Question asked for.
type Answer struct {
	Listeners  []Listener
	Attributes map[string]string
}
