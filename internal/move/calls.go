package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/diskpark/diskpark/internal/gce"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

const (
	// reportEvery spaces the move's signs of life, and its looks at the old VM, during a long wait.
	reportEvery = 20 * time.Second
	// sendTime is how long after it was recorded an earlier command's call may still reach Compute Engine.
	sendTime = 35 * time.Second
)

// createVM is the purpose of the one call whose operation the record must remember.
const createVM = "create the new VM"

// call is one write to Compute Engine.
type call struct {
	// purpose completes "could not", and tells a repeat of this call from another.
	purpose string
	// done is logged when the call has worked.
	done  string
	scope resource.Scope
	send  gce.Write
}

// callError is the failure of a write, as opposed to that of a read.
type callError struct{ error }

func (c callError) Unwrap() error { return c.error }

func failedTo(purpose string, fault *resource.Fault) error {
	return callError{fmt.Errorf("could not %s: %w", purpose, fault)}
}

// usual makes a call of the kind that workers make too.
func (r *run) usual(purpose, done string, c resource.Call) call {
	c.VM = cmp.Or(c.VM, r.from)
	return call{purpose, done, c.Verb.Scope(c.VM, c.Disk), func(ctx context.Context, requestID string) (*resource.Operation, *resource.Fault) {
		c.RequestID = requestID
		op, fault := r.Cloud.Send(ctx, c)
		if c.Verb == resource.Delete && fault != nil && (fault.Cause == resource.NotFound || fault.Cause == resource.Refused) {
			c.ByName = true // Google does not promise that a disk can be deleted by its ID.
			return r.Cloud.Send(ctx, c)
		}
		return op, fault
	}}
}

func onVM(purpose, done string, vm resource.VMRef, send gce.Write) call {
	return call{purpose, done, resource.Scope{Project: vm.Project, Zone: vm.Zone}, send}
}

// perform records the calls, sends them all, and waits for each. A call that an earlier
// command may have sent keeps its request ID, so that Compute Engine does it once (P6).
func (r *run) perform(ctx context.Context, calls ...call) error {
	if err := r.save(ctx, func(m *record.Move) {
		for _, c := range calls {
			i := slices.IndexFunc(m.Calls, func(o record.MoveCall) bool { return o.Purpose == c.purpose })
			if i < 0 {
				m.Attempt++
				id := resource.RequestID("move", m.VMID, m.At.UnixNano(), m.Attempt, m.Holder)
				i, m.Calls = len(m.Calls), append(m.Calls, record.MoveCall{Purpose: c.purpose, RequestID: id, Zone: c.scope.Zone, Region: c.scope.Region})
			}
			m.Calls[i].At = m.Seen
		}
	}); err != nil {
		return err
	}
	r.drained = false
	operations, faults, waiting := make([]*resource.Operation, len(calls)), make([]*resource.Fault, len(calls)), make([]string, len(calls))
	for i, c := range calls {
		recorded := r.move.Calls[slices.IndexFunc(r.move.Calls, func(o record.MoveCall) bool { return o.Purpose == c.purpose })]
		operations[i], faults[i] = c.send(ctx, recorded.RequestID)
		waiting[i] = "Waiting for Compute Engine to " + c.purpose
	}
	var first error
	for i, c := range calls {
		r.Show(waiting[i:]...)
		fault, err := r.conclude(ctx, c.purpose, operations[i], faults[i])
		switch {
		case err != nil:
			return err
		case fault == nil:
			r.Log("%s", c.done)
		default:
			first = cmp.Or(first, failedTo(c.purpose, fault))
		}
	}
	r.Show()
	return first
}

// conclude waits for a call's operation, records its end, and returns why it failed.
// A call that got no answer, or a 429, stays in the record, since it may have happened.
func (r *run) conclude(ctx context.Context, purpose string, op *resource.Operation, refusal *resource.Fault) (*resource.Fault, error) {
	if refusal != nil && (refusal.Cause == resource.Unknown || refusal.Cause == resource.RateLimited) {
		return refusal, nil
	}
	for op != nil && !op.Done {
		waitCtx, cancel := context.WithTimeout(ctx, reportEvery)
		next, err := r.Cloud.Await(waitCtx, op.Scope, op.Name)
		timedOut := errors.Is(waitCtx.Err(), context.DeadlineExceeded) && ctx.Err() == nil
		cancel()
		switch {
		case err == nil && next != nil && !next.Done:
			err = gax.Sleep(ctx, pollEvery) // A wait may return at once.
		case err == nil:
			op = next
		case timedOut:
			err = nil
		}
		if err == nil && r.Now().Sub(r.move.Seen) >= reportEvery {
			err = r.report(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	if op != nil {
		refusal = op.Fault
	}
	return refusal, r.save(ctx, func(m *record.Move) {
		m.Calls = slices.DeleteFunc(m.Calls, func(c record.MoveCall) bool { return c.Purpose == purpose })
		switch {
		case purpose != createVM || op == nil:
		case op.Fault == nil:
			m.NewID = op.TargetID
		case op.Fault.Cause != resource.Unknown:
			m.CreateFailed = op.Ended
		}
	})
}

// report shows that the move is alive. While disks are being copied, it also sees that the old VM is still at rest.
func (r *run) report(ctx context.Context) error {
	if r.move.Stage != record.Copying || r.leaving() || r.move.Disks == nil {
		return r.save(ctx, func(*record.Move) {})
	}
	vm, operations, err := readPower(ctx, r.Fleet, r.from, r.move.VMID)
	if err != nil {
		return err
	}
	return r.confirmRest(ctx, vm, operations)
}

// drain waits for the calls whose end is not known, so that what exists shows their effects. One that has
// no operation is kept, for its request ID. Before anything is taken back, it gets the time to arrive.
func (r *run) drain(ctx context.Context) error {
	if r.drained && !r.leaving() {
		return nil
	}
	for _, c := range slices.Clone(r.move.Calls) {
		for {
			late := r.Now().Sub(c.At) > sendTime
			op, err := r.Cloud.OperationFor(ctx, resource.Scope{Project: r.from.Project, Zone: c.Zone, Region: c.Region}, c.RequestID)
			if err != nil {
				return err
			}
			if op == nil && !r.leaving() {
				break
			}
			r.Show("Waiting for an earlier call to " + c.Purpose)
			if op != nil || late {
				if _, err := r.conclude(ctx, c.Purpose, op, nil); err != nil {
					return err
				}
				break
			}
			if err := gax.Sleep(ctx, sendTime/5); err != nil {
				return err
			}
		}
	}
	r.drained = true
	return nil
}
