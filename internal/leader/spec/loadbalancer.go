package spec

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
)

var certificateARN = regexp.MustCompile(`^arn:[a-z-]+:(acm:[a-z0-9-]+:\d{12}:certificate|iam::\d{12}:server-certificate)/[\w+=.@/-]+$`)

func (p *parser) readInternal(value string) error {
	internal, err := boolean(value)
	switch {
	case internal, single(value) == "0.0.0.0/0": // the old spelling of true
		p.lb.Scheme = nlb.Internal
	case err == nil:
		p.lb.Scheme = nlb.InternetFacing
	default:
		return err
	}
	return nil
}

func (p *parser) readScheme(value string) error {
	scheme, err := oneOf(value, nlb.Internal, nlb.InternetFacing)
	if err != nil {
		return err
	}
	if p.lb.Scheme == nlb.Internal && p.has(aws+"internal") && scheme == nlb.InternetFacing {
		p.warn(ReasonIgnored, "annotation %sinternal is ignored, because %sscheme wins over it: the NLB is internet-facing; remove one of the two", aws, aws)
	}
	p.lb.Scheme = scheme
	return nil
}

func (p *parser) readSourceNATPrefixes(value string) (err error) {
	list := words(value)
	if !slices.ContainsFunc(list, func(s string) bool { return normalize(s) != "autoassigned" }) {
		return nil
	}
	p.lb.SourceNATPrefixes, err = each(list, func(s string) (netip.Prefix, error) {
		if prefix, err := cidr(s); err == nil && prefix.Bits() == 80 {
			return prefix, nil
		}
		return netip.Prefix{}, errors.New("use an IPv6 /80 in each subnet, or auto_assigned for all of them")
	})
	return err
}

func (p *parser) readAttributes(value string) error {
	values, err := pairs(assignments(value), elbAttribute)
	if err != nil {
		return err
	}
	return merge(p.lb.Attributes, values)
}

// attribute returns the reader of an annotation that stands for one of the load balancer's attributes.
func attribute(key string) func(*parser, string) error {
	return func(p *parser, value string) error {
		_, value, err := elbAttribute(key, single(value))
		if err != nil {
			return err
		}
		return merge(p.lb.Attributes, map[string]string{key: value})
	}
}

// readCertificates turns TLS on for every TCP port, which readTLSPorts narrows.
func (p *parser) readCertificates(value string) (err error) {
	p.lb.TLS.Certificates, err = each(words(value), func(arn string) (string, error) {
		if !certificateARN.MatchString(arn) {
			return "", errors.New("use a certificate's ARN, such as arn:aws:acm:<region>:<account>:certificate/<id>")
		}
		return arn, nil
	})
	if err != nil {
		return err
	}
	return p.terminateTLS(p.everyPort())
}

func (p *parser) readTLSPorts(value string) error {
	ports, err := p.findAllPorts(value)
	if err != nil {
		return err
	}
	if _, named := p.service.Annotations[aws+"ssl-cert"]; !named {
		return fmt.Errorf("without a certificate those ports would not be encrypted: add %sssl-cert, or remove this annotation if the pods terminate TLS", aws)
	}
	return p.terminateTLS(ports)
}

func (p *parser) terminateTLS(ports []int) error {
	for i := range p.lb.Ports {
		p.lb.Ports[i].TLS = p.ports[i].Protocol == v1.ProtocolTCP && slices.Contains(ports, i)
	}
	if !p.lb.TerminatesTLS() {
		return errors.New("an NLB terminates TLS only on TCP ports, and this covers none: name a TCP port, or remove the annotation")
	}
	return nil
}

func (p *parser) readListenerAttributes(value string) error {
	values, err := pairs(assignments(value), elbAttribute)
	if err != nil {
		return err
	}
	var listeners []string
	found := false
	for i := range p.lb.Ports {
		port := &p.lb.Ports[i]
		listener := p.listenerOf(*port)
		listeners = append(listeners, listener)
		// The AWS Load Balancer Controller expects the Service's protocol in the key (TCP-443),
		// while people often write the listener's (TLS-443). Both are accepted.
		if !strings.EqualFold(p.suffix, listener) && !strings.EqualFold(p.suffix, fmt.Sprintf("%s-%d", port.Protocol, port.Number)) {
			continue
		}
		found = true
		if port.ListenerAttributes == nil {
			port.ListenerAttributes = map[string]string{}
		}
		if err := merge(port.ListenerAttributes, values); err != nil {
			return err
		}
	}
	if !found {
		return fmt.Errorf("there is no listener %s: end the key with %s", quote(p.suffix), alternatives(slices.Compact(listeners)))
	}
	return nil
}

// listenerOf names a port's listener, as "TLS-443".
func (p *parser) listenerOf(port nlb.Port) string {
	protocol := port.Protocol
	switch {
	case port.TLS:
		protocol = nlb.TLS
	case slices.ContainsFunc(p.lb.Ports, func(o nlb.Port) bool { return o.Number == port.Number && o.Protocol != port.Protocol }):
		protocol = nlb.TCPUDP
	}
	return fmt.Sprintf("%s-%d", protocol, port.Number)
}

func (p *parser) readTCPUDP(value string) error {
	on, err := boolean(value)
	if err == nil && !on {
		p.warn(ReasonIgnored, "annotation %senable-tcp-udp-listener is ignored: TCP and UDP on one port always share a listener; remove it", aws)
	}
	return err
}

func (p *parser) readHealthCheckPort(value string) error {
	if normalize(value) == normalize(nlb.TrafficPort) {
		p.lb.HealthCheck.Port = nlb.TrafficPort
		return nil
	}
	port, err := number(value, 1, 65535)
	if err != nil && p.podTargets() {
		p.lb.HealthCheck.Port, err = p.podCheckPort(single(value))
		return err
	} else if err != nil {
		named, err := p.findPorts(single(value))
		if err != nil || p.ports[named[0]].NodePort == 0 {
			return errors.New("use a port number on the node, traffic-port, or the name of a Service port that has a node port")
		}
		port = p.ports[named[0]].NodePort
	}
	p.lb.HealthCheck.Port = strconv.Itoa(int(port))
	return nil
}
