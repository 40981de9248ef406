package upgrade

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	k8stesting "k8s.io/client-go/testing"
)

// serveKubernetes lets the binary at a cluster whose virtual time has ended, and
// returns the environment for that. A real API server would take seconds to
// start, and could not be given the recorded UIDs.
func (a account) serveKubernetes(t *testing.T) []string {
	server := httptest.NewServer(http.HandlerFunc(a.serveRequest))
	t.Cleanup(server.Close)
	dir := unpack(t, files{"/kubeconfig": fmt.Sprintf(
		"{clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: c, context: {cluster: c}}], current-context: c}", server.URL)})
	return []string{"NODE_AGENT_KUBECONFIG=" + dir + "/kubeconfig", "KUBE_FEATURE_WatchListClient=false"}
}

// apiPath captures the group, version, namespace, resource and name.
var apiPath = regexp.MustCompile(`^/(?:api|apis/([^/]+))/([^/]+)(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+))?(?:/status)?$`)

func (a account) serveRequest(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	path := apiPath.FindStringSubmatch(r.URL.Path)
	if path == nil || r.Method != http.MethodGet && r.Method != http.MethodPatch {
		http.Error(w, "this server only gets, lists and patches", http.StatusForbidden)
		return
	}
	if r.URL.Query().Has("watch") {
		_ = http.NewResponseController(w).Flush() // nobody else changes anything
		<-r.Context().Done()
		return
	}
	resource := schema.GroupVersionResource{Group: path[1], Version: path[2], Resource: path[4]}
	namespace, name := path[3], path[5]
	var action k8stesting.Action = k8stesting.NewGetAction(resource, namespace, name)
	for kind := range scheme.Scheme.KnownTypes(resource.GroupVersion()) {
		if plural, _ := meta.UnsafeGuessKindToResource(resource.GroupVersion().WithKind(kind)); plural == resource && name == "" {
			action = k8stesting.NewListAction(resource, resource.GroupVersion().WithKind(kind), namespace, metav1.ListOptions{})
		}
	}
	if patch, _ := io.ReadAll(r.Body); r.Method == http.MethodPatch { // one that was cut short fails to apply
		action = k8stesting.NewPatchAction(resource, namespace, name, types.PatchType(r.Header.Get("Content-Type")), patch)
	}
	object, err := a.invoke(action)
	switch {
	case apierrors.IsNotFound(err):
		http.NotFound(w, r)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		fmt.Fprint(w, runtime.EncodeOrDie(scheme.Codecs.LegacyCodec(resource.GroupVersion()), object))
	}
}
