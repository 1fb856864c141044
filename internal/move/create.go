package move

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/gce"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// youth is how long the new VM may have existed and still be stopped because the old one has run.
// After that someone may be at work on it, so the move is finished and the old VM is reported.
const youth = 10 * time.Minute

// newVM returns the VM that the move has made, or nil. If its operation has been forgotten, it is known by its disks.
func newVM(ctx context.Context, f *fleet.Fleet, from resource.VMRef, m record.Move) (*gce.Instance, error) {
	if m.NewID != "" {
		return f.Cloud.Instance(ctx, byID(m.To, m.NewID))
	}
	vm, err := f.Cloud.Instance(ctx, m.To)
	if vm == nil {
		return nil, err
	}
	boot := m.Disks[0]
	ref := copyRef(boot, from, m.To)
	if live, err := f.Cloud.Disk(ctx, ref); err != nil || live != nil && live.ID == boot.CopyID && vm.Attachment(ref) != nil {
		return vm, err
	}
	entry, err := f.Ledger.Get(ctx, m.To)
	if err == nil && slices.ContainsFunc(entry.Disks, func(d *record.Disk) bool { return d.VMID == vm.ID && d.Origin == boot.CopyID }) {
		return vm, nil
	}
	return nil, err
}

// create takes the next step while the new VM may exist: towards it, or back from it.
func (r *run) create(ctx context.Context) error {
	made, err := newVM(ctx, r.Fleet, r.from, r.move)
	switch {
	case err != nil:
		return err
	case made != nil && r.move.NewID == "" && made.LastStart.IsZero() && (made.Power == resource.Starting || made.Power == resource.Stopping):
		// A VM that found no capacity can be read for a while before it disappears.
		r.Show("Waiting for the new VM")
		if err := r.report(ctx); err != nil {
			return err
		}
		return gax.Sleep(ctx, 5*pollEvery)
	case made != nil && r.move.NewID == "":
		return r.save(ctx, func(m *record.Move) { m.NewID = made.ID })
	case made != nil && r.move.Abandoned == "":
		return r.arrive(ctx, made)
	case r.leaving():
		return r.goBack(ctx, made)
	case r.move.NewID != "":
		return refuse("the new VM has been deleted")
	}
	return r.makeVM(ctx)
}

// makeVM frees the static addresses, and then makes the VM. The old VM is read again before each.
func (r *run) makeVM(ctx context.Context) error {
	var disks []resource.AttachedDisk
	for _, d := range r.move.Disks {
		switch live, err := r.copyOf(ctx, d); {
		case err != nil:
			return err
		case live == nil || live.LastAttach.After(r.move.CreateFailed):
			return refuse("the copy of disk %s has been deleted, or used by another VM", d.Ref.Name)
		default:
			disks = append(disks, resource.AttachedDisk{Disk: live.Ref, Attachment: d.Attachment})
		}
	}
	old, err := r.confirmSource(ctx)
	if err != nil {
		return err
	}
	if obstacles := old.Obstacles(); len(obstacles) > 0 {
		return refuse("%s", strings.Join(obstacles, "; "))
	}
	if calls := r.removeAddresses(old.Instance); len(calls) > 0 {
		return r.perform(ctx, calls...)
	}
	to := r.move.To
	return r.perform(ctx, onVM(createVM, "VM "+to.Name+": created in zone "+to.Zone, to, r.Cloud.CreateVM(old.Instance, to, disks, r.move.Addresses)))
}

func (r *run) removeAddresses(vm *gce.Instance) (calls []call) {
	for _, a := range vm.Addresses() {
		if slices.ContainsFunc(r.move.Addresses, func(moving resource.StaticAddress) bool { return moving.IP == a.IP }) {
			where := " from the VM in zone " + vm.Ref.Zone
			calls = append(calls, onVM("remove address "+a.IP+where, "address "+a.IP+": removed"+where, vm.Ref, r.Cloud.RemoveAddress(vm, a)))
		}
	}
	return calls
}

// arrive looks for a start of the old VM that came between the last look and the new VM's own.
func (r *run) arrive(ctx context.Context, made *gce.Instance) error {
	old, operations, err := readPower(ctx, r.Fleet, r.from, r.move.VMID)
	if err != nil {
		return err
	}
	if old != nil && ranSince(r.move.Rest, old, operations) && r.Now().Sub(made.Created) < youth {
		return r.abandon(ctx, oldVMRan)
	}
	return r.save(ctx, func(m *record.Move) { m.Stage, m.Full = record.Finishing, nil })
}

// finish hands the new VM what remains, and deletes the move's own snapshots.
func (r *run) finish(ctx context.Context) error {
	if deleted, err := r.deleteSnapshots(ctx); deleted || err != nil {
		return err
	}
	made, err := newVM(ctx, r.Fleet, r.from, r.move)
	if err != nil {
		return err
	}
	if made != nil {
		if err := r.handOver(ctx, made); err != nil {
			return err
		}
	}
	err = r.update(ctx, func(rec *record.Record) {
		if rec.Retire(*rec.Move, rec.Move.Seen); made != nil {
			rec.Tally = record.Tally{Since: r.Now().UTC(), At: r.Now().UTC()}
		}
	})
	r.ended = err == nil
	return err
}

func (r *run) handOver(ctx context.Context, made *gce.Instance) error {
	old, err := r.Cloud.Instance(ctx, byID(r.from, r.move.VMID))
	if err != nil {
		return err
	}
	if old != nil {
		if err := r.Cloud.CopyIAMPolicy(ctx, old, made); err != nil {
			return err
		}
		if names := old.Differences(made, r.move.Addresses); len(names) > 0 {
			r.Log("These settings of the new VM differ from those of the old one: %s.", strings.Join(names, ", "))
		}
	}
	for _, d := range r.move.Disks {
		if live, err := r.copyOf(ctx, d); err != nil {
			return err
		} else if live != nil && len(resource.Differences(d.Settings, live.Settings)) > 0 {
			r.Log("The copy of disk %s differs: %s.", d.Ref.Name, strings.Join(resource.Differences(d.Settings, live.Settings), "; "))
		}
	}
	was, err := r.Ledger.Get(ctx, r.from)
	if err != nil {
		return err
	}
	if was.Move == nil || was.Move.Holder != r.id {
		return errTakenOver
	}
	moved := record.Event{At: r.Now().UTC(), Kind: record.Moved, By: r.move.By, Detail: "from " + r.from.Name + " in zone " + r.from.Zone}
	_, err = r.Ledger.Update(ctx, made.Ref, func(rec *record.Record) error {
		rec.Inherit(was.Record, moved, r.Options().Prices)
		return nil
	})
	return err
}
