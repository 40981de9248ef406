package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dualstack-agent/node-agent/test/reference"
)

func TestFlagReference(t *testing.T) {
	root := newRootCommand()
	new(logOptions).addFlags(root.PersistentFlags())
	page := reference.New("Commands and flags")
	describeCommand(t, page, root)
	page.Check(t, "flags.md")
}

func describeCommand(t *testing.T, page *reference.Page, cmd *cobra.Command) {
	if cmd.HasParent() {
		page.Paragraph("## `%s`", strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		if cmd.Example == "" {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
	}
	if cmd.Long == "" {
		cmd.Long = cmd.Short + "."
	}
	page.Paragraph("%s", reference.Plain(cmd.Long))

	var rows [][]string
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		kind, usage := pflag.UnquoteUsage(f)
		name, initial := strings.TrimSpace("--"+f.Name+" "+kind), ""
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue) {
			initial = "`" + f.DefValue + "`"
		}
		rows = append(rows, []string{"`" + name + "`", initial, reference.Plain(usage)})
	})
	page.Table([]string{"flag", "default", "meaning"}, rows)
	if cmd.Example != "" {
		page.Paragraph("```sh%s\n```", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
	}
	for _, sub := range cmd.Commands() {
		describeCommand(t, page, sub)
	}
}
