// Package record defines what diskpark stores: the ledger's record of a VM, and
// the manifest that each snapshot carries. Every later release must open what
// these types wrote, so fields are only ever added.
// It may import the standard library, advice, price, resource and schedule.
package record

import (
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/resource"
)

// Record is what diskpark remembers about one VM name.
type Record struct {
	Format int            `json:"format"`
	VM     resource.VMRef `json:"vm"`
	// VMID is the VM that last had the name; it is empty once that VM is gone.
	VMID  string `json:"vmId,omitempty"`
	Lease Lease  `json:"lease,omitzero"`
	// Awaited is the start or stop that a worker last waited for. The event for its end needs no second look.
	Awaited string `json:"following,omitempty"`

	// Request is the newest one heard. It stays once closed, so that older ones are known to be late.
	Request    Request    `json:"request,omitzero"`
	Keep       Keep       `json:"keep,omitzero"`
	Park       ParkOrder  `json:"park,omitzero"`
	EarlyStart EarlyStart `json:"bareBoot,omitzero"`
	Crash      Crash      `json:"crash,omitzero"`
	Turn       Turn       `json:"turn,omitzero"`
	// AheadOf is the scheduled start for which the disks are being restored, or have been.
	AheadOf time.Time `json:"aheadOf,omitzero"`
	// Refused waits here until the planner has decided whether it becomes a request.
	Refused     RefusedStart `json:"refused,omitzero"`
	LastRestore LastRestore  `json:"lastRestore,omitzero"`
	// Move is nil unless the VM is moving to another zone, or has.
	Move *Move `json:"move,omitempty"`
	// Calls tracks starts and stops.
	Calls
	Disks []*Disk `json:"disks,omitempty"`
	// Unrecorded are diskpark's own snapshots that this record should know and does not.
	Unrecorded []string `json:"strays,omitempty"`
	// ReadFailure is why the last worker could not read Compute Engine.
	ReadFailure *resource.Fault `json:"blind,omitempty"`

	// Alerts wait here until a worker has raised them.
	Alerts []advice.Problem `json:"alerts,omitempty"`

	Status  Status  `json:"status,omitzero"`
	Tally   Tally   `json:"tally,omitzero"`
	History []Event `json:"history,omitempty"`
	// HistoryUntil is the time of the newest start or stop in History.
	HistoryUntil time.Time `json:"chronicled,omitzero"`
}

// New returns the record of a VM that diskpark has not seen.
func New(vm resource.VMRef) *Record { return &Record{Format: RecordFormat, VM: vm} }

// Lease says which worker acts on the VM.
type Lease struct {
	Holder string    `json:"holder"`
	Until  time.Time `json:"until"`
	// Marked asks the holder to look again.
	Marked bool `json:"marked,omitempty"`
	// Urgent comes with a mark for this VM alone, which must not wait behind the rest of the holder's batch.
	Urgent bool `json:"urgent,omitempty"`
	// Yields lets any other worker take over at once, so that no start waits for a rehearsal's worker, dead or alive.
	Yields bool `json:"yields,omitempty"`
}

// Held reports whether a worker is thought to be at work.
func (l Lease) Held(now time.Time) bool { return now.Before(l.Until) }

// Keep holds a stopped VM's disks in place until it next starts.
type Keep struct {
	At time.Time `json:"at"`
	// Until ends the hold early, if it is set.
	Until time.Time `json:"until,omitzero"`
}

// ParkOrder has a stopped VM parked without a wait. VMID and LastStart tie it to one stop of one VM.
type ParkOrder struct {
	At        time.Time `json:"at"`
	VMID      string    `json:"vmId"`
	LastStart time.Time `json:"lastStart,omitzero"`
}

// EarlyStart remembers a start made while disks were off the VM, so that it gets one restart at most.
type EarlyStart struct {
	At      time.Time `json:"at"`
	Handled bool      `json:"handled,omitempty"`
}

// Unhandled reports whether it has yet to be decided if the VM is restarted.
func (e EarlyStart) Unhandled() bool { return !e.At.IsZero() && !e.Handled }

// Crash remembers that the platform stopped the VM and means to start it again.
type Crash struct {
	At time.Time `json:"at"`
	// LastStart is the VM's at the time; once it moves, the restart has happened.
	LastStart time.Time `json:"lastStart,omitzero"`
}

// Status is the VM's state as last planned. It is stored so that a problem is reported once.
type Status struct {
	State string    `json:"state"`
	Since time.Time `json:"since"`
	Problem
}

// Problem is something that needs a person, and what they should do.
type Problem struct {
	Reason string `json:"reason,omitempty"`
	Next   string `json:"next,omitempty"`
}

// Empty reports whether the record holds nothing that a later worker could need.
func (r *Record) Empty() bool {
	return len(r.Disks) == 0 && len(r.Intents) == 0 && len(r.Unrecorded) == 0 && r.ReadFailure == nil && r.Move == nil
}

// Owns reports whether the disk belongs to the VM that has the name now.
func (r *Record) Owns(d *Disk) bool { return d.VMID == r.VMID && !d.Removed }

// Clone returns a copy that can be changed freely. Settings, faults and the move are
// shared: they are replaced, never edited.
func (r *Record) Clone() *Record {
	c := *r
	c.Calls = r.clone()
	c.Unrecorded = slices.Clone(r.Unrecorded)
	c.Alerts = slices.Clone(r.Alerts)
	c.History = slices.Clip(r.History)
	c.Disks = slices.Clone(r.Disks)
	for i, d := range r.Disks {
		copied := *d
		copied.Calls = d.clone()
		copied.Snapshots = slices.Clone(d.Snapshots)
		copied.Binned = slices.Clone(d.Binned)
		c.Disks[i] = &copied
	}
	return &c
}
