package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dualstack-agent/node-agent/internal/cli/agent"
	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
)

// setFromEnvironment gives each flag that the command line left alone the value
// of its variable. An empty variable counts as unset, because templates often leave one.
func setFromEnvironment(flags *pflag.FlagSet, getenv func(string) string) error {
	var errs []error
	flags.VisitAll(func(f *pflag.Flag) {
		name := "NODE_AGENT_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		value := tidy(getenv(name))
		if f.Changed || value == "" {
			return
		}
		if err := flags.Set(f.Name, value); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	})
	return errors.Join(errs...)
}

// tidy removes the space around a value, and the quotes that an env file leaves.
func tidy(value string) string {
	value = strings.TrimSpace(value)
	if n := len(value); n >= 2 && value[0] == value[n-1] && (value[0] == '"' || value[0] == '\'') {
		value = strings.TrimSpace(value[1 : n-1])
	}
	return value
}

// parsed is a [pflag.Value] that a function reads. Its default is the value that target has at first.
type parsed[T any] struct {
	target *T
	// kind is the word that --help shows for the value.
	kind  string
	parse func(string) (T, error)
}

func (p *parsed[T]) String() string { return fmt.Sprint(*p.target) }
func (p *parsed[T]) Type() string   { return p.kind }

func (p *parsed[T]) Set(value string) (err error) {
	*p.target, err = p.parse(tidy(value))
	return err
}

func parsedVar[T any](cmd *cobra.Command, target *T, name, kind, usage string, parse func(string) (T, error)) {
	cmd.Flags().Var(&parsed[T]{target, kind, parse}, name, usage)
}

// oneOf returns the word that text spells, in any letter case.
func oneOf[T ~string](text string, words ...T) (T, error) {
	for _, word := range words {
		if strings.EqualFold(tidy(text), string(word)) {
			return word, nil
		}
	}
	return "", fmt.Errorf("use one of %s", terminal.Join(words, ", "))
}

// newChoice returns a value that takes one of a few words.
func newChoice[T ~string](target *T, words ...T) pflag.Value {
	return &parsed[T]{target, terminal.Join(words, "|"), func(text string) (T, error) {
		word, err := oneOf(text, words...)
		return cmp.Or(word, *target), err
	}}
}

// choiceVar adds a flag that takes one of a few words, and completes them in the shell.
func choiceVar[T ~string](cmd *cobra.Command, target *T, name, shorthand, usage string, words ...T) {
	choice := newChoice(target, words...)
	cmd.Flags().VarP(choice, name, shorthand, usage)
	completeWith(cmd, name, strings.Split(choice.Type(), "|")...)
}

// rolesVar adds --roles, whose default is both roles.
func rolesVar(cmd *cobra.Command, target *agent.Roles, usage string) {
	*target = agent.Roles{agent.NodeRole, agent.LeaderRole}
	parsedVar(cmd, target, "roles", "roles", usage, func(text string) (roles agent.Roles, _ error) {
		items := listItems(text)
		if len(items) == 0 {
			items = []string{""} // An empty list is refused like an unknown role.
		}
		for _, item := range items {
			role, err := oneOf(item, agent.NodeRole, agent.LeaderRole)
			if err != nil {
				return roles, fmt.Errorf("role %q: %w", item, err)
			}
			roles = append(roles, role)
		}
		return roles, nil
	})
}

// listItems splits a value at commas and white space.
func listItems(value string) []string {
	return strings.Fields(strings.ReplaceAll(tidy(value), ",", " "))
}

func completeWith(cmd *cobra.Command, flag string, words ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}
