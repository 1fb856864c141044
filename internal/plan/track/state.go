// Package track brings a VM's record up to date with the facts: what became of each
// call, where each disk is, and whether a request still stands. It decides no call.
// It may import the standard library, the record types and evidence.
package track

import (
	"cmp"
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/price"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/schedule"
)

// Options are the installation's settings.
type Options struct {
	// Delete is false when nothing may be detached, deleted or pruned.
	Delete bool
	Prices price.Table
	// SnapshotLocation is empty for each disk's own region. Purge takes pruned snapshots out of the recycle bin.
	SnapshotLocation string
	Purge            bool
	Schedules        schedule.Set
	// FirstParksPerHour is the brake's limit, or 0 for none.
	FirstParksPerHour int
	// NoStateLabel leaves the VMs' labels alone.
	NoStateLabel bool
}

// Terms returns what the installation's bill depends on.
func (o Options) Terms() price.Terms {
	return price.Terms{Table: o.Prices, Location: o.SnapshotLocation, Purge: o.Purge}
}

// Input is all that a decision rests on.
type Input struct {
	Now    time.Time
	Record *record.Record
	evidence.Facts
	Options
}

// State is a copy of a VM's record, joined with what one pass has seen.
type State struct {
	Now time.Time
	Options
	Facts  *evidence.Reader
	Record *record.Record
	// VM is nil if it no longer exists.
	VM     *resource.VM
	Policy policy.Policy
	// Power holds diskpark's starts and stops.
	Power Calls
	// Disks has one element for each of Record.Disks, in the same order.
	Disks []*Disk

	// Events are what this pass adds to the history.
	Events []record.Event
	// Alerts are problems that must be reported even if the status shows another, or none.
	Alerts []advice.Problem
}

// updates run in this order.
var updates = []func(*State){
	takeUpRefusedStarts, // It goes by the calls that were under way, so it comes before they are settled.
	keepLastCopies,      // It comes before a finished deletion is settled, which would give the disk up.
	settleCalls,
	noticeEarlyStart, // It goes by where the disks were, so it comes before they are tracked.
	trackDisks,
	checkSnapshots,
	recordPowerChanges,
	endSnooze,
	closeRequest,
	restartAfterEarlyStart,
	trackDisks, // A request that has just closed was the reason to leave the attached disks unread.
	noticeCrash,
	endKeep,
	endParkOrder,
	restoreAhead,
	recordInspections,
	endReplacements,
	confirmSlowSnapshots,
	checkBinned,
	trackRehearsals,
	checkRecoverable,
	checkBinOpen,
}

// Update returns the state, brought up to date. It stops early if it asks for a fact that is unread.
func Update(in Input, facts *evidence.Reader) *State {
	s := open(in, facts)
	for _, update := range updates {
		if facts.Misses() == 0 {
			update(s)
		}
	}
	return s
}

// AsRecorded returns the state as the last worker left it, for a report or an operator's order.
func AsRecorded(in Input) *State { return open(in, evidence.Previewing(in.Facts)) }

func open(in Input, facts *evidence.Reader) *State {
	s := &State{Now: in.Now.UTC(), Options: in.Options, Facts: facts, Record: in.Record.Clone(), VM: in.VM}
	s.Power.Stored = &s.Record.Calls
	if s.VM != nil {
		s.Policy = policy.ForVM(s.VM.Labels)
	}
	for _, entry := range s.Record.Disks {
		s.join(entry)
	}
	takeTurn(s)
	recogniseVM(s)
	return s
}

// Copy returns a state that can be changed without effect on this one.
func (s *State) Copy() *State {
	c := *s
	c.Record, c.Disks, c.Events = s.Record.Clone(), nil, slices.Clip(s.Events)
	c.Power.Stored, c.Alerts = &c.Record.Calls, slices.Clip(s.Alerts)
	for i, was := range s.Disks {
		d := c.join(c.Record.Disks[i])
		d.Seen, d.Live, d.Running, d.ended = was.Seen, was.Live, was.Running, was.ended
	}
	return &c
}

// Add puts a new disk in the record.
func (s *State) Add(entry *record.Disk) *Disk {
	s.Record.Disks = append(s.Record.Disks, entry)
	return s.join(entry)
}

func (s *State) join(entry *record.Disk) *Disk {
	d := &Disk{Disk: entry, Calls: Calls{Stored: &entry.Calls, DiskName: entry.Ref.Name}, Index: len(s.Disks), state: s}
	s.Disks = append(s.Disks, d)
	return d
}

// Find returns the first disk that matches, or nil.
func (s *State) Find(match func(*Disk) bool) *Disk {
	if i := slices.IndexFunc(s.Disks, match); i >= 0 {
		return s.Disks[i]
	}
	return nil
}

// AnyOwned reports whether one of the VM's own disks matches.
func (s *State) AnyOwned(match func(*Disk) bool) bool {
	return slices.ContainsFunc(s.Disks, func(d *Disk) bool { return d.Owned() && match(d) })
}

// AnyOffVM reports whether diskpark has any of the VM's disks detached or parked.
func (s *State) AnyOffVM() bool { return s.AnyOwned((*Disk).IsOffVM) }

// InAttachOrder returns the disks in their recorded order, except that the boot
// disk comes last: a VM without one cannot be started too soon.
func (s *State) InAttachOrder() []*Disk {
	rank := func(d *Disk) int {
		if d.IsBoot() {
			return 1
		}
		return 0
	}
	return slices.SortedStableFunc(slices.Values(s.Disks), func(a, b *Disk) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Order, b.Order))
	})
}

// Note adds a line to the VM's history.
func (s *State) Note(e record.Event) {
	if e.At.IsZero() {
		e.At = s.Now
	}
	s.Record.Note(e)
	s.Events = append(s.Events, e)
}

// Advise returns a step for a person to take on this VM.
func (s *State) Advise(action advice.Action) advice.Step {
	return advice.Step{Action: action, VM: s.Record.VM}
}
