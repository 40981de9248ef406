package nlb

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

const (
	// namePrefix lets a survey skip the tags of target groups that cannot be ours.
	namePrefix    = "na-"
	maxNameLength = 32
	hashLength    = 10
)

// names derives the names of one Service's resources. They are the same on
// every leader, which makes a repeated create harmless. The cluster's UID is
// left out, so that a rebuilt cluster finds what its predecessor made.
type names struct{ cluster, service string }

func (n names) loadBalancer() string { return derive(n.service, "", n.cluster, n.service) }

func (n names) securityGroup() string { return n.loadBalancer() + "-clients" }

func (n names) sharedGroup() string { return derive(n.cluster, "-shared", n.cluster) }

func (n names) targetGroup(port int32, g shape) string {
	_, service, _ := strings.Cut(n.service, "/")
	return derive(service, fmt.Sprint("-", port),
		n.cluster, n.service, fmt.Sprint(port), string(g.protocol), string(g.target), string(g.family))
}

// NamedAfter reports whether a DNS name starts as that of an NLB whose name the
// agent derived for service, in whichever cluster.
func NamedAfter(service, hostname string) bool {
	name := names{service: service}.loadBalancer()
	return strings.HasPrefix(hostname, name[:len(name)-hashLength])
}

// derive returns a valid name that shows as much of hint as fits, then suffix, then a hash of identity.
func derive(hint, suffix string, identity ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(identity, "\x00")))
	tail := suffix + "-" + hex.EncodeToString(sum[:])[:hashLength]
	words := strings.FieldsFunc(strings.ToLower(hint), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	head := namePrefix + strings.Join(words, "-")
	return strings.TrimRight(head[:min(len(head), maxNameLength-len(tail))], "-") + tail
}
