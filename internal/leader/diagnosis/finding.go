package diagnosis

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Reason names a finding. It serves as the reason of the TargetsHealthy condition.
type Reason string

// The reasons.
const (
	Healthy Reason = "Healthy"

	Starting         Reason = "Starting"
	HealthUnreadable Reason = "HealthUnreadable"

	NoReadyPod           Reason = "NoReadyPod"
	PodsNotOnMembers     Reason = "PodsNotOnMembers"
	PodsUnreachable      Reason = "PodsUnreachable"
	NoTargets            Reason = "NoTargets"
	FamilyNotServed      Reason = "FamilyNotServed"
	TargetGroupGone      Reason = "TargetGroupGone"
	NoListener           Reason = "NoListener"
	NoClientAdmitted     Reason = "NoClientAdmitted"
	SecurityGroupBlocks  Reason = "SecurityGroupBlocks"
	CheckUnanswered      Reason = "CheckUnanswered"
	CheckUnreadable      Reason = "CheckUnreadable"
	CheckIgnoresPods     Reason = "CheckIgnoresPods"
	ZoneNotServed        Reason = "ZoneNotServed"
	ZoneWithoutTargets   Reason = "ZoneWithoutTargets"
	TargetsUnhealthy     Reason = "TargetsUnhealthy"
	AcceleratorUnhealthy Reason = "AcceleratorUnhealthy"

	Strangers     Reason = "Strangers"
	PartlyChecked Reason = "PartlyChecked"
)

// Severity says what a finding means for clients.
type Severity string

// The severities.
const (
	// Broken means that clients fail.
	Broken Severity = "broken"
	// Waiting means that it cannot be told yet.
	Waiting Severity = "waiting"
	// Note means that clients are served, but less well than they could be.
	Note Severity = "note"
)

// Link is a part of the path.
type Link string

// The links, from the clients to the pods.
const (
	AtAccelerator  Link = "accelerator"
	AtLoadBalancer Link = "loadBalancer"
	AtListener     Link = "listener"
	AtTargetGroup  Link = "targetGroup"
	AtTargets      Link = "targets"
	AtPods         Link = "pods"
)

// Finding is one thing that is wrong.
type Finding struct {
	Reason   Reason   `json:"reason"`
	Severity Severity `json:"severity"`
	Link     Link     `json:"link"`
	// Port and Group, a name, are empty if the finding is about the whole Service.
	Port  int32  `json:"port,omitempty"`
	Group string `json:"group,omitempty"`
	// Likely is true if the cause is inferred. Cause then says so too.
	Likely bool   `json:"likely,omitempty"`
	Cause  string `json:"cause"`
	Fix    string `json:"fix,omitempty"`
}

func (f Finding) String() string {
	text := f.Cause
	if f.Port != 0 {
		text = fmt.Sprintf("port %d: %s", f.Port, text)
	}
	if f.Fix != "" {
		text += "; " + f.Fix
	}
	return text
}

// Counts are a group's targets. Strangers are counted apart, whatever their state.
type Counts struct {
	Healthy   int `json:"healthy"`
	Unhealthy int `json:"unhealthy"`
	// WithoutPod are unhealthy by design, under externalTrafficPolicy: Local.
	WithoutPod int `json:"withoutPod,omitempty"`
	Initial    int `json:"initial,omitempty"`
	Unused     int `json:"unused,omitempty"`
	Strangers  int `json:"strangers,omitempty"`
}

// Route is the way through one target group. What AWS has not shown is left empty.
type Route struct {
	LoadBalancer LoadBalancer `json:"loadBalancer,omitzero"`
	// Listeners are known only if the diagnosis needed them, or the Path was Thorough. They are empty, not nil, if only a rule uses the group.
	Listeners []Listener    `json:"listeners,omitempty"`
	Group     string        `json:"group"`
	ARN       string        `json:"arn"`
	Family    lbsync.Family `json:"family"`
	Check     Check         `json:"check,omitzero"`
	Targets   Counts        `json:"targets"`
	Port      lbsync.Port   `json:"port"`
	NodePort  int32         `json:"nodePort"`
	// Pods is true if the targets are pods, and Unmanaged if others register them. TargetPorts then takes the place of NodePort.
	Pods        bool    `json:"pods,omitempty"`
	Unmanaged   bool    `json:"unmanaged,omitempty"`
	TargetPorts []int32 `json:"targetPorts,omitempty"`
}

// Diagnosis is the verdict on a Path.
type Diagnosis struct {
	// Routes is empty if the Service has no target group, and there is then nothing to judge.
	Routes []Route `json:"routes"`
	// Findings has the worst first.
	Findings []Finding `json:"findings"`
	// Notes are the caller's to fill in: what is sound, and still surprises people.
	Notes []string `json:"-"`
	// Questions are the details that it asked for and the Path lacked.
	Questions []Question `json:"-"`
}

// Worst returns the finding that sums up d. It has no severity if nothing is wrong.
func (d Diagnosis) Worst() Finding {
	if len(d.Findings) == 0 {
		return Finding{Reason: Healthy}
	}
	return d.Findings[0]
}

// Status is that of the TargetsHealthy condition.
func (d Diagnosis) Status() metav1.ConditionStatus {
	switch d.Worst().Severity {
	case Broken:
		return metav1.ConditionFalse
	case Waiting:
		return metav1.ConditionUnknown
	default:
		return metav1.ConditionTrue
	}
}

// listed names the first few of names, so that a message stays short in a large cluster.
func listed(names []string) string {
	const shown = 3
	if len(names) > shown {
		return strings.Join(names[:shown], ", ") + " and others"
	}
	return strings.Join(names, ", ")
}
