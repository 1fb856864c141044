package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/orders"
	"github.com/diskpark/diskpark/internal/record"
)

// Unrecorded is one of diskpark's snapshots that the ledger has lost. Effect says what recording it leads to.
type Unrecorded struct{ Disk, Snapshot, SnapshotID, Effect string }

// Rebuild records the snapshots that the ledger has lost, and returns how many VMs had any.
// It calls confirm, even if there are none, with those VMs.
func (f *Fleet) Rebuild(ctx context.Context, vms Selection, confirm func([]VM) error) (rebuilt int, err error) {
	if err := f.CheckUpgraded(); err != nil {
		return 0, err
	}
	var lost []VM
	for _, v := range vms.VMs {
		if vms.Incomplete = cmp.Or(vms.Incomplete, v.Err); v.Err != nil || len(v.Unrecorded()) == 0 {
			continue
		}
		// A stale list must not decide that a disk is parked.
		if v, err = f.Get(ctx, v.Ref()); err != nil {
			return 0, err
		}
		lost = append(lost, v)
	}
	if err := confirm(lost); err != nil {
		return 0, err
	}
	jobs := newJobs(lost)
	f.orderEach(ctx, jobs, func(j *job, v VM) (*record.Record, error) {
		if !within(v.Unrecorded(), j.before.Unrecorded()) {
			return nil, fmt.Errorf("a disk or a snapshot of VM %s %w; try again", v.Ref().Name, ErrChanged)
		}
		edited, _ := orders.Rebuild(v.Input, f.User)
		return edited, nil
	})
	done, err := f.conclude(ctx, jobs, func(failed int) error {
		return Advise(advice.RebuildLedger, "the records of %d of %d VMs are not rebuilt", failed, len(jobs))
	})
	return len(done), cmp.Or(err, vms.Incomplete)
}

// Unrecorded returns what a rebuild would add to the VM's record.
func (v VM) Unrecorded() (all []Unrecorded) {
	rebuilt, found := v.Rebuilt()
	for _, m := range found {
		d := rebuilt.Disks[slices.IndexFunc(rebuilt.Disks, func(d *record.Disk) bool { return d.Snapshot(m.Snapshot) != nil })]
		all = append(all, Unrecorded{m.Disk.Name, m.Snapshot, d.Snapshot(m.Snapshot).ID, effect(rebuilt, d, m.Snapshot)})
	}
	return all
}

func effect(rebuilt *record.Record, d *record.Disk, snapshot string) string {
	switch {
	case d.Snapshot(snapshot).ToDelete:
		return "the snapshot has failed, and will be deleted"
	case !rebuilt.Owns(d):
		return "it is kept, although its disk no longer belongs to a VM"
	case snapshot != d.Latest.Snapshot:
		return "it is kept as an older copy of the disk"
	case d.OffVM.Written:
		return "the disk may have changed after this snapshot, so it is restored only if you run diskpark restore --from"
	case d.IsParked():
		return "the disk will be restored from this snapshot"
	case d.IsOffVM():
		return "it is kept; the disk exists, and will be attached again"
	}
	return "it is kept; the disk is attached"
}
