package peers

import (
	"embed"
	"io/fs"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

//go:embed recordings
var recordings embed.FS

// Bindings is the resource of the LBC's TargetGroupBindings.
var Bindings = schema.GroupVersionResource{Group: "elbv2.k8s.aws", Version: "v1beta1", Resource: "targetgroupbindings"}

// Recorded returns the recorded Services whose names match a pattern. The names start with "ccm-" or
// "lbc-", and those of the Services with pod targets with "lbc-pods".
func Recorded(pattern string) (names []string) {
	files, err := fs.Glob(recordings, "recordings/"+pattern+".yaml")
	if err != nil || len(files) == 0 {
		panic("peers: no recording matches " + pattern)
	}
	for _, file := range files {
		names = append(names, strings.TrimSuffix(path.Base(file), ".yaml"))
	}
	slices.Sort(names)
	return names
}

// Recording is one Service and all that a controller made for it.
type Recording struct {
	Service  *corev1.Service              `json:"service"`
	Pods     []Pod                        `json:"pods"`
	Bindings []*unstructured.Unstructured `json:"bindings,omitempty"`
	AWS      Resources                    `json:"aws"`
}

// Resources are a Service's resources in AWS. Attributes and outbound rules are listed only where they are not AWS's defaults.
type Resources struct {
	LoadBalancer awssim.LoadBalancer
	TargetGroups []TargetGroup
	// SecurityGroups are the load balancer's. Like the NodeRules, some are shared with other Services.
	SecurityGroups []awssim.SecurityGroup
	NodeRules      []awssim.SecurityRule
}

// TargetGroup is a group with its targets.
type TargetGroup struct {
	awssim.TargetGroup
	Targets []awssim.Target
}

// ccmName is the name that the CCM gives a Service's NLB, and by which it finds it again.
func ccmName(service *corev1.Service) string {
	name := "a" + strings.ReplaceAll(string(service.UID), "-", "")
	return name[:min(len(name), 32)]
}
