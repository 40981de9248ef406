package nodeip

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	dumpAttempts = 20
	dumpPause    = 5 * time.Millisecond
)

// ReadLinks returns the links of the calling thread's network namespace that have an address other
// than an IPv6 link-local one, which leaves out the links of pods. IPv4 addresses are in the
// kernel's order, which has the primary one first. IPv6 addresses are sorted, because the kernel's
// order of those is not stable.
func ReadLinks() ([]Link, error) {
	addrs, err := retryDump(func() ([]netlink.Addr, error) { return netlink.AddrList(nil, netlink.FAMILY_ALL) })
	if err != nil {
		return nil, fmt.Errorf("list the host's addresses: %w", err)
	}
	byIndex := map[int][]netlink.Addr{}
	for _, addr := range addrs {
		if isRelevant(addr.IP) {
			byIndex[addr.LinkIndex] = append(byIndex[addr.LinkIndex], addr)
		}
	}
	var links []Link
	for _, index := range slices.Sorted(maps.Keys(byIndex)) {
		link, err := netlink.LinkByIndex(index)
		if _, gone := errors.AsType[netlink.LinkNotFoundError](err); gone {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("read the host's link %d: %w", index, err)
		}
		links = append(links, newLink(link.Attrs(), byIndex[index]))
	}
	return links, nil
}

// isRelevant is false for IPv6 link-local addresses, of which every pod's link has one.
func isRelevant(ip net.IP) bool { return ip.To4() != nil || !ip.IsLinkLocalUnicast() }

func newLink(attrs *netlink.LinkAttrs, addrs []netlink.Addr) Link {
	link := Link{Name: attrs.Name, MAC: attrs.HardwareAddr}
	for _, addr := range addrs {
		ip, _ := netip.AddrFromSlice(addr.IP)
		ip = ip.Unmap()
		link.Addresses = append(link.Addresses, Address{ip, stateOf(ip, addr.Flags, attrs.Flags&net.FlagUp != 0)})
	}
	slices.SortStableFunc(link.Addresses, func(a, b Address) int {
		if a.IP.Is4() && b.IP.Is4() {
			return 0
		}
		return a.IP.Compare(b.IP)
	})
	return link
}

func stateOf(ip netip.Addr, flags int, up bool) State {
	switch {
	case flags&unix.IFA_F_DADFAILED != 0:
		return Duplicate
	case flags&unix.IFA_F_TEMPORARY != 0 && ip.Is6(): // on IPv4 this bit means "secondary"
		return Temporary
	case !up:
		return LinkDown
	case flags&unix.IFA_F_TENTATIVE != 0:
		return Tentative
	case flags&unix.IFA_F_DEPRECATED != 0:
		return Deprecated
	default:
		return Usable
	}
}

// DefaultLink returns the name of the link with the best IPv4 default route, else
// that with the best IPv6 one, else "".
func DefaultLink() (string, error) {
	for _, family := range []int{netlink.FAMILY_V4, netlink.FAMILY_V6} {
		routes, err := retryDump(func() ([]netlink.Route, error) {
			return netlink.RouteListFiltered(family, &netlink.Route{Type: unix.RTN_UNICAST}, netlink.RT_FILTER_DST|netlink.RT_FILTER_TYPE)
		})
		if err != nil {
			return "", fmt.Errorf("list the host's default routes: %w", err)
		}
		if len(routes) == 0 {
			continue
		}
		best := slices.MinFunc(routes, func(a, b netlink.Route) int { return cmp.Compare(a.Priority, b.Priority) })
		if len(best.MultiPath) > 0 {
			best.LinkIndex = best.MultiPath[0].LinkIndex
		}
		link, err := netlink.LinkByIndex(best.LinkIndex)
		if err != nil {
			return "", fmt.Errorf("read the link of the default route: %w", err)
		}
		return link.Attrs().Name, nil
	}
	return "", nil
}

// retryDump repeats a netlink dump that a change interrupted, since its result may have gaps.
// https://docs.kernel.org/userspace-api/netlink/intro.html#dump-consistency
func retryDump[T any](dump func() ([]T, error)) ([]T, error) {
	for attempt := 1; ; attempt++ {
		items, err := dump()
		if !errors.Is(err, netlink.ErrDumpInterrupted) || attempt == dumpAttempts {
			return items, err
		}
		time.Sleep(dumpPause)
	}
}
