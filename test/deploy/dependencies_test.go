//go:build linux

package deploy

import (
	"strings"
	"testing"
)

func TestDependenciesStayOut(t *testing.T) {
	const module = "github.com/dualstack-agent/node-agent"
	for pkg, banned := range map[string][]string{
		module + "/cmd/node-agent": {
			"testing",
			module + "/test",
			module + "/deploy",
			"github.com/google/go-containerregistry",
			"github.com/pires/go-proxyproto",
			"github.com/prometheus/client_golang/prometheus/testutil",
			"golang.org/x/crypto/x509roots",
			"k8s.io/client-go/kubernetes/fake",
			"sigs.k8s.io/controller-runtime",
			"sigs.k8s.io/kind",
		},
		module + "/pkg/nodeip": {"k8s.io/client-go", "github.com/aws"},
	} {
		for dependency := range strings.FieldsSeq(run(t, "", "go", "list", "-deps", pkg)) {
			for _, prefix := range banned {
				if strings.HasPrefix(dependency+"/", prefix+"/") {
					t.Errorf("%s depends on %s", pkg, dependency)
				}
			}
		}
	}
}
