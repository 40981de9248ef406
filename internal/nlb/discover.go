package nlb

import "context"

// Discover returns the subnets that a new load balancer would get, by zone, or
// the refusal that its Service would. It writes nothing.
func (m *Manager) Discover(ctx context.Context, scheme Scheme, addressType AddressType) (map[string]string, error) {
	account, err := m.surveyor.since(ctx, m.started)
	if err != nil {
		return nil, err
	}
	chosen, err := Spec{Scheme: scheme, AddressType: addressType}.discoverSubnets(m.Cluster.Name, account.subnets, nil)
	byZone := map[string]string{}
	for _, n := range chosen {
		byZone[n.zone] = n.id
	}
	return byZone, err
}
