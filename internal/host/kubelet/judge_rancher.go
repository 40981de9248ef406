package kubelet

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// judgeRancher refuses a request that k3s or RKE2 would ignore, or fail to start with.
func judgeRancher(r Request, s startup, have installed) (notes []string, err error) {
	own, kubelets := s.settings.named("node-ip", "i"), s.kubeletArgs().named("node-ip", "node_ip")
	for _, pinned := range slices.Concat(own, kubelets, s.replaced.named("node-ip", "kubelet-arg")) {
		switch {
		case pinned.origin == commandLine:
			return nil, fmt.Errorf("%s passes %s %.100q on the command line, which beats the pair; take it out", pinned.source, pinned.name, pinned.value)
		case pinned.origin == laterFile:
			return nil, fmt.Errorf("%s sets %s and is read after our files in that directory, so it would undo the pair; give it a name that sorts before %s",
				pinned.source, pinned.name, fileStem)
		// k3s does not start with two spellings of its own flag, and passes node_ip to the kubelet after node-ip.
		case pinned.name == "i" || pinned.name == "node_ip":
			return nil, fmt.Errorf("%s sets %s to %.100q, which the pair cannot replace in that spelling; take it out, or spell it node-ip", pinned.source, pinned.name, pinned.value)
		}
	}
	notes = slices.Concat(
		noLongerCounts(r, setting{value: own.joined(), source: own.last("node-ip").source}),
		noLongerCounts(r, kubelets.last("node-ip")))
	if r.ExternalCloudProvider {
		more, err := judgeProvider(r.Distribution, s, have)
		if err != nil {
			return nil, err
		}
		notes = append(notes, more...)
	}
	return notes, nil
}

// kubeletArgs returns what kubelet-arg passes on. Its dashes are optional, and a
// + or - after a name says where the value goes among others.
func (s startup) kubeletArgs() settings {
	args := s.settings.named("kubelet-arg")
	for i := range args {
		name, value, _ := strings.Cut(args[i].value, "=")
		args[i].name, args[i].value = strings.Trim(name, "-+"), value
	}
	return args
}

// judgeProvider judges what [Distribution.providerConfig] would meet.
func judgeProvider(d Distribution, s startup, have installed) (notes []string, err error) {
	if provider := s.kubeletArgs().last("cloud-provider"); provider.origin != earlierFile && provider.value != "external" {
		return nil, fmt.Errorf("%s gives the kubelet the cloud-provider %.100q, which beats --external-cloud-provider; take it out", provider.source, provider.value)
	}
	if address := s.settings.last("node-external-ip"); address.value != "" {
		notes = append(notes, fmt.Sprintf("only %s's own cloud controller publishes the node-external-ip in %s; the agent takes the ExternalIP from IMDS", d, address.source))
	}
	disable := s.settings.last("disable-cloud-controller")
	disabled, _ := strconv.ParseBool(disable.value)
	switch {
	case disabled || s.hasWord("agent"):
	case d == RKE2 && disable.name != "":
		return nil, fmt.Errorf("%s sets disable-cloud-controller to %.100q, so RKE2's own controller would initialize the Node; take out that, or --external-cloud-provider",
			disable.source, disable.value)
	case d == RKE2:
		notes = append(notes, "on a server this sets disable-cloud-controller: true, which every server of the cluster must have")
	case s.exists():
		notes = append(notes, "k3s's own cloud controller will initialize the Node and give it a k3s:// providerID, unless every server has disable-cloud-controller: true")
	}

	// The first release overrode a cloud-provider-name of "aws", which takes the Node's name from IMDS.
	value := func(flag string) string { return cmp.Or(s.settings.last(flag).value, s.variable(d, flag).text) }
	overridden := have.namesRKE2sProvider() && value("cloud-provider-name") == "aws" && s.settings.last("cloud-provider-name").origin == earlierFile
	namedByIMDS, _ := strconv.ParseBool(value("node-name-from-cloud-provider-metadata"))
	if overridden && !namedByIMDS && value("node-name") == "" {
		return nil, fmt.Errorf("%s has overridden cloud-provider-name: aws, and replacing that file could rename the Node; "+
			"set node-name in %s to the name that the Node has now", have.providerFiles[0], s.configFile)
	}
	return notes, nil
}

// checkClusterCIDR holds the pair against the ranges of the host's servers. An
// agent ignores the key, but with no server here it still tells of the cluster.
func checkClusterCIDR(r Request, startups []startup) error {
	isServer := func(s startup) bool { return s.hasWord("server") }
	for _, s := range startups {
		if isServer(s) || !slices.ContainsFunc(startups, isServer) {
			if err := checkFamilies(r, s.settings.named("cluster-cidr")); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkFamilies(r Request, cidrs settings) error {
	source := cidrs.last("cluster-cidr").source
	var families []nodeip.Family
	var terms []string
	for cidr := range strings.FieldsSeq(strings.ReplaceAll(cidrs.joined(), ",", " ")) {
		prefix, err := netip.ParsePrefix(cidr)
		if err != nil {
			return fmt.Errorf("%s: cluster-cidr has %.80q, which is not a CIDR; mend it, as %s would not start", source, cidr, r.Distribution)
		}
		if family := nodeip.FamilyOf(prefix.Addr()); !slices.Contains(families, family) {
			families, terms = append(families, family), append(terms, string(family))
		}
	}
	if families != nil && !slices.Equal(families, r.Spec.Families()) {
		return fmt.Errorf("--node-ip %s does not fit the cluster-cidr %q in %s: a node must have the cluster's families, in the cluster's order; use --node-ip %s",
			r.Spec, cidrs.joined(), source, strings.Join(terms, ","))
	}
	return nil
}
