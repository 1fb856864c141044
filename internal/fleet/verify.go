package fleet

import (
	"context"
	"slices"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/orders"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// Verified is a VM whose rehearsals have passed. Disks names those that were rehearsed, which may be none.
type Verified struct {
	VM    VM
	Disks []string
}

// Verify has the restore of each only copy rehearsed. It returns once the scratch disks are gone.
func (f *Fleet) Verify(ctx context.Context, vms ...VM) (passed []Verified, err error) {
	jobs := newJobs(vms)
	rehearsed := map[resource.VMRef]*[]string{}
	for _, v := range vms {
		rehearsed[v.Ref()] = new([]string)
	}
	f.orderEach(ctx, jobs, func(j *job, v VM) (*record.Record, error) {
		if !v.Known() {
			return nil, v.NotEnrolled()
		}
		ordered, err := orders.Verify(v.Input, f.User)
		if err = v.refusal(err); err != nil || ordered == nil {
			j.end(err)
			return nil, err
		}
		wanted := slices.DeleteFunc(slices.Clone(ordered.Disks), func(d *record.Disk) bool { return !d.Rehearsal.Ordered })
		var names []string
		for _, d := range wanted {
			names = append(names, d.Ref.Name)
		}
		*rehearsed[v.Ref()], j.finished = names, func(v VM) (bool, error) { return verified(v, wanted) }
		return ordered, nil
	})
	f.follow(ctx, jobs)
	done, err := f.conclude(ctx, jobs, notAll(jobs, "verified"))
	for _, v := range done {
		passed = append(passed, Verified{v, *rehearsed[v.Ref()]})
	}
	return passed, err
}

// verified goes by the stored record, since only a worker's result counts. wanted holds the disks as they were ordered.
func verified(v VM, wanted []*record.Disk) (bool, error) {
	if slices.ContainsFunc(v.Record.Disks, func(d *record.Disk) bool { return d.Rehearsal.UnderWay() }) {
		switch {
		case v.blocked(), v.Plan.Status.Code == advice.ScratchDiskKept:
			return false, v.problem()
		case v.idle() && !v.Plan.Changed:
			return false, v.advise(advice.ShowStatus, "the test restore for VM %s has to wait, and diskpark will run it as soon as it can", v.Ref().Name)
		}
		return false, nil
	}
	for _, was := range wanted {
		i := slices.IndexFunc(v.Record.Disks, func(d *record.Disk) bool {
			result := d.Rehearsal.Result
			return result.Snapshot == was.Latest.Snapshot && result.At.After(was.Rehearsal.Result.At)
		})
		if i < 0 {
			return false, v.advise(advice.ShowHistory, "disk %s was not verified, because it has been restored or its snapshot has been deleted in the meantime", was.Ref.Name)
		}
		if result := v.Record.Disks[i].Rehearsal.Result; result.Failed() {
			return false, v.advise(advice.Verify, "disk %s could not be restored from snapshot %s: %s", was.Ref.Name, result.Snapshot, result.Failure.Message)
		}
	}
	return true, nil
}
