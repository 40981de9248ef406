package kubelet

import (
	"slices"
	"strings"
)

// word is a word of a command or the value of a variable, with the file that it comes from.
type word struct{ text, source string }

// origin says whether a setting is read before our files, after them, or from the command line. The
// last two win over what we write.
type origin int

const (
	earlierFile origin = iota
	laterFile
	commandLine
)

// setting is a flag, a key of a configuration file or a directive of a unit.
type setting struct {
	name, value string
	// source is the file that sets it.
	source string
	origin origin
}

// settings are in the order in which they apply.
type settings []setting

func (s settings) named(names ...string) settings {
	return slices.DeleteFunc(slices.Clone(s), func(one setting) bool { return !slices.Contains(names, one.name) })
}

// last returns the setting that counts, or a zero one.
func (s settings) last(names ...string) setting {
	if found := s.named(names...); len(found) > 0 {
		return found[len(found)-1]
	}
	return setting{}
}

// joined returns the values as one list with commas.
func (s settings) joined() string {
	var values []string
	for _, one := range s {
		values = append(values, one.value)
	}
	return strings.Join(values, ",")
}

// parseFlags returns the flags among words. It accepts one leading dash as well as two, as k3s
// does, and an underscore in place of a dash, as the kubelet does.
func parseFlags(words []word) settings {
	var flags settings
	for i := 0; i < len(words); i++ {
		if !strings.HasPrefix(words[i].text, "-") {
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(words[i].text, "-"), "=")
		switch {
		case hasValue:
		// The value of a flag such as --kubelet-arg is itself a flag.
		case i+1 < len(words) && (!strings.HasPrefix(words[i+1].text, "-") || strings.HasSuffix(name, "-arg")):
			i++
			value = words[i].text
		default:
			value = "true"
		}
		flags = append(flags, setting{strings.ReplaceAll(name, "_", "-"), value, words[i].source, commandLine})
	}
	return flags
}

func wordsOf(texts []string, source string) []word {
	var words []word
	for _, text := range texts {
		words = append(words, word{text, source})
	}
	return words
}

// FlagValue returns the value of the last use of a flag in a command line.
func FlagValue(args []string, flag string) (value string, found bool) {
	last := parseFlags(wordsOf(args, "")).last(strings.TrimLeft(flag, "-"))
	return last.value, last.name != ""
}
