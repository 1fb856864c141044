package reconcile_test

import (
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
)

// The record says that the disk may be deleted, as it would after a bug in the planner, but the VM ran before the detach.
func TestAPlanThatFailsTheAuditIsReportedAndNotCarriedOut(t *testing.T) {
	sandboxtest.Run(t, func(w *sandboxtest.World) {
		w.AddVM("dev", "diskpark=park diskpark-after=1h", "data")
		w.Do(w.Cloud.Stop("dev"))
		w.Settle("dev", plan.State(resource.Stopped))
		w.LoseEvents(true)
		w.Do(w.Cloud.Start("dev"))
		w.Put("dev", "data", "unsaved")
		w.Do(w.Cloud.Stop("dev"))
		w.Do(w.Cloud.Detach("dev", "data"))
		_, err := w.App.Ledger.Update(w.T.Context(), sandboxtest.Ref("dev"), func(r *record.Record) error {
			r.Disks[0].OffVM = record.OffVM{Since: time.Now(), Deletable: true}
			r.Disks[0].Latest.WaitFrom = time.Now().Add(-time.Hour)
			return nil
		})
		w.Must(err)
		w.Must(w.Sweep(w.T.Context()))
		w.Pass(time.Minute)

		if !w.Exists("data") {
			w.T.Error("the disk was deleted")
		}
		w.WantStatus("dev", plan.Attention, "so it did nothing; this is a bug in diskpark")
	}, func(o *sandbox.Options) { o.SweepEvery = 0 })
}
