package kubelet

import (
	"fmt"
	"path"
	"slices"

	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// checkRequest returns an error if r would not work on the Host or would do harm. Otherwise it
// returns notes on what the user should know.
func (h Host) checkRequest(r Request, startups []startup, have installed) (notes []string, err error) {
	if err := h.checkBinary(r.Binary); err != nil {
		return nil, err
	}
	for _, s := range startups {
		if err := checkLaterDropIns(r.Distribution, s); err != nil {
			return nil, err
		}
		check := h.checkKubelet
		if r.Distribution.isRancher() {
			check = checkRancher
		}
		more, err := check(r, s, have)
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
	if err := h.checkPersistent(binary); err != nil {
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

// checkKubelet checks a kubelet that systemd starts directly, as under kubeadm and nodeadm.
func (h Host) checkKubelet(r Request, s startup, have installed) (notes []string, err error) {
	if !s.exists() {
		return nil, fmt.Errorf("no %s with an ExecStart is in %s or any other directory of units; install the kubelet first", kubeletUnit, dropInRoot)
	}
	command := s.command()
	isKubelet := func(w word) bool { return path.Base(w.text) == "kubelet" }
	isWrapped := !slices.ContainsFunc(s.words, isKubelet) || s.hasWord("-c") // as in sh -c
	if isWrapped || len(s.listed("ExecStart")) > 1 || !expandsVariables(command) {
		return nil, fmt.Errorf("%s starts the kubelet through %q, to which a flag cannot be added safely; "+
			"start the kubelet directly, or have that command pass --node-ip=\"$(node-agent resolve --wait 1m)\"", command.source, command.value)
	}
	if r.Distribution == Nodeadm {
		return h.checkNodeadm(r, s, have)
	}
	return noteOverriddenNodeIP(r, s.settings.last("node-ip")), nil
}

func (h Host) checkNodeadm(r Request, s startup, have installed) (notes []string, err error) {
	nodeadm, err := h.readService(nodeadmUnit)
	if err != nil {
		return nil, err
	}
	if !nodeadm.exists() {
		return nil, fmt.Errorf("no %s is in %s or any other directory of units; --for nodeadm needs an image with nodeadm", nodeadmUnit, dropInRoot)
	}
	families := r.Spec.Families()
	// nodeadm puts its own --node-ip first, and takes its family from the cluster's Service CIDR.
	if given := s.settings.named("node-ip"); len(given) > 0 {
		if own, _ := nodeip.ParsePair(given[0].value); own != nil && !slices.Contains(families, nodeip.FamilyOf(own[0])) {
			return nil, fmt.Errorf("nodeadm chose %s in %s, so the cluster is %s, which --node-ip %s lacks; use --node-ip %[3]s",
				own, given[0].source, nodeip.FamilyOf(own[0]), r.Spec)
		}
		if !have.usesNodeadmPairFile() { // otherwise the last flag is ours, not the user's
			notes = noteOverriddenNodeIP(r, given[1:].last("node-ip"))
		}
	}
	if len(families) > 1 {
		notes = append(notes, "the cloud controller manager of EKS takes only the cluster's own family, and a Node with two stays tainted; on EKS, name only that family in --node-ip")
	}
	return notes, nil
}

// noteOverriddenNodeIP tells the user that the pair overrides a node-ip of theirs, unless the
// request asks for the same addresses.
func noteOverriddenNodeIP(r Request, given setting) []string {
	if given.value == "" {
		return nil
	}
	note := fmt.Sprintf("the node-ip %.100q in %s no longer counts", given.value, given.source)
	pair, _ := nodeip.ParsePair(given.value)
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
