//go:build linux

package deploy

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// `make check` has promtool parse these queries and test the alerts.

func TestQueriesNameOnlyWhatExists(t *testing.T) {
	var (
		metric   = regexp.MustCompile(`\b[a-z]+_agent_\w+`)
		matcher  = regexp.MustCompile(`(\w+)(?:=|!=|=~)"`)
		grouping = regexp.MustCompile(`(?:by|ignoring) \(([^)]*)\)`)
		word     = regexp.MustCompile(`\w+`)
	)
	reference := referenceMetrics(t)
	for _, query := range shippedQueries(t) {
		known := []string{"node"} // from the PodMonitor
		names := metric.FindAllString(query, -1)
		if len(names) == 0 {
			t.Errorf("%s: names no metric of the agent", query)
		}
		for _, name := range names {
			labels, exists := reference[name]
			if !exists {
				t.Errorf("%s: there is no metric %s", query, name)
			}
			known = append(known, labels...)
		}
		for _, match := range slices.Concat(matcher.FindAllStringSubmatch(query, -1), grouping.FindAllStringSubmatch(query, -1)) {
			for _, label := range word.FindAllString(match[1], -1) {
				if !slices.Contains(known, label) {
					t.Errorf("%s: its metrics have no label %s", query, label)
				}
			}
		}
	}
}

// referenceMetrics returns the labels of each metric, from the reference that is generated from the code.
func referenceMetrics(t *testing.T) map[string][]string {
	metrics := map[string][]string{}
	row := regexp.MustCompile(`(?m)^\| (\w+) \| (counter|gauge|histogram) \|([^|]*)\|`)
	for _, cells := range row.FindAllStringSubmatch(strings.ReplaceAll(read(t, root+"/docs/reference/metrics.md"), "`", ""), -1) {
		name, labels := cells[1], strings.Fields(strings.ReplaceAll(cells[3], ",", ""))
		if cells[2] == "histogram" {
			metrics[name+"_sum"], metrics[name+"_count"] = labels, labels
			name, labels = name+"_bucket", append(labels, "le")
		}
		metrics[name] = labels
	}
	return metrics
}

func shippedQueries(t *testing.T) (queries []string) {
	for _, name := range []string{"alerts.yaml", "dashboard.json"} {
		var file struct {
			Groups, Panels []struct {
				Rules, Targets []struct{ Expr string }
			}
		}
		if err := yaml.Unmarshal([]byte(read(t, chart+"/files/"+name)), &file); err != nil {
			t.Fatal(err)
		}
		before := len(queries)
		for _, part := range slices.Concat(file.Groups, file.Panels) {
			for _, query := range slices.Concat(part.Rules, part.Targets) {
				queries = append(queries, query.Expr)
			}
		}
		if len(queries) == before {
			t.Fatalf("%s has no queries", name)
		}
	}
	return queries
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
