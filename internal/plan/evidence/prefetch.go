package evidence

import (
	"slices"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// Prefetch guesses what the rules will ask for once the intents have had these outcomes,
// so that it can be read together with the VM. It also guesses which facts a detach or a delete will
// rest on, since those cannot come from an earlier pass. noWait says that a detach follows a snapshot at once.
// A wrong guess costs only time.
func Prefetch(r *record.Record, outcomes map[string]Outcome, noWait bool) (facts, grounds []Fact) {
	if r.VMID == "" {
		return nil, nil // The VM may well have no label, and then one read is enough.
	}
	q := r.Pending()
	starting := q.Wants(resource.Start)
	if q.Open() {
		facts = append(facts, Fact{Kind: OperationsFact})
	}
	if starting && !q.Begun {
		facts = append(facts, Fact{Kind: SnapshotListFact})
	}
	for _, d := range r.Disks {
		disk, latest := Fact{Kind: DiskFact, Disk: d.Ref}, Fact{Kind: SnapshotFact, Snapshot: d.Latest.Snapshot}
		if starting && r.Owns(d) && d.IsOffVM() && !slices.ContainsFunc(d.Intents, func(i record.Intent) bool { return !i.Verb.OnScratch() }) {
			facts = append(facts, disk)
			if d.IsParked() {
				facts = append(facts, latest)
			}
		}
		if d.Rehearsal.Open {
			facts = append(facts, Fact{Kind: DiskFact, Disk: d.ScratchRef()})
		}
		for _, intent := range d.Intents {
			if op := outcomes[intent.RequestID].Operation; op == nil || !op.Done {
				continue
			}
			switch intent.Verb {
			case resource.TakeSnapshot, resource.Detach:
				facts = append(facts, disk, latest, Fact{Kind: OperationsFact})
				if detached := intent.Verb == resource.Detach; d.Latest.Parking && !starting && (detached || noWait) {
					inspection := Fact{Kind: InspectionFact, Disk: d.Ref}
					facts, grounds = append(facts, inspection, Fact{Kind: ControlFact}), append(grounds, Fact{Kind: VMFact}, inspection)
					if detached {
						grounds = append(grounds, disk, latest)
					}
				}
			case resource.Prune:
				facts = append(facts, disk, latest)
			default:
				facts = append(facts, disk)
			}
		}
	}
	return facts, grounds
}
