package track

import (
	"slices"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// detachedByDiskpark tells diskpark's detach from the owner's, which it must not undo (P5).
func detachedByDiskpark(s *State, d *Disk) bool {
	ops := s.Facts.Operations
	if end := d.Succeeded(resource.Detach); end != nil && !ops().AttachedAndDetachedSince(end.Op.Accepted) {
		return true
	}
	if d.Exists() && d.Latest.Snapshot != "" && ops().OwnDetachOf(d.Live) && !lastLeftAnotherVM(s, d) {
		return true
	}
	// A call can work without its operation saying so. Then it was diskpark's if it was nobody else's.
	unopposed := func(i record.Intent) bool { return i.Verb == resource.Detach && !ops().OthersDetachedSince(i.After) }
	if slices.ContainsFunc(d.Intents, unopposed) || slices.ContainsFunc(d.ended, func(c Call) bool { return unopposed(c.Intent) }) {
		return true
	}
	if !d.Exists() {
		return parkWasForgotten(s, d)
	}
	// A paused worker's call can land even after its twin was settled, if the platform has forgotten the request ID.
	return d.Latest.Snapshot != "" && ops().ByOthersSince(d.Latest.LastOperation, resource.Detaches) == nil &&
		!ops().OthersDetachOf(d.Live) && len(ops().OwnDetachesSince(d.Live.LastAttach)) > 0
}

// parkWasForgotten takes a disk that is gone, and reports whether diskpark parked it before the ledger was put back from a backup.
func parkWasForgotten(s *State, d *Disk) bool {
	ops := s.Facts.Operations()
	own, unopposed := forgottenDetach(s, d) != nil, ops.ByOthersSince(d.Latest.LastOperation, resource.Detaches) == nil
	if d.Latest.Snapshot != "" && own && unopposed && ops.ReachBackTo(d.Latest.LastOperation) {
		return true
	}
	// The operations leave it open, but an owner's detach would have been seen in time.
	_, moved := MovedTo(d)
	// What kept the disk at the time of its snapshot, such as a pause, may have ended since.
	parks := d.Latest.Snapshot != "" && WhyLabelsKeep(d) == "" && WhyFrozen(d) == "" && d.KeepReason == ""
	return !moved && (d.Latest.Parking && own || (d.Latest.Parking || parks) && unopposed)
}

// lastLeftAnotherVM reports whether the disk's last detach was from another VM, so that it can only by chance have the time of one here.
func lastLeftAnotherVM(s *State, d *Disk) bool {
	attached := d.Live.LastAttach
	return !attached.Equal(d.Latest.Version.LastAttach) && attached.Before(d.Live.LastDetach) && !s.Facts.Operations().AttachedAt(attached)
}

// forgottenDetach returns diskpark's last detach since the disk's snapshot that the record knows nothing of, or nil.
func forgottenDetach(s *State, d *Disk) *resource.Operation {
	for _, op := range slices.Backward(s.Facts.Operations().OwnDetachesSince(d.Latest.LastOperation)) {
		noted := func(e record.Event) bool { return e.Kind == record.Detached && e.At.Equal(op.Ended) }
		same := func(c Call) bool { return c.Op.Name == op.Name }
		sent := func(o *Disk) bool { return slices.ContainsFunc(o.Running, same) || slices.ContainsFunc(o.ended, same) }
		if !slices.ContainsFunc(s.Record.History, noted) && s.Find(sent) == nil {
			return &op
		}
	}
	return nil
}

// recordDetached takes the first look at the disk that no start can overtake, so
// it is here that the latest snapshot is judged for good (P1).
func recordDetached(s *State, d *Disk) {
	end := d.Succeeded(resource.Detach)
	written := ranSince(s, d.Latest)
	if end == nil && !d.Exists() {
		_, moved := MovedTo(d)
		written = written || moved
	}
	// A detach names a device, so after someone else's it may have taken another disk.
	own := end != nil && end.Subject == d.Latest.Snapshot && s.Facts.Operations().ByOthersSince(end.After, resource.Detaches) == nil
	d.OffVM = record.OffVM{Since: s.Now, Written: written, Deletable: own && !written && d.RunWouldShow()}
	d.ClearFailure(resource.Detach)
	s.Note(d.event(record.Detached, resource.Detach))
}
