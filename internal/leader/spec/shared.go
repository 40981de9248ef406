package spec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
)

// SharedOwner returns the owner of the shared NLB that a Service names, or the zero one.
func SharedOwner(service *v1.Service) nlb.Owner {
	value, has := service.Annotations[keys.SharedLoadBalancer]
	if !has || service.Spec.Type != v1.ServiceTypeLoadBalancer {
		return nlb.Owner{}
	}
	namespace, name, err := qualified(tidy(value), service.Namespace)
	if err != nil {
		return nlb.Owner{}
	}
	return nlb.SharedOwner(namespace, name)
}

// MemberOf returns what the other members of a Service's shared NLB need to know of it.
func MemberOf(service *v1.Service) nlb.Member {
	p := newParser(service, Options{}, true)
	p.read(func(row Annotation) bool { return row.Key == keys.SharedWith || row.Key == keys.HandOverPorts })
	m := nlb.Member{
		UID: string(service.UID), Unreadable: len(p.problems) > 0,
		Restricted: len(service.Spec.LoadBalancerSourceRanges) > 0 || slices.ContainsFunc(admitClients, p.names),
	}
	if !m.Unreadable {
		m.Heirs, m.Invites = p.heirs, p.invites
	}
	for _, port := range service.Spec.Ports {
		if service.DeletionTimestamp == nil {
			m.Ports = append(m.Ports, port.Port)
		}
	}
	return m
}

// qualified reads "name" or "namespace/name".
func qualified(text, home string) (namespace, name string, err error) {
	namespace, name, found := strings.Cut(strings.ToLower(single(text)), "/")
	if !found {
		namespace, name = home, namespace
	}
	namespace, name = tidy(namespace), tidy(name)
	if len(validation.IsDNS1123Label(name)) > 0 || found && len(validation.IsDNS1123Label(namespace)) > 0 {
		return "", "", errors.New("use NAME or namespace/NAME, each of up to 63 letters, digits and inner hyphens")
	}
	return namespace, name, nil
}

func (p *parser) readShared(value string) error {
	_, _, err := qualified(value, p.service.Namespace)
	return err
}

// isGuest reports whether the Service joins the NLB of another namespace.
func (p *parser) isGuest() bool {
	return p.claim.Shares.Shared() && p.claim.Shares.Namespace() != p.service.Namespace
}

func (p *parser) needsShared(key string) (lacks bool) {
	if lacks = !p.has(keys.SharedLoadBalancer); lacks {
		p.warn(ReasonIgnored, "annotation %s is ignored, because the Service shares no NLB; add %s, or remove it", key, keys.SharedLoadBalancer)
	}
	return lacks
}

func (p *parser) readSharedWith(value string) (err error) {
	if p.needsShared(keys.SharedWith) {
		return nil
	}
	if p.isGuest() {
		return errors.New("only a Service in the NLB's own namespace can let others join: remove the annotation")
	}
	p.invites, err = each(words(strings.ToLower(value)), func(namespace string) (string, error) {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return "", errors.New("that is no namespace: name each one that may join")
		}
		return namespace, nil
	})
	return err
}

func (p *parser) readHandOver(value string) error {
	if p.needsShared(keys.HandOverPorts) {
		return nil
	}
	p.heirs = map[int32]string{}
	for _, item := range assignments(value) {
		ref, to, found := strings.Cut(item, "=")
		namespace, name, err := qualified(tidy(to), p.service.Namespace)
		if !found || err != nil {
			return fmt.Errorf("%s: write <port>=<Service>, as in 443=new-gateway, with namespace/ before a Service of another namespace", quote(item))
		}
		ports, err := p.findAllPorts(tidy(ref))
		if err != nil {
			return err
		}
		for _, i := range ports {
			switch number, heir := p.ports[i].Port, namespace+"/"+name; {
			case heir == p.name():
				return fmt.Errorf("%s is this very Service: name the one that is to get the port", quote(name))
			case cmp.Or(p.heirs[number], heir) != heir:
				return fmt.Errorf("port %d has two heirs, %s and %s: keep one", number, p.heirs[number], heir)
			default:
				p.heirs[number] = heir
			}
		}
	}
	return nil
}
