package awssim

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

// ScalingGroup is an Auto Scaling group. It launches nothing, and a test ends an
// instance with [Sim.Terminate] once [Sim.LifecycleState] says that its hooks have let it go.
// https://docs.aws.amazon.com/autoscaling/ec2/userguide/lifecycle-hooks-overview.html
type ScalingGroup struct {
	Name  string
	Tags  Tags
	Hooks []LifecycleHook
	// OwnDraining is how long the group drains load balancers of its own before its hooks open.
	OwnDraining time.Duration
}

// LifecycleHook holds an instance until it is completed or has timed out.
type LifecycleHook struct {
	Name string
	// Launching makes it a hook for new instances, and not for those that end.
	Launching bool
	// HeartbeatTimeout defaults to an hour.
	HeartbeatTimeout time.Duration
}

func (h LifecycleHook) heartbeatTimeout() time.Duration { return cmp.Or(h.HeartbeatTimeout, time.Hour) }
func (h LifecycleHook) globalTimeout() time.Duration {
	return min(100*h.heartbeatTimeout(), 48*time.Hour)
}

// scalingMember is an instance of a group. It is replaced, never edited, so that older copies of the world may share it.
type scalingMember struct {
	group ScalingGroup
	// opens is when its termination hooks open, or zero while it is in service.
	opens time.Time
	// ends holds when each of those hooks ends or has ended.
	ends map[string]time.Time
}

func (m scalingMember) state() types.LifecycleState {
	switch {
	case m.opens.IsZero():
		return types.LifecycleStateInService
	case time.Now().Before(m.opens):
		return types.LifecycleStateTerminating
	case slices.ContainsFunc(slices.Collect(maps.Values(m.ends)), time.Now().Before):
		return types.LifecycleStateTerminatingWait
	default:
		return types.LifecycleStateTerminatingProceed
	}
}

// JoinScalingGroup puts an instance in service in a group. All its instances must describe the group alike.
func (s *Sim) JoinScalingGroup(instanceID string, group ScalingGroup) {
	s.SetLifecycleState(instanceID, "InService")
	w, done := s.write()
	defer done()
	w.scalingMembers[instanceID] = scalingMember{group: group}
}

// ScaleIn has an instance's group begin to terminate it. IMDS says so at once.
func (s *Sim) ScaleIn(instanceID string) {
	s.SetLifecycleState(instanceID, "Terminated")
	w, done := s.write()
	defer done()
	m := get(w.scalingMembers, instanceID)
	m.opens, m.ends = time.Now().Add(m.group.OwnDraining), map[string]time.Time{}
	for _, h := range m.group.Hooks {
		if !h.Launching {
			m.ends[h.Name] = m.opens.Add(h.heartbeatTimeout())
		}
	}
	w.scalingMembers[instanceID] = m
}

// LifecycleState returns an instance's state in its group, such as "Terminating:Wait".
func (s *Sim) LifecycleState(instanceID string) types.LifecycleState {
	w, done := s.read()
	defer done()
	return get(w.scalingMembers, instanceID).state()
}

func autoScalingOperations() map[string]operation {
	return map[string]operation{
		"CompleteLifecycleAction":        query((*world).completeLifecycleAction),
		"DescribeAutoScalingInstances":   query((*world).describeAutoScalingInstances),
		"DescribeLifecycleHooks":         query((*world).describeLifecycleHooks),
		"RecordLifecycleActionHeartbeat": query((*world).recordLifecycleActionHeartbeat),
	}
}

func (w *world) scalingGroup(name *string) (ScalingGroup, error) {
	for _, m := range w.scalingMembers {
		if m.group.Name == aws.ToString(name) {
			return m.group, nil
		}
	}
	return ScalingGroup{}, invalid("AutoScalingGroup name not found - no such group: %s", aws.ToString(name))
}

func (w *world) describeAutoScalingInstances(in *autoscaling.DescribeAutoScalingInstancesInput) (*autoscaling.DescribeAutoScalingInstancesOutput, error) {
	const most = 50
	if len(in.InstanceIds) > most {
		return nil, invalid("The number of instance ids that may be passed in is limited to %d", most)
	}
	out, size := &autoscaling.DescribeAutoScalingInstancesOutput{}, min(cmp.Or(w.sim.opts.PageSize, most), most)
	for _, id := range sortedKeys(w.scalingMembers) {
		m, i := w.scalingMembers[id], w.instances[id]
		if i.ID == "" || i.State == "terminated" || id < aws.ToString(in.NextToken) || in.InstanceIds != nil && !slices.Contains(in.InstanceIds, id) {
			continue
		}
		if len(out.AutoScalingInstances) == size {
			out.NextToken = &id
			break
		}
		out.AutoScalingInstances = append(out.AutoScalingInstances, types.AutoScalingInstanceDetails{
			InstanceId: &id, AutoScalingGroupName: &m.group.Name, AvailabilityZone: &i.Zone,
			HealthStatus: new("HEALTHY"), LifecycleState: new(string(m.state())), ProtectedFromScaleIn: new(false),
		})
	}
	return out, nil
}

func (w *world) describeLifecycleHooks(in *autoscaling.DescribeLifecycleHooksInput) (*autoscaling.DescribeLifecycleHooksOutput, error) {
	g, err := w.scalingGroup(in.AutoScalingGroupName)
	out := &autoscaling.DescribeLifecycleHooksOutput{}
	for _, h := range g.Hooks {
		if in.LifecycleHookNames == nil || slices.Contains(in.LifecycleHookNames, h.Name) {
			out.LifecycleHooks = append(out.LifecycleHooks, types.LifecycleHook{
				AutoScalingGroupName: &g.Name, LifecycleHookName: &h.Name, DefaultResult: new("ABANDON"),
				LifecycleTransition: new("autoscaling:EC2_INSTANCE_" + choose(h.Launching, "LAUNCHING", "TERMINATING")),
				HeartbeatTimeout:    new(int32(h.heartbeatTimeout().Seconds())), GlobalTimeout: new(int32(h.globalTimeout().Seconds())),
			})
		}
	}
	return out, err
}

// changeAction calls change with a copy of an instance's open lifecycle action. One that has yet to
// open gets the same error as one that has ended.
func (w *world) changeAction(group, hook, instance *string, change func(scalingMember, LifecycleHook)) error {
	g, err := w.scalingGroup(group)
	if err != nil {
		return err
	}
	id := aws.ToString(instance)
	m, at := w.scalingMembers[id], slices.IndexFunc(g.Hooks, func(h LifecycleHook) bool { return h.Name == aws.ToString(hook) })
	if at < 0 || m.group.Name != g.Name || m.state() != types.LifecycleStateTerminatingWait || !time.Now().Before(m.ends[*hook]) {
		return invalid("No active Lifecycle Action found with instance ID %s", id)
	}
	m.ends = maps.Clone(m.ends)
	change(m, g.Hooks[at])
	w.scalingMembers[id] = m
	return nil
}

func (w *world) recordLifecycleActionHeartbeat(in *autoscaling.RecordLifecycleActionHeartbeatInput) (*autoscaling.RecordLifecycleActionHeartbeatOutput, error) {
	return &autoscaling.RecordLifecycleActionHeartbeatOutput{}, w.changeAction(in.AutoScalingGroupName, in.LifecycleHookName, in.InstanceId, func(m scalingMember, h LifecycleHook) {
		m.ends[h.Name] = time.Now().Add(min(h.heartbeatTimeout(), time.Until(m.opens.Add(h.globalTimeout()))))
	})
}

func (w *world) completeLifecycleAction(in *autoscaling.CompleteLifecycleActionInput) (*autoscaling.CompleteLifecycleActionOutput, error) {
	result := aws.ToString(in.LifecycleActionResult)
	if result != "CONTINUE" && result != "ABANDON" {
		return nil, invalid("LifecycleActionResult must be CONTINUE or ABANDON")
	}
	return &autoscaling.CompleteLifecycleActionOutput{}, w.changeAction(in.AutoScalingGroupName, in.LifecycleHookName, in.InstanceId, func(m scalingMember, h LifecycleHook) {
		if m.ends[h.Name] = time.Now(); result == "ABANDON" { // which stops the other hooks too
			clear(m.ends)
		}
	})
}

func (q *questions) ofAutoScaling() {
	name := q.call.Params.Get("AutoScalingGroupName")
	arn := q.arn("autoScalingGroup:" + requestID + ":autoScalingGroupName/" + name)
	if g, err := q.world.scalingGroup(&name); err == nil {
		q.askOfExisting(arn, g.Tags, map[string]string{})
	} else {
		q.askOfMissing(arn)
	}
}

// ScheduleEvent gives an instance one scheduled event, such as instance-stop, in a state such as active or canceled.
func (s *Sim) ScheduleEvent(instanceID, code, state string, notBefore time.Time) {
	s.SetMetadata(instanceID, "events/maintenance/scheduled", "["+jsonText(map[string]string{
		"Code": code, "State": state, "EventId": "instance-event-0123456789abcdef0", "Description": "The instance is running on degraded hardware",
		"NotBefore": notBefore.UTC().Format("2 Jan 2006 15:04:05 GMT"),
	})+"]")
}
