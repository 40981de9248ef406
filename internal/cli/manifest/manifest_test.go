package manifest

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	v1 "k8s.io/api/core/v1"
)

const web = `apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    note: |
      café
spec:
  ports: [{port: 80}]
`

const webJSON = `{"metadata": {"name": "web", "annotations": {"note": "café\n"}}, "spec": {"ports": [{"port": 80}]}}`

func forms(t testing.TB) map[string]string {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(web)
	if err != nil {
		t.Fatal(err)
	}
	item := "- " + strings.ReplaceAll(strings.TrimSpace(web), "\n", "\n  ") + "\n"
	return map[string]string{
		"plain":                  web,
		"CRLF and a BOM":         "\ufeff---\r\n" + strings.ReplaceAll(web, "\n", "\r\n") + "---\r\n",
		"UTF-16":                 utf16,
		"among others":           "# a comment\n---\n---\napiVersion: serving.knative.dev/v1\nkind: Service\n--- # next\n" + web + "---\napiVersion: v1\nkind: ConfigMap\n---\nreplicas: 2\n",
		"CR alone":               strings.ReplaceAll("a: 1\n---\n"+web, "\n", "\r"),
		"another's repeated key": "a: 1\na: 2\n...\n---\n" + web,
		"a List":                 "apiVersion: v1\nkind: List\nitems:\n" + item,
		"a bare list":            item,
		"a ServiceList":          "{\n\t\"apiVersion\": \"v1\", \"kind\": \"ServiceList\", \"items\": [" + webJSON + "]}",
	}
}

func TestEveryFormGivesTheSameService(t *testing.T) {
	for name, text := range forms(t) {
		got, err := Read(strings.NewReader(text))
		if err != nil || len(got) != 1 || got[0].Name != "web" || got[0].Annotations["note"] != "café\n" || got[0].Spec.Ports[0].Port != 80 {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestWhatIsUnclearIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		strings.Replace(web, "note: |\n      café", "note: true", 1):           `annotation "note" is true, which YAML does not read as text`,
		strings.Replace(web, "note: |\n      café", "note: a\n    note: b", 1): `key "note" already set`,
		strings.Replace(web, "annotations", "annotation", 1):                   `unknown field "metadata.annotation"`,
		strings.Replace(web, "Service", "service", 1):                          "write kind: Service",
		strings.Replace(web, "name: web", "", 1):                               "set metadata.name",
		web + "---\na: [":                                                      "document 2",
		"# nothing\n---\n":                                                     "no manifest at all",
		"{}\n{}":                                                               "document 2",
		strings.Replace(web, "Service", "Servce", 1):                           `kind is "Servce"`,
		strings.Replace(web, "80", `"80"`, 1):                                  "spec.ports.port of type int32",
		"not a manifest":                                                       "it is text",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestComplete(t *testing.T) {
	read := func(text string) *v1.Service {
		services, err := Read(strings.NewReader("{apiVersion: v1, kind: Service, " + text + "}"))
		if err != nil {
			t.Fatal(err)
		}
		return services[0]
	}
	live := read(`metadata: {name: a, annotations: {old: x, byHand: x, kubectl.kubernetes.io/last-applied-configuration: '{"metadata":{"annotations":{"old":"x"}}}'}},
		spec: {type: NodePort, ipFamilies: [IPv4], ports: [{name: a, port: 53, nodePort: 31000}]}`)
	for _, c := range []struct {
		spec string
		live *v1.Service
		want string
	}{
		{"ports: [{port: 80}]", nil, "[0] 0 [IPv6] false"},
		{"type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]", nil, "[0] 0 [IPv6] false"},
		{"type: LoadBalancer, externalTrafficPolicy: Local, ipFamilyPolicy: PreferDualStack, ports: [{port: 53}, {port: 53, protocol: UDP}, {port: 80, nodePort: 30000}]", nil, "[30001 30001 30000] 30002 [IPv6 IPv4] true"},
		{"type: NodePort, ports: [{name: a, port: 53}]", live, "[31000] 0 [IPv4] false"},
		{"type: NodePort, ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP}]", live, "[31000 30000] 0 [IPv4] true"},
	} {
		service := read("metadata: {name: a}, spec: {" + c.spec + "}")
		madeUp := Complete(service, c.live, []v1.IPFamily{v1.IPv6Protocol, v1.IPv4Protocol})
		var nodePorts []int32
		for _, port := range service.Spec.Ports {
			nodePorts = append(nodePorts, port.NodePort)
		}
		if got := fmt.Sprint(nodePorts, service.Spec.HealthCheckNodePort, service.Spec.IPFamilies, madeUp); got != c.want {
			t.Errorf("%s: got %s, want %s", c.spec, got, c.want)
		}
		if a := service.Annotations; c.live != nil && (a["byHand"] != "x" || a["old"] != "") {
			t.Errorf("kubectl apply would keep byHand and drop old: %v", a)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range forms(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		services, err := Read(strings.NewReader(text))
		if err != nil {
			return
		}
		for _, service := range services {
			if Complete(service, nil, []v1.IPFamily{v1.IPv4Protocol}); service.Name == "" || len(service.Spec.IPFamilies) == 0 {
				t.Errorf("incomplete: %v", service)
			}
		}
	})
}
