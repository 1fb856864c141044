package reconcile

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/diskpark/diskpark/internal/gce"
	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

const (
	// inspectionLife lets one inspection serve a detach and the delete that follows it.
	inspectionLife = time.Minute - gce.SharedAnswerLife
	listingLife    = 2 * time.Minute
)

type inspection struct {
	disk       *resource.Disk
	keepReason string
	schedules  []resource.SnapshotSchedule
	at         time.Time
}

// isOf is false once the disk has been attached anywhere, which can change who shares it.
func (i inspection) isOf(disk *resource.Disk) bool {
	return i.disk != nil && i.disk.ID == disk.ID && i.disk.LastAttach.Equal(disk.LastAttach)
}

// reading gets one pass's facts, in rounds whose reads go side by side.
type reading struct {
	*session
	record *record.Record
	// fresh holds the facts that may not come from memory, and recalled those that have.
	fresh, recalled map[evidence.Fact]bool
	began           time.Time
	// followedUp is set once an inspection has taken more than one round of calls.
	followedUp atomic.Bool

	group errgroup.Group
	mu    sync.Mutex
	facts *evidence.Facts
	// known and vmID are the latest reads of the VM and its disks as a round begins.
	known evidence.Facts
	vmID  string
}

// begin starts from no facts. A batch takes turns to read its feed, so that comes first, and the other reads do not age meanwhile.
func (r *reading) begin(ctx context.Context, facts *evidence.Facts) (err error) {
	r.facts, r.known, r.vmID = facts, r.cache.last, r.record.VMID
	r.began, r.recalled = time.Now(), map[evidence.Fact]bool{}
	if r.zone.Batch() && r.vmID != "" {
		r.began, err = r.look(ctx)
		facts.Read[operationsFact], r.cache.looked = true, err == nil
	}
	return err
}

func (r *reading) look(ctx context.Context) (time.Time, error) {
	if r.vmID == "" {
		return time.Now(), nil
	}
	return r.zone.Look(ctx, r.record.VM, r.vmID, evidence.Horizon(r.record, r.Now()), r.trigger.CanWait && !r.record.Request.Open())
}

func (r *reading) read(ctx context.Context, wanted []evidence.Fact) error {
	r.mu.Lock()
	for _, fact := range wanted {
		r.want(ctx, fact)
	}
	r.mu.Unlock()
	if err := r.group.Wait(); err != nil {
		return err
	}
	r.remember()
	r.known = evidence.Facts{VM: r.facts.VM, Disks: maps.Clone(r.facts.Disks)}
	if vm := r.facts.VM; vm != nil && vm.ID != r.vmID {
		// The name has passed to another VM, so what was listed by the old ID is listed again.
		r.vmID, r.cache.looked = vm.ID, false
		if r.facts.Read[operationsFact] {
			wanted = append(wanted, operationsFact)
		}
		delete(r.facts.Read, operationsFact)
		delete(r.facts.Read, evidence.Fact{Kind: evidence.SnapshotListFact})
		return r.read(ctx, wanted)
	}
	if r.facts.Read[operationsFact] {
		r.facts.Operations, r.cache.looked = r.zone.OperationsOn(r.vmID), r.vmID != ""
	}
	return nil
}

// want takes a fact from memory if it may, and otherwise begins to read it.
func (r *reading) want(ctx context.Context, fact evidence.Fact) {
	if r.facts.Read[fact] || fact.Kind == evidence.InspectionFact && (r.known.VM == nil || r.known.Disks[fact.Disk] == nil) {
		return
	}
	r.facts.Read[fact] = true
	if r.fresh[fact] || !r.recall(fact) {
		r.start(ctx, fact)
		return
	}
	r.recalled[fact] = true
	if fact.Kind == evidence.VMFact || fact.Kind == evidence.DiskFact {
		r.want(ctx, operationsFact) // They show whether it still holds.
	}
}

func (r *reading) start(ctx context.Context, fact evidence.Fact) {
	vm, facts, stamp := r.trigger.VM, r.facts, r.zone.Stamp()
	switch fact.Kind {
	case evidence.VMFact:
		fetch(r, func() (*resource.VM, error) { return r.zone.VM(ctx, vm) },
			func(live *resource.VM) { facts.VM, r.memory.vm = live, stamped[resource.VM]{live, stamp} })
	case evidence.DiskFact:
		fetch(r, func() (*resource.Disk, error) { return r.zone.Disk(ctx, fact.Disk) }, func(d *resource.Disk) {
			facts.Disks[fact.Disk], r.memory.disks[fact.Disk] = d, stampedDisk{stamped: stamped[resource.Disk]{d, stamp}}
		})
	case evidence.SnapshotFact:
		fetch(r, func() (*resource.Snapshot, error) { return r.zone.Snapshot(ctx, vm.Project, fact.Snapshot) },
			func(s *resource.Snapshot) { facts.Snapshots[fact.Snapshot], r.memory.snapshots[fact.Snapshot] = s, s })
	case evidence.OperationsFact:
		fetch(r, func() (time.Time, error) { return r.look(ctx) }, func(time.Time) {})
	case evidence.SnapshotListFact:
		r.listSnapshots(ctx)
	case evidence.UsableFact:
		for _, d := range r.record.Disks {
			if d.Ref == fact.Disk && d.Latest.Snapshot == fact.Snapshot {
				fetch(r, func() (resource.Settings, error) { return r.zone.Usable(ctx, d.Ref, d.Latest.Settings) },
					func(s resource.Settings) { facts.Usable[fact.Snapshot] = s })
			}
		}
	case evidence.NamesakesFact:
		fetch(r, func() ([]*resource.Snapshot, error) { return r.zone.SnapshotsOfDisk(ctx, fact.Disk) },
			func(snapshots []*resource.Snapshot) { facts.Namesakes[fact.Disk] = snapshots })
	case evidence.ZoneOperationsFact:
		zones := []string{vm.Zone}
		for _, d := range r.record.Disks {
			if d.Ref == fact.Disk && fact.Disk.Region != "" {
				zones = d.Latest.Settings.ReplicaZones
			}
		}
		for _, zone := range zones {
			fetch(r, func() ([]resource.Operation, error) {
				return r.zone.ZoneOperationsSince(ctx, vm.Project, zone, fact.Since)
			},
				func(ops []resource.Operation) {
					facts.ZoneOperations[fact.Disk] = append(facts.ZoneOperations[fact.Disk], ops...)
				})
		}
	case evidence.BinFact:
		fetch(r, func() (resource.Bin, error) { return r.zone.RecycleBin(ctx, vm.Project, fact.Snapshot) },
			func(bin resource.Bin) { facts.Bins[fact.Snapshot] = bin })
	case evidence.ControlFact:
		fetch(r, func() (evidence.Control, error) { return r.readControl(ctx) }, func(c evidence.Control) { facts.Control = c })
	case evidence.InspectionFact:
		r.inspect(ctx, fact.Disk)
	}
}

func (r *reading) listSnapshots(ctx context.Context) {
	vm, id, began := r.trigger.VM, r.vmID, time.Now()
	if began.Sub(r.cache.listedAt) < listingLife && r.cache.listedFor == id {
		r.facts.Listed = r.cache.snapshots
		return
	}
	fetch(r, func() ([]*resource.Snapshot, error) { return r.zone.SnapshotsOf(ctx, vm, id) }, func(snapshots []*resource.Snapshot) {
		r.facts.Listed, r.cache.snapshots, r.cache.listedAt, r.cache.listedFor = snapshots, snapshots, began, id
	})
}

func (r *reading) inspect(ctx context.Context, ref resource.DiskRef) {
	disk := r.known.Disks[ref]
	if last := r.memory.inspections[ref]; last.isOf(disk) && time.Since(last.at) < inspectionLife {
		r.keepInspection(ref, last)
		return
	}
	fetch(r, func() (inspection, error) {
		found, ctx := inspection{disk: disk}, gce.OnFollowUp(ctx, func() { r.followedUp.Store(true) })
		var both errgroup.Group
		both.Go(func() (err error) { found.keepReason, err = r.zone.Inspect(ctx, r.known.VM, disk); return err })
		both.Go(func() (err error) { found.schedules, err = r.zone.SnapshotSchedules(ctx, disk); return err })
		err := both.Wait()
		found.at = time.Now()
		return found, err
	}, func(found inspection) { r.keepInspection(ref, found) })
}

func (r *reading) keepInspection(ref resource.DiskRef, found inspection) {
	r.memory.inspections[ref], r.facts.Inspections[ref], r.facts.SnapshotSchedules[ref] = found, found.keepReason, found.schedules
}

// fetch gets a value in the background, and keeps it under the reading's lock.
func fetch[T any](r *reading, get func() (T, error), keep func(T)) {
	r.group.Go(func() error {
		value, err := get()
		if err == nil {
			r.mu.Lock()
			defer r.mu.Unlock()
			keep(value)
		}
		return err
	})
}
