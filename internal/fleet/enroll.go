package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/diskpark/diskpark/internal/record"
)

// Enroll gives diskpark's labels to those of the selected VMs that are not enrolled, and returns the VMs that then have them.
// It calls confirm, even if there are none, with the VMs to enroll. It does not wait for their disks to be parked.
func (f *Fleet) Enroll(ctx context.Context, selected Selection, labels map[string]string, confirm func([]VM) error) (enrolled []VM, err error) {
	if err := f.checkUnderstood(slices.Collect(maps.Keys(labels))...); err != nil {
		return nil, err
	}
	if selected.Named && selected.VMs[0].VM == nil {
		return nil, selected.VMs[0].NotEnrolled()
	}
	vms := selected.Where(func(v VM) bool { return v.VM != nil && !v.Enrolled() })
	for _, v := range vms {
		if err := cmp.Or(v.Err, f.CheckWatched(v.Ref().Project)); err != nil {
			return nil, err
		}
	}
	if err := confirm(vms); err != nil {
		return nil, err
	}
	jobs := newJobs(vms)
	label := func(ctx context.Context, v VM) error { return f.label(ctx, v, labels) }
	f.orderOnceLabelled(ctx, jobs, label, VM.Enrolled, func(VM) *record.Record { return nil })
	enrolled, err = f.conclude(ctx, jobs, notAll(jobs, "enrolled"))
	return enrolled, errors.Join(err, selected.Incomplete)
}

// label leaves a VM alone if its own diskpark labels have changed, since the plan that was agreed to rested on them.
func (f *Fleet) label(ctx context.Context, shown VM, labels map[string]string) error {
	v, err := f.reread(ctx, shown, f.glance)
	if err != nil {
		return err
	}
	if !maps.Equal(v.Labels(), shown.Labels()) {
		return fmt.Errorf("VM %s %w: someone has edited its diskpark labels, and it is left as it is", v.Ref().Name, ErrChanged)
	}
	return f.patiently(ctx, func() error { return f.Cloud.AddLabels(ctx, v.Ref(), labels) })
}
