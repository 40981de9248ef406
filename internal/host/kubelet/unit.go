package kubelet

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"
)

// unitDirs returns where systemd looks for units, in its order of precedence.
// https://www.freedesktop.org/software/systemd/man/latest/systemd.unit.html#Unit%20File%20Load%20Path
func unitDirs() []string {
	return []string{
		"/etc/systemd/system.control", "/run/systemd/system.control", "/run/systemd/generator.early",
		dropInRoot, "/run/systemd/system", "/run/systemd/generator",
		"/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system", "/run/systemd/generator.late",
	}
}

// service is what a unit and its drop-ins, other than ours, add up to.
type service struct {
	unit string
	// directives are those of the [Service] sections, as written.
	directives settings
}

// listed returns the values of a directive that is a list. An empty one drops those before it.
func (s service) listed(name string) settings {
	var values settings
	for _, directive := range s.directives.named(name) {
		if values = append(values, directive); directive.value == "" {
			values = nil
		}
	}
	return values
}

// exists is false for a unit that is not installed, or is masked.
func (s service) exists() bool { return len(s.listed("ExecStart")) > 0 }

// command returns the last ExecStart, as written.
func (s service) command() setting { return s.directives.last("ExecStart") }

func (h Host) readService(name string) (service, error) {
	s := service{unit: name}
	files, err := h.unitFiles(name)
	if err != nil {
		return s, err
	}
	for i, file := range files {
		text, err := h.read(file)
		if masked := i == 0 && text == ""; err != nil || masked {
			return s, err
		}
		from := earlierFile
		if i > 0 && path.Base(file) > dropInName {
			from = laterFile
		}
		directives, err := parseUnit(text, file, from)
		if err != nil {
			return s, err
		}
		s.directives = append(s.directives, directives...)
	}
	return s, nil
}

var (
	commentLine  = regexp.MustCompile(`(?m)^[ \t]*[#;].*\n`)
	continuation = regexp.MustCompile(`[ \t]*\\\n[ \t]*`)
	lineEnds     = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

func parseUnit(text, file string, from origin) (settings, error) {
	// systemd skips a comment between continued lines, which the library would keep.
	options, err := unit.DeserializeOptions(strings.NewReader(commentLine.ReplaceAllString(lineEnds.Replace(text)+"\n", "")))
	if err != nil {
		return nil, fmt.Errorf("%s is not a systemd unit: %w", file, err)
	}
	var directives settings
	for _, option := range options {
		if option.Section == "Service" {
			value := strings.TrimSpace(continuation.ReplaceAllString(option.Value+"\n", " "))
			directives = append(directives, setting{option.Name, value, file, from})
		}
	}
	return directives, nil
}

// unitFiles returns a unit's file and then its drop-ins, in the order that they
// apply. It returns none for a unit that has no file.
func (h Host) unitFiles(name string) ([]string, error) {
	main := slices.IndexFunc(unitDirs(), func(dir string) bool { return h.has(path.Join(dir, name)) })
	if main < 0 {
		return nil, nil
	}
	dropIns := map[string]string{}
	for _, dir := range slices.Backward(dropInDirs(name)) {
		files, err := h.list(dir, ".conf")
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if base := path.Base(file); base != dropInName && !strings.HasPrefix(base, ".") {
				dropIns[base] = file
			}
		}
	}
	files := []string{path.Join(unitDirs()[main], name)}
	for _, n := range slices.Sorted(maps.Keys(dropIns)) {
		files = append(files, dropIns[n])
	}
	return files, nil
}

// dropInDirs returns a unit's directories of drop-ins, in their order of precedence. For
// rke2-server.service, systemd also reads rke2-.service.d and service.d.
func dropInDirs(name string) []string {
	var own, shared []string
	for _, dir := range unitDirs() {
		own = append(own, path.Join(dir, name+".d"))
		for end := strings.LastIndex(name, "-"); end > 0; end = strings.LastIndex(name[:end], "-") {
			own = append(own, path.Join(dir, name[:end]+"-.service.d"))
		}
		shared = append(shared, path.Join(dir, "service.d"))
	}
	return append(own, shared...)
}

var plainWord = regexp.MustCompile(`^[\w/.,:=+-]+$`)

// quote makes text one word of a unit file, with no specifier in it.
func quote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	// systemd understands every escape that Go's quoting produces.
	return fmt.Sprintf("%q", strings.ReplaceAll(text, "%", "%%"))
}

// quoteCommand returns a command in which systemd expands nothing.
func quoteCommand(program string, args ...string) string {
	words := []string{quote(program)} // variables are not expanded here
	for _, arg := range args {
		words = append(words, quote(strings.ReplaceAll(arg, "$", "$$")))
	}
	return strings.Join(words, " ")
}
