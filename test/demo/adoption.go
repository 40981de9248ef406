package main

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// leftByCCM makes the Service "legacy" and its NLB as the cloud controller manager leaves them, and returns the DNS name.
func (d *demo) leftByCCM() string {
	service := d.CreateService(bed.Service("legacy", bed.Annotations{keys.AWSPrefix + "type": "nlb"}, bed.IPv4Only, func(s *corev1.Service) {
		s.Spec.Type, s.Finalizers = corev1.ServiceTypeLoadBalancer, []string{keys.CCM.Finalizer()}
	}))
	var instances []awssim.Instance
	for _, n := range d.nodes {
		instances = append(instances, n.Instance)
	}
	nlb := d.VPC.AddCCMNLB(bed.Namespace+"/legacy", map[int32]int32{80: service.Spec.Ports[0].NodePort}, instances...)
	d.AWS.SetTags(nlb.Listeners[0].ARN, nlb.Tags)
	for _, rule := range d.AWS.SecurityGroup(d.VPC.NodeGroup).Ingress() {
		if rule.From == service.Spec.Ports[0].NodePort && rule.CIDR.IsValid() {
			d.AWS.Revoke(d.VPC.NodeGroup, rule.ID)
			d.AWS.AddRule(d.VPC.NodeGroup, awssim.SecurityRule{Permission: rule.Permission, Description: "kubernetes.io/rule/nlb/client=" + nlb.Name})
		}
	}
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: nlb.DNSName}}
	_, err := d.Kube.CoreV1().Services(bed.Namespace).UpdateStatus(d.T.Context(), service, metav1.UpdateOptions{})
	d.Must(err)
	d.RunPods("legacy", d.nodes...)
	return nlb.DNSName
}

func (d *demo) adoptLoadBalancer() {
	d.step("An NLB of the cloud controller manager's is audited")
	host := d.leftByCCM()
	client := d.StartClient(bed.Address{Family: bed.IPv4, Host: host, Port: 80})
	d.operate("adopt legacy", "once its owner lets go")

	d.step("The agent adopts it in place")
	sayAnnotations(bed.Annotations{keys.AWSPrefix + "type": "external"})
	d.Annotate("legacy", keys.AWSPrefix+"type", "external")
	d.AWS.ResetCalls()
	d.operate("adopt --apply legacy", "1 Service adopted")
	writes := d.AWS.Calls().Writes()
	d.Must(bed.None(writes.Where(func(c awssim.Call) bool { return c.Action != "AddTags" && c.Action != "CreateTags" })))
	say("AWS got %d writes, and all were tags", len(writes))

	d.step("The adopted NLB becomes dual-stack, under the same DNS name")
	sayAnnotations(bed.Annotations{keys.AWSPrefix + "ip-address-type": "dualstack"})
	d.Annotate("legacy", keys.AWSPrefix+"ip-address-type", "dualstack")
	answer := d.AwaitAnswer(bed.Address{Family: bed.IPv6, Host: host, Port: 80})
	d.Must(bed.Equal(d.AwaitHostname("legacy"), host))
	say("%s -> %s -> %s", awssim.Client(bed.IPv6), host, answer.Local)
	say("through the last three steps an IPv4 client made %d connections, and none failed", client.MustNotHaveFailed())
}

// operate shows a command of the operator's, which must succeed and print want.
func (d *demo) operate(command, want string) {
	say("$ node-agent %s", command)
	result := d.Run(strings.Fields(command)...)
	for line := range strings.Lines(result.Stdout) {
		if line = strings.TrimRight(line, "\n"); line != "" {
			say("  %s", line)
		}
	}
	if err := bed.Contains(result.Stdout, want); err != nil || result.Code != 0 {
		d.T.Fatalf("exit %d: %v\n%s", result.Code, err, result.Stderr)
	}
}
