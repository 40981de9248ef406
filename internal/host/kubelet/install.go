package kubelet

import "github.com/dualstack-agent/node-agent/pkg/nodeip"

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

// PlanInstall returns the changes that give the kubelet the pair at every start, or the reason why
// that would not work or would do harm.
func (h Host) PlanInstall(r Request) (Plan, error) {
	replaced := []Distribution{r.Distribution}
	if !r.Distribution.isRancher() {
		replaced = []Distribution{Kubeadm, Nodeadm} // they share the kubelet's unit
	}
	have, err := h.installed(replaced...)
	if err != nil {
		return Plan{}, err
	}
	startups, err := h.startups(r.Distribution, have)
	if err != nil {
		return Plan{}, err
	}
	var plan Plan
	if plan.Notes, err = h.checkRequest(r, startups, have); err != nil {
		return Plan{}, err
	}
	var files []Change
	var pairFiles []string
	for _, s := range startups {
		plan.Units = append(plan.Units, s.unit)
		files = append(files, Change{Write, dropInPath(s.unit), renderDropIn(r, s)})
		pairFiles = append(pairFiles, s.pairFile)
	}
	pairFiles = sortedSet(pairFiles)
	if r.ExternalCloudProvider && r.Distribution.isRancher() {
		for _, file := range pairFiles {
			files = append(files, Change{Write, providerFileBeside(file), r.Distribution.providerConfig()})
		}
	}
	plan.Changes, err = h.planChanges(have, files, pairFiles, r.Distribution.format())
	return plan, err
}

// PlanUninstall returns the changes that remove what was installed for those distributions.
func (h Host) PlanUninstall(distributions ...Distribution) (Plan, error) {
	have, err := h.installed(distributions...)
	if err != nil {
		return Plan{}, err
	}
	var plan Plan
	for _, file := range have.foreign {
		plan.Notes = append(plan.Notes, file+" stays, as node-agent did not write it")
	}
	for _, ours := range have.dropIns {
		plan.Units = append(plan.Units, ours.unit)
	}
	plan.Changes, err = h.removals(have, nil)
	return plan, err
}
