package reconcile

import (
	"log/slog"
	"slices"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/record"
)

// An alert is stored by the write that gives rise to it, then raised, and then removed by the next write.
// So a worker that dies in between leaves it to the next one, and a plan that loses a race raises none.

// newAlerts returns what a plan has to report that the record before it had not.
func newAlerts(was *record.Record, next plan.Plan) []advice.Problem {
	shown := next.Record.Status.Reason
	alerts := slices.DeleteFunc(slices.Clone(next.Alerts), func(p advice.Problem) bool { return p.Reason == shown })
	if q := next.Record.Request; q.Outcome == record.Declined && q != was.Request && next.Status.Code != advice.RequestDeclined {
		// A VM that does not exist, or has no label, has no status to show this in.
		reason := "a request to " + string(q.Want) + " was declined, because " + q.Reason
		alerts = append(alerts, advice.Problem{Code: advice.RequestDeclined, Reason: reason, Next: advice.Step{Action: advice.CorrectRequest}})
	}
	if shown != "" && shown != was.Status.Reason {
		alerts = append(alerts, advice.Problem{Code: next.Status.Code, Reason: shown, Next: next.Status.Next})
	}
	return alerts
}

func (s *session) raise(alerts []advice.Problem) {
	for _, alert := range alerts {
		Report(s.log, alert)
	}
	s.raised = append(s.raised, alerts...)
}

// dropRaised removes from a record the alerts that this worker has raised, and reports whether there were any.
func (s *session) dropRaised(r *record.Record) bool {
	stored := len(r.Alerts)
	r.Alerts = slices.DeleteFunc(r.Alerts, func(p advice.Problem) bool { return slices.Contains(s.raised, p) })
	return len(r.Alerts) < stored
}

// Report writes the entry that the module's alert watches.
func Report(log *slog.Logger, problem advice.Problem) {
	log.Error("the VM needs attention", "event", "attention", "code", problem.Code, "reason", problem.Reason, "next", problem.Next.String(), "step", problem.Next)
}
