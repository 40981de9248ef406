package imds

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// ScheduledEvent is maintenance that EC2 has planned for the instance. It can still be moved or canceled.
// https://docs.aws.amazon.com/AWSEC2/latest/UserGuide/monitoring-instances-status-check_sched.html
type ScheduledEvent struct {
	// Code is "instance-stop", "instance-retirement", "instance-reboot", "system-reboot" or "system-maintenance".
	Code string
	// NotBefore is its earliest start. NotAfter is its latest end, and may be zero.
	NotBefore, NotAfter time.Time
}

// Stops reports whether the event stops or terminates the instance.
func (e ScheduledEvent) Stops() bool {
	return e.Code == "instance-stop" || e.Code == "instance-retirement"
}

// ScheduledEvents returns the events that are neither completed nor canceled.
func (c *Client) ScheduledEvents(ctx context.Context) ([]ScheduledEvent, error) {
	return readOne(ctx, c, "events/maintenance/scheduled", parseScheduledEvents)
}

func parseScheduledEvents(body string) (events []ScheduledEvent, err error) {
	const layout = "2 Jan 2006 15:04:05 GMT"
	listed, err := parseNotice[[]struct{ Code, State, NotBefore, NotAfter string }](body)
	if listed == nil {
		return nil, err
	}
	for i, item := range *listed {
		if !strings.EqualFold(item.State, "active") {
			continue
		}
		var e ScheduledEvent
		if e.Code, err = parseRequiredName(item.Code); err != nil {
			return nil, fmt.Errorf("event %d: its code is not a word", i+1)
		}
		if e.NotBefore, err = time.Parse(layout, item.NotBefore); err == nil && item.NotAfter != "" {
			e.NotAfter, err = time.Parse(layout, item.NotAfter)
		}
		if err != nil {
			return nil, fmt.Errorf("event %d: its time is not like %q", i+1, layout)
		}
		events = append(events, e)
	}
	return events, nil
}
