package zone

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/diskpark/diskpark/internal/resource"
)

// awaitPause is the time between polls that only look for the ends of operations.
const awaitPause = 2 * time.Second

// Look brings the feed up to date for a VM, by a read that begins now or later, and returns when that read began.
// The feed then holds the VM's operations since the horizon at least. A worker that can wait fails when filtered
// lists are spent, since a crowd of them paging through the zone would spend the quota for reads too.
func (z *Zone) Look(ctx context.Context, vm resource.VMRef, vmID string, horizon time.Time, canWait bool) (time.Time, error) {
	asked := time.Now()
	if _, listed := z.listed.Load(vmID); !listed {
		// One VM's past is quicker to have filtered than to page through, but Google rations filtered lists.
		if !z.Batch() && !z.feed.position().covers(horizon) {
			ops, err := z.Operations(ctx, vm, vmID)
			if err == nil {
				z.feed.learn(ops...)
				z.listed.Store(vmID, true)
			}
			if canWait || !resource.IsRateLimited(err) {
				return asked, err
			}
		}
		if err := z.reachBack(ctx, horizon); err != nil {
			return asked, err
		}
	}

	var reads errgroup.Group
	floor := z.feed.position().floor
	for _, op := range z.feed.find(func(e *entry) bool { return !e.Done && e.Accepted.Before(floor) && !z.follows(e.Operation) }, vmID) {
		reads.Go(func() error { return z.reread(ctx, op) })
	}
	began, err := z.poll(ctx, asked)
	return began, errors.Join(err, reads.Wait())
}

// reread asks about an unfinished operation that lies deeper than the polls go.
func (z *Zone) reread(ctx context.Context, op resource.Operation) error {
	live, err := z.Operation(ctx, op.Scope, op.Name)
	if live == nil && err == nil {
		op.Done, op.Fault = true, &resource.Fault{Cause: resource.Unknown, Message: "Compute Engine has forgotten the operation"}
		z.feed.learn(op)
	}
	return err
}

// OperationsOn returns what the feed holds about the VM with this ID, oldest first.
func (z *Zone) OperationsOn(vmID string) []resource.Operation {
	if vmID == "" {
		return nil
	}
	return z.feed.find(every, vmID)
}

// ZoneOperationsSince returns all that has been accepted in a zone since t, oldest first.
func (z *Zone) ZoneOperationsSince(ctx context.Context, project, zone string, t time.Time) ([]resource.Operation, error) {
	if z.Batch() && z.scope == (resource.Scope{Project: project, Zone: zone}) {
		err := z.catchUp(ctx, t)
		ops := z.feed.since(t)
		// Someone's attach that lies deeper than the polls go may have ended unseen.
		if err != nil || !slices.ContainsFunc(ops, func(op resource.Operation) bool { return !op.Done && !op.Own() && op.MayMoveDisks() && !z.follows(op) }) {
			return ops, err
		}
	}
	return z.Client.ZoneOperationsSince(ctx, project, zone, t)
}

// catchUp has the feed hold every operation from t until now.
func (z *Zone) catchUp(ctx context.Context, t time.Time) error {
	asked := time.Now()
	if err := z.reachBack(ctx, t); err != nil {
		return err
	}
	_, err := z.poll(ctx, asked)
	return err
}

// OperationFor returns the newest operation that a request ID has led to, or nil. No call had that ID before t.
func (z *Zone) OperationFor(ctx context.Context, in resource.Scope, requestID string, t time.Time) (*resource.Operation, error) {
	if !z.Batch() || in != z.scope {
		if op, err := z.learnt(z.Client.OperationFor(ctx, in, requestID)); !resource.IsRateLimited(err) || in != z.scope {
			return op, err
		}
	}
	err := z.catchUp(ctx, t.Add(-clockError))
	for _, op := range slices.Backward(z.feed.find(every, requestID)) {
		return &op, err
	}
	return nil, err
}

// Send makes the call, and returns its operation or why it has none.
func (z *Zone) Send(ctx context.Context, call resource.Call) (*resource.Operation, *resource.Fault) {
	op, fault := z.Client.Send(ctx, call)
	if op != nil && op.Scope == z.scope {
		z.feed.learn(*op)
		z.feed.noteSent(op.Name, call.Verb)
	}
	return op, fault
}

// Operation returns the named operation, or nil once Compute Engine has forgotten it.
func (z *Zone) Operation(ctx context.Context, in resource.Scope, name string) (*resource.Operation, error) {
	return z.learnt(z.Client.Operation(ctx, in, name))
}

// Await is like Operation, but first waits some minutes for it to end. In a batch, the polls serve every wait at once.
func (z *Zone) Await(ctx context.Context, in resource.Scope, name string) (*resource.Operation, error) {
	op, ended := z.feed.named(name)
	for next := time.Now().Truncate(awaitPause); ended != nil && z.follows(op) && ctx.Err() == nil; {
		next = next.Add(awaitPause)
		select {
		case <-ended:
			op, _ = z.feed.named(name)
			return &op, nil
		case <-ctx.Done():
		case <-time.After(time.Until(next)):
			if !z.pacer.spent() {
				_, _ = z.poll(ctx, next.Add(-awaitPause/2)) // If it goes on failing, so will the call below.
			}
			next = time.Now().Truncate(awaitPause)
		}
	}
	return z.learnt(z.Client.Await(ctx, in, name))
}

// learnt passes an answer on, and adds it to the feed if it is the zone's.
func (z *Zone) learnt(op *resource.Operation, err error) (*resource.Operation, error) {
	if op != nil && op.Scope == z.scope {
		z.feed.learn(*op)
	}
	return op, err
}
