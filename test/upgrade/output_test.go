package upgrade

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// faultyManifest draws one problem and one warning.
const faultyManifest = `apiVersion: v1
kind: Service
metadata:
  name: faulty
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: sideways
    service.beta.kubernetes.io/aws-load-balancer-connection-idle-timeout: "60"
spec: {type: LoadBalancer, loadBalancerClass: dualstack-agent.io/nlb, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: not-ours}
spec: {ports: [{port: 80}]}
`

// outputFields runs each command that prints JSON, and lists the fields with their types.
// The cluster is one that the release left, with enough wrong in it to bring out the optional fields.
func outputFields(t *testing.T, release string) (lines []string) {
	s := readYAML[story](t, filepath.Join(release, "stories", "accelerator.yaml"))
	var a account
	replaying(t, s, func(r replayer) {
		r.replay(s.Create.writes())
		r.addTrouble()
		a = r.account
	})
	// The binary lives in real time, long after the virtual one.
	a.AWS.Configure(func(o *awssim.Options) { o.Latency = 0 })
	awsServer := httptest.NewServer(a.AWS)
	defer awsServer.Close()
	dir := unpack(t, files{"/service.yaml": faultyManifest})
	operator := append(a.serveKubernetes(t), "AWS_ENDPOINT_URL="+awsServer.URL, "NODE_AGENT_GLOBAL_ACCELERATOR=true")

	run := func(environment []string, command string, args ...string) {
		stdout, stderr, _ := runAgent(t, environment, append(strings.Fields(command+" --output=json"), args...)...)
		var output any
		if err := json.Unmarshal([]byte(stdout), &output); err != nil {
			t.Fatalf("node-agent %s printed no JSON: %v\n%s%s", command, err, stdout, stderr)
		}
		walkJSON("", output, func(path string, value any) {
			kind := strings.Replace(fmt.Sprintf("%T", value), "float64", "number", 1)
			lines = append(lines, command+": "+path+" is a "+kind)
		})
	}
	run(nil, "version")
	run(newInstance(t).environment, "resolve")
	run(newInstance(t).environment, "doctor node", "--root="+dir)
	run(operator, "doctor")
	run(operator, "status")
	run(operator, "plan")
	run(append(operator, "NODE_AGENT_FILENAME="+dir+"/service.yaml"), "plan", "--offline")
	run(operator, "release", "--all", "--dry-run")
	a.AWS.Inject(awssim.Fault{Action: "DescribeTargetHealth", Fail: awssim.Denied})
	a.AWS.Inject(awssim.Fault{Action: "ListAccelerators", Fail: awssim.Denied})
	run(operator, "status")
	run(operator, "release", "--all", "--dry-run")
	return lines
}

// addTrouble adds a leader that has died, a Node that is left out, one that is not registered, and a target that drains.
func (a account) addTrouble() {
	now := metav1.NowMicro()
	_, err := a.Kube.CoordinationV1().Leases(metav1.NamespaceSystem).Create(a.T.Context(), &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: "node-agent"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("a"), AcquireTime: &now, RenewTime: &now, LeaseDurationSeconds: new(int32(15))},
	}, metav1.CreateOptions{})
	check(a.T, err)
	a.UpdateNode("b", func(node *v1.Node) { node.Labels[v1.LabelNodeExcludeBalancers] = "" })
	a.RegisterNode("d", a.instances["d"])
	a.AddService("new", nil, virtual.OurClass)
	a.AWS.Configure(func(o *awssim.Options) { o.Timing.Draining = 200 * 365 * 24 * time.Hour })
	for _, group := range a.AWS.TargetGroups() {
		if targets := a.AWS.Targets(group.ARN); len(targets) > 0 {
			a.AWS.Deregister(group.ARN, targets[0])
		}
	}
}
