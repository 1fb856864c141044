package cases_test

import (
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

// People and other VMs take, share and hand back the disks that diskpark is working on.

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

func TestAStoppedVMsDiskIsNotReplacedThoughItsUsersOmitThatVM(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.AddVM("other", "", "data")
		w.Do(w.Cloud.Stop("other"))
		w.Pass(10 * time.Minute)
		if err := order(w, orders.RestoreOrder{Replace: true}); err == nil || !strings.Contains(err.Error(), "attached to another VM") {
			t.Errorf("the order returned %v, want a refusal because another VM has the disk", err)
		}
	}, func(o *sandbox.Options) { o.Cloud.Quirks.UsersOmitStoppedVMs = true })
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
		late := stopAndStallAt(w, "dev", deleteDisk)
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

func TestADetachedDiskIsNotTakenBackWhileItIsBeingParkedOnAnotherVM(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.AddVM("web", parkNow)
		late := stopAndStallAt(w, "dev", deleteDisk)
		w.Do(w.Cloud.Attach("web", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
		w.Put("web", "data", "file-2")
		late.die()
		w.Pass(10 * time.Minute)

		late = stopAndStallAt(w, "web", deleteDisk)
		w.Request(request.StartTopic, "dev")
		w.Pass(20 * time.Second)
		late.land()
		w.Pass(10 * time.Minute)
		wantSent(w, attachDisk, 0)
		w.Start("web")
		w.WantFiles("web", "data", "file-2")
	})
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

func TestADiskThatItsOwnerHandsBackAndTakesOffAgainStaysOff(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		stopAndRefuseDeletes(w)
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
		late = stopAndStallAt(w, "web", deleteDisk)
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

func TestACancelledReplacementDoesNotAttachADiskThatItsOwnerHadDetached(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data"}))
		w.Do(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
		w.Must(order(w, orders.RestoreOrder{Replace: true}))
		w.Until("the other disk's snapshot has begun", func() bool { return w.Sent(createSnapshot) == 2 })
		w.Do(w.Cloud.Detach("dev", "data"))
		w.Pass(10 * time.Minute)
		w.Must(w.Cloud.BindTag("data", "tagValues/1"))
		w.Must(order(w, orders.RestoreOrder{Replace: true}))
		w.Pass(10 * time.Minute)
		wantSent(w, attachDisk, 0)
		wantProblem(w, advice.NameTaken)
	})
}

func TestADiskIsNotReplacedOnceNoParkedDiskNeedsItsName(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data"}))
		ordered, err := orders.Restore(w.Preview("dev").Input, orders.RestoreOrder{Replace: true})
		w.Must(err)
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "copy", SourceSnapshot: w.Cloud.Snapshots()[0].Name}))
		w.Do(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "copy", DeviceName: "data"}))
		overwrite(w, ordered)
		runWorker(w, reconcile.Trigger{VM: ordered.VM})
		w.Pass(20 * time.Minute)
		wantDisk(w, "data", true)
	}, func(o *sandbox.Options) { o.SweepEvery = 0 })
}

func TestADiskThatIsSharedJustBeforeItsDetachIsAttachedAgain(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow)
		w.AddVM("web", "")
		w.Cloud.AddDisk(simulator.Disk{Name: "index"})
		readOnly := simulator.AttachedDisk{Source: "index", DeviceName: "index", Mode: "READ_ONLY"}
		w.Do(w.Cloud.Attach("dev", readOnly))
		late := stopAndStallAt(w, "dev", detachDisk)
		w.Do(w.Cloud.Attach("web", readOnly))
		late.land()
		w.Pass(20 * time.Minute)
		wantSent(w, deleteDisk, 0)
		if disk, _ := w.Cloud.Disk("index"); len(disk.Users) != 2 {
			t.Errorf("the disk is attached to %v, want both VMs", disk.Users)
		}
	})
}

func TestAnAttachIsNotTriedAgainWhileTheDiskMayBeLeavingAnotherVM(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.AddVM("web", parkNow)
		stopAndRefuseDeletes(w)
		w.Do(w.Cloud.Attach("web", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
		w.Pass(2 * time.Minute)
		w.Heal()
		w.Inject(detachDisk, 1, simulator.Fault{Takes: 4 * time.Minute})
		w.Do(w.Cloud.Stop("web"))
		w.Until("the other VM's detach has begun", func() bool { return w.Sent(detachDisk) == 2 })
		tries := w.Sent(attachDisk)
		w.Request(request.StartTopic, "dev")
		w.Pass(3 * time.Minute)
		if more := w.Sent(attachDisk) - tries; more > 1 {
			t.Errorf("diskpark tried the attach %d times, want no more after the first refusal", more)
		}
	}, func(o *sandbox.Options) {
		o.Cloud.Quirks.UsersOmitStoppedVMs, o.Cloud.Quirks.PowerMovesAttachTimes = true, true
	})
}

func TestADiskThatItsOwnerHandsBackAndThenMovesIsNotTakenBack(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		late := stopAndStallAt(w, "dev", deleteDisk)
		w.LoseEvents(true)
		w.Do(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
		w.Do(w.Cloud.Detach("dev", "data"))
		writeElsewhere(w, "file-2", func() {
			late.die()
			w.Pass(20 * time.Minute)
		})
		w.Pass(time.Hour)
		wantSent(w, attachDisk, 0)
	})
}
