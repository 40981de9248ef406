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

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
)

var (
	certificateARN = regexp.MustCompile(`^arn:[a-z-]+:(acm:[a-z0-9-]+:\d{12}:certificate|iam::\d{12}:server-certificate)/[\w+=.@/-]+$`)

	errPodTargets = errors.New("that means pod IPs, and the agent targets nodes: use instance targets, or see " + keys.TargetType + " for node addresses")
)

func (d *draft) readType(value string) error {
	if fold(value) == "nlbip" {
		return errPodTargets
	}
	_, err := oneOf(value, "nlb", "external")
	return err
}

func (d *draft) readNLBTargetType(value string) error {
	if fold(value) == "ip" {
		return errPodTargets
	}
	_, err := oneOf(value, "instance")
	return err
}

func (d *draft) readInternal(value string) error {
	internal, err := boolean(value)
	switch {
	case internal, single(value) == "0.0.0.0/0": // the old spelling of true
		d.lb.Scheme = nlb.Internal
	case err == nil:
		d.lb.Scheme = nlb.InternetFacing
	default:
		return err
	}
	return nil
}

func (d *draft) readScheme(value string) error {
	scheme, err := oneOf(value, nlb.Internal, nlb.InternetFacing)
	if err != nil {
		return err
	}
	if d.lb.Scheme == nlb.Internal && scheme == nlb.InternetFacing {
		d.warn(ReasonIgnored, "annotation %sinternal is ignored, because %sscheme wins over it: the NLB is internet-facing; remove one of the two", aws, aws)
	}
	d.lb.Scheme = scheme
	return nil
}

func (d *draft) readSourceNATPrefixes(value string) (err error) {
	list := words(value)
	if !slices.ContainsFunc(list, func(s string) bool { return fold(s) != "autoassigned" }) {
		return nil
	}
	d.lb.SourceNATPrefixes, err = each(list, func(s string) (netip.Prefix, error) {
		if prefix, err := cidr(s); err == nil && prefix.Bits() == 80 {
			return prefix, nil
		}
		return netip.Prefix{}, errors.New("use an IPv6 /80 in each subnet, or auto_assigned for all of them")
	})
	return err
}

func (d *draft) readAttributes(value string) error {
	values, err := pairs(settings(value), elbAttribute)
	if err != nil {
		return err
	}
	return merge(d.lb.Attributes, values)
}

// attribute returns the reader of an annotation that stands for one of the load balancer's attributes.
func attribute(key string) func(*draft, string) error {
	return func(d *draft, value string) error {
		_, value, err := elbAttribute(key, single(value))
		if err != nil {
			return err
		}
		return merge(d.lb.Attributes, map[string]string{key: value})
	}
}

// readCertificates turns TLS on for every TCP port, which readTLSPorts narrows.
func (d *draft) readCertificates(value string) (err error) {
	d.lb.TLS.Certificates, err = each(words(value), func(arn string) (string, error) {
		if !certificateARN.MatchString(arn) {
			return "", errors.New("use a certificate's ARN, such as arn:aws:acm:<region>:<account>:certificate/<id>")
		}
		return arn, nil
	})
	if err != nil {
		return err
	}
	return d.terminateTLS(d.everyPort())
}

func (d *draft) readTLSPorts(value string) error {
	ports, err := d.findAllPorts(value)
	if err != nil {
		return err
	}
	if _, named := d.service.Annotations[aws+"ssl-cert"]; !named {
		return fmt.Errorf("without a certificate those ports would not be encrypted: add %sssl-cert, or remove this annotation if the pods terminate TLS", aws)
	}
	return d.terminateTLS(ports)
}

func (d *draft) terminateTLS(ports []int) error {
	for i := range d.lb.Ports {
		d.lb.Ports[i].TLS = d.ports[i].Protocol == v1.ProtocolTCP && slices.Contains(ports, i)
	}
	if !d.lb.TerminatesTLS() {
		return errors.New("an NLB terminates TLS only on TCP ports, and this covers none: name a TCP port, or remove the annotation")
	}
	return nil
}

func (d *draft) readListenerAttributes(value string) error {
	values, err := pairs(settings(value), elbAttribute)
	if err != nil {
		return err
	}
	var listeners []string
	found := false
	for i := range d.lb.Ports {
		port := &d.lb.Ports[i]
		listener := d.listenerOf(*port)
		listeners = append(listeners, listener)
		// The AWS Load Balancer Controller goes by the Service's protocol, and users by the listener's.
		if !strings.EqualFold(d.suffix, listener) && !strings.EqualFold(d.suffix, fmt.Sprintf("%s-%d", port.Protocol, port.Number)) {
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
		return fmt.Errorf("there is no listener %s: end the key with %s", quote(d.suffix), alternatives(slices.Compact(listeners)))
	}
	return nil
}

// listenerOf names a port's listener, as "TLS-443".
func (d *draft) listenerOf(port nlb.Port) string {
	protocol := port.Protocol
	switch {
	case port.TLS:
		protocol = nlb.TLS
	case slices.ContainsFunc(d.lb.Ports, func(p nlb.Port) bool { return p.Number == port.Number && p.Protocol != port.Protocol }):
		protocol = nlb.TCPUDP
	}
	return fmt.Sprintf("%s-%d", protocol, port.Number)
}

func (d *draft) readTCPUDP(value string) error {
	on, err := boolean(value)
	if err == nil && !on {
		d.warn(ReasonIgnored, "annotation %senable-tcp-udp-listener is ignored: TCP and UDP on one port always share a listener; remove it", aws)
	}
	return err
}

func (d *draft) readSourceRanges(value string) (err error) {
	d.lb.Access.SourceRanges, err = each(words(value), cidr)
	return err
}

func (d *draft) readHealthCheckPort(value string) error {
	if fold(value) == fold(nlb.TrafficPort) {
		d.lb.HealthCheck.Port = nlb.TrafficPort
		return nil
	}
	port, err := number(value, 1, 65535)
	if err != nil {
		named, err := d.findPorts(single(value))
		if err != nil || d.ports[named[0]].NodePort == 0 {
			return errors.New("use a port number on the node, traffic-port, or the name of a Service port that has a node port")
		}
		port = d.ports[named[0]].NodePort
	}
	d.lb.HealthCheck.Port = strconv.Itoa(int(port))
	return nil
}
