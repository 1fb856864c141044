package track

import (
	"time"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/schedule"
)

// This file holds when a VM's disks are needed for a start that its schedule has yet to ask for.

// StartGrace is how long the disks wait for a scheduled start that is overdue.
const StartGrace = 15 * time.Minute

// ScheduledStart returns the first start after t that the VM's schedule will make, or zero if none is known.
func (s *State) ScheduledStart(t time.Time) time.Time {
	return s.Schedules.NextStart(s.Policy.Schedule, resource.Later(t, s.Policy.SnoozedUntil.Add(-time.Second)))
}

// Lead returns how long before a scheduled start the VM's disks begin to come back.
func (s *State) Lead() time.Duration {
	disks := 0
	for _, d := range s.Disks {
		if d.Owned() && d.Given() {
			disks++
		}
	}
	return schedule.Lead(s.Record.LastRestore.Took(), disks)
}

// awaitedStart returns the scheduled start that a stopped VM is waiting for, which may be a little overdue, or zero.
func awaitedStart(s *State) time.Time {
	if !s.Is(resource.Stopped) {
		return time.Time{}
	}
	// Once the VM has started, or anything has been asked of it, an earlier start is no longer awaited.
	return s.ScheduledStart(resource.Later(s.Now.Add(-StartGrace), s.VM.Created, s.VM.LastStart, s.Record.Request.At, s.Record.Turn.At))
}

// ImminentStart returns the scheduled start that is so near that the VM's disks should be on it, or zero.
// An operator who orders a park that late has the last word.
func (s *State) ImminentStart() time.Time {
	start := awaitedStart(s)
	if start.IsZero() {
		return start
	}
	if from := start.Add(-s.Lead()); s.Now.Before(from) || s.Record.Park.At.After(from) {
		return time.Time{}
	}
	return start
}

// restoreAhead notes the start for which parked disks are to come back, and forgets it once it is no longer awaited.
// It is stored because the lead changes as the disks arrive, and they must not turn back for that.
func restoreAhead(s *State) {
	r := s.Record
	if was := r.AheadOf; !was.IsZero() && (!was.Equal(awaitedStart(s)) || s.ParkOrdered()) {
		r.AheadOf = time.Time{}
		if s.Is(resource.Stopped) && !s.Now.Before(was.Add(StartGrace)) && resource.Later(s.VM.LastStart, r.Request.At, r.Turn.At).Before(was) {
			s.Note(record.Event{Kind: record.Scheduled, By: "diskpark", Detail: "the start that was due at " + resource.When(was) + " did not happen"})
		}
	}
	if !r.AheadOf.IsZero() || !s.AnyOffVM() || r.Request.Open() || WhyMoved(s) != "" {
		return
	}
	if start := s.ImminentStart(); s.Now.Before(start) && !s.Schedules[s.Policy.Schedule].ClosedAt(s.Now) {
		r.AheadOf, r.Park = start, record.ParkOrder{}
		s.Note(record.Event{Kind: record.Scheduled, By: "diskpark", Detail: "restoring the disks for the start at " + resource.When(start)})
	}
}
