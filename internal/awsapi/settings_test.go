package awsapi_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-logr/logr/funcr"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
)

func TestWarningsOfTheSDKGoThroughTheLogger(t *testing.T) {
	// The SDK warns when IMDS gives it no token.
	imds := httptest.NewServer(http.NotFoundHandler())
	defer imds.Close()
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_SERVICE_ENDPOINT": imds.URL, "AWS_ENDPOINT_URL": imds.URL, "AWS_EC2_METADATA_DISABLED": "", "AWS_EC2_METADATA_V1_DISABLED": "",
		"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "AWS_PROFILE": "", "AWS_WEB_IDENTITY_TOKEN_FILE": "",
		"AWS_CONTAINER_CREDENTIALS_FULL_URI": "", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "",
		"AWS_CONFIG_FILE": t.TempDir() + "/none", "AWS_SHARED_CREDENTIALS_FILE": t.TempDir() + "/none",
	} {
		t.Setenv(name, value)
	}
	var log strings.Builder
	ctx := klog.NewContext(t.Context(), funcr.NewJSON(func(line string) { log.WriteString(line) }, funcr.Options{}))
	cfg, err := awsapi.LoadConfig(ctx, "eu-west-1")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := cfg.Credentials.Retrieve(ctx); err == nil {
		t.Fatal("there are credentials")
	}
	if want := `"msg":"The AWS SDK warns","message":"falling back to IMDSv1`; !strings.Contains(log.String(), want) {
		t.Errorf("the log lacks %s: %s", want, &log)
	}
}
