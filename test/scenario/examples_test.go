package scenario

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/cli/manifest"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/test/bed"
	"github.com/dualstack-agent/node-agent/test/bed/controlplane"
)

func TestEveryExampleWorks(t *testing.T) {
	t.Parallel()
	b := bed.New(t, bed.Options{Flags: []string{"--global-accelerator"}})
	root, err := bed.Root()
	b.Must(err)
	folder := filepath.Join(root, "examples")
	paths, err := filepath.Glob(filepath.Join(folder, "*.yaml"))
	b.Must(err)

	// What the examples' comments ask the reader to have.
	b.CreateLoadBalancer("terraform", map[int32]bed.Group{80: b.CreateGroup("web-http"), 443: b.CreateGroup("web-https")})
	certificate := regexp.MustCompile(`arn:aws:acm:\S+`)
	var services []*corev1.Service
	for _, path := range paths {
		text, err := os.ReadFile(path)
		b.Must(err)
		text = certificate.ReplaceAll(text, []byte(b.AWS.AddCertificate()))
		b.Must(controlplane.Apply(t.Context(), b.Config(), text))
		found, err := manifest.Read(bytes.NewReader(text))
		b.Must(err)
		services = append(services, found...)
	}
	old := b.GetService("from-ccm")
	nlb := b.VPC.AddCCMNLB("default/from-ccm", map[int32]int32{80: old.Spec.Ports[0].NodePort})
	old.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: nlb.DNSName}}
	_, err = b.Kube.CoreV1().Services(bed.Namespace).UpdateStatus(t.Context(), old, metav1.UpdateOptions{})
	b.Must(err)

	a := b.AddNode("a")
	for _, service := range services {
		b.RunPods(service.Name, a)
	}
	for _, service := range services {
		claim := spec.Parse(b.GetService(service.Name), spec.Options{}).Claim
		for condition, due := range map[string]bool{keys.TargetsSynced: true, keys.LoadBalancerReady: claim.Provisions, keys.AcceleratorReady: claim.Accelerates} {
			if due {
				b.AwaitCondition(service.Name, condition, metav1.ConditionTrue)
			}
		}
	}
	for _, name := range []string{"dual-stack", "client-addresses"} {
		for _, address := range bed.BothFamilies(b.AwaitHostname(name), 80) {
			b.AwaitAnswer(address)
		}
	}
	if out := operate(b, 0, "plan --offline -f "+folder); strings.Contains(out, "for nothing") {
		t.Errorf("an example has nothing to do with the agent:\n%s", out)
	}
}
