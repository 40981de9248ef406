package awsapi

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/smithy-go/logging"
	"k8s.io/klog/v2"
)

// metadataTimeout is for one reply of IMDS. The SDK waits half a second, and so
// finds no credentials on a busy host.
const metadataTimeout = 4 * time.Second

// LoadSettings reads the SDK's usual settings. What the SDK logs goes to the
// logger of ctx; by itself it would write lines of another form to standard error.
func LoadSettings(ctx context.Context, options ...func(*config.LoadOptions) error) (aws.Config, error) {
	log := klog.FromContext(ctx)
	logger := logging.LoggerFunc(func(class logging.Classification, format string, args ...any) {
		if class == logging.Warn {
			log.Info("The AWS SDK warns", "message", fmt.Sprintf(format, args...))
		} else {
			log.V(4).Info("The AWS SDK reports", "message", fmt.Sprintf(format, args...))
		}
	})
	// The client for the instance's role needs the settings, so it is filled in after them.
	var metadata struct {
		ec2rolecreds.GetMetadataAPIClient
	}
	role := config.WithEC2RoleCredentialOptions(func(o *ec2rolecreds.Options) { o.Client = &metadata })
	cfg, err := config.LoadDefaultConfig(ctx, append(options, config.WithLogger(logger), role)...)
	if err != nil {
		return aws.Config{}, fmt.Errorf("load the AWS settings: %w", err)
	}
	metadata.GetMetadataAPIClient = imds.NewFromConfig(cfg, func(o *imds.Options) {
		o.HTTPClient = &http.Client{
			Transport: awshttp.NewBuildableClient().GetTransport(),
			Timeout:   metadataTimeout,
			// A redirect would carry the token elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
	})
	return cfg, nil
}
