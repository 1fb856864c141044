package fleet

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"google.golang.org/api/googleapi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/app"
	"github.com/diskpark/diskpark/internal/gce"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/shared/config"
)

var (
	// ErrInterrupted means that the wait ended early, and the work goes on.
	ErrInterrupted = errors.New("stopped waiting")
	// ErrChanged means that consent no longer covers what an operation would do.
	ErrChanged = errors.New("has changed in the meantime")
)

// NameError is a name that cannot be a VM's, or that several VMs have.
type NameError struct{ error }

// advisedError is an error with the step that deals with it.
type advisedError struct {
	error
	next advice.Step
}

func (a advisedError) Unwrap() error { return a.error }

// Advise is fmt.Errorf with a next step, which Diagnose returns.
func Advise(next advice.Action, format string, args ...any) error {
	return advisedError{fmt.Errorf(format, args...), advice.Step{Action: next}}
}

// advise is Advise for a step to take on this VM.
func (v VM) advise(next advice.Action, format string, args ...any) error {
	return advisedError{fmt.Errorf(format, args...), advice.Step{Action: next, VM: v.Ref()}}
}

// staleLogin matches OAuth's codes for a refresh token that has expired or been revoked.
// Each of Google's clients wraps them differently, and some as text alone.
var staleLogin = regexp.MustCompile(`invalid_grant|invalid_rapt|invalid authentication credentials`)

// Diagnose returns what went wrong in a person's words, and the next step if there is one.
func Diagnose(err error) (what string, next advice.Step) {
	advised, isAdvised := errors.AsType[advisedError](err)
	problem, isProblem := errors.AsType[advice.Problem](err)
	switch fault, isFault := errors.AsType[*resource.Fault](err); {
	case errors.Is(err, app.ErrNoCredentials):
		return app.ErrNoCredentials.Error(), advice.Step{Action: advice.LogIn}
	case errors.Is(err, ErrOutdated):
		return ErrOutdated.Error(), advice.Step{Action: advice.UpgradeInstallation}
	case staleLogin.MatchString(err.Error()):
		return "your Google Cloud credentials have expired", advice.Step{Action: advice.LogIn}
	case isAdvised:
		next = advised.next
	case isProblem:
		next = problem.Next
	case isFault && fault.Cause == resource.Denied:
		next.Action = advice.AskForAccess
	}
	what = err.Error()
	if call, isCall := errors.AsType[gce.CallError](err); isCall && strings.HasPrefix(what, call.Error()) {
		what = "could not " + what
	}
	return what, next
}

// ledgerFailure names what Firestore's refusals leave unsaid.
func ledgerFailure(err error, cfg config.Config) error {
	switch status.Code(err) {
	case codes.NotFound:
		return Advise(advice.Install, "project %s has no Firestore database %s, so diskpark is not installed there", cfg.Project, cfg.Database)
	case codes.PermissionDenied:
		return Advise(advice.Install, "you may not read the ledger in project %s: either diskpark is not installed there, or you are not in the Terraform variable operators, "+
			"which grants roles/datastore.user on database %s", cfg.Project, cfg.Database)
	}
	return err
}

// PublishFailure does the same for Pub/Sub, which does not name the permission.
func PublishFailure(err error, topic string, cfg config.Config) error {
	switch api, answered := errors.AsType[*googleapi.Error](err); {
	case !answered:
		return err
	case api.Code == http.StatusNotFound:
		return Advise(advice.Install, "project %s has no topic %s, so diskpark is not installed there", cfg.Project, topic)
	case api.Code == http.StatusForbidden:
		return Advise(advice.AskForAccess, "you lack the permission pubsub.topics.publish on topic %s of project %s", topic, cfg.Project)
	default:
		return fmt.Errorf("could not use topic %s: %s", topic, api.Message)
	}
}

// Explain is Diagnose as text.
func Explain(err error) string {
	what, next := Diagnose(err)
	return strings.TrimSuffix(strings.TrimSpace(what)+"\nNext: "+next.String(), "\nNext: ")
}
