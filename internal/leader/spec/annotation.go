package spec

import (
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// Scope says on which Services an annotation has an effect.
type Scope int

// The scopes.
const (
	// AnyService annotations decide whether the agent serves a Service.
	AnyService Scope = iota
	// AnyGroup annotations apply to bound and to provisioned target groups.
	AnyGroup
	// Provisioned annotations apply to a load balancer that the agent makes.
	Provisioned
	// Accelerated annotations apply to an accelerator.
	Accelerated
	// Written annotations are the agent's output.
	Written
	// Unsupported annotations are other controllers', and get a Warning.
	Unsupported
)

// Annotation is a row of the table that parsing, the hint for a misspelt key
// and the reference all follow.
type Annotation struct {
	Key string
	// Suffix describes what follows the key and a dot, if the key takes that.
	Suffix string
	Scope  Scope
	// Values, Default and Doc are Markdown. An unsupported annotation's Doc is
	// also the text of its Warning.
	Values, Default, Doc string
	// Guard marks an annotation without which access would be wider or traffic unencrypted. A
	// Service that misspells its key, or leaves its value empty, is refused.
	Guard bool

	// read is given the value without surrounding space or quotes, and never an empty one. Its
	// error gives the cause and the fix.
	read func(p *parser, value string) error
}

// Annotations returns every annotation that the agent knows, in the order in
// which they are read: a row may rely on those above it.
func Annotations() []Annotation { return slices.Clone(table) }

// into returns a reader that parses a value into one field of the parser.
func into[T any](parse func(string) (T, error), field func(*parser) *T) func(*parser, string) error {
	return func(p *parser, value string) error {
		parsed, err := parse(value)
		if err == nil {
			*field(p) = parsed
		}
		return err
	}
}

func choice[T ~string](choices ...T) func(string) (T, error) {
	return func(s string) (T, error) { return oneOf(s, choices...) }
}

func listOf[T comparable](read func(string) (T, error)) func(string) ([]T, error) {
	return func(s string) ([]T, error) { return each(words(s), read) }
}

func between(read func(string, int32, int32) (int32, error), least, most int32) func(string) (int32, error) {
	return func(s string) (int32, error) { return read(s, least, most) }
}

func negated(s string) (bool, error) {
	on, err := boolean(s)
	return !on, err
}

// matches reports whether key is the row's, and returns its suffix.
func (a Annotation) matches(key string) (suffix string, ok bool) {
	if a.Suffix == "" {
		return "", key == a.Key
	}
	return strings.CutPrefix(key, a.Key+".")
}

// refusedScope returns the part of the Service that a bad value of this annotation is reported on.
func (a Annotation) refusedScope() Scope {
	if a.Key == keys.Accelerator {
		return Accelerated
	}
	return a.Scope
}

func lookup(key string) (Annotation, bool) {
	for _, row := range table {
		if _, ok := row.matches(key); ok {
			return row, true
		}
	}
	return Annotation{}, false
}
