package accelerator

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// desired is the accelerator that a Service should have.
type desired struct {
	Mode
	service, uid, name string
	nlb                string // ARN
	// owner holds the ownership tags, and tags the user's.
	owner, tags map[string]string
	ports       map[Protocol][]portRange
}

// kind is the [reconcile.Kind] of one accelerator, with its listeners and endpoint groups.
//
// AWS takes minutes to deploy a change, so a run does not update what it has
// observed. It takes its steps in order up to the first wait, and the next run reads anew.
type kind struct {
	*writer
	want desired
	// have is nil if there is no accelerator.
	have *accelerator

	// ours knows the endpoints that the agent added, and the desired NLB.
	ours ledger
	// contested holds the settings that something else keeps undoing, which are left as they are.
	contested map[string]bool
	// harmful, if set, is about one of those that traffic depends on.
	harmful *report.Warning
}

// The settings that can be contested, each on its own.
const (
	existenceSetting   = "its existence"
	enabledSetting     = "its state"
	addressTypeSetting = "its address type"
)

func tagSetting(key string) string             { return "the tag " + key }
func listenerSetting(protocol Protocol) string { return fmt.Sprintf("the %s listener", protocol) }
func endpointSetting(protocol Protocol) string { return fmt.Sprintf("the %s endpoint", protocol) }

func resource(service string) string { return "the accelerator of Service " + service }

// Observe has nothing to do, since the accelerator is read whole before a run begins.
func (*kind) Observe(context.Context) error { return nil }

func (k *kind) Plan(p *reconcile.Plan) {
	have := cmp.Or(k.have, &accelerator{})
	current := parseLedger(have.tags[LedgerTag])
	k.ours = parseLedger(have.tags[LedgerTag])
	k.ours.add(k.want.nlb)
	if k.compare(p); k.contested[existenceSetting] || k.contested[addressTypeSetting] {
		return
	}
	if k.have == nil {
		tags := map[string]string{LedgerTag: k.ours.String()}
		maps.Copy(tags, k.want.tags)
		maps.Copy(tags, k.want.owner)
		p.Add(k.createAccelerator(k.want, tags))
		k.planListeners(p, nil)
		return
	}

	// The ledger gains an entry before the calls that need it, and loses one after all others.
	next := k.nextLedger()
	if !current.covers(next) {
		p.Add(k.setLedger(next))
	}
	if !have.Enabled && !k.contested[enabledSetting] {
		p.Add(k.setEnabled(true))
	}
	listeners := have.listeners
	if have.AddressType != k.want.AddressType {
		listeners = k.planSwitch(p)
	}
	k.planListeners(p, listeners)
	k.planRetiredEndpoints(p, listeners)
	// Tags come late, so that one which AWS refuses holds up nothing that traffic needs.
	tags := maps.Clone(k.want.tags)
	maps.DeleteFunc(tags, func(key, _ string) bool { return k.hasTag(key) || k.contested[tagSetting(key)] })
	if len(tags) > 0 {
		p.Add(k.setTags(tags))
	}
	if have.Retained { // The policy lets the agent take no tag off an accelerator.
		p.Add(k.setTags(map[string]string{keys.RetainedTag: "false"}))
	}
	if current.covers(next) && current.String() != next.String() {
		p.Add(k.setLedger(next))
	}
}

func (k *kind) hasTag(key string) bool {
	value, present := k.have.tags[key]
	return present && value == k.want.tags[key]
}

// compare tells the engine how every setting stands, and notes those that are contested.
func (k *kind) compare(p *reconcile.Plan) {
	k.contested = map[string]bool{}
	check := func(name, want string, right, bearsOnTraffic bool) {
		setting := drift.Setting{Kind: drift.Accelerator, Resource: resource(k.want.service), Name: name}
		if k.contested[name] = !p.Differs(setting, want, right) && !right; k.contested[name] && bearsOnTraffic {
			k.harmful = new(setting.Contested(want))
		}
	}
	if check(existenceSetting, "present", k.have != nil, true); k.have == nil {
		return
	}
	check(enabledSetting, "enabled", k.have.Enabled, true)
	check(addressTypeSetting, string(k.want.AddressType), k.have.AddressType == k.want.AddressType, true)
	for _, key := range slices.Sorted(maps.Keys(k.want.tags)) {
		check(tagSetting(key), k.want.tags[key], k.hasTag(key), false)
	}
	for _, protocol := range protocols {
		l, spare := k.listenersOf(k.have.listeners, protocol)
		ports := k.want.ports[protocol]
		if len(ports) == 0 {
			check(listenerSetting(protocol), "none", len(spare) == 0, false)
			continue
		}
		check(listenerSetting(protocol), "ports "+formatRanges(ports), l != nil && len(spare) == 0 && slices.Equal(l.ranges, ports), true)
		// The address type is part of the value, so that the gap of a switch is not taken for drift.
		check(endpointSetting(protocol), fmt.Sprintf("%s, %s, %s", k.want.nlb, k.want.AddressType, preservation(k.want.Preserve)),
			l != nil && slices.ContainsFunc(l.endpoints(), func(e endpoint) bool { return k.isDesired(e) && e.preserve == k.want.Preserve }), true)
	}
}

// nextLedger drops an entry only once a read shows that its purpose is served.
func (k *kind) nextLedger() ledger {
	next := ledger{weights: k.ours.weights}
	next.add(k.want.nlb)
	for _, l := range k.have.listeners {
		for _, e := range l.endpoints() {
			if !k.ours.has(e) {
				continue
			}
			next.add(e.id)
			if k.have.AddressType != k.want.AddressType {
				next.weights[l.protocol] = e.weight
			} else if k.have.Deployed {
				delete(next.weights, l.protocol)
			}
		}
	}
	return next
}

// checkSwitch refuses a switch of the address type that would take out somebody else's endpoints.
func checkSwitch(want desired, have *accelerator) error {
	if have == nil || have.AddressType == want.AddressType {
		return nil
	}
	ours := parseLedger(have.tags[LedgerTag])
	ours.add(want.nlb)
	for _, l := range have.listeners {
		others := slices.DeleteFunc(slices.Clone(l.endpoints()), ours.has)
		for _, g := range l.elsewhere {
			others = append(others, g.endpoints...)
		}
		if len(others) > 0 {
			return report.Refuse("ForeignEndpoints",
				"Service %s: the switch of accelerator %s to %s needs its endpoints taken out, and the agent did not add %s; remove that for the time of the switch, or set %s back to %s",
				want.service, have.Name, want.AddressType, others[0].id, keys.AcceleratorAddressType, have.AddressType)
		}
	}
	return nil
}

// planSwitch changes the address type, and returns the listeners as that leaves them. It takes the endpoints
// out first. AWS demands that on the way to dual-stack; on the way back, no preservation is valid both before and after.
// https://docs.aws.amazon.com/global-accelerator/latest/dg/about-accelerators.editing.html
func (k *kind) planSwitch(p *reconcile.Plan) []listener {
	deployed := reconcile.Wait{Until: fmt.Sprintf("AWS has deployed the switch to %s, for which traffic is interrupted", k.want.AddressType)}
	setType := k.setAddressType(k.want.AddressType)
	if k.recent[setType.Change] { // a stale address type must not have the endpoints taken out once more
		p.Await(deployed)
	}
	emptied, busy := slices.Clone(k.have.listeners), !k.have.Deployed
	for i, l := range emptied {
		if len(l.endpoints()) > 0 {
			p.Add(k.removeEndpoints(l, l.endpoints()))
			emptied[i].group, busy = &group{arn: l.group.arn}, true
		}
	}
	if busy {
		p.Await(deployed)
	}
	p.Add(setType)
	p.Await(deployed)
	return emptied
}

// PlanDelete keeps to the order that AWS demands. Another region's endpoint group
// is not the agent's to delete, so beside one the steps only take this region out.
// https://docs.aws.amazon.com/global-accelerator/latest/api/API_DeleteAccelerator.html
func (k *kind) PlanDelete(p *reconcile.Plan) {
	for _, l := range k.have.listeners {
		k.planDeleteListener(p, l)
	}
	if k.have.checkOnlyThisRegion() != nil {
		return
	}
	if k.have.Enabled {
		p.Add(k.setEnabled(false))
	}
	if len(p.Steps) > 0 || !k.have.Deployed {
		p.Await(reconcile.Wait{Until: "AWS has disabled it"})
	}
	p.Add(k.deleteAccelerator(k.have.Name))
}

func (acc *accelerator) checkOnlyThisRegion() error {
	i := slices.IndexFunc(acc.listeners, func(l listener) bool { return len(l.elsewhere) > 0 })
	if i < 0 {
		return nil
	}
	return report.Refuse("ForeignEndpointGroup",
		"Service %s: accelerator %s also serves another region, so it is not deleted; to keep it, annotate the Service with %s=false, and otherwise run: "+
			"aws globalaccelerator delete-endpoint-group --region us-west-2 --endpoint-group-arn %s",
		acc.Service, acc.Name, keys.Managed, acc.listeners[i].elsewhere[0].arn)
}
