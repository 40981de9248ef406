package kubelet

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// Installation is what install has left on a Host.
type Installation struct {
	Distribution Distribution
	// Pair is what resolve last wrote to PairFile. It is nil if the unit has not run.
	Pair     nodeip.Pair
	PairFile string
	// Problems say why install would refuse the Host now, or its files no longer fit it.
	Problems []error
	// Outdated says what is wrong with files that the first release wrote.
	Outdated []string
}

// Installation returns what is installed, or nil.
func (h Host) Installation() (*Installation, error) {
	for _, d := range Distributions() {
		have, err := h.installed(d)
		if err != nil {
			return nil, err
		}
		if len(have.dropIns) == 0 {
			continue
		}
		found := &Installation{Distribution: d}
		if found.Pair, found.PairFile, err = h.lastPair(have); err != nil {
			return nil, err
		}
		if have.usesNodeadmPairFile() {
			found.Outdated = append(found.Outdated, nodeadmPairFile+" makes nodeadm write the kubelet's configuration again at each boot, "+
				"over what a boot script has changed")
			return found, nil
		}
		if have.setsCloudProviderName() {
			found.Outdated = append(found.Outdated, have.providerFiles[0]+" sets cloud-provider-name, "+
				"which from RKE2 1.36 no longer turns its own cloud controller off")
		}
		found.Problems = h.problems(d, have)
		return found, nil
	}
	return nil, nil
}

// problems repeats install's checks, since the Host's units and configuration may have changed.
func (h Host) problems(d Distribution, have installed) []error {
	startups, err := h.startups(d, have)
	if err != nil {
		return []error{err}
	}
	var problems []error
	r := have.dropIns[0].request
	r.ExternalCloudProvider = r.ExternalCloudProvider || len(have.providerFiles) > 0
	r.Resolve = func(previous nodeip.Pair) (nodeip.Pair, error) {
		if previous == nil {
			return nil, errors.New("the unit has not run")
		}
		return previous, nil
	}
	if _, err := h.checkRequest(r, startups, have); err != nil {
		problems = append(problems, err)
	}
	for _, s := range startups {
		i := slices.IndexFunc(have.dropIns, func(ours dropIn) bool { return ours.unit == s.unit })
		switch {
		case !s.exists(): // nothing starts, so nothing can be wrong
		case i < 0:
			problems = append(problems, fmt.Errorf("%s has no drop-in of ours, so it starts without resolve", s.unit))
		case have.dropIns[i].pairFile != s.pairFile:
			problems = append(problems, fmt.Errorf("%s is configured by %s, so it never reads %s", s.unit, s.configFile, have.dropIns[i].pairFile))
		case !d.isRancher() && !strings.HasPrefix(have.dropIns[i].command().value, s.command().value+pairFlag):
			problems = append(problems, fmt.Errorf("the ExecStart of %s has changed since node-agent install copied it", s.command().source))
		}
	}
	return problems
}

// CommandLine returns that of the running kubelet, or nil if there is no such
// process. Under k3s there is none, as the kubelet is a part of k3s.
func (h Host) CommandLine() ([]string, error) {
	processes, err := h.list("/proc", "")
	if err != nil {
		return nil, err
	}
	ours, _ := os.Readlink(filepath.Join(h.root, "proc/self/ns/net"))
	for _, process := range processes {
		// An entry that cannot be read is usually not a process, or one that has just ended.
		data, _ := os.ReadFile(filepath.Join(h.root, process, "cmdline"))
		args := strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
		if path.Base(args[0]) != "kubelet" {
			continue
		}
		// A kubelet in another network namespace belongs to a node in a container, as with kind.
		// Only root may read that link, so for other users every kubelet counts.
		if theirs, _ := os.Readlink(filepath.Join(h.root, process, "ns/net")); theirs == "" || theirs == ours {
			return args, nil
		}
	}
	return nil, nil
}
