package main

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/host/node"
	"github.com/dualstack-agent/node-agent/pkg/imds"
	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

type cloud string

const (
	cloudAWS  cloud = "aws"
	cloudNone cloud = "none"
)

// pairOptions are the flags of every command that chooses the pair.
type pairOptions struct {
	policy nodeip.Policy
	cloud  cloud
}

func (o *pairOptions) addFlags(cmd *cobra.Command) {
	o.cloud = cloudAWS
	parsedVar(cmd, &o.policy.Spec, "node-ip", "terms", "addresses to choose: "+nodeip.Grammar, nodeip.ParseSpec)
	parsedVar(cmd, &o.policy.Interface, "interface", "name",
		"choose only on this link, MAC, eni-… or subnet-… (default: a family on the primary ENI, a CIDR or an address on any)", nodeip.ParseSelector)
	cmd.Flags().Var((*cidrList)(&o.policy.Exclude), "exclude-cidr", "never choose an address in these ranges; may be repeated")
	choiceVar(cmd, &o.cloud, "cloud", "", "none uses only the host's links, and never touches IMDS", cloudAWS, cloudNone)
}

// check refuses flags that contradict each other.
func (o *pairOptions) check() error {
	if o.cloud == cloudNone && o.policy.Interface.NeedsCloud() {
		return usagef("--interface %s needs IMDS, which --cloud none never asks; name a link or a MAC", o.policy.Interface)
	}
	return nil
}

// source returns the reader of the host's facts.
func (o *pairOptions) source(ctx context.Context) (node.Source, error) {
	if err := o.check(); err != nil {
		return node.Source{}, err
	}
	if o.cloud == cloudNone {
		// This also keeps the SDK's search for credentials away from IMDS.
		return node.Source{}, os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	}
	cfg, err := awsapi.LoadSettings(ctx)
	if err != nil {
		return node.Source{}, err
	}
	return node.Source{Metadata: imds.New(cfg)}, nil
}

// try reads the facts once, and chooses.
func (o *pairOptions) try(ctx context.Context, source node.Source, previous nodeip.Pair) (node.Facts, nodeip.Pair, error) {
	facts, err := source.Read(ctx)
	if err != nil {
		return facts, nil, err
	}
	pair, err := o.policy.Choose(facts.View, previous)
	return facts, pair, err
}

// args returns the flags that give these options.
func (o *pairOptions) args() []string {
	args := []string{"--node-ip=" + o.policy.Spec.String()}
	if selector := o.policy.Interface.String(); selector != "" {
		args = append(args, "--interface="+selector)
	}
	if len(o.policy.Exclude) > 0 {
		args = append(args, "--exclude-cidr="+(*cidrList)(&o.policy.Exclude).String())
	}
	if o.cloud != cloudAWS {
		args = append(args, "--cloud="+string(o.cloud))
	}
	return args
}

type cidrList []netip.Prefix

func (l *cidrList) Type() string { return "cidrs" }

func (l *cidrList) String() string {
	texts := make([]string, len(*l))
	for i, prefix := range *l {
		texts[i] = prefix.String()
	}
	return strings.Join(texts, ",")
}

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
