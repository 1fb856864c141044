package record

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/diskpark/diskpark/internal/resource"
)

// Disk follows one disk of a VM through its parks and restores.
type Disk struct {
	Ref resource.DiskRef `json:"ref"`
	// ID is that of the disk last seen, since a restored disk has a new one; VMID is the VM that it belongs to.
	ID   string `json:"id"`
	VMID string `json:"vmId"`
	// Origin is the ID that the disk had when this VM got it. It links the disk's snapshots to those taken on an earlier VM.
	Origin string `json:"origin,omitempty"`
	// FromSnapshot means that the disk had been made from a snapshot when this VM got it, and so may have been another VM's.
	FromSnapshot bool `json:"fromSnapshot,omitempty"`
	// Order is the disk's place among the VM's disks.
	Order int `json:"order"`

	Latest Latest `json:"cover,omitzero"`
	OffVM  OffVM  `json:"away,omitzero"`
	// Removed marks a disk that its owner took off the VM. Only its snapshots remain diskpark's business.
	Removed bool `json:"left,omitempty"`
	// Snapshots are those seen finished, in the order of their requests.
	Snapshots []Snapshot `json:"snapshots,omitempty"`
	// Binned are the pruned snapshots that have yet to be purged from the recycle bin.
	Binned []Binned `json:"binned,omitempty"`
	// BinClosed is why the recycle bin could not be listed, while the disk has need of it.
	BinClosed string `json:"binClosed,omitempty"`
	// Sought is when the disk's only copy was found deleted. It is set for as long as diskpark looks for it in the recycle bin.
	Sought time.Time `json:"sought,omitzero"`
	Calls

	// KeepReason is what the last inspection found that a restore would lose.
	KeepReason string `json:"hazard,omitempty"`
	// Schedules are the disk's snapshot schedules, as the last inspection found them.
	Schedules []resource.SnapshotSchedule `json:"schedules,omitempty"`
	// Drift is how the last restore differed from the record.
	Drift string `json:"drift,omitempty"`
	// DeleteByName is set while the platform claims not to know the disk's ID.
	DeleteByName bool `json:"deleteByName,omitempty"`

	Rehearsal Rehearsal `json:"rehearsal,omitzero"`

	// Replace and Recover are an operator's orders.
	Replace Replacement `json:"evict,omitzero"`
	// Recover asks for an orphan to be made again, attached to nothing.
	Recover bool `json:"recover,omitempty"`
	// AcceptedUntil is how long an operator wants an orphan's snapshots. Until then they need no attention; nothing deletes them afterwards.
	AcceptedUntil time.Time `json:"acceptedUntil,omitzero"`
}

// HasOrphans reports whether the disk was that of a VM which has been deleted, and still has snapshots.
func (r *Record) HasOrphans(d *Disk) bool {
	return d.VMID != r.VMID && slices.ContainsFunc(d.Snapshots, func(s Snapshot) bool { return !s.ToDelete })
}

// Version changes whenever a disk may have been written.
type Version struct {
	DiskID     string    `json:"diskId"`
	LastAttach time.Time `json:"lastAttach,omitzero"`
	LastStart  time.Time `json:"lastStart,omitzero"`
	LastStop   time.Time `json:"lastStop,omitzero"`
	// Shared means that another VM had the disk too.
	Shared bool `json:"shared,omitempty"`
}

// Latest is the snapshot requested last, and the disk as it was read just before.
// No other snapshot justifies a delete (P1) or is restored from (P2).
type Latest struct {
	Snapshot   string              `json:"snapshot"`
	Requested  time.Time           `json:"requested"`
	Version    Version             `json:"version"`
	Settings   resource.Settings   `json:"settings"`
	Attachment resource.Attachment `json:"attachment"`

	// LastOperation is the time of the VM's newest operation at that read.
	// A short run can leave Version unchanged, but it leaves a newer operation.
	LastOperation time.Time `json:"lastOperation,omitzero"`
	// Confirmed is when the operations last showed no run since.
	Confirmed time.Time `json:"vouched,omitzero"`
	// WaitFrom starts the wait before the detach.
	WaitFrom time.Time `json:"waitFrom,omitzero"`

	// Parking means that the disk was meant to be deleted afterwards.
	Parking bool `json:"parking,omitempty"`
	// Archive means that the snapshot was asked for as an archive, or that the disk has been restored to make one. That is tried once.
	Archive bool `json:"archive,omitempty"`
	// Partial means that the settings did not fit in the snapshot's manifest.
	Partial bool `json:"partial,omitempty"`
}

// OffVM is set from diskpark's detach until the disk is attached again.
type OffVM struct {
	Since time.Time `json:"since"`
	// Deletable means that the detach was diskpark's own and the latest snapshot still held every write after it.
	Deletable bool `json:"deletable,omitempty"`
	// Written means that the disk may hold writes that its latest snapshot lacks.
	Written bool `json:"written,omitempty"`
	// Parked is when the disk was found gone.
	Parked time.Time `json:"parked,omitzero"`
	// LastRun is the VM's last start or stop that is known to have been without the disk.
	LastRun time.Time `json:"lastRun,omitzero"`
	// ByHand means that someone else made the disk from its snapshot, and may not have meant it for this VM.
	ByHand bool `json:"byHand,omitempty"`
	// Chosen means that an operator has named the snapshot that the disk comes back from.
	Chosen bool `json:"chosen,omitempty"`
}

// Replacement orders a disk snapshotted and deleted at once, to make way for another.
type Replacement struct {
	At time.Time `json:"at"`
	// Then is the snapshot that this disk comes back from. If empty, it does not come back.
	Then string `json:"then,omitempty"`
}

// Snapshot is a finished snapshot that diskpark made.
type Snapshot struct {
	Name      string    `json:"name"`
	ID        string    `json:"id"`
	Requested time.Time `json:"requested"`
	Bytes     int64     `json:"bytes,omitempty"`
	// FullBytes, Location and Archive are for the tally. An empty Location is the disk's region.
	FullBytes int64  `json:"fullBytes,omitempty"`
	Location  string `json:"location,omitempty"`
	Archive   bool   `json:"archive,omitempty"`
	// SourceDiskID is how the snapshot is recognised once it has been through the recycle bin, which changes its own ID.
	SourceDiskID string `json:"sourceDiskId,omitempty"`
	// Recovered is when diskpark last took the snapshot out of the recycle bin, after someone had deleted it.
	Recovered time.Time `json:"recovered,omitzero"`
	// Missing is set on a latest snapshot that someone has deleted. Bytes cannot show that, since a snapshot of an unchanged disk stores none.
	Missing bool `json:"missing,omitempty"`
	// Spared snapshots are outside retention: only an operator deletes them.
	Spared bool `json:"spared,omitempty"`
	// ToDelete snapshots failed, or were named by an operator, and nothing relies on them.
	ToDelete bool `json:"doomed,omitempty"`
	// UnlessOnlyCopy limits an operator's order to what they agreed to: there was another copy of the disk when they gave it.
	UnlessOnlyCopy bool `json:"unlessOnlyCopy,omitempty"`
}

// Binned is a snapshot that was pruned At some time. Bytes and Location are for the tally.
type Binned struct {
	Name     string    `json:"name"`
	ID       string    `json:"id"`
	At       time.Time `json:"at"`
	Bytes    int64     `json:"bytes,omitempty"`
	Location string    `json:"location,omitempty"`
}

// NeedsInspecting reports whether the last inspection found a reason to keep the disk. Only another shows its end.
func (d *Disk) NeedsInspecting() bool {
	return d.KeepReason != "" || !d.IsParked() && slices.ContainsFunc(d.Schedules, resource.SnapshotSchedule.Strands)
}

// IsOffVM reports whether diskpark has the disk off its VM.
func (d *Disk) IsOffVM() bool { return !d.OffVM.Since.IsZero() }

// IsParked reports whether the disk existed only as a snapshot when last seen.
func (d *Disk) IsParked() bool { return !d.OffVM.Parked.IsZero() }

// IsBeingReplaced reports whether an operator has ordered the disk replaced.
func (d *Disk) IsBeingReplaced() bool { return !d.Replace.At.IsZero() }

// WorthKeeping reports whether the entry holds anything that a later worker could need.
func (d *Disk) WorthKeeping() bool {
	return len(d.Snapshots) > 0 || len(d.Binned) > 0 || len(d.Intents) > 0 || len(d.Failures) > 0 || d.IsOffVM() || d.IsBeingReplaced() || d.Rehearsal.Open
}

// MadeFromLatest reports whether a disk was made from this one's latest snapshot.
func (d *Disk) MadeFromLatest(live *resource.Disk) bool {
	source := d.Snapshot(d.Latest.Snapshot)
	return live != nil && source != nil && live.SourceSnapshotID == source.ID
}

// AddDrift adds to the ways in which the disk has come back different (P3).
func (d *Disk) AddDrift(differences []string) {
	for _, difference := range differences {
		if !strings.Contains(d.Drift, difference) {
			d.Drift = strings.TrimPrefix(d.Drift+"; "+difference, "; ")
		}
	}
}

// Snapshot returns the recorded snapshot of that name, or nil.
func (d *Disk) Snapshot(name string) *Snapshot {
	for i := range d.Snapshots {
		if d.Snapshots[i].Name == name {
			return &d.Snapshots[i]
		}
	}
	return nil
}

// SchedulesAmong returns the recorded snapshot schedules that are among a disk's resource policies.
func (d *Disk) SchedulesAmong(links []string) []resource.SnapshotSchedule {
	return slices.DeleteFunc(slices.Clone(d.Schedules), func(s resource.SnapshotSchedule) bool {
		return !slices.ContainsFunc(links, func(link string) bool { return path.Base(link) == s.Name })
	})
}

// Add records a snapshot in its place: latest means last requested, not last finished (P2).
func (d *Disk) Add(s Snapshot) {
	d.Forget(s.Name)
	d.Snapshots = append(d.Snapshots, s)
	slices.SortStableFunc(d.Snapshots, func(a, b Snapshot) int { return a.Requested.Compare(b.Requested) })
}

// Forget drops a snapshot from the record.
func (d *Disk) Forget(name string) {
	d.Snapshots = slices.DeleteFunc(d.Snapshots, func(s Snapshot) bool { return s.Name == name })
}

// DropBinned forgets the pruned snapshots that match.
func (d *Disk) DropBinned(match func(Binned) bool) { d.Binned = without(d.Binned, match) }

// Spare takes a snapshot out of retention's reach.
func (d *Disk) Spare(name string) {
	if s := d.Snapshot(name); s != nil {
		s.Spared = true
	}
}
