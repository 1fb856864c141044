package record

import (
	"bytes"
	"time"
)

// maxHistory keeps a record small however many stops its VM has seen.
const maxHistory = 100

// Kind is what an Event is about.
type Kind string

const (
	Started            Kind = "started"
	Stopped            Kind = "stopped"
	StartRefused       Kind = "start-refused"
	BootedWithoutDisks Kind = "booted-without-disks"
	RequestClosed      Kind = "request"
	Scheduled          Kind = "schedule"
	Snapshotted        Kind = "snapshotted"
	Detached           Kind = "detached"
	Parked             Kind = "parked"
	Restored           Kind = "restored"
	Attached           Kind = "attached"
	Verified           Kind = "verified"
	Pruned             Kind = "pruned"
	DiskRemoved        Kind = "disk-left"
	Renamed            Kind = "renamed"
	Moved              Kind = "moved"
	MoveEnded          Kind = "not-moved"
	VMDeleted          Kind = "vm-deleted"
	SnapshotFound      Kind = "snapshot-found"
	SnapshotMissing    Kind = "snapshot-missing"
	SnapshotRecovered  Kind = "snapshot-recovered"
	Ordered            Kind = "ordered"
	Failed             Kind = "failed"
)

// Event is one line of a VM's history.
type Event struct {
	At       time.Time `json:"at"`
	Kind     Kind      `json:"kind"`
	Disk     string    `json:"disk,omitempty"`
	Snapshot string    `json:"snapshot,omitempty"`
	By       string    `json:"by,omitempty"`
	Seconds  float64   `json:"seconds,omitempty"`
	Detail   string    `json:"detail,omitempty"`
}

// Note adds an event, and lets the oldest go.
func (r *Record) Note(e Event) {
	r.History = append(r.History[max(0, len(r.History)+1-maxHistory):], e)
}

// makeRoom sizes the history for a stored record that is about to be decoded.
// The decoder would grow it by steps, and allocate three times as much.
func (r *Record) makeRoom(stored []byte) {
	if _, events, found := bytes.Cut(stored, []byte(`"history":[`)); found {
		r.History = make([]Event, 0, min(maxHistory, bytes.Count(events, []byte(`"kind":`))))
	}
}
