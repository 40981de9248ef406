package nlb

import (
	"cmp"
	"slices"
	"strings"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// desired is a Spec whose references have been looked up in the account.
type desired struct {
	Spec
	cluster keys.Cluster
	names   names

	name      string
	listeners []listenerSpec
	subnets   []mapping
	// groups holds the names of all the listeners' groups from their first use on, since each takes a hash.
	groups sets.Set[string]
	// namedGroups are the IDs of the user's security groups.
	namedGroups []string
	// recorded is the Service's Record as it was before this sync.
	recorded Record
}

// resolve returns what spec means in the account, or why it cannot be had there.
func resolve(spec Spec, cluster keys.Cluster, account *survey, have *state, recorded Record) (*desired, error) {
	d := &desired{Spec: spec, cluster: cluster, names: names{cluster.Name, spec.Service}, listeners: spec.listeners(), recorded: recorded}
	d.name = cmp.Or(spec.Name, d.names.loadBalancer())
	var live []mapping
	if lb := have.loadBalancer(); lb != nil {
		if err := d.checkLive(lb); err != nil {
			return nil, err
		}
		d.name, live = lb.name, lb.subnets
	}
	if err := d.checkNamesakes(account); err != nil {
		return nil, err
	}
	if err := d.checkNamesFree(account, have); err != nil {
		return nil, err
	}
	var err error
	if d.subnets, err = spec.place(cluster.Name, account.subnets, live); err != nil {
		return nil, err
	}
	for _, name := range slices.Concat(spec.Access.SecurityGroups, spec.Access.ExtraSecurityGroups) {
		id, err := findSecurityGroup(account, name)
		if err != nil {
			return nil, err
		}
		d.namedGroups = append(d.namedGroups, id)
	}
	return d, nil
}

// checkLive refuses what only a new load balancer could give.
func (d *desired) checkLive(lb *loadBalancer) error {
	const how = "; undo the change, or make a second Service with the new setting, move the clients to it, and delete this one"
	switch {
	case d.Scheme != lb.scheme:
		return report.Refuse("NeedsReplacement", "%sscheme is now %s, but NLB %s is %s, which AWS cannot change, and a new NLB would have another DNS name"+how,
			keys.AWSPrefix, d.Scheme, lb.name, lb.scheme)
	case d.Name != "" && !strings.EqualFold(d.Name, lb.name):
		return report.Refuse("NeedsReplacement", "%sname is now %q, but the NLB is named %s, which AWS cannot change, and a new NLB would have another DNS name"+how,
			keys.AWSPrefix, d.Name, lb.name)
	case lb.status == elbtypes.LoadBalancerStateEnumFailed:
		return report.Refuse("LoadBalancerFailed", "AWS could not set up NLB %s: %s; mend that, then run: aws elbv2 delete-load-balancer --load-balancer-arn %s",
			lb.name, lb.statusReason, lb.arn)
	}
	return nil
}

func (d *desired) checkNamesakes(account *survey) error {
	theirs := account.stateOf(d.cluster, d.Service, keys.Namesake)
	var arns, ids []string
	for _, lb := range theirs.balancers {
		arns = append(arns, lb.arn)
	}
	for _, g := range sortedValues(theirs.groups) {
		arns = append(arns, g.arn)
	}
	if theirs.securityGroup != nil {
		ids = append(ids, theirs.securityGroup.id)
	}
	if g := groupNamed(account.securityGroups, d.names.sharedGroup()); g != nil && d.usesShared() && d.cluster.Owns(g.tags, "") == keys.Namesake {
		ids = append(ids, g.id)
	}
	tag := " --tags Key=" + keys.ClusterUIDTag + ",Value=" + d.cluster.UID
	var commands []string
	if len(arns) > 0 {
		commands = append(commands, "for arn in "+strings.Join(arns, " ")+"; do aws elbv2 add-tags --resource-arns $arn"+tag+"; done")
	}
	if len(ids) > 0 {
		commands = append(commands, "aws ec2 create-tags --resources "+strings.Join(ids, " ")+tag)
	}
	if len(commands) == 0 {
		return nil
	}
	return report.Refuse("NamesakeCluster",
		"the resources for this Service were made by another cluster named %q, with another %s; if that one still runs, give each its own --cluster-name; if this is that cluster rebuilt, take them over with: %s",
		d.cluster.Name, keys.ClusterUIDTag, strings.Join(commands, "; "))
}

// checkNamesFree comes before any create, since a create with a name that is taken can return the other's resource.
func (d *desired) checkNamesFree(account *survey, have *state) error {
	foreign := func(tags map[string]string, service string) bool {
		return d.cluster.Owns(tags, service) == keys.Foreign
	}
	if lb := account.balancers[d.name]; lb != nil && have.loadBalancer() == nil && foreign(lb.tags, d.Service) {
		return d.nameTaken("load balancer", d.name)
	}
	if g := groupNamed(account.securityGroups, d.names.securityGroup()); g != nil && d.usesOwnGroup() && foreign(g.tags, d.Service) {
		return d.nameTaken("security group", g.name)
	}
	if g := groupNamed(account.securityGroups, d.names.sharedGroup()); g != nil && d.usesShared() && foreign(g.tags, "") {
		return report.Refuse("NameTaken", "security group %s has the name of the one that the cluster's NLBs share, but not its tags %v; put them back, or delete the group",
			g.id, d.cluster.Tags(""))
	}
	for _, l := range d.listeners {
		for _, name := range d.groupNames(l) {
			if g := account.groups[name]; g != nil && have.groups[name] == nil && foreign(g.tags, d.Service) {
				return d.nameTaken("target group", name)
			}
		}
	}
	return nil
}

func (d *desired) nameTaken(kind, name string) error {
	fix := "put its tags back if it is this Service's, or delete it"
	if name == d.Name {
		fix = "choose another name in " + keys.AWSPrefix + "name, or bind its groups with " + keys.TargetGroups
	}
	return report.Refuse("NameTaken", "a %s named %s exists, but not in this VPC with the tags %s=%s and %s=%s, and the agent adopts nothing; %s",
		kind, name, keys.ClusterTag, d.cluster.Name, keys.ServiceTag, d.Service, fix)
}

func findSecurityGroup(account *survey, name string) (string, error) {
	var ids []string
	for _, g := range sortedValues(account.securityGroups) {
		if g.id == name || g.name == name || g.tags["Name"] == name {
			ids = append(ids, g.id)
		}
	}
	switch len(ids) {
	case 0:
		return "", report.Refuse("InvalidSecurityGroups", "%ssecurity-groups or %[1]sextra-security-groups names %q, but no security group of the cluster's VPC has that ID or name; correct it",
			keys.AWSPrefix, name)
	case 1:
		return ids[0], nil
	}
	return "", report.Refuse("InvalidSecurityGroups", "the security groups %s are all named %q; give the ID instead", strings.Join(ids, ", "), name)
}

func (s Spec) usesOwnGroup() bool { return len(s.Access.SecurityGroups) == 0 }

func (s Spec) usesShared() bool { return !s.Access.NoNodeRules }

// tags returns the tags of a new resource.
func (d *desired) tags() map[string]string { return merged(d.Tags, d.cluster.Tags(d.Service)) }

// groupNames returns the names of l.groups.
func (d *desired) groupNames(l listenerSpec) []string {
	var all []string
	for _, g := range l.groups {
		all = append(all, d.names.targetGroup(l.port.Number, g))
	}
	return all
}

func (d *desired) listener(port int32) (listenerSpec, bool) {
	i := slices.IndexFunc(d.listeners, func(l listenerSpec) bool { return l.port.Number == port })
	if i < 0 {
		return listenerSpec{}, false
	}
	return d.listeners[i], true
}

func (d *desired) forwarding(l listenerSpec, group string) forwarding {
	return forwarding{protocol: l.protocol, tls: d.termination(l), group: group}
}

func (s Spec) extraCertificates() []string {
	if !s.TerminatesTLS() {
		return nil
	}
	return s.TLS.Certificates[1:]
}

// ingress returns the rules of the load balancer's own security group.
func (s Spec) ingress() []permission {
	var all []permission
	for _, source := range s.sources() {
		all = append(all, s.rulesFor(source)...)
	}
	return all
}

// sources returns the clients to admit, each once and with no ports yet.
func (s Spec) sources() []permission {
	var all []permission
	for _, cidr := range s.sourceRanges() {
		all = append(all, permission{cidr: cidr.Masked()})
	}
	for _, list := range s.Access.PrefixLists {
		all = append(all, permission{prefixList: list})
	}
	return unique(all)
}

// rulesFor returns the rules that admit one of the sources.
func (s Spec) rulesFor(source permission) []permission {
	var all []permission
	admit := func(protocol string, from, to int32) {
		source.protocol, source.from, source.to = protocol, from, to
		all = append(all, source)
	}
	for _, p := range s.Ports {
		admit(strings.ToLower(string(p.Protocol)), p.Number, p.Number)
	}
	// "Packet too big", without which a client behind a tunnel hangs on large replies.
	switch {
	case s.Access.NoPathMTU || source.prefixList != "":
	case isIPv4(source.cidr):
		admit(icmp, 3, 4)
	default:
		admit(icmpv6, 2, -1)
	}
	return all
}

// isOpen reports whether clients can reach every port as the Service describes it.
func (d *desired) isOpen(have *state) bool {
	if g := have.securityGroup; d.usesOwnGroup() && (g == nil || !permissionsOf(g.rules).HasAll(d.ingress()...)) {
		return false
	}
	return !slices.ContainsFunc(d.listeners, func(want listenerSpec) bool {
		l := have.listener(want.port.Number)
		if l == nil || !l.ours || l.protocol != want.protocol {
			return true
		}
		return l.protocol == TLS && slices.ContainsFunc(d.extraCertificates(), func(arn string) bool { return !l.certificates[arn] })
	})
}
