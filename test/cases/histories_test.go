package cases_test

import (
	"fmt"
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

// hearOf has a worker learn of a refused start of VM dev, as it would from the log.
func hearOf(w *world, refused record.RefusedStart) {
	runWorker(w, reconcile.Trigger{VM: sandboxtest.Ref("dev"), Refused: refused})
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
		late := stopAndStallAt(w, "dev", createSnapshot)
		w.Pass(time.Second)
		hearOf(w, record.RefusedStart{At: time.Now(), By: simulator.Owner})
		late.die()
		w.Pass(20 * time.Minute)
		wantSent(w, startVM, 0)
	})
}

func TestAStartThatASnapshotHeldUpIsCarriedOutThoughThatSnapshotIsGone(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", "diskpark=snapshot", "data")
		w.Do(w.Cloud.Stop("dev"))
		w.Until("the snapshot is sent", func() bool { return w.Sent(createSnapshot) > 0 })
		w.Pass(time.Second)
		refused := record.RefusedStart{At: time.Now(), By: simulator.Owner}
		w.Pass(5 * time.Minute)
		for _, snapshot := range w.Cloud.Snapshots() {
			w.Do(w.Cloud.DeleteSnapshot(snapshot.Name))
		}
		w.Pass(15 * time.Minute)
		hearOf(w, refused)
		w.Pass(5 * time.Minute)
		wantPower(w, "dev", "RUNNING")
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

func TestAParkedDiskThatIsToComeBackForGoodKeepsThreeSnapshots(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "diskpark-keep=2")
		w.Start("dev")
		w.Park("dev")
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data", SourceSnapshot: w.Record("dev").Disks[0].Latest.Snapshot}))
		w.Do(w.Cloud.LabelVM("dev", "diskpark", "snapshot"))
		w.Do(w.Cloud.LabelVM("dev", "diskpark-keep", ""))
		w.Pass(20 * time.Minute)
		wantSent(w, deleteSnapshot, 0)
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

func TestAStartThatWaitedForAHostErrorCallsOffTheRestart(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Begin(w.Cloud.HostError("dev"))
		w.Pass(time.Second)
		w.Do(w.Cloud.Start("dev"))
		w.Do(w.Cloud.Preempt("dev"))
		w.Settle("dev", plan.Parked)
	})
}

func TestAHostErrorDuringAStopDoesNotKeepTheDisks(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Begin(w.Cloud.Stop("dev"))
		w.Pass(time.Second)
		w.Begin(w.Cloud.HostError("dev"))
		w.Pass(20 * time.Minute)
		w.WantStatus("dev", plan.Parked)
	})
}

func TestAVMIsParkedIfTheRestartAfterAHostErrorNeverComes(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Begin(w.Cloud.Shutdown("dev"))
		w.Begin(w.Cloud.HostError("dev")) // Both operations get the same time, so their order cannot be told.
		w.Pass(40 * time.Minute)
		wantSent(w, createSnapshot, 0)
		w.Pass(20 * time.Minute)
		w.WantStatus("dev", plan.Parked)
	})
}

func TestAStartBetweenTwoReadsAfterTheLastAttachCausesNoRestart(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		attach := stallAt(w, attachDisk)
		w.Request(request.StartTopic, "dev")
		attach.await()
		read := stallAt(w, getVM)
		attach.land()
		read.await()
		w.Pass(time.Second) // The operations have been read by now.
		w.Begin(w.Cloud.Start("dev"))
		read.land()
		w.Pass(10 * time.Minute)
		wantSent(w, stopVM, 0)
		w.WantFiles("dev", "data", "file-1")
	})
}
