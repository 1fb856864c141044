package track

import (
	"slices"

	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// checkSnapshots compares the record's snapshots with those that exist. The list only
// raises suspicions, since it may be stale; a get settles each.
func checkSnapshots(s *State) {
	r := s.Record
	firstLook, newStart := r.Status.State == "", r.Request.Wants(resource.Start) && !r.Request.Begun
	if s.Policy.Enrolled() && (firstLook || newStart) || len(r.Unrecorded) > 0 {
		s.Facts.Listed()
	}
	listed := s.Facts.Asked(evidence.Fact{Kind: evidence.SnapshotListFact})
	for _, d := range s.Disks {
		for _, recorded := range slices.Clone(d.Snapshots) {
			agrees := func(l *resource.Snapshot) bool { return l.ID == recorded.ID && l.StoredBytes == recorded.Bytes }
			suspect := listed && !slices.ContainsFunc(s.Facts.Listed(), agrees)
			read := s.Facts.Asked(evidence.Fact{Kind: evidence.SnapshotFact, Snapshot: recorded.Name})
			if (suspect || read) && !d.RunsFor(resource.Prune, recorded.Name) {
				checkSnapshot(s, d, recorded)
			}
		}
	}
	if listed {
		findUnrecorded(s)
	}
}

func checkSnapshot(s *State, d *Disk, recorded record.Snapshot) {
	live, seen := s.Facts.Snapshot(recorded.Name)
	if seen && live == nil && !recorded.Missing {
		noticeLostOrphan(s, d, recorded)
		noticeLostLastWrite(s, d, recorded)
		if d.In(Parked) && recorded.Name == d.Latest.Snapshot {
			d.Sought = s.Now // The recycle bin may not list it yet, so a worker must look again.
		}
	}
	switch entry := d.Snapshot(recorded.Name); {
	case !seen:
	case live != nil && live.ID == recorded.ID:
		entry.Bytes, entry.Missing = live.StoredBytes, false
	case live != nil && recorded.Name == d.Latest.Snapshot && restsOnLatest(d) && !isRemade(d) && isRecovered(d, recorded, live):
		entry.ID, entry.Bytes, entry.Missing = live.ID, live.StoredBytes, false
	case recorded.Name == d.Latest.Snapshot && !recorded.ToDelete && (d.IsOffVM() || !d.Sought.IsZero() || !d.Owned() && hasOlderSnapshots(s, d)):
		// Its ID is still how a disk made from it is recognised, and no older one may pass for the latest (P2).
		entry.Bytes, entry.Missing = 0, true
	default:
		forgetSnapshot(s, d, recorded.Name, record.Event{Kind: record.SnapshotMissing})
	}
}

// hasOlderSnapshots also counts those from when the disk was on an earlier VM of this name.
func hasOlderSnapshots(s *State, d *Disk) bool {
	return len(d.Snapshots) > 1 || s.Find(func(o *Disk) bool { return o != d && o.ID == d.Origin && len(o.Snapshots) > 0 }) != nil
}

// forgetSnapshot drops a snapshot that no longer exists.
func forgetSnapshot(s *State, d *Disk, name string, e record.Event) {
	d.DropIntent(resource.Prune, name)
	gone := d.Snapshot(name)
	if gone == nil {
		return
	}
	if gone.ToDelete && name == d.Latest.Snapshot && d.IsParked() {
		d.GiveUp() // An operator has deleted the only copy, and with it the disk.
	}
	d.Forget(name)
	e.Disk, e.Snapshot = d.Ref.Name, name
	s.Note(e)
}
