package kubelet

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"
	"github.com/google/shlex"
)

// unitDirs returns where systemd looks for units, in its order of precedence.
func unitDirs() []string {
	return []string{"/etc/systemd/system", "/run/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system"}
}

// service is what a unit and its drop-ins, other than ours, add up to.
type service struct {
	// commands are the ExecStart lines in force, as written.
	commands []string
	// source is the file with the last ExecStart line.
	source string
	// overridesUs is true if that file is read after our drop-in.
	overridesUs bool
	restart     string
}

var (
	commentLine  = regexp.MustCompile(`(?m)^[ \t]*[#;].*\n`)
	continuation = regexp.MustCompile(`[ \t]*\\\n[ \t]*`)
)

// readService reads a unit. One that is not installed has no commands.
func (h Host) readService(name string) (service, error) {
	main, dropIns, err := h.unitFiles(name)
	if err != nil || main == "" {
		return service{}, err
	}
	var s service
	for _, file := range append([]string{main}, dropIns...) {
		text, _, err := h.read(file)
		if err != nil {
			return service{}, err
		}
		// systemd skips a comment between continued lines, which the library would keep.
		text = commentLine.ReplaceAllString(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)+"\n", "")
		options, err := unit.DeserializeOptions(strings.NewReader(text))
		if err != nil {
			return service{}, fmt.Errorf("%s is not a systemd unit: %w", file, err)
		}
		for _, option := range options {
			value := strings.TrimSpace(continuation.ReplaceAllString(option.Value+"\n", " "))
			switch option.Section + "." + option.Name {
			case "Service.Restart":
				s.restart = value
			case "Service.ExecStart":
				s.commands = append(s.commands, value)
				if value == "" {
					s.commands = nil
				}
				s.source, s.overridesUs = file, file != main && path.Base(file) > path.Base(dropInPath(name))
			}
		}
	}
	return s, nil
}

// unitFiles returns a unit's file, or "", and its drop-ins in the order that they apply.
func (h Host) unitFiles(name string) (main string, dropIns []string, err error) {
	byName := map[string]string{}
	for _, dir := range slices.Backward(unitDirs()) {
		if file := path.Join(dir, name); h.has(file) {
			main = file
		}
		names, err := h.list(path.Join(dir, name+".d"), ".conf")
		if err != nil {
			return "", nil, err
		}
		for _, n := range names {
			byName[n] = path.Join(dir, name+".d", n)
		}
	}
	delete(byName, path.Base(dropInPath(name)))
	for _, n := range slices.Sorted(maps.Keys(byName)) {
		dropIns = append(dropIns, byName[n])
	}
	return main, dropIns, nil
}

// args returns the words of the service's commands, with variables unexpanded.
func (s service) args() ([]string, error) {
	args, err := shlex.Split(strings.Join(s.commands, " "))
	if err != nil {
		return nil, fmt.Errorf("%s: cannot split ExecStart into words: %w", s.source, err)
	}
	return args, nil
}

var plainWord = regexp.MustCompile(`^[\w/.,:=+-]+$`)

// quote makes text one word of a unit file, with no specifier in it.
func quote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	// systemd knows the escapes of Go.
	return fmt.Sprintf("%q", strings.ReplaceAll(text, "%", "%%"))
}

// commandLine returns a command in which systemd expands nothing.
func commandLine(program string, args ...string) string {
	words := []string{quote(program)} // variables are not expanded here
	for _, arg := range args {
		words = append(words, quote(strings.ReplaceAll(arg, "$", "$$")))
	}
	return strings.Join(words, " ")
}
