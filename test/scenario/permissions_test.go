package scenario

import (
	"strings"
	"testing"

	"github.com/dualstack-agent/node-agent/internal/cli/doctor"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

func TestDoctorTriesTheRightsThatELBUses(t *testing.T) {
	t.Parallel()
	b := bed.New(t, bed.Options{ExpectRefusals: true})
	b.AddPlainNode("a")
	b.CreateGroup("web")
	policy := b.Run("iam-policy", "--cluster-name", bed.ClusterName, "--vpc", b.VPC.VPC).Stdout
	b.AWS.Attach("AKIAOPERATOR", awssim.ParsePolicy([]byte(policy)))
	// No agent runs, which is a problem of another check.
	diagnose(t, b, 1, "").has("aws-permissions", doctor.LevelOK)
	b.Must(bed.None(b.AWS.Denials()))

	used := []string{"ec2:DescribeAccountAttributes", "ec2:DescribeAddresses", "ec2:DescribeInternetGateways", "ec2:DescribeVpcs", "ec2:GetSecurityGroupsForVpc"}
	for _, action := range used {
		policy = strings.Replace(policy, action, "ec2:DescribeRegions", 1)
	}
	b.AWS.Attach("AKIAOPERATOR", awssim.ParsePolicy([]byte(policy)))
	diagnose(t, b, 1, "").has("aws-permissions", doctor.LevelProblem, used...)
}
