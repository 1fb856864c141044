package record

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/diskpark/diskpark/internal/resource"
)

// The labels that diskpark adds to those that a snapshot takes from its disk.
const (
	// VMLabel holds the VM's name. Lists of diskpark's snapshots filter on it.
	VMLabel = "diskpark-vm"
	// IDLabel holds the VM's ID, which outlasts a rename. It is left out if the disk's own labels leave no room.
	IDLabel      = "diskpark-vm-id"
	warningLabel = "diskpark-warning"
	warning      = "may-be-the-only-copy"
)

// Compute Engine's limits.
const (
	maxLabels      = 64
	maxDescription = 2048
)

// Manifest is what a snapshot says about itself: enough to bring its disk back without the ledger.
type Manifest struct {
	Format int `json:"format"`
	// Snapshot is the snapshot's own name, so that a copied description claims nothing (P5).
	Snapshot     string              `json:"snapshot"`
	VM           resource.VMRef      `json:"vm"`
	VMID         string              `json:"vmId"`
	Disk         resource.DiskRef    `json:"disk"`
	Origin       string              `json:"origin,omitempty"`
	FromSnapshot bool                `json:"fromSnapshot,omitempty"`
	Requested    time.Time           `json:"requested"`
	Order        int                 `json:"order"`
	Attachment   resource.Attachment `json:"attachment"`
	Settings     resource.Settings   `json:"settings"`
	// Partial means that only the type and the size fitted.
	Partial bool `json:"partial,omitempty"`
}

// Describe returns the snapshot to take as a disk's latest, and whether it holds every setting.
func (r *Record) Describe(d *Disk) (snapshot resource.Snapshot, whole bool) {
	m := Manifest{
		Snapshot: d.Latest.Snapshot, VM: r.VM, VMID: d.VMID, Disk: d.Ref, Origin: d.Origin, FromSnapshot: d.FromSnapshot,
		Requested: d.Latest.Requested, Order: d.Order, Attachment: d.Latest.Attachment, Settings: d.Latest.Settings,
	}
	// These travel as the snapshot's own labels and fields.
	m.Settings.Labels, m.Settings.Inherited = nil, resource.Inherited{}

	own := map[string]string{VMLabel: r.VM.Name, warningLabel: warning}
	labels := maps.Clone(own)
	maps.Copy(labels, d.Latest.Settings.Labels)

	description := m.description()
	whole = len(description) <= maxDescription && len(labels) <= maxLabels &&
		len(labels) == len(own)+len(d.Latest.Settings.Labels) && labels[IDLabel] == ""
	if !whole {
		m.Partial, m.Settings = true, resource.Settings{Type: m.Settings.Type, SizeGB: m.Settings.SizeGB}
		description, labels = m.description(), own
	}
	if len(labels) < maxLabels {
		labels[IDLabel] = d.VMID
	}
	return resource.Snapshot{Name: m.Snapshot, Labels: labels, Description: description, Archive: d.Latest.Archive}, whole
}

// Entry returns an empty entry for the snapshot's disk.
func (m Manifest) Entry() *Disk {
	return &Disk{Ref: m.Disk, VMID: m.VMID, Origin: m.Origin, FromSnapshot: m.FromSnapshot, Order: m.Order}
}

// Supersedes reports whether the disk comes back from this snapshot instead of the other. A snapshot
// of a disk that the VM never had, and that an operator replaced only to free its name, supersedes none (P2).
func (m Manifest) Supersedes(other Latest) bool {
	return m.Requested.After(other.Requested) && m.Attachment.DeviceName != ""
}

// Latest can restore the disk, but never justifies a delete: its version has no timestamps, and so matches nothing.
func (m Manifest) Latest(sourceDiskID string) Latest {
	return Latest{
		Snapshot: m.Snapshot, Requested: m.Requested, WaitFrom: m.Requested, Version: Version{DiskID: sourceDiskID},
		Settings: m.Settings, Attachment: m.Attachment, Partial: m.Partial,
	}
}

// description speaks to whoever finds the snapshot, and then holds the manifest, which begins at the first brace.
// The directions shrink or go if they would leave the manifest no room, since the disk's settings matter more (P3).
func (m Manifest) description() (text string) {
	data, _ := Encode(&m) // Strings, numbers and times cannot fail.
	for _, directions := range []string{
		fmt.Sprintf("To get the disk back, run \"diskpark restore %s --project %s --zone %s\". Without diskpark, create a disk from "+
			"its newest snapshot, with the settings that follow, and attach it to the VM. ", m.VM.Name, m.VM.Project, m.VM.Zone),
		"To get it back, create a disk from its newest snapshot. ",
		"",
	} {
		text = fmt.Sprintf("Made by diskpark. This may be the only copy of disk %s of VM %s. %s%s", m.Disk.Name, m.VM.Name, directions, data)
		if len(text) <= maxDescription {
			break
		}
	}
	return text
}

// ErrIncomplete marks a description that claims to be diskpark's, but does not say which disk of which VM it is about.
var ErrIncomplete = errors.New("it is incomplete")

// ManifestText returns a copy of the part of a snapshot's description that ReadManifest reads.
func ManifestText(description string) string {
	_, rest, _ := strings.Cut(description, "{")
	return "{" + rest
}

// ReadManifest returns what a snapshot says about itself. It fails for a snapshot that is not diskpark's.
func ReadManifest(s *resource.Snapshot) (Manifest, error) {
	var m Manifest
	if err := Decode([]byte(ManifestText(s.Description)), &m); err != nil {
		return Manifest{}, fmt.Errorf("description of snapshot %s: %w", s.Name, err)
	}
	if m.Snapshot != s.Name {
		return Manifest{}, fmt.Errorf("snapshot %s carries the description of %q", s.Name, m.Snapshot)
	}
	if m.VMID == "" || m.VM.Name == "" || m.Disk.Name == "" || m.Disk.Project == "" || m.Disk.Zone+m.Disk.Region == "" || m.Requested.IsZero() {
		return Manifest{VM: m.VM}, fmt.Errorf("description of snapshot %s: %w", s.Name, ErrIncomplete)
	}
	m.Settings.Inherited = s.Inherited
	m.Settings.Labels = maps.Clone(s.Labels)
	delete(m.Settings.Labels, VMLabel)
	delete(m.Settings.Labels, IDLabel)
	delete(m.Settings.Labels, warningLabel)
	return m, nil
}

// VMIDOf returns the ID of the VM that one of diskpark's snapshots was taken for, or "" if it does not say.
func VMIDOf(s *resource.Snapshot) string {
	if id := s.Labels[IDLabel]; id != "" {
		return id
	}
	m, _ := ReadManifest(s)
	return m.VMID
}
