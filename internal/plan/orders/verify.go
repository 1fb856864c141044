package orders

import (
	"fmt"

	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// Verify returns the record with a rehearsal ordered for each disk that exists only as a
// snapshot, a deleted VM's among them. If there is no such disk, it returns nil.
func Verify(in track.Input, by string) (*record.Record, error) {
	s := track.AsRecorded(in)
	ordered := false
	for _, d := range s.Disks {
		if d.See(); !onlyASnapshot(d) {
			continue
		}
		if next := d.Rehearsal.NextTry(); s.Now.Before(next) && !d.Rehearsal.Ordered {
			return nil, fmt.Errorf("disk %s has had %d test restores in the last hour, and the other restores that Compute Engine allows are reserved for starting the VM; try again at %s",
				d.Ref.Name, record.MaxRehearsalsPerHour, resource.When(next))
		}
		d.Rehearsal.Ordered, ordered = true, true
		d.ClearFailure(resource.Discard)
	}
	if !ordered {
		return nil, nil
	}
	if err := refuseWhileHalted(s, "verified"); err != nil {
		return nil, err
	}
	s.Note(record.Event{Kind: record.Ordered, By: by, Detail: "verify"})
	return edited(in, s), nil
}

func onlyASnapshot(d *track.Disk) bool {
	latest := d.Snapshot(d.Latest.Snapshot)
	return d.In(track.Parked|track.Orphaned) && !d.Exists() && !d.MadeFromLatest(d.Live) && latest != nil && !latest.ToDelete
}
