// Package terminal prints reports that contain other people's text, such as
// annotations and tags, so that the text cannot move the cursor or forge a line.
package terminal

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// Escape replaces each unprintable character, line breaks and tabs included, with Go's escape for it.
func Escape(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// Page collects escaped lines. The zero value is an empty page.
type Page struct {
	// Colour lets [Page.Marked] use colour.
	Colour bool
	text   bytes.Buffer
}

// Colour is an ANSI colour.
type Colour int

// The colours.
const (
	Red    Colour = 31
	Green  Colour = 32
	Yellow Colour = 33
)

// TakesColour reports whether w is a terminal whose user has not turned colour off.
// https://no-color.org
func TakesColour(w io.Writer) bool {
	file, isFile := w.(*os.File)
	if !isFile || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// Marked adds a line that ends in a coloured mark.
func (p *Page) Marked(text string, colour Colour, mark string) {
	if mark = Escape(mark); p.Colour {
		mark = fmt.Sprintf("\x1b[%dm%s\x1b[0m", colour, mark)
	}
	p.text.WriteString(Escape(text) + mark + "\n")
}

// Line adds one line.
func (p *Page) Line(format string, args ...any) {
	p.text.WriteString(Escape(fmt.Sprintf(format, args...)) + "\n")
}

// Gap starts a paragraph, unless the page is empty.
func (p *Page) Gap() {
	if p.text.Len() > 0 {
		p.text.WriteByte('\n')
	}
}

// Table adds a paragraph of aligned columns, if there are rows. An empty cell shows as "-".
func (p *Page) Table(header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	p.Gap()
	columns := tabwriter.NewWriter(&p.text, 0, 0, 3, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = Escape(cell); cell == "" {
				cells[i] = "-"
			}
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	columns.Flush()
}

// WriteTo writes the page out and empties it.
func (p *Page) WriteTo(w io.Writer) (int64, error) { return p.text.WriteTo(w) }

// Join is [strings.Join] for a list of anything that fmt can print.
func Join[T any](items []T, separator string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	return strings.Join(texts, separator)
}

// Count returns "1 Service" or "2 Services".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
