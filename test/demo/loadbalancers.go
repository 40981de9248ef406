package main

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

func (d *demo) provisionLoadBalancer() {
	d.step("An IPv4-only Service gets a dual-stack NLB, and an IPv6 client reaches it")
	annotations := bed.Annotations{keys.AWSPrefix + "ip-address-type": "dualstack", keys.AWSPrefix + "scheme": "internet-facing"}
	sayAnnotations(annotations)
	d.CreateService(bed.Service("shop", annotations, bed.Provisioned, bed.IPv4Only))
	d.RunPods("shop", d.nodes...)
	address := bed.Address{Family: bed.IPv6, Host: d.AwaitHostname("shop"), Port: 80}
	answer := d.AwaitAnswer(address)
	d.Must(bed.Equal(answer.Local.Is4(), true))
	say("%s -> %s -> %s", awssim.Client(bed.IPv6), address.Host, answer.Local)

	d.step("With proxy protocol, the IPv4 backend learns the IPv6 client's address")
	sayAnnotations(bed.Annotations{keys.AWSPrefix + "proxy-protocol": "*"})
	d.Annotate("shop", keys.AWSPrefix+"proxy-protocol", "*")
	d.Eventually("the backend reads the client's address", func() error {
		answer = d.AwaitAnswer(address)
		return bed.Equal(answer.Client, awssim.Client(bed.IPv6))
	})
	say("the pod on %s reads %s from the version 2 header", answer.Node, answer.Client)
}

func (d *demo) addAccelerator() {
	d.step("An internal NLB gets a Global Accelerator")
	annotations := bed.Annotations{keys.Accelerator: "true", keys.AWSPrefix + "scheme": "internal"}
	sayAnnotations(annotations)
	d.CreateService(bed.Service("api", annotations, bed.Provisioned))
	d.RunPods("api", d.nodes...)
	d.AwaitCondition("api", keys.AcceleratorReady, metav1.ConditionTrue)

	counts := d.AWS.Calls().Counts()
	d.Must(bed.Equal([]int{counts["CreateAccelerator"], counts["DeleteAccelerator"]}, []int{1, 0}))
	accelerator := d.AWS.Accelerators()[0]
	endpoint := accelerator.Listeners[0].Groups[0].Endpoints[0]
	nlb, _ := d.AWS.LoadBalancer(endpoint.ARN)
	d.Must(bed.Equal([]bool{nlb.Internal, endpoint.Preserve}, []bool{true, true}))
	d.Eventually("the Service's status names the accelerator", func() error { return bed.Equal(d.AwaitHostname("api"), accelerator.DNSName) })
	say("%s %v", accelerator.DNSName, accelerator.Addresses)
	say("-> %s, with client IP preservation, as AWS requires of an internal NLB", nlb.Name)
	say("one CreateAccelerator, and no delete")
}
