package virtual_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// Package spec tests what each row means. This test puts the bad ones on a
// Service that has a working NLB and an accelerator.
func TestBadAnnotationsChangeNothingAndWarnOnce(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("../../internal/leader/spec/testdata/annotations.tsv")
	if err != nil {
		t.Fatal(err)
	}
	expand := strings.NewReplacer("…-", keys.AWSPrefix, `\n`, "\n",
		"<a load balancer's ARN>", "arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/a/0123456789abcdef").Replace

	virtual.Run(t, awssim.Options{}, func(c *virtual.Cluster) {
		c.Config.GlobalAccelerator = true
		c.AddNode("a")
		c.AddService("web", map[string]string{keys.Accelerator: "true"}, virtual.OurClass, func(s *v1.Service) {
			s.Spec.Ports = append(s.Spec.Ports, v1.ServicePort{Name: "https", Port: 443})
		})
		c.Start()
		c.AwaitCondition(10*time.Minute, "web", keys.AcceleratorReady, metav1.ConditionTrue)

		for line := range strings.Lines(string(text)) {
			row := strings.Split(strings.TrimSpace(line), "\t")
			refused := len(row) == 3 && strings.HasPrefix(row[2], "refused")
			if !refused && (len(row) != 3 || !strings.HasPrefix(row[2], "Warning")) {
				continue
			}
			c.Start() // client-go would combine so many Events of one leader
			c.Sleep(time.Second)
			key := expand(row[0])
			before, warned := c.Service("web").Annotations[key], c.Warnings("web")
			c.AWS.ResetCalls()
			c.Annotate("web", key, expand(row[1]))
			c.Sleep(2 * c.Config.ResyncPeriod)

			fresh := slices.DeleteFunc(c.Warnings("web"), func(w string) bool { return slices.Contains(warned, w) })
			if len(fresh) != 1 || !strings.Contains(fresh[0], key) {
				t.Errorf("%q: got Warnings %q, want one that names the key", row, fresh)
			}
			conditions := c.Service("web").Status.Conditions
			if slices.ContainsFunc(conditions, func(c metav1.Condition) bool { return c.Status == metav1.ConditionFalse }) != refused {
				t.Errorf("%q: conditions %v", row, conditions)
			}
			c.Annotate("web", key, before)
			c.Sleep(time.Second)
			if writes := c.AWS.Calls().Writes(); len(writes) > 0 {
				t.Fatalf("%q: AWS was changed:\n%s", row, writes)
			}
		}

		c.Annotate("web", keys.AWSPrefix+"target-group-attributes", "some_new.key=1")
		c.AwaitCondition(10*time.Minute, "web", keys.LoadBalancerReady, metav1.ConditionFalse, "some_new.key")
	})
}
