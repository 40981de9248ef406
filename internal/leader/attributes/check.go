// Package attributes checks target group attributes, and plans the changes
// that give a group the ones that its Service names.
package attributes

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The attributes that other settings imply.
const (
	ProxyProtocol       = "proxy_protocol_v2.enabled"
	PreserveClientIP    = "preserve_client_ip.enabled"
	StickinessEnabled   = "stickiness.enabled"
	StickinessType      = "stickiness.type"
	DeregistrationDelay = "deregistration_delay.timeout_seconds"
	CrossZone           = "load_balancing.cross_zone.enabled"
)

// The attributes that say what becomes of a leaving target's connections.
const (
	TerminateOnDeregistration = "deregistration_delay.connection_termination.enabled"
	TerminateUnhealthy        = "target_health_state.unhealthy.connection_termination.enabled"
	unhealthyDraining         = "target_health_state.unhealthy.draining_interval_seconds"
)

// rule is what AWS accepts for one attribute: any of words, or, if max is
// set, a whole number from min to max.
type rule struct {
	words    []string
	min, max int
	// initial is AWS's default, where that is the same for every NLB group.
	initial string
}

var (
	boolean = []string{"true", "false"}
	off     = []string{"off"}

	rules = map[string]rule{
		ProxyProtocol:             {words: boolean, initial: "false"},
		PreserveClientIP:          {words: boolean},
		StickinessEnabled:         {words: boolean, initial: "false"},
		StickinessType:            {words: []string{"source_ip", "lb_cookie", "app_cookie"}, initial: "source_ip"},
		DeregistrationDelay:       {max: 3600, initial: "300"},
		CrossZone:                 {words: []string{"true", "false", "use_load_balancer_configuration"}, initial: "use_load_balancer_configuration"},
		TerminateOnDeregistration: {words: boolean},
		TerminateUnhealthy:        {words: boolean},
		unhealthyDraining:         {max: 360000, initial: "0"},

		"target_group_health.dns_failover.minimum_healthy_targets.count":                 {words: off, min: 1, max: 100000, initial: "1"},
		"target_group_health.dns_failover.minimum_healthy_targets.percentage":            {words: off, min: 1, max: 100, initial: "off"},
		"target_group_health.unhealthy_state_routing.minimum_healthy_targets.count":      {min: 1, max: 100000, initial: "1"},
		"target_group_health.unhealthy_state_routing.minimum_healthy_targets.percentage": {words: off, min: 1, max: 100, initial: "off"},
	}
)

// Check returns an attribute as AWS spells it, or what is wrong with its value.
// An unknown key passes, for AWS to judge.
func Check(key, value string) (canonicalKey, canonicalValue string, err error) {
	key = strings.ToLower(key)
	r, known := rules[key]
	word := strings.ToLower(value)
	switch {
	case value == "":
		return "", "", errors.New("it has no value")
	case slices.Contains(r.words, word), !known && slices.Contains(boolean, word):
		return key, word, nil
	case !known:
		return key, value, nil
	case r.max == 0:
		return "", "", fmt.Errorf("it must be %s", strings.Join(r.words, " or "))
	}
	if strings.HasSuffix(key, "_seconds") {
		word = strings.TrimSuffix(word, "s")
	}
	n, err := strconv.Atoi(word)
	if err != nil || n < r.min || n > r.max {
		choices := append(slices.Clone(r.words), fmt.Sprintf("a whole number from %d to %d", r.min, r.max))
		return "", "", fmt.Errorf("it is out of range: it must be %s", strings.Join(choices, " or "))
	}
	return key, strconv.Itoa(n), nil
}
