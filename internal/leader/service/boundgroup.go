package service

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/aws/aws-sdk-go-v2/aws"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// kubeProxyHealthPort is where kube-proxy answers /healthz.
const kubeProxyHealthPort = "10256"

// boundGroup is an existing target group that a Service names.
type boundGroup struct {
	elbtypes.TargetGroup
	ref  spec.GroupRef
	tags map[string]string
	// pods is true if the Service asks for pod targets.
	pods bool
}

func (g boundGroup) identity() lbsync.Group {
	id := lbsync.Group{ARN: aws.ToString(g.TargetGroupArn), Type: lbsync.Instances, Family: lbsync.IPv4}
	if g.TargetType == elbtypes.TargetTypeEnumIp {
		if id.Type = lbsync.NodeIPs; g.pods {
			id.Type = lbsync.PodIPs
		}
	}
	if g.IpAddressType == elbtypes.TargetGroupIpAddressTypeEnumIpv6 {
		id.Family = lbsync.IPv6
	}
	if len(g.LoadBalancerArns) > 0 {
		id.LoadBalancer = g.LoadBalancerArns[0]
	}
	return id
}

// carries reports whether a listener or a group can serve a Service's port.
func carries(protocol elbtypes.ProtocolEnum, port v1.Protocol) bool {
	switch protocol {
	case elbtypes.ProtocolEnumTcp, elbtypes.ProtocolEnumTls, elbtypes.ProtocolEnumHttp, elbtypes.ProtocolEnumHttps:
		return port == v1.ProtocolTCP
	case elbtypes.ProtocolEnumTcpUdp, elbtypes.ProtocolEnumTcpQuic:
		return port == v1.ProtocolTCP || port == v1.ProtocolUDP
	default:
		return port == v1.ProtocolUDP
	}
}

// check returns why the Service may not, or cannot, bind g.
func (g boundGroup) check(cluster keys.Cluster, service types.NamespacedName) *report.Refusal {
	refuse := func(reason, format string, args ...any) *report.Refusal {
		return &report.Refusal{Reason: reason, Message: "target group " + aws.ToString(g.TargetGroupName) + fmt.Sprintf(format, args...)}
	}
	const unfit = "TargetGroupUnfit"
	switch fix := g.consentFix(cluster, service); {
	case g.tags[keys.ClusterUIDTag] != "":
		return refuse("TargetGroupInUse", " was made by the agent for Service %q; name a group of your own", g.tags[keys.ServiceTag])
	case fix != "":
		return refuse("TargetGroupNotTagged", " lacks the tags that let this cluster and namespace bind it. To allow that, run: %s", fix)
	case g.TargetType != elbtypes.TargetTypeEnumInstance && g.TargetType != elbtypes.TargetTypeEnumIp:
		return refuse(unfit, " has the target type %s; make one of type instance or ip", g.TargetType)
	case !carries(g.Protocol, g.ref.Port.Protocol):
		return refuse(unfit, " has the protocol %s, but port %d is %s; bind a group of that protocol", g.Protocol, g.ref.Port.Number, g.ref.Port.Protocol)
	case cluster.VPC != "" && aws.ToString(g.VpcId) != cluster.VPC:
		return refuse(unfit, " is in %s, but the nodes are in %s; make one there", aws.ToString(g.VpcId), cluster.VPC)
	}
	return nil
}

// checkHoldsPods returns why g cannot hold the Service's pods.
func (g boundGroup) checkHoldsPods(service *v1.Service) string {
	switch name, family := aws.ToString(g.TargetGroupName), g.identity().Family; {
	case g.TargetType != elbtypes.TargetTypeEnumIp:
		return fmt.Sprintf("target group %s has the target type %s, but %s asks for pods; bind a group of type ip, or remove that annotation", name, g.TargetType, keys.TargetType)
	case !hasFamily(service, family):
		return fmt.Sprintf("target group %s is %s, but the Service has only %s endpoints; set ipFamilyPolicy: PreferDualStack, or bind another group", name, family, service.Spec.IPFamilies[0])
	}
	return ""
}

func hasFamily(service *v1.Service, family lbsync.Family) bool {
	families := service.Spec.IPFamilies
	return len(families) == 0 || slices.ContainsFunc(families, func(f v1.IPFamily) bool { return strings.EqualFold(string(f), string(family)) })
}

// consentFix returns the command that adds the tags which g lacks, if it lacks any.
func (g boundGroup) consentFix(cluster keys.Cluster, service types.NamespacedName) string {
	clusterTag := keys.KubernetesClusterTagPrefix + cluster.Name
	_, ourCluster := g.tags[clusterTag]
	var missing []string
	if !ourCluster {
		missing = append(missing, "Key="+clusterTag+",Value=shared")
	}
	madeByCCM := ourCluster && g.tags[keys.CCMServiceTag] == service.String()
	if namespaces := strings.Fields(strings.ToLower(g.tags[keys.NamespaceTag])); !madeByCCM && !slices.Contains(namespaces, service.Namespace) {
		missing = append(missing, "Key="+keys.NamespaceTag+",Value="+strings.Join(append(namespaces, service.Namespace), " "))
	}
	if len(missing) == 0 {
		return ""
	}
	return "aws elbv2 add-tags --resource-arns " + aws.ToString(g.TargetGroupArn) + " --tags " + shellescape.QuoteCommand(missing)
}

// warnings says where g does not fit the Service, though it can be bound.
func (g boundGroup) warnings(service *v1.Service, proxied bool) []report.Warning {
	var warnings []report.Warning
	name, family := aws.ToString(g.TargetGroupName), g.identity().Family
	if !hasFamily(service, family) {
		warnings = append(warnings, report.Warn("FamilyMismatch",
			"target group %s is %s, but the Service's node ports answer only over %s; set ipFamilyPolicy: PreferDualStack, or bind another group", name, family, service.Spec.IPFamilies[0]))
	}
	if misfit := g.healthCheckMisfit(service, proxied); misfit != "" {
		warnings = append(warnings, report.Warn("HealthCheckMismatch", "target group %s: %s", name, misfit))
	}
	return warnings
}

func (g boundGroup) healthCheckMisfit(service *v1.Service, proxied bool) string {
	if g.pods {
		return g.podCheckMisfit(service)
	}
	port, nodePort := aws.ToString(g.HealthCheckPort), strconv.Itoa(int(g.ref.NodePort))
	if port == "" || port == "traffic-port" {
		port = nodePort
	}
	local, localPort := service.Spec.HealthCheckNodePort != 0, strconv.Itoa(int(service.Spec.HealthCheckNodePort))
	http := g.HealthCheckProtocol == elbtypes.ProtocolEnumHttp
	fit := "TCP on the traffic port"
	switch {
	case local && !proxied:
		fit = "HTTP /healthz on port " + localPort
	case g.ref.Port.Protocol == v1.ProtocolUDP:
		fit = "a TCP node port, or HTTP /healthz on port " + kubeProxyHealthPort + " if the nodes answer there, which by default they do not under k3s, RKE2 and Cilium"
	}

	switch kubeProxy := port == kubeProxyHealthPort || port == localPort; {
	case proxied && kubeProxy && g.HealthCheckProtocol != elbtypes.ProtocolEnumTcp:
		return "health checks carry the proxy protocol header too, which kube-proxy's port " + port + " cannot parse, so every target fails; check " + fit
	case local && (port == kubeProxyHealthPort || port == localPort && !http):
		return "its health check of port " + port + " cannot tell the nodes that run a pod from the rest, as externalTrafficPolicy: Local needs; check " + fit
	case port == nodePort && g.ref.Port.Protocol == v1.ProtocolUDP && g.Protocol == elbtypes.ProtocolEnumUdp:
		return "health checks use TCP, on which the UDP node port " + port + " does not answer; check " + fit
	case local && port == nodePort && g.HealthCheckProtocol == elbtypes.ProtocolEnumTcp:
		if proxied {
			fit = "an HTTP path that the application serves behind the proxy protocol header, and fails when it shuts down"
		}
		return "under externalTrafficPolicy: Local a TCP check of the node port sees a pod go only after it has exited; check " + fit
	case !kubeProxy && !slices.ContainsFunc(service.Spec.Ports, func(p v1.ServicePort) bool { return strconv.Itoa(int(p.NodePort)) == port }):
		return "its health check uses port " + port + ", which is not the Service's; unless something else answers there, check " + fit
	}
	return ""
}

func (g boundGroup) podCheckMisfit(service *v1.Service) string {
	port := aws.ToString(g.HealthCheckPort)
	is := func(number int32) bool { return port == strconv.Itoa(int(number)) }
	switch {
	case port == kubeProxyHealthPort, is(service.Spec.HealthCheckNodePort), slices.ContainsFunc(service.Spec.Ports, func(p v1.ServicePort) bool { return is(p.NodePort) }):
		return "its health check uses port " + port + ", which is the nodes' and not the pods'; check the traffic port"
	case port == "traffic-port" && g.Protocol == elbtypes.ProtocolEnumUdp:
		return "health checks use TCP, on which a UDP port of the pods does not answer; check a TCP port of theirs"
	}
	return ""
}
