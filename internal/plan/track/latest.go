package track

import (
	"cmp"
	"time"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// This file answers one question: does the disk's latest snapshot hold its last write (P1)?

const (
	// Operations are kept for an hour at least. Half of that allows for any clock.
	confirmationLife = 30 * time.Minute
	confirmEvery     = 10 * time.Minute
)

// UpToDate reports whether a READY, recorded snapshot holds the disk as it is now.
func (d *Disk) UpToDate() bool {
	return d.Unchanged() && d.ReadyLatest() != nil && d.ReadyLatest().SourceDiskID == d.ID
}

// ReadyLatest returns the latest snapshot if it is recorded, is not about to be deleted, and was seen READY in this pass.
func (d *Disk) ReadyLatest() *resource.Snapshot {
	if recorded := d.Snapshot(d.Latest.Snapshot); recorded != nil && recorded.ToDelete {
		return nil
	}
	return d.LiveLatest()
}

// LiveLatest is ReadyLatest, even if the snapshot is about to be deleted.
func (d *Disk) LiveLatest() *resource.Snapshot {
	recorded := d.Snapshot(d.Latest.Snapshot)
	if recorded == nil {
		return nil
	}
	live, _ := d.state.Facts.Snapshot(recorded.Name)
	if live == nil || live.ID != recorded.ID || live.Status != resource.Ready {
		return nil
	}
	return live
}

// Unchanged reports whether the disk is as it was when its latest snapshot was requested, in bytes and settings.
func (d *Disk) Unchanged() bool { return d.Unwritten() && d.SameSettings() }

// Unwritten is Unchanged, whatever has become of the disk's settings.
func (d *Disk) Unwritten() bool {
	attachment := d.Attachment()
	return d.Version() == d.Latest.Version && !ranSince(d.state, d.Latest) && (attachment == nil || *attachment == d.Latest.Attachment)
}

// SameSettings reports whether the disk has the settings that are recorded with its latest snapshot.
func (d *Disk) SameSettings() bool {
	return len(resource.Differences(d.Latest.Settings, d.Live.Settings)) == 0
}

// Version returns the disk's version as it is now.
func (d *Disk) Version() record.Version {
	vm := d.state.VM
	_, shared := d.Live.OtherUser(d.state.Record.VM)
	return record.Version{DiskID: d.ID, LastAttach: d.Live.LastAttach, LastStart: vm.LastStart, LastStop: vm.LastStop, Shared: shared}
}

// ranSince reports whether the VM may have run since the snapshot was requested.
// The timestamps alone can miss a run: a start is stamped late, and a preemption perhaps not at all.
func ranSince(s *State, latest record.Latest) bool {
	return !s.VM.LastStart.Equal(latest.Version.LastStart) || !s.VM.LastStop.Equal(latest.Version.LastStop) ||
		s.Facts.Operations().StartedSince(latest.LastOperation)
}

// RestoredButNotRun reports whether the disk is back from a park, or still is, and the VM has not run since.
func (d *Disk) RestoredButNotRun() bool {
	s, latest := d.state, d.Latest
	restored := latest.Snapshot != "" && (d.ID != latest.Version.DiskID || latest.WaitFrom.IsZero())
	return restored && s.VM.LastStart.Before(latest.Requested) && !s.Facts.Operations().StartedSince(cmp.Or(latest.LastOperation, latest.Requested))
}

// RunWouldShow reports whether a start since the latest snapshot would still be among
// the VM's operations. It would if an older one is, or if they were read lately.
func (d *Disk) RunWouldShow() bool {
	s := d.state
	return s.Facts.Operations().ReachBackTo(d.Latest.LastOperation) || s.Now.Sub(d.Latest.Confirmed) < confirmationLife
}

// confirmSlowSnapshots keeps a slow snapshot from outliving the evidence for it.
func confirmSlowSnapshots(s *State) {
	for _, d := range s.Disks {
		slow := d.Runs(resource.TakeSnapshot) && s.Now.Sub(d.Latest.Confirmed) > confirmEvery
		if slow && d.Owned() && !s.Facts.Preview() && s.Is(resource.Stopped) && d.RunWouldShow() && !ranSince(s, d.Latest) {
			d.Latest.Confirmed = s.Now
		}
	}
}
