package reconcile

import (
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// audit checks P1 and P4 a second time, apart from the planner's rules. A plan
// that fails stops work on this VM and is reported; the fleet carries on.
func audit(next plan.Plan, facts evidence.Facts, options plan.Options) error {
	for _, action := range next.Actions {
		call := action.Call
		if call != nil && call.Verb == resource.Discard && !diskIsScratch(call, next.Record, facts) {
			return &resource.Fault{Cause: resource.Refused, Message: "confirm that disk " + call.Disk.Name + " is the temporary disk of a test restore, so it did nothing; " +
				"this is a bug in diskpark"}
		}
		if call == nil || !removesDisk(action) && !call.Verb.RemovesSnapshot() {
			continue
		}
		safe := diskIsSnapshotted
		switch call.Verb {
		case resource.Detach:
			safe = diskIsDetachable
		case resource.Prune:
			safe = snapshotIsPrunable
		case resource.Purge:
			safe = entryIsPurgeable
		default:
		}
		halted := !options.Delete || !facts.Read[evidence.Fact{Kind: evidence.ControlFact}] || facts.Control.Err != nil || facts.Control.Paused()
		if halted || !slices.ContainsFunc(next.Record.Disks, func(d *record.Disk) bool { return safe(call, d, facts) }) {
			return &resource.Fault{
				Cause:   resource.Refused,
				Message: "confirm that the " + string(call.Verb) + " is safe for disk " + action.Disk + ", so it did nothing; this is a bug in diskpark",
			}
		}
	}
	return nil
}

func diskIsScratch(call *resource.Call, r *record.Record, facts evidence.Facts) bool {
	disk := facts.Disks[call.Disk]
	return disk != nil && disk.ID == call.DiskID && disk.LastAttach.IsZero() &&
		slices.ContainsFunc(r.Disks, func(d *record.Disk) bool { return d.Rehearsal.Scratch == call.Disk }) &&
		!slices.ContainsFunc(r.Disks, func(d *record.Disk) bool { return d.ID == call.DiskID })
}

// readyLatest returns the disk's latest snapshot, if it is recorded and was read as READY.
func readyLatest(d *record.Disk, facts evidence.Facts) *resource.Snapshot {
	recorded, live := d.Snapshot(d.Latest.Snapshot), facts.Snapshots[d.Latest.Snapshot]
	if recorded == nil || live == nil || live.ID != recorded.ID || live.Status != resource.Ready {
		return nil
	}
	return live
}

func diskIsSnapshotted(call *resource.Call, d *record.Disk, facts evidence.Facts) bool {
	disk, snapshot := facts.Disks[call.Disk], readyLatest(d, facts)
	if disk == nil || snapshot == nil || disk.ID != call.DiskID {
		return false
	}
	if disk.ID != snapshot.SourceDiskID && disk.LastAttach.IsZero() {
		// A restored disk that has never been attached holds nothing but its snapshot.
		return disk.SourceSnapshotID == snapshot.ID
	}
	return snapshot.SourceDiskID == disk.ID && disk.LastAttach.Equal(d.Latest.Version.LastAttach) && !vmMayHaveWritten(disk, d.Latest, facts)
}

// diskIsDetachable lets a detach that may be on its way anyway be repeated, even if the snapshot has gone since.
func diskIsDetachable(call *resource.Call, d *record.Disk, facts evidence.Facts) bool {
	disk := facts.Disks[call.Disk]
	repeated := slices.ContainsFunc(d.Intents, func(i record.Intent) bool { return i.RequestID == call.RequestID && i.Sends > 1 })
	return diskIsSnapshotted(call, d, facts) || repeated && disk != nil && disk.ID == call.DiskID && !vmMayHaveWritten(disk, d.Latest, facts)
}

// vmMayHaveWritten reports whether the VM may have run with the disk since its latest snapshot was requested.
func vmMayHaveWritten(disk *resource.Disk, latest record.Latest, facts evidence.Facts) bool {
	vm := facts.VM
	if vm == nil || !facts.Read[evidence.Fact{Kind: evidence.OperationsFact}] {
		return true
	}
	attached := vm.Attachment(disk.Ref) != nil
	if attached && (vm.Power != resource.Stopped || !vm.LastStop.Equal(latest.Version.LastStop)) {
		return true
	}
	withDisk := func(start time.Time) bool { return attached || start.Before(disk.LastDetach) }
	return !vm.LastStart.Equal(latest.Version.LastStart) && withDisk(vm.LastStart) ||
		slices.ContainsFunc(facts.Operations, func(op resource.Operation) bool {
			return op.Effect == resource.Starts && op.Accepted.After(latest.LastOperation) && withDisk(op.Accepted)
		})
}

func snapshotIsPrunable(call *resource.Call, d *record.Disk, facts evidence.Facts) bool {
	target := d.Snapshot(call.Snapshot.Name)
	if target == nil || target.ToDelete {
		return target != nil
	}
	disk, vm := facts.Disks[d.Ref], facts.VM
	inUse := disk != nil && disk.ID == d.ID && vm != nil && vm.Power == resource.Running && vm.Attachment(d.Ref) != nil
	return !target.Spared && (target.Name != d.Latest.Snapshot && readyLatest(d, facts) != nil || inUse && policy.ForVM(vm.Labels).KeepNone)
}

func entryIsPurgeable(call *resource.Call, d *record.Disk, facts evidence.Facts) bool {
	pruned := slices.ContainsFunc(d.Binned, func(b record.Binned) bool { return facts.Bins[b.Name].Entry(b.ID) == call.BinEntry })
	disk := facts.Disks[d.Ref]
	return pruned && call.BinEntry != "" && (disk != nil && disk.ID == d.ID || readyLatest(d, facts) != nil)
}
