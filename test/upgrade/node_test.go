package upgrade

import (
	"context"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// nodeInSync matches the metrics of an agent that manages its Node, and has found it right more than once.
var nodeInSync = regexp.MustCompile(`(?s)\nnode_agent_node_managed 1\n.*\nnode_agent_node_syncs_total\{outcome="success"\} ([3-9]|\d\d+)\n`)

// runNodeRole runs the binary as the cloud provider of node until all is in sync, and returns the Node.
func runNodeRole(t *testing.T, on instance, node v1.Node) v1.Node {
	var a account
	inAccount(t, func(made account) { a = made })
	nodes := a.Kube.CoreV1().Nodes()
	_, err := nodes.Create(t.Context(), &node, metav1.CreateOptions{})
	check(t, err)

	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, free.Close())
	environment := slices.Concat(on.environment, a.serveKubernetes(t),
		[]string{"NODE_AGENT_NODE_NAME=" + node.Name, "NODE_AGENT_LISTEN_ADDRESS=" + free.Addr().String()})
	cmd := agentCommand(t, environment, "run", "--roles=node", "--node-addresses=manage", "--source-dest-check=disabled", "--resync-period=100ms")
	var log strings.Builder
	cmd.Stderr = &log
	check(t, cmd.Start())
	err = wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		return nodeInSync.MatchString(scrape(free.Addr())) && len(on.aws.Calls()) > 0 && on.aws.Instance(on.ID).ENIs[0].NoSourceDestCheck, nil
	})
	_, _ = cmd.Process.Kill(), cmd.Wait() // however it ends, the log tells
	if err != nil {
		t.Fatalf("the agent never had its Node and its ENI in sync:\n%s", &log)
	}

	result, err := nodes.Get(t.Context(), node.Name, metav1.GetOptions{})
	check(t, err)
	result.ResourceVersion = ""
	return *result
}

// scrape returns an agent's metrics, or nothing while it does not listen.
func scrape(address net.Addr) string {
	response, err := http.Get("http://" + address.String() + "/metrics")
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // the caller asks again
	return string(text)
}

func TestTakesOverANode(t *testing.T) {
	t.Parallel()
	eachRecording(t, "node.yaml", func(t *testing.T, path string) {
		before, on := readYAML[v1.Node](t, path), newInstance(t)
		on.aws.UpdateInstance(on.ID, func(i *awssim.Instance) { i.ENIs[0].NoSourceDestCheck = true })
		after := runNodeRole(t, on, before)
		if writes := on.aws.Calls().Writes(); len(writes) > 0 {
			t.Errorf("taking over wrote to AWS:\n%s", writes)
		}
		if diff := cmp.Diff([]any{before.Spec, before.Status}, []any{after.Spec, after.Status}); diff != "" {
			t.Errorf("the Node changed (-release +now):\n%s", diff)
		}
		check(t, missing(metadataOf(before), metadataOf(after), "these are lost or changed"))
	})
}

func metadataOf(node v1.Node) (lines []string) {
	for key, value := range node.Labels {
		lines = append(lines, "label "+key+"="+value)
	}
	for key, value := range node.Annotations {
		lines = append(lines, "annotation "+key+"="+value)
	}
	return lines
}
