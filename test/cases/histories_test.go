package cases_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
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

// The fault simulation found these situations.

// Google's timestamps are in milliseconds. A tie goes to the request, since a script that stops a VM and asks for it back makes one.
func TestAStopVoidsARequestToStartFromTheNextMillisecond(t *testing.T) {
	for gap, want := range map[time.Duration]string{900 * time.Microsecond: "RUNNING", time.Millisecond: "TERMINATED"} {
		t.Run(gap.String(), func(t *testing.T) {
			run(t, func(w *world) {
				parkedVM(w, "")
				w.Pass(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
				w.Request(request.StartTopic, "dev")
				w.Pass(gap)
				w.Do(w.Cloud.Stop("dev"))
				w.Pass(20 * time.Minute)
				wantPower(w, "dev", want)
			})
		})
	}
}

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

// The label would hold up the next disk that the VM is given.
func TestAnUnreadableLabelIsReportedOnAVMWithNoDiskLeft(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Start("dev")
		w.Do(w.Cloud.Detach("dev", "data"))
		w.Do(w.Cloud.LabelVM("dev", "diskpark-after", "soon"))
		w.Pass(20 * time.Minute)
		wantProblem(w, advice.LabelUnreadable, "diskpark-after=soon")

		w.Do(w.Cloud.LabelVM("dev", "diskpark-after", "now"))
		w.Settle("dev", running)
	})
}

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

func TestASharedDiskIsKeptThoughItsUsersOmitStoppedVMs(t *testing.T) {
	run(t, func(w *world) {
		shared := []simulator.AttachedDisk{{Source: w.Cloud.AddDisk(simulator.Disk{Name: "models"}).SelfLink, Mode: "READ_ONLY"}}
		w.Cloud.AddVM(simulator.VMSpec{Name: "other", Stopped: true, Attach: shared})
		w.Cloud.AddVM(simulator.VMSpec{Name: "dev", Labels: map[string]string{"diskpark": "park", "diskpark-after": "now"}, Attach: shared})
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(time.Hour)
		wantSent(w, detachDisk, 0)
		w.WantStatus("dev", stopped, "also attached to VM other")
	}, func(o *sandbox.Options) { o.Cloud.Quirks.UsersOmitStoppedVMs = true })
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

func TestARecoveryIsReportedThoughItsOperationSaysThatItFailed(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Inject("compute.recoverableSnapshots.recover", 1, simulator.Fault{FailAfterEffect: true})
		w.Do(w.Cloud.DeleteSnapshot(w.Cloud.Snapshots()[0].Name))
		w.Pass(20 * time.Minute)
		wantProblem(w, advice.SnapshotRecovered)
	})
}

func TestABootDiskThatADataDiskWaitsForIsNotRestoredAndDeletedOverAndOver(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", "diskpark=park-all diskpark-after=now", "data")
		w.Put("dev", "data", "file-1")
		data, _ := w.Cloud.Disk("data")
		w.Do(w.Cloud.Stop("dev"))
		w.Cloud.Configure(func(o *simulator.Options) {
			o.Fault = func(call simulator.Call) (fault simulator.Fault) {
				if call.Method == attachDisk || call.Method == deleteDisk && (call.Name == data.Name || call.Name == fmt.Sprint(data.ID)) {
					fault.Refuse = simulator.ErrForbidden
				}
				return fault
			}
		})
		w.Pass(30 * time.Minute)
		wantSent(w, createDisk, 1)
		w.Heal()
		w.Pass(4 * time.Hour)
		w.WantStatus("dev", plan.Parked)
		w.Start("dev")
		w.WantFiles("dev", "data", "file-1")
	})
}

func TestADetachedDiskIsNotGivenUpBecauseAnotherWasAttachedMeanwhile(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.AddVM("other", "")
		w.Cloud.AddDisk(simulator.Disk{Name: "extra"})
		w.Inject(detachDisk, 1, simulator.Fault{Takes: time.Minute})
		w.Do(w.Cloud.Stop("dev"))
		w.Until("the detach is under way", func() bool { return w.Sent(detachDisk) == 1 })
		w.Inject(getVM, -1, simulator.Fault{Refuse: simulator.ErrUnavailable})
		w.Pass(2 * time.Minute)
		w.Do(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "extra", DeviceName: "extra"}))
		w.Do(w.Cloud.Attach("other", simulator.AttachedDisk{Source: "data"}))
		w.Heal()
		w.Pass(30 * time.Minute)
		wantProblem(w, advice.DiskInUse, "VM other")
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
		late := stallAt(w, deleteDisk)
		w.Do(w.Cloud.Stop("dev"))
		late.await()
		writeElsewhere(w, "file-2", func() { late.die(); w.Pass(time.Minute) })
		w.Pass(time.Hour)
		w.WantStatus("dev", plan.Parked)
		w.Start("dev")
		w.WantFiles("dev", "data", "file-2")
	})
}

func TestASnapshotThatWasNeverSentDoesNotHoldUpKeep0(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow+" diskpark-keep=0", "data")
		late := stallAt(w, createSnapshot)
		w.Do(w.Cloud.Stop("dev"))
		late.await()
		w.Begin(w.Cloud.Start("dev"))
		late.die()
		w.Pass(10 * time.Minute)
		w.Park("dev")
		w.Start("dev")
		w.Pass(10 * time.Minute)
		wantSnapshots(w, 0)
	})
}

// hearOf has a worker learn of a refused start of VM dev, as it would from the log.
func hearOf(w *world, refused record.RefusedStart) {
	runWorker(w, reconcile.Trigger{VM: sandboxtest.Ref("dev"), Refused: refused})
}

func runWorker(w *world, trigger reconcile.Trigger) {
	worker := reconcile.Reconciler{Cloud: w.App.Cloud, Ledger: w.App.Ledger, Options: w.App.Options(), Log: w.App.Log, Now: w.App.Now}
	_, err := worker.Reconcile(w.T.Context(), trigger)
	w.Must(err)
}

func TestARefusedStartIsCarriedOutThoughTheDiskThatCausedItHasBeenDetachedSince(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Inject(createSnapshot, 1, simulator.Fault{Takes: 2 * time.Minute})
		w.Do(w.Cloud.Stop("dev"))
		w.Until("the snapshot is under way", func() bool { return w.Sent(createSnapshot) == 1 })
		w.Pass(10 * time.Second)
		refused := record.RefusedStart{At: time.Now(), By: simulator.Owner}
		w.Do(w.Cloud.Detach("dev", "data"))
		w.Pass(4 * time.Minute)
		hearOf(w, refused)
		wantPower(w, "dev", "RUNNING")
	})
}

func TestDisksComeBackInOrderWhenAStartOvertakesADeadWorkersDetach(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data", "logs")
		var detaches atomic.Int32
		w.Cloud.Configure(func(o *simulator.Options) {
			o.Fault = func(call simulator.Call) (fault simulator.Fault) {
				if call.Method == detachDisk && detaches.Add(1) == 2 {
					w.Request(request.StartTopic, "dev")
					time.Sleep(time.Minute)
					fault.Refuse = simulator.ErrUnavailable
				}
				return fault
			}
		})
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(20 * time.Minute)
		wantPower(w, "dev", "RUNNING")
		if vm, _ := w.Cloud.VM("dev"); len(vm.Disks) != 3 || vm.Disks[1].DeviceName != "data" {
			t.Errorf("the VM has the disks %+v, want data before logs", vm.Disks)
		}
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

func TestADeleteThatWillNeverBeFinishedKeepsNoDiskOffARunningVM(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "logs", "data")
		w.Inject(deleteDisk, -1, simulator.Fault{Refuse: simulator.ErrTooManyRequests})
		w.Do(w.Cloud.Stop("dev"))
		w.Until("both deletes have been tried", func() bool { return w.Sent(deleteDisk) >= 2 })
		writeElsewhere(w, "file-2", func() {
			w.Heal()
			w.Do(w.Cloud.Start("dev"))
			w.Pass(20 * time.Minute)
		})
		w.Pass(20 * time.Minute)
		w.WantFiles("dev", "data", "file-2")
	})
}

func TestADetachThatWasNeverSentHoldsUpKeep0OnlyWhileItCouldArrive(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow+" diskpark-keep=0", "data")
		late := stallAt(w, detachDisk)
		w.Do(w.Cloud.Stop("dev"))
		late.await()
		w.Do(w.Cloud.Start("dev"))
		late.die()
		w.Pass(9 * time.Minute)
		wantSnapshots(w, 1)
		w.Pass(15 * time.Minute)
		wantSnapshots(w, 0)
	})
}

func TestADiskThatIsSharedDuringItsSnapshotIsKeptThoughNoListShowsThatYet(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Cloud.AddVM(simulator.VMSpec{Name: "other", Stopped: true})
		w.Pass(10 * time.Minute)
		w.Inject(createSnapshot, -1, simulator.Fault{Takes: 40 * time.Second})
		w.Do(w.Cloud.Stop("dev"))
		w.Until("the snapshot is under way", func() bool { return w.Sent(createSnapshot) == 1 })
		w.Do(w.Cloud.Detach("dev", "data"))
		for _, vm := range []string{"dev", "other"} {
			w.Do(w.Cloud.Attach(vm, simulator.AttachedDisk{Source: "data", DeviceName: "data", Mode: "READ_ONLY"}))
		}
		w.Pass(time.Hour)
		wantSent(w, detachDisk, 0)
		w.WantStatus("dev", stopped, "also attached to VM other")
	}, func(o *sandbox.Options) { o.Cloud.Quirks.UsersOmitStoppedVMs, o.Cloud.ListLag = true, 4*time.Minute })
}

func TestAStopWhileADiskLiesDetachedCastsNoDoubtOnItOnceItIsDeleted(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Put("dev", "data", "file-1")
		w.Inject(deleteDisk, -1, simulator.Fault{Refuse: simulator.ErrTooManyRequests})
		w.Do(w.Cloud.Stop("dev"))
		w.Until("the delete has been tried", func() bool { return w.Sent(deleteDisk) > 0 })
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

func TestADeleteByNameIsNotSentIfItsLastReadShowsAChange(t *testing.T) {
	run(t, func(w *world) {
		w.Cloud.AddDisk(simulator.Disk{Name: "data"})
		seen, err := w.App.Cloud.Disk(w.T.Context(), resource.DiskRef{Project: sandbox.Project, Zone: sandbox.Zone, Name: "data"})
		w.Must(err)
		w.Do(w.Cloud.LabelDisk("data", "diskpark", "skip"))
		call := resource.Call{Verb: resource.Delete, Disk: seen.Ref, DiskID: seen.ID, Seen: seen, ByName: true, RequestID: resource.RequestID(1)}
		if _, refusal := w.App.Cloud.Send(w.T.Context(), call); refusal == nil {
			t.Error("the delete was not refused")
		}
		wantSent(w, deleteDisk, 0)
	})
}

func TestAStartThatWasRefusedBeforeTheSnapshotWasSentIsNotCarriedOut(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		late := stallAt(w, createSnapshot)
		w.Do(w.Cloud.Stop("dev"))
		late.await()
		w.Pass(time.Second)
		hearOf(w, record.RefusedStart{At: time.Now(), By: simulator.Owner})
		late.die()
		w.Pass(20 * time.Minute)
		wantSent(w, startVM, 0)
	})
}

func TestADiskThatLeftAnotherVMDuringADetachHereIsNotTakenBack(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", "diskpark=park diskpark-after=30m", "data", "logs")
		w.AddVM("other", "")
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(10 * time.Minute)
		backup := w.Record("dev")
		w.Do(w.Cloud.Detach("dev", "logs"))
		w.Do(w.Cloud.Attach("other", simulator.AttachedDisk{Source: "logs", DeviceName: "logs"}))
		w.Inject(detachDisk, 1, simulator.Fault{Takes: 2 * time.Minute})
		w.Until("the detach is under way", func() bool { return w.Sent(detachDisk) == 1 })
		w.Pass(10 * time.Second)
		w.Do(w.Cloud.Detach("other", "logs"))
		w.Settle("dev", plan.Parked)

		overwrite(w, backup)
		w.Request(request.StartTopic, "dev")
		w.Pass(20 * time.Minute)
		if logs, _ := w.Cloud.Disk("logs"); len(logs.Users) > 0 || w.Sent(attachDisk) != 1 {
			t.Errorf("disk logs has the users %v after %d attaches, want only data attached", logs.Users, w.Sent(attachDisk))
		}
	})
}

func TestADetachedDiskThatAnUnlistedVMHasTakenIsWaitedForWithoutFurtherTries(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Cloud.AddVM(simulator.VMSpec{Name: "other", Stopped: true})
		late := stallAt(w, deleteDisk)
		w.Do(w.Cloud.Stop("dev"))
		late.await()
		w.Do(w.Cloud.Attach("other", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
		late.die()
		w.Pass(time.Hour)
		wantProblem(w, advice.DiskInUse, "other")
		tries := w.Sent(attachDisk)
		w.Pass(5 * time.Hour)
		wantSent(w, attachDisk, tries)

		w.Do(w.Cloud.Detach("other", "data"))
		w.Pass(2 * time.Hour)
		w.WantStatus("dev", plan.Parked)
	}, func(o *sandbox.Options) { o.Cloud.Quirks.UsersOmitStoppedVMs = true })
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

func TestAnOrderToParkEndsWithARunThatLeavesNoTimestamp(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", "diskpark=park diskpark-after=30m", "data")
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(10 * time.Minute)
		view := w.Preview("dev")
		ordered, err := orders.Park(view.Input, sandbox.Operator)
		w.Must(err)
		w.Inject(getVM, -1, simulator.Fault{Refuse: simulator.ErrUnavailable})
		_, err = w.App.Ledger.Put(w.T.Context(), view.Entry, ordered)
		w.Must(err)
		w.Pass(time.Second)
		w.Do(w.Cloud.Start("dev"))
		w.Do(w.Cloud.Preempt("dev"))
		w.Heal()
		w.Pass(20 * time.Minute)
		wantSent(w, createSnapshot, 2)
		wantSent(w, detachDisk, 0)
	}, func(o *sandbox.Options) {
		o.Cloud.Quirks.LateStartTime, o.Cloud.Quirks.ShortRunLeavesStartTime = true, true
	})
}

func TestASweepFindsTheStopThatFollowedAHostError(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Start("dev")
		w.Do(w.Cloud.HostError("dev"))
		w.Until("the crash is recorded", func() bool { return !w.Record("dev").Crash.At.IsZero() })
		w.Pass(10 * time.Second)
		w.LoseEvents(true)
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(30 * time.Minute)
		w.WantStatus("dev", plan.Parked)
	})
}

func TestADetachedDiskIsNotTakenBackWhileItIsBeingParkedOnAnotherVM(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.AddVM("web", parkNow)
		late := stallAt(w, deleteDisk)
		w.Do(w.Cloud.Stop("dev"))
		late.await()
		w.Do(w.Cloud.Attach("web", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
		w.Put("web", "data", "file-2")
		late.die()
		w.Pass(10 * time.Minute)

		late = stallAt(w, deleteDisk)
		w.Do(w.Cloud.Stop("web"))
		late.await()
		w.Request(request.StartTopic, "dev")
		w.Pass(20 * time.Second)
		late.land()
		w.Pass(10 * time.Minute)
		wantSent(w, attachDisk, 0)
		w.Start("web")
		w.WantFiles("web", "data", "file-2")
	})
}

func TestACopyInAParkedDisksPlaceWaitsForAPausedWorkersRestore(t *testing.T) {
	for name, lands := range map[string]bool{"that lands": true, "that never does": false} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				parkedVM(w, "")
				late := stallAt(w, createDisk)
				defer late.die()
				w.Request(request.StartTopic, "dev")
				late.await()
				w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "copy", SourceSnapshot: w.Cloud.Snapshots()[0].Name}))
				w.Do(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "copy", DeviceName: "data"}))
				if w.Pass(7 * time.Minute); lands {
					late.land()
				}
				if w.Pass(20 * time.Minute); lands {
					wantProblem(w, advice.DeviceTaken, "copy")
				} else {
					w.WantFiles("dev", "data", "file-1")
				}
			})
		})
	}
}

func TestAPausedWorkersDetachIsFinishedBeforeAStartThoughAnEarlierDeleteFailed(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Inject(deleteDisk, 1, simulator.Fault{Fail: simulator.ErrQuota})
		w.Do(w.Cloud.Stop("dev"))
		w.Until("the disk is put back", func() bool { return w.Sent(attachDisk) == 1 })
		late := stallAt(w, detachDisk)
		late.await()
		w.Start("dev")
		late.land()
		w.Pass(20 * time.Second)
		if vm, _ := w.Cloud.VM("dev"); len(vm.Disks) != 2 || vm.Status != "RUNNING" {
			t.Errorf("after the late call, the VM is %s with %d disks, want it running with 2", vm.Status, len(vm.Disks))
		}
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

func TestAParkedDiskThatIsToComeBackForGoodKeepsThreeSnapshots(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "diskpark-keep=2")
		w.Start("dev")
		w.Park("dev")
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data", SourceSnapshot: w.Record("dev").Disks[0].Latest.Snapshot}))
		w.Do(w.Cloud.LabelVM("dev", "diskpark", "snapshot"))
		w.Do(w.Cloud.LabelVM("dev", "diskpark-keep", ""))
		w.Pass(20 * time.Minute)
		wantSent(w, "compute.snapshots.delete", 0)
	})
}

func TestADiskStaysAttachedWhileAnOvertakenSnapshotOfItIsStillBeingTaken(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data", "logs")
		w.Inject(createSnapshot, 1, simulator.Fault{Takes: 30 * time.Minute})
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(time.Minute)
		w.Do(w.Cloud.Start("dev"))
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(20 * time.Minute)
		wantSent(w, createSnapshot, 4)
		wantSent(w, detachDisk, 0)
		w.Pass(20 * time.Minute)
		w.WantStatus("dev", plan.Parked)
	})
}

func TestAPreemptionDuringAHostErrorDoesNotCallOffTheRestart(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Begin(w.Cloud.HostError("dev"))
		w.Begin(w.Cloud.Preempt("dev"))
		w.Pass(20 * time.Minute)
		wantSent(w, createSnapshot, 0)
		wantPower(w, "dev", "RUNNING")
	})
}

func TestStatusCountsEverySnapshotOfARenamedVMWhoseNameAnotherHasTaken(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "diskpark-keep=2")
		w.Start("dev")
		w.Park("dev")
		w.Do(w.Cloud.Rename("dev", "prod"))
		w.Pass(10 * time.Minute)
		w.Do(w.Cloud.DeleteVM("prod"))
		w.AddVM("prod", parkNow, "other")
		w.Pass(10 * time.Minute)
		w.WantStatus("prod", plan.Attention, "left behind (2)")
	})
}

func TestADiskThatIsGivenUpDuringARestoreThatFailsIsNotLeftBehind(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Inject(createDisk, 1, simulator.Fault{LeaveFailed: true})
		w.Request(request.StartTopic, "dev")
		w.Until("the restore is sent", func() bool { return w.Sent(createDisk) == 1 })
		w.Pass(5 * time.Second)
		view := w.Preview("dev")
		view.Now = view.Now.Add(time.Minute) // By the operator's fast clock, no worker is restoring the disk.
		ordered, err := orders.DeleteSnapshots(view.Input, []string{view.Record.Disks[0].Latest.Snapshot}, sandbox.Operator)
		w.Must(err)
		_, err = w.App.Ledger.Put(w.T.Context(), view.Entry, ordered)
		w.Must(err)
		w.Pass(20 * time.Minute)
		wantSnapshots(w, 0)
		wantDisk(w, "data", false)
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

func TestADiskThatAnOldInspectionKeptStillLeavesWithItsSet(t *testing.T) {
	run(t, func(w *world) {
		account := simulator.DefaultServiceAccount(sandbox.Project)
		w.AddVM("dev", parkNow, "data", "index")
		w.Cloud.Revoke(sandbox.Worker, account, simulator.ActAs)
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(10 * time.Minute)
		w.Do(w.Cloud.Start("dev"))
		w.Cloud.Grant(sandbox.Worker, account, simulator.ActAs)
		w.Pass(time.Minute)

		w.Inject(createSnapshot, 1, simulator.Fault{Takes: 20 * time.Minute})
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(10 * time.Minute)
		wantSent(w, detachDisk, 0)
		w.Pass(20 * time.Minute)
		wantDisk(w, "data", false)
		wantDisk(w, "index", false)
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

func TestAReplacementThatCannotGoOnIsReportedWhileItsDiskIsSnapshotted(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data"}))
		w.Do(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "data", DeviceName: "data", Mode: "READ_ONLY"}))
		ordered, err := orders.Restore(w.Preview("dev").Input, orders.RestoreOrder{Replace: true})
		w.Must(err)
		w.AddVM("web", "")
		w.Do(w.Cloud.Attach("web", simulator.AttachedDisk{Source: "data", DeviceName: "data", Mode: "READ_ONLY"}))
		overwrite(w, ordered)
		wantProblem(w, advice.CannotReplace, "also attached to VM web")
	})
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
		w.Must(w.App.Ledger.Delete(t.Context(), w.Preview("prod").Entry))
		overwrite(w, backup)
		runWorker(w, reconcile.Trigger{VM: sandboxtest.Ref("dev"), Hints: []evidence.Fact{{Kind: evidence.SnapshotListFact}}})
		w.Pass(time.Hour)
		w.WantStatus("prod", plan.Attention, "is not in the ledger")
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

func TestAReadOnlyDiskThatAnotherVMWritesToIsNotTriedForEver(t *testing.T) {
	run(t, func(w *world) {
		w.Cloud.AddDisk(simulator.Disk{Name: "data"})
		w.Cloud.AddVM(simulator.VMSpec{Name: "dev", Labels: sandboxtest.Labels(parkNow), Attach: []simulator.AttachedDisk{{Source: "data", Mode: "READ_ONLY"}}})
		w.AddVM("rescue", "")
		w.Park("dev")
		late := stallAt(w, attachDisk)
		w.Request(request.StartTopic, "dev")
		late.await()
		w.Do(w.Cloud.Attach("rescue", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
		late.land()
		w.Pass(30 * time.Minute)
		wantProblem(w, advice.DiskInUse, "VM rescue")
		wantSent(w, attachDisk, 1)

		w.Do(w.Cloud.Detach("rescue", "data"))
		w.Settle("dev", running)
	})
}

func TestALostWriteToADetachedDiskIsReportedThoughItsVMIsDeleted(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Inject(deleteDisk, -1, simulator.Fault{Refuse: simulator.ErrTooManyRequests})
		w.Do(w.Cloud.Stop("dev"))
		w.Until("the delete has been tried", func() bool { return w.Sent(deleteDisk) > 0 })
		writeElsewhere(w, "file-2", func() { w.Pass(10 * time.Minute); w.LoseEvents(true) })
		w.Do(w.Cloud.DeleteDisk("data"))
		w.Do(w.Cloud.DeleteVM("dev"))
		runWorker(w, reconcile.Trigger{VM: sandboxtest.Ref("dev")})
		wantAlert(w, "may have been changed after its latest snapshot")
	}, func(o *sandbox.Options) { o.SweepEvery = 0 })
}

func TestAStatusDoesNotTakeABootWithoutDisksThatHasBeenHandledForANewOne(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "diskpark-restart=never")
		w.Inject(createDisk, -1, simulator.Fault{Refuse: simulator.ErrInvalidUsage})
		w.Do(w.Cloud.Start("dev"))
		w.Pass(20 * time.Minute)
		wantProblem(w, advice.RestoreFailed)
	})
}

func TestARestoreThatFailsAfterItsVMIsDeletedLeavesNoDisk(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Inject(createDisk, 1, simulator.Fault{LeaveFailed: true, Takes: 3 * time.Minute})
		w.Request(request.StartTopic, "dev")
		w.Until("the restore is sent", func() bool { return w.Sent(createDisk) == 1 })
		w.Do(w.Cloud.DeleteVM("dev"))
		w.Pass(20 * time.Minute)
		wantDisk(w, "data", false)
		wantSnapshots(w, 1)
	})
}

func TestAStalledDeleteIsFinishedThoughAnEarlierOneFailed(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Put("dev", "data", "file-1")
		w.Inject(deleteDisk, 1, simulator.Fault{Refuse: simulator.ErrQuota})
		w.Do(w.Cloud.Stop("dev"))
		w.Until("the disk has been put back", func() bool { return w.Sent(attachDisk) == 1 })
		late := stallAt(w, deleteDisk)
		late.await()
		w.Start("dev")
		wantSent(w, createDisk, 1)
		late.land()
		w.WantFiles("dev", "data", "file-1")
	})
}

func TestALostWriteIsReportedThoughACopyHasTakenTheDisksPlace(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Inject(deleteDisk, -1, simulator.Fault{Refuse: simulator.ErrTooManyRequests})
		w.Do(w.Cloud.Stop("dev"))
		w.Until("the delete has been tried", func() bool { return w.Sent(deleteDisk) > 0 })
		writeElsewhere(w, "file-2", func() { w.Pass(10 * time.Minute); w.LoseEvents(true) })
		w.Do(w.Cloud.DeleteDisk("data"))
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "copy", SourceSnapshot: w.Cloud.Snapshots()[0].Name}))
		w.Do(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "copy", DeviceName: "data"}))
		runWorker(w, reconcile.Trigger{VM: sandboxtest.Ref("dev")})
		wantAlert(w, "may have been changed after its latest snapshot")
	}, func(o *sandbox.Options) { o.SweepEvery = 0 })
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
		w.Must(w.App.Ledger.Delete(t.Context(), w.Preview("dev").Entry))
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

func TestAStalledDetachIsFinishedBeforeAStartThoughTheSnapshotIsGone(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Put("dev", "data", "file-1")
		late := stallAt(w, detachDisk)
		w.Do(w.Cloud.Stop("dev"))
		late.await()
		w.Do(w.Cloud.DeleteSnapshot(w.Cloud.Snapshots()[0].Name))
		w.Start("dev")
		late.land()
		w.Pass(20 * time.Second)
		if vm, _ := w.Cloud.VM("dev"); len(vm.Disks) != 2 || vm.Status != "RUNNING" {
			t.Errorf("after the late call, the VM is %s with %d disks, want it running with 2", vm.Status, len(vm.Disks))
		}
		wantSent(w, deleteDisk, 0)
	})
}

func TestALossIsReportedThoughAnOperatorChoosesAnOlderSnapshotFirst(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "diskpark-keep=2")
		older := w.Cloud.Snapshots()[0].Name
		w.Start("dev")
		w.Put("dev", "data", "file-2")
		w.Park("dev")
		w.LoseEvents(true)
		w.Do(w.Cloud.DeleteSnapshot(w.Record("dev").Disks[0].Latest.Snapshot))
		ordered, err := orders.Restore(w.Preview("dev").Input, orders.RestoreOrder{From: []string{older}})
		w.Must(err)
		overwrite(w, ordered)
		runWorker(w, reconcile.Trigger{VM: ordered.VM})
		wantAlert(w, "which had the newest data of disk data")
	}, func(o *sandbox.Options) { o.SweepEvery = 0 })
}

func TestADiskThatItsOwnerHandsBackAndTakesOffAgainStaysOff(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Inject(deleteDisk, -1, simulator.Fault{Refuse: simulator.ErrTooManyRequests})
		w.Do(w.Cloud.Stop("dev"))
		w.Until("the delete has been tried", func() bool { return w.Sent(deleteDisk) > 0 })
		w.Pass(2 * time.Second)
		w.Do(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
		w.Do(w.Cloud.Detach("dev", "data"))
		w.Heal()
		w.Pass(time.Hour)
		wantSent(w, attachDisk, 0)
		wantDisk(w, "data", true)
	})
}

func TestADiskThatAnotherVMGotFirstIsLeftToThatVMsPark(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.AddVM("web", parkNow)
		w.Cloud.Configure(func(o *simulator.Options) { o.Times.Attach = 20 * time.Second })
		late := stallAt(w, attachDisk)
		w.Request(request.StartTopic, "dev")
		late.await()
		w.Begin(w.Cloud.Attach("web", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
		w.Pass(time.Second)
		late.land()
		w.Pass(time.Minute)
		late = stallAt(w, deleteDisk)
		w.Do(w.Cloud.Stop("web"))
		late.await()
		runWorker(w, reconcile.Trigger{VM: sandboxtest.Ref("dev")})
		late.land()
		wantSent(w, attachDisk, 1)
	})
}

func TestNobodyIsAdvisedToReplaceADiskThatIsOnItsWayBackToAnotherVM(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.AddVM("web", parkNow, "data")
		w.Park("web")
		w.Inject(attachDisk, -1, simulator.Fault{Refuse: simulator.ErrUnavailable})
		w.Request(request.StartTopic, "web")
		w.Pass(20 * time.Minute)
		if step := wantProblem(w, advice.NameTaken, "another VM's disk"); step.Action != advice.RestoreAsName {
			t.Errorf("the advice is %q, want to restore under another name", step.Action)
		}
	})
}

func TestAnOrphansSnapshotThatWasMissedBeforeItsDiskWentIsRecovered(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		late := stallAt(w, deleteDisk)
		w.Do(w.Cloud.Stop("dev"))
		late.await()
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
