package podnet

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// network holds the addresses that a cluster range must stay clear of.
type network struct {
	cluster       keys.Cluster
	vpc, services Ranges
}

// read leaves n as it was if it fails.
func (n *network) read(ctx context.Context, cfg Config) error {
	cluster, err := cfg.Cluster(ctx)
	if err != nil {
		return err
	}
	out, err := cfg.EC2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{VpcIds: []string{cluster.VPC}})
	if err != nil {
		return fmt.Errorf("read the ranges of %s: %w", cluster.VPC, err)
	}
	next := network{cluster: cluster}
	add := func(text *string, state *ec2types.VpcCidrBlockState) {
		if state == nil || state.State != ec2types.VpcCidrBlockStateCodeDisassociated {
			next.vpc = append(next.vpc, awsapi.Prefix(text))
		}
	}
	for _, vpc := range out.Vpcs {
		for _, a := range vpc.CidrBlockAssociationSet {
			add(a.CidrBlock, a.CidrBlockState)
		}
		for _, a := range vpc.Ipv6CidrBlockAssociationSet {
			add(a.Ipv6CidrBlock, a.Ipv6CidrBlockState)
		}
	}
	if next.services, err = serviceRanges(ctx, cfg); err == nil {
		*n = next
	}
	return err
}

// serviceRanges falls back on the Services' own addresses, since there is no ServiceCIDR before Kubernetes 1.33.
func serviceRanges(ctx context.Context, cfg Config) (ranges Ranges, _ error) {
	list, err := cfg.Kube.NetworkingV1().ServiceCIDRs().List(ctx, metav1.ListOptions{})
	switch {
	case err == nil:
		for _, item := range list.Items {
			for _, text := range item.Spec.CIDRs {
				ranges = append(ranges, awsapi.Prefix(&text))
			}
		}
	case !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err):
		return nil, fmt.Errorf("read the Services' ranges: %w", err)
	}
	if len(ranges) > 0 {
		return ranges, nil
	}
	for _, obj := range cfg.Services.GetStore().List() {
		service, _ := obj.(*v1.Service)
		for _, text := range service.Spec.ClusterIPs {
			a := awsapi.Addr(&text) // "None" gives an invalid range, which overlaps nothing.
			ranges = append(ranges, netip.PrefixFrom(a, a.BitLen()))
		}
	}
	slices.SortFunc(ranges, netip.Prefix.Compare)
	return ranges, nil
}

// check refuses a cluster range that overlaps the VPC or the Services.
func (n *network) check(flag string, r netip.Prefix) error {
	if i := slices.IndexFunc(n.vpc, r.Overlaps); i >= 0 {
		return report.Refuse("PodRangeOverlaps", "%s: %s overlaps %s of %s; use a range outside the VPC, or give pods the VPC's addresses with --pod-cidrs prefix, which needs no routes",
			flag, r, n.vpc[i], n.cluster.VPC)
	}
	if i := slices.IndexFunc(n.services, r.Overlaps); i >= 0 {
		return report.Refuse("PodRangeOverlaps", "%s: %s overlaps %s, which is for Services; use a range outside --service-cluster-ip-range", flag, r, n.services[i])
	}
	return nil
}
