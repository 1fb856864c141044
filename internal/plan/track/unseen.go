package track

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// This file looks for writes that a parked disk's snapshot may lack. Where one
// cannot be ruled out, the disk does not come back until an operator chooses (P2).

const (
	// shortestLoan is less than it takes to attach a disk to a VM and to detach it again.
	shortestLoan = 5 * time.Second
	// readBefore is the most that a read can precede the time that its worker records, by the platform's clock.
	readBefore = time.Minute
	// longestAttach is how long before the last look an attach may have been accepted, and not have shown yet.
	longestAttach = 5 * time.Minute
)

// lentBeforeDelete reports whether a disk that has just been found gone may
// have been on another VM between diskpark's last look and its deletion.
func lentBeforeDelete(s *State, d *Disk) bool {
	gone := s.Now.Add(readBefore)
	last, known := lastLook(d)
	if end := d.Succeeded(resource.Delete); end != nil {
		gone = resource.Later(end.Op.Accepted, end.Op.Began)
	}
	looked := resource.Later(last.After, last.At.Add(-readBefore))
	return known && gone.Sub(looked) > shortestLoan &&
		s.Facts.ZoneOperations(d.Ref, looked.Add(-longestAttach)).MayHaveLent(d.ID, looked, gone)
}

// lentSinceRestore is the same for a disk that was restored, and is gone again before any worker has seen it.
func lentSinceRestore(s *State, d *Disk) bool {
	end := d.Succeeded(resource.Restore)
	return end != nil && !d.MadeFromLatest(d.Live) &&
		s.Facts.ZoneOperations(d.Ref, end.Op.Accepted).MayHaveLent(end.Op.TargetID, end.Op.Accepted, s.Now.Add(readBefore))
}

// lastLook returns when a worker last recorded that the disk was as it should be. A ledger that has forgotten the park does not say.
// It is never this pass's own time, which would make each round of reads ask for another list.
func lastLook(d *Disk) (look record.Intent, known bool) {
	if end := d.Succeeded(resource.Delete); end != nil {
		return end.Intent, true
	}
	calls := slices.Clone(d.Intents)
	for _, end := range d.ended {
		calls = append(calls, end.Intent)
	}
	calls = slices.DeleteFunc(calls, func(i record.Intent) bool { return i.Subject != d.Latest.Snapshot })
	if i := slices.IndexFunc(calls, func(i record.Intent) bool { return i.Verb == resource.Delete }); i >= 0 {
		return calls[i], true
	}
	if !d.OffVM.Since.Equal(d.state.Now) {
		return record.Intent{At: d.OffVM.Since}, true
	}
	if i := slices.IndexFunc(calls, func(i record.Intent) bool { return i.Verb == resource.Detach }); i >= 0 {
		return calls[i], true
	}
	return record.Intent{}, false
}

// noticeLateDelete takes a disk that its owner had in hand, and that is gone. A paused
// worker's delete may have reached it, after it was put back and then taken off the VM again.
func noticeLateDelete(s *State, d *Disk) {
	d.DropIntents(func(i record.Intent) bool { return i.Verb == resource.Delete })
	if end := d.Succeeded(resource.Delete); end != nil && end.DiskID == d.ID {
		d.OffVM.Written = true
		s.Note(record.Event{Kind: record.Failed, Disk: d.Ref.Name, By: "diskpark", Detail: "a delayed request from a stalled worker deleted the disk after diskpark had given it back to the VM"})
		s.Alerts = append(s.Alerts, Outdated(d))
	}
}

// LastDetachEnded returns the end of the last detach that this pass has found finished, or zero.
// Every fact was read after it, and unlike the worker's own time it is by the platform's clock.
func (s *State) LastDetachEnded() (end time.Time) {
	for _, d := range s.Disks {
		if detach := d.Succeeded(resource.Detach); detach != nil {
			end = resource.Later(end, detach.Op.Ended)
		}
	}
	return end
}

// noticeRunWhileParked tells a run without the disk from one that a ledger, put back from a backup, has forgotten.
func noticeRunWhileParked(s *State, d *Disk) {
	known := cmp.Or(d.OffVM.LastRun, resource.Later(d.Latest.Version.LastStart, d.Latest.Version.LastStop))
	if d.OffVM.Written || !LastRun(s).After(known) {
		return
	}
	d.OffVM.Written = forgottenAttach(s, d)
	if d.OffVM.LastRun = LastRun(s); d.OffVM.Written || known.IsZero() || !s.VM.LastStop.After(known) {
		return // A disk is parked only after a stop.
	}
	forgotten := forgottenDetach(s, d)
	parkWouldShow := s.Facts.Operations().ReachBackTo(known) || s.Now.Sub(s.VM.LastStop) < confirmationLife
	d.OffVM.Written = !parkWouldShow || forgotten != nil && forgotten.Accepted.After(d.OffVM.Parked)
}

// takenAfterForgottenRestore reports whether the VM's operations show an attach that the ledger has forgotten, and a detach by someone else.
// The disk may then have been written to anywhere. If another VM has only just parked it, no list shows that yet. Every restore reads these operations.
func takenAfterForgottenRestore(s *State, d *Disk) bool {
	taken := s.Facts.OperationsIfAsked().ByOthersSince(d.Latest.Requested, resource.Detaches) != nil
	return taken && !d.OffVM.Chosen && forgottenAttach(s, d) && !CarriedOn(d) // A name that is known to be shared has its own problem.
}

// forgottenAttach reports whether diskpark has made more attaches since the disk's snapshot than the record accounts for.
func forgottenAttach(s *State, d *Disk) bool {
	unexplained := len(s.Facts.Operations().OwnAttachesSince(d.Latest.Requested))
	for _, e := range s.Record.History {
		if e.Kind == record.Attached && e.At.After(d.Latest.Requested) {
			unexplained--
		}
	}
	for _, o := range s.Disks {
		if o.IsOffVM() && (o.Attachment() != nil || o.Intends(resource.Attach) || o.Succeeded(resource.Attach) != nil) {
			unexplained--
		}
	}
	return unexplained > 0
}

// LastRun returns the later of the VM's last start and last stop.
func LastRun(s *State) time.Time {
	if s.VM == nil {
		return time.Time{}
	}
	return resource.Later(s.VM.LastStart, s.VM.LastStop)
}

// Outdated is the problem of a disk whose latest snapshot may lack a write.
func Outdated(d *Disk) advice.Problem {
	reason := fmt.Sprintf("disk %s was deleted, and may have been changed after its latest snapshot, %s", d.Ref.Name, d.Latest.Snapshot)
	if d.Owned() && d.state.VM.LastStart.After(d.Latest.Requested) {
		reason += ", because the VM has run since then"
	}
	return advice.Problem{Code: advice.SnapshotOutdated, Reason: reason, Next: d.Advise(advice.ChooseSnapshot)}
}
