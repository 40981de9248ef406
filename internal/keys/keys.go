// Package keys holds the names that the agent reads and writes in Kubernetes
// and AWS. Manifests, scripts and stored state depend on them, so none may change.
package keys

// Prefix starts every key of the agent's own.
const Prefix = "dualstack-agent.io/"

// Component names the Lease, and the agent as a source of Events and a field manager.
const Component = "node-agent"

// On a Node.
const (
	NodeIPs         = Prefix + "node-ips"
	InstanceID      = Prefix + "instance-id"
	Draining        = Prefix + "draining"
	SourceDestCheck = Prefix + "source-dest-check" // a label

	// Managed is "true" on a Node whose cloud provider the agent is, and
	// "false" on a Service that the agent must let go of.
	Managed = Prefix + "managed"
)

// On a Service, from its owner.
const (
	LoadBalancerClass = Prefix + "nlb"

	TargetGroups   = Prefix + "target-groups"
	TargetType     = Prefix + "target-type"
	TargetIPFamily = Prefix + "target-ip-family"
	TargetNodes    = Prefix + "target-nodes"
	ManageTargets  = Prefix + "manage-targets"
	RegisterPods   = Prefix + "register-pods"
	Adopt          = Prefix + "adopt"
	DeletionPolicy = Prefix + "deletion-policy"

	SharedLoadBalancer = Prefix + "shared-load-balancer"
	SharedWith         = Prefix + "shared-with"
	HandOverPorts      = Prefix + "hand-over-ports"

	Accelerator             = Prefix + "global-accelerator"
	AcceleratorAddressType  = Accelerator + "-ip-address-type"
	AcceleratorPreservation = Accelerator + "-client-ip-preservation"

	// AWSPrefix starts the annotations that the agent shares with other controllers.
	AWSPrefix = "service.beta.kubernetes.io/aws-load-balancer-"
)

// On a Service, from the agent.
const (
	Finalizer = Prefix + "cleanup"

	AcceleratorDNSName   = Accelerator + "-dns-name"
	AcceleratorAddresses = Accelerator + "-addresses"

	Observed          = Prefix + "Observed"
	TargetsSynced     = Prefix + "TargetsSynced"
	TargetsHealthy    = Prefix + "TargetsHealthy"
	LoadBalancerReady = Prefix + "LoadBalancerReady"
	AcceleratorReady  = Prefix + "AcceleratorReady"
)

// Reasons of LoadBalancerReady under which an NLB is still another controller's.
const (
	WaitingForPeer = "WaitingForPeer"
	NotAdoptable   = "NotAdoptable"
)

// TargetHealthyGate is the readiness gate of a Pod that waits for the load balancers.
const TargetHealthyGate = Prefix + "target-healthy"

// The ConfigMaps that hold the leader's records.
const (
	ClusterRecords      = Component + "-cluster"
	NodeRecords         = Component + "-nodes"
	BindingRecords      = Component + "-bindings"
	PodRecords          = Component + "-pods"
	LoadBalancerRecords = Component + "-load-balancers"
	AcceleratorRecords  = Component + "-accelerators"
)

// AWS tags.
const (
	ClusterTag    = Prefix + "cluster"
	ClusterUIDTag = Prefix + "cluster-uid"
	ServiceTag    = Prefix + "service"
	// SharedInfix stands for the slash in the ServiceTag of a shared NLB. No Service has a dot in its name.
	SharedInfix = "/shared."
	// RetainedTag is "true" on a load balancer or an accelerator that was to outlive its Service.
	RetainedTag = Prefix + "retained"
	// HandedOverTag holds the UID of the Service that gave a listener to its holder, and may still take it back.
	HandedOverTag = Prefix + "handed-over-by"

	// NamespaceTag lists, separated by spaces, the namespaces that may bind a target group.
	NamespaceTag = Prefix + "namespace"

	// KubernetesClusterTagPrefix is followed by the cluster's name.
	KubernetesClusterTagPrefix = "kubernetes.io/cluster/"
	// CCMServiceTag is how the cloud controller manager names a resource's Service.
	CCMServiceTag = "kubernetes.io/service-name"
)
