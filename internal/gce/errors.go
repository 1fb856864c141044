package gce

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/api/googleapi"

	"github.com/googleapis/gax-go/v2/apierror"

	"github.com/diskpark/diskpark/internal/resource"
)

// causes maps an immediate error's reason, or a failed operation's code, to its cause.
var causes = map[string]resource.Cause{
	"rateLimitExceeded": resource.RateLimited, "RATE_LIMIT_EXCEEDED": resource.RateLimited,
	"userRateLimitExceeded": resource.RateLimited,
	"quotaExceeded":         resource.OutOfQuota, "QUOTA_EXCEEDED": resource.OutOfQuota,
	"resourceOperationRateExceeded": resource.TooFrequent, "RESOURCE_OPERATION_RATE_EXCEEDED": resource.TooFrequent,
	"zoneResourcePoolExhausted": resource.NoCapacity, "ZONE_RESOURCE_POOL_EXHAUSTED": resource.NoCapacity,
	"ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS": resource.NoCapacity,
	"resourceNotReady":                          resource.NotReady, "RESOURCE_NOT_READY": resource.NotReady,
	"resourceInUseByAnotherResource": resource.InUse, "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE": resource.InUse,
	"serviceAccountAccessDenied": resource.Denied, "SERVICE_ACCOUNT_ACCESS_DENIED": resource.Denied,
	"RESOURCE_NOT_FOUND": resource.NotFound, "RESOURCE_ALREADY_EXISTS": resource.Exists,
	"INTERNAL_ERROR": resource.Unknown,
}

// maxMessage keeps Google's words from swelling a record.
const maxMessage = 400

func classify(code string, status int, message string) *resource.Fault {
	cause, listed := causes[code]
	switch {
	case listed:
	case status == http.StatusNotFound:
		cause = resource.NotFound
	case status == http.StatusConflict:
		cause = resource.Exists
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		cause = resource.Denied
	case status == http.StatusTooManyRequests:
		cause = resource.RateLimited
	case status >= 400 && status < 500:
		cause = resource.Refused
	default:
		cause = resource.Unknown
	}
	// A message can quote what users typed, and ends up on terminals.
	line := strings.Join(strings.Fields(message), " ")
	return &resource.Fault{Cause: cause, Message: resource.Printable(strings.TrimSuffix(line, "."), maxMessage)}
}

// callFault classifies the error of a call. With no answer, its outcome is unknown.
func callFault(err error) *resource.Fault {
	api, answered := errors.AsType[*googleapi.Error](err)
	if !answered {
		return classify("", 0, err.Error())
	}
	reason := ""
	if len(api.Errors) > 0 {
		reason = api.Errors[0].Reason
	}
	return classify(reason, api.Code, cmp.Or(api.Message, http.StatusText(api.Code)))
}

// operationFault returns why an operation failed, or nil. Either sign of failure can come without the other.
func operationFault(op *computepb.Operation) *resource.Fault {
	status := int(op.GetHttpErrorStatusCode())
	if problems := op.GetError().GetErrors(); len(problems) > 0 {
		return classify(problems[0].GetCode(), cmp.Or(status, http.StatusBadRequest), cmp.Or(problems[0].GetMessage(), problems[0].GetCode()))
	}
	if status >= 300 || op.GetError() != nil {
		return classify("", status, cmp.Or(op.GetHttpErrorMessage(), http.StatusText(status), "the operation failed, and gave no reason"))
	}
	return nil
}

// CallError is a call that failed. Its text begins with what was being done, as in "read disk data: ", so that it can follow "could not".
type CallError struct{ error }

func (e CallError) Unwrap() error { return e.error }

// failed adds what was being done to an error from Google's client.
func failed(err error, doing string, args ...any) error {
	if err == nil {
		return nil
	}
	return CallError{fmt.Errorf("%s: %w", fmt.Sprintf(doing, args...), callFault(err))}
}

// absent is true of a 404 alone: a denied read says nothing about what exists.
func absent(err error) bool { return err != nil && callFault(err).Cause == resource.NotFound }

// disabled reports whether a call was refused because its API is not enabled.
func disabled(err error) bool {
	api, answered := apierror.FromError(err)
	return answered && api.Reason() == "SERVICE_DISABLED"
}
