package virtual

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/fake"
	k8stesting "k8s.io/client-go/testing"

	"github.com/dualstack-agent/node-agent/internal/leader/peer"
)

// newDynamic returns a fake that knows the LBC's TargetGroupBindings.
func newDynamic() *fake.FakeDynamicClient {
	return fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), map[schema.GroupVersionResource]string{peer.Bindings: "TargetGroupBindingList"})
}

// dynamicClient is as [store.client], for custom resources.
func (s *store) dynamicClient(gate func(k8stesting.Action) error) *fake.FakeDynamicClient {
	c := newDynamic()
	c.PrependReactor("*", "*", func(action k8stesting.Action) (bool, runtime.Object, error) {
		if err := gate(action); err != nil {
			return true, nil, err
		}
		return s.react(action)
	})
	return c
}
