package spec

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// The fields of a Service that a peer may have ignored. They can be dormant, as annotations can.
const (
	rangesField   = "spec.loadBalancerSourceRanges"
	affinityField = "spec.sessionAffinity"
)

// asksToAdopt counts a value that cannot be read as true, so that it is refused and not overlooked.
func asksToAdopt(service *v1.Service) bool {
	value, has := service.Annotations[keys.Adopt]
	on, err := boolean(value)
	return has && (on || err != nil)
}

// hasAdoptableClass reports whether the Service has no class, the LBC's or the agent's.
func hasAdoptableClass(service *v1.Service) bool {
	class := service.Spec.LoadBalancerClass
	return class == nil || *class == keys.LBCClass || *class == keys.LoadBalancerClass
}

func (p *parser) readAdopt(value string) error {
	on, err := boolean(value)
	switch {
	case err != nil || !on:
		return err
	case p.service.Spec.Type != v1.ServiceTypeLoadBalancer:
		p.warn(ReasonIgnored, "annotation %s is ignored, because only a Service of type LoadBalancer has an NLB; remove it", keys.Adopt)
	case !hasAdoptableClass(p.service):
		return fmt.Errorf("the Service has the class %s, and only those with no class or with %s can be adopted: %s", quote(*p.service.Spec.LoadBalancerClass), keys.LBCClass, HowToReplace)
	case p.claim.Binds:
		return errors.New("the groups that " + keys.TargetGroups + " names would replace those of the adopted NLB: remove one of the two")
	}
	p.auto = p.auto && !p.claim.Adopts
	return nil
}

// Retains reports whether the Service's NLB and accelerator are to outlive it. It holds whatever
// else is refused, and counts a value that cannot be read as retain, since a deletion cannot be undone.
func Retains(service *v1.Service, options Options) bool {
	value, has := service.Annotations[keys.DeletionPolicy]
	if !has {
		value, has = options.DefaultAnnotations[keys.DeletionPolicy]
	}
	return has && normalize(value) != "delete"
}

func (p *parser) readDeletionPolicy(value string) error {
	policy, err := oneOf(value, "delete", "retain")
	p.lb.Retain = policy == "retain"
	return err
}

// settingOf returns the value of an annotation or a field, as it is written.
func settingOf(service *v1.Service, name string) (value string, set bool) {
	switch name {
	case rangesField:
		return strings.Join(service.Spec.LoadBalancerSourceRanges, ","), len(service.Spec.LoadBalancerSourceRanges) > 0
	case affinityField:
		return string(service.Spec.SessionAffinity), service.Spec.SessionAffinity == v1.ServiceAffinityClientIP
	}
	value, set = service.Annotations[name]
	return value, set
}

// markOf sums up a setting letter for letter, so that any edit wakes it, even one that keeps its meaning.
func markOf(service *v1.Service, name string) string {
	value, set := settingOf(service, name)
	hash := fnv.New64a()
	fmt.Fprint(hash, set, value)
	return fmt.Sprintf("%x", hash.Sum64())
}

// without returns a copy of service that lacks some annotations and fields.
func without(service *v1.Service, names []string) *v1.Service {
	s := withAnnotations(service, maps.Clone(service.Annotations))
	for _, name := range names {
		switch delete(s.Annotations, name); name {
		case rangesField:
			s.Spec.LoadBalancerSourceRanges = nil
		case affinityField:
			s.Spec.SessionAffinity, s.Spec.SessionAffinityConfig = v1.ServiceAffinityNone, nil
		}
	}
	return s
}

// startFrom makes the live values of an adopted NLB the defaults, and hides what is still dormant.
func (p *parser) startFrom(adoption nlb.Adoption) {
	if dormant := slices.Sorted(maps.Keys(Awake(p.service, adoption).Dormant)); len(dormant) > 0 {
		p.warn("NotSwitchedOn", "%s had no effect on its NLB before the adoption, and so has none now; each applies once it is edited, or removed and added again",
			strings.Join(dormant, ", "))
		p.service = without(p.service, dormant)
	}
	ports := p.lb.Ports
	p.lb = adoption.Spec()
	p.lb.Ports, p.lb.Attributes = ports, map[string]string{}
	if adoption.LoadBalancer == "" {
		return
	}
	// A live value wins over a default, and only a few settings have none.
	p.options.DefaultTags, p.options.DefaultAnnotations = maps.Clone(p.options.DefaultTags), maps.Clone(p.options.DefaultAnnotations)
	maps.DeleteFunc(p.options.DefaultTags, func(key, _ string) bool { return slices.Contains(adoption.Tags, key) })
	maps.DeleteFunc(p.options.DefaultAnnotations, func(key, _ string) bool {
		row, _ := lookup(key)
		forNewTLS := adoption.TLS.Policy == "" && key != aws+"ssl-ports" && slices.Contains(needTLS, key)
		return row.Scope != Accelerated && key != keys.DeletionPolicy && !forNewTLS
	})
}

// Adopt returns the Adoption under which the Service asks for exactly what the candidate has, or a
// [*report.Refusal] if there is none.
//
// The peers ignore different annotations, some only after the creation and some only in old releases.
// So no list says which: each setting is tried in turn, and stays dormant if it would change the NLB.
func Adopt(service *v1.Service, options Options, candidate *nlb.Candidate) (nlb.Adoption, error) {
	candidate.Under(service.Spec.ExternalTrafficPolicy == v1.ServiceExternalTrafficPolicyLocal, service.Spec.HealthCheckNodePort)
	dormant, own := settingsOf(service)
	parse := func(adoption nlb.Adoption, hidden ...[]string) Spec {
		options := options.WithoutDefaults()
		options.Adopted = func(string) nlb.Adoption { return adoption }
		return Parse(without(service, slices.Concat(hidden...)), options)
	}
	try := func(dormant []string) ([]string, error) {
		s := parse(candidate.Adoption, dormant, own)
		if s.Refused != nil {
			return nil, &s.Refused.Refusal
		}
		return candidate.Differences(*s.NLB)
	}

	differences, refusal := try(dormant)
	for count := 0; count != len(dormant); {
		count = len(dormant)
		for _, name := range dormant {
			rest := slices.DeleteFunc(slices.Clone(dormant), func(other string) bool { return other == name })
			if d, err := try(rest); err == nil && (refusal != nil || len(d) <= len(differences)) {
				dormant, differences, refusal = rest, d, nil
			}
		}
	}
	if refusal == nil && len(differences) > 0 {
		const shown = 5
		refusal = fmt.Errorf("NLB %s is not as the Service describes it, and adoption changes nothing (%s); let its controller finish, or edit the Service to match",
			candidate.Adoption.LoadBalancer, strings.Join(differences[:min(shown, len(differences))], "; "))
	}
	if refusal != nil {
		return nlb.Adoption{}, cannotAdopt(service, refusal)
	}

	named := newParser(without(service, dormant), Options{}, true)
	named.read(named.applies)
	named.readSpecRanges()
	adoption := candidate.Settle(*parse(candidate.Adoption, dormant, own).NLB, named.lb)
	adoption.Dormant = map[string]string{}
	for _, name := range dormant {
		adoption.Dormant[name] = markOf(service, name)
	}
	if s := parse(adoption); s.Refused != nil {
		return nlb.Adoption{}, cannotAdopt(service, &s.Refused.Refusal)
	}
	return adoption, nil
}

func cannotAdopt(service *v1.Service, cause error) error {
	return report.Refuse(keys.NotAdoptable, "%s", strings.TrimPrefix(cause.Error(), "Service "+nameOf(service)+": "))
}

// settingsOf returns what the Service says of its NLB: first what may be dormant, in the order in which
// it is read, and then the agent's own annotations, which no peer has ever been asked to follow.
func settingsOf(service *v1.Service) (theirs, own []string) {
	for _, name := range []string{rangesField, affinityField} {
		if _, set := settingOf(service, name); set {
			theirs = append(theirs, name)
		}
	}
	for _, row := range table {
		for _, key := range slices.Sorted(maps.Keys(service.Annotations)) {
			_, matches := row.matches(key)
			switch {
			// Without its certificate a TLS listener cannot be described at all.
			case !matches, row.Scope != Provisioned && row.Scope != AnyGroup, key == aws+"ssl-cert":
			case strings.HasPrefix(key, keys.Prefix), key == aws+"type":
				own = append(own, key)
			default:
				theirs = append(theirs, key)
			}
		}
	}
	return theirs, own
}

// StatesScheme reports whether the Service, or a default, says whom a new NLB is to face.
func StatesScheme(service *v1.Service, options Options) bool {
	return slices.ContainsFunc(awsKeys("scheme", "internal"), func(key string) bool {
		return cmp.Or(tidy(service.Annotations[key]), options.DefaultAnnotations[key]) != ""
	})
}

// Awake returns the adoption without the dormant settings that have been edited since, so that they apply from now on.
func Awake(service *v1.Service, adoption nlb.Adoption) nlb.Adoption {
	adoption.Dormant = maps.Clone(adoption.Dormant)
	maps.DeleteFunc(adoption.Dormant, func(name, mark string) bool { return markOf(service, name) != mark })
	return adoption
}
