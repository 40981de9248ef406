package kubelet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// Request says what to install.
type Request struct {
	Distribution Distribution
	// Spec must name its families.
	Spec nodeip.Spec
	// Binary is the path of node-agent on the Host.
	Binary string
	// ResolveArgs are the flags that choose the pair, and Environment the
	// NAME=value settings that they run with.
	ResolveArgs, Environment []string
	ExternalCloudProvider    bool
	// Resolve returns what the unit would choose now. It is called only on a member of etcd.
	Resolve func(previous nodeip.Pair) (nodeip.Pair, error)
}

// PlanInstall returns the changes that make the Host feed its kubelet, or the
// reason why that would not work or would do harm.
func (h Host) PlanInstall(r Request) (Plan, error) {
	l := r.Distribution.layout()
	if info, err := h.stat(r.Binary); err != nil || info.IsDir() || info.Mode()&0o111 == 0 {
		return Plan{}, fmt.Errorf("the unit would run %q, and there is no such program under %s; put node-agent there, or name its place with --binary", r.Binary, h.root)
	}
	plan := Plan{Units: l.units}
	wanted := map[string]string{}
	var services []service
	for _, unit := range l.units {
		s, err := h.readService(unit)
		if err != nil {
			return Plan{}, err
		}
		if wanted[dropInPath(unit)], err = dropIn(r, l, s); err != nil {
			return Plan{}, err
		}
		services = append(services, s)
	}
	switch r.Distribution {
	case K3s, RKE2:
		notes, err := h.checkRancher(r, l, services)
		if err != nil {
			return Plan{}, err
		}
		plan.Notes = notes
		if r.ExternalCloudProvider {
			wanted[l.providerFile()] = l.external
		}
	case Nodeadm:
		if len(services[0].commands) == 0 {
			return Plan{}, fmt.Errorf("no %s is in %s; --for nodeadm needs an image with nodeadm", l.units[0], strings.Join(unitDirs(), ", "))
		}
	case Kubeadm:
	}
	if err := h.checkEtcd(r, l); err != nil {
		return Plan{}, err
	}
	var err error
	plan.Changes, err = h.changesToward(l, wanted)
	return plan, err
}

// changesToward compares the installed files with wanted, which lacks the header.
func (h Host) changesToward(l layout, wanted map[string]string) ([]Change, error) {
	have, foreign, err := h.installed(l)
	if err != nil {
		return nil, err
	}
	var changes []Change
	made := madeDirectories(l, have)
	for _, dir := range l.directories() {
		if !h.has(dir) {
			changes = append(changes, Change{Action: MakeDirectory, Path: dir})
			made = append(made, dir)
		}
	}
	slices.Sort(made)
	var preamble strings.Builder
	preamble.WriteString(header)
	for _, dir := range slices.Compact(made) {
		fmt.Fprintln(&preamble, madePrefix+dir)
	}
	for _, file := range l.installedFiles() {
		content, isWanted := wanted[file]
		old, exists := have[file]
		switch {
		case isWanted && slices.Contains(foreign, file):
			return nil, fmt.Errorf("%s exists, and node-agent did not write it; move it away", file)
		case isWanted && old != preamble.String()+content:
			changes = append(changes, Change{Write, file, preamble.String() + content})
		case !isWanted && exists:
			changes = append(changes, Change{Action: Remove, Path: file})
		}
	}
	return changes, nil
}
