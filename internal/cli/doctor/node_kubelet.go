package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/host/kubelet"
	"github.com/dualstack-agent/node-agent/internal/host/node"
	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

const installFix = "run node-agent install --for DISTRIBUTION --node-ip FAMILIES --restart"

// checkKubelet believes the running process, since a unit may say otherwise
// than systemd has loaded, and a variable may lose to another.
func (n Node) checkKubelet(facts node.Facts) []Finding {
	installed, err := n.Host.Installation()
	if err != nil {
		return []Finding{Skipped("cannot read what is installed: %v", err)}
	}
	args, err := n.Host.CommandLine()
	if err != nil {
		return []Finding{Skipped("cannot look for the kubelet: %v", err)}
	}
	var findings []Finding
	if installed != nil {
		findings = judgeInstallation(installed)
	}
	return append(findings, n.judgeKubelet(facts, installed, args))
}

func judgeInstallation(installed *kubelet.Installation) []Finding {
	var findings []Finding
	for _, err := range installed.Problems {
		if errors.Is(err, fs.ErrPermission) {
			findings = append(findings, Skipped("only root can check the configuration of %s: %v", installed.Distribution, err))
		} else {
			findings = append(findings, Problem("%v", err).Fixed("run node-agent install again, after any change that this asks for"))
		}
	}
	for _, reason := range installed.Outdated {
		findings = append(findings, Warning("%s", reason).Fixed("run node-agent install again, which replaces that file"))
	}
	return findings
}

func (n Node) judgeKubelet(facts node.Facts, installed *kubelet.Installation, args []string) Finding {
	switch {
	case installed != nil && installed.Pair == nil:
		return Problem("%s holds no pair, so the unit has not run or fails", installed.PairFile).
			Fixed("restart the unit that starts the kubelet; if it fails, journalctl shows what resolve lacks")
	case args == nil && installed != nil && installed.Distribution == kubelet.K3s:
		return n.judgePair(facts, installed.Pair, "the node-ip in "+installed.PairFile)
	case args == nil:
		return Skipped("no kubelet process is visible")
	}
	value, found := kubelet.FlagValue(args, "--node-ip")
	if installed != nil && value != installed.Pair.String() {
		return Problem("the kubelet runs with --node-ip %q, but %s holds %s", value, installed.PairFile, installed.Pair).
			Fixed("run node-agent install again with --restart")
	}
	if !found {
		return Problem("the kubelet runs without --node-ip, so it knows of one family at most").Fixed(installFix)
	}
	// Not our grammar: the kubelet drops what is not plainly an address.
	pair, err := node.ParseKubeletPair(strings.ReplaceAll(value, " ", ""))
	if err != nil || pair[0].IsUnspecified() {
		return Problem("the kubelet's --node-ip %q is not one address, or two of different families", value).Fixed(installFix)
	}
	return n.judgePair(facts, pair, "the kubelet's --node-ip")
}

func (n Node) judgePair(facts node.Facts, pair nodeip.Pair, where string) Finding {
	subject := fmt.Sprintf("%s is %s", where, pair)
	if _, err := (nodeip.Policy{Spec: pair.Spec()}).Choose(facts.View, nil); err != nil {
		return Problem("%s, which the instance does not have: %v", subject, err).Fixed(installFix)
	}
	wanted, err := n.Policy.Choose(facts.View, pair)
	offPrimary := facts.OffPrimary(pair)
	switch asked := n.Policy.Spec.Families() != nil; {
	case asked && !wanted.Equal(pair):
		return Problem("%s, which --node-ip %s would not choose", subject, n.Policy.Spec).Fixed(installFix)
	case err == nil && len(wanted) > len(pair):
		return Warning("%s, though the instance has both families", subject).Fixed("nothing, if the cluster is single-stack; else " + installFix)
	case offPrimary != "":
		return Warning("%s", offPrimary).Fixed(node.OffPrimaryFix)
	default:
		return OK("%s", subject)
	}
}
