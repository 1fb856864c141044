package track

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// A rehearsal restores an only copy to a scratch disk, compares its settings, and discards it. Whether there is
// a scratch disk to discard is judged from the disk alone, so it does not matter where a worker died.

const (
	// A failed rehearsal is repeated after firstRetry, and then at intervals that double up to lastRetry.
	firstRetry = time.Hour
	lastRetry  = 24 * time.Hour
)

// Scratch returns the disk's scratch disk, if it has one.
func (d *Disk) Scratch() *resource.Disk {
	if !d.Rehearsal.Open || d.Runs(resource.Rehearse, resource.Discard) {
		return nil
	}
	if live, _ := d.state.Facts.Disk(d.ScratchRef()); d.IsScratch(live) {
		return live
	}
	return nil
}

// Starting reports whether someone may be waiting for the VM's disks.
func (s *State) Starting() bool {
	return s.Record.Request.Wants(resource.Start) || s.Up() && s.AnyOffVM()
}

func trackRehearsals(s *State) {
	for _, d := range s.Disks {
		r := &d.Rehearsal
		if r.Result.Snapshot != d.Latest.Snapshot {
			r.Result = record.RehearsalResult{}
		}
		if !d.In(Parked | Orphaned) {
			// A real restore says more than any rehearsal.
			r.Ordered, r.Result.Failure = false, record.Failure{}
		}
		if !d.Runs(resource.Rehearse, resource.Discard) && mayHaveScratch(s, d) {
			trackScratch(s, d)
		}
	}
}

func mayHaveScratch(s *State, d *Disk) bool {
	r := d.Rehearsal
	if r.Open || d.rehearsalEnded() {
		return true
	}
	// A ledger that was put back may have forgotten one. A disk that is on its way to being parked can be checked afterwards.
	parking := d.In(Attached|Detached) && s.Is(resource.Stopped) && d.Latest.Parking && d.ID == d.Latest.Version.DiskID
	sought := s.Facts.Asked(evidence.Fact{Kind: evidence.LeftoversFact}) && (r.Scratch.Name != "" || len(d.Snapshots) > 0 && !parking)
	return (r.Ordered || sought) && !s.Starting()
}

func (d *Disk) rehearsalEnded() bool {
	return slices.ContainsFunc(d.ended, func(c Call) bool { return c.Verb == resource.Rehearse })
}

func trackScratch(s *State, d *Disk) {
	live, seen := s.Facts.Disk(d.ScratchRef())
	if !seen {
		return
	}
	r := &d.Rehearsal
	if !d.IsScratch(live) {
		closeScratch(s, d, live)
		if r.Ordered {
			judgeWithoutScratch(s, d, live)
		}
		return
	}
	r.Open, r.Scratch, r.SourceID = true, live.Ref, cmp.Or(live.SourceSnapshotID, r.SourceID)
	if live.Status == resource.Changing {
		return
	}
	// One that is left over from an earlier rehearsal shows nothing about today.
	if asked := d.rehearsalEnded() || d.Unsent(resource.Rehearse, d.Latest.Snapshot) != nil; asked && r.Ordered {
		judgeScratch(s, d, live)
	}
	d.DropIntents(func(i record.Intent) bool { return i.Verb == resource.Rehearse })
}

// closeScratch notes that the disk has no scratch disk. other is what has the name instead, if anything.
func closeScratch(s *State, d *Disk, other *resource.Disk) {
	if d.Rehearsal.Open && other != nil {
		s.Note(record.Event{Kind: record.Failed, Disk: d.Ref.Name, Detail: "disk " + other.Ref.Name + " was used or created by someone else, so diskpark does not delete it"})
	}
	d.Rehearsal.Open, d.DeleteByName = false, d.DeleteByName && !d.Rehearsal.Open
	d.DropIntents(func(i record.Intent) bool { return i.Verb == resource.Discard })
	d.ClearFailure(resource.Discard)
	if d.Succeeded(resource.Discard) == nil {
		return
	}
	for _, o := range s.Disks {
		// The scratch disk may have held the quota that a restore lacked.
		o.DropFailures(func(f record.Failure) bool { return f.Verb == resource.Restore && f.Cause == resource.OutOfQuota })
	}
}

func judgeScratch(s *State, d *Disk, live *resource.Disk) {
	want := withDefaultPerformance(d.ScratchSettings(), live)
	switch differences := resource.Differences(want, live.Settings); {
	case live.Status != resource.Ready:
		failRehearsal(s, d, resource.Refused, "the temporary disk did not become READY")
	case len(differences) > 0:
		failRehearsal(s, d, resource.Refused, "the restored disk had different settings: "+strings.Join(differences, "; "))
		d.Rehearsal.Result.Failure.RetryAt = time.Time{} // Waiting does not mend that.
	case d.MadeFromLatest(live):
		endRehearsal(s, d)
		d.Rehearsal.Result.Verified, d.Rehearsal.Result.Failure = s.Now, record.Failure{}
		e := d.event(record.Verified, resource.Rehearse)
		e.By = "diskpark"
		s.Note(e)
	}
}

func judgeWithoutScratch(s *State, d *Disk, other *resource.Disk) {
	failure := d.Obstacle(resource.Rehearse)
	switch {
	case other != nil:
		failRehearsal(s, d, resource.Exists, "the name for the temporary disk is taken by disk "+other.Ref.Name+", which diskpark may not delete")
	case d.Succeeded(resource.Rehearse) != nil:
		failRehearsal(s, d, resource.NotFound, "someone deleted the temporary disk before it could be checked")
	case failure != nil && (!failure.Cause.Passing() || failure.Count >= record.MaxRehearsalsPerHour):
		endRehearsal(s, d)
		setFailure(s, d, failure.Fault) // It is in the history already.
	case !d.Owned() && d.ReadyLatest() == nil && d.Sought.IsZero():
		failRehearsal(s, d, resource.NotFound, "the snapshot is gone")
	}
}

func endRehearsal(s *State, d *Disk) {
	r := &d.Rehearsal
	r.Ordered, r.Result.Snapshot, r.Result.At = false, d.Latest.Snapshot, resource.Later(s.Now, r.Result.At.Add(time.Millisecond))
	d.ClearFailure(resource.Rehearse)
}

func failRehearsal(s *State, d *Disk, cause resource.Cause, message string) {
	endRehearsal(s, d)
	setFailure(s, d, resource.Fault{Cause: cause, Message: message})
	s.Note(record.Event{Kind: record.Failed, Disk: d.Ref.Name, By: "diskpark", Detail: string(resource.Rehearse) + ": " + message})
}

func setFailure(s *State, d *Disk, fault resource.Fault) {
	f := &d.Rehearsal.Result.Failure
	if f.Count++; f.Count == 1 {
		f.Verb, f.Since = resource.Rehearse, s.Now
	}
	f.Fault, f.RetryAt = fault, s.Now.Add(min(firstRetry<<min(f.Count-1, 12), lastRetry))
}
