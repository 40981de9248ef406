package nlb

import (
	"cmp"
	"slices"
	"strings"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// desired is a Spec whose references have been looked up in the account.
type desired struct {
	Spec
	identity

	name      string
	listeners []listenerSpec
	subnets   []subnetMapping
	// namedGroups are the IDs of the user's security groups.
	namedGroups []string
	// recorded is the owner's Record as it was before this run.
	recorded Record

	// The rest is for a shared load balancer.

	membership Membership
	// handed holds the heirs of the ports that have passed to them, which are then no longer among Ports.
	handed map[int32]string
	// withheld holds the refusals of ports that have no listener, and are kept for another Service.
	withheld map[int32]error
	// sharedTags are the tags of what all members share.
	sharedTags map[string]string
}

// newDesired returns what can be known of spec without the account.
func newDesired(spec Spec, cluster keys.Cluster) *desired {
	d := &desired{Spec: spec, identity: newIdentity(cluster, spec.Owner, spec.Adoption), listeners: spec.listeners()}
	d.sharedOwner = spec.Share.Owner
	d.name = cmp.Or(spec.Name, d.loadBalancerName())
	for i, l := range d.listeners {
		for _, g := range l.groups {
			d.listeners[i].groupNames = append(d.listeners[i].groupNames, d.targetGroupName(l.port.Number, g))
		}
	}
	return d
}

// deleting reports whether nothing at all is desired.
func (d *desired) deleting() bool { return len(d.listeners)+len(d.handed) == 0 }

// resolve fills in what the Spec means in the account, or says why it cannot be had there.
func (d *desired) resolve(account *survey, have *observed) (err error) {
	d.avoidSharedNames(account)
	var live []subnetMapping
	if lb := have.loadBalancer(); lb != nil {
		if d.SchemeIsDefault {
			d.Scheme = lb.scheme
		}
		if err := cmp.Or(d.checkLive(lb), d.checkAddresses()); err != nil {
			return err
		}
		d.name, live = lb.name, lb.subnets
	} else if d.Adoption.LoadBalancer != "" {
		// A new one could not be as the peer made it, and would have another DNS name anyway.
		return report.Refuse("AdoptedNLBGone", "the adopted NLB %s has been deleted, or has lost its tags; put those back, or create the Service again with loadBalancerClass: %s",
			d.Adoption.LoadBalancer, keys.LoadBalancerClass)
	}
	if err := cmp.Or(d.checkNamesakes(account), d.checkNamesFree(account, have)); err != nil {
		return err
	}
	if d.subnets, err = d.place(d.cluster.Name, account.subnets, live); err != nil {
		return err
	}
	for _, name := range slices.Concat(d.Access.SecurityGroups, d.Access.ExtraSecurityGroups) {
		id, err := findSecurityGroup(account, name)
		if err != nil {
			return err
		}
		d.namedGroups = append(d.namedGroups, id)
	}
	return nil
}

// keepGroupsOf desires the groups that a listener uses, if they have the owner's tags and the right
// type, whatever their names. A derived name is tied to its port, so on any other it is drift.
func (d *desired) keepGroupsOf(l *listener, have *observed) {
	want, _ := d.listener(l.port)
	for _, name := range l.groups() {
		if g := have.groups[name]; g != nil && !isDerived(name) && !d.wantsGroup(name) {
			if i := slices.Index(want.groups, g.groupType); i >= 0 {
				want.groupNames[i] = name
			}
		}
	}
}

func (d *desired) wantsGroup(name string) bool {
	return slices.ContainsFunc(d.listeners, func(l listenerSpec) bool { return slices.Contains(l.groupNames, name) })
}

// resourceNames returns the names of the load balancer and the target groups.
func (d *desired) resourceNames() []string {
	all := []string{d.name}
	for _, l := range d.listeners {
		all = append(all, l.groupNames...)
	}
	return all
}

// checkLive refuses what only a new load balancer could give.
func (d *desired) checkLive(lb *loadBalancer) error {
	const how = "; undo the change, or make a second Service with the new setting, move the clients to it, and delete this one"
	switch {
	case d.Adoption.LoadBalancer == "" && !d.shared() && d.cluster.PeerService(lb.tags) == d.owner.Name:
		return report.Refuse("AdoptRemoved", "NLB %s was made by %s, and the record of its adoption is gone, so it stays as it is; annotate the Service with %s=true",
			lb.name, keys.MakerOf(lb.tags).Title(), keys.Adopt)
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
	theirs := account.observedOf(d.identity, keys.Namesake)
	var arns, ids []string
	for _, lb := range theirs.balancers {
		arns = append(arns, lb.arn)
	}
	for _, g := range sortedValues(theirs.groups) {
		arns = append(arns, g.arn)
	}
	if theirs.securityGroup != nil {
		ids = append(ids, theirs.securityGroup.ID)
	}
	if g := account.Groups.Named(sharedGroupName(d.cluster.Name)); g != nil && d.usesShared() && d.cluster.Owns(g.Tags, "") == keys.Namesake {
		ids = append(ids, g.ID)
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
func (d *desired) checkNamesFree(account *survey, have *observed) error {
	if lb := account.balancers[d.name]; lb != nil && have.loadBalancer() == nil && d.ofWhole().owns(lb.tags) == keys.Foreign {
		return d.nameTaken(LoadBalancer, d.name)
	}
	if g := account.Groups.Named(d.securityGroupName()); g != nil && d.usesOwnGroup() && d.ofWhole().owns(g.Tags) == keys.Foreign {
		return d.nameTaken(SecurityGroup, g.Name)
	}
	if g := account.Groups.Named(sharedGroupName(d.cluster.Name)); g != nil && d.usesShared() && d.cluster.Owns(g.Tags, "") == keys.Foreign {
		return report.Refuse("NameTaken", "security group %s has the name of the one that the cluster's NLBs share, but not its tags %v; put them back, or delete the group",
			g.ID, d.cluster.Tags(""))
	}
	for _, l := range d.listeners {
		for _, name := range l.groupNames {
			if g := account.groups[name]; g != nil && have.groups[name] == nil && d.owns(g.tags) == keys.Foreign {
				return d.nameTaken(TargetGroup, name)
			}
		}
	}
	return nil
}

func (d *desired) nameTaken(kind Kind, name string) error {
	fix := "put its tags back if it is this Service's, or delete it"
	owner := d.ofWhole().owner
	if kind == TargetGroup {
		owner = d.owner
	}
	if name == d.Name {
		fix = "choose another name in " + keys.AWSPrefix + "name, or bind its groups with " + keys.TargetGroups
	}
	return report.Refuse("NameTaken", "a %s named %s exists, but not in this VPC with the tags %s=%s and %s=%s, so the agent leaves it alone; %s",
		kind, name, keys.ClusterTag, d.cluster.Name, keys.ServiceTag, owner.Name, fix)
}

func findSecurityGroup(account *survey, name string) (string, error) {
	var ids []string
	for _, g := range account.Groups.Sorted() {
		if g.ID == name || g.Name == name || g.Tags["Name"] == name {
			ids = append(ids, g.ID)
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

func (s Spec) usesOwnGroup() bool {
	return len(s.Access.SecurityGroups) == 0 && !s.Adoption.NoSecurityGroups
}

func (s Spec) usesShared() bool { return !s.Access.NoNodeRules && !s.Adoption.NodeRules.Exists() }

// usesInherited reports whether the agent keeps the node rules that a peer began.
func (s Spec) usesInherited() bool { return !s.Access.NoNodeRules && s.Adoption.NodeRules.Exists() }

// tags returns the tags of a new resource.
func (d *desired) tags() map[string]string { return merged(d.Tags, d.ownerTags()) }

// wholeTags returns the tags of a new load balancer or security group. No member's own go on a shared one.
func (d *desired) wholeTags() map[string]string {
	if d.shared() {
		return merged(d.sharedTags, d.ofWhole().ownerTags())
	}
	return d.tags()
}

func (d *desired) listener(port int32) (listenerSpec, bool) {
	i := slices.IndexFunc(d.listeners, func(l listenerSpec) bool { return l.port.Number == port })
	if i < 0 {
		return listenerSpec{}, false
	}
	return d.listeners[i], true
}

func (d *desired) listenerConfig(l listenerSpec, group string) listenerConfig {
	return listenerConfig{protocol: l.protocol, tls: d.tlsConfig(l), group: group}
}

func (s Spec) extraCertificates() []string {
	if !s.TerminatesTLS() {
		return nil
	}
	return s.TLS.Certificates[1:]
}

// isOpen reports whether clients can reach every port as the Service describes it.
func (d *desired) isOpen(have *observed) bool {
	if g := have.securityGroup; d.usesOwnGroup() && (g == nil || !securitygroup.Permissions(g.Rules).HasAll(d.ingress()...)) {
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
