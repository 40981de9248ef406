package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

var (
	// perService are the annotations whose value no two Services can share.
	perService = append(awsKeys("name", "eip-allocations", "private-ipv4-addresses", "ipv6-addresses", "source-nat-ipv6-prefixes"),
		keys.SharedLoadBalancer, keys.SharedWith, keys.HandOverPorts)

	// remark finds the lines of a pasted file that hold no setting.
	remark = regexp.MustCompile(`(?m)^[\s\pC]*(#.*|---\s*)$`)
	// spacedKey finds a key that only a space or a semicolon separates from the value before it.
	spacedKey = regexp.MustCompile(`[\s;]+(service\.beta\.kubernetes\.io/|dualstack-agent\.io/)`)
	// assignment splits "key=value", and "key: value" as it is copied from a manifest.
	assignment     = regexp.MustCompile(`^([^=:]*)[=:]?(.*)$`)
	listenerSuffix = regexp.MustCompile(`^(?i:TCP|UDP|TLS|TCP_UDP)-\d+$`)
)

// AddDefaultTags returns have with the tags in text, which is one value of --default-tags.
func AddDefaultTags(have map[string]string, text string) (map[string]string, error) {
	text = remark.ReplaceAllString(text, "")
	// An annotation may have a bare key. Here that is more likely "key: value", or a value with a comma.
	if _, err := pairs(items(tidy(text)), func(key, value string) (string, string, error) { return key, value, nil }); err != nil {
		return nil, err
	}
	return tags(JoinPairs(have) + "," + tidy(text))
}

// AddDefaultAnnotations returns have with the annotations in text, which is one value of --default-annotations.
func AddDefaultAnnotations(have map[string]string, text string) (map[string]string, error) {
	text = remark.ReplaceAllString(text, "")
	all, err := pairs(append(splitAnnotations(JoinPairs(have)), splitAnnotations(text)...), func(key, value string) (string, string, error) {
		return key, value, checkDefault(key, value)
	})
	if err != nil {
		return nil, err
	}
	return all, tryDefaults(all)
}

// JoinPairs returns "key=value,…", sorted, as flags and annotations take it.
func JoinPairs(values map[string]string) string {
	var list []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		list = append(list, key+"="+values[key])
	}
	return strings.Join(list, ",")
}

// splitAnnotations returns "key=value" for each annotation in text, with its key in full. A value may
// be a list itself, so a comma or a line break ends it only where another annotation's key follows.
func splitAnnotations(text string) []string {
	var list []string
	for _, item := range items(spacedKey.ReplaceAllString(tidy(text), ",$1")) {
		sides := assignment.FindStringSubmatch(item)
		typed, last := tidy(sides[1]), len(list)-1
		key, known := fullKey(typed)
		starts := known || resembles(typed, keys.Prefix) || resembles(typed, "service.beta.kubernetes.io/")
		if last >= 0 && strings.HasPrefix(list[last], aws+"target-node-labels=") {
			starts = known && key == typed // A label may be called "name", or have the agent's prefix.
		}
		if starts || last < 0 {
			list = append(list, key+"="+sides[2])
		} else {
			list[last] += "," + item
		}
	}
	return list
}

// fullKey also takes a key without its prefix. It returns one that it does not know as it is.
func fullKey(typed string) (key string, known bool) {
	for _, prefix := range []string{"", aws, "service.beta.kubernetes.io/", "service.beta.kubernetes.io/load-balancer-", keys.Prefix} {
		if _, known := lookup(prefix + typed); known {
			return prefix + typed, true
		}
	}
	return typed, false
}

// checkDefault refuses what cannot be a default, and the ports in it that no Service could have.
func checkDefault(key, value string) error {
	row, known := lookup(key)
	suffix, _ := row.matches(key)
	switch {
	case !known:
		near, _ := nearest(key)
		return fmt.Errorf("that annotation is not known; did you mean %s?", near.spelling(key))
	case row.Scope == Unsupported:
		return errors.New("that annotation is not supported; remove it. " + row.Doc)
	case row.Scope == AnyService, row.Scope == Written, key == aws+"type":
		return errors.New("only how an NLB or an accelerator is set up can be a default; put that annotation on the Services")
	case slices.Contains(perService, key):
		return errors.New("names and addresses cannot be defaults, since no two NLBs can share them; put that annotation on the Services")
	case key == aws+"additional-resource-tags":
		return errors.New("give those tags in " + tagsFlag)
	case len(items(value)) == 0:
		return errors.New("it has no value: write key=value")
	case row.Key == aws+"listener-attributes" && !listenerSuffix.MatchString(suffix):
		return errors.New("end the key with a listener, such as .TCP-443")
	}
	for _, ref := range portsIn(key, value) {
		isName := len(validation.IsDNS1123Label(strings.ToLower(ref))) == 0 && strings.Trim(ref, "0123456789") != ""
		if _, err := number(ref, 1, 65535); err != nil && !isName {
			return fmt.Errorf("%s is not a port: use a number from 1 to 65535, or a port's name", quote(ref))
		}
	}
	return nil
}

// portsIn returns the names and numbers of the Service's ports that an annotation refers to.
func portsIn(key, value string) []string {
	row, _ := lookup(key)
	switch suffix, _ := row.matches(key); {
	case row.Key == aws+"listener-attributes":
		return []string{suffix[strings.LastIndex(suffix, "-")+1:]}
	case row.Suffix != "":
		return []string{suffix}
	case slices.Contains(listPorts, key), key == aws+"healthcheck-port" && normalize(value) != "trafficport":
		return slices.DeleteFunc(words(value), func(ref string) bool { return ref == "*" })
	}
	return nil
}

// tryDefaults reads the annotations on a Service that has every port which they refer to, so that a bad
// value stops the agent at its start and not each Service later.
func tryDefaults(defaults map[string]string) error {
	service := &v1.Service{Spec: v1.ServiceSpec{Type: v1.ServiceTypeLoadBalancer, IPFamilies: []v1.IPFamily{v1.IPv4Protocol, v1.IPv6Protocol}}}
	service.Annotations = map[string]string{keys.Accelerator: "true"}
	refs := []string{"443"}
	for key, value := range defaults {
		refs = append(refs, portsIn(key, value)...)
		if listener, ok := strings.CutPrefix(key, aws+"listener-attributes."); ok {
			key = aws + "listener-attributes.TCP" + listener[strings.LastIndex(listener, "-"):]
		}
		service.Annotations[key] = value
	}
	delete(service.Annotations, aws+"ssl-ports") // It is refused without a certificate, which each Service may bring.
	for i, ref := range slices.Compact(slices.Sorted(slices.Values(refs))) {
		port, _ := strconv.ParseUint(ref, 10, 16)
		service.Spec.Ports = append(service.Spec.Ports, v1.ServicePort{Name: ref, Port: int32(cmp.Or(int(port), 1<<16+i)), NodePort: int32(30000 + i)})
	}
	p := newParser(service, Options{}, true)
	p.read(p.applies)
	p.completeLoadBalancer()
	for i := range p.lb.Ports {
		p.lb.Ports[i].TLS = false // What TLS rules out is left off such a port.
	}
	if refused := p.refusal(); refused != nil {
		return errors.New(strings.TrimPrefix(refused.Message, "Service "+p.name()+": "))
	}
	return nil
}
