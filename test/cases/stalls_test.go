package cases_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

// A call that a worker has recorded may arrive late, or never.

func TestASnapshotThatWasNeverSentDoesNotHoldUpKeep0(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow+" diskpark-keep=0", "data")
		late := stopAndStallAt(w, "dev", createSnapshot)
		w.Begin(w.Cloud.Start("dev"))
		late.die()
		w.Pass(10 * time.Minute)
		w.Park("dev")
		w.Start("dev")
		w.Pass(10 * time.Minute)
		wantSnapshots(w, 0)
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
		late := stopAndStallAt(w, "dev", detachDisk)
		w.Do(w.Cloud.Start("dev"))
		late.die()
		w.Pass(9 * time.Minute)
		wantSnapshots(w, 1)
		w.Pass(15 * time.Minute)
		wantSnapshots(w, 0)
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

// wantLateDetachHarmless lets the call land, and fails the test unless VM dev still runs with both its disks.
func wantLateDetachHarmless(w *world, late *stall) {
	w.T.Helper()
	late.land()
	w.Pass(20 * time.Second)
	if vm, _ := w.Cloud.VM("dev"); len(vm.Disks) != 2 || vm.Status != "RUNNING" {
		w.T.Errorf("after the late call, the VM is %s with %d disks, want it running with 2", vm.Status, len(vm.Disks))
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
		wantLateDetachHarmless(w, late)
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

func TestAStalledDetachIsFinishedBeforeAStartThoughTheDiskMayNoLongerBeDeleted(t *testing.T) {
	for name, meanwhile := range map[string]func(*world){
		"its snapshot is gone": func(w *world) { w.Do(w.Cloud.DeleteSnapshot(w.Cloud.Snapshots()[0].Name)) },
		"it has been resized":  func(w *world) { w.Do(w.Cloud.Resize("data", 4000)) },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.AddVM("dev", parkNow, "data")
				w.Put("dev", "data", "file-1")
				late := stopAndStallAt(w, "dev", detachDisk)
				meanwhile(w)
				w.Start("dev")
				wantLateDetachHarmless(w, late)
				wantSent(w, deleteDisk, 0)
			})
		})
	}
}

func TestAStartIsMadeAgainIfAStalledStopUndoesItAndSaysThatItFailed(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		late := stallAt(w, stopVM)
		w.Request(request.StopTopic, "dev")
		late.await()
		w.Request(request.StartTopic, "dev")
		w.Pass(3 * time.Minute)
		late.release(simulator.Fault{FailAfterEffect: true})
		w.Pass(20 * time.Minute)
		wantPower(w, "dev", "RUNNING")
	})
}

func TestADiskIsNotDeletedWhileAPausedWorkersAttachMayYetArrive(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		detach := stallAt(w, detachDisk)
		w.Do(w.Cloud.Stop("dev"))
		detach.await()
		w.Request(request.StartTopic, "dev")
		w.Pass(time.Second)
		attach := stallAt(w, attachDisk)
		detach.land()
		attach.await()
		w.Request(request.StopTopic, "dev")
		w.Until("another worker has taken over", func() bool { return w.Sent(attachDisk)+w.Sent(deleteDisk) > 0 })
		wantSent(w, deleteDisk, 0)
		attach.land()
		w.Settle("dev", plan.Parked)
	})
}

func TestAStalledDeleteIsNotFinishedForADiskThatHasJustGotATag(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		late := stopAndStallAt(w, "dev", deleteDisk)
		w.Must(w.Cloud.BindTag("data", "tagValues/1"))
		w.Pass(7 * time.Minute)
		late.land()
		w.Pass(20 * time.Minute)
		wantSent(w, attachDisk, 1)
		wantDisk(w, "data", true)
	})
}
