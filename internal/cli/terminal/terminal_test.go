package terminal

import (
	"strings"
	"testing"
)

func TestTextStaysText(t *testing.T) {
	var page Page
	page.Line("tag: %s", "café 100% \x1b[2J\u009b\u202e\nok\xff")
	page.Table([]string{"A", "B"}, [][]string{{"x\ty", ""}})
	page.Table([]string{"NO ROWS"}, nil)
	var got strings.Builder
	if _, err := page.WriteTo(&got); err != nil {
		t.Fatal(err)
	}
	want := `tag: café 100% \x1b[2J\u009b\u202e\nok�

A      B
x\ty   -
`
	if got.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &got, want)
	}
}
