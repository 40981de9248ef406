package doctor

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// object is a part of a strategic merge patch.
type object = map[string]any

func patchCommand(kind string, meta *metav1.ObjectMeta, patch object) string {
	text, _ := json.Marshal(patch) // It holds only strings and numbers.
	return shellescape.QuoteCommand([]string{"kubectl", "-n", meta.Namespace, "patch", strings.ToLower(kind), meta.Name, "--patch", string(text)})
}

// repair holds a workload's faults, and the patches of its spec and of its pods' that mend them.
type repair struct {
	faults    []string
	spec, pod object
}

func (r *repair) fault(format string, args ...any) {
	r.faults = append(r.faults, fmt.Sprintf(format, args...))
}

// review returns at most one finding, with one patch for all faults, since each patch starts a rollout.
func (w *workload) review(gated bool) []Finding {
	r := &repair{spec: object{}, pod: object{}}
	if !gated {
		r.fault("it has no readiness gate, so old pods go before the NLB sends to new ones")
		// A patch replaces this list as a whole.
		r.pod["readinessGates"] = append(slices.Clone(w.template.Spec.ReadinessGates), v1.PodReadinessGate{ConditionType: keys.TargetHealthyGate})
	}
	w.reviewEnd(r)
	var warmsUp int64
	for _, d := range w.demands {
		warmsUp = max(warmsUp, d.warmsUp)
	}
	if w.minReady < warmsUp {
		r.fault("minReadySeconds is %d, and a node takes %d s to pass its health checks", w.minReady, warmsUp)
		r.spec["minReadySeconds"] = warmsUp + healthLag
	}
	if w.deployment != nil {
		reviewStrategy(r, w.deployment, warmsUp > 0)
	}
	if len(r.faults) == 0 {
		return nil
	}
	if len(r.pod) > 0 {
		r.spec["template"] = object{"spec": r.pod}
	}
	return []Finding{Warning("%s would drop connections in a rollout: %s", w, strings.Join(r.faults, "; ")).
		WithFix("%s", patchCommand(w.kind, w.meta, object{"spec": r.spec}))}
}

// reviewEnd checks that a terminating pod outlasts the new connections that it gets.
func (w *workload) reviewEnd(r *repair) {
	var (
		containers []object
		longest    int64
	)
	for _, c := range w.template.Spec.Containers {
		lingers := w.lingersAt(c)
		if lingers == 0 {
			continue
		}
		wait, known := preStopWait(c)
		switch {
		case !known:
			wait = lingers
		case wait < lingers:
			r.fault("container %s waits %d s in preStop, and the NLB sends to it for %d s or more", c.Name, wait, lingers)
			wait = max(longestDeregistration, lingers+healthLag)
			containers = append(containers, object{"name": c.Name, "lifecycle": object{"preStop": object{"exec": nil, "sleep": object{"seconds": wait}}}})
		}
		longest = max(longest, wait)
	}
	switch {
	case len(containers) > 0:
		r.pod["containers"] = containers
	case longest > 0 && w.grace <= longest:
		r.fault("its grace period of %d s leaves no time for open connections after a preStop wait of %d s", w.grace, longest)
	default:
		return
	}
	if needed := longest + v1.DefaultTerminationGracePeriodSeconds; w.grace < needed {
		w.grace, r.pod["terminationGracePeriodSeconds"] = needed, needed
	}
}

// lingersAt returns for how long a terminating container gets new connections. If none declares a target port, any may serve it.
func (w *workload) lingersAt(container v1.Container) (seconds int64) {
	for _, d := range w.demands {
		declares := func(c v1.Container) bool {
			return slices.ContainsFunc(c.Ports, func(p v1.ContainerPort) bool {
				return d.targetPort == intstr.FromInt32(p.ContainerPort) || d.targetPort == intstr.FromString(p.Name)
			})
		}
		if declares(container) || !slices.ContainsFunc(w.template.Spec.Containers, declares) {
			seconds = max(seconds, d.lingers)
		}
	}
	return seconds
}

var onlySleeps = regexp.MustCompile(`^(?:\S*sh -c )?(?:\S*/)?sleep (\d{1,9})s?$`)

// preStopWait returns how long a container's hook sleeps. That is not known of a hook that does more.
func preStopWait(c v1.Container) (seconds int64, known bool) {
	switch hook := ptr.Deref(c.Lifecycle, v1.Lifecycle{}).PreStop; {
	case hook == nil:
		return 0, true
	case hook.Sleep != nil:
		return hook.Sleep.Seconds, true
	case hook.Exec != nil:
		if match := onlySleeps.FindStringSubmatch(strings.TrimSpace(strings.Join(hook.Exec.Command, " "))); match != nil {
			seconds, err := strconv.ParseInt(match[1], 10, 64)
			return seconds, err == nil
		}
	}
	return 0, false
}

// reviewStrategy checks how many pods go at a time. Under Local, a node that has lost its last ready pod
// forwards to all its terminating ones, and one from an earlier wave may just have exited.
func reviewStrategy(r *repair, d *appsv1.DeploymentSpec, local bool) {
	replicas := int(ptr.Deref(d.Replicas, 1))
	surge, unavailable := 0, replicas
	if rolling := d.Strategy.RollingUpdate; rolling != nil { // The API server has checked both values.
		surge, _ = intstr.GetScaledValueFromIntOrPercent(rolling.MaxSurge, replicas, true)
		unavailable, _ = intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, replicas, false)
	}
	if surge == 0 { // The controller then takes one pod away, even if the share rounds to none.
		unavailable = max(unavailable, 1)
	}
	needsOneWave := local && replicas > 1 && sharesNodes(&d.Template)
	switch {
	case replicas > 0 && unavailable >= replicas:
		r.fault("its strategy ends all pods at once, where old and new ones need to run side by side")
	case needsOneWave && surge+unavailable < replicas:
		r.fault("its pods end in waves, so a node may forward to one that has just exited")
	default:
		return
	}
	rolling := object{"maxUnavailable": 0, "maxSurge": "25%"}
	if needsOneWave {
		rolling["maxSurge"] = "100%"
	}
	r.spec["strategy"] = object{"type": appsv1.RollingUpdateDeploymentStrategyType, "rollingUpdate": rolling}
}

// sharesNodes reports whether two pods of a template may run on one node.
func sharesNodes(template *v1.PodTemplateSpec) bool {
	takesHostPort := func(c v1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(p v1.ContainerPort) bool { return p.HostPort != 0 })
	}
	avoidsItself := func(term v1.PodAffinityTerm) bool {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		return err == nil && selector.Matches(labels.Set(template.Labels))
	}
	apart := ptr.Deref(ptr.Deref(template.Spec.Affinity, v1.Affinity{}).PodAntiAffinity, v1.PodAntiAffinity{})
	return !template.Spec.HostNetwork && !slices.ContainsFunc(template.Spec.Containers, takesHostPort) &&
		!slices.ContainsFunc(apart.RequiredDuringSchedulingIgnoredDuringExecution, avoidsItself)
}
