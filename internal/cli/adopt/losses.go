package adopt

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/cli/inspect"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/peer"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
)

// Loss is work that a controller does now, and that adoption does not take over.
type Loss struct {
	Controller Owner    `json:"controller"`
	Kind       LossKind `json:"kind"`
	Objects    []string `json:"objects"`
	// Steps say, in order, how to do without that controller.
	Steps []string `json:"steps"`
}

// LossKind says what the objects of a [Loss] are.
type LossKind string

// The kinds of loss.
const (
	ClassicLoadBalancers LossKind = "Classic load balancers"
	RefusedServices      LossKind = "Services that cannot be adopted"
	Nodes                LossKind = "Nodes"
	Routes               LossKind = "routes to pods"
	Ingresses            LossKind = "Ingresses"
	Gateways             LossKind = "Gateways"
	Bindings             LossKind = "TargetGroupBindings"
)

const keepLBC = "the agent does not serve these: keep the LBC, with --feature-gates=EnableServiceController=false"

func (r *Report) lose(controller Owner, kind LossKind, objects []string, steps ...string) {
	if len(objects) > 0 {
		r.Losses = append(r.Losses, Loss{controller, kind, objects, steps})
	}
}

func (r *Report) findLosses(ctx context.Context, c *inspect.Cluster, services []Service) {
	var classic []string
	refused := map[Owner][]string{}
	for _, s := range services {
		switch {
		case s.Verdict != Refused:
		case spec.IsClassic(s.Hostname) && s.Owner != LBC:
			classic = append(classic, s.Name)
		default:
			refused[s.Owner] = append(refused[s.Owner], s.Name)
		}
	}
	const mend = "mend what blocks each, or else "
	r.lose(CCM, ClassicLoadBalancers, classic, "their instances would no longer follow the nodes; for each, "+spec.HowToReplace)
	r.lose(CCM, RefusedServices, refused[CCM], mend+spec.HowToReplace)
	r.lose(CCM, Nodes, nodesOfCCM(c.Nodes),
		"new Nodes would keep the uninitialized taint: run the agent with --node-addresses manage",
		"on each present node run `node-agent install`, and then annotate its Node "+keys.Managed+"=true")
	r.findRoutes(ctx, c)

	r.lose(LBC, RefusedServices, refused[LBC], mend+spec.HowToReplace)
	r.lose(LBC, Ingresses, r.ingresses(ctx, c), keepLBC)
	r.lose(LBC, Gateways, r.custom(ctx, c, gateways, func(o metav1.Object) bool { return hasFinalizer(o, "gateway.k8s.aws/") }), keepLBC)
	r.lose(LBC, Bindings, r.custom(ctx, c, peer.Bindings, madeByHand),
		"stop the LBC, since it would deregister every target of a binding that is deleted",
		"bind each group to its Service with the annotation "+keys.TargetGroups,
		"take the finalizer off each TargetGroupBinding, and delete it")
}

// nodesOfCCM returns those that have a cloud provider other than the agent.
func nodesOfCCM(nodes []v1.Node) (names []string) {
	for _, node := range nodes {
		if strings.HasPrefix(node.Spec.ProviderID, "aws://") && node.Annotations[keys.Managed] != "true" {
			names = append(names, node.Name)
		}
	}
	return names
}

// findRoutes looks, in the table of each node's subnet, for a route of the node's pod range to its instance.
func (r *Report) findRoutes(ctx context.Context, c *inspect.Cluster) {
	if len(c.Settings.PodNetwork.Routes) > 0 || !slices.ContainsFunc(c.Nodes, func(n v1.Node) bool { return n.Spec.PodCIDR != "" }) {
		return
	}
	clients, _ := c.AWS() // If this or the instances failed, the audit failed before.
	instances, _ := c.Instances()
	tables, err := awsapi.ReadRouteTables(ctx, clients.EC2, r.Cluster.VPC)
	if r.unread("route tables", err) {
		return
	}
	var routes []string
	untagged := map[string]bool{}
	for _, node := range c.Nodes {
		instance := instances[node.Name]
		if instance == nil {
			continue
		}
		table := tables.Of(aws.ToString(instance.SubnetId))
		if slices.ContainsFunc(table.Routes, func(route ec2types.Route) bool {
			return aws.ToString(route.InstanceId) == *instance.InstanceId && slices.Contains(node.Spec.PodCIDRs, aws.ToString(route.DestinationCidrBlock))
		}) {
			routes = append(routes, node.Name+" in "+aws.ToString(table.RouteTableId))
			if !slices.Contains(keys.TaggedClusters(awsapi.EC2Tags(table.Tags)), r.Cluster.Name) {
				untagged[aws.ToString(table.RouteTableId)] = true
			}
		}
	}
	steps := []string{"attach the policy that `node-agent iam-policy --pod-routes RANGES` prints, where RANGES is the CCM's --cluster-cidr"}
	for _, id := range slices.Sorted(maps.Keys(untagged)) { // The CCM's configuration may name a table that has no tag.
		steps = append(steps, "give "+id+" the tag "+keys.KubernetesClusterTagPrefix+r.Cluster.Name+"=shared")
	}
	r.lose(CCM, Routes, routes, append(steps,
		"run the agent with --pod-routes RANGES, which takes up these routes as they are",
		"give the CCM --configure-cloud-routes=false, or remove it",
		"only then tag any other route table, since a second tagged one breaks a CCM that still routes")...)
}

func (r *Report) ingresses(ctx context.Context, c *inspect.Cluster) (names []string) {
	list, err := c.Kube.NetworkingV1().Ingresses(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if r.unread("Ingresses", err) {
		return nil
	}
	for i, ingress := range list.Items {
		// Whatever its class is called, an Ingress that the LBC has served has its finalizer.
		class := ptr.Deref(ingress.Spec.IngressClassName, ingress.Annotations["kubernetes.io/ingress.class"])
		if class == "alb" || hasFinalizer(&list.Items[i], "ingress.k8s.aws/") {
			names = append(names, ingress.Namespace+"/"+ingress.Name)
		}
	}
	return names
}

var gateways = schema.GroupVersionResource{Group: "gateway.networking.k8s.io", Version: "v1", Resource: "gateways"}

// custom returns the objects that match, of a kind that the cluster may not have.
func (r *Report) custom(ctx context.Context, c *inspect.Cluster, kind schema.GroupVersionResource, match func(metav1.Object) bool) (names []string) {
	var list metav1.PartialObjectMetadataList
	text, err := c.Kube.Discovery().RESTClient().Get().AbsPath("apis", kind.Group, kind.Version, kind.Resource).SetHeader("Accept", "application/json").DoRaw(ctx)
	if apierrors.IsNotFound(err) || r.unread(kind.Resource, err) || r.unread(kind.Resource, json.Unmarshal(text, &list)) {
		return nil
	}
	for i := range list.Items {
		if object := &list.Items[i]; match(object) {
			names = append(names, object.GetNamespace()+"/"+object.GetName())
		}
	}
	return names
}

// madeByHand reports whether a binding lacks the label that the LBC gives those of a Service, an Ingress or a Gateway.
func madeByHand(binding metav1.Object) bool {
	for key := range binding.GetLabels() {
		if strings.Contains(key, ".k8s.aws") && strings.Contains(key, "/stack") {
			return false
		}
	}
	return true
}

func hasFinalizer(object metav1.Object, domain string) bool {
	return slices.ContainsFunc(object.GetFinalizers(), func(finalizer string) bool { return strings.Contains(finalizer, domain) })
}
