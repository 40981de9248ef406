// Package doctor checks the set-up of a node or a cluster, and gives the fix
// for each thing that is wrong. No check changes anything.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
)

// checkTimeout keeps one endpoint that does not answer from hiding the other checks' findings.
const checkTimeout = 2 * time.Minute

// Level says how bad a finding is.
type Level string

// The levels. Only a problem makes the command fail.
const (
	LevelProblem Level = "problem"
	LevelWarning Level = "warning"
	LevelSkipped Level = "skipped"
	LevelOK      Level = "ok"
)

var worstFirst = []Level{LevelProblem, LevelWarning, LevelSkipped, LevelOK}

// Check looks at one thing. Checks run concurrently, so a read that several of
// them need should be wrapped in [sync.OnceValues].
type Check struct {
	// Name is a few words joined by hyphens.
	Name string
	// Run returns at least one finding.
	Run func(context.Context) []Finding
}

// Finding is one thing that a check saw.
type Finding struct {
	// Check is filled in by [Run].
	Check   string `json:"check"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// OK says what was found in order.
func OK(format string, args ...any) Finding { return finding(LevelOK, format, args...) }

// Skipped says why a check does not apply, or could not look.
func Skipped(format string, args ...any) Finding { return finding(LevelSkipped, format, args...) }

// Warning says what may be intended, but deserves a look. Follow it with [Finding.WithFix].
func Warning(format string, args ...any) Finding { return finding(LevelWarning, format, args...) }

// Problem says what is broken. Follow it with [Finding.WithFix].
func Problem(format string, args ...any) Finding { return finding(LevelProblem, format, args...) }

func finding(level Level, format string, args ...any) Finding {
	return Finding{Level: level, Message: fmt.Sprintf(format, args...)}
}

// WithFix returns the finding with its fix.
func (f Finding) WithFix(format string, args ...any) Finding {
	f.Fix = fmt.Sprintf(format, args...)
	return f
}

// orOK returns findings or, if there are none, an OK finding with that message.
func orOK(findings []Finding, format string, args ...any) []Finding {
	if len(findings) == 0 {
		return []Finding{OK(format, args...)}
	}
	return findings
}

// Report is a list of findings, the worst first.
type Report struct {
	Findings []Finding `json:"findings"`
}

// Run runs the checks.
func Run(ctx context.Context, checks []Check) Report {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	found := make([][]Finding, len(checks))
	var group sync.WaitGroup
	for i, check := range checks {
		group.Go(func() {
			found[i] = check.Run(ctx)
			for j := range found[i] {
				found[i][j].Check = check.Name
			}
		})
	}
	group.Wait()
	findings := slices.Concat(found...)
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Compare(slices.Index(worstFirst, a.Level), slices.Index(worstFirst, b.Level))
	})
	return Report{findings}
}

// Err returns an error that counts the problems, or nil if there are none.
func (r Report) Err() error {
	problems := 0
	for _, f := range r.Findings {
		if f.Level == LevelProblem {
			problems++
		}
	}
	if problems > 0 {
		return fmt.Errorf("found %s", terminal.Count(problems, "problem"))
	}
	return nil
}

// Print adds the report to a page.
func (r Report) Print(page *terminal.Page) {
	for _, f := range r.Findings {
		page.Line("%-8s %s: %s", f.Level, f.Check, f.Message)
		if f.Fix != "" {
			page.Line("%-8s fix: %s", "", f.Fix)
		}
	}
}
