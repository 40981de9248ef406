package upgrade

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

const region = "eu-west-1"

// account is a cluster whose AWS account holds what others made before the agent came.
type account struct {
	*virtual.Cluster
	// ids names those things, whose IDs may differ from one simulator to the next.
	ids map[string]string
	// instances are by the names that their Nodes get.
	instances map[string]awssim.Instance
}

// inAccount runs test in virtual time. Recordings depend on all that it sets up, so only add to it.
func inAccount(t *testing.T, test func(account)) {
	t.Helper()
	timing := awssim.Timing{
		Provisioning: time.Minute, Registration: 20 * time.Second, Deregistration: 10 * time.Second,
		Release: 20 * time.Second, Visibility: 2 * time.Second, Deployment: 30 * time.Second,
	}
	virtual.Run(t, awssim.Options{Region: region, Latency: 20 * time.Millisecond, Timing: timing}, func(c *virtual.Cluster) {
		c.Config.GlobalAccelerator = true
		a := account{c, map[string]string{}, map[string]awssim.Instance{}}
		a.addNetwork()
		a.addTerraformGroups()
		a.addCCMLoadBalancer("ccm-plain", 31080)
		a.addCCMLoadBalancer("ccm-proxy", 31081)
		c.Sleep(timing.Visibility)
		test(a)
	})
}

func (a account) addNetwork() {
	a.ids["vpc"], a.ids["nodes' security group"] = a.VPC.VPC, a.VPC.NodeGroup
	for n := range 3 {
		a.ids[fmt.Sprint("public subnet ", n)], a.ids[fmt.Sprint("private subnet ", n)] = a.VPC.Public[n].ID, a.VPC.Private[n].ID
	}
	for n, name := range []string{"a", "b", "c", "d"} {
		subnet := a.VPC.Private[n%3]
		ipv4, ipv6 := subnet.IPv4.Addr().As4(), subnet.IPv6.Addr().As16()
		ipv4[3], ipv6[15] = byte(100+n), byte(100+n)
		a.instances[name] = a.AWS.AddInstance(awssim.Instance{
			ID: "i-0123456789abcdef" + name, Tags: a.VPC.Tags(),
			ENIs: []awssim.ENI{{
				Subnet: subnet.ID, SecurityGroups: []string{a.VPC.NodeGroup}, PrimaryIPv6: true,
				IPv4: []netip.Addr{netip.AddrFrom4(ipv4)}, IPv6: []netip.Addr{netip.AddrFrom16(ipv6)},
			}},
		})
	}
	a.ids["certificate"], a.ids["second certificate"] = a.AWS.AddCertificate(), a.AWS.AddCertificate()
	a.ids["elastic IP"] = a.AWS.AddElasticIP()
	a.ids["prefix list"] = a.AWS.AddPrefixList(awssim.PrefixList{CIDRs: []netip.Prefix{netip.MustParsePrefix("203.0.113.0/24")}, MaxEntries: 2})
	a.ids["office's security group"] = a.AWS.AddSecurityGroup(awssim.SecurityGroup{Name: "office", VPC: a.VPC.VPC})
}

func (a account) addTerraformGroups() {
	var listeners []awssim.Listener
	for n, group := range []awssim.TargetGroup{
		{Name: "web-instances", Attributes: awssim.Attributes{"deregistration_delay.timeout_seconds": "45"}},
		{Name: "web-ipv4", TargetType: "ip"},
		{Name: "web-ipv6", TargetType: "ip", Family: awssim.IPv6},
		{Name: "local"},
	} {
		a.ids[group.Name] = a.VPC.AddBindableGroup(virtual.Namespace, group).ARN
		listeners = append(listeners, awssim.Listener{Port: int32(8000 + n), TargetGroup: a.ids[group.Name]})
	}
	a.ids["terraform"] = a.VPC.AddTerraformNLB("terraform", listeners...).ARN
	a.AWS.Register("web-ipv4", awssim.Target{ID: "192.168.0.1", Port: 8080})
}

// addCCMLoadBalancer makes what the cloud controller manager leaves for a Service with one port.
func (a account) addCCMLoadBalancer(service string, nodePort int32) {
	tags := a.VPC.Tags("kubernetes.io/service-name", virtual.Namespace+"/"+service)
	group := a.AWS.AddTargetGroup(awssim.TargetGroup{Name: "k8s-" + service, VPC: a.VPC.VPC, Port: nodePort, Tags: tags})
	a.AWS.Register(group.ARN, awssim.Target{ID: a.instances["a"].ID, Port: nodePort})
	a.AWS.Allow(a.VPC.NodeGroup, awssim.Permission{Protocol: "tcp", From: nodePort, To: nodePort, CIDR: netip.MustParsePrefix("0.0.0.0/0")})
	lb := a.AWS.AddLoadBalancer(awssim.LoadBalancer{
		Name: service, Tags: tags, Listeners: []awssim.Listener{{Port: 80, TargetGroup: group.ARN}},
		Zones: []awssim.Zone{{Subnet: a.VPC.Public[0].ID}, {Subnet: a.VPC.Public[1].ID}, {Subnet: a.VPC.Public[2].ID}},
	})
	a.ids[group.Name], a.ids[service], a.ids[service+" hostname"] = group.ARN, lb.ARN, lb.DNSName
}

// inventory describes all that the agent could change in AWS.
func (a account) inventory() string {
	targets := map[string][]awssim.Target{}
	for _, group := range a.AWS.TargetGroups() {
		targets[group.Name] = a.AWS.Targets(group.ARN)
	}
	// It does not matter which ID a rule has, nor in which order the rules were made.
	securityGroups := a.AWS.SecurityGroups()
	for _, group := range securityGroups {
		for n := range group.Rules {
			group.Rules[n].ID = ""
		}
		slices.SortFunc(group.Rules, func(a, b awssim.SecurityRule) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
	text, err := json.MarshalIndent([]any{a.AWS.Accelerators(), a.AWS.LoadBalancers(), a.AWS.TargetGroups(), targets, securityGroups}, "", " ")
	check(a.T, err)
	return string(text)
}
