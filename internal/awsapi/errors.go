package awsapi

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// Code returns AWS's error code without the suffix "Exception", or "" if AWS
// gave no answer.
func Code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return strings.TrimSuffix(api.ErrorCode(), "Exception")
	}
	return ""
}

// HasCode reports whether [Code] is one of codes.
func HasCode(err error, codes ...string) bool {
	return err != nil && slices.Contains(codes, Code(err))
}

// IsNotFound reports whether AWS said that the resource does not exist.
func IsNotFound(err error) bool {
	return strings.HasSuffix(Code(err), "NotFound")
}

// IsDenied reports whether the credentials lack a permission.
func IsDenied(err error) bool {
	return HasCode(err, "AccessDenied", "UnauthorizedOperation")
}

// IsThrottled reports whether AWS refused the call for exceeding its request rate.
func IsThrottled(err error) bool {
	return retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool() && !isQuota(err)
}

// isQuota picks out Global Accelerator's quota error, which the SDK takes for throttling.
func isQuota(err error) bool { return HasCode(err, "LimitExceeded") }

func isBadCredentials(err error) bool {
	return HasCode(err, "ExpiredToken", "RequestExpired", "InvalidClientTokenId", "AuthFailure", "UnrecognizedClient",
		"SignatureDoesNotMatch", "InvalidSignature")
}

// IsRejected reports whether AWS answered that it will not do what was asked,
// so that the call took no effect.
func IsRejected(err error) bool {
	reply, ok := errors.AsType[*smithyhttp.ResponseError](err)
	return ok && reply.HTTPStatusCode() < http.StatusInternalServerError && Code(err) != "" &&
		!IsThrottled(err) && !isBadCredentials(err)
}

// IsPermanent reports whether the same call would be rejected again. That leaves out the errors
// that AWS gives only until an earlier change has taken effect everywhere.
// https://docs.aws.amazon.com/ec2/latest/devguide/eventual-consistency.html
func IsPermanent(err error) bool {
	return IsRejected(err) && !IsNotFound(err) &&
		!HasCode(err, "ResourceInUse", "DependencyViolation", "InvalidSecurityGroup", "PriorRequestNotComplete", "Conflict")
}

// Message returns err's text without the SDK's request ID and count of
// attempts, so that the same failure reads the same in a condition.
func Message(err error) string {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var parts []string
		for _, e := range joined.Unwrap() {
			parts = append(parts, Message(e))
		}
		return strings.Join(slices.Compact(parts), "; ")
	}
	op, ok := err.(*smithy.OperationError) //nolint:errorlint // this very error, not one inside it
	if !ok {
		if inner := errors.Unwrap(err); inner != nil {
			return strings.Replace(err.Error(), inner.Error(), Message(inner), 1)
		}
		return err.Error()
	}
	if api, ok := errors.AsType[smithy.APIError](op); ok {
		return op.Operation() + ": " + api.ErrorCode() + ": " + api.ErrorMessage()
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return op.Operation() + ": " + err.Error()
}
