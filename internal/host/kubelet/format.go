package kubelet

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// Format is a form in which the pair is written.
type Format string

// The formats. K3sConfig serves RKE2 too.
const (
	Text       Format = "text"
	JSON       Format = "json"
	Env        Format = "env"
	K3sConfig  Format = "k3s"
	NodeConfig Format = "nodeadm"
)

// Formats returns all formats.
func Formats() []Format { return []Format{Text, JSON, Env, K3sConfig, NodeConfig} }

const envVariable = "KUBELET_NODE_IP"

// When its own cloud controller is off, k3s does not pass a dual-stack node-ip on to the kubelet,
// so the kubelet's flag is set too. The + adds to the user's kubelet-arg list.
// https://docs.k3s.io/installation/configuration#value-merge-behavior
const k3sTemplate = `node-ip: "%[1]s"
kubelet-arg+:
  - "node-ip=%[1]s"
`

const nodeadmTemplate = `apiVersion: node.eks.aws/v1alpha1
kind: NodeConfig
spec:
  kubelet:
    flags:
      - "--node-ip=%s"
`

// stringList is a setting of k3s or RKE2, which is a string or a list of them.
type stringList []string

func (l *stringList) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*l = stringList{one}
		return nil
	}
	return json.Unmarshal(data, (*[]string)(l))
}

type jsonResult struct {
	NodeIPs   nodeip.Pair          `json:"nodeIPs"`
	Addresses []corev1.NodeAddress `json:"addresses"`
}

// Render returns pair in this format. Only JSON shows addresses.
func (f Format) Render(pair nodeip.Pair, addresses []corev1.NodeAddress) []byte {
	switch f {
	case JSON:
		data, _ := json.MarshalIndent(jsonResult{pair, addresses}, "", "  ") // nothing in it can fail
		return append(data, '\n')
	case Env:
		return fmt.Appendf(nil, "%s=%s\n", envVariable, pair)
	case K3sConfig:
		return fmt.Appendf(nil, k3sTemplate, pair)
	case NodeConfig:
		return fmt.Appendf(nil, nodeadmTemplate, pair)
	default:
		return fmt.Appendln(nil, pair)
	}
}

// ReadFile returns the pair in a file of this format, or nil. A file that is missing or damaged, as
// after a power cut, is no error, because resolve is about to replace it.
func (f Format) ReadFile(path string) (nodeip.Pair, error) {
	raw, err := readFile(path)
	return f.parse(decode(raw)), err
}

func (f Format) parse(text string) nodeip.Pair {
	pair, _ := nodeip.ParsePair(f.value(text))
	return pair
}

var envAssignment = regexp.MustCompile(`(?m)^\s*(?:export\s+)?` + envVariable + `\s*=([^#\n]*)`)

// value returns the text of the pair, or "".
func (f Format) value(text string) string {
	switch f {
	case Text:
		return text
	case Env:
		value := ""
		for _, match := range envAssignment.FindAllStringSubmatch(text, -1) {
			value = match[1]
		}
		return value
	default:
		// One struct reads the JSON, k3s and nodeadm formats: they share no key, and JSON is YAML.
		var document struct {
			JSON []string   `json:"nodeIPs"`
			K3s  stringList `json:"node-ip"`
			Spec struct {
				Kubelet struct {
					Flags []string `json:"flags"`
				} `json:"kubelet"`
			} `json:"spec"`
		}
		if yaml.Unmarshal([]byte(text), &document) != nil {
			return ""
		}
		flag, _ := FlagValue(document.Spec.Kubelet.Flags, "--node-ip")
		return strings.Join(slices.Concat(document.JSON, document.K3s, []string{flag}), ",")
	}
}
