package kubelet

import (
	"path"
	"slices"
)

// PlanUninstall returns the changes that remove what was installed for those distributions.
func (h Host) PlanUninstall(distributions ...Distribution) (Plan, error) {
	var plan Plan
	var doomed, made []string
	for _, d := range distributions {
		l := d.layout()
		have, foreign, err := h.installed(l)
		if err != nil {
			return Plan{}, err
		}
		for _, file := range foreign {
			plan.Notes = append(plan.Notes, file+" stays, as node-agent did not write it")
		}
		if len(have) == 0 {
			continue
		}
		plan.Units = append(plan.Units, l.units...)
		made = append(made, madeDirectories(l, have)...)
		// The drop-ins go last, so that an uninstall that was cut short can be repeated.
		if h.has(l.pairFile) {
			doomed = append(doomed, l.pairFile)
		}
		for _, file := range slices.Backward(l.installedFiles()) {
			if _, ok := have[file]; ok {
				doomed = append(doomed, file)
			}
		}
	}
	slices.Sort(made)
	for _, dir := range slices.Backward(slices.Compact(made)) {
		names, err := h.list(dir, "")
		if err != nil {
			return Plan{}, err
		}
		stays := func(name string) bool { return !slices.Contains(doomed, path.Join(dir, name)) }
		if h.has(dir) && !slices.ContainsFunc(names, stays) {
			doomed = append(doomed, dir)
		}
	}
	for _, file := range doomed {
		plan.Changes = append(plan.Changes, Change{Action: Remove, Path: file})
	}
	return plan, nil
}
