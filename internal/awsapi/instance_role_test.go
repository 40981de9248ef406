package awsapi_test

import (
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestInstanceRoleIsFetchedFromASlowIMDS(t *testing.T) {
	sim := awssim.New(awssim.Options{})
	instance := sim.AddInstance(awssim.Instance{
		ENIs:        []awssim.ENI{{Subnet: sim.AddCluster("example").Private[0].ID}},
		IMDSLatency: 1200 * time.Millisecond,
	})
	server := httptest.NewServer(sim.IMDS(instance.ID))
	defer server.Close()
	// The role is the last source that the SDK tries.
	for _, name := range []string{
		"AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY", "AWS_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_EC2_METADATA_DISABLED",
		"AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
	} {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", server.URL)

	cfg, err := awsapi.LoadSettings(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if got, err := cfg.Credentials.Retrieve(t.Context()); err != nil || got.Source != "EC2RoleProvider" {
		t.Errorf("got credentials from %q, %v", got.Source, err)
	}
}
