package record

import (
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/resource"
)

// Records are kept by name, and a VM can be renamed. What a record holds
// about that VM is then split off, and merged into the record of its new name.

// Name says under which name a VM's record is kept. It is stored by the VM's ID.
type Name struct {
	Format int            `json:"format"`
	VM     resource.VMRef `json:"vm"`
}

// VMIDs returns the VMs that the record holds anything about.
func (r *Record) VMIDs() []string {
	ids := []string{r.VMID}
	for _, d := range r.Disks {
		ids = append(ids, d.VMID)
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" })
}

// Split returns what the record holds about one VM, and the rest.
func (r *Record) Split(vmID string) (part, rest *Record) {
	part, rest = New(r.VM), r.Clone()
	disks := rest.Disks
	if r.VMID == vmID {
		part, rest = rest, part
	}
	part.Disks, rest.Disks = nil, nil
	for _, d := range disks {
		if d.VMID == vmID {
			part.Disks = append(part.Disks, d)
		} else {
			rest.Disks = append(rest.Disks, d)
		}
	}
	return part, rest
}

// NoteRename begins a move. Its event travels with the part, and shows later that the part has arrived.
func (r *Record) NoteRename(now time.Time) {
	if _, begun := r.moveUnderWay(); !begun {
		r.Note(Event{At: now.UTC(), Kind: Renamed, Detail: formerly(r.VM)})
	}
}

func formerly(vm resource.VMRef) string { return "it was named " + vm.Name }

// moveUnderWay returns the last rename in the history, if that took the VM away from this record's name.
func (r *Record) moveUnderWay() (Event, bool) {
	for _, e := range slices.Backward(r.History) {
		if e.Kind == Renamed {
			return e, e.Detail == formerly(r.VM)
		}
	}
	return Event{}, false
}

// Merge returns the record with a part that Split has made. A part that has been
// merged before changes nothing: the record has moved on since, and the part has not.
func (r *Record) Merge(part *Record) *Record {
	merged, part := r.Clone(), part.Clone()
	if rename, begun := part.moveUnderWay(); begun {
		if slices.Contains(r.History, rename) {
			return merged
		}
		merged.Note(rename)
	}
	incoming := part.Disks
	if part.VMID != "" && part.VMID != r.VMID {
		part.Format, part.VM, part.Lease, part.Disks = r.Format, r.VM, r.Lease, merged.Disks
		part.Alerts = append(merged.Alerts, part.Alerts...)
		if r.Request.Open() {
			part.Adopt(r.Request)
		}
		if r.Turn.At.After(part.Turn.At) {
			part.Turn = r.Turn
		}
		merged = part
	}
	present := len(merged.Disks)
	for _, d := range incoming {
		i := slices.IndexFunc(merged.Disks[:present], func(o *Disk) bool { return o.VMID == d.VMID && o.Ref == d.Ref && o.Removed == d.Removed })
		if i < 0 {
			merged.Disks = append(merged.Disks, d)
			continue
		}
		// The entry with the newer snapshot stands (P2), and no snapshot is forgotten (P4).
		if d.Latest.Requested.After(merged.Disks[i].Latest.Requested) {
			merged.Disks[i], d = d, merged.Disks[i]
		}
		for _, s := range d.Snapshots {
			if merged.Disks[i].Snapshot(s.Name) == nil {
				s.Spared = !s.ToDelete
				merged.Disks[i].Add(s)
			}
		}
	}
	return merged
}
