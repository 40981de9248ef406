package spec

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/accelerator"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

var (
	// elbName is the form of the names of load balancers and target groups.
	elbName    = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9-]{0,30}[A-Za-z0-9])?$`)
	ec2ID      = regexp.MustCompile(`^([a-z]+)-[0-9a-f]{1,17}$`)
	policyName = regexp.MustCompile(`^(?i:ELBSecurityPolicy)(-[\w-]+)$`)
	codeList   = regexp.MustCompile(`^[2-5]\d\d(-[2-5]\d\d|(,[2-5]\d\d)*)$`)
	tagText    = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$`)
)

func addressType(s string) (nlb.AddressType, error) {
	t, err := oneOf(s, nlb.IPv4, nlb.DualStack)
	switch {
	case err == nil:
		return t, nil
	case normalize(s) == normalize("dualstack-without-public-ipv4"):
		return "", fmt.Errorf("that type is for ALBs: %w", err)
	}
	return "", errors.New("an NLB is ipv4 or dualstack: use dualstack for IPv6 clients")
}

func targetFamilies(s string) ([]lbsync.Family, error) {
	family, err := oneOf(s, lbsync.IPv4, lbsync.IPv6, "both")
	if family == "both" {
		return []lbsync.Family{lbsync.IPv4, lbsync.IPv6}, nil
	}
	return []lbsync.Family{family}, err
}

func loadBalancerName(s string) (string, error) {
	s = single(s)
	if !elbName.MatchString(s) || strings.HasPrefix(strings.ToLower(s), "internal-") {
		return "", errors.New(`use up to 32 letters, digits and inner hyphens, and do not start with "internal-"`)
	}
	return s, nil
}

// id returns a reader of EC2's IDs of one kind, such as "subnet".
func id(kind string) func(string) (string, error) {
	return func(s string) (string, error) {
		s = strings.ToLower(s)
		if match := ec2ID.FindStringSubmatch(s); match == nil || match[1] != kind {
			return "", fmt.Errorf("use an ID such as %s-0123456789abcdef0", kind)
		}
		return s, nil
	}
}

// idsOrNames is for lists in which what is not an ID is a name, and may hold spaces.
func idsOrNames(kind string) func(string) ([]string, error) {
	return func(s string) ([]string, error) {
		var list []string
		for _, item := range items(s) {
			ids, err := each(words(item), id(kind))
			if err != nil {
				ids = []string{item}
			}
			list = append(list, ids...)
		}
		return each(list, func(name string) (string, error) {
			if strings.ContainsFunc(name, unicode.IsControl) || utf8.RuneCountInString(name) > maxTagValue {
				return "", fmt.Errorf("use an ID, or a name of up to %d printable characters", maxTagValue)
			}
			return name, nil
		})
	}
}

// address returns the zero address if s is not one.
func address(s string) netip.Addr {
	addr, _ := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(s, "["), "]"))
	if addr.Zone() != "" {
		return netip.Addr{}
	}
	return addr.Unmap()
}

func ipv4Address(s string) (netip.Addr, error) {
	if addr := address(s); addr.Is4() {
		return addr, nil
	}
	return netip.Addr{}, errors.New("use an IPv4 address such as 10.0.0.10")
}

func ipv6Address(s string) (netip.Addr, error) {
	if addr := address(s); addr.Is6() {
		return addr, nil
	}
	return netip.Addr{}, errors.New("use an IPv6 address such as 2001:db8::10")
}

// cidr clears the host bits, as Kubernetes and EC2 do, and takes an address as a range of one.
func cidr(s string) (netip.Prefix, error) {
	if addr := address(s); addr.IsValid() {
		return netip.PrefixFrom(addr, addr.BitLen()), nil
	}
	prefix, err := netip.ParsePrefix(s)
	if err != nil || prefix.Addr().Is4In6() {
		return netip.Prefix{}, errors.New("use a CIDR such as 198.51.100.0/24 or 2001:db8::/32")
	}
	return prefix.Masked(), nil
}

// AWS takes 50 tags on a resource, of which the agent needs a few.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/network/load-balancer-tags.html
const (
	maxTags     = 45
	maxTagKey   = 128
	maxTagValue = 256
)

// othersTags start the keys by which other controllers recognise their resources.
var othersTags = []string{
	"elbv2.k8s.aws/", "service.k8s.aws/", "ingress.k8s.aws/", "aga.k8s.aws/",
	keys.KubernetesClusterTagPrefix, keys.CCMServiceTag, "kubernetescluster",
}

func tags(s string) (map[string]string, error) {
	list := items(s)
	if len(list) > maxTags {
		return nil, fmt.Errorf("that is %d tags: use at most %d, since AWS takes 50 and the agent needs some", len(list), maxTags)
	}
	for i, item := range list {
		// The cloud controller manager takes a bare key as a tag with no value.
		if !strings.Contains(item, "=") {
			list[i] += "="
		}
	}
	return pairs(list, func(key, value string) (string, string, error) {
		starts := func(prefix string) bool { return strings.HasPrefix(strings.ToLower(key), prefix) }
		switch {
		case starts(keys.Prefix):
			return "", "", errors.New("that is an ownership tag, which only the agent sets: remove it")
		case slices.ContainsFunc(othersTags, starts):
			return "", "", errors.New("that is another controller's ownership tag, and would hand it the resource: remove it")
		case starts("aws:"):
			return "", "", errors.New(`AWS keeps keys that start with "aws:" for itself: use another key`)
		case !tagText.MatchString(key + value):
			return "", "", errors.New("use only letters, digits, spaces and _.:/=+-@ in a load balancer's tag")
		case utf8.RuneCountInString(key) > maxTagKey || utf8.RuneCountInString(value) > maxTagValue:
			return "", "", fmt.Errorf("use up to %d characters in a key, and %d in a value", maxTagKey, maxTagValue)
		}
		return key, value, nil
	})
}

// elbAttribute checks an attribute of a load balancer or a listener. A key that it does not know is
// sent to AWS as it is, so that new attributes work without a new release.
func elbAttribute(key, value string) (string, string, error) {
	var err error
	switch key = strings.ToLower(key); {
	case strings.HasSuffix(key, ".enabled"), key == "ipv6.deny_all_igw_traffic":
		var on bool
		on, err = boolean(value)
		value = strconv.FormatBool(on)
	case key == "dns_record.client_routing_policy":
		value, err = oneOf(value, "any_availability_zone", "availability_zone_affinity", "partial_availability_zone_affinity")
	case key == "tcp.idle_timeout.seconds":
		var n int32
		n, err = seconds(value, 60, 6000)
		value = strconv.Itoa(int(n))
	}
	return key, value, err
}

func securityPolicy(s string) (string, error) {
	match := policyName.FindStringSubmatch(single(s))
	if match == nil {
		return "", errors.New("use a policy such as ELBSecurityPolicy-TLS13-1-2-2021-06; `aws elbv2 describe-ssl-policies` lists them")
	}
	return "ELBSecurityPolicy" + match[1], nil
}

// encryptsBackend also takes the values of Classic load balancers, which many
// charts still carry, so that "https" never drops encryption.
func encryptsBackend(s string) (bool, error) {
	switch normalize(s) {
	case "ssl", "tls", "https":
		return true, nil
	case "tcp", "http":
		return false, nil
	}
	return false, errors.New("use tcp or ssl")
}

func healthCheckPath(s string) (string, error) {
	const maxPath = 1024
	s = single(s)
	if !strings.HasPrefix(s, "/") || len(s) > maxPath || strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf(`use a path that starts with "/", of up to %d ASCII characters and no spaces`, maxPath)
	}
	return s, nil
}

func successCodes(s string) (string, error) {
	codes := strings.ReplaceAll(strings.Join(words(s), ","), ",-,", "-")
	from, to, isRange := strings.Cut(codes, "-")
	if !codeList.MatchString(codes) || isRange && from > to {
		return "", errors.New(`use codes from 200 to 599, as "200", "200,204" or "200-399"`)
	}
	return codes, nil
}

func preservation(s string) (accelerator.Preservation, error) {
	on, err := boolean(s)
	if on {
		return accelerator.PreservationOn, nil
	}
	return accelerator.PreservationOff, err
}
