package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/resource"
)

// A snooze is only a label. So all that is here works with the rights to read one VM and to set its labels.

const labelPollEvery = 500 * time.Millisecond

// FindLive returns the existing VM that a person means, without its disks or its record.
func (f *Fleet) FindLive(ctx context.Context, typed string) (*resource.VM, error) {
	want, err := resource.ParseVM(f.Project, f.Zone, typed)
	if err != nil {
		return nil, NameError{err}
	}
	projects := f.projectsFor(want)
	vms, err := f.existing(ctx, want, projects)
	if fault, failed := errors.AsType[*resource.Fault](err); failed && fault.Cause == resource.Denied && len(vms) == 0 && want.Zone == "" {
		// Someone with rights on one VM cannot list the others.
		if want.Zone = f.DefaultZone; want.Zone == "" {
			return nil, NameError{fmt.Errorf("you do not have permission to list the VMs of %s, so add --zone to say where VM %s is", Place(projects, ""), want.Name)}
		}
		vms, err = f.existing(ctx, want, projects)
	}
	if len(vms) == 0 {
		return nil, cmp.Or(err, Advise(advice.ListVMs, "there is no VM %s in %s", want.Name, Place(projects, want.Zone)))
	}
	ref, err := f.oneOf(refsOf(vms), ToChange)
	if err != nil {
		return nil, err
	}
	return vms[slices.Index(refsOf(vms), ref)], nil
}

// Snooze has the VM's schedule leave it alone until then or, for the zero time, ends its snooze.
// It returns once the VM shows the change.
func (f *Fleet) Snooze(ctx context.Context, vm *resource.VM, until time.Time) error {
	value := ""
	edit := func() error {
		return f.Cloud.RemoveLabels(ctx, vm.Ref, func(key string) bool { return key == policy.SnoozeLabel })
	}
	if !until.IsZero() {
		if err := f.checkUnderstood(policy.SnoozeLabel); err != nil {
			return err
		}
		if !policy.ForVM(vm.Labels).Enrolled() {
			refusal := fmt.Errorf("VM %s has no diskpark label, so none of diskpark's schedules starts or stops it", vm.Ref.Name)
			return advisedError{refusal, advice.Step{Action: advice.Enroll, VM: vm.Ref}}
		}
		value = until.UTC().Format(policy.SnoozeLayout)
		edit = func() error { return f.Cloud.AddLabels(ctx, vm.Ref, map[string]string{policy.SnoozeLabel: value}) }
	}
	if err := f.patiently(ctx, edit); err != nil {
		return err
	}
	// Waiting for the operation would take a right on the whole project.
	fingerprint := vm.LabelFingerprint
	for end := time.Now().Add(labelTime); time.Now().Before(end); {
		var now *resource.VM
		switch err := f.patiently(ctx, func() (err error) { now, err = f.Cloud.VM(ctx, vm.Ref); return err }); {
		case err != nil:
			return err
		case now == nil:
			return fmt.Errorf("VM %s %w", vm.Ref.Name, ErrChanged)
		}
		if got, set := now.Labels[policy.SnoozeLabel]; got == value && set != until.IsZero() {
			return nil
		}
		if overtaken(&fingerprint, now) {
			if err := f.patiently(ctx, edit); err != nil {
				return err
			}
		}
		if gax.Sleep(ctx, labelPollEvery) != nil {
			return ctx.Err()
		}
	}
	return fmt.Errorf("the change to the label %s was accepted, but VM %s still does not show it after %v; try again", policy.SnoozeLabel, vm.Ref.Name, labelTime)
}

// SnoozeAll is Snooze for several VMs, and returns the result for each.
func (f *Fleet) SnoozeAll(ctx context.Context, vms []*resource.VM, until time.Time) []error {
	results := make([]error, len(vms))
	_ = inParallel(vms, func(i int, vm *resource.VM) error { results[i] = f.Snooze(ctx, vm, until); return nil }) // One failure stops no other.
	return results
}
