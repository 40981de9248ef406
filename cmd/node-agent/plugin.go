package main

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// pluginName is the file that kubectl runs for `kubectl node-agent`.
// https://kubernetes.io/docs/tasks/extend-kubectl/kubectl-plugins/#names-with-dashes-and-underscores
const pluginName = "kubectl-node_agent"

// calledAs makes the help name the command as its user typed it.
func calledAs(program string, root *cobra.Command) *cobra.Command {
	if filepath.Base(program) != pluginName {
		return root
	}
	const typed = "kubectl node-agent"
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: typed}
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "resolve", "install", "uninstall", "run": // These are for a node, where nobody goes through kubectl.
			cmd.Hidden = true
		default:
			cmd.Example = strings.ReplaceAll(cmd.Example, " node-agent "+cmd.Name(), " "+typed+" "+cmd.Name())
		}
	}
	// Its scripts complete node-agent, not kubectl.
	root.CompletionOptions.HiddenDefaultCmd = true
	return root
}
