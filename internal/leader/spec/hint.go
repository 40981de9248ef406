package spec

import (
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
)

const (
	// albPrefix starts an Ingress's annotations, which people copy to Services.
	albPrefix = "alb.ingress.kubernetes.io/"
	// maxTypoDistance is the greatest edit distance at which a key is surely meant as another.
	maxTypoDistance = 2
	// maxHints bounds the Events that one Service's keys can cause.
	maxHints = 20
)

// albNames maps the names of Ingress annotations to the Service annotations that mean the same.
var albNames = map[string]string{"certificate-arn": "ssl-cert", "inbound-cidrs": "source-ranges", "ssl-policy": "ssl-negotiation-policy", "tags": "additional-resource-tags"}

// checkKeys tells the user of every key that seems meant for the agent and has no effect.
func (p *parser) checkKeys() {
	for _, key := range slices.Sorted(maps.Keys(p.service.Annotations)) {
		row, known := lookup(key)
		switch {
		case known:
			p.checkKnown(row, key)
		case len(p.warnings) >= maxHints && len(p.problems) > 0:
		case resembles(key, keys.Prefix), p.hasGroups() && resembles(key, "service.beta.kubernetes.io/"):
			p.checkUnknown(key)
		case p.claim.Provisions && strings.HasPrefix(key, albPrefix):
			if near, distance := nearest(key); distance == 0 && !p.has(near.Key) {
				p.warn(ReasonUnknown, "annotation %s is for ALBs, and has no effect on the NLB; did you mean %s?", key, near.spelling(key))
			}
		}
	}
}

func (p *parser) has(key string) bool {
	_, has := p.service.Annotations[key]
	return has
}

// hasGroups reports whether the agent keeps any target group of the Service. If it does not, the
// service.beta.kubernetes.io annotations are meant for another controller.
func (p *parser) hasGroups() bool { return p.claim.Provisions || p.claim.Binds }

// hasOthersLoadBalancer reports whether another controller may act on the annotations that the agent does not.
func (p *parser) hasOthersLoadBalancer() bool {
	return p.service.Spec.Type == v1.ServiceTypeLoadBalancer && !p.claim.OwnsStatus
}

func (p *parser) checkKnown(row Annotation, key string) {
	if row.Scope == AnyService || row.Scope == Written || p.applies(row) {
		return
	}
	if !strings.HasPrefix(key, keys.Prefix) && (!p.hasGroups() || p.hasOthersLoadBalancer()) {
		return
	}
	switch {
	case row.Scope == Unsupported:
		p.warn(ReasonUnsupported, "annotation %s is not supported, and is ignored; remove it. %s", key, row.Doc)
	case row.Scope == Accelerated:
		// If the accelerator annotation is "false", the user has only turned it off for now.
		if !p.has(keys.Accelerator) {
			p.warn(ReasonIgnored, `annotation %s is ignored, because there is no accelerator; set %s to "true", or remove it`, key, keys.Accelerator)
		}
	case p.claim.Binds:
		p.warn(ReasonIgnored, "annotation %s is ignored, because %s binds groups whose load balancer the agent does not configure; set that where the load balancer is defined, and remove the annotation", key, keys.TargetGroups)
	default:
		p.warn(ReasonIgnored, "annotation %s is ignored, because the agent has no target group of this Service; bind one with %s, or create the Service with loadBalancerClass %s", key, keys.TargetGroups, keys.LoadBalancerClass)
	}
}

func (p *parser) checkUnknown(key string) {
	near, distance := nearest(key)
	// Charts carry other clouds' keys under service.beta.kubernetes.io too.
	if !resembles(key, keys.Prefix) && !strings.HasPrefix(strings.ToLower(key), aws) && distance > maxTypoDistance {
		return
	}
	// A key that is new to the agent may be well known to the load balancer's controller.
	if p.hasOthersLoadBalancer() && strings.HasPrefix(key, aws) && distance > maxTypoDistance {
		return
	}
	if len(p.warnings) < maxHints {
		p.warn(ReasonUnknown, "annotation %s is not known, and has no effect; did you mean %s?", quote(key), near.spelling(key))
	}
	if distance <= maxTypoDistance && p.claim.Provisions && p.guards(near) && !p.has(near.Key) {
		p.refuse(Provisioned, "annotation %s is not known, and ignoring it could widen access or drop encryption: rename it to %s, or remove it", quote(key), near.Key)
	}
}

// guards reports whether the load balancer would be less safe without a row.
func (p *parser) guards(row Annotation) bool {
	setsScheme := row.Key == aws+"scheme" || row.Key == aws+"internal"
	return row.Guard || setsScheme && p.options.DefaultScheme == nlb.InternetFacing
}

// resembles reports whether a key's domain is that of prefix, or a misspelling of it.
func resembles(key, prefix string) bool {
	domain, _, _ := strings.Cut(strings.ToLower(key), "/")
	prefix = strings.TrimSuffix(prefix, "/")
	return levenshtein.ComputeDistance(domain, prefix) <= maxTypoDistance || domain == strings.Replace(prefix, ".beta", "", 1)
}

// nearest returns the row whose key is most like key, whichever prefix either has.
func nearest(key string) (best Annotation, distance int) {
	name, _, suffixed := strings.Cut(shortName(key), ".")
	if other, renamed := albNames[name]; renamed {
		name = other
	}
	distance = -1
	for _, row := range table {
		if row.Scope == Written {
			continue
		}
		n := levenshtein.ComputeDistance(name, shortName(row.Key))
		if misspelt, _, _ := strings.Cut(afterSlash(key), "."); len(misspelt) > len(name) || len(name) > len("aws-load-balancer") {
			// The typo may be in the prefix that shortName removes, so compare the whole names too.
			n = min(n, levenshtein.ComputeDistance(misspelt, afterSlash(row.Key)))
		}
		if distance < 0 || n < distance || n == distance && suffixed && row.Suffix != "" {
			best, distance = row, n
		}
	}
	return best, distance
}

func afterSlash(key string) string {
	return strings.ToLower(key[strings.LastIndex(key, "/")+1:])
}

func shortName(key string) string {
	return strings.TrimPrefix(strings.TrimPrefix(afterSlash(key), "aws-"), "load-balancer-")
}

// spelling returns the row's key, with the suffix that the misspelt key had.
func (a Annotation) spelling(misspelt string) string {
	if a.Suffix == "" {
		return a.Key
	}
	if _, suffix, ok := strings.Cut(misspelt[strings.LastIndex(misspelt, "/")+1:], "."); ok {
		return a.Key + "." + strings.Trim(quote(suffix), `"`)
	}
	return a.Key + "." + a.Suffix
}
