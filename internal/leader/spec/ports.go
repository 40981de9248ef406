package spec

import (
	"fmt"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// findPorts returns the indexes of the ports that a name or a number means. A
// number means two if the Service has it for both TCP and UDP.
func (p *parser) findPorts(ref string) ([]int, error) {
	var found []int
	for i, port := range p.ports {
		if port.Name != "" && strings.EqualFold(ref, port.Name) || ref == strconv.Itoa(int(port.Port)) {
			found = append(found, i)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("the Service has no such port as %s: use %s", quote(ref), p.portChoices())
	}
	return found, nil
}

// findAllPorts is findPorts for a list, in which "*" means every port.
func (p *parser) findAllPorts(list string) ([]int, error) {
	var all []int
	for _, ref := range words(list) {
		if ref == "*" {
			return p.everyPort(), nil
		}
		found, err := p.findPorts(ref)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func (p *parser) everyPort() []int {
	all := make([]int, len(p.ports))
	for i := range all {
		all[i] = i
	}
	return all
}

func (p *parser) portChoices() string {
	if len(p.ports) == 0 {
		return "a port that you add to spec.ports"
	}
	names := make([]string, len(p.ports))
	for i, port := range p.ports {
		names[i] = describePort(port)
	}
	return alternatives(names)
}

func describePort(port v1.ServicePort) string {
	if port.Name == "" {
		return strconv.Itoa(int(port.Port))
	}
	return fmt.Sprintf("%s (%d)", port.Name, port.Port)
}

// oneListener reports whether two ports can share a listener and a target group.
func oneListener(a, b v1.ServicePort) bool {
	return a.Port == b.Port && a.NodePort == b.NodePort
}
