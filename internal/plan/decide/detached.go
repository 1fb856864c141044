package decide

import (
	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/resource"
)

// deleteDetached is the one rule that deletes a disk that has been written. Every
// fact in it was read after the detach, in this pass (P1).
func deleteDetached(s scene, d *track.Disk) (Step, bool) {
	s.Facts.Operations() // The goal must take account of a start that the VM's status does not show yet.
	wanted := s.goal.Aim == Park && (s.Policy.Auto || !s.Now.Before(due(s, d))) && s.set().undetachable == nil && !mustFinish(d, resource.Attach)
	sound := d.OffVM.Deletable && d.SameSettings()
	if d.IsBeingReplaced() {
		wanted, sound = true, d.Unchanged() && !mustStartOver(d)
	}
	if !sound || !wanted && !mustFinish(d, resource.Delete) {
		return Step{}, false
	}
	snapshot := d.ReadyLatest()
	if snapshot == nil || snapshot.SourceDiskID != d.ID || track.WhyKeepNow(d) != "" {
		return Step{}, false
	}
	return Step{State: DiskDeleting, Verb: resource.Delete, Reason: "snapshot " + snapshot.Name + " is READY and contains everything that was written to the disk"}, true
}

// mustStartOver reports whether a detached disk's delete has failed since its latest snapshot. Compute Engine may want a new one first.
func mustStartOver(d *track.Disk) bool {
	return d.IsOffVM() && keepsFailing(d, resource.Delete) && d.Failing(resource.Delete).RetryAt.After(d.Latest.Requested)
}

// discardUnused deletes a restored disk that the VM will not take, so that it is not billed while it lies unattached.
func discardUnused(s scene, d *track.Disk) (Step, bool) {
	if !d.Unused() || d.IsBeingReplaced() {
		return Step{}, false
	}
	refused := s.goal.Aim == Park && d.Failing(resource.Attach) != nil && !awaitedBoot(s, d)
	wanted := d.Retyped() || d.SameSettings() && (refused || mustFinish(d, resource.Delete))
	step := Step{State: DiskDeleting, Verb: resource.Delete, Reason: "it has not been used since it was restored from snapshot " + d.Latest.Snapshot}
	return step, wanted && d.ReadyLatest() != nil && track.WhyKeepNow(d) == ""
}

// putBack attaches every detached disk that is not deleted, even one that will
// only be parked again: no disk is left lying about.
func putBack(s scene, d *track.Disk) (Step, bool) {
	if d.IsBeingReplaced() {
		return Step{}, false
	}
	switch user, listed := d.Live.OtherUser(s.Record.VM); {
	case !usedElsewhere(s, d):
	case !listed:
		return blocked(DiskConflict, advice.DiskInUse, "disk "+d.Ref.Name+" was attached to another VM while diskpark had it detached: "+d.Obstacle(resource.Attach).Message,
			advice.For(resource.InUse)), true
	default:
		return blocked(DiskConflict, advice.DiskInUse, "disk "+d.Ref.Name+" was attached to VM "+user.Name+" while diskpark had it detached",
			advice.Step{Action: advice.DetachDisk, VM: user, Disk: d.Ref}), true
	}
	if until := d.LeftToAnotherVM(); !until.IsZero() {
		return Step{State: DiskWaiting, Until: until, Reason: "someone attached it to another VM, and diskpark is parking it there"}, true
	}
	// Google does not say whether a VM with no boot disk takes a data disk. Where it
	// does, the boot disk stays last, and keeps the VM from starting too soon.
	if !d.IsBoot() && d.Failing(resource.Attach) != nil && s.AnyOwned(func(o *track.Disk) bool { return o.IsBoot() && o.IsOffVM() }) {
		return Step{State: DiskAttaching, Reason: "the VM did not accept this disk without a boot disk, so the boot disk is attached first"}, true
	}
	step := Step{State: DiskAttaching, Verb: resource.Attach, Reason: "it is detached, but will not be deleted, so it goes back on the VM"}
	if missing := missingFromSet(s, d); missing != nil {
		step.Deferred, step.Reason = true, "it waits for disk "+missing.Ref.Name+", so that the running VM gets all its disks at the same time"
	} else if s.goal.Aim == Restore {
		step.Reason = s.goal.Reason
	}
	return step, true
}
