package reconcile

import (
	"context"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/record"
)

// writeStateLabel is a worker's last act on a VM at rest. It does not wait to
// see the result, because a sweep notices a label that is still wrong.
func (s *session) writeStateLabel(ctx context.Context, was *record.Record, next plan.Plan) {
	call := next.Relabel(plan.Input{Now: s.Now(), Record: was, Facts: s.cache.last, Options: s.Options})
	if call == nil {
		return
	}
	op, fault := s.zone.Send(ctx, *call)
	if op != nil {
		fault = op.Fault
	}
	if fault != nil {
		s.log.WarnContext(ctx, "the label "+policy.StateLabel+" is left to a later sweep", "event", "label-failed", "cause", fault.Message)
	}
}
