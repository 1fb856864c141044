package track

import (
	"slices"
	"strings"
	"time"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// clockMargin allows for a worker's clock that is ahead of Google's.
const clockMargin = time.Minute

// takeUpRefusedStarts makes a request of a start that Compute Engine refused because of diskpark.
// A start that was refused at once is known only from the log. One that was accepted and then
// failed has an operation, which says who sent it and when, so a stop that followed it still wins.
func takeUpRefusedStarts(s *State) {
	heard := s.Record.Refused
	if s.Record.Refused = (record.RefusedStart{}); !s.Policy.Enrolled() {
		return
	}
	if !heard.At.IsZero() {
		s.Facts.Operations()
		if !heard.Accepted {
			takeUp(s, heard.At, heard.By)
		}
	}
	for _, op := range s.Facts.OperationsIfAsked() {
		// Each is weighed once, before it enters the history and causes a snapshot of its own.
		news := op.Accepted.After(s.Record.HistoryUntil) && s.Now.Sub(op.Accepted) < requestLife
		if news && strings.HasPrefix(op.Type, "start") && !op.Own() && op.Fault != nil && mayConcernDisks(op.Fault.Cause) {
			takeUp(s, op.Accepted, op.User)
		}
	}
}

func mayConcernDisks(cause resource.Cause) bool {
	return !slices.Contains([]resource.Cause{resource.NoCapacity, resource.OutOfQuota, resource.RateLimited, resource.Denied}, cause)
}

// takeUp goes by what diskpark was doing at the time, since Google does not document these refusals.
// The disk counts even if its owner has taken it off the VM since.
func takeUp(s *State, at time.Time, by string) {
	d := s.Find(func(d *Disk) bool {
		return d.VMID == s.Record.VMID && (wasOffVM(s, d, at) || wasBeingSnapshotted(s, d, at))
	})
	if d != nil && s.Record.Accept(record.Request{Want: resource.Start, At: at, By: by}) {
		s.Note(record.Event{At: at, Kind: record.StartRefused, By: by, Detail: "diskpark starts the VM as soon as its disks are ready"})
	}
}

// wasOffVM reports whether diskpark was detaching the disk at that time, or had yet to attach it again.
func wasOffVM(s *State, d *Disk, at time.Time) bool {
	detached := false
	for _, e := range s.Record.History {
		switch {
		case e.Disk != d.Ref.Name:
		case e.Kind == record.Detached:
			detached = begunBy(beginningOf(e), at)
		case e.Kind == record.Attached && detached && !e.At.Before(at):
			return true
		case e.Kind == record.Attached:
			detached = false
		}
	}
	return d.IsOffVM() && (detached || begunBy(d.OffVM.Since, at)) || sentBy(s, d, resource.Detach, at)
}

func wasBeingSnapshotted(s *State, d *Disk, at time.Time) bool {
	return sentBy(s, d, resource.TakeSnapshot, at) || slices.ContainsFunc(s.Record.History, func(e record.Event) bool {
		began := beginningOf(e) // The snapshot may have been deleted since.
		if snapshot := d.Snapshot(e.Snapshot); snapshot != nil {
			began = snapshot.Requested
		}
		return e.Kind == record.Snapshotted && e.Disk == d.Ref.Name && begunBy(began, at) && !e.At.Before(at)
	})
}

func beginningOf(e record.Event) time.Time {
	return e.At.Add(-time.Duration(e.Seconds * float64(time.Second)))
}

// sentBy goes by the call's operation, since one that had none by then cannot have been in a start's way.
func sentBy(s *State, d *Disk, verb resource.Verb, at time.Time) bool {
	return slices.ContainsFunc(d.Intents, func(i record.Intent) bool {
		op := s.Facts.Outcome(i.RequestID).Operation
		return i.Verb == verb && op != nil && op.Accepted.Before(at.Add(time.Second)) // A log entry can bear the time at which its call arrived.
	})
}

func begunBy(began, at time.Time) bool { return began.Before(at.Add(clockMargin)) }
