package awsapi

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// Pairs turns m into one of the SDK's lists of keys and values, sorted by key.
func Pairs[Pair any](m map[string]string, pair func(key, value *string) Pair) []Pair {
	var all []Pair
	for _, key := range slices.Sorted(maps.Keys(m)) {
		all = append(all, pair(&key, new(m[key])))
	}
	return all
}

// Map is the inverse of [Pairs].
func Map[Pair any](list []Pair, split func(Pair) (key, value *string)) map[string]string {
	m := make(map[string]string, len(list))
	for _, pair := range list {
		key, value := split(pair)
		m[aws.ToString(key)] = aws.ToString(value)
	}
	return m
}

// EC2Tags returns EC2's list of tags as a map.
func EC2Tags(list []ec2types.Tag) map[string]string {
	return Map(list, func(t ec2types.Tag) (key, value *string) { return t.Key, t.Value })
}

// EC2TagList is the inverse of [EC2Tags].
func EC2TagList(tags map[string]string) []ec2types.Tag {
	return Pairs(tags, func(key, value *string) ec2types.Tag { return ec2types.Tag{Key: key, Value: value} })
}

// Filter returns the filters of an EC2 list that has just one.
func Filter(name string, values ...string) []ec2types.Filter {
	return []ec2types.Filter{{Name: &name, Values: values}}
}

// Prefix returns the zero prefix for one that AWS left out.
func Prefix(text *string) netip.Prefix {
	prefix, _ := netip.ParsePrefix(aws.ToString(text))
	return prefix.Masked()
}

// Addr returns the zero address for a field that is missing.
func Addr(text *string) netip.Addr {
	addr, _ := netip.ParseAddr(aws.ToString(text))
	return addr
}
