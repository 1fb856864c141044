package track

import (
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// A disk's data is its line of snapshots and restores, whichever VM holds it now.

// MovedTo returns the manifest of a newer snapshot of this very disk, or of one restored from it, that was taken on another VM.
func MovedTo(d *Disk) (record.Manifest, bool) { return newerElsewhere(d, true) }

// NameUsedBy returns the manifest of a newer snapshot that another VM has of another disk of this name.
func NameUsedBy(d *Disk) (record.Manifest, bool) { return newerElsewhere(d, false) }

func newerElsewhere(d *Disk, sameLine bool) (newest record.Manifest, found bool) {
	for _, snapshot := range d.state.Facts.Namesakes(d.Ref) {
		if snapshot.Status != resource.Ready || d.Snapshot(snapshot.Name) != nil {
			continue
		}
		m, err := record.ReadManifest(snapshot)
		newer := err == nil && m.VMID != d.VMID && m.Requested.After(resource.Later(d.Latest.Requested, newest.Requested))
		if newer && sameLine == (snapshot.SourceDiskID == d.ID || m.Origin == d.ID) {
			newest, found = m, true
		}
	}
	return newest, found
}

// RenamedTo returns the manifest of a newer snapshot that the record lacks, and that the disk's own VM took under another name.
// A record follows its VM through a rename, but a backup can bring a deleted VM's record back under an earlier name.
func RenamedTo(d *Disk) (newest record.Manifest, found bool) {
	s := d.state
	for _, snapshot := range s.Facts.Namesakes(d.Ref) {
		m, err := record.ReadManifest(snapshot)
		newer := err == nil && snapshot.Status == resource.Ready && m.Requested.After(resource.Later(d.Latest.Requested, newest.Requested))
		if newer && m.VMID == d.VMID && m.VM != s.Record.VM && s.Find(func(o *Disk) bool { return o.Snapshot(snapshot.Name) != nil }) == nil {
			newest, found = m, true
		}
	}
	return newest, found
}

// CarriedOn reports whether another VM has had a disk of this one's name that may be this very disk, restored and passed on.
// A ledger that is put back forgets a restore, and nothing then tells that disk from a copy. So an operator must choose (P2).
func CarriedOn(d *Disk) bool {
	if d.OffVM.Chosen {
		return false
	}
	if m, used := NameUsedBy(d); used && m.FromSnapshot {
		return true
	}
	if !d.NameTaken() || d.Live.SourceSnapshotID == "" {
		return false
	}
	m, theirs := RestoredForAnotherVM(d)
	return !theirs || m.FromSnapshot
}

// RestoredForAnotherVM returns the manifest of another VM's snapshot that the disk which has this one's name was made from.
func RestoredForAnotherVM(d *Disk) (record.Manifest, bool) {
	if d.Live.SourceSnapshotID == "" {
		return record.Manifest{}, false
	}
	for _, snapshot := range d.state.Facts.Namesakes(d.Ref) {
		if m, err := record.ReadManifest(snapshot); err == nil && snapshot.ID == d.Live.SourceSnapshotID && m.VMID != d.VMID {
			return m, true
		}
	}
	return record.Manifest{}, false
}

// cameBack reports whether the disk that is attached under a parked one's name is that same disk, which another VM has had and parked in between.
func cameBack(d *Disk) bool {
	if d.Live == nil || d.Attachment() == nil || d.OffVM.Chosen || d.MadeFromLatest(d.Live) || d.state.AnyOwned(func(o *Disk) bool { return o.ID == d.Live.ID }) {
		return false
	}
	m, theirs := RestoredForAnotherVM(d)
	return theirs && m.Origin == d.ID && m.Requested.After(d.Latest.Requested)
}

const (
	// handOverTime is how long another VM's worker gets to delete a disk that it has detached, or to attach it again.
	handOverTime = 10 * time.Minute
	// detachPoll is how soon a worker looks again at a detach that another has under way.
	detachPoll = 10 * time.Second
)

// LeftToAnotherVM returns until when a detached disk is left alone, or zero. That is so if someone has given
// it to another VM, and diskpark has just detached it there, so that two records have it (P5).
func (d *Disk) LeftToAnotherVM() time.Time {
	s, until := d.state, d.Live.LastDetach.Add(handOverTime)
	if !attachedElsewhere(d) || !s.Now.Before(until) || !lastLeftAnotherVM(s, d) {
		return time.Time{}
	}
	switch ops, refusal := s.Facts.ZoneOperations(d.Ref, d.Live.LastDetach.Add(-longestAttach)), d.Obstacle(resource.Attach); {
	case ops.OwnDetachOf(d.Live):
		return until
	case refusal != nil && refusal.Cause == resource.InUse && ops.OwnDetachUnendedAt(s.Now.Add(-readBefore)):
		return s.Now.Add(detachPoll) // Some VM had the disk when it was read, and that detach may be of this one.
	}
	return time.Time{}
}

// NameClash is the problem of a parked disk whose name another VM needs.
func NameClash(d *Disk, code advice.Code, reason string) advice.Problem {
	if !CarriedOn(d) {
		return advice.Problem{Code: code, Reason: reason, Next: d.Advise(advice.RestoreAsName)}
	}
	reason += "; that disk was created from a snapshot, so it may be this same disk, with newer data than snapshot " + d.Latest.Snapshot + " has"
	return advice.Problem{Code: code, Reason: reason, Next: d.Advise(advice.RestoreOlderAsName)}
}

// NameShared returns the problem of two parked disks of one name, if there is one.
func NameShared(d *Disk) advice.Problem {
	m, used := NameUsedBy(d)
	if !used {
		return advice.Problem{}
	}
	return NameClash(d, advice.NameShared, "VM "+m.VM.Name+" has had another disk named "+d.Ref.Name+" since this one was parked, and only one of them can come back under that name")
}

// StayedParked reports whether the VM's operations show that nothing has been attached to it since the disk's snapshot
// but what the record knows of. That spares most starts a list of the snapshots of the disk's namesakes.
func StayedParked(d *Disk) bool {
	return d.state.Facts.Operations().ReachBackTo(d.Latest.LastOperation) && !forgottenAttach(d.state, d)
}
