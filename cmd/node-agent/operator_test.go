package main

import (
	"encoding/json"
	"strings"
	"testing"
)

// operate runs a command that needs neither a cluster nor AWS.
func operate(t *testing.T, command, stdin string) (status int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	root := newRootCommand()
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&out)
	root.SetErr(&errs)
	status = execute(t.Context(), root, strings.Fields(command))
	return status, out.String(), errs.String()
}

func annotated(annotations string) string {
	return `{apiVersion: v1, kind: Service, spec: {type: LoadBalancer, loadBalancerClass: dualstack-agent.io/nlb, ports: [{port: 80}]},
  metadata: {name: web, annotations: {` + strings.ReplaceAll(annotations, "…-", "service.beta.kubernetes.io/aws-load-balancer-") + `}}}`
}

func TestOperatorCommandsOffline(t *testing.T) {
	const offline = "plan --offline -f -"
	for _, c := range []struct {
		command, stdin string
		status         int
		want           string
	}{
		{offline + " --exit-code", annotated("…-ip-address-type: Dual-Stack"), 0, "default/web: it asks for an internal dualstack NLB"},
		{offline + " --default-scheme internet-facing", annotated(""), 0, "an internet-facing ipv4 NLB"},
		{offline + " --default-annotations ip-address-type=dualstack --default-annotations scheme=internet-facing", annotated(""), 0, "an internet-facing dualstack NLB"},
		{offline + " --default-tags a=1 --default-tags b=2", annotated("…-additional-resource-tags: a=own"), 0, "NLB\n  from --default-tags: b=2\n"},
		{offline + " --default-annotations name=web", annotated(""), 2, "names and addresses cannot be defaults"},
		{offline, annotated("…-schem: internal"), 0, "did you mean"},
		{offline + " --exit-code", annotated("…-schem: internal"), 3, "0 problems, 1 warning"},
		{offline, annotated("…-scheme: public"), 1, "use internal or internet-facing"},
		{offline + " -o json", annotated("…-scheme: public"), 1, `"reason": "InvalidAnnotation"`},
		{offline, annotated(`dualstack-agent.io/global-accelerator: "true", dualstack-agent.io/global-accelerator-client-ip-preservation: "false"`), 1, "must be on because the NLB is internal"},
		{offline, annotated("dualstack-agent.io/global-accelerator: true"), 1, "put the value in quotes"},
		{offline, strings.Replace(annotated(""), "name: web", `name: "\e[2J"`, 1), 0, `default/\x1b[2J`},
		{offline, strings.Replace(annotated(""), "name: web", `name: web, "\e[2J": 1`, 1), 1, "unknown field"},
		{offline, "{apiVersion: v1, kind: Secret}", 0, "0 Services checked"},
		{offline, "", 1, "no manifest at all"},
		{"plan --offline -f absent.yaml", "", 1, "no such file"},
		{"plan --offline", "", 2, "name them with -f"},

		{"adopt --apply --timeout -1s", "", 2, "give a time"},
		{"adopt --apply ,", "", 2, "name is empty"},
		{"adopt --apply --service-namespace=", "", 2, "-n is empty"},
		{"adopt --peers-off alb", "", 2, "is no peer"},

		{"release", "", 2, "or give --all"},
		{"release web --all", "", 2, "not both"},

		{"iam-policy --roles node", "", 0, "ec2:ModifyNetworkInterfaceAttribute"},
		{"iam-policy --region CN-North-1 --account 1111-2222-3333", "", 0, "arn:aws-cn:elasticloadbalancing:cn-north-1:111122223333:targetgroup/*"},
		{"iam-policy --partition aws-us-gov", "", 0, "arn:aws-us-gov:iam::*:role/"},
		{"iam-policy --partition aws --region us-gov-west-1", "", 2, "is in the partition aws-us-gov"},
		{"iam-policy --partition aws-cn --global-accelerator", "", 2, "has no Global Accelerator"},
		{"iam-policy --roles node --features load-balancers", "", 2, "is the leader role's"},
		{"iam-policy --adoption", "", 2, "needs --cluster-name"},
		{"iam-policy --features adoption --cluster-name prod", "", 2, "adds to load-balancers"},
		{"iam-policy --features nlb", "", 2, "use one of"},
		{"iam-policy --cluster-name ${aws:username}", "", 2, "use the name in the tag"},
		{"__complete iam-policy --features b", "", 0, "bound-groups"},
	} {
		status, stdout, stderr := operate(t, c.command, c.stdin)
		if out := stdout + stderr; status != c.status || !strings.Contains(out, c.want) || strings.Contains(out, "\x1b") {
			t.Errorf("%s on %s: exit %d, want %d with %q:\n%q", c.command, c.stdin, status, c.status, c.want, out)
		}
	}
}

func TestRolesGetOnlyTheirOwnPermissions(t *testing.T) {
	for command, unwanted := range map[string]string{
		"iam-policy":                         "globalaccelerator",
		"iam-policy --cluster-name prod":     "Claim",
		"iam-policy --roles node":            "elasticloadbalancing",
		"iam-policy --roles leader":          "NetworkInterfaceAttribute",
		"iam-policy --features bound-groups": "Create",
	} {
		if status, stdout, _ := operate(t, command, ""); status != 0 || !json.Valid([]byte(stdout)) || strings.Contains(stdout, unwanted) {
			t.Errorf("%s: exit %d, or it grants %s:\n%s", command, status, unwanted, stdout)
		}
	}
}

func TestPolicySize(t *testing.T) {
	const managed, inline = 6144, 10240 // characters, without white space
	const everything = "iam-policy --global-accelerator --vpc vpc-0123456789abcdef0 --cluster-name "
	for command, limit := range map[string]int{
		everything + "production": managed,
		everything + "production --region ap-southeast-2 --account 111122223333":                  inline,
		everything + strings.Repeat("n", 100) + " --region ap-southeast-2 --account 111122223333": inline,
	} {
		_, stdout, stderr := operate(t, command, "")
		size := len(strings.Join(strings.Fields(stdout), ""))
		if size == 0 || size > limit || strings.Contains(stderr, "too long for a managed policy") != (size > managed) {
			t.Errorf("%s: %d characters, of %d; it said %q", command, size, limit, stderr)
		}
	}
}
