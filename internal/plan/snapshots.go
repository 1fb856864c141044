package plan

import (
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// Role is why a snapshot is kept. Scripts rely on the values.
type Role string

const (
	// Latest is the snapshot that its disk comes back from.
	Latest Role = "latest"
	// Older snapshots are retention's to delete.
	Older Role = "older"
	// Spared and Orphaned snapshots stay until an operator deletes them.
	Spared   Role = "spared"
	Orphaned Role = "orphaned"
	// Superseded snapshots are of a disk that has moved to another VM, which has a newer one.
	Superseded Role = "superseded"
	Deleting   Role = "deleting"
	Gone       Role = "gone"
)

// SnapshotStatus is one recorded snapshot, and what rests on it.
type SnapshotStatus struct {
	record.Snapshot
	Disk resource.DiskRef
	Role Role
	// OnlyCopy means that the disk does not exist, and this is its latest or its newest snapshot (P4).
	OnlyCopy bool
}

// Snapshots lists a VM's recorded snapshots from a preview, disk by disk and oldest first.
func Snapshots(in Input) []SnapshotStatus {
	s := track.AsRecorded(in)
	var all []SnapshotStatus
	for _, d := range s.Disks {
		for _, snapshot := range d.Snapshots {
			held := SnapshotStatus{Snapshot: snapshot, Disk: d.Ref, Role: role(s, d, snapshot)}
			held.OnlyCopy = held.Role != Deleting && held.Role != Gone && d.IsLastCopy(snapshot)
			all = append(all, held)
		}
	}
	return all
}

func role(s *track.State, d *track.Disk, snapshot record.Snapshot) Role {
	live, _ := s.Facts.Snapshot(snapshot.Name)
	_, moved := track.MovedTo(d)
	switch {
	case snapshot.ToDelete:
		return Deleting
	case live == nil || live.ID != snapshot.ID:
		return Gone
	case !d.Owned() && moved:
		return Superseded
	case d.Owned() && snapshot.Name == d.Latest.Snapshot && (d.Given() || d.IsOffVM()):
		return Latest
	case snapshot.Spared && d.VMID == s.Record.VMID:
		return Spared
	case !d.Owned() || !d.Given():
		return Orphaned
	}
	return Older
}
