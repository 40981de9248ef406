package awsapi

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"
	"k8s.io/klog/v2"
)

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
	cfg, err := config.LoadDefaultConfig(ctx, append(options, config.WithLogger(logger))...)
	if err != nil {
		return aws.Config{}, fmt.Errorf("load the AWS settings: %w", err)
	}
	return cfg, nil
}
