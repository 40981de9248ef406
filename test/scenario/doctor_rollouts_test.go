package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/dualstack-agent/node-agent/internal/cli/doctor"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/test/bed"
	"github.com/dualstack-agent/node-agent/test/bed/controlplane"
)

const groupAttributes = keys.AWSPrefix + "target-group-attributes"

// rolloutWarnings ignores the other checks and the exit status, since the Services have no pods.
func rolloutWarnings(b *bed.Bed) []doctor.Finding {
	var report doctor.Report
	b.Must(json.Unmarshal([]byte(b.Run("doctor", "--output", "json").Stdout), &report))
	return slices.DeleteFunc(report.Findings, func(f doctor.Finding) bool { return f.Check != "rollouts" || f.Level == doctor.LevelOK })
}

// applyFix does what kubectl would with a printed command.
func applyFix(b *bed.Bed, fix string) {
	b.T.Helper()
	words, err := shlex.Split(fix)
	if err != nil || len(words) != 8 || !slices.Equal([]string{words[0], words[1], words[3], words[6]}, []string{"kubectl", "-n", "patch", "--patch"}) {
		b.T.Fatalf("not a kubectl patch: %s", fix)
	}
	api := b.Kube.AppsV1().RESTClient()
	if words[4] == "service" {
		api = b.Kube.CoreV1().RESTClient()
	}
	b.Must(api.Patch(types.StrategicMergePatchType).Namespace(words[2]).Resource(words[4]+"s").Name(words[5]).
		Param("fieldValidation", "Strict").Body([]byte(words[7])).Do(b.T.Context()).Error())
}

func applyExample(b *bed.Bed, name string) *appsv1.Deployment {
	text, err := os.ReadFile("../../examples/" + name + ".yaml")
	b.Must(errors.Join(err, controlplane.Apply(b.T.Context(), b.Config(), text)))
	return getDeployment(b, name)
}

func getDeployment(b *bed.Bed, name string) *appsv1.Deployment {
	d, err := b.Kube.AppsV1().Deployments(bed.Namespace).Get(b.T.Context(), name, metav1.GetOptions{})
	b.Must(err)
	return d
}

func awaitAttribute(b *bed.Bed, service, key, value string) {
	b.T.Helper()
	b.Eventually(fmt.Sprintf("the groups of %s have %s=%s", service, key, value), func() error {
		var got []string
		for _, group := range b.AWS.TargetGroups() {
			if group.Tags[keys.ServiceTag] == bed.Namespace+"/"+service {
				got = append(got, group.Attributes[key])
			}
		}
		return bed.Equal(slices.Compact(got), []string{value})
	})
}

func TestDoctorPatchesAPlainTemplateIntoTheDocumentedOne(t *testing.T) {
	t.Parallel()
	b := bed.New(t, bed.Options{})
	b.AddNode("a")
	documented := []*appsv1.Deployment{applyExample(b, "rollout-local"), applyExample(b, "rollout-pods")}
	for _, d := range documented {
		b.AwaitCondition(d.Name, keys.LoadBalancerReady, metav1.ConditionTrue)
	}
	awaitAttribute(b, "rollout-local", attributes.TerminateUnhealthy, "false")
	b.Must(bed.None(rolloutWarnings(b)))

	annotation := b.GetService("rollout-local").Annotations[groupAttributes]
	b.Annotate("rollout-local", groupAttributes, "")
	awaitAttribute(b, "rollout-local", attributes.TerminateUnhealthy, "true")
	for _, d := range documented {
		plain := d.DeepCopy()
		pod := &plain.Spec.Template.Spec
		plain.Spec.MinReadySeconds, pod.ReadinessGates, pod.TerminationGracePeriodSeconds, pod.Containers[0].Lifecycle = 0, nil, nil, nil
		plain.Spec.Strategy.RollingUpdate.MaxSurge = nil
		_, err := b.Kube.AppsV1().Deployments(bed.Namespace).Update(t.Context(), plain, metav1.UpdateOptions{})
		b.Must(err)
	}
	warnings := rolloutWarnings(b)
	b.Must(bed.Equal(len(warnings), 3))
	for _, f := range warnings {
		applyFix(b, f.Fix)
	}
	for _, d := range documented {
		b.Must(bed.Equal(getDeployment(b, d.Name).Spec, d.Spec))
	}
	b.Must(bed.Equal(b.GetService("rollout-local").Annotations[groupAttributes], annotation))
}

func TestDoctorNamesWhatWouldDropConnections(t *testing.T) {
	t.Parallel()
	b := bed.New(t, bed.Options{})
	ctx, apps := t.Context(), b.Kube.AppsV1()
	b.AddNode("a")
	sound := applyExample(b, "rollout-local")

	to8080 := func(s *corev1.Service) { s.Spec.Ports[0].TargetPort = intstr.FromInt32(8080) }
	b.CreateService(bed.Service("pods", bed.Annotations{keys.TargetType: "pod-ip"}, bed.Provisioned, to8080))
	b.CreateService(bed.Service("named", bed.Annotations{keys.TargetType: "pod-ip"}, bed.Provisioned, func(s *corev1.Service) { s.Spec.Ports[0].TargetPort = intstr.FromString("http") }))
	b.CreateService(bed.Service("cut", bed.Annotations{
		keys.TargetType: "pod-ip", groupAttributes: `"deregistration_delay.timeout_seconds = 60"`,
		groupAttributes + ".http": "stickiness.enabled=true\n" + attributes.TerminateOnDeregistration + "=True",
	}, bed.Provisioned, to8080))
	b.CreateService(bed.Service("cluster", nil, bed.Provisioned, to8080))
	b.CreateService(bed.Service("endpoints", bed.Annotations{keys.TargetNodes: "endpoints"}, bed.Provisioned, to8080))
	b.CreateService(bed.Service("proxied", bed.Annotations{keys.AWSPrefix + "proxy-protocol": "*", groupAttributes: attributes.TerminateUnhealthy + "=false"}, bed.Provisioned, bed.Local, to8080))
	group := b.CreateGroup("bound", bed.CheckedAt(b.CreateService(bed.Service("bound", nil, bed.Local, to8080)).Spec.HealthCheckNodePort))
	b.CreateLoadBalancer("bound", map[int32]bed.Group{80: group})
	b.Annotate("bound", keys.TargetGroups, "http="+group.ARN)

	type pod = corev1.PodSpec
	ofPod := func(edit func(*pod)) func(*appsv1.DeploymentSpec) {
		return func(d *appsv1.DeploymentSpec) { edit(&d.Template.Spec) }
	}
	runs := func(command ...string) func(*appsv1.DeploymentSpec) {
		return ofPod(func(p *pod) {
			p.Containers[0].Lifecycle.PreStop = &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: command}}
		})
	}
	rolls := func(replicas int32, unavailable, surge string) func(*appsv1.DeploymentSpec) {
		return func(d *appsv1.DeploymentSpec) {
			d.Replicas, d.Strategy.RollingUpdate = &replicas, &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.Parse(unavailable)), MaxSurge: new(intstr.Parse(surge))}
		}
	}
	plain := ofPod(func(p *pod) { p.ReadinessGates, p.Containers[0].Lifecycle = nil, nil })
	ungated := ofPod(func(p *pod) { p.ReadinessGates = nil })
	withLogger := ofPod(func(p *pod) {
		p.Containers = append(p.Containers, corev1.Container{Name: "logger", Image: "example.com/logger:1"})
	})
	const noGate, allAtOnce = "no readiness gate", "ends all pods at once"

	// Each row is the documented template with one edit. want has a part of each fault.
	want := map[string][]string{
		"Service default/cut":     {"Deployment default/cut-short: connection termination is on"},
		"Service default/bound":   {"resets a node's connections"},
		"Service default/proxied": {"passes until its last pod has gone"},
	}
	for _, row := range []struct {
		kind, name, service string
		edit                func(*appsv1.DeploymentSpec)
		want                []string
	}{
		{"Deployment", "behind-every-node", "cluster", plain, nil},
		{"Deployment", "behind-nothing", "other", plain, nil},
		{"Deployment", "behind-its-nodes", "endpoints", plain, []string{noGate}},
		{"StatefulSet", "plain", "pods", plain, []string{noGate, "web waits 0 s"}},
		{"DaemonSet", "plain", "rollout-local", plain, []string{noGate, "for 20 s or more"}},
		{"Deployment", "other-gate", "pods", ofPod(func(p *pod) { p.ReadinessGates[0].ConditionType = "example.com/warm" }), []string{noGate}},
		{"Deployment", "gate-by-policy", "pods", ungated, nil},
		{"Deployment", "short-sleep", "pods", runs("/bin/sleep", "5"), []string{"web waits 5 s"}},
		{"Deployment", "short-sleep-in-a-shell", "pods", runs("/bin/bash", "-c", "sleep 9s\n"), []string{"web waits 9 s"}},
		{"Deployment", "measured-sleep", "pods", runs("sleep", "10"), nil},
		{"Deployment", "own-hook", "pods", runs("sh", "-c", "sleep 1; /drain"), nil},
		{"Deployment", "no-time-left", "pods", ofPod(func(p *pod) { *p.TerminationGracePeriodSeconds = 120 }), []string{"grace period of 120 s"}},
		{"Deployment", "killed-asleep", "pods", runs("sleep", "200"), []string{"grace period of 150 s"}},
		{"Deployment", "long-grace", "pods", ofPod(func(p *pod) { *p.TerminationGracePeriodSeconds, p.Containers[0].Lifecycle = 900, nil }), []string{"web waits 0 s"}},
		{"Deployment", "logger", "pods", withLogger, nil},
		{"Deployment", "logger-and-named-port", "named", func(d *appsv1.DeploymentSpec) { withLogger(d); d.Template.Spec.Containers[0].Ports[0].Name = "http" }, nil},
		{"Deployment", "undeclared-port", "pods", func(d *appsv1.DeploymentSpec) { withLogger(d); d.Template.Spec.Containers[0].Ports = nil }, []string{"logger waits 0 s"}},
		{"Deployment", "recreate", "pods", func(d *appsv1.DeploymentSpec) { d.Strategy = appsv1.DeploymentStrategy{Type: "Recreate"} }, []string{allAtOnce}},
		{"Deployment", "all-unavailable", "pods", rolls(3, "100%", "1"), []string{allAtOnce}},
		{"Deployment", "no-surge", "pods", rolls(1, "25%", "0"), []string{allAtOnce}},
		{"Deployment", "default-strategy", "pods", rolls(1, "25%", "25%"), nil},
		{"Deployment", "scaled-to-zero", "pods", rolls(0, "25%", "25%"), nil},
		{"Deployment", "waves", "rollout-local", rolls(4, "25%", "25%"), []string{"end in waves"}},
		{"Deployment", "waves-of-pod-targets", "pods", rolls(4, "25%", "25%"), nil},
		{"Deployment", "waves-with-host-port", "rollout-local", func(d *appsv1.DeploymentSpec) {
			rolls(4, "25%", "25%")(d)
			d.Template.Spec.Containers[0].Ports[0].HostPort = 8080
		}, nil},
		{"Deployment", "waves-apart", "rollout-local", func(d *appsv1.DeploymentSpec) {
			rolls(4, "25%", "25%")(d)
			d.Template.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: d.Selector, TopologyKey: corev1.LabelHostname}},
			}}
		}, nil},
		{"Deployment", "recreate-under-local", "rollout-local", func(d *appsv1.DeploymentSpec) { d.Strategy = appsv1.DeploymentStrategy{Type: "Recreate"} }, []string{allAtOnce}},
		// Its grace period fits the deregistration delay only until the patch raises it.
		{"Deployment", "cut-short", "cut", ofPod(func(p *pod) { p.TerminationGracePeriodSeconds, p.Containers[0].Lifecycle = nil, nil }), []string{"web waits 0 s"}},
		{"Deployment", "slow-checks", "bound", func(*appsv1.DeploymentSpec) {}, []string{"minReadySeconds is 60, and a node takes 150 s"}},
		{"Deployment", "proxied", "proxied", func(*appsv1.DeploymentSpec) {}, nil},
	} {
		meta, spec := metav1.ObjectMeta{Name: row.name}, sound.Spec.DeepCopy()
		spec.Template.Labels = map[string]string{"app": row.service, "workload": row.name}
		spec.Selector.MatchLabels = spec.Template.Labels
		row.edit(spec)
		var err error
		switch row.kind {
		case "Deployment":
			_, err = apps.Deployments(bed.Namespace).Create(ctx, &appsv1.Deployment{ObjectMeta: meta, Spec: *spec}, metav1.CreateOptions{})
		case "StatefulSet":
			_, err = apps.StatefulSets(bed.Namespace).Create(ctx, &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Selector: spec.Selector, Template: spec.Template}}, metav1.CreateOptions{})
		default:
			_, err = apps.DaemonSets(bed.Namespace).Create(ctx, &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: spec.Selector, Template: spec.Template, MinReadySeconds: 20}}, metav1.CreateOptions{})
		}
		if b.Must(err); row.want != nil {
			want[row.kind+" default/"+row.name] = row.want
		}
	}
	_, err := b.Kube.CoreV1().Pods(bed.Namespace).Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "gated", Labels: getDeployment(b, "gate-by-policy").Spec.Template.Labels}, Spec: sound.Spec.Template.Spec,
	}, metav1.CreateOptions{})
	b.Must(err)
	for _, name := range []string{"rollout-local", "pods", "named", "cut", "cluster", "endpoints", "proxied"} {
		b.AwaitCondition(name, keys.LoadBalancerReady, metav1.ConditionTrue)
	}
	b.AwaitCondition("bound", keys.TargetsSynced, metav1.ConditionTrue)

	for _, f := range rolloutWarnings(b) {
		name, _, _ := strings.Cut(f.Message, " would drop connections")
		if parts := want[name]; len(parts) != strings.Count(f.Message, "; ")+1 || bed.Contains(f.Message, parts...) != nil {
			t.Errorf("got %q, want the faults %q", f.Message, parts)
		}
		if delete(want, name); name != "Service default/proxied" {
			applyFix(b, f.Fix)
		}
	}
	b.Must(bed.Equal(want, map[string][]string{}))

	// The patches mend all that they were printed for, and keep the rest.
	awaitAttribute(b, "cut", attributes.TerminateOnDeregistration, "false")
	awaitAttribute(b, "cut", attributes.DeregistrationDelay, "60")
	awaitAttribute(b, "cut", attributes.StickinessEnabled, "true")
	b.Eventually("the bound group is mended", func() error {
		return bed.Equal(b.AWS.TargetGroup(group.ARN).Attributes[attributes.TerminateUnhealthy], "false")
	})
	left := rolloutWarnings(b)
	b.Must(bed.Equal(len(left), 1))
	b.Must(errors.Join(
		bed.Contains(left[0].Message+left[0].Fix, "Service default/proxied", "pod-ip"),
		bed.Equal(len(getDeployment(b, "other-gate").Spec.Template.Spec.ReadinessGates), 2),
		bed.Equal(*getDeployment(b, "long-grace").Spec.Template.Spec.TerminationGracePeriodSeconds, 900),
		bed.Equal(*getDeployment(b, "killed-asleep").Spec.Template.Spec.TerminationGracePeriodSeconds, 230),
		bed.Equal(getDeployment(b, "slow-checks").Spec.MinReadySeconds, 190)))
}
