package awssim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Policy is what the IAM policy documents of one role allow. It knows the part
// of IAM's language that node-agent writes, and [ParsePolicy] panics on the rest.
// https://docs.aws.amazon.com/IAM/latest/UserGuide/reference_policies_evaluation-logic.html
type Policy struct {
	byAction map[string][]*statement
}

type statement struct {
	Sid, Effect      string
	Action, Resource []string
	// Condition holds values by operator and key.
	Condition map[string]map[string][]string
}

// operators compare a key's value in a request with one of a condition's values.
var operators = map[string]func(want, value string) bool{
	"StringEquals": func(want, value string) bool { return want == value },
	"ArnLike":      like,
}

// ParsePolicy reads policy documents, as `node-agent iam-policy` prints them.
func ParsePolicy(documents ...[]byte) Policy {
	p := Policy{byAction: map[string][]*statement{}}
	for _, text := range documents {
		var document struct {
			Version   string
			Statement []*statement
		}
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&document); err != nil || document.Version != "2012-10-17" {
			panic(fmt.Sprintf("awssim: malformed policy of version %q: %v", document.Version, err))
		}
		sids := map[string]bool{}
		for _, s := range document.Statement {
			if sids[s.Sid] || !s.valid() {
				panic(fmt.Sprintf("awssim: malformed or repeated statement: %+v", *s))
			}
			sids[s.Sid] = true
			for _, action := range s.Action {
				p.byAction[action] = append(p.byAction[action], s)
			}
		}
	}
	return p
}

func (s *statement) valid() bool {
	for operator := range s.Condition {
		if operator != "Null" && operators[strings.TrimSuffix(operator, "IfExists")] == nil {
			return false
		}
	}
	return s.Effect == "Allow" && len(s.Action) > 0 && len(s.Resource) > 0
}

// Allowing returns the Sids of the statements that allow a request.
func (p Policy) Allowing(r Request) (sids []string) {
	for _, s := range p.byAction[r.Action] {
		if s.allows(r) {
			sids = append(sids, s.Sid)
		}
	}
	return sids
}

func (s *statement) allows(r Request) bool {
	if r.Missing {
		return true
	}
	for operator, clauses := range s.Condition {
		for key, wanted := range clauses {
			value, present := r.Context[key]
			if !holds(operator, wanted, value, present) {
				return false
			}
		}
	}
	return slices.ContainsFunc(s.Resource, func(pattern string) bool { return like(pattern, r.Resource) })
}

func holds(operator string, wanted []string, value string, present bool) bool {
	comparison, ifExists := strings.CutSuffix(operator, "IfExists")
	switch {
	case operator == "Null":
		return slices.Contains(wanted, strconv.FormatBool(!present))
	case !present:
		return ifExists
	}
	return slices.ContainsFunc(wanted, func(want string) bool { return operators[comparison](want, value) })
}

// like reports whether text fits a pattern in which * stands for any text, slashes included.
func like(pattern, text string) bool {
	head, rest, wild := strings.Cut(pattern, "*")
	text, starts := strings.CutPrefix(text, head)
	if !starts || !wild {
		return starts && text == ""
	}
	for skip := len(text); skip >= 0; skip-- {
		if like(rest, text[skip:]) {
			return true
		}
	}
	return false
}

// Attach has every call that is signed with accessKey judged by p. A key with no policy may do anything.
func (s *Sim) Attach(accessKey string, p Policy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.policies[accessKey] = p
}

// Denials returns what the attached policies have denied, oldest first.
// It leaves out the denials of a [Fault], and [Sim.ResetCalls] keeps it.
func (s *Sim) Denials() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.denials)
}

// authorize returns the error for the first of a call's requests that its policy denies.
func (s *Sim) authorize(c Call) error {
	policy, attached := s.policies[c.AccessKey]
	if !attached {
		return nil
	}
	for _, r := range s.world.requests(c) {
		if len(policy.Allowing(r)) == 0 {
			s.denials = append(s.denials, r)
			return notAuthorized(c.Service, r.Action+" on resource: "+r.Resource)
		}
	}
	return nil
}
