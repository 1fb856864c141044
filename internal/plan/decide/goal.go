package decide

import (
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/resource"
)

// Goal is what a VM's disks should be doing, and why.
type Goal struct {
	Aim    Aim
	Reason string
}

// Aim is the direction of a Goal.
type Aim int

const (
	// Stay leaves parked disks parked and attached disks attached.
	Stay Aim = iota
	// Restore brings every disk back to the VM.
	Restore
	// Park snapshots the disks, and deletes those that the labels allow.
	Park
)

// goalRules are tried in order. Only the last lets anything be deleted.
var goalRules = []struct {
	name    string
	applies func(*track.State) bool
	goal    Goal
}{
	{"vmGone", func(s *track.State) bool { return s.VM == nil }, Goal{Stay, "the VM no longer exists"}},
	{"vmSuspended", is(resource.Suspended), Goal{Stay, "the VM is suspended, and its memory may hold data that is not yet on the disks"}},
	{"vmUnavailable", is(resource.Unavailable), Goal{Stay, "the VM is under repair or waiting for capacity"}},
	{"stopRequested", requested(resource.Stop), Goal{Stay, "a stop was requested"}},
	{"startRequested", requested(resource.Start), Goal{Restore, "a start was requested"}},
	{"vmUp", (*track.State).Up, Goal{Restore, "the VM is running"}},
	{"vmStopping", is(resource.Stopping), Goal{Stay, "the VM is stopping"}},
	{"labelRemoved", func(s *track.State) bool { return !s.Policy.Enrolled() }, Goal{Restore, "the VM has no diskpark label"}},
	{"disksKept", func(s *track.State) bool { return !s.Record.Keep.At.IsZero() }, Goal{Restore, "the disks are kept for the next start"}},
	{"startScheduled", func(s *track.State) bool { return !s.Record.AheadOf.IsZero() }, Goal{Restore, "its schedule is about to start the VM"}},
	{"vmCrashed", func(s *track.State) bool { return !s.Record.Crash.At.IsZero() }, Goal{Stay, "Compute Engine will restart the VM; to park it, stop it yourself"}},
	{"vmStopped", is(resource.Stopped), Goal{Park, "the VM is stopped"}},
}

func is(power resource.Power) func(*track.State) bool {
	return func(s *track.State) bool { return s.Is(power) }
}

func requested(verb resource.Verb) func(*track.State) bool {
	return func(s *track.State) bool { return s.Record.Request.Wants(verb) }
}

func chooseGoal(s *track.State, applied func(string)) Goal {
	for _, rule := range goalRules {
		if rule.applies(s) {
			applied(rule.name)
			return rule.goal
		}
	}
	return Goal{}
}
