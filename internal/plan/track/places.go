package track

import (
	"slices"

	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// trackDisks works out where each disk is, and takes on new ones.
func trackDisks(s *State) {
	// Nothing is done to an attached disk while the VM starts or stops, so it can go unread.
	powerChanging := s.Record.Request.Open() || s.Is(resource.Starting, resource.Stopping)
	for _, d := range s.Disks {
		if d.VMID != s.Record.VMID && !d.IsOffVM() && d.Succeeded(resource.Detach) != nil {
			d.OffVM.Since = s.Now // The VM was deleted before any worker had seen the detach end.
		}
		wanted := d.Recover || d.IsOffVM() || !d.Sought.IsZero() || d.Intends(resource.Delete) || d.Succeeded(resource.Delete) != nil || d.Obstacle(resource.Delete) != nil
		if d.Owned() {
			wanted = !powerChanging || d.IsOffVM() || d.IsBeingReplaced() || d.Attachment() == nil || d.Unsent(resource.Detach, d.Latest.Snapshot) != nil
		}
		if wanted && !d.Seen && !d.Moving() && d.See() {
			wasOff := d.IsOffVM() || d.Recover
			if trackDisk(s, d); !wasOff && !d.Owned() && !d.Exists() {
				noticeLateDelete(s, d)
			}
		}
	}
	if s.VM == nil || powerChanging {
		return
	}
	for _, attached := range s.VM.Disks {
		if s.Untracked(attached) {
			takeOn(s, attached.Disk)
		}
	}
	if s.AnyOffVM() {
		return
	}
	for _, d := range s.Disks {
		if d.Owned() && !d.Moving() {
			d.Order = slices.IndexFunc(s.VM.Disks, func(a resource.AttachedDisk) bool { return a.Disk == d.Ref })
		}
	}
}

// Untracked reports whether the VM's label gives diskpark the disk (P5), and the record does not have it yet.
func (s *State) Untracked(a resource.AttachedDisk) bool {
	return s.Policy.Enrolled() && a.Disk.Project == s.Record.VM.Project && (!a.Boot || s.Policy.Mode != policy.Park) &&
		!s.AnyOwned(func(d *Disk) bool { return d.Ref == a.Disk })
}

func takeOn(s *State, ref resource.DiskRef) {
	if s.Is(resource.Stopped) {
		s.Facts.Operations() // Its snapshot will need them, so they are read in the same round.
	}
	if live, _ := s.Facts.Disk(ref); live != nil {
		s.Own(live, len(s.VM.Disks)+len(s.Disks))
	}
}

// Own makes a disk the VM's, under the entry that it had before if there is one.
func (s *State) Own(live *resource.Disk, order int) *Disk {
	d := s.Find(func(d *Disk) bool { return d.ID == live.ID && d.VMID == s.VM.ID })
	if d == nil {
		d = s.Add(&record.Disk{Ref: live.Ref, ID: live.ID, VMID: s.VM.ID, Origin: live.ID, FromSnapshot: live.SourceSnapshotID != "", Order: order})
	}
	d.Removed = false
	d.See()
	return d
}

func trackDisk(s *State, d *Disk) {
	switch {
	case !d.Owned():
		trackOrphan(s, d)
	case d.IsOffVM():
		trackOffVM(s, d)
	case d.Attachment() != nil && d.Exists():
		if !s.VM.LastStart.Equal(d.Latest.Version.LastStart) {
			// Each stop gets a fresh try at parking, since the cause may have been mended
			// while the VM ran. A run does not lift Compute Engine's limit on snapshots.
			d.DropFailures(func(f record.Failure) bool {
				return !f.Verb.RemovesSnapshot() && !f.Verb.OnScratch() && f.Cause != resource.TooFrequent
			})
		}
	case d.Attachment() == nil && detachedByDiskpark(s, d):
		recordDetached(s, d)
		trackOffVM(s, d)
	default:
		recordRemoved(s, d)
	}
}

// recordRemoved gives up a disk that its owner took off the VM.
func recordRemoved(s *State, d *Disk) {
	s.Facts.Listed() // A ledger put back from a backup sees a parked disk this way, too.
	if d.GiveUp(); d.WorthKeeping() {
		s.Note(record.Event{Kind: record.DiskRemoved, Disk: d.Ref.Name})
	}
}

func trackOrphan(s *State, d *Disk) {
	switch {
	case d.Recover && d.MadeFromLatest(d.Live) && d.Live.Status == resource.Ready:
		d.Recover, d.OffVM = false, record.OffVM{}
		s.Note(d.event(record.Restored, resource.Restore))
	case !d.Exists() || len(d.Live.Users) > 0 || d.IsOffVM() && attachedElsewhere(d):
		// Only a disk that diskpark detached, and that nobody has claimed since, is left over.
		detached := d.IsOffVM() && !d.IsParked()
		lent := detached && !d.Exists() && lentBeforeDelete(s, d)
		claimed := lent || detached && d.Succeeded(resource.Delete) == nil
		if lent || claimed && !d.Exists() && d.OffVM.Written {
			s.Alerts = append(s.Alerts, Outdated(d)) // An orphan has no status to show this in.
		}
		if latest := d.Snapshot(d.Latest.Snapshot); detached && !d.Exists() && latest != nil {
			// It has become the only copy, so its absence is news even if it was missed before.
			latest.Missing = false
			s.Facts.Snapshot(latest.Name)
		}
		d.OffVM = record.OffVM{Written: d.OffVM.Written || claimed}
	}
}
