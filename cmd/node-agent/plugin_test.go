package main

import (
	"strings"
	"testing"
)

func TestHelpNamesTheCommandAsItWasTyped(t *testing.T) {
	for program, typed := range map[string]string{"/usr/bin/node-agent": "node-agent", "/usr/bin/kubectl-node_agent": "kubectl node-agent"} {
		var out strings.Builder
		root := calledAs(program, newRootCommand())
		root.SetOut(&out)
		execute(t.Context(), root, []string{"wait", "--help"})
		if help := out.String(); !strings.Contains(help, "  "+typed+" wait SERVICE") || !strings.Contains(help, "  "+typed+" wait svc/web") {
			t.Errorf("%s:\n%s", program, help)
		}
	}
}
