package virtual_test

import (
	"errors"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stesting "k8s.io/client-go/testing"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestBadInputLeavesThePodsThatServe(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		edit  change
		texts []string
	}{
		"a port name that no pod has":    {targetPort("htpp"), []string{"TargetPortMissing", "no pod has the targetPort"}},
		"a port on which no pod listens": {targetPort("8081"), []string{"TargetPortMissing", "former port"}},
		"a group of instances":           {annotated(keys.TargetGroups, "http=instances"), []string{"TargetGroupUnfit", "type ip"}},
		"a group of the other family":    {annotated(keys.TargetGroups, "http=web-v6"), []string{"TargetGroupUnfit", "ipFamilyPolicy"}},
		"an unknown time to register":    {annotated(keys.RegisterPods, "soon"), []string{"soon", "started"}},
		"node targets with no node port": {annotated(keys.TargetType, "node-ip"), []string{"no node port", "pod-ip"}},
	} {
		t.Run(name, func(t *testing.T) {
			withPods(t, func(s podSite) {
				s.addGroup("instances")
				s.addGroup("web-v6")
				flow := s.servePods(ipv4Only)
				s.answerAsPods()
				s.UpdateService("web", tc.edit)
				s.servedFor(3*time.Minute, flow)
				s.Start()
				s.servedFor(3*time.Minute, flow)
				s.AwaitCondition(0, "web", keys.TargetsSynced, metav1.ConditionFalse, tc.texts...)

				s.pods.Remove("a1") // A refusal freezes no membership.
				s.Sleep(15 * time.Second)
				delete(s.addrs, "a1")
				s.answerAsPods()
				s.servedFor(time.Minute, flow)
			})
		})
	}
}

func (s podSite) forbid(matches func(k8stesting.Action) bool) {
	s.FailKube(func(a k8stesting.Action) error {
		if matches(a) {
			return apierrors.NewForbidden(a.GetResource().GroupResource(), "", errors.New("RBAC says no"))
		}
		return nil
	})
}

func TestADeniedRightLeavesThePodsThatServe(t *testing.T) {
	t.Parallel()
	inKube := func(matches func(k8stesting.Action) bool) func(podSite) {
		return func(s podSite) { s.forbid(matches) }
	}
	inAWS := func(action string) func(podSite) {
		return func(s podSite) { s.AWS.Inject(awssim.Fault{Action: action, Fail: awssim.Denied}) }
	}
	for cause, deny := range map[string]func(podSite){
		"may not watch Pods": inKube(func(a k8stesting.Action) bool { return a.GetResource().Resource == "pods" }),
		"may not open":       inKube(func(a k8stesting.Action) bool { return a.Matches("patch", "pods") }),
		keys.PodRecords: inKube(func(a k8stesting.Action) bool {
			named, ok := a.(interface{ GetName() string })
			return ok && named.GetName() == keys.PodRecords
		}),
		"DescribeInstances": inAWS("DescribeInstances"),
		"RegisterTargets":   inAWS("RegisterTargets"),
	} {
		t.Run(cause, func(t *testing.T) {
			withPods(t, func(s podSite) {
				flow := s.servePods()
				deny(s)
				s.Start()
				s.pod("c1", gated)
				s.servedFor(100*time.Second, flow)
				s.AwaitCondition(0, "web", keys.TargetsSynced, metav1.ConditionFalse, cause)
				s.equal("deregistrations", s.AWS.Calls().Action("DeregisterTargets").String(), "")
				s.stillUnready(0, "c1")

				s.FailKube(nil)
				s.AWS.ClearFaults()
				s.awaitReadyPod(3*time.Minute, "c1")
				s.holds(0, "web-v4", "a1 b1 c1")
				s.awaitSynced("web")
			})
		})
	}
}

func TestNodeTargetsNeedNoRightToPods(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		s.forbid(func(a k8stesting.Action) bool {
			named, ok := a.(interface{ GetName() string })
			return a.GetResource().Resource == "pods" || ok && named.GetName() == keys.PodRecords
		})
		s.Start()
		s.pod("a1")
		s.pod("b1", gated)
		s.provision(nil, selectWeb)
		s.Sleep(repairTime)
		s.awaitSynced("web")
		s.equal("Warnings", s.Warnings("web"), []string(nil))
		s.remove("web")
	})
}
