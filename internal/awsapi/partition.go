package awsapi

import (
	"maps"
	"slices"
	"strings"
)

// Commercial is the partition of AWS's ordinary regions.
const Commercial = "aws"

// regionPrefixes tells the other partitions' regions. The SDK's own table is internal to it.
var regionPrefixes = map[string]string{
	"aws-cn": "cn-", "aws-us-gov": "us-gov-", "aws-eusc": "eusc-",
	"aws-iso": "us-iso-", "aws-iso-b": "us-isob-", "aws-iso-e": "eu-isoe-", "aws-iso-f": "us-isof-",
}

// Partitions returns the known partitions. A policy can be made for any other too.
func Partitions() []string {
	return append([]string{Commercial}, slices.Sorted(maps.Keys(regionPrefixes))...)
}

// PartitionOf returns the partition that a region is in.
func PartitionOf(region string) string {
	for partition, prefix := range regionPrefixes {
		if strings.HasPrefix(region, prefix) {
			return partition
		}
	}
	return Commercial
}

// HasAccelerators reports whether Global Accelerator exists where c works. No other partition
// has it, and its one endpoint takes no other partition's credentials.
func (c *Clients) HasAccelerators() bool { return PartitionOf(c.Region) == Commercial }
