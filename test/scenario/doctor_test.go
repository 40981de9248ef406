package scenario

import (
	"context"
	"encoding/json"
	"errors"
	"net/netip"
	"slices"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/cli/doctor"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

type diagnosis struct {
	t *testing.T
	doctor.Report
}

func diagnose(t *testing.T, b *bed.Bed, code int, environment string) diagnosis {
	t.Helper()
	d := diagnosis{t: t}
	b.Must(json.Unmarshal([]byte(operate(b, code, environment+" doctor --output json")), &d.Report))
	for _, f := range d.Findings {
		if f.Fix == "" && (f.Level == doctor.LevelProblem || f.Level == doctor.LevelWarning) {
			t.Errorf("no fix: %+v", f)
		}
	}
	return d
}

func (d diagnosis) has(check string, level doctor.Level, parts ...string) {
	d.t.Helper()
	if !slices.ContainsFunc(d.Findings, func(f doctor.Finding) bool {
		return f.Check == check && f.Level == level && bed.Contains(f.Message+" "+f.Fix, parts...) == nil
	}) {
		d.t.Errorf("%s found no %s with %q", check, level, parts)
	}
}

// holdLease makes it seem that a controller renewed its Lease so long ago.
func holdLease(b *bed.Bed, name string, ago time.Duration) {
	leases := b.Kube.CoordinationV1().Leases(bed.AgentNamespace)
	_, err := leases.Create(b.T.Context(), &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("somebody"), LeaseDurationSeconds: new(int32(600)), RenewTime: &metav1.MicroTime{Time: time.Now().Add(-ago)}},
	}, metav1.CreateOptions{})
	b.Must(err)
	b.T.Cleanup(func() { _ = leases.Delete(context.WithoutCancel(b.T.Context()), name, metav1.DeleteOptions{}) })
}

func TestDoctorWithoutAKubeconfigChecksTheHost(t *testing.T) {
	t.Parallel()
	b := bed.New(t, bed.Options{})
	n := b.Launch("a")
	onHost := func(code int, environment string) diagnosis {
		result, d := n.Run("HOME="+t.TempDir(), environment, "doctor", "--output", "json"), diagnosis{t: t}
		b.Must(errors.Join(bed.Equal(result.Code, code), bed.Contains(result.Stderr, "there is no kubeconfig"), json.Unmarshal([]byte(result.Stdout), &d.Report)))
		return d
	}
	onHost(0, "NODE_AGENT_NODE_IP=IPv6,IPv4").has("pair", doctor.LevelOK, pairOf(n.IPv6(), n.IPv4()))
	onHost(1, "NODE_AGENT_NODE_IP=192.0.2.0/24").has("pair", doctor.LevelProblem, "192.0.2.0/24 cannot be met")
}

func TestDoctorOnAWellSetUpCluster(t *testing.T) {
	t.Parallel()
	b := bed.New(t, bed.Options{Deployment: bed.Split})
	b.AddPlainNode("a")
	b.CreateLoadBalancer("web", map[int32]bed.Group{80: b.CreateGroup("web")})
	holdLease(b, keys.Component, 0)
	holdLease(b, "rke2-cloud-controller-manager", 0)
	b.CreateService(bed.Service("web", nil, bed.Provisioned))
	b.CreateService(bed.Service("ccm", nil, bed.Local))

	before := versions(b)
	for _, f := range diagnose(t, b, 0, "").Findings {
		if f.Level != doctor.LevelOK {
			t.Errorf("%+v", f)
		}
	}
	b.Must(bed.Equal(versions(b), before))
	operate(b, 1, "doctor --context nonsense", "problem  kubernetes: ", "nonsense", "fix: ")
	diagnose(t, b, 1, "AWS_MAX_ATTEMPTS=1 AWS_ENDPOINT_URL=http://127.0.0.1:1").has("aws-credentials", doctor.LevelProblem, "connection refused")

	b.UpdateNode("a", bed.Labelled(corev1.LabelTopologyRegion, "eu-north-1"))
	b.AWS.Inject(awssim.Fault{Action: "DescribeTags", Fail: awssim.Denied})
	b.AWS.Inject(awssim.Fault{Action: "CreateSecurityGroup", Fail: awssim.Denied})
	d := diagnose(t, b, 1, "")
	d.has("aws-credentials", doctor.LevelProblem, "AWS_REGION=eu-north-1")
	d.has("aws-permissions", doctor.LevelProblem, "ec2:CreateSecurityGroup, elasticloadbalancing:DescribeTags", "iam-policy")
	d.has("orphans", doctor.LevelWarning, "could not look")
}

func TestDoctorFindsEachFault(t *testing.T) {
	t.Parallel()
	b := bed.New(t, bed.Options{})
	ctx := t.Context()
	b.AddPlainNode("a")
	stray := b.AddPlainNode("stray")
	stray.UpdateInstance(func(i *awssim.Instance) { i.Tags = awssim.Tags{keys.KubernetesClusterTagPrefix + "other": "owned"} })
	diagnose(t, b, 1, "").has("cluster-tags", doctor.LevelProblem, "name is not known", "--cluster-name")

	// A second installation, whose flags count, and whose ServiceAccount has no role.
	sets := b.Kube.AppsV1().DaemonSets(bed.AgentNamespace)
	set, err := sets.Get(ctx, keys.Component, metav1.GetOptions{})
	b.Must(err)
	set.ObjectMeta, set.Spec.Template.Spec.ServiceAccountName = metav1.ObjectMeta{Name: "second", Labels: set.Labels}, "nobody"
	set.Spec.Template.Spec.Containers[0].Args = []string{"run", "--of-a-later-release=1", "--cluster-name", bed.ClusterName}
	_, err = sets.Create(ctx, set, metav1.CreateOptions{})
	b.Must(err)
	t.Cleanup(func() { b.Must(sets.Delete(context.WithoutCancel(ctx), set.Name, metav1.DeleteOptions{})) })

	holdLease(b, keys.Component, time.Hour)
	holdLease(b, "cloud-controller-manager", time.Hour)
	withFinalizer := func(name string) func(*corev1.Service) {
		return func(s *corev1.Service) { s.Finalizers = []string{name} }
	}
	b.CreateService(bed.Service("ours", nil, bed.Provisioned))
	b.CreateService(bed.Service("pending", nil, bed.Local))
	b.CreateService(bed.Service("hanging", nil, withFinalizer(keys.LBC.Finalizer())))
	b.Must(b.Kube.CoreV1().Services(bed.Namespace).Delete(ctx, "hanging", metav1.DeleteOptions{}))
	frozen := b.CreateService(bed.Service("frozen", nil, bed.Local, withFinalizer(keys.CCM.Finalizer())))
	frozen.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: b.CreateLoadBalancer("frozen", nil)}}
	_, err = b.Kube.CoreV1().Services(bed.Namespace).UpdateStatus(ctx, frozen, metav1.UpdateOptions{})
	b.Must(err)

	system, err := b.Kube.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	b.Must(err)
	orphan := b.AWS.AddTargetGroup(awssim.TargetGroup{Name: "na-left", VPC: b.VPC.VPC, Tags: keys.Cluster{Name: bed.ClusterName, UID: string(system.UID)}.Tags("shop/gone")})
	left := b.VPC.AddCCMNLB("shop/handed-over", map[int32]int32{80: 31000})
	b.AWS.UpdateSubnet(b.VPC.Public[0].ID, func(s *awssim.Subnet) { s.Tags = nil })
	b.AWS.UpdateSubnet(b.VPC.Public[1].ID, func(s *awssim.Subnet) { s.EgressOnlyIPv6 = true })
	for _, subnet := range b.VPC.Private {
		b.AWS.UpdateSubnet(subnet.ID, func(s *awssim.Subnet) { s.IPv6 = netip.Prefix{} })
	}

	d := diagnose(t, b, 1, "")
	d.has("leader", doctor.LevelProblem, "nobody took over")
	d.has("rbac", doctor.LevelProblem, "nobody", "list nodes")
	d.has("rbac", doctor.LevelOK, "kube-system/node-agent")
	d.has("waiting-services", doctor.LevelProblem, "no agent leads", "default/ours", "release --all")
	d.has("waiting-services", doctor.LevelProblem, "get no load balancer: default/pending")
	d.has("waiting-services", doctor.LevelProblem, "hangs: default/hanging", keys.LBC.Finalizer())
	d.has("waiting-services", doctor.LevelProblem, "follow the nodes: default/frozen", "node-agent adopt")
	d.has("cluster-tags", doctor.LevelProblem, stray.ID, "create-tags")
	d.has("subnet-tags", doctor.LevelWarning, "no subnet in "+b.VPC.Public[0].Zone, "kubernetes.io/role/elb")
	d.has("ipv6-subnets", doctor.LevelProblem, "dual-stack internal", b.VPC.Private[0].ID)
	d.has("ipv6-routes", doctor.LevelProblem, b.VPC.Public[1].ID, "replace-route")
	d.has("orphans", doctor.LevelProblem, "shop/gone", "delete-target-group --target-group-arn "+orphan.ARN)
	d.has("orphans", doctor.LevelWarning, "shop/handed-over", left.DNSName, "target-groups: auto", left.ARN)

	for _, subnet := range b.VPC.Private {
		b.AWS.UpdateSubnet(subnet.ID, func(s *awssim.Subnet) { s.FreeAddresses = new(int32(1)) })
	}
	diagnose(t, b, 1, "").has("subnet-tags", doctor.LevelProblem, "no subnet suits an internal")
}
