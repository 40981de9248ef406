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

// checkEtcd refuses to give a member of etcd another primary address. Its peers
// and certificates know it by that one.
func (h Host) checkEtcd(r Request, l layout) error {
	member, err := h.etcdAddress(l)
	if err != nil || !member.IsValid() {
		return err
	}
	refuse := func(problem string) error {
		return fmt.Errorf("this host is a member of etcd at %s (%s), and --node-ip %s %s; use --node-ip %s to keep that address",
			member, l.etcdFile, r.Spec, problem, r.Spec.WithPrimary(member))
	}
	if r.Spec.WithPrimary(member).String() == r.Spec.String() {
		return nil
	}
	if r.Spec.Families()[0] != nodeip.FamilyOf(member) {
		return refuse("would make another family primary")
	}
	previous, err := h.readPair(l)
	if err != nil {
		return err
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

// etcdAddress returns the address that the host's etcd advertises. It is not
// valid if there is no etcd, or if that goes by a name or by loopback.
func (h Host) etcdAddress(l layout) (netip.Addr, error) {
	if l.etcdFile == "" {
		return netip.Addr{}, nil
	}
	text, _, err := h.read(l.etcdFile)
	if err != nil {
		return netip.Addr{}, err
	}
	// It is etcd's configuration file for k3s and RKE2, and a static pod for kubeadm.
	var file struct {
		PeerURLs   string         `json:"initial-advertise-peer-urls"`
		ClientURLs string         `json:"advertise-client-urls"`
		Spec       corev1.PodSpec `json:"spec"`
	}
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		return netip.Addr{}, fmt.Errorf("cannot tell etcd's address from %s: %w", l.etcdFile, err)
	}
	urls := []string{file.PeerURLs, file.ClientURLs}
	for _, container := range file.Spec.Containers {
		args := slices.Concat(container.Command, container.Args)
		urls = slices.Concat(urls, flagValues(args, "--initial-advertise-peer-urls"), flagValues(args, "--advertise-client-urls"))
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
