package reconcile

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/ledger"
	"github.com/diskpark/diskpark/internal/ledger/store"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/zone"
)

const (
	// maxAge is how old facts may be when a call is sent. It is well within the
	// lease, so a worker that has paused looks again rather than act on what it saw.
	maxAge = 10 * time.Second
	// A worker cannot tell a pause of its own from a slow answer, but pauses do not repeat.
	// After maxSlowPasses in a row, facts up to maxSlowAge old serve for all but a detach, delete or prune.
	maxSlowPasses = 2
	maxSlowAge    = 2 * time.Minute

	// With these many failures in a row, a worker leaves the VM to the sweep.
	maxReadFailures   = 8
	maxLedgerFailures = 4
)

var (
	errTooSlow      = &resource.Fault{Cause: resource.Unknown, Message: "read the VM and its disks within " + maxSlowAge.String()}
	tooSlowToDelete = &resource.Fault{Cause: resource.TooSlow, Message: "the VM and its operations could not be read within " + maxAge.String() + ", " +
		"and diskpark does not delete a disk on older information"}
)

// session is one worker's time with one VM.
type session struct {
	*Reconciler
	zone    *zone.Zone
	id      string
	log     *slog.Logger
	trigger Trigger
	// entry is the record as last read or written. Unless entryCurrent is set, the next pass reads it again.
	entry        ledger.Entry
	entryCurrent bool
	tookLease    bool
	// planned is set once a pass has got through; lastErr is why the last one did not.
	planned bool
	lastErr error
	// slowPasses counts the passes in a row whose reads took longer than maxAge.
	slowPasses int
	// singledOut and confirming say how soon the next pass needs quota: at once, or when some is left over.
	singledOut, confirming bool
	// crowdedOut is the call that the last plan had no room for. resumed is set once resumeWait has had its chance.
	crowdedOut resource.Verb
	resumed    bool

	// raised are the alerts that this worker has logged.
	raised []advice.Problem

	operations *operations
	cache      cache
	memory     memory
}

// run makes passes until the VM needs no worker, and retries transient failures with a back-off.
func (s *session) run(ctx context.Context) error {
	for failures := 0; ; {
		if err := budgetErr(ctx); err != nil {
			return err
		}
		done, err := s.pass(ctx)
		if err == nil && done {
			return nil
		}
		if err == nil {
			failures = 0
			continue
		}
		if budgetErr(ctx) == nil {
			s.lastErr = err
		}
		pause := time.Second / 4 << failures
		fault, read := errors.AsType[*resource.Fault](err)
		switch failures++; {
		case errors.Is(err, store.ErrConflict):
			failures, pause = 0, 0
		case read && fault.Cause == resource.RateLimited:
			failures, pause = 0, resource.UntilQuotaRefills(s.Now(), s.trigger.VM.String())
		case read && (!fault.Cause.Passing() || failures >= maxReadFailures),
			!read && (errors.Is(err, ledger.ErrUnreadable) || failures >= maxLedgerFailures):
			return err
		}
		s.entryCurrent = s.entryCurrent && read
		s.backOff(ctx, pause)
	}
}

// pass observes, plans, records and acts once, and reports whether this worker is done with the VM.
func (s *session) pass(ctx context.Context) (done bool, err error) {
	if err := s.refresh(ctx); err != nil {
		return false, err
	}
	if s.alreadySeen() {
		return true, nil
	}
	if lease := s.entry.Lease; lease.Holder != s.id && lease.Held(s.Now()) && (s.tookLease || !lease.Yields) {
		if s.tookLease {
			return true, nil // The worker that took over knows all that this one did.
		}
		return s.deferToHolder(ctx)
	}

	if s.resumeWait(ctx) {
		return false, nil
	}
	turn := s.admit(ctx)
	if turn == nil {
		return false, nil
	}
	defer turn.End()

	rec := s.entry.Clone()
	triggerAdded := s.trigger.apply(rec)
	next, seen, err := s.decide(ctx, rec)
	if err != nil {
		return false, err
	}
	if moved, err := s.followRenames(ctx, s.cache.last.VM); moved || err != nil {
		return false, err
	}
	if age := time.Since(seen); age <= maxAge {
		s.slowPasses = 0
	} else if s.slowPasses++; s.slowPasses <= maxSlowPasses || age > maxSlowAge {
		return false, errTooSlow
	} else {
		seen = time.Now()
	}
	s.planned = true
	if s.crowdedOut = makeRoom(turn, next.Actions); s.crowdedOut != "" {
		return false, nil
	}
	s.cache.listedAt = time.Time{}
	s.log.DebugContext(ctx, "planned", "rules", next.Rules)
	active := next.Active(s.Now())
	lease := s.entry.Lease
	if next.Changed || triggerAdded || !s.entry.Indexed() || lease.Marked || active != (lease.Holder == s.id) || !active && lease.Holder != "" || active && lease.Yields != next.OnlyRehearses() {
		if err := s.save(ctx, next, active); err != nil {
			return false, err
		}
	}
	s.trigger = Trigger{VM: s.trigger.VM}
	if !active && time.Since(seen) <= maxAge {
		s.writeStateLabel(ctx, rec, next)
	}
	if !active || time.Since(seen) > maxAge {
		return !active, nil
	}
	refused := s.operations.send(ctx, next.Actions, seen.Add(maxAge), s.slowPasses > 0)
	turn.End()
	s.memory.noteCalls(next.Actions)
	s.confirming = !refused && onlyConfirms(next.Actions)
	until := s.operations.watch(next.Actions)
	if slices.ContainsFunc(next.Actions, changesPower) {
		// Renewing records the operation, so that the log event of its end starts no second worker.
		if err := s.renew(ctx); err != nil {
			return false, err
		}
	}
	return false, s.wait(ctx, until)
}

func changesPower(a plan.Action) bool {
	return a.Call != nil && (a.Call.Verb == resource.Start || a.Call.Verb == resource.Stop)
}

// alreadySeen reports whether the trigger only reports the end of an operation that a live worker has waited for.
func (s *session) alreadySeen() bool {
	lease := s.entry.Lease
	return s.trigger.Ended != "" && s.trigger.Ended == s.entry.Awaited && (lease.Holder == "" || lease.Held(s.Now()))
}

// resumeWait takes up the wait for someone's stop that another worker has handed on, and reports whether it did.
// Until the VM has stopped, a pass would learn nothing.
func (s *session) resumeWait(ctx context.Context) bool {
	resumes := s.trigger.HandedOn && !s.resumed && !s.zone.Batch() && s.entry.Awaited != "" && s.entry.Status.State == string(resource.Stopping)
	s.entry.EachIntent(func(*record.Intent, resource.DiskRef) { resumes = false })
	if s.resumed = true; !resumes || slices.ContainsFunc(s.entry.Disks, (*record.Disk).IsOffVM) {
		return false
	}
	_, _ = s.zone.Await(ctx, resource.Stop.Scope(s.trigger.VM, resource.DiskRef{}), s.entry.Awaited) // The pass reports what cannot be read.
	s.entryCurrent = false
	return true
}

func (s *session) refresh(ctx context.Context) (err error) {
	if !s.entryCurrent {
		s.entry, err = s.Ledger.Get(ctx, s.trigger.VM)
		s.entryCurrent = err == nil
		s.memory = newMemory(s.zone) // Whoever has written to the record may know of a change.
	}
	return err
}

// save stores the plan's record, and with it every intent, before any call is sent (P6).
// It fails if anyone has written since the record was read, which was before the facts were.
func (s *session) save(ctx context.Context, next plan.Plan, keepLease bool) error {
	was := s.entry
	seen := s.cache.last
	next.Record.Book(record.Change{
		Was: was.Record, Now: s.Now(), Events: next.Events, VM: seen.VM, Snapshots: seen.Snapshots, Schedules: seen.SnapshotSchedules,
	}, s.Options.Terms())
	next.Record.Lease = record.Lease{}
	if keepLease {
		next.Record.Lease = s.newLease()
		next.Record.Lease.Yields = next.OnlyRehearses()
	}
	s.dropRaised(next.Record)
	next.Record.Alerts = append(next.Record.Alerts, newAlerts(was.Record, next)...)
	var err error
	switch {
	case !next.Forget || keepLease:
		err = s.put(ctx, next.Record)
	case was.Exists():
		if err = s.Ledger.Close(ctx, next.Record); err == nil {
			err = s.Ledger.Delete(ctx, was)
		}
	default:
		s.log.Debug("left alone: no diskpark label")
	}
	if err != nil {
		return err
	}
	s.tookLease = s.tookLease || keepLease
	s.operations.forgetRefusals()
	s.logPlan(ctx, next)
	s.raise(next.Record.Alerts)
	if keepLease || next.Forget || len(next.Record.Alerts) == 0 {
		return nil
	}
	// This worker has no other write to come, so it takes the raised alerts out of the record now.
	sent := next.Record.Clone()
	s.dropRaised(sent)
	return s.put(ctx, sent)
}

func (s *session) put(ctx context.Context, r *record.Record) error {
	entry, err := s.Ledger.Put(ctx, s.entry, r)
	if s.entryCurrent = err == nil; s.entryCurrent {
		s.entry = entry
	}
	return err
}
