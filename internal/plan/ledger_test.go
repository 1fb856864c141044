package plan_test

import (
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/orders"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

func (w *world) loseLedger() *world {
	w.Record = record.New(dev)
	return w
}

// rollBack puts the record back to what it was before the change.
func (w *world) rollBack(change func()) *world {
	backup := w.Record.Clone()
	change()
	w.Record = backup
	return w
}

func TestNothingRestsOnARecordThatLacksANewerSnapshot(t *testing.T) {
	const outdated = "[ledger-outdated]"
	missedAPark := func(w *world) *world {
		return w.label("diskpark-keep=2").stop().rest().rollBack(func() { w.cycle() }).wait(time.Hour)
	}
	checkNext(t, running, []row{
		{"the ledger is lost while the disk is parked", func(w *world) { w.stop().rest().loseLedger() }, outdated},
		{"it is lost while the disk is attached", func(w *world) { w.stop().through(resource.TakeSnapshot).start().loseLedger() }, ""},
		{"it is lost while a disk from the newer of two snapshots is attached", func(w *world) {
			w.label("diskpark-keep=2").stop().rest().cycle().request(resource.Start).rest().loseLedger()
		}, ""},
		{"a blank disk is attached in its place", func(w *world) {
			w.stop().rest().loseLedger().create("data")
			w.attach("data", resource.Attachment{DeviceName: "data"})
		}, outdated},
		{"no start by request", func(w *world) { missedAPark(w).request(resource.Start) }, outdated},
		{"no restore for a removed label", func(w *world) { clear(missedAPark(w).VM.Labels) }, outdated},
		{"no start of a VM whose disk it never knew", func(w *world) { w.rollBack(func() { w.stop().rest() }).request(resource.Start) }, outdated},
		{"no snapshot of another disk", func(w *world) {
			w.rollBack(func() { w.stop().rest() }).create("logs")
			w.attach("logs", resource.Attachment{DeviceName: "logs"})
		}, outdated},
		{"no parked disk is taken for removed", func(w *world) {
			w.label("diskpark=snapshot").stop().rest().rollBack(func() { w.label("diskpark=park diskpark-keep=2").cycle() }).Operations = nil
		}, outdated},
		{"nor is one that its label no longer lets be parked", func(w *world) {
			w.label("diskpark=snapshot").stop().rest().rollBack(func() { w.label("diskpark=park diskpark-keep=2").cycle().label("diskpark=snapshot") }).Operations = nil
		}, outdated},
		{"a snapshot of a newer release", func(w *world) {
			w.Snapshots[w.stop().rest().latest()].Description = `{"format": 99}`
			w.loseLedger()
		}, "[snapshot-unreadable]"},
	})
}

func TestARestoreWaitsForAListThatMayLackAForgottenPark(t *testing.T) {
	forgotten := func(t *testing.T) *world {
		w := parked(t).label("diskpark-keep=2")
		w.rollBack(func() { delete(w.Snapshots, w.cycle().latest()) })
		return w.request(resource.Start)
	}
	checkNext(t, forgotten, []row{
		{"four minutes after the detach", func(w *world) { w.wait(4 * time.Minute) }, ""},
		{"five minutes after", func(w *world) { w.wait(5 * time.Minute) }, "[snapshot-outdated]"},
	})
}

func TestARebuildTakesUpEachDiskWhereItIs(t *testing.T) {
	rebuilt := func(change func(*world)) func(*world) {
		return func(w *world) {
			change(w)
			w.Record, _ = orders.Rebuild(w.loseLedger().preview(), "operator")
			w.request(resource.Start)
		}
	}
	checkAll(t, stopped, []row{
		{"parked", rebuilt(func(w *world) { w.rest() }), restores + ", start"},
		{"detached", rebuilt(func(w *world) { w.through(resource.Detach) }), "attach data, start"},
		{"attached", rebuilt(func(w *world) { w.through(resource.TakeSnapshot) }), "start"},
		{"restored", rebuilt(func(w *world) { w.rest().request(resource.Start).through(resource.Attach) }), "start"},
		{"gone, and the VM has run since", rebuilt(func(w *world) { w.rest().start().stop() }), "[snapshot-outdated]"},
		{"detached, and the VM has run since", rebuilt(func(w *world) { w.through(resource.Detach).start().stop() }), "start"},
		{"its snapshot failed", rebuilt(func(w *world) { w.Snapshots[w.through(resource.TakeSnapshot).latest()].Status = resource.Failed }), "start, prune"},
	})
}

func TestARebuildPassesOverASnapshotThatFailed(t *testing.T) {
	w := parkedTwice(t)
	sound := w.oldest()
	w.Snapshots[w.latest()].Status = resource.Failed
	w.Record, _ = orders.Rebuild(w.loseLedger().preview(), "operator")
	want(t, "the latest snapshot", w.latest(), sound)
	want(t, "what follows a request to start", spell(w.request(resource.Start).settle()), "prune")
	want(t, "the problem", w.look().Status.Code, advice.SnapshotOutdated)
}

func TestARebuildChoosesTheNewestSnapshotAndSparesTheRest(t *testing.T) {
	w := parkedTwice(t).label("diskpark-keep=1")
	newest := w.latest()
	w.Record, _ = orders.Rebuild(w.loseLedger().preview(), "operator")
	want(t, "what follows", spell(w.settle()), "")
	want(t, "the source", w.request(resource.Start).intend(resource.Restore).Snapshot.Name, newest)
}
