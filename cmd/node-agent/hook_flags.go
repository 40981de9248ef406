package main

import (
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/dualstack-agent/node-agent/internal/leader/hook"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// hookName matches the names that Auto Scaling allows.
// https://docs.aws.amazon.com/autoscaling/ec2/APIReference/API_PutLifecycleHook.html
var hookName = regexp.MustCompile(`^[A-Za-z0-9_/-]{0,255}$`)

func hookNameVar(cmd *cobra.Command, target *string, usage string) {
	parsedVar(cmd, target, "complete-lifecycle-hook", "name", usage, func(text string) (string, error) {
		if !hookName.MatchString(text) {
			return "", errors.New("give the name of one hook: up to 255 letters, digits and _/-")
		}
		return text, nil
	})
}

func addHookFlags(cmd *cobra.Command, o *hook.Options, nameUsage, limitUsage string) {
	// A drain takes at least a [settle.Window] to confirm, and Auto Scaling holds no instance for longer.
	const least, most = settle.Window, 48 * time.Hour
	o.Limit = hook.DefaultLimit
	hookNameVar(cmd, &o.Name, nameUsage)
	parsedVar(cmd, &o.Limit, "lifecycle-hook-timeout", "duration", limitUsage, func(text string) (time.Duration, error) {
		limit, err := time.ParseDuration(text)
		if err != nil || limit < least || limit > most {
			return hook.DefaultLimit, fmt.Errorf("give a time with its unit, from %.0fm to %.0fh, such as 15m", least.Minutes(), most.Hours())
		}
		return limit, nil
	})
}
