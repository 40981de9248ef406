package kubelet

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"unicode"

	"github.com/google/shlex"
)

// environment holds a service's variables by name.
type environment map[string]word

// readEnvironment works out a service's variables as systemd does: an EnvironmentFile wins over
// every Environment=, and a later file over an earlier one. A missing file is no error, because it
// may be written at boot.
// https://www.freedesktop.org/software/systemd/man/latest/systemd.exec.html#EnvironmentFile=
func (h Host) readEnvironment(s service) (environment, error) {
	env := environment{}
	for _, directive := range s.listed("Environment") {
		assignments, err := split(s.expandSpecifiers(directive.value), directive.source)
		if err != nil {
			return nil, err
		}
		for _, assignment := range assignments {
			if name, value, ok := strings.Cut(assignment.text, "="); ok {
				env[name] = word{value, directive.source}
			}
		}
	}
	for _, directive := range s.listed("EnvironmentFile") {
		name := s.expandSpecifiers(strings.TrimPrefix(directive.value, "-"))
		if !path.IsAbs(name) {
			continue // as systemd does
		}
		pattern, err := s.locate(word{name, directive.source})
		if err != nil {
			return nil, err
		}
		for _, file := range h.matches(pattern) {
			// The file is not decoded, because systemd takes a byte order mark for part of the
			// first name.
			text, err := h.readRaw(file)
			if err != nil {
				return nil, err
			}
			env.addFile(text, file)
		}
	}
	for _, directive := range s.listed("UnsetEnvironment") {
		for item := range strings.FieldsSeq(directive.value) {
			if name, value, withValue := strings.Cut(strings.Trim(item, `"'`), "="); !withValue || env[name].text == value {
				delete(env, name)
			}
		}
	}
	return env, nil
}

// matches returns the files that a path with wildcards stands for.
func (h Host) matches(pattern string) []string {
	if !strings.ContainsAny(pattern, "*?[") {
		return []string{pattern}
	}
	files, _ := fs.Glob(os.DirFS(h.root), pattern[1:]) // a malformed pattern matches nothing
	for i := range files {
		files[i] = "/" + files[i]
	}
	return files
}

// An environment file is not a shell script: it has no export, no comment after
// a value and no variables, and a quote counts only at the start of a value.
const quotedText = `[ \t]*(?:'[^']*'|"(?:[^"\\]|\\.)*")`

var (
	envLine      = regexp.MustCompile(`(?ms)^[ \t]*([^#;=\s][^=\n]*)=((?:` + quotedText + `)*)((?:[^\\\n]|\\.)*)`)
	quotedPart   = regexp.MustCompile(`(?s)` + quotedText)
	quotedEscape = regexp.MustCompile("\\\\(?:\n|([\"\\\\`$]))")
	bareEscape   = regexp.MustCompile(`\\(?:\n|(.))`)
)

func (e environment) addFile(text, file string) {
	for _, match := range envLine.FindAllStringSubmatch(lineEnds.Replace(text), -1) {
		quoted := quotedPart.ReplaceAllStringFunc(match[2], func(part string) string {
			if part = strings.TrimSpace(part); part[0] == '"' {
				part = quotedEscape.ReplaceAllString(part, "$1")
			}
			return part[1 : len(part)-1]
		})
		e[strings.TrimSpace(match[1])] = word{quoted + bareEscape.ReplaceAllString(strings.TrimSpace(match[3]), "$1"), file}
	}
}

var variableInWord = regexp.MustCompile(`\$\$|\$\{\w+\}`)

// expandsVariables is false for a command with a colon among its prefixes.
func expandsVariables(command setting) bool {
	return !strings.HasPrefix(strings.TrimLeft(command.value, "@-+!"), ":")
}

// expand returns the words that a command of the service runs with. $NAME as a word of its own
// becomes any number of words, and ${NAME} stays within one.
// https://www.freedesktop.org/software/systemd/man/latest/systemd.service.html#Command%20lines
func (s service) expand(command setting, env environment) ([]word, error) {
	written, err := split(s.expandSpecifiers(strings.TrimLeft(command.value, "@-:+!")), command.source)
	if err != nil || !expandsVariables(command) {
		return written, err
	}
	var words []word
	for i, w := range written {
		switch {
		case i == 0: // the program is taken as it is
			words = append(words, w)
		case strings.HasPrefix(w.text, "$") && !strings.HasPrefix(w.text, "${") && !strings.HasPrefix(w.text, "$$"):
			variable := env[w.text[1:]]
			more, err := split(variable.text, variable.source)
			if err != nil {
				return nil, err
			}
			words = append(words, more...)
		default:
			w.text = variableInWord.ReplaceAllStringFunc(w.text, func(reference string) string {
				if reference == "$$" {
					return "$"
				}
				return env[strings.Trim(reference, "${}")].text
			})
			words = append(words, w)
		}
	}
	return words, nil
}

// split splits text into words at unquoted spaces. Its error does not show the text, which
// may contain the cluster's token.
func split(text, source string) ([]word, error) {
	// To shlex a # starts a comment, but to systemd it does not. NUL stands in for it meanwhile.
	texts, err := shlex.Split(strings.ReplaceAll(text, "#", "\x00"))
	if err != nil {
		return nil, fmt.Errorf("%s has a command or a variable that cannot be split into words (%w); mend its quotes", source, err)
	}
	for i := range texts {
		texts[i] = strings.ReplaceAll(texts[i], "\x00", "#")
	}
	return wordsOf(texts, source), nil
}

// expandSpecifiers expands the % specifiers that are the same on every host.
// https://www.freedesktop.org/software/systemd/man/latest/systemd.unit.html#Specifiers
func (s service) expandSpecifiers(text string) string {
	name := strings.TrimSuffix(s.unit, ".service")
	return strings.NewReplacer("%%", "%", "%n", s.unit, "%N", name, "%p", name, "%E", "/etc", "%S", "/var/lib", "%t", "/run", "%h", "/root").Replace(text)
}

// locate returns the absolute path of a file that the service's command or configuration names.
func (s service) locate(name word) (string, error) {
	file := path.Clean(name.text)
	if !path.IsAbs(file) {
		dir := s.expandSpecifiers(strings.TrimPrefix(s.directives.last("WorkingDirectory").value, "-"))
		if dir == "~" {
			dir = "/root"
		}
		file = path.Join("/", dir, file)
	}
	if strings.ContainsFunc(file, func(r rune) bool { return r == '%' || r == '#' || !unicode.IsPrint(r) }) {
		return "", fmt.Errorf("%s names %.200q, and which file that is cannot be known; write the path out, with no specifier, comment or control character", name.source, file)
	}
	return file, nil
}
