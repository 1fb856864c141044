package plan_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/resource"
)

func TestADiskIsSnapshottedOnlyWhileItsVMStaysStopped(t *testing.T) {
	power := func(p resource.Power) func(*world) { return func(w *world) { w.VM.Power = p } }
	crash := func(restarts bool) func(*world) {
		return func(w *world) { w.lastOperation().Effect, w.VM.AutomaticRestart = resource.Crashes, restarts }
	}
	checkNext(t, stopped, []row{
		{"stopped", nothing, "snapshot data"},
		{"stopping", power(resource.Stopping), ""},
		{"suspended", power(resource.Suspended), ""},
		{"under repair", power(resource.Unavailable), ""},
		{"running", func(w *world) { w.start() }, ""},
		{"a start is pending", func(w *world) { w.pending(resource.Starts) }, ""},
		{"someone else is changing it", func(w *world) { w.pending(resource.Attaches) }, ""},
		{"crashed for good", crash(false), "snapshot data"},
		{"crashed, and to be restarted", crash(true), ""},
		{"crashed longer ago than operations are kept", func(w *world) { crash(true)(w); w.rest().Operations = nil }, ""},
		{"crashed, and then stopped by its owner", func(w *world) { crash(true)(w); w.rest().stop() }, "snapshot data"},
		{"the disk has a customer-supplied key", func(w *world) { w.disk("data").CustomerKey = true }, ""},
	})
}

func TestEachStopGetsASnapshotOfItsOwn(t *testing.T) {
	w := parked(t)
	first := w.latest()
	if w.cycle(); w.latest() == first {
		t.Errorf("both stops have snapshot %s", first)
	}
}

func TestASnapshotCountsOnlyOnceItIsSeenReady(t *testing.T) {
	checkNext(t, snapshotted, []row{
		{"ready", nothing, "detach data"},
		{"ready, though its operation is unknown", func(w *world) { clear(w.Outcomes) }, "detach data"},
		{"still uploading", func(w *world) { w.Snapshots[w.latest()].Status = resource.Changing }, ""},
		{"failed after a clean operation", func(w *world) { w.Snapshots[w.latest()].Status = resource.Failed }, "prune [snapshot-failed]"},
		{"deleted at once", func(w *world) { clear(w.Snapshots) }, "[snapshot-failed]"},
		{"another has taken its name", func(w *world) { *w.Snapshots[w.latest()] = resource.Snapshot{ID: "other", Status: resource.Ready} }, "[snapshot-failed]"},
	})
}

func TestASlowSnapshotIsTakenAgainOnlyIfARunCouldHaveBeenMissed(t *testing.T) {
	// upload takes two hours, with a look every so often. The operations are forgotten after the first look.
	upload := func(every time.Duration) func(*world) {
		return func(w *world) {
			call := w.begin(resource.TakeSnapshot)
			for end := w.Now.Add(2 * time.Hour); w.Now.Before(end); w.Operations = nil {
				want(w.t, "what is sent meanwhile", spell(w.wait(every).store()), "")
			}
			w.carryOut(call)
		}
	}
	checkNext(t, stopped, []row{
		{"watched every 20 minutes", upload(20 * time.Minute), "detach data"},
		{"unwatched for 40 minutes", upload(40 * time.Minute), "snapshot data"},
	})
}

func TestASnapshotThatFinishesLateIsNotTheLatest(t *testing.T) {
	w := stopped(t)
	slow := w.begin(resource.TakeSnapshot)
	newer := w.start().rest().stop().rest().latest()
	w.carryOut(slow)
	want(t, "what follows", spell(w.settle()), "detach data, delete data, prune")
	want(t, "the source", w.request(resource.Start).intend(resource.Restore).Snapshot.Name, newer)
}

func TestASnapshotsNameFitsWhateverItsDiskIsCalled(t *testing.T) {
	name := newWorld(t, parkNow, strings.Repeat("d", 63)).stop().intend(resource.TakeSnapshot).Snapshot.Name
	if !regexp.MustCompile(`^d{38}-20260302-\d{6}-[0-9a-f]{8}$`).MatchString(name) {
		t.Errorf("the name is %s", name)
	}
}

func TestASnapshotIsNamedForAStopThatTheVMHasNoTimestampFor(t *testing.T) {
	w := running(t).wait(24 * time.Hour)
	w.operation(resource.Reclaims)
	w.VM.Power = resource.Stopped
	if name := w.intend(resource.TakeSnapshot).Snapshot.Name; !strings.HasPrefix(name, "data-20260303-") {
		t.Errorf("the name is %s, want the day of the preemption in it", name)
	}
}
