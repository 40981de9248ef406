package nlb

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/drift"
)

// A sync opens node ports and closes none, since it knows of one Service only.
// This file closes them, from what the whole account shows.

// portsReached returns the ports that a load balancer reaches on the targets of
// a group. No list shows the targets' ports, so any node port counts as one.
func portsReached(in elbtypes.TargetGroup) []permission {
	protocols := []string{tcp}
	switch Protocol(in.Protocol) { //nolint:exhaustive // the others run over TCP
	case UDP, "QUIC":
		protocols = []string{udp}
	case TCPUDP, "TCP_QUIC":
		protocols = []string{tcp, udp}
	}
	var all []permission
	if check, err := strconv.ParseInt(aws.ToString(in.HealthCheckPort), 10, 32); err == nil {
		all = append(all, permission{protocol: tcp, from: int32(check), to: int32(check)})
	} else { // the traffic port, which is checked over TCP whatever it carries
		protocols = append(protocols, tcp)
	}
	for _, protocol := range protocols {
		port := aws.ToInt32(in.Port)
		all = append(all, permission{protocol: protocol, from: firstNodePort, to: lastNodePort}, permission{protocol: protocol, from: port, to: port})
	}
	return all
}

// servesAny reports whether p admits any of the ports of needs, whatever their sources.
func (p permission) servesAny(needs []permission) bool {
	return slices.ContainsFunc(needs, func(q permission) bool { return p.protocol == q.protocol && p.from <= q.to && q.from <= p.to })
}

// unused returns what our node rules admit that is not wanted, and that no load
// balancer with the shared group reaches, whoever owns that load balancer now.
func (f firewalls) unused(wanted []permission) map[permission]bool {
	needs := slices.Clone(wanted)
	for _, lb := range f.carriers(f.shared) {
		needs = append(needs, f.account.reached[lb.arn]...)
	}
	unused := map[permission]bool{}
	for _, g := range f.groups {
		for _, r := range f.fromShared(g) {
			if r.ours() && !r.servesAny(needs) {
				unused[r.permission] = true
			}
		}
	}
	return unused
}

// want notes that service needs ports, which no survey shows until its groups
// have listeners. The caller holds the turn.
func (s *shared) want(service string, ports []permission) {
	s.wanted[service] = ports
	maps.DeleteFunc(s.portsUnusedSince, func(p permission, _ time.Time) bool { return p.servesAny(ports) })
}

// closeUnusedPorts removes the node rules that surveys closeDelay apart, and all
// those looked at between, show no use for. The delay outlasts the lag of AWS's
// reads, and the time that a changed health check takes to reach the data plane.
func (m *Manager) closeUnusedPorts(ctx context.Context) error {
	s := m.shared
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.turn.Release(1)
	maps.DeleteFunc(s.wanted, func(service string, _ []permission) bool { return !m.record(service).Shared })
	f := s.view(m.surveyor.latest())
	unused := f.unused(slices.Concat(slices.Collect(maps.Values(s.wanted))...))
	maps.DeleteFunc(s.portsUnusedSince, func(p permission, _ time.Time) bool { return !unused[p] })
	for p := range unused {
		if s.portsUnusedSince[p].IsZero() {
			s.portsUnusedSince[p] = time.Now()
		}
	}
	overdue := func(_ string, r rule) bool {
		return unused[r.permission] && f.account.began.Sub(s.portsUnusedSince[r.permission]) >= closeDelay
	}
	r := &run{Manager: m, memory: newMemory()}
	_, err := r.result("", r.closeRules(ctx, overdue))
	return err
}

// closeRules removes those of our node rules that are unwanted on the group id. The caller holds the turn.
func (r *run) closeRules(ctx context.Context, unwanted func(id string, r rule) bool) error {
	return r.converge(ctx, func(map[drift.Setting]bool) (plan, error) {
		return r.shared.view(r.surveyor.latest()).planClose(unwanted), nil
	})
}
