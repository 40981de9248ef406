package kubelet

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
