package orders

import (
	"slices"

	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// Rebuild returns the record with every unrecorded snapshot in it, and their manifests.
// A disk that is gone is taken to be parked, and comes back from its latest snapshot unless the VM has run since.
func Rebuild(in track.Input, by string) (*record.Record, []record.Manifest) {
	s := track.AsRecorded(in)
	var found []record.Manifest
	for _, snapshot := range in.Listed {
		if m, unrecorded := track.Unrecorded(s, snapshot); unrecorded && m.Format > 0 && snapshot.Status != resource.Changing {
			found = append(found, m)
		}
	}
	slices.SortStableFunc(found, func(a, b record.Manifest) int { return a.Requested.Compare(b.Requested) })
	removed := slices.DeleteFunc(slices.Clone(in.Record.Disks), func(d *record.Disk) bool { return !d.Removed })
	for _, m := range found {
		snapshot := in.Listed[slices.IndexFunc(in.Listed, func(l *resource.Snapshot) bool { return l.Name == m.Snapshot })]
		d := track.EntryFor(s, m)
		if d == nil {
			d = s.Add(m.Entry())
		}
		latest := snapshot.Status == resource.Ready && m.Supersedes(d.Latest)
		if track.RecordFound(d, snapshot, m); latest {
			resume(s, d, snapshot, m, removed)
		}
	}
	if len(found) > 0 {
		s.Record.Unrecorded = nil
		s.Note(record.Event{Kind: record.Ordered, By: by, Detail: "rebuild the record"})
	}
	return edited(in, s), found
}

// resume takes up a disk from its latest snapshot. removed are the disks that a worker has seen their owner take.
func resume(s *track.State, d *track.Disk, snapshot *resource.Snapshot, m record.Manifest, removed []*record.Disk) {
	d.Latest, d.Ref, d.ID, d.Order = m.Latest(snapshot.SourceDiskID), m.Disk, snapshot.SourceDiskID, m.Order
	d.Removed, d.OffVM, d.Replace, d.Recover = false, record.OffVM{}, record.Replacement{}, false
	if !d.Owned() {
		return
	}
	d.See()
	// A disk that was restored, even from an earlier snapshot, has an ID that no snapshot knows.
	// One that has yet to be attached is on its way back, and is left for a worker to recognise.
	restored := d.Live != nil && !d.Live.LastAttach.IsZero() &&
		slices.ContainsFunc(d.Snapshots, func(o record.Snapshot) bool { return o.ID == d.Live.SourceSnapshotID })
	if restored {
		d.ID = d.Live.ID
	}
	// diskpark detaches a disk only while its latest snapshot is newer than the VM's last run.
	ranSince := s.VM.LastStart.After(m.Requested)
	_, moved := track.MovedTo(d)
	claimed := d.Exists() && (ranSince || len(d.Live.Users) > 0 || d.ID != snapshot.SourceDiskID || d.Live.LastAttach.After(m.Requested) ||
		slices.ContainsFunc(removed, func(o *record.Disk) bool { return o.ID == d.ID && o.VMID == d.VMID }))
	switch {
	case d.Exists() && d.Attachment() != nil:
	case moved, claimed, ranSince && !s.Policy.Enrolled():
		d.GiveUp() // Its owner took it off the VM (P5).
	case d.Exists():
		d.OffVM = record.OffVM{Since: s.Now}
	default:
		// If the VM has run, or another VM has had a disk of this name, its owner may have
		// taken it off the VM and written to it. An operator must choose (P2).
		_, usedSince := track.NameUsedBy(d)
		d.OffVM = record.OffVM{Since: s.Now, Parked: s.Now, Written: ranSince || usedSince, LastRun: track.LastRun(s)}
	}
}
