package kubelet

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// checkEtcd refuses to change the primary address of a host that is a member of etcd. The other
// members and its certificates know it by that address, so it could not rejoin.
func (h Host) checkEtcd(r Request, startups []startup, previous nodeip.Pair) error {
	for _, s := range startups {
		for _, file := range s.etcdFiles {
			member, err := h.etcdAddress(file)
			if err != nil {
				return err
			}
			if member.IsValid() {
				return checkMember(r, member, file, previous)
			}
		}
	}
	return nil
}

func checkMember(r Request, member netip.Addr, file string, previous nodeip.Pair) error {
	refuse := func(problem string) error {
		return fmt.Errorf("this host is a member of etcd at %s (%s), and --node-ip %s %s; use --node-ip %s to keep that address",
			member, file, r.Spec, problem, r.Spec.WithPrimary(member))
	}
	if r.Spec.WithPrimary(member).String() == r.Spec.String() {
		return nil
	}
	if families := r.Spec.Families(); families != nil && families[0] != nodeip.FamilyOf(member) {
		return refuse("would make another family primary")
	}
	pair, err := r.Resolve(previous)
	if err != nil {
		return refuse(fmt.Sprintf("cannot be shown to keep it (%v)", err))
	}
	if pair[0] != member {
		return refuse(fmt.Sprintf("would make %s its primary address", pair[0]))
	}
	return nil
}

// etcdAddress returns the address that the host's etcd advertises. It returns the zero address if
// there is no etcd, or if it advertises only a DNS name or loopback.
func (h Host) etcdAddress(file string) (netip.Addr, error) {
	text, err := h.read(file)
	if err != nil {
		return netip.Addr{}, err
	}
	// It is etcd's configuration file for k3s and RKE2, and a static pod for kubeadm.
	var etcd struct {
		PeerURLs   string         `json:"initial-advertise-peer-urls"`
		ClientURLs string         `json:"advertise-client-urls"`
		Spec       corev1.PodSpec `json:"spec"`
	}
	if err := yaml.Unmarshal([]byte(text), &etcd); err != nil {
		return netip.Addr{}, fmt.Errorf("cannot tell etcd's address from %s: %w", file, err)
	}
	urls := []string{etcd.PeerURLs, etcd.ClientURLs}
	for _, container := range etcd.Spec.Containers {
		flags := parseFlags(wordsOf(slices.Concat(container.Command, container.Args), file))
		urls = append(urls, flags.last("initial-advertise-peer-urls").value, flags.last("advertise-client-urls").value)
	}
	for text := range strings.SplitSeq(strings.Join(urls, ","), ",") {
		if u, err := url.Parse(strings.TrimSpace(text)); err == nil {
			if addr, _ := netip.ParseAddr(u.Hostname()); addr.IsGlobalUnicast() {
				return addr.Unmap(), nil
			}
		}
	}
	return netip.Addr{}, nil
}
