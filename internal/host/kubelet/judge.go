package kubelet

import (
	"fmt"
	"path"
	"slices"

	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// judge returns why r would not work on the Host or would do harm, or else what
// the user should know.
func (h Host) judge(r Request, startups []startup, have installed) (notes []string, err error) {
	if err := h.checkBinary(r.Binary); err != nil {
		return nil, err
	}
	for _, s := range startups {
		if err := checkLaterDropIns(r.Distribution, s); err != nil {
			return nil, err
		}
		var more []string
		if r.Distribution.isRancher() {
			more, err = judgeRancher(r, s, have)
		} else {
			more, err = h.judgeKubelet(r, s, have)
		}
		if err != nil {
			return nil, err
		}
		notes = append(notes, more...)
	}
	if err := checkClusterCIDR(r, startups); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(startups, startup.exists) {
		notes = append(notes, fmt.Sprintf("%s is not installed yet, so its command line could not be checked; run node-agent doctor node once it has started", r.Distribution))
	}
	previous, _, err := h.lastPair(have)
	if err != nil {
		return nil, err
	}
	return sortedSet(notes), h.checkEtcd(r, startups, previous)
}

func (h Host) checkBinary(binary string) error {
	if info, err := h.stat(binary); err != nil || info.IsDir() || info.Mode()&0o111 == 0 {
		return fmt.Errorf("the unit would run %q, and there is no such program under %s; put node-agent there, or name its place with --binary", binary, h.root)
	}
	if err := h.checkLasting(binary); err != nil {
		return fmt.Errorf("the unit would run %q before each start of the kubelet, and %w; copy node-agent to /usr/local/bin and run it from there", binary, err)
	}
	return nil
}

// checkLaterDropIns refuses a drop-in that undoes ours.
func checkLaterDropIns(d Distribution, s startup) error {
	for _, directive := range s.directives {
		var effect string
		switch {
		case directive.origin != laterFile:
			continue
		case directive.name == "ExecStart" && !d.isRancher():
			effect = "sets"
		case directive.value == "" && (directive.name == "ExecStartPre" || directive.name == "EnvironmentFile" && !d.isRancher()):
			effect = "empties"
		default:
			continue
		}
		return fmt.Errorf("%s %s %s and is read after %s, so the kubelet would not get the pair; give it a name that sorts earlier",
			directive.source, effect, directive.name, dropInName)
	}
	return nil
}

// judgeKubelet judges a kubelet that is a unit of its own.
func (h Host) judgeKubelet(r Request, s startup, have installed) (notes []string, err error) {
	if !s.exists() {
		return nil, fmt.Errorf("no %s with an ExecStart is in %s or any other directory of units; install the kubelet first", kubeletUnit, dropInRoot)
	}
	command := s.command()
	isKubelet := func(w word) bool { return path.Base(w.text) == "kubelet" }
	if len(s.inForce("ExecStart")) > 1 || !slices.ContainsFunc(s.words, isKubelet) || s.hasWord("-c") || !expandsVariables(command) {
		return nil, fmt.Errorf("%s starts the kubelet through %q, to which a flag cannot be added safely; "+
			"start the kubelet directly, or have that command pass --node-ip=\"$(node-agent resolve --wait 1m)\"", command.source, command.value)
	}
	if r.Distribution == Nodeadm {
		return h.judgeNodeadm(r, s, have)
	}
	return noLongerCounts(r, s.settings.last("node-ip")), nil
}

func (h Host) judgeNodeadm(r Request, s startup, have installed) (notes []string, err error) {
	nodeadm, err := h.readService(nodeadmUnit)
	if err != nil {
		return nil, err
	}
	if !nodeadm.exists() {
		return nil, fmt.Errorf("no %s is in %s or any other directory of units; --for nodeadm needs an image with nodeadm", nodeadmUnit, dropInRoot)
	}
	families := r.Spec.Families()
	// nodeadm's own flag comes first, and has the family of the cluster's Services.
	if pinned := s.settings.named("node-ip"); len(pinned) > 0 {
		if own, _ := nodeip.ParsePair(pinned[0].value); own != nil && !slices.Contains(families, nodeip.FamilyOf(own[0])) {
			return nil, fmt.Errorf("nodeadm chose %s in %s, so the cluster is %s, which --node-ip %s lacks; use --node-ip %[3]s",
				own, pinned[0].source, nodeip.FamilyOf(own[0]), r.Spec)
		}
		if !have.feedsNodeadm() { // or the last flag is our own
			notes = noLongerCounts(r, pinned[1:].last("node-ip"))
		}
	}
	if len(families) > 1 {
		notes = append(notes, "the cloud controller manager of EKS takes only the cluster's own family, and a Node with two stays tainted; on EKS, name only that family in --node-ip")
	}
	return notes, nil
}

// noLongerCounts returns the note on a node-ip of the user's that the pair overrides.
func noLongerCounts(r Request, pinned setting) []string {
	if pinned.value == "" {
		return nil
	}
	note := fmt.Sprintf("the node-ip %.100q in %s no longer counts", pinned.value, pinned.source)
	pair, _ := nodeip.ParsePair(pinned.value)
	if pair == nil {
		return []string{note}
	}
	keeping := r.Spec
	for _, addr := range slices.Backward(pair) {
		keeping = keeping.WithPrimary(addr)
	}
	if keeping.String() == r.Spec.String() {
		return nil
	}
	return []string{fmt.Sprintf("%s; if the node has joined with it, use --node-ip %s to keep it", note, keeping)}
}
