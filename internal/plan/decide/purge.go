package decide

import (
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// choosePurges returns the snapshots that diskpark has pruned and may now take out of the recycle bin.
// It waits until nothing else is to be done, and never purges while the bin may hold all that is left of the disk (P4).
func choosePurges(s scene, d *track.Disk) (purges []Prune) {
	busy := s.Record.Request.Open() || slices.ContainsFunc(s.steps, func(step Step) bool { return step.Verb != "" || step.Problem.Exists() })
	if len(d.Binned) == 0 || busy || !d.Seen || track.WhyFrozen(d) != "" || !d.Exists() && d.ReadyLatest() == nil {
		return nil
	}
	for _, binned := range d.Binned {
		if d.RunsFor(resource.Purge, binned.Name) {
			continue
		}
		purge := Prune{Snapshot: record.Snapshot{Name: binned.Name, ID: binned.ID}}
		purge.Step = backOff(s.Now, &d.Calls, Step{Verb: resource.Purge, Reason: "snapshot " + binned.Name + " has been deleted, but is still billed while it is in the recycle bin"})
		if purge.Sends() && !s.Facts.Preview() {
			if purge.BinEntry = s.Facts.Bin(binned.Name).Entry(binned.ID); purge.BinEntry == "" {
				purge.Deferred, purge.Until = true, track.ListedBy(binned)
			}
		}
		if d.BinClosed != "" {
			purge.Deferred, purge.Until = true, time.Time{}
			purge.Failure = &record.Failure{Verb: resource.Purge, Fault: resource.Fault{Cause: resource.Denied, Message: d.BinClosed}}
		}
		purges = append(purges, purge)
	}
	return purges
}
