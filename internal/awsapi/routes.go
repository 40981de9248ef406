package awsapi

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// RouteTables are those of one VPC.
type RouteTables struct {
	All []ec2types.RouteTable

	main     ec2types.RouteTable
	bySubnet map[string]ec2types.RouteTable
}

// ReadRouteTables reads those of vpc.
func ReadRouteTables(ctx context.Context, api ec2.DescribeRouteTablesAPIClient, vpc string) (RouteTables, error) {
	tables := RouteTables{bySubnet: map[string]ec2types.RouteTable{}}
	inVPC := &ec2.DescribeRouteTablesInput{Filters: Filter("vpc-id", vpc)}
	err := EachPage(ctx, "route tables", ec2.NewDescribeRouteTablesPaginator(api, inVPC), func(out *ec2.DescribeRouteTablesOutput) {
		tables.All = append(tables.All, out.RouteTables...)
		for _, table := range out.RouteTables {
			for _, a := range table.Associations {
				if aws.ToBool(a.Main) {
					tables.main = table
				} else if a.SubnetId != nil {
					tables.bySubnet[*a.SubnetId] = table
				}
			}
		}
	})
	return tables, err
}

// Of returns a subnet's own table, or else the VPC's main one.
func (t RouteTables) Of(subnet string) ec2types.RouteTable {
	if table, associated := t.bySubnet[subnet]; associated {
		return table
	}
	return t.main
}
