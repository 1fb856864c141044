package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

const (
	// maxNames is how many schedules a problem lists.
	maxNames = 20
	// firstMessageTime is how long a VM may wait for the first message that an installation ever hears.
	firstMessageTime = 7 * 24 * time.Hour
)

// unknownSchedule reports whether nothing is known to fire the VM's schedule, and returns the names that are known.
func unknownSchedule(s *track.State) (known []string, unknown bool) {
	name := s.Policy.Schedule
	_, declared := s.Schedules[name]
	// A start does not wait for the ledger to be read.
	if declared || name == "" || name == policy.NoSchedule || s.Record.Request.Open() || heardByVM(s.Record, name, s.Now) {
		return nil, false
	}
	control := s.Facts.Control()
	known = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(control.HeardNames(s.Now), maps.Keys(s.Schedules)))))
	return known, control.Err == nil && !slices.Contains(known, name)
}

// scheduleProblem reports an unknown schedule, which is most often a misspelt label. Where no schedule
// at all is known, there is no name to have misspelt, and the user's own job is given time to fire.
func scheduleProblem(s *track.State) advice.Problem {
	known, unknown := unknownSchedule(s)
	if since := cmp.Or(s.Record.Tally.Since, s.Now); !unknown || len(known) == 0 && s.Now.Sub(since) < firstMessageTime {
		return advice.Problem{}
	}
	others := "diskpark knows of no schedule at all"
	if len(known) > maxNames {
		known = append(known[:maxNames], "and more")
	}
	if len(known) > 0 {
		others = "the known schedules are " + strings.Join(known, ", ")
	}
	reason := fmt.Sprintf("its schedule %q is not defined in the Terraform variable schedules, and no Cloud Scheduler job has used that name in the last five weeks; %s", s.Policy.Schedule, others)
	return advice.Problem{Code: advice.ScheduleUnknown, Reason: reason, Next: s.Advise(advice.CorrectSchedule)}
}

// heardByVM reports whether the VM's own record shows a recent message from the schedule.
// Earlier releases noted that only as the sender in the history, which is all there is just after an upgrade.
func heardByVM(r *record.Record, name string, now time.Time) bool {
	recent := func(at time.Time) bool { return now.Sub(at) <= record.HeardLife }
	return r.Turn.Schedule == name && recent(r.Turn.At) ||
		slices.ContainsFunc(r.History, func(e record.Event) bool { return e.By == "schedule "+name && recent(e.At) })
}

// scheduleRemarks say why the VM's schedule may not do what its owner expects.
func scheduleRemarks(s *track.State) (remarks []string) {
	if _, unknown := unknownSchedule(s); unknown {
		remarks = append(remarks, fmt.Sprintf("its schedule %q is not defined in the Terraform variable schedules, and no Cloud Scheduler job has used that name yet", s.Policy.Schedule))
	}
	if !s.Now.Before(s.Policy.SnoozedUntil) {
		return remarks
	}
	remark, turn := track.WhySnoozed(s), s.Record.Turn
	if start := s.Schedules.NextStart(turn.Schedule, turn.At); turn.Stage == record.Postponed && s.Up() && (start.IsZero() || start.After(s.Policy.SnoozedUntil)) {
		remark += ", and the stop that was due at " + resource.When(turn.At) + " waits until then"
	}
	return append(remarks, remark)
}
