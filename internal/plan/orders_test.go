package plan_test

import (
	"strings"
	"testing"

	"github.com/diskpark/diskpark/internal/plan/orders"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

func (w *world) order(edited *record.Record, err error) *world {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
	w.Record = edited
	return w
}

func (w *world) restore(order orders.RestoreOrder) *world {
	w.t.Helper()
	return w.order(orders.Restore(w.preview(), order))
}

func from(snapshots ...string) orders.RestoreOrder { return orders.RestoreOrder{From: snapshots} }

func replacing(snapshots ...string) orders.RestoreOrder {
	return orders.RestoreOrder{From: snapshots, Replace: true}
}

func asType(name string) orders.RestoreOrder {
	return orders.RestoreOrder{Types: map[string]string{"": name}}
}

// inUse brings the disk back, and leaves the VM stopped after a run.
func (w *world) inUse() *world { return w.request(resource.Start).rest().stop() }

func TestRestoreBringsDisksBackWithoutAStart(t *testing.T) {
	checkAll(t, parkedTwice, []row{
		{"and they stay", func(w *world) { w.restore(from()) }, restores},
		{"until the VM has run", func(w *world) { w.restore(from()).rest().start().rest().stop() }, parks + ", prune"},
		{"from an older snapshot, of which neither is pruned", func(w *world) { w.restore(from(w.oldest())).label("diskpark-keep=1") }, restores},
		{"as another type", func(w *world) { w.restore(asType("pd-balanced")) }, restores},
		{"as another type, once restored", func(w *world) { w.restore(from()).intend(resource.Attach); w.restore(asType("pd-balanced")) }, "delete data, " + restores},
		{"for a deleted VM", func(w *world) { w.VM = nil; w.rest().restore(from()) }, "restore data [orphaned]"},
		{"in place of a disk with its name", func(w *world) { w.create("data"); w.restore(replacing()) }, "snapshot data, delete data, " + restores},
		{"in place of the disk itself", func(w *world) { w.inUse().restore(replacing(w.oldest())) }, parks + ", " + restores},
	})
}

func TestWhatIsReplacedIsSparedAndWhatWasNamedComesBack(t *testing.T) {
	w := parkedTwice(t).inUse()
	named := w.oldest()
	replaced := w.restore(replacing(named)).label("diskpark-keep=1").through(resource.TakeSnapshot).latest()
	want(t, "the source", w.rest().disk("data").SourceSnapshotID, w.Snapshots[named].ID)
	want(t, "whether the replaced disk's snapshot is kept", w.cycle().cycle().Snapshots[replaced] != nil, true)
}

func TestADeletedVMsOwnDiskIsRecoveredRatherThanOneThatItGaveUp(t *testing.T) {
	w := waiting(t)
	w.detach("data")
	w.rest().create("data")
	w.attach("data", resource.Attachment{DeviceName: "data"})
	own := w.label("diskpark-after=now").intend(resource.Delete)
	w.carryOut(own)
	w.rest().VM = nil
	want(t, "the source", w.rest().restore(from()).intend(resource.Restore).Snapshot.Name, own.Snapshot.Name)
}

func TestADiskThatIsBeingReplacedIsCheckedAgainAfterItsDetach(t *testing.T) {
	makingWay := func(t *testing.T) *world {
		w := parkedTwice(t).inUse()
		return w.restore(replacing(w.oldest())).through(resource.Detach)
	}
	checkNext(t, makingWay, []row{
		{"nothing has changed", nothing, "delete data"},
		{"the VM ran in between", func(w *world) { w.operation(resource.Starts) }, "snapshot data"},
		{"it has been on another VM", func(w *world) { w.disk("data").LastAttach = w.Now }, "snapshot data"},
		{"the VM runs", func(w *world) { w.start().label("diskpark-restart=never") }, "attach data"},
		{"deletes were turned off", func(w *world) { w.Delete = false }, "attach data"},
		{"it was locked", func(w *world) { w.Inspections[ref("data")] = "it is locked" }, "attach data"},
	})
}

func TestRestoreRefusesWhatWouldLoseDataOrNeverEnd(t *testing.T) {
	type order = orders.RestoreOrder
	tests := []struct {
		name  string
		order func(*world) order
		says  string
	}{
		{"an unknown snapshot", func(*world) order { return from("other") }, "not one of diskpark's"},
		{"a snapshot that is gone", func(w *world) order { delete(w.Snapshots, w.oldest()); return from(w.oldest()) }, "is gone"},
		{"another of its name", func(w *world) order { w.Snapshots[w.oldest()].ID = "other"; return from(w.oldest()) }, "is gone"},
		{"one that is being pruned", func(w *world) order { w.label("diskpark-keep=1").intend(resource.Prune); return from(w.oldest()) }, "about to be deleted"},
		{"two snapshots of one disk", func(w *world) order { return from(w.oldest(), w.latest()) }, "choose one"},
		{"the disk exists", func(w *world) order { return from(w.inUse().oldest()) }, "add --replace"},
		{"another has its name", func(w *world) order { w.create("data"); return from() }, "add --replace"},
		{"and nothing would replace that", func(w *world) order { w.create("data"); delete(w.Snapshots, w.latest()); return replacing() }, "nothing to replace the existing disk with"},
		{"the VM runs", func(w *world) order { return replacing(w.inUse().start().oldest()) }, "while the VM is stopped"},
		{"another VM has the disk", func(w *world) order { w.create("data"); w.lend("data"); return replacing() }, "attached to VM rescue"},
		{"an orphan's name is taken", func(w *world) order { w.VM = nil; w.rest().create("data"); return from() }, "nothing was restored"},
		{"by a disk that is not the VM's", func(w *world) order { w.VM = nil; w.rest().create("data"); return replacing(w.latest()) }, "another disk is named"},
		{"an orphan's latest is gone", func(w *world) order { w.VM = nil; delete(w.rest().Snapshots, w.latest()); return from() }, "choose another snapshot"},
		{"an unknown type", func(*world) order { return asType("floppy") }, "not a disk type"},
		{"a type for a disk in use", func(w *world) order { w.inUse(); return asType("pd-balanced") }, "only a parked disk"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			w := parkedTwice(t)
			order := tt.order(w)
			if _, err := orders.Restore(w.preview(), order); err == nil || !strings.Contains(err.Error(), tt.says) {
				t.Errorf("the error is %v, want %q", err, tt.says)
			}
		})
	}
}

func TestDeletingTheOnlyCopyEndsTheDisk(t *testing.T) {
	deletes := func(w *world, name string) {
		w.order(orders.DeleteSnapshots(w.preview(), []string{name}, "operator"))
		want(w.t, "what follows the order", spell(w.settle()), "prune")
		w.request(resource.Start)
	}
	checkAll(t, parkedTwice, []row{
		{"an older snapshot", func(w *world) { deletes(w, w.oldest()) }, restores + ", start"},
		{"the latest", func(w *world) { deletes(w, w.latest()) }, "start"},
	})
}

func TestNoSnapshotIsOrderedDeletedWhileADeleteMayRestOnIt(t *testing.T) {
	for says, change := range map[string]func(*world){
		"being parked":    func(w *world) { w.intend(resource.Delete) },
		"DISKPARK_DELETE": func(w *world) { w.rest().Delete = false },
	} {
		w := stopped(t)
		change(w)
		if _, err := orders.DeleteSnapshots(w.preview(), []string{w.latest()}, ""); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("the error is %v, want %q", err, says)
		}
	}
}

func TestAReleaseEndsTheBackOffOfARestore(t *testing.T) {
	failed := func(t *testing.T) *world {
		w := parked(t)
		clear(w.VM.Labels)
		w.fail(resource.Restore, resource.OutOfQuota)
		return w.rest()
	}
	checkAll(t, failed, []row{
		{"without one", nothing, "[restore-failed]"},
		{"with one", func(w *world) { w.Record = orders.Release(w.preview(), "operator") }, restores},
	})
}
