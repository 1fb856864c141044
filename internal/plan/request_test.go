package plan_test

import (
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

func TestARequestToStartStandsForAnHourUnlessItIsOverruled(t *testing.T) {
	requested := func(t *testing.T) *world { return waiting(t).label("diskpark-after=7d").request(resource.Start) }
	checkNext(t, requested, []row{
		{"a second before it expires", func(w *world) { w.wait(time.Hour - time.Second) }, "start"},
		{"on the hour", func(w *world) { w.wait(time.Hour) }, "[request-given-up]"},
		{"the owner stopped the VM since", func(w *world) { w.operation(resource.Stops) }, ""},
		{"the owner's own start is pending", func(w *world) { w.pending(resource.Starts) }, ""},
		{"the owner's own start failed", func(w *world) { w.operation(resource.Starts).Fault = &resource.Fault{} }, "start"},
		{"the VM is newer than the request", func(w *world) { w.VM.Created = w.Now.Add(time.Second) }, ""},
		{"the VM has no label", func(w *world) { clear(w.VM.Labels) }, ""},
		{"the VM is gone", func(w *world) { w.VM = nil }, "[orphaned]"},
		{"the VM is suspended", func(w *world) { w.VM.Power = resource.Suspended }, "[request-declined]"},
		{"the VM is being moved", func(w *world) { w.Record.Move = &record.Move{VMID: w.VM.ID, Stage: record.Copying, Seen: w.Now} }, ""},
		{"there is no capacity", func(w *world) { w.fail(resource.Start, resource.NoCapacity) }, "[start-failed]"},
	})
}

func TestARequestLivesWhileItsOwnWorkRuns(t *testing.T) {
	w := parked(t).request(resource.Start)
	slow := w.begin(resource.Restore)
	w.wait(70 * time.Minute).rest().carryOut(slow)
	want(t, "what follows the restore", spell(w.settle()), "attach data, start")
}

func TestARequestToStopWipesNoLocalSSD(t *testing.T) {
	checkAll(t, func(t *testing.T) *world { return running(t).request(resource.Stop) }, []row{
		{"without one", nothing, "stop, " + parks},
		{"with one", func(w *world) { w.VM.LocalSSD = true }, "[request-declined]"},
	})
}

func TestAVMThatBootedWithoutItsDiskIsRestartedOnce(t *testing.T) {
	const restarts = "restore data, stop, attach data, start"
	checkAll(t, func(t *testing.T) *world { return parked(t).start() }, []row{
		{"at once", nothing, restarts},
		{"after ten minutes", func(w *world) { w.wait(10 * time.Minute) }, "restore data, stop, attach data, start"},
		{"a second later", func(w *world) { w.wait(10*time.Minute + time.Second) }, restores},
		{"diskpark-restart=never", func(w *world) { w.label("diskpark-restart=never") }, restores},
		{"with a Local SSD", func(w *world) { w.VM.LocalSSD = true }, restores},
		{"resumed", func(w *world) { w.VM.LastSuspend = w.Now }, restores},
		{"with no label", func(w *world) { clear(w.VM.Labels) }, restores},
		{"its disk cannot come back", func(w *world) { clear(w.Snapshots) }, "[snapshot-gone]"},
		{"its owner is stopping it", func(w *world) { w.pending(resource.Stops) }, "restore data"},
	})
}

func TestAStartThatWaitsBehindItsOwnersAttachIsNotEarly(t *testing.T) {
	for name, ahead := range map[string]bool{"behind an attach": true, "by itself": false} {
		w := parked(t)
		if ahead {
			w.pending(resource.Attaches)
		}
		w.start().store()
		want(t, name+": an early start", !w.Record.EarlyStart.At.IsZero(), !ahead)
	}
}

func TestNoRestartIsDecidedWhileSomeoneElseChangesTheVM(t *testing.T) {
	w := parked(t).start()
	w.pending(resource.Stops)
	w.store()
	want(t, "whether a restart is requested", w.Record.Request.Open(), false)
}
