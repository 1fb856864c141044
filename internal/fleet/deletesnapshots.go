package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/orders"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// Deletion is the snapshots of one VM that are to be deleted.
type Deletion struct {
	VM        VM
	Snapshots []plan.SnapshotStatus
	// Withheld names the only copies that are kept because they were not named (P4).
	Withheld []string
}

// DeleteSnapshots deletes the named snapshots or, with no names, those that retention never would.
// It calls confirm even if there are none, and returns how many it deleted.
func (f *Fleet) DeleteSnapshots(ctx context.Context, vms Selection, names []string, confirm func([]Deletion) error) (deleted int, err error) {
	if err := f.CheckUpgraded(); err != nil {
		return 0, err
	}
	var deletions []Deletion
	for _, v := range vms.Where(func(v VM) bool { return vms.Named || len(v.AllSnapshots()) > 0 }) {
		d := chooseSnapshots(v, names)
		_, err := orders.DeleteSnapshots(v.Input, slices.Concat(names, d.names()), "")
		if err = cmp.Or(v.Err, v.refusal(err), f.CheckWatched(v.Ref().Project)); err != nil && vms.Named {
			return 0, err
		} else if err != nil {
			vms.Incomplete, d.Snapshots = cmp.Or(vms.Incomplete, err), nil
		}
		deletions = append(deletions, d)
	}
	if err := confirm(deletions); err != nil {
		return 0, err
	}
	deletions = slices.DeleteFunc(slices.Clone(deletions), func(d Deletion) bool { return len(d.Snapshots) == 0 })
	var jobs []*job
	doomed := map[resource.VMRef]Deletion{}
	for _, d := range deletions {
		doomed[d.VM.Ref()], jobs = d, append(jobs, &job{before: d.VM, last: d.VM, finished: d.finished})
	}
	f.orderEach(ctx, jobs, func(_ *job, v VM) (*record.Record, error) { return doomed[v.Ref()].edit(v, f.User) })
	f.follow(ctx, jobs)
	done, err := f.conclude(ctx, jobs, notAll(jobs, "done with deleting their snapshots"))
	for _, v := range done {
		deleted += len(doomed[v.Ref()].Snapshots)
	}
	return deleted, cmp.Or(err, vms.Incomplete)
}

func chooseSnapshots(v VM, names []string) Deletion {
	d := Deletion{VM: v}
	for _, s := range v.AllSnapshots() {
		switch unretained := len(names) == 0 && (s.Role == plan.Spared || s.Role == plan.Orphaned || s.Role == plan.Superseded); {
		case unretained && s.OnlyCopy:
			d.Withheld = append(d.Withheld, s.Name)
		case unretained, slices.Contains(names, s.Name):
			d.Snapshots = append(d.Snapshots, s)
		}
	}
	return d
}

func (d Deletion) names() (names []string) {
	for _, s := range d.Snapshots {
		names = append(names, s.Name)
	}
	return names
}

// edit refuses a snapshot that is not the one shown, or that has become an only copy since (P4).
func (d Deletion) edit(v VM, by string) (*record.Record, error) {
	for _, now := range v.AllSnapshots() {
		switch i := slices.Index(d.names(), now.Name); {
		case i < 0:
		case now.ID != d.Snapshots[i].ID:
			return nil, fmt.Errorf("snapshot %s %w: it has another ID, so no snapshot of VM %s was deleted", now.Name, ErrChanged, v.Ref().Name)
		case now.OnlyCopy && !d.Snapshots[i].OnlyCopy:
			return nil, fmt.Errorf("snapshot %s %w: it is now the only copy of disk %s, so no snapshot of VM %s was deleted", now.Name, ErrChanged, now.Disk.Name, v.Ref().Name)
		case now.Role == plan.Gone && d.Snapshots[i].Role != plan.Gone && !d.Snapshots[i].OnlyCopy:
			// It may have become an only copy first. The order would then give the disk up, and hide the loss.
			return nil, fmt.Errorf("snapshot %s %w: someone else has deleted it, so diskpark deleted no snapshot of VM %s", now.Name, ErrChanged, v.Ref().Name)
		}
	}
	edited, err := orders.DeleteSnapshots(v.Input, d.names(), by)
	return edited, v.refusal(err)
}

func (d Deletion) finished(v VM) (bool, error) {
	done := true
	for _, disk := range v.Record.Disks {
		if !slices.ContainsFunc(d.names(), func(name string) bool { return disk.Snapshot(name) != nil }) {
			continue
		}
		for _, name := range d.names() {
			if kept := disk.Snapshot(name); kept != nil && !kept.ToDelete {
				return false, fmt.Errorf("snapshot %s %w, so it was kept; it may now be the only copy of disk %s", name, ErrChanged, disk.Ref.Name)
			}
		}
		done = false
		refused := slices.ContainsFunc(disk.Failures, func(f record.Failure) bool { return f.Verb == resource.Prune && !f.Cause.Passing() })
		if refused || v.Record.ReadFailure != nil || v.idle() && !v.Plan.Changed {
			return false, v.problem()
		}
	}
	return done, nil
}
