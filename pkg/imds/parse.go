package imds

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// Each parser gives the zero value for an empty body, which stands for an
// absent item, unless every instance has that item.

// maxENIs is three times what the largest instance can attach.
const maxENIs = 256

// namePattern admits only text that is safe in labels, annotations and terminals.
var namePattern = regexp.MustCompile(`^[\w.:-]*$`)

func parseName(body string) (string, error) {
	name := strings.TrimSpace(body)
	if len(name) > 255 || !namePattern.MatchString(name) {
		return "", errors.New("not a name of up to 255 letters, digits and _.:-")
	}
	return name, nil
}

var errAbsent = errors.New("every EC2 instance has one")

func parseRequiredName(body string) (string, error) {
	if strings.TrimSpace(body) == "" {
		return "", errAbsent
	}
	return parseName(body)
}

// parseHostname takes the first name: with several domains in the VPC's DHCP
// options, IMDS gives "host.first.domain second.domain".
func parseHostname(body string) (string, error) {
	for name := range strings.FieldsSeq(strings.ReplaceAll(body, ",", " ")) {
		return parseName(name)
	}
	return "", nil
}

// parseCard treats a directory listing as an absent item. AWS's amazon-ec2-metadata-mock has this
// item under an older name, and answers with a listing for any path that it lacks.
func parseCard(body string) (int, error) {
	if strings.HasSuffix(strings.TrimSpace(body), "/") {
		return 0, nil
	}
	return parseNumber(body)
}

func parseNumber(body string) (int, error) {
	if body = strings.TrimSpace(body); body == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(body, 10, 16)
	if err != nil {
		return 0, errors.New("not a number from 0 to 65535")
	}
	return int(n), nil
}

func parseAddr(body string) (netip.Addr, error) {
	if body = strings.TrimSpace(body); body == "" {
		return netip.Addr{}, nil
	}
	addr, err := netip.ParseAddr(body)
	if err != nil || addr.Zone() != "" {
		return netip.Addr{}, errors.New("not an IP address")
	}
	return addr.Unmap(), nil
}

func parseMAC(body string) (net.HardwareAddr, error) {
	if body = strings.TrimSpace(body); body == "" {
		return nil, errAbsent
	}
	mac, err := net.ParseMAC(strings.TrimSuffix(body, "/"))
	if err != nil {
		return nil, errors.New("not a MAC")
	}
	return mac, nil
}

func parseAddrs(body string) ([]netip.Addr, error) { return parseList(body, parseAddr) }

func parseMACs(body string) ([]net.HardwareAddr, error) {
	macs, err := parseList(body, parseMAC)
	if len(macs) > maxENIs {
		return nil, fmt.Errorf("more than %d interfaces", maxENIs)
	}
	return macs, err
}

func parseList[T any](body string, parse func(string) (T, error)) ([]T, error) {
	var list []T
	for line := range strings.FieldsSeq(body) {
		value, err := parse(line)
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", len(list)+1, err)
		}
		list = append(list, value)
	}
	return list, nil
}
