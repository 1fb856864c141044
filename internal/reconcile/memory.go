package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/zone"
)

// memory holds what earlier passes have read. Every change to a stopped VM or to a disk leaves an operation,
// so one read of the zone's operations shows which of those facts still hold. A pass then costs the
// same for one disk as for 64. plan.Grounds says what may not come from here.
type memory struct {
	zone *zone.Zone
	vm   stamped[resource.VM]
	// disks holds nil for a name that no disk had.
	disks       map[resource.DiskRef]stampedDisk
	snapshots   map[string]*resource.Snapshot
	inspections map[resource.DiskRef]inspection
	// moved holds the disk that each of this worker's calls was for, by request ID.
	moved map[string]resource.DiskRef
}

type stamped[T any] struct {
	value *T
	stamp zone.Stamp
}

type stampedDisk struct {
	stamped[resource.Disk]
	// attached is whether the VM had it at the time.
	attached bool
}

func newMemory(z *zone.Zone) memory {
	return memory{
		zone: z, disks: map[resource.DiskRef]stampedDisk{}, snapshots: map[string]*resource.Snapshot{},
		inspections: map[resource.DiskRef]inspection{}, moved: map[string]resource.DiskRef{},
	}
}

// fillFromLists spares a worker in a batch the reads that it begins with: its VM, and the names of its parked disks.
func (m *memory) fillFromLists(ctx context.Context, r *record.Record) {
	if r.VMID == "" || r.Status.State == string(resource.Running) && !toBeStopped(r) {
		return
	}
	if vm := m.zone.ListedVM(ctx, r.VM); vm != nil && vm.ID == r.VMID {
		m.vm.value = vm
	}
	for _, d := range r.Disks {
		if d.IsParked() && m.zone.ListedAbsent(ctx, d.Ref) {
			m.disks[d.Ref] = stampedDisk{}
		}
	}
}

// holdsVM is true of a running VM only if that is to be stopped anyway. It can begin to shut down with no operation to show for it yet.
func (m *memory) holdsVM(r *record.Record) bool {
	vm := m.vm.value
	steady := vm != nil && (vm.Power == resource.Stopped || vm.Power == resource.Running && toBeStopped(r))
	return steady && len(m.zone.ChangesToVM(m.vm.stamp, vm.ID)) == 0
}

// toBeStopped reports whether a stop has been asked for, and the VM has not been seen to begin one.
func toBeStopped(r *record.Record) bool {
	return r.Pending().Wants(resource.Stop) && r.Status.State != string(resource.Stopping)
}

// holdsDisk goes by the operations on the disk and on its VM. The VM is nil while it has yet to be read.
func (m *memory) holdsDisk(ref resource.DiskRef, vmID string, vm *resource.VM) bool {
	d, known := m.disks[ref]
	if !known || m.zone.DiskChanged(d.stamp, ref, d.value) || vm != nil && d.attached != (vm.Attachment(ref) != nil) {
		return false
	}
	return d.value == nil || d.value.Status == resource.Ready && !slices.ContainsFunc(m.zone.ChangesToVM(d.stamp, vmID), func(op resource.Operation) bool {
		disk, own := m.moved[op.RequestID]
		return op.Effect != "" && (!own || disk == ref || op.Effect.ChangesPower())
	})
}

// noteCalls notes what the calls that have just been sent will change.
func (m *memory) noteCalls(actions []plan.Action) {
	for _, a := range actions {
		if a.Call == nil {
			continue
		}
		if m.moved[a.Call.RequestID] = a.Call.Disk; a.Call.Verb == resource.Prune {
			delete(m.snapshots, a.Call.Snapshot.Name)
		}
	}
}

// recall takes a fact from memory, and reports whether there was one that still holds, as far as is known.
func (r *reading) recall(fact evidence.Fact) bool {
	m := &r.memory
	switch {
	case fact.Kind == evidence.VMFact && r.cache.looked && m.holdsVM(r.record):
		r.facts.VM = m.vm.value
	case fact.Kind == evidence.DiskFact && r.cache.looked && m.holdsDisk(fact.Disk, r.vmID, nil):
		r.facts.Disks[fact.Disk] = m.disks[fact.Disk].value
	case fact.Kind == evidence.SnapshotFact && m.snapshots[fact.Snapshot] != nil && m.snapshots[fact.Snapshot].Status == resource.Ready:
		r.facts.Snapshots[fact.Snapshot] = m.snapshots[fact.Snapshot]
	case fact.Kind == evidence.InspectionFact:
		// A recent one counts as fresh, and a reason to keep the disk is worth checking again.
		last := m.inspections[fact.Disk]
		if !last.isOf(r.known.Disks[fact.Disk]) || time.Since(last.at) < inspectionLife || last.keepReason != "" {
			return false
		}
		r.keepInspection(fact.Disk, last)
	default:
		return false
	}
	return true
}

// remember completes the memory of the disks that have just been read, now that the VM is known.
func (r *reading) remember() {
	for ref := range r.facts.Disks {
		if d := r.memory.disks[ref]; !r.recalled[evidence.Fact{Kind: evidence.DiskFact, Disk: ref}] {
			d.attached = r.facts.VM != nil && r.facts.VM.Attachment(ref) != nil
			r.memory.disks[ref] = d
		}
	}
}

// overtaken returns the recalled facts that this pass's reads have shown to be out of date.
func (r *reading) overtaken() (facts []evidence.Fact) {
	for fact := range r.recalled {
		if fact.Kind == evidence.VMFact && !r.memory.holdsVM(r.record) ||
			fact.Kind == evidence.DiskFact && (r.facts.VM == nil || !r.memory.holdsDisk(fact.Disk, r.vmID, r.facts.VM)) {
			facts = append(facts, fact)
		}
	}
	return facts
}

// distrust keeps the facts from being recalled in this pass. It returns those that have been, which are now unread again.
func (r *reading) distrust(facts []evidence.Fact) (unread []evidence.Fact) {
	for _, fact := range facts {
		if r.fresh[fact] = true; r.recalled[fact] {
			delete(r.recalled, fact)
			delete(r.facts.Read, fact)
			unread = append(unread, fact)
		}
	}
	return unread
}

// surprised reports whether a call has failed, which suggests that something is not as it is remembered.
func surprised(r *record.Record, outcomes map[string]evidence.Outcome) (failed bool) {
	r.EachIntent(func(intent *record.Intent, _ resource.DiskRef) {
		outcome := outcomes[intent.RequestID]
		fault := outcome.Refusal
		if outcome.Operation != nil {
			fault = outcome.Operation.Fault
		}
		failed = failed || fault != nil && fault.Cause != resource.RateLimited
	})
	return failed
}
