package securitygroup

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
)

// EditTags returns the step that changes g's tags. It removes first, which makes room under the limit on tags.
func (e Editor) EditTags(g Group, edit reconcile.TagEdit) reconcile.Step {
	g.Tags = edit.Apply(g.Tags)
	return reconcile.Step{Change: reconcile.Update(Resource(e.Label), edit.String()), Then: func() { e.Changed(&g) }, Do: func(ctx context.Context) (err error) {
		if len(edit.Remove) > 0 {
			in := &ec2.DeleteTagsInput{Resources: []string{g.ID}}
			for _, key := range edit.Remove {
				in.Tags = append(in.Tags, ec2types.Tag{Key: &key})
			}
			_, err = e.EC2.DeleteTags(ctx, in)
		}
		if err == nil && len(edit.Set) > 0 {
			_, err = e.EC2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{g.ID}, Tags: awsapi.EC2TagList(edit.Set)})
		}
		return err
	}}
}
