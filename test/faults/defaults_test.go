package faults

import (
	"errors"
	"fmt"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

const (
	defaultTag       = "team"
	defaultAttribute = "dns_record.client_routing_policy"
)

// defaults are the values of the default tag and attribute, which each new leader takes in turn. "" means none.
var defaults = []struct{ tag, attribute string }{{"a", "availability_zone_affinity"}, {"b", "partial_availability_zone_affinity"}, {}}

// changeDefaults gives the next leader other cluster-wide defaults, if the history has any.
func (h *history) changeDefaults() string {
	if !h.plot.defaults {
		return ""
	}
	next := defaults[h.steps%len(defaults)]
	h.Config.DefaultTags, h.Config.DefaultAnnotations = nil, nil
	if next.tag != "" {
		h.Config.DefaultTags = map[string]string{defaultTag: next.tag}
		h.Config.DefaultAnnotations = map[string]string{keys.AWSPrefix + "attributes": defaultAttribute + "=" + next.attribute}
	}
	return fmt.Sprint("the defaults are ", next)
}

// defaultsConverged wants the present defaults, and none of the former, on all that the agent keeps.
func (h *history) defaultsConverged() error {
	if !h.plot.defaults {
		return nil
	}
	var errs []error
	look := func(name string, tags awssim.Tags) {
		if ours(tags) && tags[defaultTag] != h.Config.DefaultTags[defaultTag] {
			errs = append(errs, fmt.Errorf("%s has the tag %s=%s, but the defaults are %v", name, defaultTag, tags[defaultTag], h.Config.DefaultTags))
		}
	}
	for _, g := range h.AWS.SecurityGroups() {
		look("security group "+g.Name, g.Tags)
	}
	for _, g := range h.AWS.TargetGroups() {
		look("target group "+g.Name, g.Tags)
	}
	want := "any_availability_zone"
	for _, d := range defaults[:2] {
		if d.tag == h.Config.DefaultTags[defaultTag] {
			want = d.attribute
		}
	}
	for _, lb := range h.AWS.LoadBalancers() {
		look("load balancer "+lb.Name, lb.Tags)
		if got := lb.Attributes[defaultAttribute]; ours(lb.Tags) && keys.MakerOf(lb.Tags) == keys.NoPeer && got != want { // An adopted NLB keeps its own.
			errs = append(errs, fmt.Errorf("%s of %s is %s, want %s", defaultAttribute, lb.Name, got, want))
		}
	}
	return errors.Join(errs...)
}
