package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/orders"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// RestoreOrder asks for a VM's disks without starting it.
type RestoreOrder = orders.RestoreOrder

// Replacement is a disk that would be snapshotted and deleted. Source is the snapshot
// that takes its place, or empty if it makes way for a parked disk of its name.
type Replacement struct{ Disk, DiskID, Source string }

// Restored is a VM whose disks have come back, with its record as it was ordered.
type Restored struct {
	Before, After VM
	Ordered       *record.Record
}

// Restore brings disks back. It calls confirm for each VM of which a disk would be replaced.
func (f *Fleet) Restore(ctx context.Context, order RestoreOrder, confirm func([]Replacement) error, vms ...VM) (restored []Restored, err error) {
	if err := f.CheckUpgraded(); err != nil {
		return nil, err
	}
	order.By = f.User
	jobs, results, agreed := newJobs(vms), map[resource.VMRef]*Restored{}, map[*job][]Replacement{}
	for _, j := range jobs {
		results[j.before.Ref()] = &Restored{Before: j.before}
		if agreed[j], err = f.consentToRestore(j.before, order, confirm); err != nil {
			j.end(err)
		}
	}
	f.orderEach(ctx, jobs, func(j *job, v VM) (*record.Record, error) {
		ordered, err := orders.Restore(v.Input, order)
		if err == nil && !within(replacements(ordered), agreed[j]) {
			err = fmt.Errorf("a disk of VM %s %w, so nothing was restored; try again", v.Ref().Name, ErrChanged)
		}
		results[v.Ref()].Ordered = ordered
		j.finished = func(v VM) (bool, error) {
			if done, err := f.disksBack(v); !done {
				return false, err
			}
			return true, checkSources(ordered, v)
		}
		return ordered, v.refusal(err)
	})
	f.follow(ctx, jobs)
	done, err := f.conclude(ctx, jobs, notAll(jobs, "restored"))
	for _, v := range done {
		results[v.Ref()].After = v
		restored = append(restored, *results[v.Ref()])
	}
	return restored, err
}

// consentToRestore tries the order on the VM as it was shown, and returns the replacements that the operator has agreed to.
func (f *Fleet) consentToRestore(v VM, order RestoreOrder, confirm func([]Replacement) error) ([]Replacement, error) {
	if v.Err != nil || !v.Known() {
		return nil, cmp.Or(v.Err, v.NotEnrolled())
	}
	ordered, err := orders.Restore(v.Input, order)
	if err = v.refusal(err); err != nil {
		return nil, err
	}
	for _, d := range ordered.Disks {
		if d.Recover && len(order.From) == 0 && !wasParked(ordered, d) {
			f.Warn("Disk %s is restored as it was at %s. Someone other than diskpark deleted it, so it may have had newer data.", d.Ref.Name, resource.When(d.Latest.Requested))
		}
	}
	agreed := replacements(ordered)
	if len(agreed) > 0 {
		err = confirm(agreed)
	}
	return agreed, err
}

// wasParked reports whether the last that the history knows of the disk is that diskpark deleted it.
func wasParked(r *record.Record, d *record.Disk) bool {
	for _, e := range slices.Backward(r.History) {
		if e.Disk == d.Ref.Name && (e.Kind == record.Parked || e.Kind == record.Restored || e.Kind == record.Snapshotted) {
			return e.Kind == record.Parked
		}
	}
	return false
}

func replacements(r *record.Record) (all []Replacement) {
	for _, d := range r.Disks {
		if d.IsBeingReplaced() {
			all = append(all, Replacement{d.Ref.Name, d.ID, d.Replace.Then})
		}
	}
	return all
}

// within reports whether consent covers every one of the changes.
func within[T comparable](changes, agreed []T) bool {
	return !slices.ContainsFunc(changes, func(change T) bool { return !slices.Contains(agreed, change) })
}

// checkSources goes by Compute Engine's own word that each disk was made from the snapshot ordered.
func checkSources(ordered *record.Record, v VM) error {
	for _, d := range ordered.Disks {
		name := d.Replace.Then
		if d.Recover || d.IsParked() && ordered.Owns(d) {
			name = d.Latest.Snapshot
		}
		source := d.Snapshot(name)
		made := func(live *resource.Disk) bool { return live != nil && live.SourceSnapshotID == source.ID }
		if source != nil && !slices.ContainsFunc(slices.Collect(maps.Values(v.Disks)), made) {
			return v.advise(advice.ShowHistory, "disk %s was not restored from snapshot %s", d.Ref.Name, name)
		}
	}
	return nil
}
