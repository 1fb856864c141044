package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/orders"
	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/record"
)

// Release removes diskpark's labels, waits until the disks are back, and returns the VMs for which that worked.
// It calls confirm, even if there are none, with the VMs to release. Once it has succeeded for all, diskpark can be uninstalled.
func (f *Fleet) Release(ctx context.Context, selected Selection, confirm func([]VM) error) (released []VM, err error) {
	// The labels go before the record is written, so a refusal by the ledger would come too late.
	if err := f.CheckUpgraded(); err != nil {
		return nil, err
	}
	vms := selected.Where(func(v VM) bool { return v.Known() || len(v.Labels()) > 0 })
	if err := confirm(vms); err != nil {
		return nil, err
	}
	// Every VM loses its labels before any is waited for, so that the functions work on all at once.
	jobs := newJobs(vms)
	for _, j := range jobs {
		j.finished = f.disksBack
	}
	f.orderOnceLabelled(ctx, jobs, f.unlabel, func(v VM) bool { return len(v.Labels()) == 0 }, func(v VM) *record.Record {
		if !v.Entry.Exists() && !v.Renamed() {
			return nil
		}
		return orders.Release(v.Input, f.User)
	})
	for _, j := range unended(jobs) {
		if labels := j.before.Labels(); len(labels) > 0 && f.Observer != nil {
			f.Observer.Notice("VM " + NameAmong(j.before.Ref(), vms) + ": removed the labels " + LabelList(labels))
		}
	}
	f.follow(ctx, jobs)
	released, err = f.conclude(ctx, jobs, func(failed int) error {
		if !selected.All {
			return notAll(jobs, "released")(failed)
		}
		return Advise(advice.ReleaseAll, "%d of %d VMs are not released, so do not uninstall diskpark yet", failed, len(jobs))
	})
	if err != nil {
		return released, errors.Join(err, selected.Incomplete)
	}
	return released, cmp.Or(selected.Incomplete, f.checkNoneJoined(ctx, selected, vms))
}

// checkNoneJoined fails a release of all if a VM has been enrolled meanwhile, which consent does not cover.
func (f *Fleet) checkNoneJoined(ctx context.Context, selected Selection, shown []VM) error {
	if !selected.All {
		return nil
	}
	now, err := f.List(ctx)
	for _, v := range now.Where(VM.Enrolled) {
		if !slices.ContainsFunc(shown, func(s VM) bool { return s.id() == v.id() }) {
			return Advise(advice.ReleaseAll, "the list of VMs %w: VM %s has been given a diskpark label, so do not uninstall diskpark yet", ErrChanged, v.Ref().Name)
		}
	}
	return cmp.Or(err, now.Incomplete)
}

func (f *Fleet) unlabel(ctx context.Context, shown VM) error {
	if shown.Err != nil {
		return shown.Err
	}
	v, err := f.reread(ctx, shown, f.glance)
	if err != nil || len(v.Labels()) == 0 {
		return err
	}
	ours := func(key string) bool { return policy.Owns(key) || key == policy.StateLabel }
	return f.patiently(ctx, func() error { return f.Cloud.RemoveLabels(ctx, v.Ref(), ours) })
}
