package fleet

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/api/googleapi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/shared/config"
)

// The sandbox has no Firestore and no logins, so these refusals are made by hand.
func TestGooglesRefusalsGetTheirRemedy(t *testing.T) {
	cfg := config.Config{Project: "home", Database: "diskpark"}
	firestore := func(code codes.Code, message string) error {
		return ledgerFailure(fmt.Errorf("read the last sweep: %w", status.Error(code, message)), cfg)
	}
	tests := []struct {
		name       string
		err        error
		what, next string
	}{
		{"no database", firestore(codes.NotFound, "The database does not exist"), "diskpark is not installed there", "DISKPARK_PROJECT"},
		{"no right to the ledger", firestore(codes.PermissionDenied, "Missing or insufficient permissions."), "operators, which grants roles/datastore.user", "DISKPARK_PROJECT"},
		{"a stale login at Firestore", firestore(codes.Unauthenticated, `per-RPC creds failed: auth: "invalid_grant"`), "have expired", "application-default login"},
		{"a stale login at Compute Engine", &resource.Fault{Cause: resource.Unknown, Message: `auth: "invalid_grant" "reauth related error (invalid_rapt)"`}, "have expired", "application-default login"},
		{"no topic", PublishFailure(&googleapi.Error{Code: 404, Body: "{}"}, "diskpark-stop", cfg), "has no topic diskpark-stop", "deploy/install.sh"},
		{"anything else", errors.New("the network is down"), "the network is down", ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			what, step := Diagnose(tt.err)
			next := step.String()
			if !strings.Contains(what, tt.what) || !strings.Contains(next, tt.next) || (next == "") != (tt.next == "") {
				t.Errorf("got %q, then %q; want %q, then %q", what, next, tt.what, tt.next)
			}
		})
	}
}
