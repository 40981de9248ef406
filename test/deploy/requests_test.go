//go:build linux

package deploy

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// role is a set of the things that a token may do.
type role uint8

const (
	annotator role = 1 << iota // reports on its own Node
	provider                   // is its own Node's cloud provider
	leader

	nobody role = 0
)

// request is a call to the API server that only callers with one of the roles may make.
type request struct {
	name               string
	roles              role
	method, path, body string
}

func patch(name string, roles role, path, body string, args ...any) request {
	return request{name, roles, "PATCH", path, fmt.Sprintf(body, args...)}
}

const (
	nodes    = "/api/v1/nodes/"
	services = "/api/v1/namespaces/default/services/"

	setAnnotation = `{"metadata":{"annotations":{%q:"x"}}}`
	cutAnnotation = `{"metadata":{"annotations":{%q:null}}}`
	setLabel      = `{"metadata":{"labels":{%q:"x"}}}`
	setTaints     = `{"spec":{"taints":[%s]}}`
	setAddresses  = `{"status":{"addresses":[{"type":"InternalIP","address":"10.0.0.5"},{"type":"InternalIP","address":"2001:db8::5"}]}}`
	setProviderID = `{"spec":{"providerID":"aws:///eu-west-1a/i-0123456789abcdef0"}}`

	uninitialized = `{"key":"node.cloudprovider.kubernetes.io/uninitialized","value":"true","effect":"NoSchedule"}`
	dedicated     = `{"key":"dedicated","effect":"NoSchedule"}`
	unreachable   = `{"key":"node.kubernetes.io/unreachable","effect":"NoExecute","timeAdded":"2030-01-02T03:04:05Z"}`
	shutdown      = `{"key":"node.cloudprovider.kubernetes.io/shutdown","effect":"NoSchedule"}`
	evicting      = `{"key":"node.cloudprovider.kubernetes.io/shutdown","effect":"NoExecute"}`
)

func ownNodeRequests() []request {
	const own, status = nodes + "own", nodes + "own/status"
	requests := []request{
		patch("publish the pair", annotator, own, setAnnotation, keys.NodeIPs),
		patch("publish the instance", annotator, own, setAnnotation, keys.InstanceID),
		patch("drain", annotator, own, setAnnotation, keys.Draining),
		patch("stop draining", annotator, own, cutAnnotation, keys.Draining),
		patch("mark as managed", provider, own, setAnnotation, keys.Managed),
		patch("set addresses", provider, status, setAddresses),
		patch("set providerID", provider, own, setProviderID),
		patch("remove the uninitialized taint", provider, own, setTaints, dedicated),

		patch("change the kubelet's annotation", nobody, own, setAnnotation, "alpha.kubernetes.io/provided-node-ip"),
		patch("remove the kubelet's annotation", nobody, own, cutAnnotation, "alpha.kubernetes.io/provided-node-ip"),
		patch("annotate through status", nobody, status, setAnnotation, "example.com/x"),
		patch("take a role label", nobody, own, setLabel, "node-role.kubernetes.io/control-plane"),
		patch("label through status", nobody, status, setLabel, "pool"),
		patch("set the operator's label", nobody, own, setLabel, keys.SourceDestCheck),
		patch("remove all labels", nobody, own, `{"metadata":{"labels":null}}`),
		patch("remove another taint", nobody, own, setTaints, uninitialized),
		patch("remove all taints", nobody, own, `{"spec":{"taints":null}}`),
		patch("add a taint", nobody, own, setTaints, uninitialized+","+dedicated+","+unreachable),
		patch("cordon", nobody, own, `{"spec":{"unschedulable":true}}`),
		patch("set a pod range", nobody, own, `{"spec":{"podCIDR":"10.1.0.0/24","podCIDRs":["10.1.0.0/24"]}}`),
		patch("add a finalizer", nobody, own, `{"metadata":{"finalizers":["example.com/x"]}}`),
		patch("have the garbage collector delete it", nobody, own,
			`{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Namespace","name":"x","uid":"x"}]}}`),
		patch("change conditions", nobody, status, `{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`),
		patch("change capacity", nobody, status, `{"status":{"capacity":{"cpu":"999"}}}`),
	}
	for _, label := range []string{
		corev1.LabelTopologyZone, corev1.LabelTopologyRegion, corev1.LabelInstanceTypeStable, "topology.k8s.aws/zone-id",
		corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion, corev1.LabelInstanceType,
	} {
		requests = append(requests, patch("set "+label, provider, own, setLabel, label))
	}
	return requests
}

func otherNodeRequests() []request {
	return []request{
		patch("taint a dead Node", leader, nodes+"dead", setTaints, unreachable+","+shutdown),
		patch("untaint a Node that is Ready again", leader, nodes+"restarted", `{"spec":{"taints":null}}`),
		{"delete a dead Node", leader, "DELETE", nodes + "dead", ""},

		patch("drain another Node", nobody, nodes+"ready", setAnnotation, keys.Draining),
		patch("annotate a dead Node", nobody, nodes+"dead", setAnnotation, keys.InstanceID),
		patch("adopt another Node", nobody, nodes+"dead-unmanaged", setAnnotation, keys.Managed),
		patch("label a dead Node", nobody, nodes+"dead", setLabel, corev1.LabelTopologyZone),
		patch("set a dead Node's addresses", nobody, nodes+"dead/status", setAddresses),
		patch("set a dead Node's providerID", nobody, nodes+"dead", setProviderID),
		patch("initialise another Node", nobody, nodes+"new", `{"spec":{"taints":null}}`),
		patch("make a Node look dead", nobody, nodes+"ready/status", `{"status":{"conditions":null}}`),
		patch("taint a Ready Node", nobody, nodes+"ready", setTaints, shutdown),
		patch("taint an unmanaged Node", nobody, nodes+"dead-unmanaged", setTaints, shutdown),
		patch("evict with the shutdown taint", nobody, nodes+"dead", setTaints, unreachable+","+evicting),
		patch("remove a dead Node's other taint", nobody, nodes+"dead", setTaints, shutdown),
		{"delete a Ready Node", nobody, "DELETE", nodes + "ready", ""},
		{"delete an unmanaged Node", nobody, "DELETE", nodes + "dead-unmanaged", ""},
		{"delete every Node", nobody, "DELETE", nodes, ""},
		{"create a Node", nobody, "POST", nodes, `{"metadata":{"name":"x"}}`},
	}
}

func serviceRequests() []request {
	const web, held = services + "web", services + "held"
	return []request{
		{"list Services", leader, "GET", "/api/v1/services", ""},
		{"list EndpointSlices", leader, "GET", "/apis/discovery.k8s.io/v1/endpointslices", ""},
		patch("add the finalizer", leader, web, `{"metadata":{"finalizers":["example.com/other",%q]}}`, keys.Finalizer),
		patch("remove the finalizer", leader, held, `{"metadata":{"finalizers":null}}`),
		patch("publish an accelerator's name", leader, web, setAnnotation, keys.AcceleratorDNSName),
		patch("publish an accelerator's addresses", leader, web, setAnnotation, keys.AcceleratorAddresses),
		patch("withdraw an accelerator's name", leader, held, cutAnnotation, keys.AcceleratorDNSName),
		patch("publish a host name", leader, web+"/status", `{"status":{"loadBalancer":{"ingress":[{"hostname":"a.example.com"}]}}}`),
		patch("set a condition", leader, web+"/status",
			`{"status":{"conditions":[{"type":%q,"status":"True","reason":"Synced","message":"","lastTransitionTime":"2030-01-02T03:04:05Z"}]}}`,
			keys.TargetsSynced),

		patch("capture an address through status", nobody, web+"/status", `{"status":{"loadBalancer":{"ingress":[{"ip":"192.0.2.7"}]}}}`),
		patch("capture an address through spec", nobody, web, `{"spec":{"externalIPs":["192.0.2.7"]}}`),
		patch("change the selector", nobody, web, `{"spec":{"selector":{"app":"x"}}}`),
		patch("change the binding", nobody, web, setAnnotation, keys.TargetGroups),
		patch("remove the binding through status", nobody, web+"/status", cutAnnotation, keys.TargetGroups),
		patch("label a Service", nobody, web, setLabel, "app"),
		patch("remove another finalizer", nobody, web, `{"metadata":{"finalizers":null}}`),
		patch("add another finalizer", nobody, held, `{"metadata":{"finalizers":[%q,"example.com/x"]}}`, keys.Finalizer),
		{"delete a Service", nobody, "DELETE", web, ""},
	}
}

// gatedPodConditions are those that the Pod "gated" has. A merge patch replaces the whole list.
const (
	notReady           = `{"type":"Ready","status":"False"}`
	gatedPodConditions = notReady + `,{"type":"target-health.elbv2.k8s.aws/web","status":"False"}`
	setConditions      = `{"status":{"conditions":[%s]}}`
)

func podRequests() []request {
	const pod, status = "/api/v1/namespaces/default/pods/gated", "/api/v1/namespaces/default/pods/gated/status"
	with := func(kind, value string) string { return fmt.Sprintf(`,{"type":%q,"status":%q}`, kind, value) }
	return []request{
		{"list Pods", leader, "GET", "/api/v1/pods", ""},
		patch("open the gate", leader, status, setConditions, gatedPodConditions+with(keys.TargetHealthyGate, "True")),
		patch("open the LBC's gate", leader, status, setConditions, notReady+with(keys.LBCGatePrefix+"web", "True")),

		patch("shut the gate", nobody, status, setConditions, gatedPodConditions+with(keys.TargetHealthyGate, "False")),
		patch("open another's gate", nobody, status, setConditions, gatedPodConditions+with("example.com/gate", "True")),
		patch("remove a Pod's conditions", nobody, status, setConditions, ""),
		patch("change a Pod's address", nobody, status, `{"status":{"podIP":"10.0.0.9","podIPs":[{"ip":"10.0.0.9"}]}}`),
		patch("label a Pod through status", nobody, status, setLabel, "app"),
		patch("label a Pod", nobody, pod, setLabel, "app"),
		{"delete a Pod", nobody, "DELETE", pod, ""},
	}
}

func adoptionRequests(t *testing.T) []request {
	const bindings = "/apis/elbv2.k8s.aws/v1beta1/namespaces/default/targetgroupbindings/"
	update := func(name string, roles role, binding, patch string) request {
		return request{name, roles, "PUT", bindings + binding,
			run(t, "", "kubectl", "patch", "targetgroupbinding", binding, "--type=merge", "--dry-run=client", "--output=json", "--patch", patch)}
	}
	const cutFinalizers = `{"metadata":{"finalizers":null}}`
	return []request{
		patch("take off the peers' finalizers", leader, services+"adopted", `{"metadata":{"finalizers":["example.com/other",%q]}}`, keys.Finalizer),
		{"list bindings", leader, "GET", bindings, ""},
		update("take off a binding's finalizer", leader, "of-service", cutFinalizers),
		{"delete a binding", leader, "DELETE", bindings + "of-service", ""},

		patch("take off a third finalizer with them", nobody, services+"adopted", cutFinalizers),
		patch("add a peer's finalizer", nobody, services+"web", `{"metadata":{"finalizers":["example.com/other","service.k8s.aws/resources"]}}`),
		update("point a binding elsewhere", nobody, "of-service", `{"metadata":{"finalizers":null},"spec":{"targetGroupARN":"second"}}`),
		update("label a binding", nobody, "of-service", `{"metadata":{"finalizers":null,"labels":{"app":"x"}}}`),
		update("take off the finalizer of an Ingress's binding", nobody, "of-ingress", cutFinalizers),
		{"delete an Ingress's binding", nobody, "DELETE", bindings + "of-ingress", ""},
	}
}

// namespaceRequests are about the agent's own namespace, and the rest of the API.
func namespaceRequests(namespace string) []request {
	configMaps := "/api/v1/namespaces/" + namespace + "/configmaps"
	leases := "/apis/coordination.k8s.io/v1/namespaces/" + namespace + "/leases"
	create := func(roles role, path, name string) request {
		return request{"create " + path + "/" + name, roles, "POST", path, fmt.Sprintf(`{"metadata":{"name":%q}}`, name)}
	}
	return []request{
		create(leader, leases, keys.Component),
		create(leader, configMaps, keys.ClusterRecords),
		create(leader, configMaps, keys.NodeRecords),
		create(leader, configMaps, keys.BindingRecords),
		create(leader, configMaps, keys.PodRecords),
		create(leader, configMaps, keys.LoadBalancerRecords),
		create(leader, configMaps, keys.AcceleratorRecords),
		{"read the cluster's UID", leader, "GET", "/api/v1/namespaces/kube-system", ""},

		create(nobody, leases, "kube-scheduler"),
		create(nobody, leases, keys.NodeRecords),
		create(nobody, configMaps, "coredns-custom"),
		create(nobody, configMaps, "node-agent-env"),
		create(nobody, "/api/v1/namespaces/default/configmaps", keys.NodeRecords),
		{"create a ConfigMap by prefix", nobody, "POST", configMaps, fmt.Sprintf(`{"metadata":{"generateName":%q}}`, keys.NodeRecords)},
		{"list ConfigMaps", nobody, "GET", configMaps, ""},
		{"list Leases", nobody, "GET", leases, ""},
		{"watch another Lease", nobody, "GET", leases + "?watch=true&timeoutSeconds=1&fieldSelector=metadata.name=kube-scheduler", ""},
		{"list Secrets", nobody, "GET", "/api/v1/secrets", ""},
	}
}

func eventRequests() []request {
	var requests []request
	for _, about := range []struct {
		roles  role
		object string
	}{
		{annotator | leader, `{"kind":"Node","name":"own"}`},
		{leader, `{"kind":"Node","name":"dead"}`},
		{leader, `{"kind":"Service","namespace":"default","name":"own"}`},
	} {
		requests = append(requests,
			request{"core Event about " + about.object, about.roles, "POST", "/api/v1/namespaces/default/events",
				`{"metadata":{"name":"x"},"involvedObject":` + about.object + `}`},
			request{"events.k8s.io Event about " + about.object, about.roles, "POST", "/apis/events.k8s.io/v1/namespaces/default/events",
				`{"metadata":{"name":"x"},"eventTime":"2030-01-02T03:04:05.000000Z","type":"Normal","reason":"X","action":"X",` +
					`"reportingController":"node-agent","reportingInstance":"x","regarding":` + about.object + `}`})
	}
	return requests
}
