package reference

import (
	"strings"
	"testing"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
)

func TestAnnotationReference(t *testing.T) {
	page := New("Annotations of a Service")
	page.Paragraph("`…-` stands for `%s`. `node-agent plan --offline -f service.yaml` checks a manifest against this page. For a Node's keys, see [nodes](../nodes.md).", keys.AWSPrefix)
	page.Paragraph(`- Words are read in any letter case. Spaces, quotes and a trailing comma or line break around a value are dropped.
- Lists are separated by commas or line breaks, and by spaces too where an item cannot hold one.
- A port is the name or the number of one of the Service's ports.
- A value that is wrong or ambiguous is refused: a condition turns False, one Warning Event gives the fix, and the Service's configuration in AWS stays as it was. Its groups go on following the nodes.
- An unknown key gets a Warning that offers the nearest known one.
- An empty value means "not set", except under ` + "`" + keys.Prefix + "`" + ` and for the keys marked †, where it is refused. So is a near miss of a key marked †, since ignoring it could widen access or drop encryption.`)

	for _, section := range []struct {
		scope spec.Scope
		title string
	}{
		{spec.AnyService, "What the agent does for a Service"},
		{spec.AnyGroup, "Target groups, bound or provisioned"},
		{spec.Provisioned, "Provisioned load balancers"},
		{spec.Accelerated, "Accelerators"},
		{spec.Written, "Written by the agent"},
		{spec.Unsupported, "Not supported: ignored with a Warning"},
	} {
		header := []string{"annotation", "values", "default", "meaning"}
		var rows [][]string
		for _, a := range spec.Annotations() {
			if a.Scope != section.scope {
				continue
			}
			key := "`" + strings.TrimSuffix(strings.Replace(a.Key, keys.AWSPrefix, "…-", 1)+"."+a.Suffix, ".") + "`"
			if a.Guard {
				key += " †"
			}
			row := []string{key, a.Values, a.Default, a.Doc}
			if a.Values == "" {
				header, row = []string{"annotation", "meaning"}, []string{key, a.Doc}
			}
			rows = append(rows, row)
		}
		page.Paragraph("## %s", section.title)
		page.Table(header, rows)
	}
	page.Check(t, "annotations.md")
}
