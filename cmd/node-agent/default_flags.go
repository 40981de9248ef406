package main

import (
	"github.com/spf13/cobra"

	"github.com/dualstack-agent/node-agent/internal/leader/spec"
)

// defaults is a repeatable flag of key=value.
type defaults struct {
	values *map[string]string
	add    func(have map[string]string, text string) (map[string]string, error)
}

func (d defaults) String() string { return spec.JoinPairs(*d.values) }
func (d defaults) Type() string   { return "key=value" }

func (d defaults) Set(text string) (err error) {
	*d.values, err = d.add(*d.values, text)
	return err
}

func addDefaultFlags(cmd *cobra.Command, o *spec.Options, tagsUsage, annotationsUsage string) {
	cmd.Flags().Var(defaults{&o.DefaultTags, spec.AddDefaultTags}, "default-tags", tagsUsage)
	cmd.Flags().Var(defaults{&o.DefaultAnnotations, spec.AddDefaultAnnotations}, "default-annotations", annotationsUsage)
}
