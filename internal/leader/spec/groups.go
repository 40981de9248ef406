package spec

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

var groupARN = regexp.MustCompile(`^arn:[a-z-]+:elasticloadbalancing:[a-z0-9-]+:\d{12}:targetgroup/[A-Za-z0-9-]{1,32}/[0-9a-z]+$`)

func isAuto(value string) bool { return normalize(value) == "auto" }

func (p *parser) readBindings(value string) error {
	if isAuto(value) {
		p.auto = true
		return nil
	}
	bound := map[string]v1.ServicePort{}
	for _, item := range assignments(value) {
		port, group, err := p.readBinding(item)
		if err != nil {
			return fmt.Errorf("%s: %w", quote(item), err)
		}
		// A name is unique in an account and region, so it stands for the ARN too.
		name := strings.ToLower(lbsync.Group{ARN: group}.Name())
		if other, taken := bound[name]; taken {
			if oneListener(port, other) {
				continue
			}
			return fmt.Errorf("%s is one group for two ports, %s and %s: give each port a group of its own", quote(name), describePort(other), describePort(port))
		}
		bound[name] = port
		p.groups = append(p.groups, GroupRef{Port: lbsync.PortOf(port), NodePort: port.NodePort, Group: group})
	}
	return nil
}

// readBinding reads "port=group" or "group".
func (p *parser) readBinding(item string) (port v1.ServicePort, group string, err error) {
	ref, group, named := strings.Cut(item, "=")
	if group = tidy(group); !named {
		group = item
	}
	switch {
	case !named && isAuto(group):
		return port, "", errors.New("auto cannot be mixed with other groups: use it alone, or name every group")
	case strings.HasPrefix(strings.ToLower(group), "arn:") && !groupARN.MatchString(group):
		return port, "", errors.New("that is not a target group's ARN: use one of the form arn:aws:elasticloadbalancing:<region>:<account>:targetgroup/<name>/<id>")
	case !groupARN.MatchString(group) && !elbName.MatchString(group):
		return port, "", errors.New("that is not a target group: write <port>=<ARN or name>, where a name has up to 32 letters, digits and inner hyphens")
	}

	candidates := p.everyPort()
	if named {
		if candidates, err = p.findPorts(tidy(ref)); err != nil {
			return port, "", err
		}
	}
	if len(candidates) == 0 {
		return port, "", errors.New("the Service has no port: add one to spec.ports")
	}
	port = p.ports[candidates[0]]
	if slices.ContainsFunc(candidates, func(i int) bool { return !oneListener(port, p.ports[i]) }) {
		return port, "", fmt.Errorf("that could mean %d ports, so name one, as in %s=%s", len(candidates), port.Name, group)
	}
	if port.NodePort == 0 && p.bindsNodes() {
		return port, "", fmt.Errorf("port %s has no node port: make the Service a NodePort, or a LoadBalancer with allocateLoadBalancerNodePorts on, or set %s to %s", describePort(port), keys.TargetType, lbsync.PodIPs)
	}
	return port, group, nil
}

func (p *parser) readTargetNodes(value string) error {
	which, err := oneOf(value, "all", "endpoints")
	p.policy.EndpointsOnly = which == "endpoints"
	return err
}

func (p *parser) readNodeLabels(value string) error {
	selector, err := labels.Parse(strings.Join(items(value), ","))
	if err != nil {
		return errors.New("that is not a label selector: write key=value or key, separated by commas")
	}
	// A selector such as a=1,a=2 matches no Node, and would empty the target groups.
	required := map[string]string{}
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		if r.Operator() != selection.Equals && r.Operator() != selection.DoubleEquals {
			continue
		}
		value := r.ValuesUnsorted()[0]
		if other, given := required[r.Key()]; given && other != value {
			return fmt.Errorf(`no Node has two values of %s: for either one, write "%[1]s in (%s,%s)"`, r.Key(), other, value)
		}
		required[r.Key()] = value
	}
	p.policy.NodeLabels = selector
	return nil
}

func (p *parser) readGroupAttributes(value string) error {
	values, err := pairs(assignments(value), attributes.Check)
	if err != nil {
		return err
	}
	for i := range p.attributes {
		p.attributes[i].explicit = values
	}
	return p.setOnEveryPort(values)
}

func (p *parser) readProxyProtocol(value string) error {
	on, err := boolean(value)
	if single(value) == "*" {
		on = true
	} else if err != nil {
		return errors.New(`use "*", true or false; for some ports only, use ` + aws + "proxy-protocol-per-target-group")
	}
	return p.setOnEveryPort(map[string]string{attributes.ProxyProtocol: strconv.FormatBool(on)})
}

func (p *parser) readProxyProtocolPorts(value string) error {
	ports, err := p.findAllPorts(value)
	for _, i := range ports {
		p.attributes[i].shared[attributes.ProxyProtocol] = "true"
	}
	return err
}

func (p *parser) setOnEveryPort(values map[string]string) error {
	for _, port := range p.attributes {
		if err := merge(port.shared, values); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) readPortAttributes(value string) error {
	ports, err := p.findPorts(p.suffix)
	if err != nil {
		return err
	}
	values, err := pairs(assignments(value), attributes.Check)
	if err != nil {
		return err
	}
	for _, i := range ports {
		if err := merge(p.attributes[i].own, values); err != nil {
			return err
		}
	}
	return nil
}

// merge adds values to those that other annotations have set, and refuses any that disagree.
func merge(into, values map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if other, set := into[key]; set && other != values[key] {
			return fmt.Errorf("another annotation sets %s to %s: keep one of the two", quote(key), quote(other))
		}
		into[key] = values[key]
	}
	return nil
}

// groupAttributes returns the attributes that are named for a port's groups, or nil.
func (p *parser) groupAttributes(port int) map[string]string {
	return overlay(p.attributes[port].shared, p.attributes[port].own)
}

// overlay returns the entries of base and over, of which those of over win, or nil if there are none.
func overlay(base, over map[string]string) map[string]string {
	if len(base)+len(over) == 0 {
		return nil
	}
	values := map[string]string{}
	maps.Copy(values, base)
	maps.Copy(values, over)
	return values
}
