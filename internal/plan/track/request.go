package track

import (
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

const (
	requestLife = time.Hour
	// nextStepTime is how long a request to start outlives the last step that was made for it.
	nextStepTime = 15 * time.Minute
)

func settlePower(s *State, end Call) {
	q := &s.Record.Request
	if end.Subject == q.Subject() && q.Open() {
		recordResult(s, &s.Power, end)
	}
	switch {
	case end.Verb != q.Want && q.Outcome == record.Done && !end.refused:
		// A paused worker's call has landed late. It may have undone the request, even if its operation says that it failed.
		q.Outcome, q.Reason, q.Closed = "", "", time.Time{}
	case !end.Op.Succeeded():
	case end.Verb == resource.Stop:
		q.StopFirst = false
	case q.Wants(resource.Start) && end.Subject == q.Subject():
		endRequest(s, record.Done, "") // It is done even if the VM has been preempted since.
	}
}

// closeRequest ends a request that has been met, or that no longer stands.
func closeRequest(s *State) {
	q := &s.Record.Request
	if !q.Open() {
		return
	}
	if snoozedSince(s) {
		postponeStop(s)
		endRequest(s, record.Void, WhySnoozed(s))
		return
	}
	if outcome, reason := verdict(s, *q); outcome != "" {
		endRequest(s, outcome, reason)
		return
	}
	q.Begun = true
	q.StopFirst = q.StopFirst && !s.Is(resource.Stopped)
}

func verdict(s *State, q record.Request) (record.Outcome, string) {
	switch {
	case s.VM == nil:
		return record.Declined, "there is no such VM"
	case !s.Policy.Enrolled():
		return record.Declined, "the VM has no diskpark label"
	case s.VM.Created.After(q.At):
		return record.Void, "the VM was created after the request"
	}
	if op := overruling(s, q); op != nil {
		return record.Void, "the operation " + op.Type + " by " + op.User + " came after the request"
	}
	switch {
	case q.Want == resource.Stop && s.Is(resource.Stopped) && !s.Busy():
		return record.Done, ""
	case q.Want == resource.Start && s.Is(resource.Running) && !q.StopFirst && !s.AnyOffVM() && !s.Record.EarlyStart.Unhandled() && !s.Busy():
		return record.Done, ""
	case WhyDecline(s) != "" && (s.Is(resource.Running) || !s.Busy()):
		return record.Declined, WhyDecline(s)
	case s.Now.Before(RequestExpiry(s)) || workingOn(s, q):
		return "", ""
	case q.Begun:
		return record.GivenUp, "it could not be done within an hour"
	default:
		return record.GivenUp, "it arrived more than an hour late"
	}
}

// WhyDecline returns why diskpark will not do what was last requested, or "".
func WhyDecline(s *State) string {
	switch {
	case s.Is(resource.Suspended):
		return "the VM is suspended"
	case s.Record.Request.Want == resource.Start && !s.Record.Move.Unfinished() && WhyMoved(s) != "":
		return WhyMoved(s)
	case s.Record.Request.Want != resource.Stop || !s.VM.LocalSSD || !s.Is(resource.Running) || s.DiscardsLocalSSD():
		return ""
	case s.Record.Request.Schedule != "":
		return "a stop would erase the VM's Local SSD, and a schedule may do that only if the VM has the label diskpark-local-ssd=discard"
	}
	return "a stop would erase the VM's Local SSD"
}

// stepsToStart are what a start can have to wait for.
var stepsToStart = []record.Kind{record.Snapshotted, record.Restored, record.Attached}

// RequestExpiry gives a request to start the time to go on after a slow step, such as a large restore.
func RequestExpiry(s *State) time.Time {
	q := s.Record.Request
	end := q.At.Add(requestLife)
	for _, e := range s.Record.History {
		if q.Begun && q.Want == resource.Start && e.By == "diskpark" && slices.Contains(stepsToStart, e.Kind) {
			end = resource.Later(end, e.At.Add(nextStepTime))
		}
	}
	return end
}

// workingOn reports whether a call that the request waits for is under way.
func workingOn(s *State, q record.Request) bool {
	return len(s.Power.Running) > 0 || q.Begun && q.Want == resource.Start && s.AnyOwned(func(d *Disk) bool {
		return d.Runs(resource.Restore, resource.Attach) || d.IsBoot() && d.Runs(resource.TakeSnapshot)
	})
}

// overruling returns what someone else has done since the request, if that voids it.
func overruling(s *State, q record.Request) *resource.Operation {
	ops := s.Facts.Operations()
	if stop := ops.ByOthersSince(q.At, resource.Stops); stop != nil {
		return stop
	}
	// Another start replaces a request to start only if it works: not if it is
	// refused for want of the disks on their way, or lost to the stop of a restart.
	start := ops.ByOthersSince(q.At, resource.Starts)
	if start != nil && q.Want == resource.Start && (!start.Done || ops.UndoneByOwnStop(start)) {
		return nil
	}
	return start
}

// lastCause returns why the calls that a request waits for have been failing, if they have.
func lastCause(s *State, want resource.Verb) resource.Cause {
	for _, d := range s.Disks {
		if f := d.Failing(resource.Restore); f != nil && d.Owned() && want == resource.Start {
			return f.Cause
		}
	}
	if f := s.Power.Failing(want); f != nil {
		return f.Cause
	}
	return ""
}

func endRequest(s *State, outcome record.Outcome, reason string) {
	q := &s.Record.Request
	q.Outcome, q.Reason, q.StopFirst = outcome, reason, false
	if q.Closed = s.Now; s.VM != nil {
		// Whatever this worker's clock says, what the VM has done so far came before.
		q.Closed = resource.Later(s.Now, s.VM.LastStart, s.VM.LastStop)
	}
	if outcome == record.GivenUp {
		q.Cause = lastCause(s, q.Want)
	}
	s.Record.Failures = nil
	detail := string(q.Want) + " " + string(outcome)
	if reason != "" {
		detail += ": " + reason
	}
	s.Note(record.Event{At: q.At, Kind: record.RequestClosed, By: q.By, Seconds: max(0, s.Now.Sub(q.At).Seconds()), Detail: detail})
}
