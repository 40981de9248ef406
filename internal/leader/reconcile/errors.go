package reconcile

import (
	"errors"
	"fmt"
	"time"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/report"
)

const (
	// longestStall is the longest pause between two looks while AWS settles.
	longestStall = 30 * time.Second
	// stallsBeforeError is how long "not found" passes for AWS's lag: about two minutes.
	stallsBeforeError = 7
)

// Settling is the wait for AWS's reads and writes to catch up with each other.
var Settling = Wait{Until: "AWS shows the latest changes"}

var errNotShownYet = errors.New("AWS may not know yet of what was just made")

// NotShownYet marks a failure that may only mean that AWS has yet to learn of
// something new. It counts as an error only if it goes on for minutes.
func NotShownYet(err error) error { return fmt.Errorf("%s; %w", awsapi.Message(err), errNotShownYet) }

// NotYet is what a Do returns if it finds that its step must wait after all.
func NotYet(wait Wait) error { return waitError{wait} }

type waitError struct{ Wait }

func (e waitError) Error() string { return "waiting until " + e.Until }

// IsDuplicate reports whether a write failed because it had been made already,
// as by an earlier attempt whose reply was lost.
func IsDuplicate(err error) bool {
	return awsapi.HasCode(err, "InvalidGroup.Duplicate", "InvalidPermission.Duplicate", "InvalidPermission.NotFound", "InvalidSecurityGroupRuleId.NotFound",
		"DuplicateLoadBalancerName", "DuplicateTargetGroupName", "DuplicateListener", "PriorityInUse", "EndpointGroupAlreadyExists")
}

// isMissing reports whether AWS does not know a resource that the agent has seen or made.
func isMissing(err error) bool {
	return errors.Is(err, errNotShownYet) || awsapi.HasCode(err, "InvalidSecurityGroup", "InvalidGroup.NotFound", "LoadBalancerNotFound",
		"TargetGroupNotFound", "ListenerNotFound", "RuleNotFound", "AcceleratorNotFound", "EndpointGroupNotFound")
}

// isBusy reports whether a write came before AWS had finished an earlier one.
func isBusy(err error) bool {
	return awsapi.HasCode(err, "ResourceInUse", "DependencyViolation",
		"TransactionInProgress", "Conflict", "AssociatedEndpointGroupFound", "AssociatedListenerFound", "AcceleratorNotDisabled")
}

// Fail files each error in err under the response that it needs: a wait, a new look at AWS, or a report.
func (r *Run) Fail(err error) {
	for _, err := range report.Split(err) {
		refusal, refused := errors.AsType[*report.Refusal](err)
		switch wait, mustWait := errors.AsType[waitError](err); {
		case mustWait:
			r.Await(wait.Wait)
		case refused:
			r.Errors = append(r.Errors, refusal)
		case r.engine.DryRun:
			r.Errors = append(r.Errors, err)
		case IsDuplicate(err):
			r.history.Outdated = true
			r.Await(Settling)
		case isMissing(err):
			// Just after a write, AWS may not know of it yet. At any other time, what was observed is out of date.
			r.history.Outdated = r.history.Outdated || r.history.LastWrite.Left() == 0
			if r.Await(Settling); r.history.stalls.Failures > stallsBeforeError {
				r.Errors = append(r.Errors, err)
			}
		case isBusy(err):
			r.Await(Wait{Until: "AWS lets the agent " + awsapi.Message(err)})
		case awsapi.IsNotFound(err): // a certificate, a policy, an Elastic IP or a prefix list that the Service names
			r.Errors = append(r.Errors, report.Refuse("NotFoundInAWS", "%s; correct the annotation that names it", awsapi.Message(err)))
		default:
			r.Errors = append(r.Errors, err)
		}
	}
}
