package main

import (
	"fmt"
	"net/netip"

	"github.com/spf13/cobra"

	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
	"github.com/dualstack-agent/node-agent/internal/host/resolve"
	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// addPairFlags adds the flags of every command that chooses the node's addresses.
func addPairFlags(cmd *cobra.Command, o *resolve.Options) {
	o.Cloud = resolve.AWS
	parsedVar(cmd, &o.Policy.Spec, "node-ip", "terms", "addresses to choose: "+nodeip.Grammar, nodeip.ParseSpec)
	parsedVar(cmd, &o.Policy.Interface, "interface", "name",
		"choose only on this link, MAC, eni-… or subnet-… (default: a family on the primary ENI, a CIDR or an address on any)", nodeip.ParseSelector)
	cmd.Flags().Var((*cidrList)(&o.Policy.Exclude), "exclude-cidr", "never choose an address in these ranges; may be repeated")
	choiceVar(cmd, &o.Cloud, "cloud", "", "none uses only the host's links, and never touches IMDS", resolve.AWS, resolve.NoCloud)
}

func checkPairFlags(o resolve.Options) error {
	if o.Cloud == resolve.NoCloud && o.Policy.Interface.NeedsCloud() {
		return usagef("--interface %s needs IMDS, which --cloud none never asks; name a link or a MAC", o.Policy.Interface)
	}
	return nil
}

// pairArgs returns the arguments that give the same options to another command.
func pairArgs(o resolve.Options) []string {
	args := []string{"--node-ip=" + o.Policy.Spec.String()}
	if selector := o.Policy.Interface.String(); selector != "" {
		args = append(args, "--interface="+selector)
	}
	if len(o.Policy.Exclude) > 0 {
		args = append(args, "--exclude-cidr="+terminal.Join(o.Policy.Exclude, ","))
	}
	if o.Cloud != resolve.AWS {
		args = append(args, "--cloud="+string(o.Cloud))
	}
	return args
}

type cidrList []netip.Prefix

func (l *cidrList) Type() string   { return "cidrs" }
func (l *cidrList) String() string { return terminal.Join(*l, ",") }

func (l *cidrList) Set(value string) error {
	for _, item := range listItems(value) {
		prefix, err := nodeip.ParseCIDR(tidy(item))
		if err != nil {
			return fmt.Errorf("%q: %w", item, err)
		}
		*l = append(*l, prefix)
	}
	return nil
}
