package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// withoutRetired lets a name mean the new VM for as long as a move leaves two VMs with it.
func (f *Fleet) withoutRetired(ctx context.Context, vms []*resource.VM) []*resource.VM {
	if len(vms) < 2 {
		return vms
	}
	return slices.DeleteFunc(slices.Clone(vms), func(vm *resource.VM) bool {
		entry, err := f.Ledger.Get(ctx, vm.Ref)
		return err == nil && entry.Move.Retired(vm.ID) && slices.ContainsFunc(vms, func(o *resource.VM) bool { return o.ID == entry.Move.NewID })
	})
}

// Retired reports whether the VM has moved to another zone, where a new VM has its place.
func (v VM) Retired() bool { return v.Record.Move.Retired(v.id()) }

// heldByMove returns why a move keeps the VM from being started, or nil.
func (v VM) heldByMove() error {
	if !v.Record.Move.Holds(v.id()) {
		return nil
	}
	return track.RefuseIfMoved(track.AsRecorded(v.Input))
}

// CleanUp returns the commands that delete a VM which has moved, with its disks and snapshots.
// It fails if the VM may hold data that exists nowhere else.
func (f *Fleet) CleanUp(ctx context.Context, v VM) ([]string, error) {
	ref := v.Ref()
	switch successor, err := f.Cloud.VM(ctx, v.Record.Move.To); {
	case err != nil:
		return nil, err
	case successor == nil:
		return nil, fmt.Errorf("the VM that took the place of %s has been deleted; to go back to the old one, run diskpark move %[1]s %s --undo", ref.Name, advice.PlaceFlags(ref))
	case v.Plan.Status.Code == advice.MovedVMRan:
		return nil, advice.Problem{Reason: v.Plan.Status.Reason, Next: v.Plan.Status.Next}
	}
	var snapshots []string
	for _, s := range v.AllSnapshots() {
		if s.Role != plan.Gone && slices.ContainsFunc(v.Record.Disks, func(d *record.Disk) bool { return v.Record.Owns(d) && d.Snapshot(s.Name) != nil }) {
			snapshots = append(snapshots, s.Name)
		}
	}
	vm, err := f.Cloud.Instance(ctx, ref)
	if vm == nil {
		return nil, err
	}
	return advice.DeleteCommands(ref, vm.Protected(), snapshots), nil
}

// MovedCopy returns the disk that a move made from a deleted VM's snapshot, if Compute Engine shows it on the new VM now.
// It finds none once the new VM has been parked, since that VM's disks then come from its own snapshots.
func (f *Fleet) MovedCopy(ctx context.Context, v VM, snapshot plan.SnapshotStatus) (disk resource.DiskRef, found bool) {
	to, moved := v.Plan.Record.Successor()
	if !moved {
		return disk, false
	}
	successor, err := f.Get(ctx, to)
	if err != nil || successor.VM == nil {
		return disk, false
	}
	for _, a := range successor.VM.Disks {
		if live := successor.Disks[a.Disk]; live != nil && live.Status == resource.Ready && live.SourceSnapshotID == snapshot.ID {
			return a.Disk, true
		}
	}
	return disk, false
}

// FoundZoneFull reports whether the last start of a stopped VM, by anyone, failed because its zone had no capacity.
// It is false if the VM's operations cannot be read.
func (f *Fleet) FoundZoneFull(ctx context.Context, v VM) bool {
	ops, _ := f.Cloud.Operations(ctx, v.Ref(), v.id())
	for _, op := range slices.Backward(ops) {
		if strings.HasPrefix(op.Type, "start") {
			return op.Fault != nil && op.Fault.Cause == resource.NoCapacity
		}
	}
	return false
}
