package resource

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
)

// Verb is one of the changes that diskpark ever makes.
type Verb string

const (
	TakeSnapshot Verb = "snapshot"
	Detach       Verb = "detach"
	Delete       Verb = "delete"
	Restore      Verb = "restore"
	Attach       Verb = "attach"
	Prune        Verb = "prune"
	// Recover takes a deleted snapshot out of the recycle bin, and Purge destroys one that is in it.
	Recover Verb = "recover"
	Purge   Verb = "purge"
	Start   Verb = "start"
	Stop    Verb = "stop"
	// Rehearse makes a scratch disk from a snapshot, and Discard deletes it.
	Rehearse Verb = "rehearse"
	Discard  Verb = "discard"
	// Relabel sets or removes a VM's diskpark-state label.
	Relabel Verb = "relabel"
)

// RemovesSnapshot is true of a prune and of a purge.
func (v Verb) RemovesSnapshot() bool { return v == Prune || v == Purge }

// OnScratch is true of the calls that make and delete a scratch disk.
func (v Verb) OnScratch() bool { return v == Rehearse || v == Discard }

// Call is one write to Compute Engine. It names what exists by numeric ID (P5).
type Call struct {
	Verb      Verb
	RequestID string

	VM   VMRef
	VMID string
	// DiscardLocalSSD lets a stop wipe the VM's Local SSD. Without it, Compute Engine refuses to stop such a VM.
	DiscardLocalSSD bool
	// Labels take the place of all the VM's, but only while those still have the LabelFingerprint.
	Labels           map[string]string
	LabelFingerprint string

	Disk   DiskRef
	DiskID string
	// ByName is set only where the platform has refused to delete a disk by its ID.
	ByName bool
	// NotAfter, if it is set, is when the facts behind the call become too old to act on.
	NotAfter time.Time
	// Seen is the disk as it was when its delete was decided.
	Seen       *Disk
	Settings   Settings
	Attachment Attachment

	// Snapshot is the one to take, restore from or prune, or the one that justifies a delete.
	// For a recovery it holds the name that the snapshot is to have.
	Snapshot Snapshot
	// BinEntry is the Entry of the Binned snapshot to recover or purge.
	BinEntry string
}

// Scope returns where the operation for a call with this verb is kept.
func (v Verb) Scope(vm VMRef, disk DiskRef) Scope {
	switch v {
	case TakeSnapshot, Delete, Restore, Rehearse, Discard:
		return disk.Scope()
	case Prune, Recover, Purge:
		return Scope{Project: vm.Project}
	default:
		return Scope{Project: vm.Project, Zone: vm.Zone}
	}
}

// ownPrefix opens every request ID of diskpark's, which is how it tells its own
// operations from people's without knowing which identity it runs as.
const ownPrefix = "d15c9a2c-"

// RequestID derives a UUID from the parts, so that the same call gets the same ID.
func RequestID(parts ...any) string {
	h := sha256.Sum256(fmt.Appendln(nil, parts...))
	return fmt.Sprintf("%s%x-4%03x-8%03x-%x", ownPrefix, h[0:2], h[2], h[3], h[4:10])
}

// OwnRequest reports whether the ID came from RequestID.
func OwnRequest(id string) bool { return strings.HasPrefix(id, ownPrefix) }
