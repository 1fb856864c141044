package track

import (
	"slices"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// WhyHalted returns why nothing in the whole installation may be detached, deleted or pruned, or "".
func WhyHalted(s *State) string {
	switch control := s.Facts.ControlIfAsked(); {
	case !s.Delete:
		return "deleting is turned off (delete_disks, or DISKPARK_DELETE, is false)"
	case control.Err != nil:
		return "diskpark cannot read from the ledger whether it is paused"
	case control.Paused():
		return "diskpark is paused"
	}
	return ""
}

// ParkedBefore reports whether this very VM has been parked, not just one of its name. It goes by
// what every release has recorded. The tally outlasts the history, but covers each VM that has had the name.
func (s *State) ParkedBefore() bool {
	parked := func(e record.Event) bool {
		return (e.Kind == record.Parked || e.Kind == record.Restored) && e.At.After(s.VM.Created)
	}
	tally := s.Record.Tally
	return tally.Parks > 0 && !s.VM.Created.After(tally.Since) || slices.ContainsFunc(s.Record.History, parked) || s.AnyOwned((*Disk).IsParked)
}

// ParkOrdered reports whether an operator has asked for the VM to be parked without a wait.
func (s *State) ParkOrdered() bool { return !s.Record.Park.At.IsZero() }

// endParkOrder confines an order to park to the stop in which it was given. A later wish for the disks ends it too.
func endParkOrder(s *State) {
	r := s.Record
	// A short run can leave the timestamp as it was.
	ran := s.Facts.OperationsIfAsked().ByOthersSince(resource.Later(r.Park.At, r.Park.LastStart), resource.Starts) != nil
	if !s.Is(resource.Stopped) || s.Up() || ran || !s.VM.LastStart.Equal(r.Park.LastStart) || s.VM.ID != r.Park.VMID ||
		!s.Policy.Enrolled() || !r.Keep.At.IsZero() || r.Request.Wants(resource.Start) {
		r.Park = record.ParkOrder{}
	}
}
