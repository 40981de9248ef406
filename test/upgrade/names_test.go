package upgrade

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"
)

// derivedNames lets the current leader make what the stories beside a golden file
// ask for, from nothing, and returns the names and tokens that it sent to AWS.
func derivedNames(t *testing.T, release string) (lines []string) {
	paths, err := filepath.Glob(filepath.Join(release, "stories", "*.yaml"))
	check(t, err)
	for _, path := range paths {
		s := readYAML[story](t, path)
		replaying(t, s, func(r replayer) {
			r.replay(s.Create.Users)
			r.Start()
			r.Sleep(patience / 3)
			for _, call := range r.AWS.Calls().Action("Create*") {
				name := cmp.Or(call.Params.Get("Name"), call.Params.Get("GroupName"))
				// The tokens of an accelerator's listeners and endpoint groups are the SDK's, and random.
				if call.Action == "CreateAccelerator" {
					var request struct{ Name, IdempotencyToken string }
					check(r.T, json.Unmarshal(call.Body, &request))
					name = request.Name + " with the token " + request.IdempotencyToken
				}
				if name != "" {
					lines = append(lines, fmt.Sprint(filepath.Base(path), ": ", call.Action, " ", name))
				}
			}
		})
	}
	return lines
}
