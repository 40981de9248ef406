package imds

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"
)

// SpotInterruption is the two minutes' notice that a Spot instance gets.
// https://docs.aws.amazon.com/AWSEC2/latest/UserGuide/spot-instance-termination-notices.html
type SpotInterruption struct {
	// Action is "terminate", "stop" or "hibernate".
	Action string    `json:"action"`
	Time   time.Time `json:"time"`
}

// Rebalance says that a Spot instance is at a raised risk of interruption.
type Rebalance struct {
	NoticeTime time.Time `json:"noticeTime"`
}

// LifecycleState is the state that Auto Scaling is taking the instance to, such as "Terminated",
// "Standby" or "Warmed:Stopped". It is empty outside a group.
// https://docs.aws.amazon.com/autoscaling/ec2/userguide/retrieving-target-lifecycle-state-through-imds.html
type LifecycleState string

// InService is the one state in which an instance of a group should get traffic.
const InService LifecycleState = "InService"

// SpotInterruption returns the notice of an interruption, or nil if there is none.
func (c *Client) SpotInterruption(ctx context.Context) (*SpotInterruption, error) {
	return readOne(ctx, c, "spot/instance-action", parseSpotInterruption)
}

// Rebalance returns the rebalance recommendation, or nil if there is none.
func (c *Client) Rebalance(ctx context.Context) (*Rebalance, error) {
	return readOne(ctx, c, "events/recommendations/rebalance", parseNotice[Rebalance])
}

// TargetLifecycleState returns the state that Auto Scaling wants the instance in.
func (c *Client) TargetLifecycleState(ctx context.Context) (LifecycleState, error) {
	state, err := readOne(ctx, c, "autoscaling/target-lifecycle-state", parseName)
	return LifecycleState(state), err
}

func readOne[T any](ctx context.Context, c *Client, path string, parse func(string) (T, error)) (T, error) {
	var value T
	err := c.readItem(ctx, into(&value, path, parse))
	return value, err
}

func parseNotice[T any](body string) (*T, error) {
	var notice *T
	if strings.TrimSpace(body) == "" {
		return notice, nil
	}
	if err := json.Unmarshal([]byte(body), &notice); err != nil {
		return nil, err
	}
	return notice, nil
}

func parseSpotInterruption(body string) (*SpotInterruption, error) {
	notice, err := parseNotice[SpotInterruption](body)
	if notice == nil {
		return nil, err
	}
	if notice.Action, err = parseRequiredName(notice.Action); err != nil {
		return nil, errors.New("its action is not a word")
	}
	return notice, nil
}
