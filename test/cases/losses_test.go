package cases_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/orders"
	"github.com/diskpark/diskpark/internal/reconcile"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

// What others delete, diskpark recovers while it can, and reports either way.

func withoutRecycleBin(o *sandbox.Options) { o.Cloud.RecycleBinDays = simulator.NoRecycleBin }

func TestADeletedOnlyCopyIsRecoveredUnasked(t *testing.T) {
	for name, keepsID := range map[string]bool{"under a new ID": false, "under its old ID": true} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				parkedVM(w, "")
				only := w.Cloud.Snapshots()[0]
				for range 2 {
					w.Do(w.Cloud.DeleteSnapshot(only.Name))
					w.Pass(2 * sandboxtest.SweepEvery)
					wantProblem(w, advice.SnapshotRecovered, only.Name)
				}
				wantAlerts(w, 4) // Each recovery is reported as it begins, and once it has worked.
				w.Start("dev")
				w.WantFiles("dev", "data", "file-1")
			}, func(o *sandbox.Options) { o.Cloud.Quirks.RecoveryKeepsID = keepsID })
		})
	}
}

func TestAStartRecoversTheOnlyCopyAndNotAnotherOfItsName(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		only := w.Cloud.Snapshots()[0]
		w.Do(w.Cloud.DeleteSnapshot(only.Name))
		w.Cloud.AddDisk(simulator.Disk{Name: "stranger"})
		w.Cloud.AddSnapshot("stranger", simulator.Snapshot{Name: only.Name, Description: only.Description, Labels: only.Labels})
		w.Request(request.StartTopic, "dev")
		w.Pass(time.Minute)
		wantSent(w, createDisk, 0)
		w.Do(w.Cloud.DeleteSnapshot(only.Name))
		w.Start("dev")
		w.WantFiles("dev", "data", "file-1")
	}, func(o *sandbox.Options) { o.SweepEvery = 0 })
}

func TestARecycleBinThatCannotBeListedIsReportedAndTriedAgain(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Do(w.Cloud.DeleteSnapshot(w.Cloud.Snapshots()[0].Name))
		w.Pass(3 * time.Hour)
		wantProblem(w, advice.SnapshotGone, "could not be recovered", "API is not available")
		wantAlerts(w, 1)
		w.Cloud.Configure(func(o *simulator.Options) { o.NoRecycleBinAPI = false })
		w.Pass(2 * time.Hour)
		wantProblem(w, advice.SnapshotRecovered)
	}, func(o *sandbox.Options) { o.Cloud.NoRecycleBinAPI = true })
}

func TestARecycleBinThatCannotBeListedCausesNoWrites(t *testing.T) {
	for code, need := range map[advice.Code]func(*reader){
		advice.SnapshotGone: func(r *reader) { r.Do(r.Cloud.DeleteSnapshot(r.Cloud.Snapshots()[0].Name)) },
		advice.PruneFailed:  func(r *reader) { r.Start("dev"); r.Do(r.Cloud.Stop("dev")) },
	} {
		t.Run(string(code), func(t *testing.T) {
			operate(t, func(r *reader, ledger *watchedStore) {
				r.Cloud.Configure(func(o *simulator.Options) { o.NoRecycleBinAPI = true })
				parkedVM(r.world, "")
				need(r)
				r.Pass(time.Hour)
				wantProblem(r.world, code, "API is not available")
				writes := ledger.writes.Load()
				if r.Pass(4 * time.Hour); ledger.writes.Load() != writes {
					t.Errorf("in four hours there were %d writes", ledger.writes.Load()-writes)
				}
			}, "DISKPARK_PURGE_PRUNED", "true")
		})
	}
}

func TestAnOrphansOnlyCopyIsRecovered(t *testing.T) {
	for name, orphan := range map[string]func(*reader){
		"its VM was deleted": func(r *reader) { r.Do(r.Cloud.DeleteVM("dev")) },
		"its owner deleted the disk": func(r *reader) {
			r.Start("dev")
			r.Do(r.Cloud.Detach("dev", "data"))
			r.Do(r.Cloud.DeleteDisk("data"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(r *reader) {
				parkedVM(r.world, "")
				orphan(r)
				r.Pass(10 * time.Minute)
				only := r.Cloud.Snapshots()[0].Name
				r.Do(r.Cloud.DeleteSnapshot(only))
				r.Pass(20 * time.Minute)
				alerts := r.Logged("attention")
				r.sees(alerts[len(alerts)-1].Reason, "recovered it from the recycle bin")
				r.diskpark(0, "restore dev --from "+only)
				wantDisk(r.world, "data", true)

				r.Do(r.Cloud.DeleteDisk("data"))
				r.diskpark(0, "delete-snapshots dev "+only)
				r.Pass(20 * time.Minute)
				wantSnapshots(r.world, 0)
			})
		})
	}
}

func TestASnapshotThatSomeoneElseDeletedFirstIsNotPurged(t *testing.T) {
	run(t, func(w *world) {
		w.Cloud.Grant(sandbox.Worker, sandbox.Project, "compute.recoverableSnapshots.list", "compute.recoverableSnapshots.delete")
		parkedVM(w, "")
		w.Start("dev")
		first, late := w.Cloud.Snapshots()[0], stallAt(w, deleteSnapshot)
		w.Do(w.Cloud.Stop("dev"))
		late.await()
		w.Do(w.Cloud.DeleteSnapshot(first.Name))
		late.land()
		w.Pass(time.Hour)
		if w.WantStatus("dev", plan.Parked); len(w.Cloud.RecycleBin()) != 1 {
			t.Error("their snapshot was purged")
		}
	}, withEnv(map[string]string{"DISKPARK_PURGE_PRUNED": "true"}))
}

func TestALoanIsFoundThoughTheDeletingWorkersClockIsAhead(t *testing.T) {
	run(t, func(w *world) {
		w.App.Now = func() time.Time { return time.Now().Add(45 * time.Second) }
		w.AddVM("dev", parkNow, "data")
		late := stopAndStallAt(w, "dev", deleteDisk)
		w.Cloud.Configure(func(o *simulator.Options) { o.Times.Attach, o.Times.Detach = 3*time.Second, 3*time.Second })
		writeElsewhere(w, "file-2", func() {})
		late.land()
		w.Pass(time.Hour)
		wantProblem(w, advice.SnapshotOutdated)
	})
}

func TestAStrangersDiskIsNotTakenForKeptData(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data"}))
		w.Do(w.Cloud.DeleteSnapshot(w.Cloud.Snapshots()[0].Name))
		w.Pass(2 * sandboxtest.SweepEvery)
		wantProblem(w, advice.SnapshotGone, "and the data is gone with it", "recycle bin")
	}, withoutRecycleBin)
}

func TestALedgerFromABackupDoesNotHideThatTheVMHasRun(t *testing.T) {
	for name, later := range map[string]time.Duration{"the park is still listed": time.Minute, "its operations have expired": 3 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				parkedVM(w, "diskpark-keep=2")
				backup := w.Record("dev")
				w.Start("dev")
				w.Put("dev", "data", "file-2")
				w.Park("dev")
				w.Pass(later)
				w.Do(w.Cloud.DeleteSnapshot(w.Record("dev").Disks[0].Latest.Snapshot))
				overwrite(w, backup)
				w.Cloud.ResetCalls()
				w.Request(request.StartTopic, "dev")
				w.Pass(20 * time.Minute)
				wantProblem(w, advice.SnapshotOutdated, "the VM has run since")
				wantSent(w, createDisk, 0)
			}, func(o *sandbox.Options) { o.SweepEvery, o.Cloud.OperationRetention = 0, time.Hour })
		})
	}
}

func TestARunWithoutTheParkedDiskCastsNoDoubtOnIt(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Inject(createDisk, -1, simulator.Fault{Fail: simulator.ErrQuota})
		w.Do(w.Cloud.Start("dev"))
		w.Pass(5 * time.Hour)
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(5 * time.Hour)
		w.Heal()
		w.Start("dev")
		w.WantFiles("dev", "data", "file-1")
	}, func(o *sandbox.Options) { o.Cloud.OperationRetention = time.Hour })
}

func TestAWriteElsewhereJustBeforeTheDeleteIsFoundAfterwards(t *testing.T) {
	for name, lent := range map[string]bool{"the disk was lent": true, "the delete was only slow": false} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.AddVM("dev", parkNow, "data")
				late := stopAndStallAt(w, "dev", deleteDisk)
				if w.Pass(6 * time.Second); lent {
					w.Cloud.Configure(func(o *simulator.Options) { o.Times.Attach, o.Times.Detach = time.Second, time.Second })
					writeElsewhere(w, "file-2", func() {})
				}
				late.land()
				w.Pass(time.Hour)
				if wantDisk(w, "data", false); lent {
					wantProblem(w, advice.SnapshotOutdated)
				} else {
					w.WantStatus("dev", plan.Parked)
				}
			})
		})
	}
}

func TestAWriteElsewhereJustBeforeADiskIsReplacedIsReported(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data"}))
		late := stallAt(w, deleteDisk)
		ordered, err := orders.Restore(w.Preview("dev").Input, orders.RestoreOrder{Replace: true})
		w.Must(err)
		overwrite(w, ordered)
		late.await()
		w.Pass(6 * time.Second)
		w.Cloud.Configure(func(o *simulator.Options) { o.Times.Attach, o.Times.Detach = time.Second, time.Second })
		writeElsewhere(w, "file-2", func() {})
		late.land()
		w.Pass(time.Hour)
		wantAlert(w, "may have been changed after its latest snapshot")
	})
}

func TestALoanThatEndedBeforeTheDetachCastsNoDoubtOnADiskThatIsDeletedByName(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.AddVM("web", "", "other")
		late := stopAndStallAt(w, "dev", detachDisk)
		w.Do(w.Cloud.Detach("web", "other"))
		w.Do(w.Cloud.Attach("web", simulator.AttachedDisk{Source: "other", DeviceName: "other"}))
		w.Do(w.Cloud.Detach("web", "other"))
		late.land()
		w.Pass(time.Hour)
		w.WantStatus("dev", plan.Parked)
	}, func(o *sandbox.Options) { o.Cloud.Quirks.NoDeleteByID = true })
}

func TestADeleteByNameReadsTheIDAgain(t *testing.T) {
	run(t, func(w *world) {
		stranger := w.Cloud.AddDisk(simulator.Disk{Name: "data"})
		call := resource.Call{Verb: resource.Delete, VM: sandboxtest.Ref("dev"), ByName: true, DiskID: "1", RequestID: resource.RequestID(1)}
		call.Disk = resource.DiskRef{Project: sandbox.Project, Zone: sandbox.Zone, Name: "data"}
		if _, refusal := w.App.Cloud.Send(w.T.Context(), call); refusal == nil {
			t.Error("the delete of another disk of that name was sent")
		}
		wantSent(w, deleteDisk, 0)
		call.DiskID = fmt.Sprint(stranger.ID)
		if _, refusal := w.App.Cloud.Send(w.T.Context(), call); refusal != nil {
			t.Error(refusal)
		}
		w.Pass(time.Minute)
		wantDisk(w, "data", false)
	})
}

func TestTheDiskOfADeletedVMDoesNotComeBackOldWithoutAWord(t *testing.T) {
	inLab(t, func(r *reader) {
		r.AddVM("dev", parkNow, "data")
		r.Inject(deleteDisk, -1, simulator.Fault{Refuse: simulator.ErrUnavailable})
		r.Do(r.Cloud.Stop("dev"))
		r.Until("the disk is detached", func() bool {
			return slices.ContainsFunc(r.Record("dev").History, func(e record.Event) bool { return e.Kind == record.Detached })
		})
		r.Do(r.Cloud.DeleteVM("dev"))
		writeElsewhere(r.world, "file-2", func() {})
		r.Do(r.Cloud.DeleteDisk("data"))
		r.Heal()
		r.Pass(2 * sandboxtest.SweepEvery)
		r.sees(r.diskpark(1, "restore dev"), "may have been changed after")
		wantDisk(r.world, "data", false)
		r.diskpark(0, "restore dev --from "+r.Cloud.Snapshots()[0].Name)
		wantDisk(r.world, "data", true)
	})
}

func TestADiskThatDiskparkDidNotDeleteComesBackWithAWarning(t *testing.T) {
	for name, parked := range map[string]bool{"it was parked": true, "it went with its VM": false} {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(r *reader) {
				if parkedVM(r.world, ""); !parked {
					r.Start("dev")
				}
				if r.Do(r.Cloud.DeleteVM("dev")); !parked {
					r.Do(r.Cloud.DeleteDisk("data"))
				}
				r.Pass(2 * sandboxtest.SweepEvery)
				if said := r.diskpark(0, "restore dev"); strings.Contains(said, "may have had newer data") == parked {
					t.Errorf("restore said:\n%s", said)
				}
			})
		})
	}
}

func TestDoctorWarnsOfARecycleBinThatTheWorkerCannotUse(t *testing.T) {
	inLab(t, func(r *reader) {
		parkedVM(r.world, "")
		r.Cloud.Configure(func(o *simulator.Options) { o.NoRecycleBinAPI = true })
		r.Do(r.Cloud.DeleteSnapshot(r.Cloud.Snapshots()[0].Name))
		r.Pass(time.Hour)
		r.sees(r.diskpark(0, "doctor"), "the worker could not use the recycle bin for dev")
	})
}

func TestDoctorWarnsOfARecycleBinWithNoAPI(t *testing.T) {
	inLab(t, func(r *reader) {
		r.Cloud.Configure(func(o *simulator.Options) { o.NoRecycleBinAPI = true })
		r.transport = r.Cloud.Transport(simulator.Owner) // An operator may not read the bin's policy.
		r.Pass(2 * sandboxtest.SweepEvery)
		r.sees(r.diskpark(0, "doctor"), "if someone deletes a parked disk's snapshot, it cannot be recovered")
	})
}

func TestAPausedWorkersDeleteOfADiskThatItsOwnerHasTakenIsReported(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		late := stopAndStallAt(w, "dev", deleteDisk)
		w.Do(w.Cloud.LabelVM("dev", "diskpark", "snapshot"))
		w.Until("the disk is put back", func() bool { vm, _ := w.Cloud.VM("dev"); return len(vm.Disks) == 2 })
		w.Pass(10 * time.Second)
		w.Do(w.Cloud.Detach("dev", "data"))
		writeElsewhere(w, "file-2", func() {})
		late.land()
		w.Pass(20 * time.Minute)
		wantDisk(w, "data", false)
		if alerts := w.Logged("attention"); len(alerts) != 1 || !strings.Contains(alerts[0].Reason, "may have been changed after") {
			t.Errorf("alerts = %+v, want one for the loss", alerts)
		}
	})
}

func TestADiskWhoseVMWentJustAfterItsDetachDoesNotComeBackOld(t *testing.T) {
	inLab(t, func(r *reader) {
		r.AddVM("dev", parkNow, "data")
		r.Inject(detachDisk, 1, simulator.Fault{Takes: time.Minute})
		r.Do(r.Cloud.Stop("dev"))
		r.Until("the detach is under way", func() bool { return r.Sent(detachDisk) == 1 })
		r.Inject(getVM, -1, simulator.Fault{Refuse: simulator.ErrUnavailable})
		r.Pass(2 * time.Minute)
		r.Do(r.Cloud.DeleteVM("dev"))
		writeElsewhere(r.world, "file-2", func() {})
		r.Do(r.Cloud.DeleteDisk("data"))
		r.Heal()
		r.Pass(3 * sandboxtest.SweepEvery)
		r.sees(r.diskpark(1, "restore dev"), "may have been changed after")
	})
}

func TestARecycleBinWhoseListIsOutOfDateIsReadAgain(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Pass(5 * time.Minute)
		w.Do(w.Cloud.DeleteSnapshot(w.Cloud.Snapshots()[0].Name))
		runWorker(w, reconcile.Trigger{VM: sandboxtest.Ref("dev")})
		wantProblem(w, advice.SnapshotGone)
		w.Pass(15 * time.Minute)
		wantProblem(w, advice.SnapshotRecovered)
	}, func(o *sandbox.Options) { o.Cloud.ListLag = 4 * time.Minute })
}
