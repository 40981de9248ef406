package accelerator

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// desired is the accelerator that a Service should have.
type desired struct {
	Mode
	service, name string
	nlb           string // ARN
	// owner holds the ownership tags, and tags the user's.
	owner, tags map[string]string
	ports       map[Protocol][]portRange
	// contested holds the settings to leave as they are.
	contested map[setting]bool
}

// planner turns an accelerator into the desired one. A [wait] among its steps
// ends what can be done now; the steps after it are a forecast.
type planner struct {
	want desired
	have *accelerator
	// ours knows the endpoints that the agent added, and the wanted NLB.
	ours  ledger
	steps []step
}

// plan returns the steps from have, which is nil if there is no accelerator, to want.
func plan(want desired, have *accelerator) ([]step, error) {
	p := newPlanner(want, have)
	if have == nil {
		p.create()
		return p.steps, nil
	}
	// The ledger gains an entry before the calls that need it, and loses one after all others.
	current, next := parseLedger(have.tags[LedgerTag]), p.nextLedger()
	if !current.covers(next) {
		p.add(setLedger{next.String()})
	}
	if !have.Enabled && !want.contested[enabledSetting] {
		p.add(setEnabled{true})
	}
	if have.AddressType != want.AddressType {
		if err := p.switchAddressType(); err != nil {
			return nil, err
		}
	}
	for _, protocol := range protocols {
		p.planProtocol(protocol)
	}
	p.retireEndpoints()
	p.retag()
	if current.covers(next) && current.String() != next.String() {
		p.add(setLedger{next.String()})
	}
	return p.steps, nil
}

func newPlanner(want desired, have *accelerator) *planner {
	p := &planner{want: want, have: have}
	if have != nil {
		p.ours = parseLedger(have.tags[LedgerTag])
	}
	p.ours.add(want.nlb)
	return p
}

func (p *planner) add(steps ...step) { p.steps = append(p.steps, steps...) }

func (p *planner) create() {
	tags := map[string]string{}
	maps.Copy(tags, p.want.tags)
	maps.Copy(tags, p.want.owner)
	tags[LedgerTag] = p.ours.String()
	p.add(createAccelerator{p.want.name, p.want.AddressType, tags})
	p.have = &accelerator{}
	for _, protocol := range protocols {
		p.planProtocol(protocol)
	}
}

// nextLedger drops an entry only once a read shows that its purpose is served.
func (p *planner) nextLedger() ledger {
	next := ledger{weights: maps.Clone(p.ours.weights)}
	next.add(p.want.nlb)
	for _, l := range p.have.listeners {
		for _, e := range l.endpoints() {
			if !p.ours.has(e) {
				continue
			}
			next.add(e.id)
			if p.have.AddressType != p.want.AddressType {
				next.weights[l.protocol] = e.weight
			} else if p.have.Deployed {
				delete(next.weights, l.protocol)
			}
		}
	}
	p.ours.weights = next.weights
	return next
}

// retag comes late, so that a tag which AWS refuses holds up nothing that traffic needs.
func (p *planner) retag() {
	tags := map[string]string{}
	for key, value := range p.want.tags {
		if have, ok := p.have.tags[key]; (!ok || have != value) && !p.want.contested[tagSetting(key)] {
			tags[key] = value
		}
	}
	if len(tags) > 0 {
		p.add(setTags{tags})
	}
}

// switchAddressType takes the endpoints out first. AWS demands that on the way
// to dual-stack; on the way back, no preservation is valid both before and after.
func (p *planner) switchAddressType() error {
	emptied := *p.have
	emptied.listeners = slices.Clone(p.have.listeners)
	busy := !p.have.Deployed
	for i, l := range p.have.listeners {
		if others := p.othersEndpoints(l); len(others) > 0 {
			return report.Refuse("ForeignEndpoints",
				"Service %s: the switch of accelerator %s to %s needs its endpoints taken out, and the agent did not add %s; remove that for the time of the switch, or set %s back to %s",
				p.want.service, p.have.Name, p.want.AddressType, others[0].id, keys.AcceleratorAddressType, p.have.AddressType)
		}
		if len(l.endpoints()) > 0 {
			p.add(removeEndpoints{l.protocol, l.group.arn, l.group.endpoints})
			emptied.listeners[i].group = &group{arn: l.group.arn}
			busy = true
		}
	}
	deployed := wait{fmt.Sprintf("traffic is interrupted for the switch to %s", p.want.AddressType)}
	if busy {
		p.add(deployed)
	}
	p.add(setAddressType{p.want.AddressType}, deployed)
	p.have = &emptied
	return nil
}

func (p *planner) othersEndpoints(l listener) []endpoint {
	others := slices.DeleteFunc(slices.Clone(l.endpoints()), p.ours.has)
	for _, g := range l.elsewhere {
		others = append(others, g.endpoints...)
	}
	return others
}
