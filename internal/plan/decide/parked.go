package decide

import (
	"cmp"
	"fmt"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/resource"
)

// reportNameTaken keeps both when another disk has the name of an absent one.
func reportNameTaken(s scene, d *track.Disk) (Step, bool) {
	if !d.NameTaken() {
		return Step{}, false
	}
	if s.AnyOwned(func(o *track.Disk) bool { return o.IsBeingReplaced() && o.ID == d.Live.ID }) {
		return Step{State: DiskParked, Reason: "it waits until the other disk with the same name has been replaced"}, true
	}
	taken := fmt.Sprintf("has taken the name of parked disk %s, whose snapshot %s is kept", d.Ref.Name, d.Latest.Snapshot)
	_, used := d.Live.OtherUser(s.Record.VM)
	if _, theirs := track.RestoredForAnotherVM(d); used || d.Attachment() == nil && (theirs || d.Live.SeemsAttached()) {
		problem := track.NameClash(d, advice.NameTaken, "another VM's disk "+taken)
		return Step{State: DiskConflict, Reason: problem.Reason, Problem: problem}, true
	}
	return blocked(DiskConflict, advice.NameTaken, "another disk "+taken, d.Advise(advice.Replace)), true
}

// reportDeviceTaken keeps both when another disk is attached in the place of one that is off the VM.
func reportDeviceTaken(s scene, d *track.Disk) (Step, bool) {
	rival := d.Rival()
	if rival == nil || d.IsBeingReplaced() {
		return Step{}, false
	}
	return blocked(DiskConflict, advice.DeviceTaken,
		fmt.Sprintf("disk %s is attached in the place of disk %s (device %s); both are kept", rival.Disk.Name, d.Ref.Name, d.Latest.Attachment.DeviceName),
		advice.Step{Action: advice.DetachDisk, VM: s.Record.VM, Disk: rival.Disk}), true
}

// awaitRestore waits for a disk that is on its way by a call that this record does not know.
func awaitRestore(s scene, d *track.Disk) (Step, bool) {
	if d.Live != nil && d.Live.Status == resource.Ready {
		if step, outdated := awaitRebuild(s, DiskParked); outdated {
			return step, true
		}
		if step, inDoubt := reportUnseenWrites(s, d); inDoubt {
			return step, true
		}
		until := d.Live.Created.Add(track.ByHandTime)
		return Step{State: DiskWaiting, Until: until, Reason: "someone has restored it by hand, so diskpark leaves it alone until " + resource.When(until)}, true
	}
	step := Step{State: DiskRestoring, Reason: "it is being restored from its snapshot", Verb: resource.Restore, Deferred: true, Until: s.Now.Add(PollEvery)}
	return step, d.Live != nil && d.Live.Status != resource.Failed
}

// removeFailedRestore frees the name. The disk never held data, and its snapshot is READY.
func removeFailedRestore(_ scene, d *track.Disk) (Step, bool) {
	if d.Live == nil {
		return Step{}, false
	}
	if track.WhyFrozen(d) != "" || !d.Live.LastAttach.IsZero() {
		return blocked(DiskConflict, advice.FailedDiskKept, "the restored disk "+d.Ref.Name+" has the status FAILED, and diskpark is not allowed to delete it",
			d.Advise(advice.DeleteDisk)), true
	}
	return Step{State: DiskRestoring, Verb: resource.Delete, Reason: "the restored disk has the status FAILED, so diskpark deletes it"}, true
}

func whyRestore(s scene, d *track.Disk) string {
	switch {
	case d.Recover:
		return "an operator asked for it"
	case s.goal.Aim == Restore:
		return s.goal.Reason
	case mustFinish(d, resource.Restore):
		return "an earlier attempt to restore it may already have begun"
	case s.goal.Aim != Park:
		return ""
	case awaitedBoot(s, d):
		return "the VM does not accept a data disk until it has its boot disk"
	}
	return cmp.Or(track.WhyLabelsKeep(d), whyRestoreAsArchive(s, d))
}

// awaitedBoot reports whether this is the boot disk, and a data disk that the VM has refused waits for it.
func awaitedBoot(s scene, d *track.Disk) bool {
	return d.IsBoot() && s.anyStep(func(o Step) bool { return o.State == DiskAttaching && o.Verb == "" })
}

func stayParked(s scene, d *track.Disk) (Step, bool) {
	return Step{State: DiskParked, Reason: "its data is safe in snapshot " + d.Latest.Snapshot + archiveWarning(d) + costOfAsking(s, d)}, whyRestore(s, d) == ""
}

func restore(s scene, d *track.Disk) (Step, bool) {
	return Step{State: DiskRestoring, Verb: resource.Restore, Reason: whyRestore(s, d) + ", so the disk is restored from snapshot " + d.Latest.Snapshot}, true
}
