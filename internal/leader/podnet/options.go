package podnet

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	v1 "k8s.io/api/core/v1"
)

// Options are the flags --pod-cidrs and --pod-routes. An empty one turns its part off.
type Options struct {
	CIDRs  Terms
	Routes Ranges
}

// Any reports whether either part is on.
func (o Options) Any() bool { return len(o.CIDRs)+len(o.Routes) > 0 }

// Source says where a Node's range of one family comes from.
type Source string

// The sources.
const (
	// ClusterRange is a share of a range that the operator names.
	ClusterRange Source = "range"
	// Prefix is a prefix that the leader has assigned to the node's ENI.
	Prefix Source = "prefix"
	// ExistingPrefix is the only prefix that the node's ENI has.
	ExistingPrefix Source = "existing-prefix"
)

// Term is the part of --pod-cidrs for one family.
type Term struct {
	Source Source
	Family v1.IPFamily
	// Range is set for a [ClusterRange].
	Range netip.Prefix
	// NodeBits is the length of a Node's range.
	NodeBits int
}

var (
	// defaultNodeBits are kube-controller-manager's.
	defaultNodeBits = map[v1.IPFamily]int{v1.IPv4Protocol: 24, v1.IPv6Protocol: 64}
	// prefixBits are the only lengths that EC2 delegates.
	prefixBits = map[v1.IPFamily]int{v1.IPv4Protocol: 28, v1.IPv6Protocol: 80}
)

func (t Term) String() string {
	switch {
	case t.Source != ClusterRange:
		return strings.ToLower(string(t.Family)) + ":" + string(t.Source)
	case t.NodeBits != defaultNodeBits[t.Family]:
		return fmt.Sprintf("%s/%d", t.Range, t.NodeBits)
	default:
		return t.Range.String()
	}
}

// Terms has one [Term] for each family, the primary one first.
type Terms []Term

func (ts Terms) String() string { return join(ts, ",") }

// Has reports whether a family's ranges come from that source.
func (ts Terms) Has(source Source) bool {
	return slices.ContainsFunc(ts, func(t Term) bool { return t.Source == source })
}

// ParseTerms reads --pod-cidrs. A prefix term that names no family takes the one that the other term
// leaves. Alone it is IPv6, and two of them are IPv4 and then IPv6.
func ParseTerms(text string) (Terms, error) {
	var terms Terms
	for _, item := range items(text) {
		term, err := parseTerm(item)
		if err != nil {
			return nil, fmt.Errorf("%.60q: %w", item, err)
		}
		terms = append(terms, term)
	}
	if len(terms) > 2 {
		return nil, fmt.Errorf("it has %d terms, and a Node has one range of each family; give one or two", len(terms))
	}
	for i := range slices.Backward(terms) {
		if t, other := &terms[i], terms[len(terms)-1-i]; t.Family == "" {
			if t.Family = v1.IPv6Protocol; other.Family == v1.IPv6Protocol {
				t.Family = v1.IPv4Protocol
			}
		}
		if t := &terms[i]; t.Source != ClusterRange {
			t.NodeBits = prefixBits[t.Family]
		}
	}
	if len(terms) == 2 && terms[0].Family == terms[1].Family {
		return nil, fmt.Errorf("%s and %s are both %s, and a Node has one range of each family; leave one out", terms[0], terms[1], terms[0].Family)
	}
	return terms, nil
}

func parseTerm(item string) (Term, error) {
	word, family := strings.ReplaceAll(item, "_", "-"), v1.IPFamily("")
	for _, f := range []v1.IPFamily{v1.IPv4Protocol, v1.IPv6Protocol} {
		if rest, named := strings.CutPrefix(word, strings.ToLower(string(f))+":"); named && family == "" {
			word, family = rest, f
		}
	}
	if source := Source(word); source == Prefix || source == ExistingPrefix {
		return Term{Source: source, Family: family}, nil
	}
	if family != "" || !strings.ContainsAny(item, ".:") {
		return Term{}, errors.New("use prefix, existing-prefix, either of them after ipv4: or ipv6:, or a range such as 10.244.0.0/16")
	}

	text, size := item, ""
	if last := strings.LastIndexByte(item, '/'); strings.Count(item, "/") == 2 {
		text, size = item[:last], item[last:]
	}
	r, err := parseRange(text)
	if err != nil {
		return Term{}, err
	}
	t := Term{Source: ClusterRange, Family: familyOf(r), Range: r, NodeBits: defaultNodeBits[familyOf(r)]}
	if size != "" {
		t.NodeBits, _ = strconv.Atoi(size[1:]) // Zero is refused below.
	}
	// A longer range has no address left once host-local has kept back the first, the last and the gateway's.
	if longest := r.Addr().BitLen() - 2; t.NodeBits <= r.Bits() || t.NodeBits > longest {
		return Term{}, fmt.Errorf("a Node's share must be smaller than the range and at least a /%d, and is a /%d unless its length follows; use a larger range, or the form 10.244.0.0/20/26",
			longest, defaultNodeBits[t.Family])
	}
	return t, nil
}

// Ranges are the cluster's pod ranges.
type Ranges []netip.Prefix

func (rs Ranges) String() string { return join(rs, ",") }

// Cover reports whether all of p is within one of the ranges.
func (rs Ranges) Cover(p netip.Prefix) bool {
	return slices.ContainsFunc(rs, func(r netip.Prefix) bool { return r.Bits() <= p.Bits() && r.Overlaps(p) })
}

// ParseRanges reads --pod-routes.
func ParseRanges(text string) (Ranges, error) {
	var ranges Ranges
	for _, item := range items(text) {
		r, err := parseRange(item)
		if strings.HasSuffix(item, string(Prefix)) {
			err = errors.New("a delegated prefix needs no route; name only the cluster's ranges")
		}
		if err != nil {
			return nil, fmt.Errorf("%.60q: %w", item, err)
		}
		if !slices.Contains(ranges, r) {
			ranges = append(ranges, r)
		}
	}
	return ranges, nil
}

// unusable are the ranges whose addresses no pod can have. They also rule out a default route.
var unusable = []string{"0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/4", "::/64", "fe80::/10", "fd00:ec2::/32", "ff00::/8"}

func parseRange(text string) (netip.Prefix, error) {
	r, err := netip.ParsePrefix(text)
	switch {
	case err != nil:
		return r, errors.New("it is not a range such as 10.244.0.0/16 or fd00:10:244::/56")
	case r != r.Masked():
		return r, fmt.Errorf("the range does not start at that address; use %s, or a longer length", r.Masked())
	}
	for _, reserved := range unusable {
		if r.Overlaps(netip.MustParsePrefix(reserved)) {
			return r, fmt.Errorf("it overlaps %s, which is reserved; use a private range such as 10.244.0.0/16", reserved)
		}
	}
	return r, nil
}

// items splits a list, also one that was pasted from YAML, JSON or Helm. No term holds any of these characters.
func items(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.In(r, unicode.Quotation_Mark, unicode.Cf) || strings.ContainsRune(",;[]{}", r)
	})
}

func join[T fmt.Stringer](values []T, separator string) string {
	return strings.Join(texts(values), separator)
}

func texts[T fmt.Stringer](values []T) []string {
	all := make([]string, len(values))
	for i, v := range values {
		all[i] = v.String()
	}
	return all
}
