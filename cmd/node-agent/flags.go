package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// environmentName returns the variable that stands for a flag.
func environmentName(flag string) string {
	return "NODE_AGENT_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// setFromEnvironment gives each flag that the command line left alone the value
// of its variable. An empty variable counts as unset, as templates leave them.
func setFromEnvironment(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(f *pflag.Flag) {
		name := environmentName(f.Name)
		value := tidy(os.Getenv(name))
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

// choiceVar adds a flag that takes one of a few words, in any letter case, and
// completes them in the shell. The default is what target holds.
func choiceVar[T ~string](cmd *cobra.Command, target *T, name, shorthand, usage string, words ...T) {
	c := newChoice(target, words...)
	cmd.Flags().VarP(c, name, shorthand, usage)
	completeWith(cmd, name, c.words...)
}

type choice[T ~string] struct {
	target *T
	words  []string
}

func newChoice[T ~string](target *T, words ...T) *choice[T] {
	c := &choice[T]{target: target}
	for _, word := range words {
		c.words = append(c.words, string(word))
	}
	return c
}

func (c *choice[T]) String() string { return string(*c.target) }
func (c *choice[T]) Type() string   { return strings.Join(c.words, "|") }

func (c *choice[T]) Set(value string) error {
	for _, word := range c.words {
		if strings.EqualFold(tidy(value), word) {
			*c.target = T(word)
			return nil
		}
	}
	return fmt.Errorf("use one of %s", strings.Join(c.words, ", "))
}

// parsedVar adds a flag whose value parse reads. The default is what target holds.
func parsedVar[T fmt.Stringer](cmd *cobra.Command, target *T, name, kind, usage string, parse func(string) (T, error)) {
	cmd.Flags().Var(&parsed[T]{target, kind, parse}, name, usage)
}

type parsed[T fmt.Stringer] struct {
	target *T
	kind   string
	parse  func(string) (T, error)
}

func (p *parsed[T]) String() string { return (*p.target).String() }
func (p *parsed[T]) Type() string   { return p.kind }

func (p *parsed[T]) Set(value string) (err error) {
	*p.target, err = p.parse(tidy(value))
	return err
}

// listItems splits a value at commas and white space.
func listItems(value string) []string {
	return strings.Fields(strings.ReplaceAll(tidy(value), ",", " "))
}

func completeWith(cmd *cobra.Command, flag string, words ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}
