//go:build e2e

package kind

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// These steps are about the host's side: `node-agent install` under a real systemd.

func installKeepsKubeletArguments(c *cluster) {
	n := c.ipv4First
	before := n.kubeletArgs()
	c.Must(bed.Contains(strings.Join(before, " "), "--runtime-cgroups=", "--node-ip="))

	n.install("IPv4,IPv6")
	after := n.kubeletArgs()
	c.Must(bed.None(slices.DeleteFunc(before, func(arg string) bool { return slices.Contains(after, arg) })))
	n.awaitRegistration()
}

func kubeletWaitsForLateIPv6(c *cluster) {
	n := c.ipv6First
	n.run("ip address delete %s dev eth0", n.ipv6)
	n.install("IPv6,IPv4")
	c.Consistently(5*time.Second, "no kubelet runs", func() error {
		_, err := n.try("! pgrep --exact kubelet")
		return err
	})

	// With duplicate address detection, so that it is tentative at first.
	n.run("ip address add %s dev eth0", n.ipv6)
	n.awaitRegistration()
}

func ipv6OnlyHostRegisters(c *cluster) {
	n := c.ipv6Only
	// Docker's resolver has only an IPv4 address. EC2 gives such a host a link-local one.
	n.run(`echo %s %s >>/etc/hosts
		ip address delete %s dev eth0
		ip address add 169.254.7.7/32 scope global dev eth0`,
		c.controlPlane.ipv6.Addr(), c.controlPlane.name, n.ipv4)
	n.install("IPv6")
	n.awaitRegistration()
}

// install leaves the node as if its user data had run `node-agent install` before its first kubelet.
func (n *node) install(nodeIP string) {
	n.run("systemctl stop kubelet")
	n.cluster.DeleteNode(n.name)
	n.run(`node-agent install --for kubeadm --node-ip %s --external-cloud-provider
		systemctl start --no-block kubelet`, nodeIP)
}

// awaitRegistration waits for a Node that has the pair and awaits its cloud provider.
func (n *node) awaitRegistration() {
	c := n.cluster
	c.T.Helper()
	c.kubectl("wait", "--for=create", "--timeout=2m", "node/"+n.name)
	c.Eventually(n.name+" is registered with its pair", func() error {
		node := c.GetNode(n.name)
		return errors.Join(
			bed.Equal(node.Annotations[cloudproviderapi.AnnotationAlphaProvidedIPAddr], strings.Join(n.pair, ",")),
			bed.Equal(isUninitialized(node), true),
			bed.Equal(node.Spec.ProviderID, ""))
	})
}

func isUninitialized(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == cloudproviderapi.TaintExternalCloudProvider })
}

func pairSurvivesRestart(c *cluster) {
	n := c.ipv6First
	before := n.kubeletArgs()
	boot := c.GetNode(n.name).Status.NodeInfo.MachineID // kind makes a new one at each start

	// A second address, which a first boot would now choose: IMDS lists it first,
	// and it is on the link before the kubelet starts.
	rival := netip.AddrFrom16([16]byte(append(n.ipv6.Addr().AsSlice()[:8], 0, 0, 0, 0, 0, 1, 0, 1)))
	n.run(`printf '%%s\n' '[Service]' Type=oneshot 'ExecStart=ip address add %s/64 dev eth0 nodad' \
			'[Unit]' DefaultDependencies=no Before=sysinit.target '[Install]' WantedBy=sysinit.target >/etc/systemd/system/rival.service
		systemctl enable rival`, rival)

	c.run("docker", "restart", n.name)
	n.container = c.inspect(n.name)
	c.AWS.UpdateInstance(n.instance.ID, func(i *awssim.Instance) {
		i.ENIs[0].MAC = n.mac // newer engines give a container another at each start
		i.ENIs[0].IPv6 = slices.Insert(i.ENIs[0].IPv6, 0, rival)
	})
	n.serveAWS()
	n.connectPods()

	c.Must(bed.Equal(n.kubeletArgs(), before))
	c.Must(bed.Equal(n.run("node-agent resolve --node-ip IPv6,IPv4"), fmt.Sprintf("%s,%s\n", rival, n.ipv4.Addr())))
	c.Eventually("the new kubelet has reported", func() error {
		return bed.Equal(c.GetNode(n.name).Status.NodeInfo.MachineID == boot, false)
	})
	c.awaitAgents()
	c.Must(n.isInitialized())

	n.run("ip address delete %s/64 dev eth0", rival)
	c.AWS.UpdateInstance(n.instance.ID, func(i *awssim.Instance) { i.ENIs[0].IPv6 = i.ENIs[0].IPv6[1:] })
}

func uninstallRestoresKubeletArguments(c *cluster) {
	n := c.ipv4First
	n.run(`node-agent uninstall --for kubeadm
		systemctl restart kubelet`)
	args := strings.Join(n.kubeletArgs(), " ")
	c.Must(bed.Contains(args, "--runtime-cgroups="))
	c.Must(bed.Equal([]int{strings.Count(args, "--node-ip="), strings.Count(args, "--cloud-provider")}, []int{1, 0}))
}
