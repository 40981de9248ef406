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

// checkKubelet reads the command line of the running kubelet, not its unit. The unit may have
// changed since systemd loaded it, and another file may override one of its variables.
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
		findings = checkInstallation(installed)
	}
	return append(findings, n.checkKubeletFlag(facts, installed, args))
}

func checkInstallation(installed *kubelet.Installation) []Finding {
	var findings []Finding
	for _, err := range installed.Problems {
		if errors.Is(err, fs.ErrPermission) {
			findings = append(findings, Skipped("only root can check the configuration of %s: %v", installed.Distribution, err))
		} else {
			findings = append(findings, Problem("%v", err).WithFix("run node-agent install again, after any change that this asks for"))
		}
	}
	for _, reason := range installed.Outdated {
		findings = append(findings, Warning("%s", reason).WithFix("run node-agent install again, which replaces that file"))
	}
	return findings
}

func (n Node) checkKubeletFlag(facts node.Facts, installed *kubelet.Installation, args []string) Finding {
	switch {
	case installed != nil && installed.Pair == nil:
		return Problem("%s holds no pair, so the unit has not run or fails", installed.PairFile).
			WithFix("restart the unit that starts the kubelet; if it fails, journalctl shows what resolve lacks")
	case args == nil && installed != nil && installed.Distribution == kubelet.K3s:
		return n.checkKubeletPair(facts, installed.Pair, "the node-ip in "+installed.PairFile)
	case args == nil:
		return Skipped("no kubelet process is visible")
	}
	value, found := kubelet.FlagValue(args, "--node-ip")
	if installed != nil && value != installed.Pair.String() {
		return Problem("the kubelet runs with --node-ip %q, but %s holds %s", value, installed.PairFile, installed.Pair).
			WithFix("run node-agent install again with --restart")
	}
	if !found {
		return Problem("the kubelet runs without --node-ip, so it knows of one family at most").WithFix(installFix)
	}
	// Parse it as the kubelet does, which takes only addresses and none of our other terms.
	pair, err := node.ParseKubeletPair(strings.ReplaceAll(value, " ", ""))
	if err != nil || pair[0].IsUnspecified() {
		return Problem("the kubelet's --node-ip %q is not one address, or two of different families", value).WithFix(installFix)
	}
	return n.checkKubeletPair(facts, pair, "the kubelet's --node-ip")
}

func (n Node) checkKubeletPair(facts node.Facts, pair nodeip.Pair, where string) Finding {
	subject := fmt.Sprintf("%s is %s", where, pair)
	if _, err := (nodeip.Policy{Spec: pair.Spec()}).Choose(facts.View, nil); err != nil {
		return Problem("%s, which the instance does not have: %v", subject, err).WithFix(installFix)
	}
	wanted, err := n.Policy.Choose(facts.View, pair)
	offPrimary := facts.OffPrimary(pair)
	switch asked := n.Policy.Spec.Families() != nil; {
	case asked && !wanted.Equal(pair):
		return Problem("%s, which --node-ip %s would not choose", subject, n.Policy.Spec).WithFix(installFix)
	case err == nil && len(wanted) > len(pair):
		return Warning("%s, though the instance has both families", subject).WithFix("nothing, if the cluster is single-stack; else " + installFix)
	case offPrimary != "":
		return Warning("%s", offPrimary).WithFix(node.OffPrimaryFix)
	default:
		return OK("%s", subject)
	}
}
