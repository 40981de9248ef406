package reference

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	metricName  = regexp.MustCompile(`^node_agent_\w+$`)
	constructor = regexp.MustCompile(`^New(Counter|Gauge|Histogram|Desc)(Vec|Func)?$`)
)

// The page comes from the source, because a registry shows no labelled metric
// until it has a value, and some get one only when something fails.
func TestMetricReference(t *testing.T) {
	rows := map[string][]string{}
	for _, dir := range []string{"cmd", "internal", "pkg"} {
		err := filepath.WalkDir(filepath.Join(root, dir), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			for node := range ast.Preorder(file) {
				if name, row := metricOf(node); row != nil {
					rows[name] = row
				}
			}
			for _, text := range literals(file) {
				if metricName.MatchString(text) && rows[text] == nil {
					t.Errorf("%s: give %s a literal name and Help in its constructor, so that it can be documented", path, text)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}

	var table [][]string
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		table = append(table, rows[name])
	}
	page := New("Metrics")
	page.Paragraph("Each pod serves these at `/metrics` on `--listen-address`, beside the usual `go_*` and `process_*`. " +
		"Those of Services, target groups and load balancers come from the pod that leads, and start again with each term. " +
		"[Operating](../operating.md#metrics) says which to watch.")
	page.Table([]string{"name", "type", "labels", "meaning"}, table)
	page.Check(t, "metrics.md")
}

// metricOf describes a call such as NewCounterVec(CounterOpts{Name, Help}, labels) or NewDesc(name, help, labels, nil).
func metricOf(node ast.Node) (name string, row []string) {
	call, ok := node.(*ast.CallExpr)
	if !ok {
		return "", nil
	}
	function, ok := call.Fun.(*ast.SelectorExpr)
	if !ok {
		return "", nil
	}
	match := constructor.FindStringSubmatch(function.Sel.Name)
	if match == nil {
		return "", nil
	}
	var texts []string
	for _, argument := range call.Args {
		if _, isFunc := argument.(*ast.FuncLit); !isFunc {
			texts = append(texts, literals(argument)...)
		}
	}
	if len(texts) < 2 || !metricName.MatchString(texts[0]) {
		return "", nil
	}
	// The agent's own collectors make only gauges.
	kind := strings.ToLower(strings.Replace(match[1], "Desc", "Gauge", 1))
	var labels []string
	for _, label := range texts[2:] {
		labels = append(labels, "`"+label+"`")
	}
	return texts[0], []string{"`" + texts[0] + "`", kind, strings.Join(labels, ", "), Plain(texts[1])}
}

// literals returns the strings under a node, with those that + joins as one.
func literals(node ast.Node) (texts []string) {
	ast.Inspect(node, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.BinaryExpr:
			if parts := append(literals(n.X), literals(n.Y)...); len(parts) > 0 {
				texts = append(texts, strings.Join(parts, ""))
			}
			return false
		case *ast.BasicLit:
			if text, err := strconv.Unquote(n.Value); err == nil {
				texts = append(texts, text)
			}
		}
		return true
	})
	return texts
}
