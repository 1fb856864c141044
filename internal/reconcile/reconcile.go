// Package reconcile brings each VM to its wanted state: it observes, plans,
// records its intents, acts, and goes round again. It decides nothing itself.
// It may import plan, zone, gce, ledger and the types.
package reconcile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"runtime/pprof"
	"sync"
	"time"

	"github.com/diskpark/diskpark/internal/gce"
	"github.com/diskpark/diskpark/internal/ledger"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/zone"
)

// Reconciler is safe for concurrent use, on one VM or many.
type Reconciler struct {
	Cloud   *gce.Client
	Ledger  *ledger.Ledger
	Options plan.Options
	Log     *slog.Logger
	// Now is this worker's clock, which others need not agree with.
	Now func() time.Time
	// Quota is how many reads, and how many writes, Compute Engine allows a region in a minute. Zero is no limit.
	Quota int
	// Done, if set, is called as the work on each VM ends.
	Done func()
}

// Trigger names a VM to look at. Only a request and a refused start, which
// leave no trace in Compute Engine, carry anything more.
type Trigger struct {
	VM      resource.VMRef
	Request record.Request
	Refused record.RefusedStart
	// Ended names the operation whose end the trigger tells of, if that is all it does.
	Ended string
	// CanWait means that the trigger tells only of an edit, which comes for hundreds of VMs at once when a fleet is relabelled.
	CanWait bool
	// HandedOn means that another worker ran out of time, and published this trigger.
	HandedOn bool
	// Rehearse is set when the sweep has chosen the VM for the rehearsals that are due.
	Rehearse record.Cadence
	// Hints are facts to read even if the planner does not ask, because the trigger suggests that they have changed.
	Hints []evidence.Fact
}

// apply puts the trigger's request, refused start or rehearsals in the record, and reports whether that changed it.
func (t Trigger) apply(r *record.Record) bool {
	heard, ordered := r.HearOf(t.Refused), r.OrderRehearsals(t.Rehearse)
	return r.Accept(t.Request) || heard || ordered
}

// releaseTime is what releasing the lease may take after the budget has ended.
const releaseTime = time.Second

// Reconcile works on VMs of one zone, side by side, until they are at rest or ctx ends. The caller must hand on those that
// are unfinished. It returns an error only if it could not use the ledger, since any other failure is recorded there.
func (r *Reconciler) Reconcile(ctx context.Context, triggers ...Trigger) (unfinished []resource.VMRef, err error) {
	z, ctx := zone.Open(ctx, zone.Options{Cloud: r.Cloud, Ledger: r.Ledger, Now: r.Now, VM: triggers[0].VM, VMs: len(triggers), Quota: r.Quota})
	defer z.Close()
	left, errs := make([]bool, len(triggers)), make([]error, len(triggers))
	var workers sync.WaitGroup
	for i, t := range triggers {
		workers.Go(func() {
			defer func() {
				if r.Done != nil {
					r.Done()
				}
				if cause := recover(); cause != nil {
					errs[i] = fmt.Errorf("%w on VM %s: %v\n%s", ErrPanic, t.VM, cause, debug.Stack())
				}
			}()
			// The label tells one VM's worker from another's in a profile.
			pprof.Do(ctx, pprof.Labels("vm", t.VM.Name), func(ctx context.Context) { left[i], errs[i] = r.reconcileVM(ctx, z, t) })
		})
	}
	workers.Wait()
	for i, t := range triggers {
		if left[i] {
			unfinished = append(unfinished, t.VM)
		}
	}
	return unfinished, errors.Join(errs...)
}

// ErrPanic marks a bug that ended the work on one VM. The rest of its batch carries on.
var ErrPanic = errors.New("a worker panicked")

func (r *Reconciler) reconcileVM(ctx context.Context, z *zone.Zone, t Trigger) (unfinished bool, err error) {
	s := &session{Reconciler: r, zone: z, trigger: t, id: rand.Text(), log: r.Log.With("vm", t.VM.String())}
	s.cache.deletedVMs = map[string]bool{}
	s.operations = newOperations(ctx, z, r.Now)
	err = s.run(ctx)
	s.operations.stop()

	// Work that a second worker could not begin in all its time is not handed on for ever.
	stalled := budgetErr(ctx) != nil && t.HandedOn && !s.planned && errors.As(s.lastErr, new(*resource.Fault))
	if err != nil && stalled {
		err = s.lastErr
	}
	fault, readFailed := errors.AsType[*resource.Fault](err)
	switch {
	case err == nil:
		return false, nil
	case errors.Is(err, ledger.ErrUnreadable):
		Report(s.log, plan.RecordProblem(err))
		return false, nil
	case budgetErr(ctx) != nil && !stalled:
		return true, s.releaseLease(ctx, nil)
	case readFailed:
		return false, s.releaseLease(ctx, &resource.Fault{Cause: fault.Cause, Message: err.Error()})
	default:
		return false, err
	}
}

// budgetErr is ctx.Err, but does not wait for the context's timer to notice the deadline.
func budgetErr(ctx context.Context) error {
	if deadline, set := ctx.Deadline(); set && !time.Now().Before(deadline) {
		return context.DeadlineExceeded
	}
	return ctx.Err()
}
