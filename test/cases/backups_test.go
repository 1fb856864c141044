package cases_test

import (
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/plan/orders"
	"github.com/diskpark/diskpark/internal/reconcile"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

// A ledger that is lost, or put back from a backup, brings back no old data and drops no disk in silence.

// Nothing tells the owner's change from a restore that lost a setting, so it is reported (P3). That holds nothing up.
func TestAChangeThatALedgerFromABackupHasForgottenIsReportedAndKept(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		backup := w.Record("dev")
		w.Start("dev")
		w.Put("dev", "data", "file-2")
		w.Do(w.Cloud.LabelDisk("data", "team", "web"))
		overwrite(w, backup)
		w.Pass(20 * time.Minute)
		wantProblem(w, advice.SettingsChanged, "team:web")

		w.Park("dev")
		w.Start("dev")
		w.WantFiles("dev", "data", "file-1", "file-2")
		if disk, _ := w.Cloud.Disk("data"); disk.Labels["team"] != "web" {
			t.Errorf("the disk came back with the labels %v", disk.Labels)
		}
	})
}

func TestALedgerThatHasForgottenARestoreDoesNotRepeatIt(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		backup := w.Record("dev")
		w.Start("dev")
		w.Put("dev", "data", "file-2")
		w.Do(w.Cloud.Detach("dev", "data"))
		w.Do(w.Cloud.DeleteDisk("data"))
		overwrite(w, backup)
		w.Pass(20 * time.Minute)
		wantProblem(w, advice.SnapshotOutdated, "the VM has run since")
		wantSent(w, createDisk, 1)
	})
}

func TestADiskMadeByHandFromWhatAnOldLedgerTakesForTheLatestIsNotAttached(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "diskpark-keep=2")
		backup, older := w.Record("dev"), w.Cloud.Snapshots()[0].Name
		w.Start("dev")
		w.Put("dev", "data", "file-2")
		w.Park("dev")
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data", SourceSnapshot: older}))
		overwrite(w, backup)
		w.Request(request.StartTopic, "dev")
		w.Pass(3 * time.Hour)
		wantSent(w, attachDisk, 1)
		wantProblem(w, advice.LedgerOutdated)
	})
}

func TestAnArchiveThatTheLedgerHasForgottenDoesNotShortenTheWait(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", "diskpark=park diskpark-after=2h diskpark-storage=archive", "data")
		w.Request(request.StopTopic, "dev")
		w.Until("the stop is sent", func() bool { return w.Sent(stopVM) == 1 })
		backup := w.Record("dev")
		w.Pass(10 * time.Minute)
		overwrite(w, backup)
		w.Pass(time.Hour)
		wantSent(w, detachDisk, 0)
		w.Pass(2 * time.Hour)
		wantDisk(w, "data", false)
	})
}

func TestALedgerFromABackupForgetsNoParkedDiskThatWasKeptAtTheTimeOfItsSnapshot(t *testing.T) {
	for name, later := range map[string]time.Duration{"its detach is listed": 0, "its detach has expired": 2 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.AddVM("dev", "diskpark=snapshot diskpark-after=now", "data")
				w.Put("dev", "data", "file-1")
				w.Do(w.Cloud.Stop("dev"))
				w.Pass(5 * time.Minute)
				backup := w.Record("dev")
				w.Do(w.Cloud.LabelVM("dev", "diskpark", "park"))
				w.Settle("dev", plan.Parked)
				w.Pass(later)
				overwrite(w, backup)
				w.Start("dev")
				w.WantFiles("dev", "data", "file-1")
			}, func(o *sandbox.Options) { o.Cloud.OperationRetention = time.Hour })
		})
	}
}

func TestALedgerFromABackupDoesNotDropAParkedDiskThatAnotherVMHasANewerSnapshotOf(t *testing.T) {
	run(t, func(w *world) {
		w.Cloud.AddDisk(simulator.Disk{Name: "data"})
		shared := []simulator.AttachedDisk{{Source: "data", DeviceName: "data", Mode: "READ_ONLY"}}
		w.Cloud.AddVM(simulator.VMSpec{Name: "dev", Labels: sandboxtest.Labels(parkNow), Attach: shared})
		w.Cloud.AddVM(simulator.VMSpec{Name: "web", Stopped: true, Attach: shared})
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(5 * time.Minute)
		w.Do(w.Cloud.LabelVM("web", "diskpark", "snapshot"))
		w.Pass(10 * time.Minute)
		backup := w.Record("dev")
		w.Do(w.Cloud.Detach("web", "data"))
		w.Pass(65 * time.Minute)
		wantDisk(w, "data", false)
		overwrite(w, backup)
		w.Pass(10 * time.Minute)
		wantProblem(w, advice.SnapshotOutdated, "disk data")
	}, func(o *sandbox.Options) { o.Cloud.Quirks.UsersOmitStoppedVMs = true })
}

func TestALedgerFromABackupTakesNoRenamedVMsSnapshotForAnOrphanOfItsOldName(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Do(w.Cloud.DeleteVM("dev"))
		w.AddVM("dev", parkNow, "other")
		w.Pass(10 * time.Minute)
		backup := w.Record("dev")
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(10 * time.Minute)
		w.Do(w.Cloud.Rename("dev", "prod"))
		w.Pass(10 * time.Minute)
		loseRecords(w, "prod")
		overwrite(w, backup)
		runWorker(w, reconcile.Trigger{VM: sandboxtest.Ref("dev"), Hints: []evidence.Fact{{Kind: evidence.SnapshotListFact}}})
		w.Pass(time.Hour)
		w.WantStatus("prod", plan.Attention, "is not in the ledger")
	})
}

func TestALostLedgerDoesNotTakeAnOldSnapshotForTheOneThatItAskedFor(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", "diskpark=park diskpark-after=10m", "data")
		w.Put("dev", "data", "file-1")
		w.Do(w.Cloud.Stop("dev"))
		w.Until("the snapshot is ready", func() bool { r := w.Record("dev"); return len(r.Disks) > 0 && len(r.Disks[0].Snapshots) > 0 })
		w.LoseEvents(true)
		w.Do(w.Cloud.Start("dev"))
		w.Put("dev", "data", "file-2")
		w.Do(w.Cloud.Preempt("dev"))
		loseRecords(w, "dev")
		w.LoseEvents(false)
		runWorker(w, reconcile.Trigger{VM: sandboxtest.Ref("dev")})
		w.Settle("dev", plan.Parked)
		w.Start("dev")
		w.WantFiles("dev", "data", "file-1", "file-2")
	}, func(o *sandbox.Options) {
		o.Cloud.ListLag, o.Cloud.Times.Start, o.Cloud.Times.Stop = 4*time.Minute, 5*time.Second, 5*time.Second
		o.Cloud.Quirks.PreemptionLeavesStopTime, o.Cloud.Quirks.LateStartTime, o.Cloud.Quirks.ShortRunLeavesStartTime = true, true, true
	})
}

func TestARebuildDoesNotBringBackTheStrangerThatAnOperatorReplaced(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data"}))
		w.Inject(createDisk, -1, simulator.Fault{Refuse: simulator.ErrQuota})
		w.Must(order(w, orders.RestoreOrder{Replace: true}))
		w.Until("the stranger has made way", func() bool { return w.Sent(createDisk) > 0 })
		w.Pass(20 * time.Minute)
		loseRecords(w, "dev")
		rebuilt, _ := orders.Rebuild(w.Preview("dev").Input, sandbox.Operator)
		overwrite(w, rebuilt)
		w.Heal()
		w.Start("dev")
		w.WantFiles("dev", "data", "file-1")
	})
}

func TestALedgerFromABackupRevivesNoOldRequestWithASnapshotThatEndedLongAgo(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", "diskpark=snapshot", "data")
		w.Do(w.Cloud.Stop("dev"))
		w.Until("the snapshot has been asked for", func() bool { return w.Sent(createSnapshot) > 0 })
		backup := w.Record("dev")
		backup.Request = record.Request{Want: resource.Start, At: time.Now(), Begun: true}
		w.Pass(3 * time.Hour)
		overwrite(w, backup)
		w.Pass(time.Hour)
		wantPower(w, "dev", "TERMINATED")
		wantProblem(w, advice.RequestGivenUp, "within an hour")
	}, func(o *sandbox.Options) { o.Cloud.OperationRetention = time.Hour })
}

func TestASnapshotThatALostLedgerFoundAgainIsRestoredWithItsSettings(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Start("dev")
		loseRecords(w, "dev")
		w.Pass(10 * time.Minute)
		w.Do(w.Cloud.Detach("dev", "data"))
		w.Pass(10 * time.Minute)
		w.Do(w.Cloud.DeleteDisk("data"))
		w.Must(order(w, orders.RestoreOrder{From: []string{w.Cloud.Snapshots()[0].Name}}))
		w.Pass(10 * time.Minute)
		wantDisk(w, "data", true)
	})
}

func TestTheSweepFindsTheOrphansThatALostLedgerHasForgotten(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.LoseEvents(true)
		w.Do(w.Cloud.DeleteVM("dev"))
		loseRecords(w, "dev")
		w.Pass(10 * time.Minute)
		wantAlert(w, "the VM was deleted")
	})
}

func TestARebuildLeavesOffADiskThatItsOwnerDetached(t *testing.T) {
	for name, forget := range map[string]func(*world, *record.Record){
		"and used elsewhere": func(w *world, _ *record.Record) {
			writeElsewhere(w, "file-2", func() {})
			loseRecords(w, "dev")
		},
		"as a worker has seen": func(w *world, backup *record.Record) {
			overwrite(w, backup)
			runWorker(w, reconcile.Trigger{VM: sandboxtest.Ref("dev")})
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.AddVM("dev", "diskpark=snapshot", "data")
				w.Do(w.Cloud.Stop("dev"))
				w.Pass(10 * time.Minute)
				w.Start("dev")
				backup := w.Record("dev")
				w.Do(w.Cloud.Stop("dev"))
				w.Pass(10 * time.Minute)
				w.Do(w.Cloud.Detach("dev", "data"))
				forget(w, backup)
				rebuilt, _ := orders.Rebuild(w.Preview("dev").Input, sandbox.Operator)
				overwrite(w, rebuilt)
				w.Start("dev")
				wantSent(w, attachDisk, 0)
			}, func(o *sandbox.Options) { o.SweepEvery = 0 })
		})
	}
}
