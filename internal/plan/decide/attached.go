package decide

import (
	"fmt"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/resource"
)

// maxSnapshots keeps a record within Firestore's limit, whatever is spared or not pruned.
const maxSnapshots = 2000

func leaveAlone(s scene, d *track.Disk) (Step, bool) {
	switch {
	case d.IsBeingReplaced():
		return Step{}, false
	case !d.Seen:
		return Step{State: DiskAttached}, true
	case !d.Given():
		return Step{State: DiskSkipped, Reason: track.WhyLabelsKeep(d)}, true
	case s.goal.Aim == Park && sharedReadOnly(s, d):
		return Step{State: DiskHeld, Reason: "this VM only reads it, so diskpark keeps it and takes no snapshot: " + track.WhyIrreplaceable(d)}, true
	case s.goal.Aim == Park:
		return Step{}, false
	case s.Is(resource.Stopped) && mustFinish(d, resource.Detach) && d.Unwritten() && track.WhyKeepNow(d) == "":
		return Step{State: DiskDetaching, Verb: resource.Detach, Reason: "an earlier request to detach it may still arrive, so diskpark finishes that detach before the VM runs"}, true
	}
	step := Step{State: DiskAttached}
	if why := track.WhyKeep(d); why != "" && track.WhyLabelsKeep(d) == "" {
		step.Reason = "it will not be deleted: " + why
	}
	return step, true
}

// sharedReadOnly spares a disk one snapshot for each of its readers.
func sharedReadOnly(s scene, d *track.Disk) bool {
	_, shared := d.Live.OtherUser(s.Record.VM)
	return d.Attachment().ReadOnly && (shared || d.Live.Settings.AccessMode == resource.ReadOnlyMany)
}

// awaitSnapshot also waits for a slow one that the latest has overtaken, since Google may refuse to delete its disk.
func awaitSnapshot(_ scene, d *track.Disk) (Step, bool) {
	step := Step{State: DiskSnapshotting, Verb: resource.TakeSnapshot, Deferred: true, Reason: "snapshot " + d.Latest.Snapshot + " is being taken"}
	if d.RunsFor(resource.TakeSnapshot, d.Latest.Snapshot) {
		return step, d.Unchanged()
	}
	step.Reason = "an earlier snapshot of it is still being taken"
	return step, d.Runs(resource.TakeSnapshot) && d.UpToDate()
}

func takeSnapshot(s scene, d *track.Disk) (Step, bool) {
	if d.UpToDate() {
		return Step{}, false
	}
	if d.Live.CustomerKey || d.Live.Status != resource.Ready {
		return Step{State: DiskHeld, Reason: "it cannot be snapshotted: " + track.WhyIrreplaceable(d)}, true
	}
	return snapshotStep(s, "it has no up-to-date snapshot"), true
}

func snapshotStep(s scene, reason string) Step {
	count := 0
	for _, d := range s.Disks {
		count += len(d.Snapshots)
	}
	if count >= maxSnapshots {
		return blocked(DiskHeld, advice.TooManySnapshots, fmt.Sprintf("the VM has %d snapshots, which is diskpark's limit", maxSnapshots),
			s.Advise(advice.DeleteSnapshots))
	}
	s.Facts.Listed() // The new snapshot would pass for the latest of its disk, so every other must be known.
	if step, outdated := awaitRebuild(s, DiskAttached); outdated {
		return step
	}
	return Step{State: DiskSnapshotting, Verb: resource.TakeSnapshot, Reason: reason}
}

// holdBack inspects a disk as soon as its snapshot is taken, so that its owner
// does not learn at the end of the wait that it will be kept. One that has come back from
// a park has passed before, and is inspected that early only for the cost of a snapshot schedule.
func holdBack(s scene, d *track.Disk) (Step, bool) {
	if step, outdated := awaitRebuild(s, DiskAttached); outdated {
		return step, true
	}
	why := track.WhyKeep(d)
	early := d.Succeeded(resource.TakeSnapshot) != nil && (d.ID == d.Origin || len(d.Settings().Policies)+len(d.Schedules) > 0)
	if d.NeedsInspecting() || early || !s.Now.Before(due(s, d)) {
		why = track.WhyKeepNow(d)
	}
	switch {
	case why == "":
		return Step{}, false
	case track.WhyLabelsKeep(d) != "" && !d.IsBeingReplaced():
		return Step{State: DiskSnapshotted, Reason: why}, true
	}
	return Step{State: DiskHeld, Reason: "it is snapshotted but kept: " + why}, true
}

func refreshSnapshot(s scene, d *track.Disk) (Step, bool) {
	if mustStartOver(d) {
		return snapshotStep(s, "it gets a new snapshot, because it could not be deleted after the last one"), true
	}
	if d.RunWouldShow() {
		return Step{}, false
	}
	if s.Facts.LacksOperations() {
		step, _ := detach(s, d)
		step.Reason += "; it is snapshotted again first if Compute Engine no longer lists the VM's stop"
		return step, true
	}
	step := snapshotStep(s, "it needs a new snapshot, because Compute Engine no longer lists the operations that prove that the VM has not run since the last one")
	step.Refresh = true
	return step, true
}

func detach(_ scene, d *track.Disk) (Step, bool) {
	return Step{State: DiskDetaching, Verb: resource.Detach, Reason: "snapshot " + d.Latest.Snapshot + " is READY and the wait is over"}, true
}
