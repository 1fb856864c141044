package track

import (
	"cmp"
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// If someone deletes the only copy of a disk, diskpark takes it out of the recycle bin (P4).

// restsOnLatest reports whether the disk's latest snapshot is all that there is of it.
func restsOnLatest(d *Disk) bool { return d.In(Absent) || !d.Sought.IsZero() }

// isRemade reports whether a disk has, or is getting, the data of the latest snapshot.
func isRemade(d *Disk) bool { return d.MadeFromLatest(d.Live) && !d.HasFailedRestore() }

// DeletedLatest returns the recorded snapshot that a disk rests on if nothing has its name any more, or nil.
func DeletedLatest(d *Disk) *record.Snapshot {
	recorded := d.Snapshot(d.Latest.Snapshot)
	if !restsOnLatest(d) || !d.Seen || recorded == nil || recorded.ToDelete || isRemade(d) {
		return nil
	}
	if live, seen := d.state.Facts.Snapshot(recorded.Name); live != nil || !seen {
		return nil
	}
	return recorded
}

// SoughtUntil returns when a list of the recycle bin must show a disk's only copy, if it went there.
func SoughtUntil(d *Disk) time.Time { return d.Sought.Add(resource.ListLag) }

// noticeLostOrphan takes a snapshot that has just been found deleted. If it was the only
// copy of an orphan, it is sought in the recycle bin, and reported unless it is there.
func noticeLostOrphan(s *State, d *Disk, gone record.Snapshot) {
	latest := gone.Name == d.Latest.Snapshot
	newer := func(o record.Snapshot) bool { return !o.Missing && !o.ToDelete && o.Requested.After(gone.Requested) }
	if d.Owned() || gone.ToDelete || !latest && slices.ContainsFunc(d.Snapshots, newer) || !d.See() || d.Exists() || isRemade(d) {
		return
	}
	if _, moved := MovedTo(d); moved {
		return
	}
	if latest {
		d.Sought = s.Now
	}
	if !latest || s.Facts.Bin(gone.Name).Entry(gone.ID) == "" {
		s.Alerts = append(s.Alerts, orphanLost(d, gone.Name))
	}
}

func orphanLost(d *Disk, snapshot string) advice.Problem {
	return snapshotDeleted(d, snapshot, "the only copy of disk "+d.Ref.Name+", which belongs to no VM any more")
}

// snapshotDeleted is the problem of a snapshot that someone has deleted, and that was what the words say.
func snapshotDeleted(d *Disk, snapshot, was string) advice.Problem {
	step := d.Advise(advice.RecoverSnapshot)
	step.Snapshot = snapshot
	return advice.Problem{Code: advice.SnapshotGone, Reason: "someone deleted snapshot " + snapshot + ", " + was, Next: step}
}

// noticeLostLastWrite reports the deletion of the snapshot that an operator has gone back from. They may not know of it.
func noticeLostLastWrite(s *State, d *Disk, gone record.Snapshot) {
	if (d.Owned() || d.Exists()) && !gone.ToDelete && gone.Name != d.Latest.Snapshot && gone.Requested.Equal(d.Latest.Requested) {
		s.Alerts = append(s.Alerts, snapshotDeleted(d, gone.Name, "which had the newest data of disk "+d.Ref.Name+" until an operator chose snapshot "+d.Latest.Snapshot))
	}
}

// checkRecoverable ends the search for a snapshot that is back, or that the recycle bin does not hold.
func checkRecoverable(s *State) {
	for _, d := range s.Disks {
		if !d.Seen || d.Runs(resource.Recover) {
			continue
		}
		deleted, failure := DeletedLatest(d), d.Obstacle(resource.Recover)
		if deleted == nil {
			d.Sought = time.Time{}
		}
		if deleted != nil && (failure != nil && s.Now.Before(failure.RetryAt) || s.Facts.Bin(deleted.Name).Entry(deleted.ID) != "") {
			continue
		}
		if !s.Facts.Preview() {
			d.ClearFailure(resource.Recover)
		}
		if !d.Sought.IsZero() && !s.Now.Before(SoughtUntil(d)) {
			d.Sought = time.Time{}
			checkSnapshot(s, d, *deleted)
		}
	}
}

// checkBinOpen records why the recycle bin cannot be listed. That has no back-off, whose every try would be
// a write (P8). Instead the sweep has a worker look each hour, which writes only if the answer has changed.
func checkBinOpen(s *State) {
	for _, d := range s.Disks {
		var needed []string
		for _, b := range d.Binned {
			needed = append(needed, b.Name)
		}
		if deleted := DeletedLatest(d); deleted != nil {
			needed = append(needed, deleted.Name)
		}
		if len(needed) == 0 && (d.Seen || !restsOnLatest(d)) {
			d.BinClosed = ""
		}
		for _, name := range needed {
			if s.Facts.Preview() || !s.Facts.Asked(evidence.Fact{Kind: evidence.BinFact, Snapshot: name}) {
				continue
			}
			// The same trouble in other words is not worth a write.
			if closed := s.Facts.Bin(name).Closed; closed == "" || d.BinClosed == "" {
				d.BinClosed = closed
			}
		}
	}
}

func settleRecover(s *State, d *Disk, end Call) {
	// A call can work without its operation saying so.
	back := func() bool { live, _ := s.Facts.Snapshot(end.Subject); return live != nil }
	if recorded := d.Snapshot(end.Subject); recorded != nil && (end.Op.Succeeded() || back()) {
		recorded.Recovered = s.Now
		s.Note(d.event(record.SnapshotRecovered, resource.Recover))
		s.Alerts = append(s.Alerts, Recovered(d))
		d.ClearFailure(resource.Restore) // The deletion may have broken one.
	}
	recordResult(s, &d.Calls, end)
}

// Recovering is reported before the call is sent, so that the deletion is known whatever becomes of the worker or the record.
func (d *Disk) Recovering() advice.Problem {
	reason := "someone deleted snapshot " + d.Latest.Snapshot + ", the only copy of disk " + d.Ref.Name + ", and diskpark is recovering it from the recycle bin"
	return advice.Problem{Code: advice.SnapshotRecovered, Reason: reason, Next: d.Advise(advice.ProtectSnapshots)}
}

// Recovered is the problem of a disk whose only copy diskpark has had to recover. Its time makes each recovery an alert of its own.
func Recovered(d *Disk) advice.Problem {
	reason := "someone deleted snapshot " + d.Latest.Snapshot + ", the only copy of disk " + d.Ref.Name + ", and diskpark recovered it from the recycle bin"
	if latest := d.Snapshot(d.Latest.Snapshot); latest != nil {
		reason += " at " + resource.When(latest.Recovered)
	}
	if !d.Owned() {
		reason += "; the disk no longer belongs to a VM, so if you want to delete its snapshot permanently, use diskpark delete-snapshots"
	}
	return advice.Problem{Code: advice.SnapshotRecovered, Reason: reason, Next: d.Advise(advice.ProtectSnapshots)}
}

// isRecovered reports whether a snapshot is a recorded one that has been through the recycle bin, whoever recovered it.
func isRecovered(d *Disk, recorded record.Snapshot, live *resource.Snapshot) bool {
	m, err := record.ReadManifest(live)
	return err == nil && m.Requested.Equal(recorded.Requested) && live.SourceDiskID == cmp.Or(recorded.SourceDiskID, d.Latest.Version.DiskID)
}
