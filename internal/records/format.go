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
	version    = "1"
)

// VersionError says that a later release wrote the records.
type VersionError struct{ Version string }

func (e *VersionError) Error() string {
	return fmt.Sprintf("the records have format %s and this release reads only format %s: run the release that wrote them, or a later one", e.Version, version)
}

// Validator is implemented by records that can check themselves. One that is not valid counts as
// damaged.
type Validator interface {
	Valid(key string) bool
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
	if n, err := strconv.Atoi(data[versionKey]); err == nil && n > 1 {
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
