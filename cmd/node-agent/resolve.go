package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/host/kubelet"
	"github.com/dualstack-agent/node-agent/internal/host/node"
	"github.com/dualstack-agent/node-agent/internal/wake"
	"github.com/dualstack-agent/node-agent/pkg/imds"
	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

const (
	firstTryAgain = 100 * time.Millisecond
	lastTryAgain  = time.Second
)

type resolveOptions struct {
	pair     pairOptions
	output   kubelet.Format
	write    string
	wait     time.Duration
	explain  bool
	fallback bool
}

func newResolveCommand() *cobra.Command {
	o := resolveOptions{output: kubelet.Text}
	cmd := &cobra.Command{
		Use:   "resolve",
		Short: "Print the addresses that this node should have",
		Long: `Choose the node's addresses, and print them as the kubelet's --node-ip takes them.

An address is a candidate only if IMDS lists it for an ENI, and the link with
that ENI's MAC holds it in a usable state.`,
		Example: `  node-agent resolve
  node-agent resolve --node-ip IPv6,IPv4 --explain
  node-agent resolve --node-ip 10.0.2.0/24,IPv6 --wait 1m --output env --write /run/node-ip.env`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return o.run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	o.pair.addFlags(cmd)
	choiceVar(cmd, &o.output, "output", "o", "form of the result", kubelet.Formats()...)
	flags := cmd.Flags()
	flags.StringVar(&o.write, "write", "", "replace this file atomically instead of printing; the pair in it is kept while it is valid")
	flags.DurationVar(&o.wait, "wait", 0, "keep trying for this long (default: one try)")
	flags.BoolVar(&o.explain, "explain", false, "list every address and why it won or lost, on standard error")
	flags.BoolVar(&o.fallback, "fallback", false, "if IMDS is unavailable, accept the pair in the --write file if the host still holds it")
	return cmd
}

func (o *resolveOptions) run(ctx context.Context, stdout, stderr io.Writer) error {
	if o.wait < 0 {
		return usagef("--wait %s is negative", o.wait)
	}
	if o.fallback && o.write == "" {
		return usagef("--fallback needs --write, whose file holds the pair to fall back on")
	}
	source, err := o.pair.source(ctx)
	if err != nil {
		return err
	}
	var previous nodeip.Pair
	if o.write != "" {
		if previous, err = o.output.ReadFile(o.write); err != nil {
			return err
		}
	}

	source.Extent = o.extent()
	facts, pair, err := o.keepTrying(ctx, source, previous)
	if _, unavailable := errors.AsType[*nodeip.UnavailableError](err); unavailable && source.Extent != node.WholeInstance && ctx.Err() == nil {
		// The refusal lists what every ENI has.
		source.Extent = node.WholeInstance
		facts, pair, err = o.pair.try(ctx, source, previous)
	}
	if o.explain && len(facts.View.Interfaces) > 0 {
		explain(stderr, o.pair.policy.Explain(facts.View, previous))
	}
	if o.fallsBack(err, previous) {
		klog.FromContext(ctx).Error(err, "Keeping the earlier pair, which the host still holds", "nodeIPs", previous.String())
		return nil
	}
	if err != nil {
		return err
	}
	content := o.output.Render(pair, facts.Addresses(pair))
	if o.write == "" {
		_, err := stdout.Write(content)
		return err
	}
	changed, err := kubelet.WriteFile(o.write, content)
	if changed {
		klog.FromContext(ctx).Info("Wrote the pair", "nodeIPs", pair.String(), "path", o.write)
	}
	return err
}

// extent is the least that gives the result, since the kubelet waits for it.
func (o *resolveOptions) extent() node.Extent {
	switch {
	case o.explain || !o.pair.policy.PrimaryOnly():
		return node.WholeInstance
	case o.output == kubelet.JSON:
		return node.WithoutOtherENIs
	default:
		return node.PrimaryENIAlone
	}
}

// keepTrying tries until there is a pair, one to fall back on, or no more time.
func (o *resolveOptions) keepTrying(ctx context.Context, source node.Source, previous nodeip.Pair) (node.Facts, nodeip.Pair, error) {
	deadline := time.Now().Add(o.wait)
	for pause := firstTryAgain; ; pause = min(2*pause, lastTryAgain) {
		facts, pair, err := o.pair.try(ctx, source, previous)
		left := time.Until(deadline)
		if err == nil || left <= 0 || errors.Is(err, errors.ErrUnsupported) || o.fallsBack(err, previous) {
			return facts, pair, err
		}
		if pause == firstTryAgain {
			klog.FromContext(ctx).Info("Waiting", "for", o.wait, "reason", err.Error())
		}
		if !wake.After(ctx, min(pause, left)) {
			return facts, nil, fmt.Errorf("interrupted while waiting: %w", err)
		}
	}
}

func (o *resolveOptions) fallsBack(err error, previous nodeip.Pair) bool {
	if !o.fallback || previous == nil || !errors.Is(err, imds.ErrUnavailable) {
		return false
	}
	links, err := nodeip.ReadLinks()
	return err == nil && o.pair.policy.Holds(links, previous)
}

func explain(w io.Writer, verdicts []nodeip.Verdict) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ADDRESS\tINTERFACE\tLINK\tRESULT\tREASON")
	for _, v := range verdicts {
		result := "lost"
		if v.Chosen {
			result = "won"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", v.Address, cmp.Or(v.Interface, "-"), cmp.Or(v.Link, "-"), result, v.Reason)
	}
	table.Flush()
}
