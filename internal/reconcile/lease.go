package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/diskpark/diskpark/internal/ledger"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// The lease saves work and keeps calls in order. Safety does not rest on it:
// that comes from compare-and-swap, request IDs and reading again.
const (
	leaseLife = 30 * time.Second
	// renewAhead is what is left of a lease when it is renewed.
	renewAhead = 20 * time.Second
)

func (s *session) newLease() record.Lease {
	return record.Lease{Holder: s.id, Until: s.Now().UTC().Add(leaseLife)}
}

// deferToHolder stores the trigger and marks the lease, so that its holder plans again. It then waits
// for the holder to write. If the lease expires first, the next pass takes over.
func (s *session) deferToHolder(ctx context.Context) (done bool, err error) {
	marked := s.entry.Clone()
	s.trigger.apply(marked)
	marked.Lease.Marked, marked.Lease.Urgent = true, marked.Lease.Urgent || !s.zone.Batch() && !s.trigger.CanWait
	if err := s.put(ctx, marked); err != nil {
		return false, err
	}
	s.trigger = Trigger{VM: s.trigger.VM, Hints: s.trigger.Hints}
	for s.entry.Lease == marked.Lease {
		if !marked.Lease.Held(s.Now()) || budgetErr(ctx) != nil {
			return false, nil
		}
		s.sleep(ctx, marked.Lease.Until.Sub(s.Now()), nil)
		s.entryCurrent = s.entryCurrent && !s.zone.Batch()
		if err := s.refresh(ctx); err != nil {
			return false, err
		}
	}
	return true, nil
}

// wait keeps the lease until an operation ends, the record is marked, or the time comes (if it is set).
func (s *session) wait(ctx context.Context, until time.Time) error {
	for s.entryCurrent && budgetErr(ctx) == nil {
		renewAt := s.entry.Lease.Until.Add(-renewAhead)
		if !s.Now().Before(renewAt) {
			if err := s.renew(ctx); err != nil {
				return err
			}
			continue
		}
		if !until.IsZero() && until.Before(renewAt) {
			renewAt = until
		}
		if s.sleep(ctx, renewAt.Sub(s.Now()), s.operations.ended) || !until.IsZero() && !s.Now().Before(until) {
			break
		}
	}
	return nil
}

// backOff waits out the whole pause after a failure, and keeps the lease meanwhile.
func (s *session) backOff(ctx context.Context, pause time.Duration) {
	for end := time.Now().Add(pause); time.Now().Before(end) && budgetErr(ctx) == nil; {
		if s.entryCurrent && s.entry.Lease.Holder == s.id && !s.Now().Before(s.entry.Lease.Until.Add(-renewAhead)) {
			_ = s.renew(ctx) // The next pass finds out whether the lease was lost.
		}
		pauseFor(ctx, min(time.Until(end), leaseLife-renewAhead))
	}
}

// pauseFor drops the error, since every caller goes on to check its context.
func pauseFor(ctx context.Context, d time.Duration) { _ = gax.Sleep(ctx, d) }

func (s *session) renew(ctx context.Context) error {
	renewed := s.entry.Clone()
	renewed.Lease.Until = s.newLease().Until
	s.operations.noteIn(renewed)
	s.dropRaised(renewed)
	return s.put(ctx, renewed)
}

// sleep returns after d, or sooner if the record changes or woken delivers; it reports the last.
func (s *session) sleep(ctx context.Context, d time.Duration, woken <-chan struct{}) (wasWoken bool) {
	select {
	case <-woken:
		return true
	default:
	}
	if d <= 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, d)
	changed := make(chan bool, 1)
	go func(entry ledger.Entry) {
		// A batch has more workers than a connection to Firestore has room for listeners.
		heard := !s.zone.Batch() && s.Ledger.Await(ctx, entry) == nil
		if !heard {
			<-ctx.Done() // Without a listener, a mark is noticed at the next renewal.
		}
		changed <- heard
	}(s.entry)

	var hasChanged bool
	select {
	case hasChanged = <-changed:
		cancel()
	case <-woken:
		cancel()
		wasWoken, hasChanged = true, <-changed
	}
	s.entryCurrent = s.entryCurrent && !hasChanged
	return wasWoken
}

// releaseLease gives the lease up with work still to do, and records why if Compute
// Engine could not be read. It fails only if that leaves something unrecorded.
func (s *session) releaseLease(ctx context.Context, readFailure *resource.Fault) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTime)
	defer cancel()
	errUnchanged := errors.New("nothing to write")
	newFailure := false
	_, err := s.Ledger.Update(ctx, s.trigger.VM, func(r *record.Record) error {
		changed := s.trigger.apply(r)
		changed = s.dropRaised(r) || changed
		if r.Lease.Holder == s.id {
			r.Lease, changed = record.Lease{}, true
			s.operations.noteIn(r)
		}
		if newFailure = readFailure != nil && (r.ReadFailure == nil || r.ReadFailure.Cause != readFailure.Cause); newFailure {
			r.ReadFailure = readFailure
		}
		if !changed && !newFailure {
			return errUnchanged
		}
		return nil
	})
	if newFailure {
		Report(s.log, plan.ReadProblem(readFailure))
	}
	mustRecord := readFailure != nil || s.trigger.Request.Open() || !s.trigger.Refused.At.IsZero()
	if errors.Is(err, errUnchanged) || !mustRecord {
		return nil
	}
	return err
}
