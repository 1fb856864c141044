package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/price"
	"github.com/diskpark/diskpark/internal/resource"
)

// orphanProblem reports what deleted VMs have left, but for the snapshots that an operator has accepted.
func orphanProblem(s *track.State) advice.Problem {
	var leftovers []string
	for _, d := range s.Disks {
		// Accepting a parked disk's snapshots accepts all that is left of it. A disk that still exists costs more than was accepted.
		if d.VMID != s.Record.VMID && d.IsOffVM() && (!accepted(s, d) || !d.IsParked()) {
			leftovers = append(leftovers, d.Ref.Name)
		}
	}
	count, reason := describeOrphans(s, func(d *track.Disk) bool { return !accepted(s, d) })
	if count+len(leftovers) == 0 {
		return advice.Problem{}
	}
	if len(leftovers) > 0 {
		reason += "; these disks are left over: " + strings.Join(leftovers, ", ")
	}
	next := s.Advise(advice.RestoreOrDelete)
	if to, moved := s.Record.Successor(); moved {
		reason += "; before that, a move copied it with its disks to VM " + to.Name + " in zone " + to.Zone
		next.Action, next.To = advice.FinishCleanUp, to.Zone
	}
	return advice.Problem{Code: advice.Orphaned, Reason: reason, Next: next}
}

// orphanRemarks keep the cost of accepted snapshots in sight.
func orphanRemarks(s *track.State) []string {
	var ends []time.Time
	for _, d := range s.Disks {
		if accepted(s, d) {
			ends = append(ends, d.AcceptedUntil)
		}
	}
	if len(ends) == 0 {
		return nil
	}
	_, remark := describeOrphans(s, func(d *track.Disk) bool { return accepted(s, d) })
	return []string{remark + ", and an operator has accepted that until " + resource.When(slices.MinFunc(ends, time.Time.Compare))}
}

func accepted(s *track.State, d *track.Disk) bool {
	return s.Record.HasOrphans(d.Disk) && s.Now.Before(d.AcceptedUntil)
}

// describeOrphans counts and prices the orphaned snapshots of the disks that match.
func describeOrphans(s *track.State, match func(*track.Disk) bool) (count int, words string) {
	var monthly float64
	for _, d := range s.Disks {
		for _, snapshot := range d.Snapshots {
			if d.VMID != s.Record.VMID && match(d) && !snapshot.ToDelete {
				count++
				monthly += s.Prices.StoragePerHour(snapshot.Priced(d.Ref, snapshot.Bytes)) * price.HoursPerMonth
			}
		}
	}
	whose := "the VM"
	if s.VM != nil {
		whose = "an earlier VM with this name"
	}
	return count, fmt.Sprintf("%s was deleted, and the snapshots that it left behind (%d) cost $%.2f a month", whose, count, monthly)
}
