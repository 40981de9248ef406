package nlb

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

const (
	namePrefix    = "na-"
	clientsSuffix = "-clients"
	maxNameLength = 32
	hashLength    = 10
)

// The names of an owner's resources are the same on every leader, which makes a repeated create
// harmless. They leave out the cluster's UID, so that a rebuilt cluster finds what its predecessor made.

func (id identity) loadBalancerName() string {
	return derive(id.ofWhole().owner.Name, "", append(id.ofWhole().hashed(), make([]string, id.generation)...)...)
}

func (id identity) securityGroupName() string { return id.loadBalancerName() + clientsSuffix }

func (id identity) targetGroupName(port int32, g groupType) string {
	_, name, _ := strings.Cut(id.owner.Name, "/")
	suffix := fmt.Sprint("-", port)
	if g.target == lbsync.PodIPs {
		suffix += podsInName
	}
	return derive(name, suffix, append(id.hashed(), fmt.Sprint(port), string(g.protocol), string(g.target), string(g.family))...)
}

func sharedGroupName(cluster string) string { return derive(cluster, "-shared", cluster) }

// hashed returns what sets the owner's names apart from all others'.
func (id identity) hashed() []string { return []string{id.cluster.Name, id.owner.Name} }

// isDerived reports whether name is of the agent's making.
func isDerived(name string) bool { return strings.HasPrefix(name, namePrefix) }

// NamedAfter reports whether a DNS name starts as that of an NLB whose name the
// agent derived for service, in whichever cluster.
func NamedAfter(service, hostname string) bool {
	name := identity{owner: ServiceOwner(service)}.loadBalancerName()
	return strings.HasPrefix(hostname, name[:len(name)-hashLength])
}

// derive returns a valid name that shows as much of hint as fits, then suffix, then a hash of parts.
func derive(hint, suffix string, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	tail := suffix + "-" + hex.EncodeToString(sum[:])[:hashLength]
	words := strings.FieldsFunc(strings.ToLower(hint), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	head := namePrefix + strings.Join(words, "-")
	return strings.TrimRight(head[:min(len(head), maxNameLength-len(tail))], "-") + tail
}
