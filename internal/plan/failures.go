package plan

import (
	"errors"
	"fmt"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

var failureCodes = map[resource.Verb]advice.Code{
	resource.TakeSnapshot: advice.SnapshotFailed, resource.Detach: advice.DetachFailed, resource.Delete: advice.DeleteFailed,
	resource.Restore: advice.RestoreFailed, resource.Attach: advice.AttachFailed, resource.Prune: advice.PruneFailed,
	resource.Start: advice.StartFailed, resource.Stop: advice.StopFailed, resource.Purge: advice.PruneFailed, resource.Recover: advice.SnapshotGone,
}

// failureProblem says what failed, where the data is, and what to do. The disk is nil for a start or a stop.
func failureProblem(s *track.State, d *track.Disk, f *record.Failure) advice.Problem {
	if d == nil {
		return advice.Problem{Code: failureCodes[f.Verb], Reason: fmt.Sprintf("the VM could not %s: %s", f.Verb, f.Message), Next: advice.ForStart(s.Record.VM, f.Cause)}
	}
	data := "the disk is kept"
	if d.IsParked() || d.Recover {
		data = "its data is in snapshot " + d.Latest.Snapshot
	}
	what := string(f.Verb) + " disk"
	switch f.Verb {
	case resource.Prune:
		what = "delete an old snapshot of disk"
	case resource.Purge:
		what = "empty the recycle bin of an old snapshot of disk"
	default:
	}
	return advice.Problem{Code: failureCodes[f.Verb], Reason: fmt.Sprintf("could not %s %s: %s; %s", what, d.Ref.Name, f.Message, data), Next: cure(s, d, f)}
}

// cure returns the step that deals with a disk's failure.
func cure(s *track.State, d *track.Disk, f *record.Failure) advice.Step {
	step, settings := d.Advise(""), d.Latest.Settings
	attachRefused := f.Verb == resource.Attach && f.Cause == resource.Refused
	switch {
	case attachRefused && !s.VM.HasBootDisk() && !s.AnyOwned((*track.Disk).IsBoot):
		step.Action = advice.AttachBootDisk
	case attachRefused && (d.IsParked() || d.Unused()):
		step.Action, step.Type = advice.RestoreAsType, settings.OtherFamily()
	case f.Verb == resource.Restore && settings.StoragePool != "" && (f.Cause == resource.NoCapacity || f.Cause == resource.OutOfQuota):
		step.Action, step.Type = advice.LeavePool, settings.Type
	case d.Owned() && (f.Verb == resource.Restore || f.Verb == resource.Attach):
		return advice.ForStart(s.Record.VM, f.Cause)
	default:
		return advice.For(f.Cause)
	}
	return step
}

// ReadProblem reports that a worker could not read Compute Engine, and so could not plan.
func ReadProblem(fault *resource.Fault) advice.Problem {
	return advice.Problem{Code: advice.ReadFailed, Reason: "diskpark could not " + fault.Message, Next: advice.For(fault.Cause)}
}

// RecordProblem reports that the VM's record cannot be read.
func RecordProblem(err error) advice.Problem {
	problem := advice.Problem{Code: advice.RecordUnreadable, Reason: err.Error(), Next: advice.Step{Action: advice.DeleteRecord}}
	if errors.Is(err, record.ErrNewerFormat) {
		problem.Next.Action = advice.Upgrade
	}
	return problem
}
