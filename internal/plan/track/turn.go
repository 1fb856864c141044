package track

import (
	"strings"
	"time"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// This file holds what becomes of a schedule's starts and stops while the VM is snoozed, and afterwards.

// takeTurn makes a request of what the VM's schedule has asked for, unless the VM is snoozed.
func takeTurn(s *State) {
	turn := &s.Record.Turn
	if !turn.New() {
		return
	}
	if turn.Stage = record.Settled; !snoozes(s, turn.Request) {
		s.Record.Adopt(turn.Request)
		return
	}
	postponeStop(s)
	s.Note(record.Event{At: turn.At, Kind: record.Scheduled, By: turn.By, Detail: "the " + string(turn.Want) + " was skipped, because " + WhySnoozed(s)})
}

// snoozes reports whether the VM's snooze holds the request back. One that cannot be read
// holds back stops alone: whoever set it may have work running, and a start destroys none.
func snoozes(s *State, q record.Request) bool {
	return q.Schedule != "" && (q.At.Before(s.Policy.SnoozedUntil) || s.Policy.SnoozeUnreadable && q.Want == resource.Stop)
}

// WhySnoozed describes the VM's snooze.
func WhySnoozed(s *State) string {
	if s.Policy.SnoozeUnreadable {
		return "the VM's label diskpark-snooze is not valid"
	}
	return "the VM is snoozed until " + resource.When(s.Policy.SnoozedUntil)
}

// snoozedSince reports whether the open request is overtaken by a snooze that was set after it came.
// A call that is under way is seen through, and so is a restart.
func snoozedSince(s *State) bool {
	q := s.Record.Request
	return snoozes(s, q) && len(s.Power.Running) == 0 && (q.Want == resource.Stop || s.Record.EarlyStart.At.IsZero())
}

// postponeStop keeps the schedule's turn for the end of the snooze, if it is a stop.
// The next turn replaces it, so a start cancels it even if nobody knows the schedule's times.
func postponeStop(s *State) {
	if turn := &s.Record.Turn; turn.Want == resource.Stop {
		turn.Stage = record.Postponed
	}
}

// endSnooze asks for the stop that a snooze has passed over, if the schedule still has the VM off.
func endSnooze(s *State) {
	turn := &s.Record.Turn
	switch {
	case turn.Stage != record.Postponed:
		return
	case !stillOff(s, turn.Request):
		turn.Stage = record.Settled
		return
	case s.Now.Before(s.Policy.SnoozedUntil) || s.Policy.SnoozeUnreadable:
		return
	}
	// The stop dates from the snooze's end, so that it gives way to whatever anyone has done since.
	end := s.Policy.SnoozedUntil
	if !end.After(turn.At) {
		end = resource.Later(turn.At, s.Facts.Operations().LastRelabelled(), s.Now.Add(-requestLife/2))
	}
	if turn.Stage = record.Settled; s.VM.LastStart.After(end) || s.Record.Request.At.After(end) {
		return
	}
	stop := turn.Request
	// However late the end is noticed, the stop has time to be made.
	stop.At = resource.Later(end, s.Now.Add(-requestLife/2), s.Record.Request.At.Add(time.Millisecond))
	s.Record.Adopt(stop)
}

// stillOff reports whether the VM still follows the schedule that asked for the stop, and no start
// is known to have fallen due since. The start's own message may be lost, or a moment away.
func stillOff(s *State, stop record.Request) bool {
	if !s.Policy.Enrolled() || s.VM.Created.After(stop.At) {
		return false
	}
	if key, value, byLabel := strings.Cut(stop.Schedule, "="); byLabel {
		has, labelled := s.VM.Labels[key]
		return labelled && has == value
	}
	start := s.Schedules.NextStart(stop.Schedule, stop.At)
	return s.Policy.Schedule == stop.Schedule && !s.Schedules[stop.Schedule].Paused && (start.IsZero() || s.Now.Before(start))
}

// DiscardsLocalSSD reports whether the request is a scheduled stop, and the VM's owner lets those wipe its Local SSD.
func (s *State) DiscardsLocalSSD() bool {
	q := s.Record.Request
	return s.Policy.DiscardLocalSSD && q.Want == resource.Stop && q.Schedule != ""
}
