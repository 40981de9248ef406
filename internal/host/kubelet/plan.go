package kubelet

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Action is what a [Change] does.
type Action string

// The actions.
const (
	MakeDirectory Action = "make"
	Write         Action = "write"
	Remove        Action = "remove"
)

// Change is one step of a [Plan].
type Change struct {
	Action  Action
	Path    string
	Content string
}

// String says that the change was made.
func (c Change) String() string {
	return map[Action]string{MakeDirectory: "Made", Write: "Wrote", Remove: "Removed"}[c.Action] + " " + c.Path
}

// Preview says, in whole lines, what the change would be.
func (c Change) Preview() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Would %s %s\n", c.Action, c.Path)
	for line := range strings.Lines(c.Content) {
		fmt.Fprint(&text, "    ", line)
	}
	return text.String()
}

// Plan is what to change on a [Host], in order.
type Plan struct {
	Changes []Change
	// Units must start anew for the changes to take effect.
	Units []string
	Notes []string
}

// planChanges returns the changes that replace what is installed with files, to each of which it
// adds the header. pairFiles are where resolve will write the pair, in that format.
func (h Host) planChanges(have installed, files []Change, pairFiles []string, format Format) ([]Change, error) {
	keep := slices.Clone(pairFiles)
	for _, file := range files {
		keep = append(keep, file.Path)
	}
	dirs := directoriesAbove(keep)
	var changes []Change
	var preamble strings.Builder
	preamble.WriteString(header)
	for _, dir := range dirs {
		if !h.has(dir) {
			changes = append(changes, Change{Action: MakeDirectory, Path: dir})
		}
		if !h.has(dir) || slices.Contains(have.madeDirectories(), dir) {
			fmt.Fprintln(&preamble, madePrefix+dir)
		}
	}

	// If the pair's file moves, the last pair is copied there, so that the node keeps its
	// addresses.
	pair, _, err := h.lastPair(have)
	if err != nil {
		return nil, err
	}
	for _, file := range pairFiles {
		if pair != nil && !slices.Contains(have.pairFiles(), file) {
			changes = append(changes, Change{Write, file, string(format.Render(pair, nil))})
		}
	}
	removals, err := h.removals(have, slices.Concat(keep, dirs))
	if err != nil {
		return nil, err
	}
	changes = append(changes, removals...)

	for _, file := range files {
		file.Content = preamble.String() + file.Content
		old, ours := have.files[file.Path]
		if !ours && h.has(file.Path) {
			return nil, fmt.Errorf("%s exists, and node-agent did not write it; move it away", file.Path)
		}
		if old != file.Content {
			changes = append(changes, file)
		}
	}
	return changes, nil
}

// removals returns the changes that remove all of have but the paths in keep.
func (h Host) removals(have installed, keep []string) ([]Change, error) {
	// The drop-ins are the only record of where the other files are. They are removed last, so that
	// a run that was interrupted can be repeated.
	removed := slices.DeleteFunc(slices.Concat(have.pairFiles(), have.providerFiles, have.dropInFiles()),
		func(file string) bool { return !h.has(file) || slices.Contains(keep, file) })
	for _, dir := range slices.Backward(have.madeDirectories()) {
		files, err := h.list(dir, "")
		if err != nil {
			return nil, err
		}
		stays := func(file string) bool { return !slices.Contains(removed, file) }
		if h.has(dir) && !slices.Contains(keep, dir) && !slices.ContainsFunc(files, stays) {
			removed = append(removed, dir)
		}
	}
	var changes []Change
	for _, file := range removed {
		changes = append(changes, Change{Action: Remove, Path: file})
	}
	return changes, nil
}

// directoriesAbove returns all that lie above files, parents first.
func directoriesAbove(files []string) []string {
	var dirs []string
	for _, file := range files {
		for dir := path.Dir(file); dir != "/"; dir = path.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	return sortedSet(dirs)
}

func sortedSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
