package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
	"text/tabwriter"
)

// figure is one line of the table.
type figure struct {
	name, size string
	unit       string
	samples    []float64
	// floor is the best that the simulator's delay and token buckets allow, or 0.
	floor float64
	goal  goal
}

// goal is what the worst sample is to reach. The zero value is no goal.
type goal struct {
	set, isMinimum bool
	limit          float64
}

func atMost(limit float64) goal  { return goal{set: true, limit: limit} }
func atLeast(limit float64) goal { return goal{set: true, isMinimum: true, limit: limit} }

func (f figure) median() float64 {
	sorted := slices.Sorted(slices.Values(f.samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (f figure) worst() float64 {
	if f.goal.isMinimum {
		return slices.Min(f.samples)
	}
	return slices.Max(f.samples)
}

func (f figure) verdict() (goal, verdict string) {
	if !f.goal.set {
		return "", ""
	}
	sign, met := "<=", f.worst() <= f.goal.limit
	if f.goal.isMinimum {
		sign, met = ">=", f.worst() >= f.goal.limit
	}
	if met {
		return sign + " " + f.format(f.goal.limit), "met"
	}
	return sign + " " + f.format(f.goal.limit), "MISSED"
}

// format gives three digits, or all those before the point.
func (f figure) format(value float64) string {
	if value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64) + f.unit
	}
	return strconv.FormatFloat(value, 'g', 3, 64) + f.unit
}

type table struct {
	mu      sync.Mutex
	figures []figure
}

func (t *table) add(f figure) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.figures = append(t.figures, f)
}

func (t *table) find(name, size string) (figure, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.figures, func(f figure) bool { return f.name == name && f.size == size })
	if i < 0 {
		return figure{}, false
	}
	return t.figures[i], true
}

// print writes Markdown, with the sizes of one figure together.
func (t *table) print(w io.Writer) {
	first := func(f figure) int {
		return slices.IndexFunc(t.figures, func(other figure) bool { return other.name == f.name })
	}
	out := tabwriter.NewWriter(w, 0, 0, 1, ' ', 0)
	fmt.Fprintln(out, "| figure\t| size\t| samples\t| median\t| worst\t| floor\t| to reach\t|\t|")
	fmt.Fprintln(out, "| ---\t| ---\t| ---\t| ---\t| ---\t| ---\t| ---\t| ---\t|")
	for _, f := range slices.SortedStableFunc(slices.Values(t.figures), func(a, b figure) int { return cmp.Compare(first(a), first(b)) }) {
		floor := ""
		if f.floor > 0 {
			floor = f.format(f.floor)
		}
		goal, verdict := f.verdict()
		fmt.Fprintf(out, "| %s\t| %s\t| %d\t| %s\t| %s\t| %s\t| %s\t| %s\t|\n",
			f.name, f.size, len(f.samples), f.format(f.median()), f.format(f.worst()), floor, goal, verdict)
	}
	out.Flush()
}
