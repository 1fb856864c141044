package decide

import (
	"fmt"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/resource"
)

// recoverSnapshot takes a deleted only copy out of the recycle bin, unasked (P4).
func recoverSnapshot(s scene, d *track.Disk) (Step, bool) {
	step := Step{State: DiskParked, Verb: resource.Recover, Reason: "snapshot " + d.Latest.Snapshot + " was deleted, so diskpark is recovering it from the recycle bin"}
	if d.In(track.Orphaned) {
		step.State = DiskOrphaned
	}
	if step.Deferred = d.Runs(resource.Recover); step.Deferred {
		return step, true
	}
	deleted, failure := track.DeletedLatest(d), d.Obstacle(resource.Recover)
	if deleted == nil {
		return Step{}, false
	}
	// A ledger that is out of date may name a snapshot that diskpark has pruned itself.
	if s.Facts.Listed(); len(s.Record.Unrecorded) > 0 {
		return awaitRebuild(s, step.State)
	}
	if d.Failing(resource.Recover) != nil {
		step.State, step.Problem = DiskLost, snapshotGone(d)
	}
	return step, failure != nil || s.Facts.Bin(deleted.Name).Entry(deleted.ID) != ""
}

// reportLostSnapshot never steps back to older data by itself (P2).
func reportLostSnapshot(s scene, d *track.Disk) (Step, bool) {
	if d.Live != nil && d.Live.Status != resource.Failed && !d.NameTaken() {
		return Step{}, false // The disk itself is back, or on its way.
	}
	if recorded := d.Snapshot(d.Latest.Snapshot); recorded != nil && recorded.ToDelete {
		if d.HasFailedRestore() && !d.NameTaken() && d.LiveLatest() != nil {
			return removeFailedRestore(s, d) // Once the snapshot is gone, nothing shows that diskpark made that disk.
		}
		return Step{State: DiskOrphaned, Reason: "an operator has asked to delete the snapshot that is its only copy"}, true
	}
	problem := snapshotGone(d)
	return Step{State: DiskLost, Reason: problem.Reason, Problem: problem}, d.ReadyLatest() == nil
}

func snapshotGone(d *track.Disk) advice.Problem {
	reason := fmt.Sprintf("the latest snapshot of parked disk %s, %s, is gone", d.Ref.Name, d.Latest.Snapshot)
	if d.NameTaken() && d.Live.SourceSnapshotID == "" { // One that was made from a snapshot may have the data.
		reason += ", and the data is gone with it, because the disk that now has that name is a different disk"
	}
	if recorded := d.Snapshot(d.Latest.Snapshot); recorded != nil && recorded.Archive {
		reason += "; it was an archive snapshot, and the recycle bin does not hold those"
		return advice.Problem{Code: advice.SnapshotGone, Reason: reason, Next: d.Advise(advice.FindCopy)}
	}
	if failure := d.Failing(resource.Recover); failure != nil {
		reason += "; it could not be recovered: " + failure.Message
	} else if d.BinClosed != "" {
		reason += "; it could not be recovered: " + d.BinClosed
	}
	return advice.Problem{Code: advice.SnapshotGone, Reason: reason, Next: d.Advise(advice.RecoverSnapshot)}
}

// awaitList holds a disk until it is sure that no snapshot which the record lacks is newer than its own (P2).
func awaitList(s scene, d *track.Disk) (Step, bool) {
	if d.OffVM.Written || whyRestore(s, d) != "" {
		s.Facts.Listed()
		if until := track.ListInDoubtUntil(d); s.Now.Before(until) && len(s.Record.Unrecorded) == 0 {
			return Step{State: DiskParked, Reason: "the disk was detached recently and the ledger has no record of that, so diskpark waits to see whether a newer snapshot appears", Until: until}, true
		}
	}
	return awaitRebuild(s, DiskParked)
}

// reportUnseenWrites waits for an operator where the latest snapshot may lack a write (P2).
func reportUnseenWrites(_ scene, d *track.Disk) (Step, bool) {
	if !d.OffVM.Written {
		return Step{}, false
	}
	problem := track.Outdated(d)
	return Step{State: DiskLost, Reason: problem.Reason, Problem: problem}, true
}

// reportCarriedOn waits for an operator where the disk may have gone on to another VM, and been parked there (P2).
// The sweep sees that within minutes, and the VM then needs attention. A start that comes sooner goes by the VM's operations.
func reportCarriedOn(s scene, d *track.Disk) (Step, bool) {
	if whyRestore(s, d) == "" || track.StayedParked(d) && s.Record.Status.Reason == "" || !track.CarriedOn(d) {
		return Step{}, false
	}
	problem := track.NameShared(d)
	return Step{State: DiskConflict, Reason: problem.Reason, Problem: problem}, problem.Exists()
}
