package awssim

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func sortedKeys[M ~map[string]V, V any](m M) []string { return slices.Sorted(maps.Keys(m)) }

// convert maps a list; an empty one gives nil.
func convert[A, B any](in []A, f func(A) B) []B {
	var out []B
	for _, a := range in {
		out = append(out, f(a))
	}
	return out
}

// optional omits the zero value from a reply.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

const tokenPrefix = "after:"

// page cuts sorted keys down to the page that follows token. A token names the
// last key seen, so a deletion between two pages skips nothing.
func (w *world) page(keys []string, token *string, size int) (page []string, next *string, ok bool) {
	if token != nil {
		last, ok := strings.CutPrefix(*token, tokenPrefix)
		if !ok {
			return nil, nil, false
		}
		start, found := slices.BinarySearch(keys, last)
		if found {
			start++
		}
		keys = keys[start:]
	}
	size = min(size, cmp.Or(w.sim.opts.PageSize, size))
	if len(keys) <= size {
		return keys, nil, true
	}
	return keys[:size], new(tokenPrefix + keys[size-1]), true
}

func (w *world) elbPage(keys []string, marker *string, size *int32) ([]string, *string, error) {
	if size != nil && (*size < 1 || *size > 400) {
		return nil, nil, invalid("PageSize must be between 1 and 400")
	}
	slices.Sort(keys)
	page, next, ok := w.page(keys, marker, cmp.Or(int(aws.ToInt32(size)), 400))
	if !ok {
		return nil, nil, invalid("The marker is not valid")
	}
	return page, next, nil
}

// ec2List is what EC2's Describe calls have in common.
type ec2List struct {
	ids        []string
	filters    []ec2types.Filter
	token      *string
	maxResults *int32
	notFound   string // the code for an unknown ID
}

// facts are a resource's values by filter name. Each resource gives
// every name, so that a filter that the simulator lacks is refused, not ignored.
type facts map[string][]string

func (f facts) withTags(tags Tags) facts {
	f["tag-key"] = slices.Collect(maps.Keys(tags))
	for key, value := range tags {
		f["tag:"+key] = []string{value}
	}
	return f
}

// describe selects one page of resources.
func describe[T any](w *world, list ec2List, all map[string]T, factsOf func(T) facts) ([]T, *string, error) {
	if list.maxResults != nil && len(list.ids) > 0 {
		return nil, nil, refuse("InvalidParameterCombination", "The parameter MaxResults cannot be used with a list of IDs")
	}
	if n := list.maxResults; n != nil && (*n < 5 || *n > 1000) {
		return nil, nil, refuse("InvalidParameterValue", "Value ( %d ) for parameter maxResults is invalid.", *n)
	}
	keys := slices.Compact(slices.Sorted(slices.Values(list.ids)))
	for _, id := range keys {
		if _, ok := all[id]; !ok {
			return nil, nil, refuse(list.notFound, "The ID '%s' does not exist", id)
		}
	}
	if len(keys) == 0 {
		keys = sortedKeys(all)
	}
	values := 0
	for _, f := range list.filters {
		if values += len(f.Values); values > 200 {
			return nil, nil, refuse("FilterLimitExceeded", "The maximum number of filter values specified on a single call is 200")
		}
		name, wanted := aws.ToString(f.Name), wildcards(f.Values)
		var unknown bool
		keys = slices.DeleteFunc(keys, func(id string) bool {
			have, ok := factsOf(all[id])[name]
			unknown = !ok && !strings.HasPrefix(name, "tag:")
			return !slices.ContainsFunc(have, wanted)
		})
		if unknown {
			return nil, nil, refuse("InvalidParameterValue", "The filter '%s' is invalid", name)
		}
	}
	// A list of IDs is answered in one piece.
	if len(list.ids) > 0 {
		return convert(keys, func(id string) T { return all[id] }), nil, nil
	}
	if w.sim.opts.EmptyPages && list.token == nil {
		return nil, new(tokenPrefix), nil
	}
	keys, next, ok := w.page(keys, list.token, cmp.Or(int(aws.ToInt32(list.maxResults)), 1000))
	if !ok {
		return nil, nil, refuse("InvalidPaginationToken", "The pagination token is not valid")
	}
	return convert(keys, func(id string) T { return all[id] }), next, nil
}

// wildcards matches any of a filter's values, in which * and ? are special.
func wildcards(values []string) func(string) bool {
	if !strings.ContainsAny(strings.Join(values, ""), `*?\`) {
		return func(s string) bool { return slices.Contains(values, s) }
	}
	special := strings.NewReplacer(`\\\\`, `\\`, `\\\*`, `\*`, `\\\?`, `\?`, `\*`, `.*`, `\?`, `.`)
	patterns := convert(values, func(v string) string { return special.Replace(regexp.QuoteMeta(v)) })
	return regexp.MustCompile("^(?:" + strings.Join(patterns, "|") + ")$").MatchString
}
