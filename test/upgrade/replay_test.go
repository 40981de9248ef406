package upgrade

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	discovery "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	k8stesting "k8s.io/client-go/testing"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// replayer makes a story's writes again, with none of the product's code.
type replayer struct {
	account
	// liveIDs maps each ID in the story to the one that this simulator gave the same thing.
	liveIDs map[string]string
}

// replaying runs test in an account to which nothing of s has happened yet.
func replaying(t *testing.T, s story, test func(replayer)) {
	t.Helper()
	inAccount(t, func(a account) {
		// This uses up an ID, so that all later ones differ from the story's, and every run tries their translation.
		a.AWS.AddCertificate()
		r := replayer{a, map[string]string{}}
		for name, id := range s.Account {
			r.learn(id, a.ids[name])
		}
		test(r)
	})
}

func (r replayer) learn(recorded, live string) {
	r.liveIDs[recorded] = live
	if strings.HasPrefix(recorded, "arn:aws:elasticloadbalancing:") {
		r.liveIDs[path.Base(recorded)] = path.Base(live) // tags and the records' keys hold only this part
	}
}

// translate returns w with this simulator's IDs.
func (r replayer) translate(w write) (live write) {
	text, err := json.Marshal(w)
	check(r.T, err)
	used := slices.DeleteFunc(slices.Collect(maps.Keys(r.liveIDs)), func(id string) bool { return !strings.Contains(string(text), id) })
	// One ID may start with another, so the longer is tried first.
	slices.SortFunc(used, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, id := range used {
		pairs = append(pairs, id, r.liveIDs[id])
	}
	check(r.T, json.Unmarshal([]byte(strings.NewReplacer(pairs...).Replace(string(text))), &live))
	return live
}

func (r replayer) replay(lists ...[]write) {
	r.T.Helper()
	for _, w := range slices.Concat(lists...) {
		time.Sleep(w.After.Duration)
		live := r.translate(w)
		if w.AWS == nil {
			r.writeToKubernetes(live.Kubernetes)
			continue
		}
		returned := r.writeToAWS(live.AWS)
		for field, ids := range w.AWS.Returned {
			if len(returned[field]) != len(ids) {
				r.T.Fatalf("%s returned %q as %s, where the release got %q", w.AWS.Action, returned[field], field, ids)
			}
			for n, id := range ids {
				r.learn(id, returned[field][n])
			}
		}
	}
}

// idFields lists, by action, the fields of a reply that hold what AWS chose.
var idFields = map[string][]string{
	"CreateSecurityGroup":           {"groupId"},
	"AuthorizeSecurityGroupIngress": {"securityGroupRuleId"},
	"AuthorizeSecurityGroupEgress":  {"securityGroupRuleId"},
	"CreateTargetGroup":             {"TargetGroupArn"},
	"CreateLoadBalancer":            {"LoadBalancerArn", "DNSName"},
	"CreateListener":                {"ListenerArn"},
	"CreateRule":                    {"RuleArn"},
	"CreateAccelerator":             {"AcceleratorArn", "DnsName", "DualStackDnsName", "IpAddresses"},
	"CreateEndpointGroup":           {"EndpointGroupArn"},
}

// replyField matches an element of XML, or a string or a list of strings in JSON.
var replyField = regexp.MustCompile(`<(\w+)>([^<]+)|"(\w+)":(?:"([^"]*)"|\["([^\]]*)"\])`)

// writeToAWS sends a request past the simulator's log, and returns the new IDs in the reply.
func (a account) writeToAWS(w *awsWrite) map[string][]string {
	a.T.Helper()
	form := url.Values{"Action": {w.Action}}
	for key, value := range w.Form {
		form.Set(key, value)
	}
	body, signedFor := form.Encode(), region
	if w.Service == awssim.Accelerator {
		body, signedFor = string(w.JSON), "us-west-2"
	}
	send := func() *httptest.ResponseRecorder {
		request, reply := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("Authorization", fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/20000101/%s/%s/aws4_request", awssim.AdminKey, signedFor, w.Service))
		request.Header.Set("X-Amz-Target", "GlobalAccelerator_V20180706."+w.Action)
		a.AWS.ServeHTTP(reply, request)
		return reply
	}
	// A later simulator may make a write wait longer, and the release would then have tried again.
	reply := send()
	for start := time.Now(); reply.Code != http.StatusOK; reply = send() {
		if time.Since(start) > patience {
			a.T.Fatalf("the simulator now refuses a write that the release made; see CONTRIBUTING.md:\n%s\n%s %s", reply.Body, w.Action, body)
		}
		time.Sleep(time.Second)
	}
	returned := map[string][]string{}
	for _, match := range replyField.FindAllStringSubmatch(reply.Body.String(), -1) {
		if field, values := match[1]+match[3], match[2]+match[4]+match[5]; slices.Contains(idFields[w.Action], field) {
			returned[field] = append(returned[field], strings.Split(values, `","`)...)
		}
	}
	return returned
}

// kinds are those of the objects that a story holds.
var kinds = map[string]schema.GroupVersion{
	"Namespace": v1.SchemeGroupVersion, "Node": v1.SchemeGroupVersion, "Service": v1.SchemeGroupVersion,
	"ConfigMap": v1.SchemeGroupVersion, "EndpointSlice": discovery.SchemeGroupVersion,
}

// invoke makes a request for any kind of object, as a user of the cluster.
func (a account) invoke(action k8stesting.Action) (runtime.Object, error) {
	return a.Kube.(k8stesting.FakeClient).Invokes(action, nil)
}

func (a account) writeToKubernetes(w *kubernetesWrite) {
	a.T.Helper()
	kind := kinds[w.Kind].WithKind(w.Kind)
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	patch := func(patch []byte) error {
		_, err := a.invoke(k8stesting.NewPatchAction(resource, w.Namespace, w.Name, types.MergePatchType, patch))
		return err
	}
	remove := func() {
		err := patch([]byte(`{"metadata":{"finalizers":null}}`))
		if err == nil {
			_, err = a.invoke(k8stesting.NewDeleteAction(resource, w.Namespace, w.Name))
		}
		if !apierrors.IsNotFound(err) {
			check(a.T, err)
		}
	}
	switch {
	case w.Gone:
		remove()
	case w.Patch != nil:
		check(a.T, patch(w.Patch))
	default:
		remove() // the cluster comes with a kube-system, whose UID is not the story's
		object, _, err := scheme.Codecs.UniversalDeserializer().Decode(w.Create, &kind, nil)
		check(a.T, err)
		_, err = a.invoke(k8stesting.NewCreateAction(resource, w.Namespace, object))
		check(a.T, err)
	}
}
