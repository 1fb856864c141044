package track

import (
	"slices"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// IsLastCopy reports whether nothing would stand for a snapshot if it were deleted: no disk, and no newer snapshot (P4).
// It does not ask whether the snapshot itself still exists.
func (d *Disk) IsLastCopy(snapshot record.Snapshot) bool {
	disk, _ := d.state.Facts.Disk(d.Ref)
	if disk != nil && disk.Status == resource.Ready {
		// A copy that someone has made of a parked disk for another VM is that VM's to overwrite.
		theirs := d.Owned() && d.Attachment() == nil && !disk.LastAttach.IsZero()
		if disk.ID == d.ID || snapshot.ID != "" && disk.SourceSnapshotID == snapshot.ID && !theirs {
			return false
		}
	}
	standsForIt := func(newer record.Snapshot) bool {
		if newer.ToDelete || !newer.Requested.After(snapshot.Requested) {
			return false
		}
		live, _ := d.state.Facts.Snapshot(newer.Name)
		return live != nil && live.ID == newer.ID
	}
	if snapshot.Name != d.Latest.Snapshot && slices.ContainsFunc(d.Snapshots, standsForIt) {
		return false
	}
	if d.Owned() {
		return true
	}
	_, moved := MovedTo(d)
	return !moved
}

// keepLastCopies cancels an operator's order to delete a snapshot that has become an only copy since (P4).
// If the deletion has been sent already, the snapshot is then missed like any other that someone has deleted.
func keepLastCopies(s *State) {
	for _, d := range s.Disks {
		for i, snapshot := range slices.Backward(d.Snapshots) {
			if snapshot.UnlessOnlyCopy && d.IsLastCopy(snapshot) {
				d.Snapshots[i].ToDelete, d.Snapshots[i].UnlessOnlyCopy = false, false
				d.ClearFailure(resource.Prune)
				s.Note(record.Event{
					Kind: record.Failed, Disk: d.Ref.Name, Snapshot: snapshot.Name, By: "diskpark",
					Detail: "the order to delete the snapshot was cancelled, because it has become the disk's only copy",
				})
			}
		}
	}
}
