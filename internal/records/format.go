package records

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
)

const (
	// versionKey has an underscore, so it cannot clash with a Node's name.
	versionKey = "format_version"
	// latestFormat is the highest that a [Versioned] record can have.
	latestFormat = 2
)

// VersionError says that a later release wrote the records.
type VersionError struct{ Version string }

func (e *VersionError) Error() string {
	return fmt.Sprintf("the records have format %s and this release does not read it: run the release that wrote them, or a later one", e.Version)
}

// Validator is implemented by records that can check themselves. One that is not valid counts as
// damaged.
type Validator interface {
	Valid(key string) bool
}

// Versioned is implemented by records that an earlier release could do harm with, by ignoring a
// field. A table has the highest format of its records, and that release refuses to lead with any
// but 1. So a rollback stays possible while no record uses the new feature.
type Versioned interface {
	Format() int
}

// formatWith returns the table's format once changes are made.
func (t *Table[T]) formatWith(changes map[string]*T) string {
	format := 1
	raise := func(value *T) {
		if v, ok := any(value).(Versioned); ok && value != nil {
			format = max(format, v.Format())
		}
	}
	if isVersioned[T]() {
		for key, value := range t.values {
			if _, changed := changes[key]; !changed {
				raise(&value)
			}
		}
	}
	for _, value := range changes {
		raise(value)
	}
	return strconv.Itoa(format)
}

func isVersioned[T any]() bool {
	_, versioned := any(new(T)).(Versioned)
	return versioned
}

func encode[T any](value *T) (*string, error) {
	if value == nil {
		return nil, nil //nolint:nilnil // null deletes the key in a patch
	}
	text, err := json.Marshal(value)
	return new(string(text)), err
}

// decode returns the records in a ConfigMap's data, and the keys of those that are damaged.
func decode[T any](data map[string]string) (values map[string]T, damaged []string, err error) {
	if n, err := strconv.Atoi(data[versionKey]); err == nil && (n > latestFormat || n > 1 && !isVersioned[T]()) {
		return nil, nil, &VersionError{Version: data[versionKey]}
	}
	values = make(map[string]T, len(data))
	for key, text := range data {
		if key == versionKey {
			continue
		}
		var value T
		err := json.Unmarshal([]byte(text), &value)
		if v, checks := any(value).(Validator); err != nil || checks && !v.Valid(key) {
			damaged = append(damaged, key)
			continue
		}
		values[key] = value
	}
	slices.Sort(damaged)
	return values, damaged, nil
}
