package service

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
)

// explainForeignARN adds the cause to err if it is about one of arns, from the annotation
// key, that is in another region or account. AWS only calls such an ARN invalid or not found.
func (p *pass) explainForeignARN(ctx context.Context, err error, key string, arns []string) error {
	for _, text := range arns {
		parsed, malformed := arn.Parse(text)
		if err == nil || malformed != nil || !strings.Contains(err.Error(), text) {
			continue
		}
		kind, theirs, ours := "region", parsed.Region, p.cfg.AWS.Region
		if theirs == ours || theirs == "" { // IAM's certificates have no region
			account, unknown := p.cfg.AWS.Account(ctx)
			if unknown != nil {
				return err
			}
			kind, theirs, ours = "account", parsed.AccountID, account
		}
		if theirs != ours {
			return fmt.Errorf("an ARN in %s is in the %s %s, but the agent works in %s and AWS lets it use no other's; name one of this %[2]s: %[5]w",
				key, kind, theirs, ours, err)
		}
	}
	return err
}
