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

// checkRancher refuses a request that k3s or RKE2 would ignore, or fail to start with.
func checkRancher(r Request, s startup, have installed) (notes []string, err error) {
	own, kubelets := s.settings.named("node-ip", "i"), s.kubeletArgs().named("node-ip", "node_ip")
	for _, given := range slices.Concat(own, kubelets, s.replaced.named("node-ip", "kubelet-arg")) {
		switch {
		case given.origin == commandLine:
			return nil, fmt.Errorf("%s passes %s %.100q on the command line, which beats the pair; take it out", given.source, given.name, given.value)
		case given.origin == laterFile:
			return nil, fmt.Errorf("%s sets %s and is read after our files in that directory, so it would undo the pair; give it a name that sorts before %s",
				given.source, given.name, fileStem)
		// k3s does not start with two spellings of its own flag, and passes node_ip to the kubelet after node-ip.
		case given.name == "i" || given.name == "node_ip":
			return nil, fmt.Errorf("%s sets %s to %.100q, which the pair cannot replace in that spelling; take it out, or spell it node-ip", given.source, given.name, given.value)
		}
	}
	notes = slices.Concat(
		noteOverriddenNodeIP(r, setting{value: own.joined(), source: own.last("node-ip").source}),
		noteOverriddenNodeIP(r, kubelets.last("node-ip")))
	if !r.ExternalCloudProvider {
		return notes, nil
	}
	more, err := checkCloudProvider(r.Distribution, s, have)
	return append(notes, more...), err
}

// kubeletArgs returns the flags that kubelet-arg passes to the kubelet. They may be written without
// leading dashes, and with a + or - after the name, which appends or prepends the value.
func (s startup) kubeletArgs() settings {
	args := s.settings.named("kubelet-arg")
	for i := range args {
		name, value, _ := strings.Cut(args[i].value, "=")
		args[i].name, args[i].value = strings.Trim(name, "-+"), value
	}
	return args
}

// checkCloudProvider checks the user's settings against those in [Distribution.providerConfig].
func checkCloudProvider(d Distribution, s startup, have installed) (notes []string, err error) {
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

	// With cloud-provider-name: aws, RKE2 takes the Node's name from IMDS. The first release's
	// provider file overrode that key, so removing the override would bring that name back.
	value := func(flag string) string { return cmp.Or(s.settings.last(flag).value, s.variable(d, flag).text) }
	overridden := have.setsCloudProviderName() && value("cloud-provider-name") == "aws" && s.settings.last("cloud-provider-name").origin == earlierFile
	namedByIMDS, _ := strconv.ParseBool(value("node-name-from-cloud-provider-metadata"))
	if overridden && !namedByIMDS && value("node-name") == "" {
		return nil, fmt.Errorf("%s has overridden cloud-provider-name: aws, and replacing that file could rename the Node; "+
			"set node-name in %s to the name that the Node has now", have.providerFiles[0], s.configFile)
	}
	return notes, nil
}

// checkClusterCIDR refuses a request whose families differ from those of cluster-cidr, as the
// server would then not start. Only a server reads that key. On a host with no server it is checked
// all the same, because it still shows the cluster's families.
// https://docs.k3s.io/networking/basic-network-options#dual-stack-ipv4--ipv6-networking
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
