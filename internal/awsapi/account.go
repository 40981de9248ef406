package awsapi

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
)

// Account returns the ID of the account that c works in. It asks who owns an
// instance, since STS would need an endpoint of its own in a private VPC.
func (c *Clients) Account(ctx context.Context) (string, error) {
	const smallestPage = 5
	for pages := ec2.NewDescribeInstancesPaginator(c.EC2, &ec2.DescribeInstancesInput{MaxResults: aws.Int32(smallestPage)}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return "", err
		}
		if len(page.Reservations) > 0 {
			return aws.ToString(page.Reservations[0].OwnerId), nil
		}
	}
	return "", errors.New("the account has no instance")
}
