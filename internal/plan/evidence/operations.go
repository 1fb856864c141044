package evidence

import (
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/resource"
)

// Operations are a VM's operations, oldest first. Compute Engine forgets each after
// an hour or more. A question that returns an operation gives the newest that fits, or nil.
type Operations []resource.Operation

type operation = resource.Operation

func (ops Operations) newest(match func(operation) bool) *operation {
	for i, op := range slices.Backward(ops) {
		if match(op) {
			return &ops[i]
		}
	}
	return nil
}

// LastTime returns when the newest operation was accepted, or zero if there is none.
func (ops Operations) LastTime() time.Time {
	if len(ops) == 0 {
		return time.Time{}
	}
	return ops[len(ops)-1].Accepted
}

// LastRelabelled returns when someone other than diskpark last set the VM's labels, or zero if that is not listed.
func (ops Operations) LastRelabelled() time.Time {
	if op := ops.newest(func(op operation) bool { return op.Type == "setLabels" && !op.Own() }); op != nil {
		return op.Accepted
	}
	return time.Time{}
}

// ReachBackTo reports whether nothing since t can have been forgotten, because something as old is still listed.
func (ops Operations) ReachBackTo(t time.Time) bool { return len(ops) > 0 && !ops[0].Accepted.After(t) }

// Unfinished returns an operation that is under way.
func (ops Operations) Unfinished() *operation {
	return ops.newest(func(op operation) bool { return !op.Done })
}

// AttachedAt reports whether the VM may have got a disk at that time. A start can count as an attach, too.
func (ops Operations) AttachedAt(t time.Time) bool {
	return ops.newest(func(op operation) bool {
		beaten := op.Fault != nil && op.Fault.Cause == resource.InUse // Another VM got the disk first.
		return (op.Effect == resource.Attaches || op.Effect == resource.Starts) && !beaten && !t.Before(op.Accepted) && !t.After(op.Ended)
	}) != nil
}

// StartPending reports whether a start has been accepted and has not ended.
func (ops Operations) StartPending() bool {
	return ops.newest(func(op operation) bool { return op.Effect == resource.Starts && !op.Done }) != nil
}

// OwnDetachUnendedAt reports whether a detach of diskpark's is under way, or has ended since t.
func (ops Operations) OwnDetachUnendedAt(t time.Time) bool {
	return ops.newest(func(op operation) bool {
		return op.Effect == resource.Detaches && op.Own() && (!op.Done || op.Ended.After(t))
	}) != nil
}

// MayRunSoon reports whether anything is under way other than diskpark's own attach or detach.
func (ops Operations) MayRunSoon() bool {
	return ops.newest(func(op operation) bool { return !op.Done && (!op.Own() || op.Effect.ChangesPower()) }) != nil
}

// StartedSince reports whether anyone has tried a start since t. Even one that failed may have run the guest.
func (ops Operations) StartedSince(t time.Time) bool {
	return ops.newest(func(op operation) bool { return op.Effect == resource.Starts && op.Accepted.After(t) }) != nil
}

// ByOthersSince returns an operation with that effect which someone other than
// diskpark has had accepted since t, unless it failed.
func (ops Operations) ByOthersSince(t time.Time, effect resource.Effect) *operation {
	return ops.newest(func(op operation) bool {
		return op.Effect == effect && !op.Own() && op.Fault == nil && op.Accepted.After(t)
	})
}

// PowerAttempt returns a start or a stop of any kind, even one that failed.
func (ops Operations) PowerAttempt() *operation {
	return ops.newest(func(op operation) bool { return op.Effect.ChangesPower() })
}

// CrashOrSequel returns a crash, or what settles whether the VM comes back from one: any start, or a stop that someone asked for.
func (ops Operations) CrashOrSequel() *operation {
	last := ops.newest(func(op operation) bool {
		return op.Fault == nil && (op.Effect == resource.Crashes || op.Effect == resource.Starts || op.Effect == resource.Stops && op.User != "system")
	})
	if last == nil || last.Effect != resource.Crashes {
		return last
	}
	// A start that was accepted first may have waited for the crash to end.
	if _, start := ops.LastStarts(); start != nil && !start.Began.Before(last.Accepted) {
		return start
	}
	// A VM that was already stopping when its host failed stays stopped.
	stop := ops.newest(func(op operation) bool {
		return (op.Effect == resource.Stops || op.Effect == resource.Reclaims) && op.Fault == nil && op.Accepted.Before(last.Accepted)
	})
	startedAgain := func(op operation) bool { return op.Effect == resource.Starts && !op.Began.Before(stop.Accepted) }
	if stop != nil && ops.newest(startedAgain) == nil {
		return stop
	}
	return last
}

// LastStarts returns the last start that has not failed, and the first that it overlaps, which is the one that boots the VM.
func (ops Operations) LastStarts() (first, last *operation) {
	starts := func(op operation) bool { return op.Effect == resource.Starts && op.Fault == nil }
	if last = ops.newest(starts); last == nil {
		return nil, nil
	}
	i := slices.IndexFunc(ops, func(op operation) bool {
		return starts(op) && (!op.Done || !op.Ended.Before(last.Accepted) || op.Name == last.Name)
	})
	return &ops[i], last
}

// AttachAheadOf reports whether someone else's attach is still queued in front of the start.
func (ops Operations) AttachAheadOf(start *operation) bool {
	return ops.newest(func(op operation) bool {
		return op.Effect == resource.Attaches && !op.Own() && !op.Done && !op.Accepted.After(start.Accepted)
	}) != nil
}

// UndoneByOwnStop reports whether a stop of diskpark's ends after the start began.
func (ops Operations) UndoneByOwnStop(start *operation) bool {
	return ops.newest(func(op operation) bool {
		return op.Own() && op.Effect == resource.Stops && (!op.Done || op.Ended.After(start.Began))
	}) != nil
}

// OthersDetachedSince reports whether someone else has finished a detach that was accepted since t.
func (ops Operations) OthersDetachedSince(t time.Time) bool {
	return ops.newest(func(op operation) bool {
		return op.Effect == resource.Detaches && !op.Own() && op.Succeeded() && op.Accepted.After(t)
	}) != nil
}

// OwnDetachesSince returns the detaches that diskpark has had accepted since t, and that worked.
func (ops Operations) OwnDetachesSince(t time.Time) Operations {
	return ops.ownSince(t, resource.Detaches)
}

// OwnAttachesSince is the same for attaches.
func (ops Operations) OwnAttachesSince(t time.Time) Operations {
	return ops.ownSince(t, resource.Attaches)
}

func (ops Operations) ownSince(t time.Time, effect resource.Effect) Operations {
	return slices.DeleteFunc(slices.Clone(ops), func(op operation) bool {
		return op.Effect != effect || !op.Own() || !op.Succeeded() || !op.Accepted.After(t)
	})
}

// AttachedAndDetachedSince reports whether, since t, others may have attached a disk and taken it off again.
func (ops Operations) AttachedAndDetachedSince(t time.Time) bool {
	return ops.newest(func(attach operation) bool {
		return attach.Effect == resource.Attaches && !attach.Own() && attach.Fault == nil && attach.Accepted.After(t) && ops.newest(func(op operation) bool {
			return op.Effect == resource.Detaches && !op.Own() && op.Fault == nil && (!op.Done || op.Ended.After(attach.Accepted))
		}) != nil
	}) != nil
}

// OwnDetachOf reports whether the disk was last detached during one of diskpark's detaches.
func (ops Operations) OwnDetachOf(disk *resource.Disk) bool {
	return ops.newest(func(op operation) bool { return op.Own() && detached(op, disk) }) != nil
}

// OthersDetachOf reports whether the disk was last detached during a detach of someone else's that worked.
func (ops Operations) OthersDetachOf(disk *resource.Disk) bool {
	return ops.newest(func(op operation) bool { return !op.Own() && op.Succeeded() && detached(op, disk) }) != nil
}

// An operation does not say which disk it was about, but the disk says when it was detached.
func detached(op operation, disk *resource.Disk) bool {
	attachedMeanwhile := disk.LastAttach.After(op.Began) && !disk.LastAttach.After(op.Ended)
	return op.Effect == resource.Detaches && !attachedMeanwhile && disk.LastDetach.After(op.Began) && !disk.LastDetach.After(op.Ended)
}

// MayHaveLent takes a zone's operations. It reports whether someone gave a VM a disk after the time looked, and that VM lost
// a disk again, or was deleted, before this disk was gone. An operation does not say which disk it was about, so it may have been any.
func (ops Operations) MayHaveLent(diskID string, looked, gone time.Time) bool {
	if deletion := ops.newest(func(op operation) bool { return op.Type == "delete" && op.TargetID == diskID && op.Succeeded() }); deletion != nil {
		gone = resource.Later(deletion.Accepted, deletion.Began)
	}
	return ops.newest(func(attach operation) bool {
		return attach.Effect == resource.Attaches && !attach.Own() && attach.Succeeded() && attach.Ended.After(looked) && ops.newest(func(op operation) bool {
			return (op.Effect == resource.Detaches || op.Type == "delete") && op.TargetID == attach.TargetID &&
				op.Accepted.After(attach.Accepted) && op.Accepted.Before(gone)
		}) != nil
	}) != nil
}
