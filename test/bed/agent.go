package bed

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/test/bed/process"
)

// Agent is one run of `node-agent run`, as a pod of the shipped manifests.
type Agent struct {
	*process.Process
	// Name is the pod's.
	Name string
	Node *Node
	// AccessKey is its own, and tells its calls to AWS from those of others.
	AccessKey string
	// Started is when the process was.
	Started time.Time

	bed      *Bed
	port     int32
	expected atomic.Bool // whether the test has asked for its end

	// connected ends when the agent is cut off from Kubernetes.
	connected  atomic.Pointer[context.Context]
	disconnect func()
}

// StartAgent starts the node's pod of the DaemonSet. The flags follow, and so
// override, those of the manifest and of the bed.
func (n *Node) StartAgent(flags ...string) *Agent {
	n.bed.T.Helper()
	set := n.bed.daemonSet()
	n.Agent = n.start(n.bed.createPod(set.Name, set.Spec.Template, n.Name), n.env(), flags)
	return n.Agent
}

// StartLeader starts a pod of the Deployment in deploy/split on the node. It
// has a region and no IMDS.
func (n *Node) StartLeader(flags ...string) *Agent {
	n.bed.T.Helper()
	deployment := n.bed.leaderDeployment()
	return n.start(n.bed.createPod(deployment.Name, deployment.Spec.Template, n.Name), n.bed.withoutIMDS(n.awsURL), flags)
}

func (n *Node) start(pod *corev1.Pod, awsEnv, flags []string) *Agent {
	b, container := n.bed, pod.Spec.Containers[0]
	b.T.Helper()
	a := &Agent{
		Name: pod.Name, Node: n, AccessKey: "AKIA" + strings.ToUpper(strings.ReplaceAll(pod.Name, "-", "")),
		bed: b, port: container.Ports[0].ContainerPort,
	}
	a.connect()
	token, err := b.server.PodToken(b.T.Context(), pod)
	b.Must(err)
	if !b.server.policyInForce.Load() && pod.Spec.ServiceAccountName == b.daemonSet().Spec.Template.Spec.ServiceAccountName {
		b.awaitPolicy(token, n.Name)
	}
	kubeconfig := filepath.Join(b.dir, pod.Name+".kubeconfig")
	b.Must(b.server.WriteKubeconfig(kubeconfig, b.serve(n.Host, b.kubernetesProxy(a), b.serverTLS()), token))
	env, err := environment(pod)
	b.Must(err)

	args := slices.Concat(container.Args, []string{"--kubeconfig=" + kubeconfig}, b.options.Flags, flags)
	b.AWS.Attach(a.AccessKey, b.policyFor(args))
	cmd := exec.Command(cmp.Or(n.Binary, Binary()), args...)
	cmd.Env = slices.Concat(env, awsEnv, []string{"AWS_ACCESS_KEY_ID=" + a.AccessKey})
	b.Must(n.Host.Do(func() (err error) {
		a.Started = time.Now()
		a.Process, err = process.Start(cmd, filepath.Join(b.dir, pod.Name+".log"))
		return err
	}))
	b.mu.Lock()
	defer b.mu.Unlock()
	b.agents = append(b.agents, a)
	return a
}

// Kill ends the agent at once, as a crash would.
func (a *Agent) Kill() {
	a.expected.Store(true)
	a.Process.Kill()
}

// Stop ends the agent as the kubelet would, and checks that it ends well.
func (a *Agent) Stop() {
	a.bed.T.Helper()
	a.Signal(syscall.SIGTERM)
	if code := a.AwaitExit(); code != 0 {
		a.bed.T.Errorf("%s exited with %d on SIGTERM", a, code)
	}
}

// AwaitExit waits for the agent to end and returns its exit code. An end that
// nobody waited for fails the test.
func (a *Agent) AwaitExit() int {
	a.bed.T.Helper()
	a.expected.Store(true)
	a.bed.Eventually(a.String()+" has ended", func() error { return Equal(a.Running(), false) })
	return a.ExitCode()
}

func (a *Agent) String() string { return a.Name + " on " + a.Node.Name }

// AwaitLog waits for a line of the log that has each of the parts.
func (a *Agent) AwaitLog(parts ...string) {
	a.bed.T.Helper()
	a.bed.Eventually(fmt.Sprintf("%s has logged %q", a, parts), func() error {
		return Equal(slices.ContainsFunc(strings.Split(a.Log(), "\n"), func(line string) bool { return Contains(line, parts...) == nil }), true)
	})
}

// Requests returns what the agent has asked of Kubernetes.
func (a *Agent) Requests() Requests {
	return a.bed.Requests().Where(func(r Request) bool { return r.Agent == a.Name })
}

// Get fetches a path such as /readyz. Any status but 200 is an error.
func (a *Agent) Get(path string) (string, error) {
	body, err := get(a.bed.T.Context(), func(ctx context.Context) (net.Conn, error) {
		return a.Node.Host.DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", a.port))
	}, path)
	return string(body), err
}

// Metric returns the sum of the counters or gauges with a name and the labels,
// given as name=value. For a histogram it sums the counts.
func (a *Agent) Metric(name string, labels ...string) (sum float64) {
	a.bed.T.Helper()
	text, err := a.Get("/metrics")
	a.bed.Must(err)
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	a.bed.Must(err)
	for _, metric := range families[name].GetMetric() {
		missing := func(label string) bool {
			return !slices.ContainsFunc(metric.Label, func(l *dto.LabelPair) bool { return l.GetName()+"="+l.GetValue() == label })
		}
		if !slices.ContainsFunc(labels, missing) {
			sum += metric.GetCounter().GetValue() + metric.GetGauge().GetValue() + float64(metric.GetHistogram().GetSampleCount())
		}
	}
	return sum
}

// Agents returns every agent that was started, oldest first.
func (b *Bed) Agents() []*Agent {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.agents)
}

// AwaitLeader waits until a running agent, and none of those excepted, holds the Lease.
func (b *Bed) AwaitLeader(except ...*Agent) (leader *Agent) {
	b.T.Helper()
	b.Eventually("a leader is elected", func() error {
		holder := b.LeaseHolder()
		for _, leader = range b.Agents() {
			// The holder's name does not tell an agent from the one before it on the node.
			hasWritten := slices.ContainsFunc(leader.Requests(), func(r Request) bool {
				return r.Verb != http.MethodGet && strings.Contains(r.Path, "/leases") && r.Status < http.StatusMultipleChoices
			})
			if strings.HasPrefix(holder, leader.Node.Name+"_") && hasWritten && leader.Running() && !slices.Contains(except, leader) {
				return nil
			}
		}
		return fmt.Errorf("the holder is %q", holder)
	})
	return leader
}

// endAgents kills the agents, and fails the test for what none of them may do.
func (b *Bed) endAgents() {
	for _, a := range b.Agents() {
		if !a.Running() && !a.expected.Load() {
			b.T.Errorf("%s ended by itself with %d", a, a.ExitCode())
		}
	}
	for _, a := range b.Agents() {
		a.Kill()
		if _, report, found := strings.Cut(a.Log(), "WARNING: DATA RACE"); found {
			b.T.Errorf("%s has a data race:%s", a, report)
		}
	}
	if refused := b.Requests().Where(func(r Request) bool { return r.Refusal != "" }); len(refused) > 0 && !b.options.ExpectRefusals {
		b.T.Errorf("Kubernetes refused %d requests, first %s: %q", len(refused), refused[0], refused[0].Refusal)
	}
	if denied := b.AWS.Denials(); len(denied) > 0 && !b.options.ExpectRefusals {
		b.T.Errorf("an agent's IAM policy denied %d requests, first %+v", len(denied), denied[0])
	}
	if b.T.Failed() {
		for _, a := range b.Agents() {
			b.T.Logf("--- end of the log of %s\n%s", a, a.Tail(30))
		}
		calls := b.AWS.Calls()
		b.T.Logf("--- last calls to AWS\n%s", calls[max(0, len(calls)-15):])
	}
}
