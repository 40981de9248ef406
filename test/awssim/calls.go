package awssim

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Service is an AWS service's signing name.
type Service string

// The simulated services.
const (
	EC2         Service = "ec2"
	ELB         Service = "elasticloadbalancing"
	Accelerator Service = "globalaccelerator"
	AutoScaling Service = "autoscaling"
)

// Call is one request. A retry by the SDK is another Call.
type Call struct {
	Service   Service
	Action    string
	AccessKey string
	// Arrived is when the call was sent, Time when it took effect or was refused.
	// The reply follows half the latency after that.
	Arrived, Time time.Time
	// Params holds the form of a call to EC2 or ELB, Body the JSON of any other.
	Params url.Values
	Body   []byte
	// Code is the error's code, or empty if the call took effect.
	Code string
	// Lost says that the caller got no reply.
	Lost bool

	// output, if set, takes the SDK's output in place of a body.
	output *any
}

// IsWrite reports whether the call asks for a change.
func (c Call) IsWrite() bool {
	return !strings.HasPrefix(c.Action, "Describe") && !strings.HasPrefix(c.Action, "List") &&
		!strings.HasPrefix(c.Action, "Get") && c.Params.Get("DryRun") != "true"
}

// IsThrottled reports whether the call was refused for its rate.
func (c Call) IsThrottled() bool { return c.Code == throttled(c.Service).Code }

// TargetGroup is the ARN of the group that the call is about, if any.
func (c Call) TargetGroup() string { return c.Params.Get("TargetGroupArn") }

// Targets are those that the call registers or deregisters.
func (c Call) Targets() []Target {
	var targets []Target
	for n := 1; ; n++ {
		member := fmt.Sprintf("Targets.member.%d.", n)
		if !c.Params.Has(member + "Id") {
			return targets
		}
		port, _ := strconv.ParseInt(c.Params.Get(member+"Port"), 10, 32) // 0 if omitted
		targets = append(targets, Target{c.Params.Get(member + "Id"), int32(port)})
	}
}

// Mentions reports whether text, such as an ARN, occurs in the call's parameters.
func (c Call) Mentions(text string) bool {
	for _, values := range c.Params {
		if strings.Contains(values[0], text) {
			return true
		}
	}
	return strings.Contains(string(c.Body), text)
}

func (c Call) String() string {
	parts := []string{string(c.Body)}
	for _, key := range sortedKeys(c.Params) {
		parts = append(parts, key+"="+c.Params.Get(key))
	}
	input := strings.Join(parts, " ")
	outcome := c.Code
	if outcome == "" {
		outcome = "ok"
	}
	if c.Lost {
		outcome += ", reply lost"
	}
	return fmt.Sprintf("%s %s (%s) %s", c.Time.Format("15:04:05.000"), c.Action, outcome, strings.TrimSpace(input))
}

// Calls is a part of the log, oldest first.
type Calls []Call

// Where keeps the calls that pass the test.
func (cs Calls) Where(keep func(Call) bool) Calls {
	var out Calls
	for _, c := range cs {
		if keep(c) {
			out = append(out, c)
		}
	}
	return out
}

// Writes keeps the calls that ask for a change, whatever came of them.
func (cs Calls) Writes() Calls { return cs.Where(Call.IsWrite) }

// Reads keeps the calls that Writes drops.
func (cs Calls) Reads() Calls { return cs.Where(func(c Call) bool { return !c.IsWrite() }) }

// To keeps the calls to one service.
func (cs Calls) To(service Service) Calls {
	return cs.Where(func(c Call) bool { return c.Service == service })
}

// Action keeps the calls whose action matches a pattern such as "Describe*".
func (cs Calls) Action(pattern string) Calls {
	return cs.Where(func(c Call) bool { return matches(pattern, c.Action) })
}

// Counts counts the calls by action.
func (cs Calls) Counts() map[string]int {
	counts := map[string]int{}
	for _, c := range cs {
		counts[c.Action]++
	}
	return counts
}

func (cs Calls) String() string {
	var b strings.Builder
	for _, c := range cs {
		fmt.Fprintln(&b, c)
	}
	return b.String()
}

func matches(pattern, text string) bool { return must(path.Match(pattern, text)) }

// Calls returns the log.
func (s *Sim) Calls() Calls {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.calls)
}

// ResetCalls empties the log and returns what it held.
func (s *Sim) ResetCalls() Calls {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := s.calls
	s.calls = nil
	return calls
}

// Before runs hook ahead of each call, on the call's goroutine. The hook may
// block and may use the Sim. If the caller's context has ended by the time it
// returns, the call never happens.
func (s *Sim) Before(hook func(Call)) (remove func()) { return install(s, &s.before, &hook) }

// After runs hook once a call has had its effect, and before the caller hears of it.
func (s *Sim) After(hook func(Call)) (remove func()) { return install(s, &s.after, &hook) }

// install never edits the list in place, so a reader may keep it past the lock.
func install[T any](s *Sim, list *[]*T, entry *T) (remove func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*list = append(slices.Clip(*list), entry)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		*list = slices.DeleteFunc(slices.Clone(*list), func(e *T) bool { return e == entry })
	}
}
