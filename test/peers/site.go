// Package peers replays what the AWS cloud controller manager (CCM) and the AWS
// Load Balancer Controller (LBC) left behind, so that tests of adoption need neither.
//
// Each file in recordings is one Service with its NLB, as the real controller made
// it in the simulator. The tests in package live write them: `make record-peers`.
// IDs that differ from one simulator to the next are written as ${kind/name}.
//
//	site := peers.NewSite(t, c.AWS, c.VPC, c.Kube, "a", "b", "c")
//	loaded := site.Load("ccm-tls") // or each of peers.Recorded("lbc-*")
package peers

import (
	"context"
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// Namespace holds the recorded Services.
const Namespace = metav1.NamespaceDefault

// T is the part of [testing.T] that a Site uses.
type T interface {
	Context() context.Context
	Helper()
	Fatalf(format string, args ...any)
}

// Site is a cluster and its account, virtual or on the test bed. Its methods end the test on an error.
type Site struct {
	t     T
	aws   *awssim.Sim
	vpc   *awssim.Cluster
	kube  kubernetes.Interface
	nodes []string
	// ids has what each ${kind/name} stands for here.
	ids map[string]string
}

// NewSite takes the names of three Nodes, one in each of the private subnets and in their order.
// It gives their instances a primary IPv6 address, and the first two the label pool=edge.
func NewSite(t T, aws *awssim.Sim, vpc *awssim.Cluster, kube kubernetes.Interface, nodes ...string) *Site {
	t.Helper()
	s := newSite(t, aws, vpc)
	s.kube, s.nodes = kube, nodes
	if len(nodes) != len(vpc.Private) {
		t.Fatalf("the recordings need %d nodes, not %q", len(vpc.Private), nodes)
	}
	for n, name := range nodes {
		node, err := kube.CoreV1().Nodes().Patch(t.Context(), name, types.MergePatchType,
			fmt.Appendf(nil, `{"metadata":{"labels":{"pool":%q}}}`, []string{"edge", "edge", "batch"}[n]), metav1.PatchOptions{})
		s.must(err)
		instance := aws.UpdateInstance(path.Base(node.Spec.ProviderID), func(i *awssim.Instance) { i.ENIs[0].PrimaryIPv6 = true })
		if instance.ENIs[0].Subnet != vpc.Private[n].ID {
			t.Fatalf("the recordings need node %s in the private subnet of %s", name, vpc.Private[n].Zone)
		}
		s.ids[fmt.Sprint("instance/", n)] = instance.ID
	}
	return s
}

func newSite(t T, aws *awssim.Sim, vpc *awssim.Cluster) *Site {
	s := &Site{t: t, aws: aws, vpc: vpc, ids: map[string]string{"cluster/name": vpc.Name, "cluster/vpc": vpc.VPC, "cluster/node-group": vpc.NodeGroup}}
	for n := range vpc.Private {
		s.ids[fmt.Sprint("subnet/public-", n)], s.ids[fmt.Sprint("subnet/private-", n)] = vpc.Public[n].ID, vpc.Private[n].ID
	}
	return s
}

func (s *Site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("%v", err)
	}
}

var placeholder = regexp.MustCompile(`\$\{[^}]+\}`)

// Expand fills in the placeholders of a text. What a user would supply is made when it is first named.
func (s *Site) Expand(text string) string {
	s.t.Helper()
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		name := strings.Trim(match, "${}")
		if s.ids[name] != "" {
			return s.ids[name]
		}
		switch path.Dir(name) {
		case "certificate":
			s.ids[name] = s.aws.AddCertificate()
		case "elastic-ip":
			s.ids[name] = s.aws.AddElasticIP()
		case "prefix-list":
			s.ids[name] = s.aws.AddPrefixList(awssim.PrefixList{CIDRs: []netip.Prefix{netip.PrefixFrom(awssim.Client(awssim.IPv4), 24).Masked()}})
		case "security-group":
			clients := netip.PrefixFrom(awssim.Client(awssim.IPv4), 24).Masked()
			s.addSecurityGroup(awssim.SecurityGroup{Name: path.Base(name), Rules: []awssim.SecurityRule{
				{Permission: awssim.Permission{Protocol: "tcp", From: 0, To: 65535, CIDR: clients}},
			}})
		default:
			s.t.Fatalf("nothing is called %s", match)
		}
		return s.ids[name]
	})
}

// addSecurityGroup makes a group, unless the site has made one of that name. Its placeholder is ${security-group/NAME}.
func (s *Site) addSecurityGroup(g awssim.SecurityGroup) {
	if name := "security-group/" + g.Name; s.ids[name] == "" {
		g.VPC = s.vpc.VPC
		s.ids[name] = s.aws.AddSecurityGroup(g)
	}
}
