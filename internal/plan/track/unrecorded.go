package track

import (
	"errors"
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// findUnrecorded looks for diskpark's own snapshots that the record lacks, as it
// does once the ledger has been lost or put back from a backup.
func findUnrecorded(s *State) {
	suspects := s.Record.Unrecorded
	for _, listed := range s.Facts.Listed() {
		if _, unrecorded := Unrecorded(s, listed); unrecorded && !slices.Contains(suspects, listed.Name) {
			suspects = append(suspects, listed.Name)
		}
	}
	s.Record.Unrecorded = nil
	for _, name := range suspects {
		if live, _ := s.Facts.Snapshot(name); live != nil {
			if m, unrecorded := Unrecorded(s, live); unrecorded && !recordIfHarmless(s, live, m) {
				s.Record.Unrecorded = append(s.Record.Unrecorded, name)
			}
		}
	}
	slices.Sort(s.Record.Unrecorded)
}

// lacksSnapshots reports whether the record lacks a finished snapshot, before findUnrecorded has had its turn.
func lacksSnapshots(s *State) bool {
	return len(s.Record.Unrecorded) > 0 || slices.ContainsFunc(s.Facts.Listed(), func(listed *resource.Snapshot) bool {
		if _, unrecorded := Unrecorded(s, listed); !unrecorded {
			return false
		}
		live, _ := s.Facts.Snapshot(listed.Name)
		return live != nil && live.Status == resource.Ready
	})
}

// Unrecorded reports whether a snapshot is about this VM and missing from its record, and returns its manifest.
// One whose description cannot be read might be, as long as its label says so. Its manifest's format is then zero.
func Unrecorded(s *State, snapshot *resource.Snapshot) (record.Manifest, bool) {
	knows := func(d *Disk) bool {
		// A snapshot of another disk that has taken an only copy's name and description must not pass for it (P2).
		known := d.Snapshot(snapshot.Name)
		return known != nil && (known.ID == snapshot.ID || restsOnLatest(d) && known.Name == d.Latest.Snapshot && !isRecovered(d, *known, snapshot)) ||
			slices.ContainsFunc(d.Intents, func(i record.Intent) bool { return i.Verb == resource.TakeSnapshot && i.Subject == snapshot.Name })
	}
	if s.Find(knows) != nil {
		return record.Manifest{}, false
	}
	m, err := record.ReadManifest(snapshot)
	isThisVM := func(id string) bool { return id != "" && id == s.Record.VMID }
	if vm := s.Record.VM; errors.Is(err, record.ErrNewerFormat) || errors.Is(err, record.ErrIncomplete) {
		name := snapshot.Labels[record.VMLabel]
		return m, name != "" && isThisVM(snapshot.Labels[record.IDLabel]) || name == vm.Name && (m.VM.Zone == "" || m.VM.Zone == vm.Zone)
	}
	return m, isThisVM(m.VMID) || m.VM == s.Record.VM
}

// recordIfHarmless records a snapshot if that cannot change what any disk comes back
// from (P2). Otherwise it takes an operator.
func recordIfHarmless(s *State, snapshot *resource.Snapshot, m record.Manifest) bool {
	if m.Format == 0 {
		return false
	}
	d := EntryFor(s, m)
	current := m.VMID == s.Record.VMID
	attached := current && s.VM.Attachment(m.Disk) != nil && (d == nil || !d.IsOffVM()) && relatedToSnapshots(s, m.Disk, snapshot)
	superseded := d != nil && !m.Requested.After(d.Latest.Requested)
	switch {
	case snapshot.Status == resource.Changing:
		return attached || superseded || !current // It is recorded once it has finished.
	case current && !attached && !superseded && snapshot.Status == resource.Ready:
		return false
	case d == nil:
		// trackDisks gives the entry back to the VM if this very disk is on it.
		d = s.Add(m.Entry())
		d.ID, d.Removed = snapshot.SourceDiskID, true
	}
	RecordFound(d, snapshot, m)
	return true
}

// relatedToSnapshots reports whether the disk that has the name was the source of one of diskpark's
// snapshots, or was made from one. Any other may be a blank disk in a parked disk's place (P2).
func relatedToSnapshots(s *State, ref resource.DiskRef, found *resource.Snapshot) bool {
	live, _ := s.Facts.Disk(ref)
	related := func(o *resource.Snapshot) bool { return o.SourceDiskID == live.ID || o.ID == live.SourceSnapshotID }
	return live != nil && (related(found) || slices.ContainsFunc(s.Facts.Listed(), related))
}

// EntryFor returns the entry that a snapshot belongs under: the VM's present disk of that name if there is one.
func EntryFor(s *State, m record.Manifest) *Disk {
	var found *Disk
	for _, d := range s.Disks {
		if (d.Ref == m.Disk || m.Origin != "" && d.Origin == m.Origin) && d.VMID == m.VMID && (found == nil || found.Removed) {
			found = d
		}
	}
	return found
}

// RecordFound records a snapshot that the record lacked. Nobody knows any more whether it was meant to be kept, so it is.
func RecordFound(d *Disk, snapshot *resource.Snapshot, m record.Manifest) {
	failed := snapshot.Status != resource.Ready
	d.Add(record.Snapshot{Name: snapshot.Name, ID: snapshot.ID, SourceDiskID: snapshot.SourceDiskID, Requested: m.Requested, Bytes: snapshot.StoredBytes, Spared: !failed, ToDelete: failed})
	if !failed && !d.Owned() && m.Supersedes(d.Latest) {
		d.Latest = m.Latest(snapshot.SourceDiskID)
	}
	d.state.Note(record.Event{Kind: record.SnapshotFound, Disk: d.Ref.Name, Snapshot: snapshot.Name})
}

// LedgerProblem reports the unrecorded snapshots that take an operator, if there are any.
func (s *State) LedgerProblem() advice.Problem {
	if len(s.Record.Unrecorded) == 0 {
		return advice.Problem{}
	}
	for _, name := range s.Record.Unrecorded {
		// A rebuild cannot help with a snapshot whose description cannot be read.
		if live, _ := s.Facts.Snapshot(name); live != nil {
			if _, err := record.ReadManifest(live); err != nil {
				step := advice.Step{Action: advice.DisownSnapshot, VM: s.Record.VM, Snapshot: name}
				if errors.Is(err, record.ErrNewerFormat) {
					step.Action = advice.Upgrade
				}
				return advice.Problem{Code: advice.SnapshotUnreadable, Next: step, Reason: "snapshot " + name + " is not in the ledger, and its description cannot be read; " +
					"until that is fixed, diskpark does not park, restore or start this VM"}
			}
		}
	}
	// A disk's snapshots sort by time, so this names a newest one.
	return advice.Problem{
		Reason: "snapshot " + slices.Max(s.Record.Unrecorded) + " is not in the ledger, and may be the latest copy of a disk; " +
			"until the ledger is rebuilt, diskpark does not park, restore or start this VM",
		Code: advice.LedgerOutdated, Next: advice.Step{Action: advice.RebuildLedger},
	}
}

// ListInDoubtUntil allows for a park so recent that the list may lack its snapshot, and
// the ledger, put back from a backup, too (P2). Its detach is among the VM's operations.
func ListInDoubtUntil(d *Disk) time.Time {
	// A rebuilt record knows of no detach.
	if !d.Latest.LastOperation.IsZero() {
		if forgotten := forgottenDetach(d.state, d); forgotten != nil {
			return forgotten.Accepted.Add(resource.ListLag)
		}
	}
	return time.Time{}
}
