package orders

import (
	"fmt"
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// AcceptOrphans returns the record with the snapshots that deleted VMs have left accepted until then or, for the zero time, no longer.
// It marks each disk, so that what a later VM of the name leaves is reported as usual.
func AcceptOrphans(in track.Input, until time.Time, by string) (*record.Record, error) {
	s := track.AsRecorded(in)
	if !slices.ContainsFunc(s.Record.Disks, s.Record.HasOrphans) {
		return nil, fmt.Errorf("there is nothing to accept, because no deleted VM named %s has left any snapshots behind", s.Record.VM.Name)
	}
	for _, d := range s.Record.Disks {
		if s.Record.HasOrphans(d) {
			d.AcceptedUntil = until.UTC()
		}
	}
	detail := "accept orphaned snapshots until " + resource.When(until)
	if until.IsZero() {
		detail = "accept orphaned snapshots no longer"
	}
	s.Note(record.Event{Kind: record.Ordered, By: by, Detail: detail})
	return edited(in, s), nil
}
