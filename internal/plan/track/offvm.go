package track

import (
	"strings"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// trackOffVM follows a disk from diskpark's detach until it is attached again.
func trackOffVM(s *State, d *Disk) {
	attach := d.Succeeded(resource.Attach)
	if d.Attachment() == nil && takenOffAgain(s, d, attach) {
		if attach != nil {
			noteAttached(s, d, "") // The history must account for each of diskpark's attaches.
		}
		recordRemoved(s, d)
		return
	}
	if !d.Exists() && !d.IsParked() {
		recordParked(s, d)
	}
	if d.IsParked() && cameBack(d) {
		d.ID = d.Live.ID
	} else if d.IsParked() {
		recordRestored(s, d)
	}
	switch {
	case !d.Exists():
		d.OffVM.Written = d.OffVM.Written || lentSinceRestore(s, d) || takenAfterForgottenRestore(s, d)
		noticeRunWhileParked(s, d)
	case d.Attachment() != nil:
		recordAttached(s, d)
	case attachedElsewhere(d) && d.OffVM.ByHand && attach == nil:
		giveBack(s, d)
	case attachedElsewhere(d):
		d.OffVM.Written, d.OffVM.Deletable = true, false
	default:
		// The disk itself shows that no run so far has reached it. Once it is deleted, only operations would, and those expire.
		d.OffVM.LastRun = resource.Later(d.OffVM.LastRun, LastRun(s))
	}
}

// takenOffAgain reports whether the disk has been back on its VM, by diskpark's attach or a person's, and its owner has detached it since.
func takenOffAgain(s *State, d *Disk, attach *Call) bool {
	if attach != nil {
		return s.Facts.Operations().ByOthersSince(attach.Op.Accepted, resource.Detaches) != nil
	}
	if !d.Exists() || !attachedElsewhere(d) {
		return false
	}
	ops := s.Facts.Operations()
	lastWasHere := len(d.Live.Users) == 0 && ops.AttachedAt(d.Live.LastAttach)
	goneOn := d.Live.SeemsAttached() && !ops.OwnDetachOf(d.Live)
	return (lastWasHere || goneOn) && ops.OthersDetachOf(d.Live)
}

// attachedElsewhere reports whether a detached disk has been on a VM since its snapshot.
func attachedElsewhere(d *Disk) bool {
	if d.ID != d.Latest.Version.DiskID {
		return !d.Live.LastAttach.IsZero()
	}
	return !d.Live.LastAttach.Equal(d.Latest.Version.LastAttach)
}

func recordParked(s *State, d *Disk) {
	lent := lentBeforeDelete(s, d)
	d.OffVM.Written = d.OffVM.Written || lent
	d.OffVM.Parked, d.OffVM.Deletable, d.DeleteByName = s.Now, false, false
	d.DropIntent(resource.Delete, d.Latest.Snapshot)
	d.ClearFailure(resource.Delete)
	s.Note(d.event(record.Parked, resource.Delete))
	if !d.IsBeingReplaced() {
		return
	}
	if lent {
		// The status will not show this, since the disk does not come back from that snapshot.
		s.Alerts = append(s.Alerts, Outdated(d))
	}
	finishReplacement(d)
}

func recordAttached(s *State, d *Disk) {
	got, detail := *d.Attachment(), ""
	got.Interface = d.Latest.Attachment.Interface // Google chooses it if the machine type takes only one.
	attach, differences := d.Succeeded(resource.Attach), resource.Differences(d.Latest.Attachment, got)
	// The owner may have taken the disk off since, and attached it in another way.
	if attach != nil && len(differences) > 0 && s.Facts.Operations().ByOthersSince(attach.Op.Accepted, resource.Attaches) == nil {
		detail = strings.Join(differences, "; ")
		d.AddDrift(differences)
	}
	for _, other := range s.Disks {
		// The others may have been refused for want of a boot disk.
		if other == d || got.Boot {
			other.ClearFailure(resource.Attach)
		}
	}
	d.OffVM, d.DeleteByName = record.OffVM{}, false
	noteAttached(s, d, detail)
}

func noteAttached(s *State, d *Disk, detail string) {
	e := d.event(record.Attached, resource.Attach)
	e.Snapshot, e.Detail = "", detail
	s.Note(e)
}

// Unused reports whether the disk was restored and has never been attached, so that its snapshot still holds all of it.
func (d *Disk) Unused() bool {
	return d.IsOffVM() && d.Exists() && d.MadeFromLatest(d.Live) && d.Live.LastAttach.IsZero() && len(d.Live.Users) == 0
}

// Retyped reports whether an operator has ordered an unused disk made again as another type.
func (d *Disk) Retyped() bool { return d.Unused() && d.Live.Settings.Type != d.Latest.Settings.Type }
