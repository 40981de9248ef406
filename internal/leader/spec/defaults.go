package spec

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
)

// The flags that a [Default] comes from.
const (
	tagsFlag        = "--default-tags"
	annotationsFlag = "--default-annotations"
)

// Default is a value that a Service has from a flag, because it has none of its own.
type Default struct {
	Flag string `json:"flag"`
	// Setting is the key of a tag, an annotation or an attribute.
	Setting string `json:"setting"`
	Value   string `json:"value"`
}

// WithoutDefaults returns the options under which [Parse] gives only a Service's own values.
func (o Options) WithoutDefaults() Options {
	o.DefaultTags, o.DefaultAnnotations = nil, nil
	return o
}

var (
	// setAttributes are the annotations that set attributes. Their defaults yield one attribute at a
	// time, whichever annotation the Service names it in.
	setAttributes = awsKeys("attributes", "cross-zone-load-balancing-enabled", "access-log-enabled", "access-log-s3-bucket-name",
		"access-log-s3-bucket-prefix", "target-group-attributes", "proxy-protocol", "proxy-protocol-per-target-group", "listener-attributes")
	// admitClients are the annotations that say who may connect. To add a default one to a Service's own would widen its access.
	admitClients = append(awsKeys("security-group-prefix-lists", "security-groups"), v1.AnnotationLoadBalancerSourceRangesKey)
	// rivals are sets of annotations that decide one thing. A Service that has any of a set gets no default from it.
	rivals = [][]string{
		admitClients, awsKeys("scheme", "internal"), awsKeys("proxy-protocol", "proxy-protocol-per-target-group"),
		{aws + "nlb-target-type", keys.TargetType},
	}
	listPorts = awsKeys("ssl-ports", "proxy-protocol-per-target-group")
	needTLS   = awsKeys("ssl-ports", "ssl-negotiation-policy", "alpn-policy", "backend-protocol")
)

func awsKeys(names ...string) []string {
	for i := range names {
		names[i] = aws + names[i]
	}
	return names
}

// readWithDefaults reads the annotations that apply to the Service, and the defaults for what it leaves unsaid.
func (p *parser) readWithDefaults() {
	whole, byAttribute := p.chooseDefaults()
	own := p.service
	p.service = withAnnotations(own, overlay(own.Annotations, whole))
	p.read(p.applies)
	p.service = own
	p.noteDefaults(annotationsFlag, whole)

	// The scheme is not a setting that follows its default, so it takes the way of --default-scheme.
	if whole[aws+"scheme"]+whole[aws+"internal"] != "" {
		p.options.DefaultScheme, p.lb.Scheme = p.lb.Scheme, ""
	}
	if len(byAttribute) > 0 {
		p.addDefaultAttributes(byAttribute)
	}
	if p.claim.Provisions || p.claim.Accelerates {
		p.lb.Tags = p.fill(tagsFlag, p.lb.Tags, p.options.DefaultTags)
	}
}

// chooseDefaults returns the default annotations that bear on the Service: those that it gets as
// they are, and those of [setAttributes]. Bound groups get none, since they are not the agent's.
func (p *parser) chooseDefaults() (whole, byAttribute map[string]string) {
	whole, byAttribute = map[string]string{}, map[string]string{}
	for key, value := range p.options.DefaultAnnotations {
		row, _ := lookup(key)
		if slices.Contains(listPorts, key) {
			value = strings.Join(slices.DeleteFunc(words(value), p.lacksPort), ",")
		}
		switch {
		case value == "", p.namesRivalOf(key):
		case !p.applies(row), !p.claim.Provisions && row.Scope != Accelerated:
		case slices.Contains(setAttributes, row.Key):
			byAttribute[key] = value
		case !p.names(key):
			whole[key] = value
		}
	}
	// A default certificate is for the ports in ssl-ports, of which the Service may have none.
	_, narrowed := p.options.DefaultAnnotations[aws+"ssl-ports"]
	if !p.names(aws+"ssl-ports") && (narrowed && whole[aws+"ssl-ports"] == "" || p.lacksPort("*")) {
		delete(whole, aws+"ssl-cert")
	}
	if !p.names(aws+"ssl-cert") && whole[aws+"ssl-cert"] == "" {
		maps.DeleteFunc(whole, func(key, _ string) bool { return slices.Contains(needTLS, key) })
	}
	return whole, byAttribute
}

// names reports whether the Service gives an annotation a value. An empty one counts only where it is
// refused, so that a template's failure is not papered over with a default.
func (p *parser) names(key string) bool {
	row, _ := lookup(key)
	return len(items(tidy(p.service.Annotations[key]))) > 0 || p.has(key) && (row.Guard || strings.HasPrefix(key, keys.Prefix))
}

func (p *parser) namesRivalOf(key string) bool {
	if slices.Contains(admitClients, key) && len(p.service.Spec.LoadBalancerSourceRanges) > 0 {
		return true
	}
	return slices.ContainsFunc(rivals, func(set []string) bool { return slices.Contains(set, key) && slices.ContainsFunc(set, p.names) })
}

// lacksPort reports whether ref means no TCP port of the Service.
func (p *parser) lacksPort(ref string) bool {
	found, _ := p.findAllPorts(ref)
	return !slices.ContainsFunc(found, func(i int) bool { return p.ports[i].Protocol == v1.ProtocolTCP })
}

// addDefaultAttributes reads the annotations as if the Service had no others, and takes from that
// the attributes which the Service neither names nor rules out.
func (p *parser) addDefaultAttributes(annotations map[string]string) {
	d := newParser(withAnnotations(p.service, annotations), Options{}, true)
	for i, port := range p.lb.Ports {
		d.lb.Ports[i].TLS = port.TLS
	}
	d.read(d.applies) // The values were checked with the flag, so this can fail only for a port that the Service lacks.

	p.lb.Attributes = p.fill(annotationsFlag, p.lb.Attributes, d.lb.Attributes)
	for i := range p.lb.Ports {
		port, group := &p.lb.Ports[i], d.groupAttributes(i)
		if port.TLS || p.service.Spec.SessionAffinity == v1.ServiceAffinityClientIP {
			delete(group, attributes.StickinessEnabled)
		}
		if strings.Contains(p.listenerOf(*port), string(nlb.UDP)) || p.service.Spec.SessionAffinity == v1.ServiceAffinityClientIP {
			delete(group, attributes.PreserveClientIP)
		}
		// TCP and UDP on one number share a group, so what is named for either counts for both.
		for j, twin := range p.ports {
			if twin.Port == port.Number && j != i {
				maps.DeleteFunc(group, func(key, _ string) bool { return p.attributes[j].own[key] != "" })
			}
		}
		p.attributes[i].shared = p.fill(annotationsFlag, p.groupAttributes(i), group)
		if !port.TLS {
			port.ListenerAttributes = p.fill(annotationsFlag, port.ListenerAttributes, d.lb.Ports[i].ListenerAttributes)
		}
	}
}

// fill returns own with the defaults for the keys that it lacks.
func (p *parser) fill(flag string, own, defaults map[string]string) map[string]string {
	lacking := maps.Clone(defaults)
	maps.DeleteFunc(lacking, func(key, _ string) bool { _, named := own[key]; return named })
	if len(lacking) == 0 {
		return own
	}
	p.noteDefaults(flag, lacking)
	return overlay(lacking, own)
}

func (p *parser) noteDefaults(flag string, values map[string]string) {
	for key, value := range values {
		p.defaults = append(p.defaults, Default{Flag: flag, Setting: key, Value: value})
	}
	slices.SortFunc(p.defaults, func(a, b Default) int {
		return cmp.Or(cmp.Compare(a.Flag, b.Flag), cmp.Compare(a.Setting, b.Setting), cmp.Compare(a.Value, b.Value))
	})
	p.defaults = slices.Compact(p.defaults)
}

// blameDefaults adds to a refusal which of the settings that it names are not the Service's own.
func (p *parser) blameDefaults(message string) string {
	var notes []string
	for _, d := range p.defaults {
		switch {
		case d.Flag == tagsFlag && strings.Contains(message, aws+"additional-resource-tags has"):
			notes = append(notes, "those of "+tagsFlag+" count too")
		case d.Flag == annotationsFlag && strings.Contains(message, d.Setting):
			notes = append(notes, d.Setting+" comes from "+annotationsFlag+", and a value on the Service would win")
		}
	}
	if len(notes) == 0 {
		return message
	}
	return message + " (" + strings.Join(slices.Compact(notes), "; ") + ")"
}

func withAnnotations(service *v1.Service, annotations map[string]string) *v1.Service {
	shallow := *service
	shallow.Annotations = annotations
	return &shallow
}
