package kubelet

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// header starts each file that install writes. A file without it is never touched.
const header = "# Written by node-agent install, and removed by node-agent uninstall.\n"

// madePrefix starts a line of a drop-in that names a directory which install
// made, so that uninstall removes no other.
const madePrefix = "# It made the directory "

var madeLine = regexp.MustCompile(`(?m)^` + madePrefix + `(/\S+)`)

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

// installed returns the contents of the files that install wrote, and the paths
// at which somebody else has a file.
func (h Host) installed(l layout) (ours map[string]string, foreign []string, err error) {
	ours = map[string]string{}
	for _, file := range l.installedFiles() {
		text, exists, err := h.read(file)
		switch {
		case err != nil:
			return nil, nil, err
		case strings.Contains(text, strings.TrimSpace(header)):
			ours[file] = text
		case exists:
			foreign = append(foreign, file)
		}
	}
	return ours, foreign, nil
}

// directories returns all that lie above our files, parents first.
func (l layout) directories() []string {
	var dirs []string
	for _, file := range append(l.installedFiles(), l.pairFile) {
		for dir := path.Dir(file); dir != "/"; dir = path.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

func madeDirectories(l layout, files map[string]string) []string {
	var dirs []string
	for _, text := range files {
		for _, match := range madeLine.FindAllStringSubmatch(text, -1) {
			if slices.Contains(l.directories(), match[1]) {
				dirs = append(dirs, match[1])
			}
		}
	}
	return dirs
}
