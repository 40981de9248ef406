package awssim

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// TargetGroup is a target group, without its targets.
type TargetGroup struct {
	ARN, Name, VPC string
	Protocol       types.ProtocolEnum
	Port           int32
	TargetType     types.TargetTypeEnum
	Family         Family
	HealthCheck    HealthCheck
	Attributes     Attributes
	Tags           Tags
	// LoadBalancer is the ARN of the one whose listeners use the group, if any.
	LoadBalancer string
}

// HealthCheck is a target group's health check.
type HealthCheck struct {
	Protocol types.ProtocolEnum
	// Port is a number or "traffic-port".
	Port, Path, Codes                    string
	IntervalSeconds, TimeoutSeconds      int32
	HealthyThreshold, UnhealthyThreshold int32
}

type targetGroup struct {
	TargetGroup
	targets   map[Target]registration
	usedSince time.Time
	heldUntil time.Time // by a deleted load balancer
}

func (g *targetGroup) clone() *targetGroup {
	out := *g
	out.targets = maps.Clone(g.targets)
	return &out
}

func (g *targetGroup) view() TargetGroup {
	out := g.TargetGroup
	out.Tags, out.Attributes = g.Tags.clone(), maps.Clone(g.Attributes)
	return out
}

func carriesUDP(p types.ProtocolEnum) bool {
	return p == types.ProtocolEnumUdp || p == types.ProtocolEnumTcpUdp
}

func validPort(port int32) bool { return port >= 1 && port <= 65535 }

var elbName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9-]{0,30}[A-Za-z0-9])?$`)

func (w *world) targetGroup(arn *string) (*targetGroup, error) {
	return find(w, w.targetGroups, arn, "targetgroup", "TargetGroupNotFound")
}

// find tells a malformed ARN, or another region's, from one that is merely unknown.
func find[T any](w *world, all map[string]*T, arn *string, kind, notFound string) (*T, error) {
	id := aws.ToString(arn)
	if found := all[id]; found != nil {
		return found, nil
	}
	if !strings.HasPrefix(id, w.elbARN(kind+"/")) {
		return nil, invalid("'%s' is not a valid %s ARN", id, kind)
	}
	return nil, refuse(notFound, "'%s' was not found", id)
}

func (w *world) targetGroupNamed(name string) *targetGroup {
	for _, g := range w.targetGroups {
		if g.Name == name {
			return g
		}
	}
	return nil
}

func (w *world) createTargetGroup(in *elb.CreateTargetGroupInput) (*elb.CreateTargetGroupOutput, error) {
	g := &targetGroup{targets: map[Target]registration{}, TargetGroup: TargetGroup{
		Name:       aws.ToString(in.Name),
		VPC:        aws.ToString(in.VpcId),
		Protocol:   in.Protocol,
		Port:       aws.ToInt32(in.Port),
		TargetType: cmp.Or(in.TargetType, types.TargetTypeEnumInstance),
		Family:     cmp.Or(Family(in.IpAddressType), IPv4),
	}}
	switch {
	case !elbName.MatchString(g.Name):
		return nil, invalid("Target group name '%s' must be 1 to 32 letters, digits and inner hyphens", g.Name)
	case w.vpcs[g.VPC].ID == "":
		return nil, invalid("The VPC ID '%s' is not found", g.VPC)
	case !slices.Contains(g.Protocol.Values(), g.Protocol) || !validPort(g.Port):
		return nil, invalid("A valid protocol and port must be specified")
	case !slices.Contains(g.TargetType.Values(), g.TargetType) || g.Family != IPv4 && g.Family != IPv6:
		return nil, invalid("The target type or IP address type is not valid")
	}
	defaults := HealthCheck{
		Protocol: types.ProtocolEnumTcp, Port: "traffic-port",
		IntervalSeconds: 30, TimeoutSeconds: 10, HealthyThreshold: 5, UnhealthyThreshold: 2,
	}
	if in.HealthCheckProtocol == types.ProtocolEnumHttp {
		defaults.TimeoutSeconds = 6
	}
	var err error
	if g.HealthCheck, err = defaults.with(&elb.ModifyTargetGroupInput{
		HealthCheckEnabled: in.HealthCheckEnabled, HealthCheckProtocol: in.HealthCheckProtocol,
		HealthCheckPort: in.HealthCheckPort, HealthCheckPath: in.HealthCheckPath, Matcher: in.Matcher,
		HealthCheckIntervalSeconds: in.HealthCheckIntervalSeconds, HealthCheckTimeoutSeconds: in.HealthCheckTimeoutSeconds,
		HealthyThresholdCount: in.HealthyThresholdCount, UnhealthyThresholdCount: in.UnhealthyThresholdCount,
	}); err != nil {
		return nil, err
	}
	if g.Tags, err = g.Tags.plusELB(in.Tags); err != nil {
		return nil, err
	}

	switch old := w.targetGroupNamed(g.Name); {
	case old != nil:
		if old.VPC != g.VPC || old.Protocol != g.Protocol || old.Port != g.Port ||
			old.TargetType != g.TargetType || old.Family != g.Family || old.HealthCheck != g.HealthCheck {
			return nil, refuse("DuplicateTargetGroupName", "A target group with the same name '%s' exists, but with different settings", g.Name)
		}
		g = old
	case len(w.targetGroups) >= w.quotas().TargetGroups:
		return nil, refuse("TooManyTargetGroups", "The quota for the number of target groups has been reached")
	default:
		g.ARN = w.elbARN("targetgroup/" + g.Name + "/" + w.hexID(16))
		g.Attributes = targetGroupAttributes(g.TargetGroup).defaults()
		w.targetGroups[g.ARN] = g
	}
	return &elb.CreateTargetGroupOutput{TargetGroups: []types.TargetGroup{g.onWire()}}, nil
}

var successCodes = regexp.MustCompile(`^[2-5]\d\d(-[2-5]\d\d)?(,[2-5]\d\d(-[2-5]\d\d)?)*$`)

// with applies the fields that a request sets.
func (h HealthCheck) with(in *elb.ModifyTargetGroupInput) (HealthCheck, error) {
	h.Protocol = cmp.Or(in.HealthCheckProtocol, h.Protocol)
	h.Port = *cmp.Or(in.HealthCheckPort, &h.Port)
	h.IntervalSeconds = *cmp.Or(in.HealthCheckIntervalSeconds, &h.IntervalSeconds)
	h.TimeoutSeconds = *cmp.Or(in.HealthCheckTimeoutSeconds, &h.TimeoutSeconds)
	h.HealthyThreshold = *cmp.Or(in.HealthyThresholdCount, &h.HealthyThreshold)
	h.UnhealthyThreshold = *cmp.Or(in.UnhealthyThresholdCount, &h.UnhealthyThreshold)
	switch h.Protocol {
	case types.ProtocolEnumTcp:
		if in.HealthCheckPath != nil || in.Matcher != nil {
			return h, invalid("Health check paths and matchers are not supported for TCP health checks")
		}
		h.Path, h.Codes = "", ""
	case types.ProtocolEnumHttp, types.ProtocolEnumHttps:
		h.Path = *cmp.Or(in.HealthCheckPath, optional(h.Path), new("/"))
		h.Codes = cmp.Or(h.Codes, "200-399")
		if in.Matcher != nil {
			h.Codes = aws.ToString(in.Matcher.HttpCode)
		}
		if !strings.HasPrefix(h.Path, "/") || len(h.Path) > 1024 || !successCodes.MatchString(h.Codes) {
			return h, invalid("Health check path '%s' or matcher '%s' is not valid", h.Path, h.Codes)
		}
	default:
		return h, invalid("Health check protocol '%s' is not supported", h.Protocol)
	}
	switch {
	case in.HealthCheckEnabled != nil && !*in.HealthCheckEnabled:
		return h, invalid("Health checks cannot be disabled for this target type")
	case h.Port != "traffic-port" && !between(1, 65535)(h.Port):
		return h, invalid("Health check port '%s' must be a port number or 'traffic-port'", h.Port)
	case h.IntervalSeconds < 5 || h.IntervalSeconds > 300 || h.TimeoutSeconds < 2 || h.TimeoutSeconds > 120:
		return h, invalid("Health check interval must be 5 to 300 seconds, and timeout 2 to 120")
	case h.TimeoutSeconds > h.IntervalSeconds:
		return h, invalid("Health check timeout '%d' must be smaller than or equal to the interval '%d'", h.TimeoutSeconds, h.IntervalSeconds)
	case min(h.HealthyThreshold, h.UnhealthyThreshold) < 2 || max(h.HealthyThreshold, h.UnhealthyThreshold) > 10:
		return h, invalid("Health check thresholds must be 2 to 10")
	}
	return h, nil
}

// portFor is the port on which a target is checked.
func (h HealthCheck) portFor(t Target) uint16 {
	if port, err := strconv.ParseUint(h.Port, 10, 16); err == nil {
		return uint16(port)
	}
	return uint16(t.Port)
}

func (g *targetGroup) onWire() types.TargetGroup {
	h := g.HealthCheck
	out := types.TargetGroup{
		TargetGroupArn: &g.ARN, TargetGroupName: &g.Name, VpcId: &g.VPC, Protocol: g.Protocol, Port: &g.Port,
		TargetType: g.TargetType, IpAddressType: types.TargetGroupIpAddressTypeEnum(g.Family),
		HealthCheckEnabled: new(true), HealthCheckProtocol: h.Protocol, HealthCheckPort: &h.Port, HealthCheckPath: optional(h.Path),
		HealthCheckIntervalSeconds: &h.IntervalSeconds, HealthCheckTimeoutSeconds: &h.TimeoutSeconds,
		HealthyThresholdCount: &h.HealthyThreshold, UnhealthyThresholdCount: &h.UnhealthyThreshold,
	}
	if h.Codes != "" {
		out.Matcher = &types.Matcher{HttpCode: &h.Codes}
	}
	if g.LoadBalancer != "" {
		out.LoadBalancerArns = []string{g.LoadBalancer}
	}
	return out
}

func (w *world) modifyTargetGroup(in *elb.ModifyTargetGroupInput) (*elb.ModifyTargetGroupOutput, error) {
	g, err := w.targetGroup(in.TargetGroupArn)
	if err != nil {
		return nil, err
	}
	check, err := g.HealthCheck.with(in)
	if err != nil {
		return nil, err
	}
	g.HealthCheck = check
	return &elb.ModifyTargetGroupOutput{TargetGroups: []types.TargetGroup{g.onWire()}}, nil
}

func (w *world) deleteTargetGroup(in *elb.DeleteTargetGroupInput) (*elb.DeleteTargetGroupOutput, error) {
	arn := aws.ToString(in.TargetGroupArn)
	if g := w.targetGroups[arn]; g != nil && (g.LoadBalancer != "" || time.Now().Before(g.heldUntil)) {
		return nil, refuse("ResourceInUse", "Target group '%s' is currently in use by a listener or a rule", arn)
	}
	delete(w.targetGroups, arn)
	return &elb.DeleteTargetGroupOutput{}, nil
}

func (w *world) describeTargetGroups(in *elb.DescribeTargetGroupsInput) (*elb.DescribeTargetGroupsOutput, error) {
	if err := checkSelectors(len(in.TargetGroupArns), len(in.Names), len(aws.ToString(in.LoadBalancerArn))); err != nil {
		return nil, err
	}
	if len(in.TargetGroupArns)+len(in.Names) > 20 {
		return nil, invalid("You can specify at most 20 target groups")
	}
	var arns []string
	for _, arn := range in.TargetGroupArns {
		if _, err := w.targetGroup(&arn); err != nil {
			return nil, err
		}
		arns = append(arns, arn)
	}
	for _, name := range in.Names {
		if !elbName.MatchString(name) {
			return nil, invalid("Target group name '%s' is not valid", name)
		}
		g := w.targetGroupNamed(name)
		if g == nil {
			return nil, refuse("TargetGroupNotFound", "One or more target groups not found")
		}
		arns = append(arns, g.ARN)
	}
	if in.LoadBalancerArn != nil {
		lb, err := w.loadBalancer(in.LoadBalancerArn)
		if err != nil {
			return nil, err
		}
		arns = slices.Clone(lb.groups)
	} else if arns == nil {
		arns = sortedKeys(w.targetGroups)
	}
	arns, next, err := w.elbPage(arns, in.Marker, in.PageSize)
	return &elb.DescribeTargetGroupsOutput{
		NextMarker:   next,
		TargetGroups: convert(arns, func(arn string) types.TargetGroup { return w.targetGroups[arn].onWire() }),
	}, err
}

// checkSelectors takes the lengths of parameters of which only one may be given.
func checkSelectors(lengths ...int) error {
	if len(slices.DeleteFunc(lengths, func(n int) bool { return n == 0 })) > 1 {
		return invalid("Only one way to select resources can be specified at a time")
	}
	return nil
}
