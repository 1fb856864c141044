package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/ledger/store"
	"github.com/diskpark/diskpark/internal/plan/orders"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/shared/request"
)

// maxConflicts bounds an order that keeps losing the race for the record.
const maxConflicts = 20

// reader is Fleet.Get or Fleet.glance.
type reader func(context.Context, resource.VMRef) (VM, error)

// reread reads a VM that an operator was shown, and refuses another that has taken its name.
// A question can wait for hours, and a VM or a disk can go without the record changing.
func (f *Fleet) reread(ctx context.Context, shown VM, read reader) (VM, error) {
	if err := f.CheckWatched(shown.Ref().Project); err != nil {
		return shown, err
	}
	v, err := read(ctx, shown.Ref())
	if err = cmp.Or(err, v.Err); err == nil && v.id() != shown.id() {
		err = fmt.Errorf("VM %s %w: it was deleted or created again, so this command has not touched it", shown.Ref().Name, ErrChanged)
	}
	return v, err
}

// orderEach edits the record of each VM as it is now, stores the edit, and has a worker carry it out. A job ends if its order is not stored.
func (f *Fleet) orderEach(ctx context.Context, jobs []*job, edit func(*job, VM) (*record.Record, error)) {
	attempt(jobs, func(j *job) error {
		return f.storeOrder(ctx, j.before, f.Get, func(v VM) (*record.Record, error) { return edit(j, v) })
	})
	f.announce(ctx, jobs)
}

// storeOrder edits the record of the VM as it is now, and stores the edit if there is one.
func (f *Fleet) storeOrder(ctx context.Context, shown VM, read reader, edit func(VM) (*record.Record, error)) error {
	for range maxConflicts {
		v, err := f.reread(ctx, shown, read)
		if err != nil {
			return err
		}
		edited, err := edit(v)
		if err != nil || edited == nil {
			return err
		}
		if v.Renamed() {
			err = cmp.Or(f.followRenames(ctx, v), store.ErrConflict) // Either way, the record is read again.
		} else {
			_, err = f.Ledger.Put(ctx, v.Entry, edited)
		}
		if !errors.Is(err, store.ErrConflict) {
			return ledgerFailure(err, f.Config)
		}
	}
	return fmt.Errorf("the ledger's record of VM %s keeps changing; try again", shown.Ref().Name)
}

// announce tells the workers of the jobs that have been ordered. An interrupt must not keep that from them.
func (f *Fleet) announce(ctx context.Context, jobs []*job) {
	jobs = unended(jobs)
	if err := f.wakeWorkers(context.WithoutCancel(ctx), jobs); err != nil {
		for _, j := range jobs {
			j.end(fmt.Errorf("your command is recorded in the ledger, but will not be carried out until the next sweep: %w", err))
		}
	}
}

// followRenames makes one of the moves that the VM's record was shown as having had.
func (f *Fleet) followRenames(ctx context.Context, v VM) error {
	if v.Former.Exists() {
		return f.Ledger.Move(ctx, v.Former, v.VM, f.Now())
	}
	return f.Ledger.Move(ctx, v.Entry, v.Departed[0], f.Now())
}

// wakeWorkers has workers look at the VMs now, not at the next sweep.
func (f *Fleet) wakeWorkers(ctx context.Context, jobs []*job) error {
	var checks []request.Message
	for _, ref := range refsOfJobs(jobs) {
		checks = append(checks, request.Message{Check: &ref})
	}
	_, err := f.Bus.Publish(ctx, request.StartTopic, checks...)
	return PublishFailure(err, request.StartTopic, f.Config)
}

// refusal says why an order cannot be given. An out-of-date record comes first, since the order would rest on it (P2, P4).
func (v VM) refusal(orderErr error) error {
	if _, lost := v.Rebuilt(); len(lost) > 0 {
		return Advise(advice.RebuildLedger, "snapshot %s of VM %s is not in the ledger", lost[len(lost)-1].Snapshot, v.Ref().Name)
	}
	if errors.Is(orderErr, orders.ErrNoSuchSnapshot) {
		return v.advise(advice.ListSnapshots, "%w", orderErr)
	}
	if orderErr != nil && v.Record.Move.Holds(v.id()) {
		return advisedError{orderErr, track.AdviseOnMove(v.Record)}
	}
	return orderErr
}
