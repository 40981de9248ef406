package spec

import (
	"fmt"
	"os"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

const (
	balancerARN = "arn:aws:elasticloadbalancing:eu-west-1:111122223333:loadbalancer/net/web/0123456789abcdef"
	webGroupARN = "arn:aws:elasticloadbalancing:eu-west-1:111122223333:targetgroup/web/0123456789abcdef"
	certificate = "arn:aws:acm:eu-west-1:111122223333:certificate/0123-abcd"
)

func expand(s string) string {
	return strings.NewReplacer("…-", aws, `\n`, "\n", "<a load balancer's ARN>", balancerARN).Replace(s)
}

// web returns a Service of our class with two ports, and annotations given as key, value, ….
func web(annotations ...string) *v1.Service {
	service := &v1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", Annotations: map[string]string{}},
		Spec: v1.ServiceSpec{
			Type: v1.ServiceTypeLoadBalancer, LoadBalancerClass: new(keys.LoadBalancerClass),
			IPFamilies: []v1.IPFamily{v1.IPv4Protocol},
			Ports: []v1.ServicePort{
				{Name: "http", Port: 80, NodePort: 30080, Protocol: v1.ProtocolTCP},
				{Name: "https", Port: 443, NodePort: 30443, Protocol: v1.ProtocolTCP},
			},
		},
	}
	for i := 0; i < len(annotations); i += 2 {
		service.Annotations[expand(annotations[i])] = expand(annotations[i+1])
	}
	return service
}

func addressTypeOf(s Spec) any { return s.NLB.AddressType }
func schemeOf(s Spec) any      { return s.NLB.Scheme }
func subnetsOf(s Spec) any     { return fmt.Sprintf("%q", s.NLB.Subnets) }
func rangesOf(s Spec) any      { return s.NLB.Access.SourceRanges }

func attributesOf(s Spec) any {
	return fmt.Sprint(s.NLB.Ports[0].Attributes, s.NLB.Ports[1].Attributes)
}

func bindingsOf(s Spec) any {
	var list []string
	for _, b := range s.Groups {
		list = append(list, fmt.Sprintf("%d=%s", b.NodePort, b.Group))
	}
	return list
}

type outcome struct {
	of   func(Spec) any
	want string
}

func onBoth(attributes string) outcome {
	return outcome{attributesOf, fmt.Sprintf("map[%s] map[%[1]s]", attributes)}
}

// outcomes says what the prose of each accepted row means. A row that has
// another's prose is listed by its value.
var outcomes = map[string]outcome{
	"dual-stack NLB":                      {addressTypeOf, "dualstack"},
	"IPv4 NLB":                            {addressTypeOf, "ipv4"},
	"internet-facing":                     {schemeOf, "internet-facing"},
	"internal":                            {schemeOf, "internal"},
	"internal (the old spelling of true)": {schemeOf, "internal"},
	"internet-facing, unless …-scheme is set, which wins": {schemeOf, "internet-facing"},
	"those two subnets":                             {subnetsOf, `["subnet-0a" "subnet-0b"]`},
	"the subnets with those Name tags":              {subnetsOf, `["public a" "public b"]`},
	"proxy_protocol_v2.enabled=true on every group": onBoth("proxy_protocol_v2.enabled:true"),
	"the same":                      onBoth("proxy_protocol_v2.enabled:true"),
	"set on every group":            onBoth("proxy_protocol_v2.enabled:true"),
	`both set; the first as "true"`: onBoth("deregistration_delay.timeout_seconds:30 proxy_protocol_v2.enabled:true"),
	"both set":                      onBoth("preserve_client_ip.enabled:false proxy_protocol_v2.enabled:true"),
	"on that port's group, over the general annotation": {attributesOf, "map[] map[proxy_protocol_v2.enabled:false]"},
	"passed to AWS, whose answer is reported":           onBoth("some_new.key:1"),
	`two tags; the second's value is "a=b"`:             {func(s Spec) any { return s.NLB.Tags }, "map[cost centre:a=b team:edge]"},
	"10 seconds":                                        {func(s Spec) any { return s.NLB.HealthCheck.IntervalSeconds }, "10"},
	"both ranges and no other":                          {rangesOf, "[198.51.100.0/24 2001:db8::/32]"},
	"on":                                                {func(s Spec) any { return s.Accelerator.Ports }, "[{TCP 80} {TCP 443}]"},
	"pod targets":                                       {func(s Spec) any { return s.NLB.TargetType }, "pod-ip"},
	"two bindings":                                      {bindingsOf, "[30080=web 30443=web-tls]"},
	"two groups on one port":                            {bindingsOf, "[30080=web-v4 30080=web-v6]"},
	"the groups of the NLB in the Service's status; it waits, saying so, while there is none": {func(s Spec) any { return s.Auto }, "true"},
}

// causes gives the words of a refusal where they are not those of its row.
var causes = map[string]string{
	"refused; never opened to all":           `"nonsense": use a CIDR`,
	"refused; an existing accelerator stays": "true or false",
	"refused: two ports, so name one":        "2 ports, so name one",
}

func readCases(t testing.TB) (rows [][]string) {
	text, err := os.ReadFile("testdata/annotations.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, "#") {
			rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
		}
	}
	return rows
}

func TestCases(t *testing.T) {
	for _, row := range readCases(t) {
		key, value, result := row[0], row[1], row[2]
		t.Run(key+"="+value, func(t *testing.T) {
			// The default that the row does not expect, so that it cannot pass by default.
			options := Options{DefaultScheme: "internet-facing"}
			if strings.HasPrefix(result, "internet-facing") {
				options.DefaultScheme = "internal"
			}
			got := Parse(web(key, value), options)
			if strings.HasPrefix(result, "refused") {
				cause, reworded := causes[result]
				if !reworded {
					cause = strings.TrimPrefix(result, "refused: ")
				}
				wantRefusal(t, got, "shop/web", expand(key), expand(value), cause)
				return
			}
			if offered, ok := strings.CutPrefix(result, "Warning that offers "); ok {
				wantWarning(t, got, ReasonUnknown, expand(key), "did you mean "+expand(offered)+"?")
				outcomes["IPv4 NLB"].check(t, got)
				return
			}
			want, known := outcomes[result]
			if !known {
				t.Fatalf("no outcome says what %q means", result)
			}
			want.check(t, got)
		})
	}
}

func (o outcome) check(t *testing.T, s Spec) {
	t.Helper()
	if s.Refused != nil {
		t.Fatalf("refused: %v", s.Refused)
	}
	if got := fmt.Sprint(o.of(s)); got != o.want {
		t.Errorf("got %s, want %s", got, o.want)
	}
}

func wantRefusal(t *testing.T, s Spec, parts ...string) {
	t.Helper()
	if s.Refused == nil {
		t.Fatal("accepted")
	}
	if s.NLB != nil || s.Accelerator != nil || s.Groups != nil || s.Refused.Condition == "" {
		t.Errorf("a refused Service has a configuration, or no condition: %+v", s)
	}
	wantText(t, s.Refused.Error(), parts...)
}

func wantWarning(t *testing.T, s Spec, reason string, parts ...string) {
	t.Helper()
	if len(s.Warnings) != 1 || s.Warnings[0].Reason != reason {
		t.Fatalf("got warnings %v, want one %s", s.Warnings, reason)
	}
	wantText(t, s.Warnings[0].Message, parts...)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}
