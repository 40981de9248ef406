// Package resolve chooses the node's addresses from what IMDS and the kernel
// say, and hands them to the kubelet.
package resolve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"text/tabwriter"
	"time"

	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/host/kubelet"
	"github.com/dualstack-agent/node-agent/internal/host/node"
	"github.com/dualstack-agent/node-agent/internal/wake"
	"github.com/dualstack-agent/node-agent/pkg/imds"
	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// Cloud is the value of --cloud.
type Cloud string

// With NoCloud only the host's links are read, and IMDS is never asked.
const (
	AWS     Cloud = "aws"
	NoCloud Cloud = "none"
)

// Options are the flags of every command that chooses the node's addresses.
type Options struct {
	Policy nodeip.Policy
	Cloud  Cloud
}

// Source returns the reader of the host's facts.
func (o Options) Source(ctx context.Context) (node.Source, error) {
	if o.Cloud == NoCloud {
		// Otherwise the SDK would still ask IMDS when it looks for credentials.
		// https://docs.aws.amazon.com/sdkref/latest/guide/feature-imds-credentials.html
		return node.Source{}, os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	}
	cfg, err := awsapi.LoadSettings(ctx)
	if err != nil {
		return node.Source{}, err
	}
	return node.Source{Metadata: imds.New(cfg)}, nil
}

// Choose reads the facts once and chooses a pair. It keeps previous while that is valid.
func (o Options) Choose(ctx context.Context, source node.Source, previous nodeip.Pair) (node.Facts, nodeip.Pair, error) {
	facts, err := source.Read(ctx)
	if err != nil {
		return facts, nil, err
	}
	pair, err := o.Policy.Choose(facts.View, previous)
	return facts, pair, err
}

// Request has the flags of `node-agent resolve`.
type Request struct {
	Options
	Format kubelet.Format
	// File is where the result goes. If it is empty, the result is printed.
	File    string
	Wait    time.Duration
	Explain bool
	// Fallback accepts the pair in File while IMDS is unavailable, if the host still has those addresses.
	Fallback bool
}

const minRetryDelay, maxRetryDelay = 100 * time.Millisecond, time.Second

// Run chooses the pair, and prints or writes it.
func (r *Request) Run(ctx context.Context, stdout, stderr io.Writer) error {
	source, err := r.Source(ctx)
	if err != nil {
		return err
	}
	var previous nodeip.Pair
	if r.File != "" {
		if previous, err = r.Format.ReadFile(r.File); err != nil {
			return err
		}
	}

	source.Extent = r.extent()
	facts, pair, err := r.keepTrying(ctx, source, previous)
	if _, unavailable := errors.AsType[*nodeip.UnavailableError](err); unavailable && source.Extent != node.WholeInstance && ctx.Err() == nil {
		// Read the whole instance, so that the error can list the addresses of every ENI.
		source.Extent = node.WholeInstance
		facts, pair, err = r.Choose(ctx, source, previous)
	}
	if r.Explain && len(facts.View.Interfaces) > 0 {
		explain(stderr, r.Policy.Explain(facts.View, previous))
	}
	if r.fallsBack(err, previous) {
		klog.FromContext(ctx).Error(err, "Keeping the earlier pair, which the host still holds", "nodeIPs", previous.String())
		return nil
	}
	if err != nil {
		return err
	}
	content := r.Format.Render(pair, facts.Addresses(pair))
	if r.File == "" {
		_, err := stdout.Write(content)
		return err
	}
	changed, err := kubelet.WriteFile(r.File, content)
	if changed {
		klog.FromContext(ctx).Info("Wrote the pair", "nodeIPs", pair.String(), "path", r.File)
	}
	return err
}

// extent returns how much to read from IMDS. It is as little as will do, because the kubelet waits for us.
func (r *Request) extent() node.Extent {
	switch {
	case r.Explain || !r.Policy.PrimaryOnly():
		return node.WholeInstance
	case r.Format == kubelet.JSON:
		return node.WithoutOtherENIs
	default:
		return node.PrimaryENIAlone
	}
}

// keepTrying returns when it has a pair, when it can fall back on the previous one, or when the time is up.
func (r *Request) keepTrying(ctx context.Context, source node.Source, previous nodeip.Pair) (node.Facts, nodeip.Pair, error) {
	deadline := time.Now().Add(r.Wait)
	for pause := minRetryDelay; ; pause = min(2*pause, maxRetryDelay) {
		facts, pair, err := r.Choose(ctx, source, previous)
		left := time.Until(deadline)
		if err == nil || left <= 0 || errors.Is(err, errors.ErrUnsupported) || r.fallsBack(err, previous) {
			return facts, pair, err
		}
		if pause == minRetryDelay {
			klog.FromContext(ctx).Info("Waiting", "for", r.Wait, "reason", err.Error())
		}
		if !wake.After(ctx, min(pause, left)) {
			return facts, nil, fmt.Errorf("interrupted while waiting: %w", err)
		}
	}
}

func (r *Request) fallsBack(err error, previous nodeip.Pair) bool {
	if !r.Fallback || previous == nil || !errors.Is(err, imds.ErrUnavailable) {
		return false
	}
	links, err := nodeip.ReadLinks()
	return err == nil && r.Policy.Holds(links, previous)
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
