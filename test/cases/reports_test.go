package cases_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/orders"
	"github.com/diskpark/diskpark/internal/reconcile"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

// Each loss is reported, however late it is found, and a disk that is whole raises no doubt.

func TestTheLossOfAnOrphansOnlyCopyIsReportedOnce(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Do(w.Cloud.DeleteVM("dev"))
		w.Pass(10 * time.Minute)
		w.Do(w.Cloud.DeleteSnapshot(w.Cloud.Snapshots()[0].Name))
		w.Pass(time.Hour)
		if alerts := w.Logged("attention"); len(alerts) != 2 || !strings.Contains(alerts[1].Reason, "the only copy of disk data") {
			t.Errorf("alerts = %v, want one for the orphan and one for its loss", alerts)
		}
		if disks := w.Record("dev").Disks; len(disks) > 0 {
			t.Errorf("the record still has %+v", disks[0])
		}
	}, withoutRecycleBin)
}

func TestARecoveryIsReportedThoughTheDeletionBrokeARestore(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Request(request.StartTopic, "dev")
		w.Until("the restore has begun", func() bool { return w.Sent(createDisk) == 1 })
		w.Do(w.Cloud.DeleteSnapshot(w.Cloud.Snapshots()[0].Name))
		w.Settle("dev", running)
		w.WantFiles("dev", "data", "file-1")
		recovered := func(e sandboxtest.Entry) bool { return strings.Contains(e.Reason, "recovered it from the recycle bin") }
		if alerts := w.Logged("attention"); !slices.ContainsFunc(alerts, recovered) {
			t.Errorf("no alert tells of the recovery: %v", alerts)
		}
	}, func(o *sandbox.Options) { o.Cloud.Quirks.DeleteBreaksRestore = true })
}

func TestOneDisksLossDoesNotHideAnothers(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data", "logs")
		w.Park("dev")
		for _, snapshot := range w.Cloud.Snapshots() {
			w.Do(w.Cloud.DeleteSnapshot(snapshot.Name))
		}
		w.Pass(20 * time.Minute)
		wantProblem(w, advice.SnapshotGone, "parked disk data", "parked disk logs")
	}, func(o *sandbox.Options) { o.Cloud.RecycleBinDays = -1 })
}

func TestARecoveryIsReportedThoughItsOperationSaysThatItFailed(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Inject("compute.recoverableSnapshots.recover", 1, simulator.Fault{FailAfterEffect: true})
		w.Do(w.Cloud.DeleteSnapshot(w.Cloud.Snapshots()[0].Name))
		w.Pass(20 * time.Minute)
		wantProblem(w, advice.SnapshotRecovered)
	})
}

func TestARunWithoutARestoredDiskCastsNoDoubtOnItOnceItIsDeletedAgain(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Inject(attachDisk, -1, simulator.Fault{Refuse: simulator.ErrForbidden})
		w.Do(w.Cloud.Start("dev"))
		w.Pass(4 * time.Hour)
		wantDisk(w, "data", false)
		w.Heal()
		w.Start("dev")
		w.WantFiles("dev", "data", "file-1")
	}, func(o *sandbox.Options) { o.Cloud.OperationRetention = time.Hour })
}

func TestALoanThatALaterSnapshotHoldsCastsNoDoubt(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		late := stopAndStallAt(w, "dev", deleteDisk)
		writeElsewhere(w, "file-2", func() { late.die(); w.Pass(time.Minute) })
		w.Pass(time.Hour)
		w.WantStatus("dev", plan.Parked)
		w.Start("dev")
		w.WantFiles("dev", "data", "file-2")
	})
}

func TestADeletedOnlyCopyIsReportedBeforeItsRecoveryIsSent(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		late := stallAt(w, "compute.recoverableSnapshots.recover")
		defer late.die()
		w.Do(w.Cloud.DeleteSnapshot(w.Cloud.Snapshots()[0].Name))
		late.await()
		if alerts := w.Logged("attention"); len(alerts) != 1 || !strings.Contains(alerts[0].Reason, "is recovering it") {
			t.Errorf("alerts = %v, want one for the deletion", alerts)
		}
	})
}

func TestAStopWhileADiskLiesDetachedCastsNoDoubtOnItOnceItIsDeleted(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Put("dev", "data", "file-1")
		stopAndRefuseDeletes(w)
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(2 * time.Hour)
		w.Heal()
		w.Pass(2 * time.Hour)
		w.WantStatus("dev", plan.Parked)
		w.Start("dev")
		w.WantFiles("dev", "data", "file-1")
	}, func(o *sandbox.Options) {
		o.Cloud.Quirks.IdleStopMovesTime, o.Cloud.OperationRetention = true, time.Hour
	})
}

func TestADiskThatIsUsedAndDeletedBeforeAnyWorkerSeesItsRestoreIsReported(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Request(request.StartTopic, "dev")
		w.Until("the restore has begun", func() bool { return w.Sent(createDisk) == 1 })
		w.Inject(getVM, -1, simulator.Fault{Refuse: simulator.ErrUnavailable})
		w.Pass(3 * time.Minute)
		writeElsewhere(w, "file-2", func() {})
		w.Do(w.Cloud.DeleteDisk("data"))
		w.Heal()
		w.Pass(20 * time.Minute)
		wantProblem(w, advice.SnapshotOutdated)
		wantSent(w, createDisk, 1)
	})
}

func TestAnOrphansLatestSnapshotIsRecoveredThoughItStoredNoBytesOfItsOwn(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow+" diskpark-keep=2", "data")
		w.Inject(detachDisk, 1, simulator.Fault{Refuse: simulator.ErrUnavailable})
		w.Do(w.Cloud.Stop("dev"))
		w.Until("the detach is refused", func() bool { return w.Sent(detachDisk) == 1 })
		w.Do(w.Cloud.Start("dev"))
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(10 * time.Minute)
		w.Do(w.Cloud.DeleteVM("dev"))
		w.Pass(10 * time.Minute)
		snapshots := w.Record("dev").Disks[0].Snapshots
		if len(snapshots) != 2 || snapshots[1].Bytes != 0 {
			t.Fatalf("snapshots = %+v, want a second one that stores nothing", snapshots)
		}
		for _, snapshot := range snapshots {
			w.Do(w.Cloud.DeleteSnapshot(snapshot.Name))
		}
		w.Pass(20 * time.Minute)
		if left := w.Cloud.Snapshots(); len(left) != 1 || left[0].Name != snapshots[1].Name {
			t.Errorf("snapshots = %+v, want the latest recovered", left)
		}
	})
}

func TestAnOrderToDeleteASnapshotLapsesIfItBecomesTheOnlyCopy(t *testing.T) {
	for name, deleteDisk := range map[string]func(*world){
		"the disk is gone":          func(w *world) { w.Do(w.Cloud.DeleteDisk("data")) },
		"the disk is being deleted": func(w *world) { w.Begin(w.Cloud.DeleteDisk("data")); w.Pass(time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				parkedVM(w, "")
				w.Start("dev")
				w.Do(w.Cloud.Detach("dev", "data"))
				w.Pass(10 * time.Minute)
				view := w.Preview("dev")
				ordered, err := orders.DeleteSnapshots(view.Input, []string{view.Record.Disks[0].Latest.Snapshot}, sandbox.Operator)
				w.Must(err)
				deleteDisk(w)
				_, err = w.App.Ledger.Put(w.T.Context(), view.Entry, ordered)
				w.Must(err)
				w.Request(request.StartTopic, "dev")
				w.Pass(20 * time.Minute)
				wantSnapshots(w, 1)
				if all := plan.Snapshots(w.Preview("dev").Input); len(all) != 1 || !all[0].OnlyCopy {
					t.Errorf("snapshots = %+v, want one that is kept as an only copy", all)
				}
			})
		})
	}
}

func TestAnOwnersNewAttachmentIsNotReportedAsALostSetting(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Request(request.StartTopic, "dev")
		w.Until("the attach is sent", func() bool { return w.Sent(attachDisk) == 1 })
		asItsWorkerDied := w.Record("dev")
		w.Settle("dev", running)
		w.Do(w.Cloud.Detach("dev", "data"))
		w.Do(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "data", DeviceName: "data", Mode: "READ_ONLY"}))
		overwrite(w, asItsWorkerDied)
		w.Pass(20 * time.Minute)
		w.WantStatus("dev", running)
	})
}

func TestTheLossOfAnOnlyCopyThatNoWorkerHasSeenFinishedIsReported(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", "diskpark=park", "data")
		w.Do(w.Cloud.Stop("dev"))
		w.Until("the snapshot is under way", func() bool { return w.Sent(createSnapshot) == 1 })
		asItsWorkerDied := w.Record("dev")
		w.Pass(10 * time.Minute)
		w.Do(w.Cloud.Detach("dev", "data"))
		w.Do(w.Cloud.DeleteDisk("data"))
		w.Do(w.Cloud.DeleteSnapshot(w.Cloud.Snapshots()[0].Name))
		overwrite(w, asItsWorkerDied)
		runWorker(w, reconcile.Trigger{VM: sandboxtest.Ref("dev")})
		wantAlert(w, "the only copy of disk data")
	}, func(o *sandbox.Options) { o.SweepEvery = 0 })
}

// loseAWriteUnseen has another VM write to VM dev's detached disk, and then deletes the disk while events are lost.
func loseAWriteUnseen(w *world) {
	w.T.Helper()
	w.AddVM("dev", parkNow, "data")
	stopAndRefuseDeletes(w)
	writeElsewhere(w, "file-2", func() { w.Pass(10 * time.Minute); w.LoseEvents(true) })
	w.Do(w.Cloud.DeleteDisk("data"))
}

func TestALostWriteToADetachedDiskIsReportedThoughItsVMIsDeleted(t *testing.T) {
	run(t, func(w *world) {
		loseAWriteUnseen(w)
		w.Do(w.Cloud.DeleteVM("dev"))
		runWorker(w, reconcile.Trigger{VM: sandboxtest.Ref("dev")})
		wantAlert(w, "may have been changed after its latest snapshot")
	}, func(o *sandbox.Options) { o.SweepEvery = 0 })
}

func TestALostWriteIsReportedThoughACopyHasTakenTheDisksPlace(t *testing.T) {
	run(t, func(w *world) {
		loseAWriteUnseen(w)
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "copy", SourceSnapshot: w.Cloud.Snapshots()[0].Name}))
		w.Do(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "copy", DeviceName: "data"}))
		runWorker(w, reconcile.Trigger{VM: sandboxtest.Ref("dev")})
		wantAlert(w, "may have been changed after its latest snapshot")
	}, func(o *sandbox.Options) { o.SweepEvery = 0 })
}

func TestALossIsReportedThoughAnOperatorChoosesAnOlderSnapshotFirst(t *testing.T) {
	run(t, func(w *world) {
		older, newest := parkedTwice(w)
		w.LoseEvents(true)
		w.Do(w.Cloud.DeleteSnapshot(newest))
		ordered, err := orders.Restore(w.Preview("dev").Input, orders.RestoreOrder{From: []string{older}})
		w.Must(err)
		overwrite(w, ordered)
		runWorker(w, reconcile.Trigger{VM: ordered.VM})
		wantAlert(w, "which had the newest data of disk data")
	}, func(o *sandbox.Options) { o.SweepEvery = 0 })
}

func TestAnOrphansSnapshotThatWasMissedBeforeItsDiskWentIsRecovered(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		late := stopAndStallAt(w, "dev", deleteDisk)
		w.Cloud.Configure(func(o *simulator.Options) { o.Times.Stop = time.Second })
		w.Do(w.Cloud.DeleteVM("dev"))
		w.Do(w.Cloud.DeleteSnapshot(w.Cloud.Snapshots()[0].Name))
		w.Pass(7 * time.Minute)
		late.land()
		w.Pass(20 * time.Minute)
		wantDisk(w, "data", false)
		wantSnapshots(w, 1)
	})
}

func TestAnOnlyCopyIsRecoveredThoughAFailedRestoreHasLeftADisk(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Inject(createDisk, 1, simulator.Fault{LeaveFailed: true})
		w.Request(request.StartTopic, "dev")
		w.Until("the restore is sent", func() bool { return w.Sent(createDisk) == 1 })
		w.Inject(deleteDisk, -1, simulator.Fault{Refuse: simulator.ErrInvalidUsage})
		w.Until("the delete has been tried", func() bool { return w.Sent(deleteDisk) > 1 })
		w.Do(w.Cloud.DeleteSnapshot(w.Cloud.Snapshots()[0].Name))
		w.Pass(20 * time.Minute)
		wantProblem(w, advice.NameTaken)
		w.Do(w.Cloud.DeleteDisk("data"))
		w.Settle("dev", running)
		w.WantFiles("dev", "data", "file-1")
	})
}

func TestAnAttachThatItsOwnerUndoesAtOnceCastsNoDoubtOnAnotherDisk(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data", "logs")
		w.Put("dev", "logs", "file-1")
		w.Park("dev")
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "logs"}))
		attach := stallAt(w, attachDisk)
		w.Request(request.StartTopic, "dev")
		attach.await()
		w.Inject(getVM, -1, simulator.Fault{Refuse: simulator.ErrUnavailable})
		attach.land()
		w.Pass(time.Minute)
		w.Do(w.Cloud.Detach("dev", "data"))
		w.Heal()
		w.Pass(10 * time.Minute)
		w.Do(w.Cloud.Start("dev"))
		w.Do(w.Cloud.DeleteDisk("logs"))
		w.Pass(20 * time.Minute)
		w.WantFiles("dev", "logs", "file-1")
	})
}

func TestTheLossOfAReplacedDisksLastWriteIsReportedThoughItsSuccessorHasBeenDetached(t *testing.T) {
	run(t, func(w *world) {
		older, newest := parkedTwice(w)
		w.Must(order(w, orders.RestoreOrder{From: []string{older}}))
		w.Pass(10 * time.Minute)
		w.Do(w.Cloud.Detach("dev", "data"))
		w.Do(w.Cloud.DeleteSnapshot(newest))
		w.Pass(20 * time.Minute)
		wantAlert(w, "which had the newest data of disk data")
	})
}

func TestAnAlertOutlivesTheWorkerThatRecordedItsProblem(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data"}))
		for n := 1; w.Record("dev").Status.Reason == ""; n++ {
			if !workUntilKilled(w, n, true) {
				t.Fatal("the worker got through before it was killed")
			}
		}
		w.Pass(time.Hour)
		wantAlert(w, "has taken the name")
	})
}

func TestALostWriteIsReportedThoughAnotherDiskHasTakenTheName(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		stopAndRefuseDeletes(w)
		writeElsewhere(w, "file-2", func() { w.Pass(2 * time.Minute) })
		w.Do(w.Cloud.DeleteDisk("data"))
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data"}))
		w.Pass(time.Hour)
		wantProblem(w, advice.NameTaken, "may have been changed after its latest snapshot")
	})
}
