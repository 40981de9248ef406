package spec

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Limits on one annotation. Fifty ports with two group ARNs each take 13 KiB.
const (
	maxValueBytes = 32 << 10
	maxItems      = 500
)

// tidy removes what surrounds a value and is not meant: white space, the
// invisible marks that come with copied text, and the quotes of an env file.
func tidy(s string) string {
	blank := func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }
	s = strings.TrimFunc(s, blank)
	for _, quote := range []string{`"`, `'`} {
		// More quotes inside mean that each item of a list has its own.
		if strings.HasPrefix(s, quote) && strings.HasSuffix(s, quote) && strings.Count(s, quote) == 2 {
			return strings.TrimFunc(s[1:len(s)-1], blank)
		}
	}
	return s
}

// single returns a value that is not a list, less a trailing comma.
func single(s string) string {
	return tidy(strings.TrimSuffix(tidy(s), ","))
}

// items splits a list at commas and line breaks. An item may hold spaces.
func items(s string) []string {
	var list []string
	for item := range strings.FieldsFuncSeq(s, func(r rune) bool { return r == ',' || r == '\n' || r == '\r' }) {
		if item = tidy(item); item != "" {
			list = append(list, item)
		}
	}
	return list
}

// words splits a list whose items hold no spaces, so that spaces separate too.
// YAML's folded text (>) turns line breaks into spaces.
func words(s string) []string {
	return items(strings.Join(strings.Fields(s), ","))
}

// each reads every item of a list, and drops repeats.
func each[T comparable](list []string, read func(string) (T, error)) ([]T, error) {
	var values []T
	for _, item := range list {
		value, err := read(item)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", quote(item), err)
		}
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values, nil
}

// assignments splits a list of key=value in which neither side holds spaces.
func assignments(s string) []string {
	var list []string
	for _, item := range items(s) {
		sides := strings.Split(item, "=")
		for i := range sides {
			sides[i] = strings.TrimSpace(sides[i])
		}
		list = append(list, words(strings.Join(sides, "="))...)
	}
	return list
}

// pairs reads items of the form key=value. check returns a pair as it is to be kept.
func pairs(list []string, check func(key, value string) (string, string, error)) (map[string]string, error) {
	values := map[string]string{}
	for _, item := range list {
		key, value, found := strings.Cut(item, "=")
		if !found {
			return nil, fmt.Errorf("%s has no value: write key=value", quote(item))
		}
		if key = tidy(key); key == "" {
			return nil, fmt.Errorf("%s has no key: write key=value", quote(item))
		}
		key, value, err := check(key, tidy(value))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", quote(item), err)
		}
		if earlier, given := values[key]; given && earlier != value {
			return nil, fmt.Errorf("%s is given twice, as %s and %s: keep one", quote(key), quote(earlier), quote(value))
		}
		values[key] = value
	}
	return values, nil
}

var withoutSeparators = strings.NewReplacer("-", "", "_", "", " ", "")

// normalize gives the spellings of a word one form: "Dual-Stack" is "dualstack".
func normalize(s string) string {
	return withoutSeparators.Replace(strings.ToLower(single(s)))
}

// oneOf returns the choice that s spells.
func oneOf[T ~string](s string, choices ...T) (T, error) {
	names := make([]string, len(choices))
	for i, choice := range choices {
		if normalize(s) == normalize(string(choice)) {
			return choice, nil
		}
		names[i] = string(choice)
	}
	return "", errors.New("use " + alternatives(names))
}

func alternatives(names []string) string {
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

// boolean takes the words that YAML, Go and AWS have for the two values.
func boolean(s string) (bool, error) {
	switch strings.ToLower(single(s)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, errors.New("use true or false")
}

func number(s string, least, most int32) (int32, error) {
	n, err := strconv.ParseInt(single(s), 10, 32)
	if err != nil || int32(n) < least || int32(n) > most {
		return 0, fmt.Errorf("use a whole number from %d to %d", least, most)
	}
	return int32(n), nil
}

// seconds takes a number of seconds, or a duration such as 10s or 1m.
func seconds(s string, least, most int32) (int32, error) {
	if d, err := time.ParseDuration(strings.ReplaceAll(strings.ToLower(single(s)), " ", "")); err == nil {
		s = strconv.FormatFloat(d.Seconds(), 'f', -1, 64)
	}
	n, err := number(s, least, most)
	if err != nil {
		return 0, fmt.Errorf("%w, in seconds", err)
	}
	return n, nil
}

// quote shows a user's text in a message: escaped, and short enough for an Event.
func quote(s string) string {
	const most = 160
	if runes := []rune(s); len(runes) > most {
		return strconv.Quote(string(runes[:most])) + "…"
	}
	return strconv.Quote(s)
}
