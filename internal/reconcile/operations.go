package reconcile

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/zone"
)

// pollPause spaces out waits that return early or fail.
const pollPause = time.Second

// operations sends a session's calls and keeps track of what becomes of them.
// Its goroutines only wait; all deciding is done by the session's own.
type operations struct {
	cloud *zone.Zone
	now   func() time.Time
	// ended delivers when a call has been refused or an operation has ended.
	ended chan struct{}

	// follow starts a goroutine that lasts until stop.
	follow func(func(context.Context))
	stop   func()

	mu       sync.Mutex
	outcomes map[string]evidence.Outcome
	// watched holds the names of the operations waited for, and whether each has ended.
	watched map[string]bool
}

func newOperations(ctx context.Context, cloud *zone.Zone, now func() time.Time) *operations {
	ctx, cancel := context.WithCancel(ctx)
	var waits sync.WaitGroup
	return &operations{
		cloud: cloud, now: now, ended: make(chan struct{}, 1),
		follow:   func(wait func(context.Context)) { waits.Go(func() { wait(ctx) }) },
		stop:     func() { cancel(); waits.Wait() },
		outcomes: map[string]evidence.Outcome{}, watched: map[string]bool{},
	}
}

// send makes the plan's calls side by side, so that none lands long after the facts were read.
// If they were slow to read, it refuses every detach, delete and prune. It reports whether any call was refused.
func (o *operations) send(ctx context.Context, actions []plan.Action, notAfter time.Time, slow bool) (refused bool) {
	var sends sync.WaitGroup
	for _, action := range actions {
		if action.Call == nil {
			continue
		}
		sends.Go(func() {
			op, refusal := (*resource.Operation)(nil), tooSlowToDelete
			if !slow || !removesDisk(action) && !action.Call.Verb.RemovesSnapshot() {
				call := *action.Call
				call.NotAfter = notAfter
				op, refusal = o.cloud.Send(ctx, call)
			}
			o.mu.Lock()
			defer o.mu.Unlock()
			o.outcomes[action.Call.RequestID] = evidence.Outcome{Operation: op, Refusal: refusal}
			refused = refused || op == nil
			if op == nil || op.Done {
				o.signalEnded()
			} else {
				o.await(*op)
			}
		})
	}
	sends.Wait()
	return refused
}

// watch waits in the background for the plan's operations, and returns its earliest time to look again.
func (o *operations) watch(actions []plan.Action) (until time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, action := range actions {
		if action.Operation != nil && !o.await(*action.Operation) {
			action.Until = o.now().Add(pollPause) // A list still shows it running.
		}
		if !action.Until.IsZero() && (until.IsZero() || action.Until.Before(until)) {
			until = action.Until
		}
	}
	return until
}

// waitsFor reports whether the named operation is being followed, and has yet to end.
func (o *operations) waitsFor(name string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	ended, watched := o.watched[name]
	return watched && !ended
}

func (o *operations) signalEnded() {
	select {
	case o.ended <- struct{}{}:
	default:
	}
}

// await follows the operation unless that is being done, and reports whether its end is still to come.
func (o *operations) await(op resource.Operation) bool {
	if ended, watched := o.watched[op.Name]; watched {
		return !ended
	}
	o.watched[op.Name] = false
	if op.Own() {
		o.outcomes[op.RequestID] = evidence.Outcome{Operation: &op}
	}
	o.follow(func(ctx context.Context) {
		end := o.waitFor(ctx, op)
		if ctx.Err() != nil {
			return
		}
		o.mu.Lock()
		defer o.mu.Unlock()
		if end == nil {
			// The next pass asks afresh, and reports it if that fails too.
			delete(o.watched, op.Name)
			delete(o.outcomes, op.RequestID)
		} else if o.watched[op.Name] = true; op.Own() {
			o.outcomes[op.RequestID] = evidence.Outcome{Operation: end}
		}
		o.signalEnded()
	})
	return true
}

// waitFor returns the finished operation, or nil if it cannot be followed.
func (o *operations) waitFor(ctx context.Context, op resource.Operation) *resource.Operation {
	for ctx.Err() == nil {
		began := time.Now()
		end, err := o.cloud.Await(ctx, op.Scope, op.Name)
		switch {
		case end != nil && end.Done:
			return end
		case end != nil:
			pauseFor(ctx, pollPause-time.Since(began))
		case resource.IsRateLimited(err):
			pauseFor(ctx, resource.UntilQuotaRefills(o.now(), op.Name))
		default:
			pauseFor(ctx, pollPause)
			return nil
		}
	}
	return nil
}

// lookUp returns what has become of each intent, asking Compute Engine about those that this worker has not followed.
func (o *operations) lookUp(ctx context.Context, r *record.Record) (map[string]evidence.Outcome, error) {
	o.mu.Lock()
	select {
	case <-o.ended: // The copy below has that outcome.
	default:
	}
	known := maps.Clone(o.outcomes)
	o.mu.Unlock()

	var lookups errgroup.Group
	var mu sync.Mutex
	outcomes := maps.Clone(known)
	r.EachIntent(func(intent *record.Intent, disk resource.DiskRef) {
		outcome := known[intent.RequestID]
		if outcome.Operation != nil || outcome.NeverTaken(*intent) {
			return
		}
		lookups.Go(func() (err error) {
			if scope := intent.Verb.Scope(r.VM, disk); intent.Operation != "" {
				outcome.Operation, err = o.cloud.Operation(ctx, scope, intent.Operation)
			} else {
				outcome.Operation, err = o.cloud.OperationFor(ctx, scope, intent.RequestID, intent.At)
			}
			mu.Lock()
			defer mu.Unlock()
			outcomes[intent.RequestID] = outcome
			return err
		})
	})
	return outcomes, lookups.Wait()
}

// forgetRefusals is called once a stored plan has taken them into account.
func (o *operations) forgetRefusals() {
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(o.outcomes, func(_ string, outcome evidence.Outcome) bool { return outcome.Operation == nil })
}

// noteIn notes each known operation in the record, for whoever takes over.
func (o *operations) noteIn(r *record.Record) {
	o.mu.Lock()
	defer o.mu.Unlock()
	r.EachIntent(func(intent *record.Intent, _ resource.DiskRef) {
		if op := o.outcomes[intent.RequestID].Operation; op != nil {
			intent.Operation = op.Name
			if op.Effect.ChangesPower() {
				r.Awaited = op.Name
			}
		}
	})
}
