package record

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/price"
	"github.com/diskpark/diskpark/internal/resource"
)

// MoveStage is how far a move has got.
type MoveStage string

const (
	// Copying means that there is no new VM, and that the old one has its addresses.
	Copying MoveStage = "copying"
	// Creating means that the new VM may exist, and that the static addresses may be on either VM or on none.
	Creating MoveStage = "creating"
	// Finishing means that the new VM has run, and has taken the old one's place.
	Finishing MoveStage = "finishing"
	// Finished moves stay in the record for as long as the old VM exists.
	Finished MoveStage = "finished"
)

// Move is the making of a VM again in another zone. It is kept in the old VM's record, so that one
// compare-and-swap orders it against the workers and against any other move. Clones of a record share it.
type Move struct {
	// VMID is the old VM, and NewID the new one once that is known.
	VMID  string    `json:"vmId"`
	NewID string    `json:"newId,omitempty"`
	At    time.Time `json:"at"`
	By    string    `json:"by,omitempty"`
	// Wanted is the zone that was asked for, or "any". To is in the zone that is being tried.
	Wanted  string         `json:"wanted,omitempty"`
	To      resource.VMRef `json:"to"`
	Untried []string       `json:"untried,omitempty"`
	Full    []string       `json:"full,omitempty"`

	Stage MoveStage `json:"stage"`
	// Abandoned is why the move is being taken back.
	Abandoned string `json:"abandoned,omitempty"`
	// Holder is the one command that may carry the move on, and Seen is its last sign of life.
	Holder string    `json:"holder,omitempty"`
	Seen   time.Time `json:"seen,omitzero"`

	// Rest and Disks are set together, once the workers have left the VM.
	Rest      Rest                     `json:"rest,omitzero"`
	Disks     []MovedDisk              `json:"disks,omitempty"`
	Addresses []resource.StaticAddress `json:"addresses,omitempty"`
	// CreateFailed is when the last try at making the new VM ended. Its disks may show an attach from before then.
	CreateFailed time.Time `json:"createFailed,omitzero"`

	// Attempt counts the distinct calls so far. Calls are those whose end is not known (P6).
	Attempt int        `json:"attempt,omitempty"`
	Calls   []MoveCall `json:"calls,omitempty"`
}

// Rest describes a stopped VM well enough to tell later whether it has run.
type Rest struct {
	LastStart     time.Time `json:"lastStart,omitzero"`
	LastOperation time.Time `json:"lastOperation,omitzero"`
	// Confirmed is when the VM's operations last showed no run since.
	Confirmed time.Time `json:"confirmed,omitzero"`
}

// MovedDisk is one disk of a VM that moves.
type MovedDisk struct {
	Ref resource.DiskRef `json:"ref"`
	// ID is empty for a parked disk.
	ID         string              `json:"id,omitempty"`
	LastAttach time.Time           `json:"lastAttach,omitzero"`
	Settings   resource.Settings   `json:"settings"`
	Attachment resource.Attachment `json:"attachment"`
	// Snapshot is a parked disk's latest, which stays the old VM's. For any other disk it is the move's own, and temporary.
	Snapshot   string `json:"snapshot"`
	SnapshotID string `json:"snapshotId,omitempty"`
	// CopyID is the disk that has been made for the new VM.
	CopyID string `json:"copyId,omitempty"`
}

// Parked reports whether the disk exists only as its snapshot.
func (d MovedDisk) Parked() bool { return d.ID == "" }

// MoveCall is a call that was recorded before it was sent. Zone or Region says where its operation is.
type MoveCall struct {
	Purpose   string    `json:"purpose"`
	RequestID string    `json:"requestId"`
	At        time.Time `json:"at"`
	Zone      string    `json:"zone,omitempty"`
	Region    string    `json:"region,omitempty"`
}

// Holds reports whether the workers must leave this VM as it is. A nil Move holds nothing.
func (m *Move) Holds(vmID string) bool {
	return m != nil && m.VMID == vmID && (m.Stage != Copying || m.Abandoned == "")
}

// Retired reports whether another VM has taken this one's place.
func (m *Move) Retired(vmID string) bool {
	return m.Holds(vmID) && (m.Stage == Finishing || m.Stage == Finished)
}

// Unfinished reports whether a command has yet to complete the move, or to take it back.
func (m *Move) Unfinished() bool { return m != nil && m.Stage != Finished }

// Inherit adds the history and the savings of the VM that this one replaces. Doing so twice changes nothing.
// The old VM keeps its snapshots, so that neither record can prune one that the other needs (P4).
func (r *Record) Inherit(old *Record, moved Event, prices price.Table) {
	account := cmp.Or(old.Tally.ID, old.Move.VMID+"/moved")
	if r.Tally.ID == account {
		return
	}
	now := resource.Later(moved.At, r.Tally.At, old.Tally.At)
	r.Tally = r.TallyAt(now, prices).plus(old.TallyAt(now, prices))
	r.Tally.ID = account

	// A VM that moves back finds its own early history under this name.
	own := slices.DeleteFunc(slices.Clone(r.History), func(e Event) bool { return slices.Contains(old.History, e) })
	r.History = nil
	for _, e := range slices.Concat(old.History, []Event{moved}, own) {
		r.Note(e)
	}
}

// plus adds the amounts of a tally that has been carried forward to the same time.
func (t Tally) plus(o Tally) Tally {
	t.Amounts = t.Add(o.Amounts, 1)
	if o.Since.Before(t.Since) {
		t.Since = o.Since
	}
	for _, month := range o.Months {
		i, found := slices.BinarySearchFunc(t.Months, month, func(a, b Month) int { return cmp.Compare(a.Month, b.Month) })
		if !found {
			t.Months = slices.Insert(t.Months, i, Month{Month: month.Month})
		}
		t.Months[i].Amounts = t.Months[i].Add(month.Amounts, 1)
	}
	t.Days = slices.Concat(make([]float64, max(0, len(o.Days)-len(t.Days))), t.Days)
	for i, day := range o.Days {
		t.Days[len(t.Days)-len(o.Days)+i] += day
	}
	return t
}

// Retire leaves the record with a finished move, and with no request that could still start the VM.
func (r *Record) Retire(m Move, now time.Time) {
	r.Move = &Move{VMID: m.VMID, NewID: m.NewID, At: m.At, By: m.By, To: m.To, Stage: Finished, Rest: m.Rest, Addresses: m.Addresses}
	if q := &r.Request; q.Wants(resource.Start) {
		q.Outcome, q.Reason, q.Closed, q.StopFirst = Void, "the VM has moved to zone "+m.To.Zone, now, false
	}
	r.Keep = Keep{}
	r.Note(Event{At: now, Kind: Moved, By: m.By, Detail: fmt.Sprintf(movedTo, m.To.Name, m.To.Zone)})
}

// movedTo is the detail of the event that Retire notes.
const movedTo = "to %s in zone %s"

// Successor returns the VM that took the place of this one, which has been deleted since. Only the history
// remembers that, and it does not say which disks were copied, so the result is for messages alone.
func (r *Record) Successor() (to resource.VMRef, found bool) {
	deletions := 0
	for _, e := range slices.Backward(r.History) {
		switch e.Kind {
		case VMDeleted:
			deletions++
		case Snapshotted, MoveEnded:
			return to, false // The move was undone, or a later VM has had the name.
		case Moved:
			to.Project = r.VM.Project
			_, err := fmt.Sscanf(e.Detail, movedTo, &to.Name, &to.Zone)
			return to, err == nil && deletions == 1
		}
	}
	return to, false
}
