package track

import (
	"cmp"
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// ByHandTime is how long diskpark leaves a disk to whoever has restored it by hand.
const ByHandTime = time.Hour

// restoredOnVM returns a disk made from the latest snapshot that is attached to the VM, under the parked disk's name or in its place, or nil.
func restoredOnVM(s *State, d *Disk) *resource.Disk {
	ref := d.Ref
	if rival := d.Rival(); d.Attachment() == nil && rival != nil && rival.Disk.Project == ref.Project {
		ref = rival.Disk
	} else if d.Attachment() == nil {
		return nil
	}
	if live, _ := s.Facts.Disk(ref); d.MadeFromLatest(live) {
		return live
	}
	return nil
}

// restoredByDiskpark reports whether one of diskpark's calls may have made the disk. One whose failure an earlier
// pass has seen has not, and that is just when someone makes the disk by hand. Nor has one that found the name taken.
func restoredByDiskpark(d *Disk) bool {
	mayHaveWorked := func(c Call) bool {
		return c.Verb == resource.Restore && (c.Op.Fault == nil || c.Op.Fault.Cause != resource.Exists)
	}
	// A call that has no operation was never carried out, unless its operation may have expired.
	mayBeUnlisted := d.state.Facts.Preview() || d.Live == nil || d.state.Now.Sub(d.Live.Created) > confirmationLife
	return d.Intends(resource.Restore) && mayBeUnlisted || slices.ContainsFunc(d.ended, mayHaveWorked)
}

// HasFailedRestore reports whether the disk that has the name was to be made from the latest snapshot, and holds nothing.
func (d *Disk) HasFailedRestore() bool {
	return d.MadeFromLatest(d.Live) && d.Live.Status == resource.Failed
}

// NameTaken reports whether another disk has the name of an absent one. A copy that someone has made for another VM is theirs (P5).
func (d *Disk) NameTaken() bool {
	if d.Live == nil || !d.MadeFromLatest(d.Live) {
		return d.Live != nil
	}
	return d.Owned() && d.Attachment() == nil && !restoredByDiskpark(d) && (len(d.Live.Users) > 0 || !d.Live.LastAttach.IsZero())
}

// recordRestored takes a disk made from the latest snapshot for the parked one.
func recordRestored(s *State, d *Disk) {
	live, byHand := d.Live, !restoredByDiskpark(d)
	if byHand && d.MadeFromLatest(live) && live.Status == resource.Ready {
		d.DropIntent(resource.Restore, d.Latest.Snapshot) // It must not pass for this disk's maker later.
	}
	// A copy under another name must wait for a paused worker's restore, whose disk nobody would know of otherwise.
	unsent := d.Unsent(resource.Restore, d.Latest.Snapshot)
	nameUnused := live == nil && (unsent == nil || s.Now.Sub(unsent.At) > LongestPause)
	if onVM := restoredOnVM(s, d); onVM != nil && (onVM.Ref == d.Ref || nameUnused || d.NameTaken()) {
		live, byHand = onVM, byHand || onVM.Ref != d.Ref
	} else if live == nil || d.NameTaken() {
		return
	} else if wanted := s.Record.Request.Wants(resource.Start) || s.Up() || !s.Policy.Enrolled() || !s.Record.Keep.At.IsZero() || !s.Record.AheadOf.IsZero(); byHand && !wanted && s.Now.Sub(live.Created) < ByHandTime {
		return // Its maker may be about to attach it, here or elsewhere.
	} else if byHand && (d.OffVM.Written || lacksSnapshots(s)) {
		return // What it was made from may not hold the last write (P2).
	}
	if live.Status != resource.Ready {
		return
	}
	if byHand && s.Record.Keep.At.IsZero() && s.Now.Sub(live.Created) < ByHandTime {
		s.Record.Keep = record.Keep{At: live.Created, Until: live.Created.Add(ByHandTime)}
	}
	if copied := s.Find(func(o *Disk) bool { return o != d && o.Owned() && o.ID == live.ID }); copied != nil {
		yieldTo(copied, d, live)
		return
	}
	if d.OffVM.Written && Outdated(d).Reason != s.Record.Status.Reason {
		s.Alerts = append(s.Alerts, Outdated(d)) // The copy lacks the same writes, and no status has said so.
	}
	d.Ref, d.ID, d.Live = live.Ref, live.ID, live
	d.OffVM, d.DeleteByName = record.OffVM{Since: d.OffVM.Since, ByHand: byHand}, false
	d.ClearFailure(resource.Restore)
	d.Latest.Archive = d.Latest.Archive || s.Policy.Archive
	want := &d.Latest.Settings
	*want = withDefaultPerformance(*want, live)
	d.AddDrift(resource.Differences(*want, live.Settings))
	want.Type = live.Settings.Type // From here on, another type is an operator's order.
	if byHand && d.Drift != "" {
		d.Spare(d.Latest.Snapshot) // It is the last record of the settings that were lost (P3).
	}
	e := d.event(record.Restored, resource.Restore)
	if e.Detail = d.Drift; e.Seconds > 0 {
		s.Record.LastRestore = s.Record.LastRestore.With(d.OffVM.Since, e)
	}
	s.Note(e)
}

// giveBack undoes recordRestored for a disk that its maker has first attached to another VM. It was their copy all along (P5).
func giveBack(s *State, d *Disk) {
	d.ID, d.Drift = d.Latest.Version.DiskID, ""
	d.OffVM = record.OffVM{Since: d.OffVM.Since, Parked: s.Now, LastRun: LastRun(s)}
	d.ClearFailure(resource.Attach)
}

// yieldTo ends the entry of a parked disk whose copy took its place before it was deleted, and so has an entry already.
func yieldTo(copied, parked *Disk, live *resource.Disk) {
	drift := resource.Differences(withDefaultPerformance(parked.Latest.Settings, live), live.Settings)
	if copied.AddDrift(drift); len(drift) > 0 {
		parked.Spare(parked.Latest.Snapshot)
	}
	for _, snapshot := range parked.Snapshots {
		copied.Add(snapshot)
	}
	parked.Snapshots = nil
	parked.GiveUp()
}

// withDefaultPerformance fills in what a disk that is restored as another type gets by default, which is no difference.
func withDefaultPerformance(want resource.Settings, live *resource.Disk) resource.Settings {
	want.IOPS, want.Throughput = cmp.Or(want.IOPS, live.Settings.IOPS), cmp.Or(want.Throughput, live.Settings.Throughput)
	return want
}
