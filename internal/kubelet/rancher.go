package kubelet

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// stringList is a setting of k3s or RKE2, which is a string or a list of them.
type stringList []string

func (l *stringList) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*l = stringList{one}
		return nil
	}
	if json.Unmarshal(data, (*[]string)(l)) != nil {
		return fmt.Errorf("%.80s is neither a string nor a list of strings", data)
	}
	return nil
}

// rancherConfig is what matters to us in one configuration file. A key with a
// + adds to what earlier files said, and one without replaces it.
type rancherConfig struct {
	ClusterCIDR     stringList `json:"cluster-cidr"`
	MoreClusterCIDR stringList `json:"cluster-cidr+"`
	NodeIP          stringList `json:"node-ip"`
	MoreNodeIP      stringList `json:"node-ip+"`
	KubeletArg      stringList `json:"kubelet-arg"`
}

// checkRancher refuses a request that k3s or RKE2 would ignore, or fail to start with.
func (h Host) checkRancher(r Request, l layout, services []service) (notes []string, err error) {
	dir := l.configFile + ".d"
	names, err := h.list(dir, ".yaml", ".yml")
	if err != nil {
		return nil, err
	}
	files := []string{l.configFile}
	for _, name := range names {
		if file := path.Join(dir, name); file != l.pairFile && file != l.providerFile() {
			files = append(files, file)
		}
	}

	var cidrs []string
	var cidrSource string
	for _, file := range files {
		text, _, err := h.read(file)
		if err != nil {
			return nil, err
		}
		var config rancherConfig
		if err := yaml.Unmarshal([]byte(text), &config); err != nil {
			return nil, fmt.Errorf("%s is not a %s configuration: %w", file, r.Distribution, err)
		}
		setsNodeIP := config.NodeIP != nil || config.MoreNodeIP != nil
		if file > l.providerFile() && (setsNodeIP || config.KubeletArg != nil) {
			return nil, fmt.Errorf("%s sets node-ip or kubelet-arg and is read after %s, so it would undo the pair; give it a name that sorts earlier", file, l.pairFile)
		}
		if setsNodeIP {
			notes = append(notes, fmt.Sprintf("the node-ip in %s no longer counts; if the node has joined with it, name the same addresses in --node-ip", file))
		}
		if config.ClusterCIDR != nil {
			cidrs = nil
		}
		if added := slices.Concat(config.ClusterCIDR, config.MoreClusterCIDR); len(added) > 0 {
			cidrs, cidrSource = append(cidrs, added...), file
		}
	}

	// The command line beats every file.
	for _, s := range services {
		args, err := s.args()
		if err != nil {
			return nil, err
		}
		for _, flag := range []string{"--node-ip", "-i"} {
			if value, found := FlagValue(args, flag); found {
				return nil, fmt.Errorf("%s passes %s %q, which beats the pair; take that flag out", s.source, flag, value)
			}
		}
		if values := flagValues(args, "--cluster-cidr"); values != nil {
			cidrs, cidrSource = values, s.source
		}
	}
	return notes, checkFamilies(r, cidrs, cidrSource)
}

func checkFamilies(r Request, cidrs []string, source string) error {
	var families []nodeip.Family
	var terms []string
	for cidr := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(cidrs, " "), ",", " ")) {
		if strings.HasPrefix(cidr, "$") {
			return nil // a variable of the unit, whose value only systemd knows
		}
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
			r.Spec, strings.Join(cidrs, ","), source, strings.Join(terms, ","))
	}
	return nil
}
