package awssim

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// Error is an error as AWS sends it.
type Error struct {
	Status  int
	Code    string
	Message string
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// refuse makes the usual error, with status 400.
func refuse(code, format string, args ...any) *Error {
	return &Error{http.StatusBadRequest, code, fmt.Sprintf(format, args...)}
}

// invalid is ELB's error for a malformed request.
func invalid(format string, args ...any) *Error { return refuse("ValidationError", format, args...) }

// Failure gives the error that a call fails with, in its service's spelling.
type Failure func(Call) *Error

// Code fails a call with status 400 and the given code.
func Code(code string) Failure {
	return func(c Call) *Error { return refuse(code, "%s failed", c.Action) }
}

// Throttled fails a call as an empty token bucket does.
func Throttled(c Call) *Error { return throttled(c.Service) }

func throttled(service Service) *Error {
	switch service {
	case EC2:
		return &Error{http.StatusServiceUnavailable, "RequestLimitExceeded", "Request limit exceeded."}
	case ELB, AutoScaling:
		return refuse("Throttling", "Rate exceeded")
	default:
		return refuse("ThrottlingException", "Rate exceeded")
	}
}

// Denied fails a call as a missing IAM permission does.
func Denied(c Call) *Error { return notAuthorized(c.Service, string(c.Service)+":"+c.Action) }

func notAuthorized(service Service, what string) *Error {
	code := map[Service]string{EC2: "UnauthorizedOperation", ELB: "AccessDenied", AutoScaling: "AccessDenied", Accelerator: "AccessDeniedException"}
	return &Error{http.StatusForbidden, code[service], fmt.Sprintf(
		"User: arn:aws:sts::%s:assumed-role/%s is not authorized to perform: %s", Account, roleName, what)}
}

// Expired fails a call as expired credentials do.
func Expired(c Call) *Error {
	const message = "The security token included in the request is expired"
	switch c.Service {
	case EC2:
		return refuse("RequestExpired", "Request has expired.")
	case ELB, AutoScaling:
		return &Error{http.StatusForbidden, "ExpiredToken", message}
	default:
		return refuse("ExpiredTokenException", message)
	}
}

// Internal fails a call with status 500.
func Internal(c Call) *Error {
	code := map[Service]string{EC2: "InternalError", ELB: "InternalFailure", AutoScaling: "InternalFailure", Accelerator: "InternalServiceErrorException"}
	return &Error{http.StatusInternalServerError, code[c.Service], "An internal error has occurred"}
}

// Fault says which calls go wrong, and how. Selectors left empty match every call.
type Fault struct {
	Service Service
	// Action is a name, or a pattern such as "Describe*".
	Action    string
	AccessKey string
	// Mentions selects calls with this text, such as an ARN, in a parameter.
	Mentions string
	// Times is how many calls are hit; 0 means all.
	Times int
	// Probability is the chance that a selected call is hit; 0 means always.
	Probability float64

	// Fail refuses the call: Throttled, Denied, Expired, Internal or Code("…").
	Fail Failure
	// LoseReply breaks the connection after the call has taken effect.
	LoseReply bool
	// Delay holds the call up before it takes effect, DelayReply after.
	Delay, DelayReply time.Duration
	// Stale answers reads from the state of so long ago, or of when the fault
	// was injected if that is later.
	Stale time.Duration

	hits int
}

// Inject adds a fault, until it is removed or has hit its number of Times.
func (s *Sim) Inject(f Fault) (remove func()) { return install(s, &s.faults, &f) }

// ClearFaults removes all faults.
func (s *Sim) ClearFaults() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = nil
}

func (f *Fault) selects(c Call) bool {
	return (f.Times == 0 || f.hits < f.Times) &&
		(f.Service == "" || f.Service == c.Service) &&
		(f.Action == "" || matches(f.Action, c.Action)) &&
		(f.AccessKey == "" || f.AccessKey == c.AccessKey) &&
		(f.Mentions == "" || c.Mentions(f.Mentions)) &&
		(f.Stale == 0 || !c.IsWrite())
}

// fate merges the faults that hit a call.
func (s *Sim) fate(c Call) Fault {
	var fate Fault
	for _, f := range s.faults {
		if !f.selects(c) || f.Probability > 0 && s.random.Float64() >= f.Probability {
			continue
		}
		f.hits++
		if fate.Fail == nil {
			fate.Fail = f.Fail
		}
		fate.LoseReply = fate.LoseReply || f.LoseReply
		fate.Delay += f.Delay
		fate.DelayReply += f.DelayReply
		fate.Stale = max(fate.Stale, f.Stale)
	}
	return fate
}

// RefillBuckets makes the token buckets full again.
func (s *Sim) RefillBuckets() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.buckets)
}

// snapshot is the world as it was until a write.
type snapshot struct {
	until time.Time
	world *world
}

// remember keeps the world, which is about to change, for stale reads.
func (s *Sim) remember() {
	var lag time.Duration
	for _, f := range s.faults {
		lag = max(lag, f.Stale)
	}
	s.history = slices.DeleteFunc(s.history, func(old snapshot) bool { return time.Since(old.until) >= lag })
	if lag > 0 {
		s.history = append(s.history, snapshot{time.Now(), s.world.clone()})
	}
}

func (s *Sim) worldOf(ago time.Duration) *world {
	for _, old := range s.history {
		if time.Since(old.until) < ago {
			return old.world
		}
	}
	return s.world
}

type bucket struct {
	name   string
	size   int
	refill rate.Limit
}

// bucketsOf follows "Request throttling for the Elastic Load Balancing API" and
// its counterpart for EC2. Global Accelerator and Auto Scaling document no rate.
func bucketsOf(c Call) []bucket {
	account := bucket{"ELB", 40, 10}
	switch {
	case c.Service == Accelerator, c.Service == Shield, c.Service == AutoScaling:
		return nil
	case c.Service == EC2 && c.IsWrite():
		return []bucket{{c.Action, 50, 5}}
	case c.Service == EC2:
		return []bucket{{c.Action, 100, 20}}
	case !c.IsWrite():
		return []bucket{account, {"ELB reads", 40, 10}}
	case strings.HasSuffix(c.Action, "egisterTargets"):
		return []bucket{account, {"ELB registration", 20, 4}}
	case c.Action == "CreateLoadBalancer" || c.Action == "SetSubnets":
		return []bucket{account, {"ELB resources", 10, 0.2}}
	default:
		return []bucket{account, {"ELB writes", 20, 3}}
	}
}

// admit takes a token from each of the call's buckets, or from none.
func (s *Sim) admit(c Call) bool {
	buckets := bucketsOf(c)
	for _, b := range buckets {
		if s.buckets[b.name] == nil {
			s.buckets[b.name] = rate.NewLimiter(b.refill, b.size)
		}
		// The margin is for rounding, when a caller paces itself exactly.
		if s.buckets[b.name].TokensAt(c.Time) < 1-1e-6 {
			return false
		}
	}
	for _, b := range buckets {
		s.buckets[b.name].ReserveN(c.Time, 1)
	}
	return true
}
