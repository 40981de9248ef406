package bed

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	corev1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/netns"
)

// Node is a machine: an instance in the simulator, and a network namespace
// with a link for each ENI. It runs kube-proxy.
type Node struct {
	// Instance is as it was launched, or last changed through the Node.
	awssim.Instance
	Name string
	Host *netns.Namespace
	// Agent is the DaemonSet's pod that was started last, if any.
	Agent *Agent
	// Binary, if set, is what later agents on the node run in place of the one under test.
	Binary string

	bed             *Bed
	links           []netlink.Link // by ENI
	awsURL, imdsURL string
	stopKubeProxy   func()
}

// AddNode launches an instance, registers its Node and starts the agent there.
// It does not wait for the agent: see [Cluster.AwaitInitialized].
func (b *Bed) AddNode(name string, edits ...func(*corev1.Node)) *Node {
	b.T.Helper()
	n := b.Launch(name)
	n.Register(edits...)
	n.StartAgent()
	return n
}

// AddPlainNode adds a node that runs no agent and that a cloud controller
// manager has initialized. It costs far less than [Bed.AddNode].
func (b *Bed) AddPlainNode(name string, edits ...func(*corev1.Node)) *Node {
	b.T.Helper()
	n := b.Launch(name)
	n.Register(append([]func(*corev1.Node){InitializedAs(n.Instance)}, edits...)...)
	return n
}

// In is an edit that launches an instance in another subnet.
func In(subnet awssim.Subnet) func(*awssim.Instance) {
	return func(i *awssim.Instance) { i.ENIs[0].Subnet = subnet.ID }
}

// Launch boots a machine, by default in the first private subnet. Its links
// hold all its addresses. Kubernetes knows nothing of it yet.
func (b *Bed) Launch(name string, edits ...func(*awssim.Instance)) *Node {
	b.T.Helper()
	instance := awssim.Instance{
		Tags: b.VPC.Tags(),
		ENIs: []awssim.ENI{{Subnet: b.VPC.Private[0].ID, SecurityGroups: []string{b.VPC.NodeGroup}}},
	}
	for _, edit := range edits {
		edit(&instance)
	}
	n := &Node{Name: name, Instance: b.AWS.AddInstance(instance), Host: b.newNamespace(), bed: b}
	n.awsURL, n.imdsURL = b.serve(n.Host, b.AWS, nil), b.serve(n.Host, b.AWS.IMDS(n.ID), nil)
	for range n.ENIs {
		n.plugNext()
	}
	n.stopKubeProxy = b.proxy.run(name, n.Host)
	b.atEnd(n.stopKubeProxy)
	return n
}

// Attach adds an ENI to the running machine.
func (n *Node) Attach(eni awssim.ENI) awssim.ENI {
	n.UpdateInstance(func(i *awssim.Instance) { i.ENIs = append(i.ENIs, eni) })
	n.plugNext()
	return n.ENIs[len(n.ENIs)-1]
}

func (n *Node) plugNext() {
	index := len(n.links)
	eni := n.ENIs[index]
	n.links = append(n.links, n.bed.plug(n.Host, fmt.Sprint("eth", index), eni.MAC))
	for _, addr := range slices.Concat(eni.IPv4, eni.IPv6) {
		n.AddAddress(index, addr)
	}
}

// UpdateInstance changes what EC2 and IMDS say of the machine, and not its links.
func (n *Node) UpdateInstance(edit func(*awssim.Instance)) {
	n.Instance = n.bed.AWS.UpdateInstance(n.ID, edit)
}

// Link returns the link of the ENI with an index.
func (n *Node) Link(eni int) netlink.Link { return n.links[eni] }

// AddAddress puts an address on an ENI's link, as DHCP would.
func (n *Node) AddAddress(eni int, addr netip.Addr) {
	n.bed.T.Helper()
	n.bed.Must(n.Host.Netlink.AddrAdd(n.links[eni], hostAddress(addr)))
	if eni == 0 {
		n.bed.Must(n.Host.Netlink.RouteReplace(defaultRoute(n.links[eni], addr)))
	}
}

// RemoveAddress takes an address off an ENI's link.
func (n *Node) RemoveAddress(eni int, addr netip.Addr) {
	n.bed.T.Helper()
	n.bed.Must(n.Host.Netlink.AddrDel(n.links[eni], hostAddress(addr)))
}

// Terminate ends the machine: its processes, its ports and its instance. The Node stays.
func (n *Node) Terminate() {
	for _, a := range n.bed.Agents() {
		if a.Node == n {
			a.Kill()
		}
	}
	n.stopKubeProxy()
	n.bed.AWS.Terminate(n.ID)
}
