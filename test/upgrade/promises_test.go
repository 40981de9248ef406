package upgrade

import (
	"path/filepath"
	"strings"
	"testing"
)

// promises holds, for each golden file, what lists its lines for the current
// code. A line is one promise, so that an addition changes none that exists.
var promises = map[string]func(t *testing.T, release string) []string{
	"names.txt":   derivedNames,
	"flags.txt":   commandFlags,
	"metrics.txt": metrics,
	"output.txt":  outputFields,
	"api.txt":     exportedAPI,
}

func TestOnlyAddsToWhatWasPromised(t *testing.T) {
	t.Parallel()
	for name, list := range promises {
		eachRecording(t, name, func(t *testing.T, path string) {
			promised := strings.Split(strings.TrimSpace(readText(t, path)), "\n")
			check(t, missing(promised, list(t, filepath.Dir(path)), "these lines of "+path+" no longer hold"))
		})
	}
}

// metrics reads the reference, which test/reference holds to the source. A
// registry would not do, as it shows no labelled metric until that has a value.
func metrics(t *testing.T, _ string) (lines []string) {
	page := readText(t, filepath.Join(repository, "docs", "reference", "metrics.md"))
	for row := range strings.Lines(strings.NewReplacer("`", "", ",", "").Replace(page)) {
		if !strings.HasPrefix(row, "| node_agent_") {
			continue
		}
		cells := strings.Split(row, "|")
		name := strings.TrimSpace(cells[1])
		lines = append(lines, name+" is a "+strings.TrimSpace(cells[2]))
		for label := range strings.FieldsSeq(cells[3]) {
			lines = append(lines, name+" has the label "+label)
		}
	}
	return lines
}
