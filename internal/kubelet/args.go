package kubelet

import "strings"

// FlagValue returns the value of the last use of a flag in a command line.
func FlagValue(args []string, flag string) (value string, found bool) {
	values := flagValues(args, flag)
	if len(values) == 0 {
		return "", false
	}
	return values[len(values)-1], true
}

func flagValues(args []string, flag string) []string {
	var values []string
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, flag+"="); ok {
			values = append(values, value)
		} else if arg == flag && i+1 < len(args) {
			values = append(values, args[i+1])
		}
	}
	return values
}
