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

	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

var groupARN = regexp.MustCompile(`^arn:[a-z-]+:elasticloadbalancing:[a-z0-9-]+:\d{12}:targetgroup/[A-Za-z0-9-]{1,32}/[0-9a-z]+$`)

func isAuto(value string) bool { return fold(value) == "auto" }

func (d *draft) readBindings(value string) error {
	if isAuto(value) {
		d.auto = true
		return nil
	}
	bound := map[string]v1.ServicePort{}
	for _, item := range settings(value) {
		port, group, err := d.readBinding(item)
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
		d.groups = append(d.groups, GroupRef{Port: lbsync.PortOf(port), NodePort: port.NodePort, Group: group})
	}
	return nil
}

// readBinding reads "port=group" or "group".
func (d *draft) readBinding(item string) (port v1.ServicePort, group string, err error) {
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

	candidates := d.everyPort()
	if named {
		if candidates, err = d.findPorts(tidy(ref)); err != nil {
			return port, "", err
		}
	}
	if len(candidates) == 0 {
		return port, "", errors.New("the Service has no port: add one to spec.ports")
	}
	port = d.ports[candidates[0]]
	if slices.ContainsFunc(candidates, func(i int) bool { return !oneListener(port, d.ports[i]) }) {
		return port, "", fmt.Errorf("that could mean %d ports, so name one, as in %s=%s", len(candidates), port.Name, group)
	}
	if port.NodePort == 0 {
		return port, "", fmt.Errorf("port %s has no node port: make the Service a NodePort, or a LoadBalancer with allocateLoadBalancerNodePorts on", describePort(port))
	}
	return port, group, nil
}

func (d *draft) readTargetNodes(value string) error {
	which, err := oneOf(value, "all", "endpoints")
	d.policy.EndpointsOnly = which == "endpoints"
	return err
}

func (d *draft) readNodeLabels(value string) error {
	selector, err := labels.Parse(strings.Join(items(value), ","))
	if err != nil {
		return errors.New("that is not a label selector: write key=value or key, separated by commas")
	}
	// Such a selector matches no Node, and would empty the groups.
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
	d.policy.NodeLabels = selector
	return nil
}

func (d *draft) readGroupAttributes(value string) error {
	values, err := pairs(settings(value), attributes.Check)
	if err != nil {
		return err
	}
	for _, explicit := range d.explicit {
		maps.Copy(explicit, values)
	}
	return d.setGeneral(d.everyPort(), values)
}

func (d *draft) readProxyProtocol(value string) error {
	on, err := boolean(value)
	if single(value) == "*" {
		on = true
	} else if err != nil {
		return errors.New(`use "*", true or false; for some ports only, use ` + aws + "proxy-protocol-per-target-group")
	}
	return d.setGeneral(d.everyPort(), map[string]string{attributes.ProxyProtocol: strconv.FormatBool(on)})
}

func (d *draft) readProxyProtocolPorts(value string) error {
	ports, err := d.findAllPorts(value)
	if err != nil {
		return err
	}
	for _, i := range ports {
		d.general[i][attributes.ProxyProtocol] = "true"
	}
	return nil
}

func (d *draft) setGeneral(ports []int, values map[string]string) error {
	for _, i := range ports {
		if err := merge(d.general[i], values); err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) readPortAttributes(value string) error {
	ports, err := d.findPorts(d.suffix)
	if err != nil {
		return err
	}
	values, err := pairs(settings(value), attributes.Check)
	if err != nil {
		return err
	}
	for _, i := range ports {
		if err := merge(d.perPort[i], values); err != nil {
			return err
		}
	}
	return nil
}

// merge adds values to what other annotations of the same rank have set.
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
func (d *draft) groupAttributes(port int) map[string]string {
	return overlay(d.general[port], d.perPort[port])
}

// overlay returns the entries of base and over, of which those of over win, or nil if there are none.
func overlay(base, over map[string]string) map[string]string {
	if len(base)+len(over) == 0 {
		return nil
	}
	values := maps.Clone(base)
	maps.Copy(values, over)
	return values
}
