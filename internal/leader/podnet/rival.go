package podnet

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// stopAllotting is the fix. With that flag on, a range that kube-controller-manager did not give stops it at its next start.
const stopAllotting = "give kube-controller-manager --allocate-node-cidrs=false"

// allocateFlag also finds the flag within a shell's command line.
var allocateFlag = regexp.MustCompile(`--allocate-node-cidrs(?:=["']?(\w+))?`)

// lookForRival reads kube-controller-manager's flags from its mirror pods, under the labels of
// kubeadm and RKE2, and of kOps. Where there are none to be read, [allotter.adoptRanges] is the only guard.
func (a *allotter) lookForRival(ctx context.Context) error {
	var rival error
	for _, label := range []string{"component", "k8s-app"} {
		// Without a resource version, the API server would read every pod of the namespace from etcd.
		pods, err := a.Kube.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: label + "=kube-controller-manager", ResourceVersion: "0"})
		if apierrors.IsForbidden(err) {
			break
		} else if err != nil {
			return fmt.Errorf("look for kube-controller-manager: %w", err)
		}
		for _, pod := range pods.Items {
			for _, container := range pod.Spec.Containers {
				if allots(slices.Concat(container.Command, container.Args)) {
					rival = report.Refuse("OtherAllocator", "pod %s/%s allots pod ranges too, and would not start again beside ours; %s, or leave out --pod-cidrs",
						pod.Namespace, pod.Name, stopAllotting)
				}
			}
		}
	}
	a.rival = rival
	return nil
}

func allots(command []string) (on bool) {
	for _, match := range allocateFlag.FindAllStringSubmatch(strings.Join(command, " "), -1) { // The last one counts.
		value, _ := strconv.ParseBool(match[1])
		on = value || match[1] == ""
	}
	return on
}

// adoptRanges records the ranges that Nodes had before the agent began, and those that the operator
// has accepted. Any other range that we did not give shows that something else allots them, and is refused.
func (a *allotter) adoptRanges(ctx context.Context, p *pass) (refusal error) {
	changes := map[string]*grant{}
	_, started := a.grants.Get(startedKey)
	if !started {
		changes[startedKey] = &grant{}
	}
	for _, n := range p.nodes {
		for _, r := range n.ranges {
			if a.isRecorded(p.nodes, n, r) {
				continue
			}
			if !started || n.adopt {
				changes[keyOf(r)] = &grant{Node: n.name}
			} else if refusal == nil {
				refusal = report.Refuse("OtherAllocator", "Node %s has the range %s, which the agent did not give, so it gives no more; %s, "+
					"and then delete that Node, or keep it with the annotation %s=true", n.name, r, stopAllotting, keys.AdoptRanges)
			}
		}
	}
	if len(changes) > 0 {
		p.try(&a.adopting, func() error { return a.grants.Write(ctx, changes) })
	}
	return refusal
}

// isRecorded reports whether n's range has a record that needs no change. Two Nodes can have had
// the same range before the agent began, and the record names just one of them.
func (a *allotter) isRecorded(nodes []*node, n *node, r netip.Prefix) bool {
	g, recorded := a.grants.Get(keyOf(r))
	return g.Node == n.name || recorded && n.adopt && otherHolder(nodes, n, r) != nil
}
