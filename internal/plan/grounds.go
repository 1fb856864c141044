package plan

import (
	"time"

	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/resource"
)

// Grounds returns the facts that must have been read for this very plan, each by a call of its own.
// Any other may come from a list or an earlier pass, as long as the zone's operations show no change to it.
func (p Plan) Grounds(now time.Time) []evidence.Fact {
	var facts []evidence.Fact
	for _, d := range p.Record.Disks {
		disk, latest := evidence.Fact{Kind: evidence.DiskFact, Disk: d.Ref}, evidence.Fact{Kind: evidence.SnapshotFact, Snapshot: d.Latest.Snapshot}
		inspection := evidence.Fact{Kind: evidence.InspectionFact, Disk: d.Ref}
		if d.IsParked() && !p.Active(now) {
			facts = append(facts, latest) // A snapshot's operations are not the zone's, and this only copy is about to be left alone.
		}
		for _, a := range p.Actions {
			if a.Call == nil || a.Disk != d.Ref.Name {
				continue
			}
			switch a.Call.Verb {
			case resource.TakeSnapshot:
			case resource.Attach:
				if d.OffVM.Written {
					facts = append(facts, disk) // Another VM has had it, and diskpark's own detaches there do not count as changes.
				}
			case resource.Restore, resource.Rehearse, resource.Recover:
				facts = append(facts, latest) // The call goes by a name, which can pass to another snapshot (P2).
			case resource.Discard:
				facts = append(facts, evidence.Fact{Kind: evidence.DiskFact, Disk: a.Call.Disk})
			case resource.Detach:
				// It can be undone, unless the VM runs. The operations and the VM must both say that it does not.
				facts = append(facts, evidence.Fact{Kind: evidence.VMFact}, inspection)
			case resource.Prune:
				// An older snapshot can go if the latest is there, and the latest only if the VM runs with the disk (P4).
				if facts = append(facts, latest); a.Call.Snapshot.Name == d.Latest.Snapshot {
					facts = append(facts, evidence.Fact{Kind: evidence.VMFact}, disk)
				}
			default:
				// What cannot be undone trusts no list and no memory (P1).
				facts = append(facts, evidence.Fact{Kind: evidence.VMFact}, disk, latest, inspection)
			}
		}
	}
	return facts
}
