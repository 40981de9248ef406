package upgrade

import (
	"encoding/json"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// story is the life of a few Services under one release. Its writes are in the
// order in which they took effect, so wherever a replay stops, it leaves what a
// leader that was stopped there would have left.
type story struct {
	// Account holds the IDs that [account.ids] had.
	Account map[string]string `json:"account"`
	// Create, Change and Delete follow each other, and each ends with all settled.
	Create phase `json:"create"`
	Change phase `json:"change"`
	Delete phase `json:"delete"`
}

// phase is what the cluster's users did at one moment, and all that the leader did about it.
type phase struct {
	Users  []write `json:"users"`
	Leader []write `json:"leader"`
}

// write has either AWS or Kubernetes.
type write struct {
	// After is the time since the write before it.
	After      metav1.Duration  `json:"after,omitzero"`
	AWS        *awsWrite        `json:"aws,omitempty"`
	Kubernetes *kubernetesWrite `json:"kubernetes,omitempty"`
}

// awsWrite is a request as it went over the wire.
type awsWrite struct {
	Service awssim.Service `json:"service"`
	Action  string         `json:"action"`
	// Form is the request to EC2 or ELB, and JSON that to Global Accelerator.
	Form map[string]string `json:"form,omitempty"`
	JSON json.RawMessage   `json:"json,omitempty"`
	// Returned holds the new IDs in the reply, by the name of their field.
	Returned map[string][]string `json:"returned,omitempty"`
}

// kubernetesWrite has one of Create, Patch and Gone.
type kubernetesWrite struct {
	objectName
	Create json.RawMessage `json:"create,omitempty"`
	// Patch is a JSON merge patch.
	Patch json.RawMessage `json:"patch,omitempty"`
	Gone  bool            `json:"gone,omitempty"`
}

// objectName names an object in Kubernetes.
type objectName struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (p phase) writes() []write { return slices.Concat(p.Users, p.Leader) }

// eachStory runs test on every story of every release.
func eachStory(t *testing.T, test func(*testing.T, story)) {
	t.Helper()
	eachRecording(t, "stories/*.yaml", func(t *testing.T, path string) { test(t, readYAML[story](t, path)) })
}
