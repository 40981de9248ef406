package main

import (
	"github.com/spf13/cobra"

	"github.com/dualstack-agent/node-agent/internal/leader/podnet"
)

// addPodNetworkFlags adds --pod-cidrs and --pod-routes, with those usages.
func addPodNetworkFlags(cmd *cobra.Command, o *podnet.Options, cidrs, routes string) {
	listVar(cmd, &o.CIDRs, "pod-cidrs", "terms", cidrs, podnet.ParseTerms)
	listVar(cmd, &o.Routes, "pod-routes", "ranges", routes, podnet.ParseRanges)
	completeWith(cmd, "pod-cidrs", string(podnet.Prefix), string(podnet.ExistingPrefix))
}

// listVar adds a flag whose repeats make one list, so that one for each family does not silently lose the first.
func listVar[T any](cmd *cobra.Command, target *T, name, kind, usage string, parse func(string) (T, error)) {
	var given string
	parsedVar(cmd, target, name, kind, usage, func(text string) (T, error) {
		given += "," + text
		return parse(given)
	})
}
