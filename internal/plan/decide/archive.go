package decide

import (
	"github.com/diskpark/diskpark/internal/plan/track"
)

// A snapshot's type cannot change. So diskpark-storage=archive has a stopped VM's disk
// snapshotted again, and a parked one brought back for that. The usual rules then park it.

func lacksArchive(s scene, d *track.Disk) bool {
	if !s.Policy.Archive || d.Latest.Archive || d.IsBeingReplaced() {
		return false
	}
	latest := d.ReadyLatest()
	return latest != nil && !latest.Archive
}

func snapshotAsArchive(s scene, d *track.Disk) (Step, bool) {
	if !lacksArchive(s, d) {
		return Step{}, false
	}
	step := snapshotStep(s, "the label diskpark-storage asks for an archive snapshot, but the latest snapshot is a standard one")
	step.Refresh = true
	return step, true
}

// whyRestoreAsArchive leaves a disk parked if it would not be parked again.
func whyRestoreAsArchive(s scene, d *track.Disk) string {
	if !lacksArchive(s, d) {
		return ""
	}
	if s.Facts.Control(); track.WhyFrozen(d) != "" || whyUnpaid(s, d) != "" {
		return ""
	}
	return "the label diskpark-storage asks for an archive snapshot, which can only be taken from the disk itself"
}

// archiveWarning is a clause for a parked disk whose only copy could not be recovered if someone deleted it.
func archiveWarning(d *track.Disk) string {
	if latest := d.ReadyLatest(); latest != nil && latest.Archive {
		return ", which is an archive snapshot and could not be recovered from the recycle bin if someone deleted it"
	}
	return ""
}
