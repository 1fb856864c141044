package move

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/shared/request"
)

const (
	// maxFailures in a row end the tries at something that usually passes. The pauses between them add up to a minute.
	maxFailures = 7
	firstPause  = time.Second / 2
	pollEvery   = time.Second
)

// undone is the reason for a move that its owner has taken back.
const undone = "it was undone"

var errTakenOver = errors.New("another command has taken over this move, or the VM has been renamed; this command has stopped")

// Progress is told how a move goes.
type Progress interface {
	// Show says what is being waited for, and Log what has happened.
	Show(activities ...string)
	Log(format string, args ...any)
}

// Result is how things stand after a move, or after one has been undone.
type Result struct {
	// Current is the VM to use from now on.
	Current *resource.VM
	// Retired, if it is set, is the VM that diskpark no longer starts. Delete holds the commands that delete it.
	Retired resource.VMRef
	Delete  []string
}

// run is one command's time with one move.
type run struct {
	*fleet.Fleet
	Progress
	from resource.VMRef
	id   string
	// move is as it was last stored, and ended is set once nothing is left to do.
	move  record.Move
	ended bool
	// drained is set once the calls of earlier commands have been waited for.
	drained bool
	// attended is when a worker was last seen on the VM.
	attended time.Time
	// said holds the remarks that are made only once.
	said []string
}

// Run carries a proposal out. If the move cannot be made, it takes back what it has done, and then fails.
func Run(ctx context.Context, f *fleet.Fleet, p Proposal, progress Progress) (Result, error) {
	r := &run{Fleet: f, Progress: progress, from: p.From, id: rand.Text(), attended: time.Now()}
	if p.Done() {
		return r.result(ctx, r.from, byID(p.Recorded.To, p.Recorded.NewID))
	}
	if err := r.claim(ctx, p); err != nil {
		return Result{}, err
	}
	if err := r.carryOut(ctx); err != nil {
		return Result{}, r.unfinished(ctx, err)
	}
	r.wake(ctx, r.from)
	if r.move.NewID != "" {
		r.wake(ctx, r.move.To)
	}
	if r.move.Abandoned == "" {
		return r.result(ctx, r.from, byID(r.move.To, r.move.NewID))
	}
	result, err := r.result(ctx, r.move.To, byID(r.from, r.move.VMID))
	if err != nil || p.Undo {
		return result, err
	}
	return result, fmt.Errorf("VM %s was not moved, and stays in zone %s: %s", r.from.Name, r.from.Zone, r.move.Abandoned)
}

// claim records a new move, or takes over the recorded one. The command that held it
// fails at its next write, and any call that it has yet to send is one that this command knows of.
func (r *run) claim(ctx context.Context, p Proposal) error {
	entry, err := r.Ledger.Update(ctx, r.from, func(rec *record.Record) error {
		switch was := p.Recorded; {
		case was == nil && (rec.Move.Unfinished() || rec.Move.Holds(p.vmID)), was != nil && (rec.Move == nil || !rec.Move.At.Equal(was.At)),
			was != nil && !p.Undo && !rec.Move.Unfinished(), was != nil && p.Undo && was.Stage == record.Copying && rec.Move.Stage != record.Copying:
			return fmt.Errorf("VM %s %w: another command has moved it, or is moving it", r.from.Name, fleet.ErrChanged)
		case was == nil:
			rec.Move = &record.Move{
				VMID: p.vmID, At: r.Now().UTC(), By: r.User, Wanted: p.To, Stage: record.Copying,
				To: resource.VMRef{Project: r.from.Project, Zone: p.Zones[0], Name: p.Name}, Untried: p.Zones[1:],
			}
			rec.Note(record.Event{At: rec.Move.At, Kind: record.Ordered, By: r.User, Detail: "move to " + p.To})
		case p.Undo:
			if rec.Move.Abandoned, rec.Move.Wanted = undone, cmp.Or(rec.Move.Wanted, rec.Move.To.Zone); rec.Move.Stage != record.Copying {
				rec.Move.Stage = record.Creating
			}
		}
		rec.Move.Holder, rec.Move.Seen = r.id, r.Now().UTC()
		return nil
	})
	if err == nil {
		r.move = *entry.Move
		r.wake(ctx, r.from)
	}
	return err
}

// carryOut takes steps until the move has ended, one way or the other.
func (r *run) carryOut(ctx context.Context) error {
	for failures := 0; !r.ended; {
		err := r.step(ctx)
		fault, isFault := errors.AsType[*resource.Fault](err)
		callFailed := errors.As(err, new(callError)) && fault.Cause != resource.Unknown
		switch advancing := !r.leaving() && r.move.Stage != record.Finishing; {
		case err == nil:
			failures = 0
		case ctx.Err() != nil:
		case isFault && fault.Cause.Passing() && failures < maxFailures:
			err = gax.Sleep(ctx, firstPause<<failures)
			failures++
		case advancing && callFailed && fault.Cause == resource.NoCapacity:
			r.Log("Zone %s has no capacity for the VM.", r.move.To.Zone)
			err = r.save(ctx, func(m *record.Move) { m.Full = append(m.Full, m.To.Zone) })
		case advancing && (callFailed || errors.As(err, new(refusedError))):
			err = r.abandon(ctx, fleet.Explain(err))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// leaving reports whether the move is giving up the zone that it has been trying.
func (r *run) leaving() bool {
	return r.move.Abandoned != "" || slices.Contains(r.move.Full, r.move.To.Zone)
}

func (r *run) step(ctx context.Context) error {
	if err := r.drain(ctx); err != nil {
		return err
	}
	switch {
	case r.move.Stage == record.Finishing:
		return r.finish(ctx)
	case r.move.Stage == record.Creating:
		return r.create(ctx)
	case r.leaving():
		return r.leaveZone(ctx)
	case r.move.Disks == nil:
		return r.awaitRest(ctx)
	}
	return r.copyDisks(ctx)
}

func (r *run) abandon(ctx context.Context, why string) error {
	return r.save(ctx, func(m *record.Move) { m.Abandoned = cmp.Or(m.Abandoned, why) })
}

// save changes the stored move, provided that this command still holds it.
func (r *run) save(ctx context.Context, change func(*record.Move)) error {
	return r.update(ctx, func(rec *record.Record) { change(rec.Move) })
}

// update is save for a change to the whole record.
func (r *run) update(ctx context.Context, change func(*record.Record)) error {
	var stored *record.Move
	_, err := r.Ledger.Update(ctx, r.from, func(rec *record.Record) error {
		if stored = rec.Move; stored == nil || stored.Holder != r.id {
			return errTakenOver
		}
		stored.Seen = r.Now().UTC()
		change(rec)
		return nil
	})
	if err == nil {
		r.move = *stored
	}
	return err
}

// wake has a worker look at a VM now. If that fails, the next sweep sends one.
func (r *run) wake(ctx context.Context, vm resource.VMRef) {
	_, _ = r.Bus.Publish(ctx, request.StartTopic, request.Message{Check: &vm})
}

// unfinishedError is why a command has left its move as it stood.
type unfinishedError struct {
	advice.Problem
	cause error
}

func (u unfinishedError) Unwrap() []error { return []error{u.Problem, u.cause} }

func (r *run) unfinished(ctx context.Context, err error) error {
	if errors.Is(err, errTakenOver) {
		return err
	}
	why := err.Error()
	if ctx.Err() != nil {
		why, err = "it was interrupted", fleet.ErrInterrupted
	}
	next := advice.Step{Action: advice.FinishMove, VM: r.from, To: r.move.Wanted}
	return unfinishedError{advice.Problem{Reason: "the move of VM " + r.from.Name + " is unfinished: " + why, Next: next}, err}
}

// result describes the VM that is in use and, if there is one, the VM whose place it has.
func (r *run) result(ctx context.Context, retired, current resource.VMRef) (result Result, err error) {
	if result.Current, err = r.Cloud.VM(ctx, current); err != nil {
		return result, err
	}
	v, err := r.Get(ctx, retired)
	if err != nil || v.VM == nil || !v.Retired() {
		return result, err
	}
	result.Retired = retired
	result.Delete, err = r.CleanUp(ctx, v)
	return result, err
}

func noCapacityIn(zones []string) string {
	return "there is no capacity for it in " + strings.Join(zones, " or ")
}
