package reconcile

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// maxRounds is far more than any plan needs.
const maxRounds = 200

var errEndlessReads = &resource.Fault{Cause: resource.Refused, Message: "read all the facts that it needs, so it did nothing; this is a bug in diskpark"}

var (
	vmFact         = evidence.Fact{Kind: evidence.VMFact}
	operationsFact = evidence.Fact{Kind: evidence.OperationsFact}
)

// cache is what a session carries from one pass to the next, besides its memory.
type cache struct {
	last evidence.Facts
	// looked is set once the zone's feed has been read for the VM, and filled once its lists have.
	looked, filled bool
	// deletedVMs holds the IDs that no VM has any more, under any name.
	deletedVMs map[string]bool
	// snapshots is the last listing, which is reused until a plan has been made from it. A list may
	// be stale anyway, and among many snapshots it can take longer than a pass may.
	snapshots []*resource.Snapshot
	listedAt  time.Time
	// listedFor is the ID of the VM that the listing is about. The name can pass to another, or to none.
	listedFor string
	// controlReported is set once this session has raised the alert for a pause that cannot be read.
	controlReported bool
}

// decide reads what the planner needs, and returns its plan and when the reading began.
func (s *session) decide(ctx context.Context, r *record.Record) (plan.Plan, time.Time, error) {
	outcomes, err := s.operations.lookUp(ctx, r)
	if err != nil {
		return plan.Plan{}, time.Time{}, err
	}
	if !s.cache.filled {
		s.cache.filled = true
		s.memory.fillFromLists(ctx, r)
	}
	if surprised(r, outcomes) {
		s.memory = newMemory(s.zone)
	}
	likely, grounds := evidence.Prefetch(r, outcomes, parksAtOnce(s.cache.last.VM))
	reading := &reading{session: s, record: r, fresh: map[evidence.Fact]bool{}}
	reading.distrust(grounds)
	next, rounds, err := reading.observe(ctx, outcomes, likely)
	for err == nil && (next.AsksBrake || rounds > 1 && slices.ContainsFunc(next.Actions, removesDisk)) {
		if next.AsksBrake {
			if err := s.askBrake(ctx, next.Record.VMID); err != nil {
				return plan.Plan{}, reading.began, err
			}
		}
		// Compute Engine has no conditional detach or delete. Reading their grounds
		// again, all at once, keeps the gap before the call to one call's length.
		next, rounds, err = reading.observe(ctx, outcomes, slices.Collect(maps.Keys(s.cache.last.Read)))
	}
	if err == nil {
		err = audit(next, s.cache.last, s.Options)
	}
	return next, reading.began, err
}

// parksAtOnce goes by the VM's labels as they were last read. With none, it guesses so.
func parksAtOnce(vm *resource.VM) bool {
	if vm == nil {
		return true
	}
	labels := policy.ForVM(vm.Labels)
	return !labels.Auto && labels.After == 0
}

func removesDisk(a plan.Action) bool {
	return a.Call != nil && (a.Call.Verb == resource.Detach || a.Call.Verb == resource.Delete)
}

// observe reads the VM and the likely facts, then what the planner asks for, until it has a plan.
// It counts the rounds that this took, or would take if the plan's grounds were read now.
func (r *reading) observe(ctx context.Context, outcomes map[string]evidence.Outcome, likely []evidence.Fact) (plan.Plan, int, error) {
	in := plan.Input{Record: r.record, Options: r.Options, Facts: evidence.Facts{
		Outcomes: outcomes, Read: map[evidence.Fact]bool{},
		Disks: map[resource.DiskRef]*resource.Disk{}, Snapshots: map[string]*resource.Snapshot{}, Inspections: map[resource.DiskRef]string{},
		Usable: map[string]resource.Settings{}, SnapshotSchedules: map[resource.DiskRef][]resource.SnapshotSchedule{}, Bins: map[string]resource.Bin{},
		Namesakes: map[resource.DiskRef][]*resource.Snapshot{}, ZoneOperations: map[resource.DiskRef]evidence.Operations{},
	}}
	in.Hints = r.trigger.Hints
	if r.operations.waitsFor(r.record.Awaited) {
		// The event for its end will be ignored, so no pass may lose sight of it, even if the VM shows nothing yet.
		in.Hints = append(slices.Clip(in.Hints), operationsFact)
	}
	if err := r.begin(ctx, &in.Facts); err != nil {
		return plan.Plan{}, 0, err
	}
	for rounds, wanted := 1, slices.Concat([]evidence.Fact{vmFact}, likely, in.Hints); ; rounds++ {
		if rounds > maxRounds {
			return plan.Plan{}, rounds, errEndlessReads
		}
		if err := r.read(ctx, wanted); err != nil {
			return plan.Plan{}, rounds, err
		}
		if r.followedUp.Swap(false) {
			rounds++
		}
		if wanted = r.distrust(r.overtaken()); len(wanted) > 0 {
			continue
		}
		in.Now = r.Now()
		next := plan.Next(in)
		if wanted = next.Needs; len(wanted) > 0 {
			continue
		}
		r.cache.last = in.Facts
		r.cache.last.Read = maps.Clone(in.Read)
		switch wanted = r.distrust(next.Grounds(in.Now)); {
		case len(wanted) == 0:
			return next, rounds, nil
		case slices.ContainsFunc(next.Actions, removesDisk):
			return next, rounds + 1, nil
		}
	}
}
