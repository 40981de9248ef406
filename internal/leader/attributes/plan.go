package attributes

import "maps"

// State is all that decides one group's attributes.
type State struct {
	// Want holds the attributes that the Service names now.
	Want map[string]string
	// Found holds, for each attribute that it ever named, the value before that.
	Found map[string]string
	// Have holds the attributes in AWS.
	Have map[string]string
	// Provisioned is true for the agent's own groups, on which an attribute that
	// is no longer named goes back to AWS's default rather than to what was found.
	Provisioned bool
}

// Plan is what to do about a [State], in the order of its fields.
type Plan struct {
	// FoundBefore is to be recorded first, so that a crash forgets no value.
	FoundBefore map[string]string
	// Set goes to AWS in one call, since some attributes depend on each other.
	Set map[string]string
	// FoundAfter is to be recorded once AWS has taken Set.
	FoundAfter map[string]string
}

// Plan leaves alone every attribute that the Service never named.
func (s State) Plan() Plan {
	p := Plan{FoundBefore: map[string]string{}, Set: map[string]string{}}
	maps.Copy(p.FoundBefore, s.Found)
	for key, value := range s.Want {
		if _, recorded := s.Found[key]; !recorded {
			p.FoundBefore[key] = s.Have[key]
		}
		if s.Have[key] != value {
			p.Set[key] = value
		}
	}
	p.FoundAfter = maps.Clone(p.FoundBefore)
	for key, value := range s.Found {
		if _, named := s.Want[key]; named {
			continue
		}
		delete(p.FoundAfter, key)
		if initial := rules[key].initial; initial != "" && (s.Provisioned || value == "") {
			value = initial
		}
		// Sent even if Have agrees: that read may predate our own last write.
		// AWS has no "unset", so a value that was absent stays as it is.
		if value != "" {
			p.Set[key] = value
		}
	}
	return p
}
