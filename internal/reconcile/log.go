package reconcile

import (
	"context"
	"log/slog"
	"math"
	"slices"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/record"
)

// logPlan logs a plan once it is recorded: what happened, and what is about to.
func (s *session) logPlan(ctx context.Context, next plan.Plan) {
	for _, e := range next.Events {
		level := slog.LevelInfo
		if e.Kind == record.Failed || e.Kind == record.BootedWithoutDisks {
			level = slog.LevelWarn
		}
		attrs := slices.DeleteFunc([]slog.Attr{
			slog.String("event", string(e.Kind)), slog.String("disk", e.Disk), slog.String("snapshot", e.Snapshot),
			slog.String("by", e.By), slog.String("detail", e.Detail),
		}, func(a slog.Attr) bool { return a.Value.String() == "" })
		if e.Kind == record.RequestClosed {
			attrs = append(attrs, slog.Float64("seconds", math.Round(e.Seconds))) // The dashboard draws these.
		}
		s.log.LogAttrs(ctx, level, string(e.Kind), attrs...)
	}
	for _, a := range next.Actions {
		if a.Call != nil {
			s.log.InfoContext(ctx, "sending "+string(a.Call.Verb), "event", "call", "disk", a.Disk, "reason", a.Reason, "requestId", a.Call.RequestID)
		}
	}
}
