package decide

import (
	"time"

	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/resource"
)

// A VM's disks may be one volume, as in RAID or LVM. A guest that writes to only
// some of them damages it. So they leave the VM together, and reach a running VM together.

// diskSet is the disks that the VM's labels and an inspection allow to be parked.
type diskSet struct {
	// all includes those that have left the VM already.
	all, attached []*track.Disk
	// waitFrom is when the last of them began its wait.
	waitFrom time.Time
	// undetachable is an attached one whose detach keeps failing, or nil.
	undetachable *track.Disk
}

func setOf(s *track.State) (set diskSet) {
	for _, d := range s.Disks {
		if !d.Owned() || d.IsBeingReplaced() || !d.IsParked() && (!d.Exists() || staysBehind(d)) {
			continue
		}
		if set.all = append(set.all, d); d.In(track.Attached) {
			set.attached, set.waitFrom = append(set.attached, d), resource.Later(set.waitFrom, d.Latest.WaitFrom)
			if cannotDetach(d) {
				set.undetachable = d
			}
		}
	}
	return set
}

// staysBehind does not go by an old inspection of a disk that still needs its snapshot.
// If the reason had gone, the others would leave first and this disk would follow.
func staysBehind(d *track.Disk) bool {
	return track.WhyKeep(d) != "" && (d.KeepReason == "" || d.UpToDate() || track.WhyKeepNow(d) != "")
}

func cannotDetach(d *track.Disk) bool { return keepsFailing(d, resource.Detach) }

// awaitSet keeps a disk attached until each of those that park with it is ready to go. One that could not be detached goes first.
func awaitSet(s scene, d *track.Disk) (Step, bool) {
	if d.IsBeingReplaced() || mustFinish(d, resource.Detach) {
		return Step{}, false
	}
	for _, o := range s.set().attached {
		if o == d {
			continue
		}
		ready := o.UpToDate() && !o.Runs(resource.TakeSnapshot) && !lacksArchive(s, o) && (o.RunWouldShow() || !d.RunWouldShow())
		// While the other goes first, this one must be free to refresh its snapshot, since the other waits for that.
		if !ready || cannotDetach(o) && !cannotDetach(d) && d.RunWouldShow() {
			return Step{State: DiskWaiting, Reason: "it is snapshotted, and will be parked together with disk " + o.Ref.Name}, true
		}
	}
	return Step{}, false
}

// missingFromSet returns a disk that cannot be attached yet, and so keeps the others off a running VM, or nil.
func missingFromSet(s scene, d *track.Disk) *track.Disk {
	if !s.Up() {
		return nil
	}
	return s.Find(func(o *track.Disk) bool {
		if o.Ref == d.Ref || !o.In(track.Parked|track.Detached) || o.Runs(resource.Attach) {
			return false
		}
		return !o.Exists() || o.Rival() != nil || usedElsewhere(s, o) || !o.LeftToAnotherVM().IsZero() || toBeDeleted(s, o)
	})
}

// toBeDeleted asks the rules themselves, since the step of a later disk has yet to be chosen.
func toBeDeleted(s scene, d *track.Disk) bool {
	_, deleted := deleteDetached(s, d)
	_, discarded := discardUnused(s, d)
	return deleted || discarded
}

func usedElsewhere(s scene, d *track.Disk) bool {
	_, listed := d.Live.OtherUser(s.Record.VM)
	refusal := d.Obstacle(resource.Attach)
	if refusal != nil && refusal.Cause == resource.InUse {
		return listed || d.Live.SeemsAttached()
	}
	return listed && !d.Latest.Attachment.ReadOnly // VMs that only read a disk can share it, so that is worth a try.
}
