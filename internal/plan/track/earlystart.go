package track

import (
	"time"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// restartWindow is how long a VM may have run and still be restarted for its disks.
const restartWindow = 10 * time.Minute

// noticeEarlyStart sees that the VM has been started ahead of one of its disks.
func noticeEarlyStart(s *State) {
	early := &s.Record.EarlyStart
	// A start that has failed, or been stopped since, is owed no restart.
	if !s.AnyOffVM() && early.Handled || !s.Up() && (!early.Handled || !s.Record.Request.Open()) {
		*early = record.EarlyStart{}
	}
	if !s.Up() || !s.AnyOffVM() {
		return
	}
	at, began, pending := s.VM.LastStart, s.VM.LastStart, false
	// A start that neither the VM's timestamps nor its operations show came after those were read, and so after any attach that has ended.
	unlisted := !at.After(s.VM.LastStop)
	if first, last := s.Facts.Operations().LastStarts(); last != nil {
		if s.Facts.Operations().AttachAheadOf(first) {
			return // Its owner may be attaching the missing disk.
		}
		at, began, pending = last.Accepted, resource.Later(first.Accepted, first.Began), first.Began.IsZero() && s.Is(resource.Stopped)
		unlisted = unlisted && last.Done && last.Began.Before(s.VM.LastStop)
	} else if early.At.After(s.VM.LastStop) {
		return // This run has been noticed by its operation, which is older than its timestamp.
	}
	missing := s.AnyOwned(func(d *Disk) bool {
		if attach := d.Succeeded(resource.Attach); attach != nil {
			return !pending && !unlisted && attach.Op.Ended.After(began)
		}
		if d.IsParked() && (d.Attachment() != nil || d.Rival() != nil) {
			return restoredOnVM(s, d) == nil // Its owner may have restored it by hand.
		}
		return d.IsOffVM() && !d.Runs(resource.Attach) && !d.IsBeingReplaced() && d.Attachment() == nil
	})
	if missing && at.After(early.At) {
		*early = record.EarlyStart{At: at}
	}
}

// restartAfterEarlyStart asks for one restart, so that the guest boots with all its disks.
func restartAfterEarlyStart(s *State) {
	early, q := &s.Record.EarlyStart, &s.Record.Request
	if !early.Unhandled() || !s.Is(resource.Running) || WhyMoved(s) != "" || s.Facts.Operations().Unfinished() != nil {
		return
	}
	early.Handled = true
	e := record.Event{At: early.At, Kind: record.BootedWithoutDisks, Detail: "diskpark restarts it with its disks"}
	switch why := WhyNotRestart(s); {
	case why != "":
		e.Detail = "diskpark does not restart it, because " + why
	case q.Open():
		q.StopFirst = true
	default:
		*q = record.Request{Want: resource.Start, At: resource.Later(early.At, q.At), By: "diskpark", StopFirst: true, Begun: true}
	}
	s.Record.RetryNow()
	s.Note(e)
}

// WhyNotRestart returns why a VM that booted without its disks is left running, or "".
func WhyNotRestart(s *State) string {
	runningSince := s.VM.LastStart
	if !runningSince.After(s.VM.LastStop) {
		runningSince = s.Record.EarlyStart.At // The start has yet to be stamped on the VM.
	}
	switch {
	case !s.Policy.Enrolled():
		return "it has no diskpark label"
	case s.Policy.NoRestart:
		return "the label diskpark-restart forbids that"
	case s.VM.LocalSSD:
		return "a stop would erase its Local SSD"
	case s.VM.LastSuspend.After(s.VM.LastStop):
		return "it was resumed from suspension, and a stop would lose what is in its memory"
	case s.Record.Request.Wants(resource.Stop):
		return "a stop has been requested"
	case s.Now.Sub(runningSince) > restartWindow:
		return "it has run for more than ten minutes"
	}
	return ""
}
