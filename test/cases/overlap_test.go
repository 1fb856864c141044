package cases_test

import (
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/orders"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

// In these cases other people's operations overlap diskpark's, and must not be misread.

func TestAVMThatBootsWithItsDisksIsNotRestarted(t *testing.T) {
	for name, race := range map[string]func(*world){
		"two starts behind diskpark's attach": func(w *world) {
			w.Request(request.StartTopic, "dev")
			w.Until("the attach is sent", func() bool { return w.Sent(attachDisk) > 0 })
			w.Begin(w.Cloud.Start("dev"))
			w.Pass(time.Second)
			w.Begin(w.Cloud.Start("dev"))
		},
		"a start behind its owner's attach": func(w *world) {
			w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data", SourceSnapshot: w.Cloud.Snapshots()[0].SelfLink}))
			w.Begin(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
			w.Begin(w.Cloud.Start("dev"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				parkedVM(w, "")
				w.Cloud.ResetCalls()
				race(w)
				w.Pass(15 * time.Minute)
				wantSent(w, stopVM, 0)
				w.WantFiles("dev", "data", "file-1")
			})
		})
	}
}

func TestAnotherDisksDetachDoesNotClaimADiskThatItsOwnerDeleted(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "logs", "data")
		detach := stallAt(w, detachDisk)
		w.Do(w.Cloud.Stop("dev"))
		detach.await()
		w.Do(w.Cloud.Detach("dev", "logs"))
		w.Do(w.Cloud.DeleteDisk("logs"))
		detach.land()
		w.Settle("dev", plan.Parked)
		w.Start("dev")
		wantDisk(w, "logs", false)
	})
}

func TestALedgerFromABackupForgetsNoParkedDiskOverAnOwnersDetach(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", "diskpark=park diskpark-after=10m", "data", "logs")
		w.Do(w.Cloud.LabelDisk("logs", "diskpark", "skip"))
		w.Put("dev", "data", "file-1")
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(5 * time.Minute)
		backup := w.Record("dev")
		w.Settle("dev", plan.Parked)
		w.Do(w.Cloud.Detach("dev", "logs"))
		overwrite(w, backup)
		w.Start("dev")
		w.WantFiles("dev", "data", "file-1")
	})
}

func TestNoDiskIsReplacedOnAVMThatThePlatformWillRestart(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "diskpark-keep=2")
		w.Start("dev")
		w.Pass(time.Until(time.Now().Truncate(sandboxtest.SweepEvery).Add(sandboxtest.SweepEvery + time.Minute)))
		w.LoseEvents(true) // The order comes before diskpark knows of the crash.
		w.Cloud.ResetCalls()
		w.Cloud.Configure(func(o *simulator.Options) { o.Times.Restart = time.Hour })
		w.Do(w.Cloud.HostError("dev"))

		view, order := w.Preview("dev"), orders.RestoreOrder{From: []string{w.Cloud.Snapshots()[0].Name}, Replace: true}
		ordered, err := orders.Restore(view.Input, order)
		w.Must(err)
		_, err = w.App.Ledger.Put(w.T.Context(), view.Entry, ordered)
		w.Must(err)
		w.Pass(30 * time.Minute)
		wantSent(w, detachDisk, 0)
		if _, err := orders.Restore(w.Preview("dev").Input, order); err == nil {
			t.Error("the order is taken although the crash is known")
		}
	})
}
