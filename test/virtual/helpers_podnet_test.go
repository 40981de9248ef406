package virtual_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nodeutil "k8s.io/component-helpers/node/util"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/podnet"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

const (
	podsV4     = "10.244.0.0/16"
	podsV6     = "fd00:10:244::/56"
	bothRanges = podsV4 + "," + podsV6
)

// netSite is a cluster with no Node yet, and two tagged route tables.
type netSite struct {
	site
	tables []string
}

func newNetSite(c *virtual.Cluster, cidrs, routes string) netSite {
	s := netSite{site{c}, c.VPC.TagRouteTables(c.VPC.Private[0], c.VPC.Public[0])}
	s.setFlags(cidrs, routes)
	return s
}

// onNetSite leaves it to the test to start a leader.
func onNetSite(t *testing.T, cidrs, routes string, test func(netSite)) {
	t.Helper()
	virtual.Run(t, awssim.Options{}, func(c *virtual.Cluster) { test(newNetSite(c, cidrs, routes)) })
}

func (s netSite) setFlags(cidrs, routes string) {
	s.T.Helper()
	var err error
	s.Config.PodNetwork.CIDRs, err = podnet.ParseTerms(cidrs)
	s.must(nil, err)
	s.Config.PodNetwork.Routes, err = podnet.ParseRanges(routes)
	s.must(nil, err)
}

// launch makes an instance whose source/destination check is off.
func (s netSite) launch(edits ...func(*awssim.Instance)) awssim.Instance {
	return s.AWS.UpdateInstance(s.VPC.AddNode(0).ID, func(i *awssim.Instance) {
		i.ENIs[0].NoSourceDestCheck = true
		for _, edit := range edits {
			edit(i)
		}
	})
}

// join adds a Node, with the ranges that somebody else has given it, if any.
func (s netSite) join(name string, ranges ...string) awssim.Instance {
	s.T.Helper()
	defer s.Sleep(moment)
	return s.RegisterNode(name, s.launch(), func(n *v1.Node) { n.Spec.PodCIDRs = ranges })
}

// replaceInstance puts a new instance under an old Node, as its agent would report it.
func (s netSite) replaceInstance(name string) awssim.Instance {
	s.AWS.Terminate(s.Instance(name).ID)
	in := s.launch()
	s.UpdateNode(name, func(n *v1.Node) {
		n.Annotations[keys.InstanceID], n.Annotations[keys.NodeIPs] = in.ID, fmt.Sprint(in.IPv4(), ",", in.IPv6())
	})
	return in
}

func (s netSite) nodeObject(name string) *v1.Node {
	s.T.Helper()
	node, err := s.Kube.CoreV1().Nodes().Get(s.T.Context(), name, metav1.GetOptions{})
	s.must(node, err)
	return node
}

func (s netSite) cidrs(name string) string {
	return strings.Join(s.nodeObject(name).Spec.PodCIDRs, ",")
}

// prefixes returns those of a Node's ENI, IPv4 first.
func (s netSite) prefixes(name string) string {
	all := s.AWS.Instance(s.Instance(name).ID).ENIs[0].Prefixes
	slices.SortFunc(all, netip.Prefix.Compare)
	return podnet.Ranges(all).String()
}

// unavailable returns a Node's NetworkUnavailable as "Status Reason", or "".
func (s netSite) unavailable(name string) string {
	if _, c := nodeutil.GetNodeCondition(&s.nodeObject(name).Status, v1.NodeNetworkUnavailable); c != nil {
		return fmt.Sprint(c.Status, " ", c.Reason)
	}
	return ""
}

const (
	networkUp   = "False RouteCreated"
	networkDown = "True NoRouteCreated"
)

type routeMap = map[string]string

func (s netSite) routes(table string) routeMap {
	routes := routeMap{}
	for to, target := range s.AWS.RouteTable(table).Routes {
		routes[to.String()] = target
	}
	return routes
}

func (s netSite) wantRoutes(want routeMap) {
	s.T.Helper()
	for _, table := range s.tables {
		s.equal("routes of "+table, s.routes(table), want)
	}
}

// setRoute acts as somebody else. An empty target deletes.
func (s netSite) setRoute(table, to, target string) {
	s.AWS.UpdateRouteTable(table, func(t *awssim.RouteTable) {
		if t.Routes[netip.MustParsePrefix(to)] = target; target == "" {
			delete(t.Routes, netip.MustParsePrefix(to))
		}
	})
}

func eniOf(in awssim.Instance) string { return in.ENIs[0].ID }
