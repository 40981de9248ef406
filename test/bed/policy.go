package bed

import (
	"slices"
	"strings"
	"sync"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// printedPolicies holds each [awssim.Policy] by its command line, to spare most agents a second process.
var printedPolicies sync.Map

// policyFor returns the narrowest policy that the built binary prints for an agent that runs with args.
func (b *Bed) policyFor(args []string) awssim.Policy {
	b.T.Helper()
	command := []string{"iam-policy", "--cluster-name=" + ClusterName, "--vpc=" + b.VPC.VPC, "--region=" + b.AWS.Region(), "--account=" + awssim.Account}
	roles := "node,leader"
	for _, arg := range args {
		if value, found := strings.CutPrefix(arg, "--roles="); found {
			roles = value
		}
	}
	command = append(command, "--roles="+roles)
	if slices.Contains(args, "--global-accelerator") && strings.Contains(roles, "leader") {
		command = append(command, "--global-accelerator")
	}
	if strings.Contains(roles, "leader") {
		command = append(command, "--adoption")
		command = append(command, slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !strings.HasPrefix(arg, "--pod-") })...)
	}
	key := strings.Join(command, " ")
	if policy, ok := printedPolicies.Load(key); ok {
		return policy.(awssim.Policy)
	}
	result := b.Run(command...)
	if result.Code != 0 {
		b.T.Fatalf("node-agent %s: exit %d: %s", key, result.Code, result.Stderr)
	}
	policy := awssim.ParsePolicy([]byte(result.Stdout))
	printedPolicies.Store(key, policy)
	return policy
}
