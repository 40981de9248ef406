package upgrade

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	// helpFlag captures the shorthand, the name, the kind of value and the usage.
	helpFlag    = regexp.MustCompile(`(?m)^  (?:-(\w), |    )--([\w-]+)(?: (\S+))?  +(.*)$`)
	helpDefault = regexp.MustCompile(`\(default "?([^\s"]+)"?\)$`)
	helpCommand = regexp.MustCompile(`(?m)^  ([\w-]+) `)
)

// commandFlags reads the help of the binary's every command.
func commandFlags(t *testing.T, _ string) []string { return flagsOf(t, nil) }

func flagsOf(t *testing.T, command []string) []string {
	name := strings.Join(append([]string{"node-agent"}, command...), " ")
	help := mustRunAgent(t, nil, slices.Concat(command, []string{"--help"})...)
	lines := []string{name}
	var flags []string
	for _, match := range helpFlag.FindAllStringSubmatch(help, -1) {
		shorthand, flag, kind, usage := match[1], match[2], match[3], match[4]
		if flag == "help" {
			continue
		}
		flags = append(flags, flag)
		add := func(promise string) { lines = append(lines, name+" --"+flag+" "+promise) }
		switch {
		case kind == "":
			add("takes no value")
		case strings.Contains(kind, "|"):
			for word := range strings.SplitSeq(kind, "|") {
				add("takes " + word)
			}
		default:
			add("takes a value")
		}
		if shorthand != "" {
			add("is also -" + shorthand)
		}
		var initial string
		if match := helpDefault.FindStringSubmatch(usage); match != nil {
			initial = match[1]
		}
		add("defaults to " + cmp.Or(initial, "nothing"))
	}
	if len(command) > 0 {
		for flag, variable := range variablesRead(t, command, flags) {
			lines = append(lines, name+" --"+flag+" is also $"+variable)
		}
	}

	_, commands, _ := strings.Cut(help, "\nAvailable Commands:\n")
	commands, _, _ = strings.Cut(commands, "\n\n")
	for _, match := range helpCommand.FindAllStringSubmatch(commands, -1) {
		if sub := match[1]; sub != "help" && sub != "completion" { // these two are cobra's
			lines = append(lines, flagsOf(t, slices.Concat(command, []string{sub}))...)
		}
	}
	return lines
}

// variablesRead sets each flag's variable to nonsense, and returns those that the
// command refuses by name. That cannot show a flag that takes any text, so the
// other tests give the binary several of those as variables.
func variablesRead(t *testing.T, command, flags []string) map[string]string {
	variables, args := map[string]string{}, slices.Clone(command)
	var environment []string
	for _, flag := range flags {
		variables[flag] = "NODE_AGENT_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
		environment = append(environment, variables[flag]+"=((nonsense))")
	}
	if slices.Contains(flags, "root") {
		args = append(args, "--root="+t.TempDir()) // a command that ignored its variables would run
	}
	_, stderr, _ := runAgent(t, environment, args...)
	for flag, variable := range variables {
		if !strings.Contains(stderr, variable+":") {
			delete(variables, flag)
		}
	}
	return variables
}
