package virtual_test

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

func TestARNOfAnotherAccountOrRegionIsRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	for ours, theirs := range map[string]string{awssim.Account: "999988887777", "eu-west-1": "us-east-2"} {
		t.Run(theirs, func(t *testing.T) {
			virtual.Run(t, awssim.Options{}, func(c *virtual.Cluster) {
				c.AddNode("a")
				c.Start()
				group := c.VPC.AddBindableGroup(virtual.Namespace, awssim.TargetGroup{Name: "web"}).ARN
				c.AddService("bound", map[string]string{keys.TargetGroups: strings.Replace(group, ours, theirs, 1)})
				c.AwaitCondition(time.Minute, "bound", keys.TargetsSynced, metav1.ConditionFalse, "is in", theirs, "the agent works in", ours)

				c.AddService("tls", map[string]string{keys.AWSPrefix + "ssl-cert": strings.Replace(c.AWS.AddCertificate(), ours, theirs, 1)}, virtual.OurClass)
				c.AwaitCondition(time.Minute, "tls", keys.LoadBalancerReady, metav1.ConditionFalse, "is in", theirs, "the agent works in", ours)
			})
		})
	}
}
