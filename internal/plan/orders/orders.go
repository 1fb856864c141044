// Package orders holds what operators ask for, each with its guards. An order is an edit
// to the record, which a worker then carries out by the usual rules. Each function takes
// a preview, returns the edited record, and changes nothing else.
// It may import the standard library, the record types and track.
package orders

import (
	"errors"
	"fmt"

	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// ErrNoSuchSnapshot means that the order names a snapshot which the record does not hold.
var ErrNoSuchSnapshot = errors.New("is not one of diskpark's snapshots")

// Release returns the record with nothing in it that would delay the disks' return.
// Removing the VM's label is what brings them back.
func Release(in track.Input, by string) *record.Record {
	s := track.AsRecorded(in)
	s.Record.RetryNow()
	s.Note(record.Event{Kind: record.Ordered, By: by, Detail: "release"})
	return edited(in, s)
}

// DeleteSnapshots returns the record with the named snapshots marked for deletion. It is the caller's job
// to have an operator confirm each that is an only copy. Any other is kept if it becomes one (P4).
func DeleteSnapshots(in track.Input, names []string, by string) (*record.Record, error) {
	s, marked := track.AsRecorded(in), map[string]*track.Disk{}
	for _, name := range names {
		d, err := holderOf(s, name)
		if err != nil {
			return nil, err
		}
		if d.Recover || d.IsBeingReplaced() || d.Intends(resource.Delete) || d.Intends(resource.Restore) && s.Record.Lease.Held(s.Now) {
			return nil, fmt.Errorf("disk %s is being parked or restored; try again when that has finished", d.Ref.Name)
		}
		if d.See(); track.WhyFrozen(d) != "" {
			return nil, fmt.Errorf("the snapshots of disk %s cannot be deleted at the moment, because %s", d.Ref.Name, track.WhyFrozen(d))
		}
		if snapshot := d.Snapshot(name); !snapshot.ToDelete {
			snapshot.ToDelete, marked[name] = true, d
		}
		d.ClearFailure(resource.Prune)
		s.Note(record.Event{Kind: record.Ordered, By: by, Disk: d.Ref.Name, Snapshot: name, Detail: "delete snapshot"})
	}
	// Whoever agrees to lose a disk's only copy agrees to lose the older ones that they named with it.
	for name, d := range marked {
		d.Snapshot(name).UnlessOnlyCopy = !d.IsLastCopy(*d.Snapshot(name))
	}
	return edited(in, s), nil
}

func holderOf(s *track.State, snapshot string) (*track.Disk, error) {
	if d := s.Find(func(d *track.Disk) bool { return d.Snapshot(snapshot) != nil }); d != nil {
		return d, nil
	}
	return nil, fmt.Errorf("%.80q %w of VM %s", snapshot, ErrNoSuchSnapshot, s.Record.VM.Name)
}

// edited returns the record after an order. The tally is carried forward first, at the rates that held before it.
func edited(in track.Input, s *track.State) *record.Record {
	s.Record.Tally = in.Record.TallyAt(s.Now, s.Prices)
	return s.Record
}
