package cases_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/orders"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

// stall is a worker's call, held up just before it reaches Compute Engine. The worker is held with it.
type stall struct {
	w       *world
	reached atomic.Bool
	release func(simulator.Fault)
}

// stallAt holds up the next call of a method. The test must end it, with land or die.
func stallAt(w *world, method string) *stall {
	fate := make(chan simulator.Fault, 1)
	var once sync.Once
	s := &stall{w: w, release: func(f simulator.Fault) { once.Do(func() { fate <- f }) }}
	w.Cloud.Configure(func(o *simulator.Options) {
		o.Fault = func(call simulator.Call) simulator.Fault {
			if call.Principal == sandbox.Worker && call.Method == method && !s.reached.Swap(true) {
				return <-fate
			}
			return simulator.Fault{}
		}
	})
	return s
}

func (s *stall) await() {
	s.w.T.Helper()
	s.w.Until("the worker reaches the call", s.reached.Load)
}

func (s *stall) land() { s.release(simulator.Fault{}) }

// die makes sure that the call never arrives.
func (s *stall) die() { s.release(simulator.Fault{Refuse: simulator.ErrUnavailable}) }

// writeElsewhere has a rescue VM write a file to a detached disk.
func writeElsewhere(w *world, file string, before func()) {
	w.T.Helper()
	w.AddVM("rescue", "")
	w.Do(w.Cloud.Attach("rescue", simulator.AttachedDisk{Source: "data"}))
	before()
	w.Put("rescue", "data", file)
	w.Do(w.Cloud.Detach("rescue", "data"))
}

func TestC1TheSnapshotRequestedLastIsRestoredThoughItFinishedFirst(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Inject(createSnapshot, 1, simulator.Fault{Takes: 25 * time.Minute})
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(6 * time.Minute)
		w.Do(w.Cloud.Start("dev"))
		w.Put("dev", "data", "file-2")
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(5 * time.Minute)
		wantDisk(w, "data", true) // Google may refuse to delete a disk while a snapshot of it is being taken.
		wantSnapshots(w, 2)
		w.Pass(20 * time.Minute)
		wantDisk(w, "data", false)
		wantSnapshots(w, 1)
		w.Start("dev")
		w.WantFiles("dev", "data", "file-2")
	})
}

func TestC2ASnapshotTakenBeforeARescueVMWroteDoesNotJustifyADelete(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", "diskpark=park diskpark-after=30m", "data")
		// The snapshot's point in time is fixed only once the disk is on the other VM.
		snapshot := stallAt(w, createSnapshot)
		defer snapshot.die()
		w.Do(w.Cloud.Stop("dev"))
		snapshot.await()
		w.Do(w.Cloud.Detach("dev", "data"))
		writeElsewhere(w, "rescued", func() {
			snapshot.land()
			w.Pass(5 * time.Minute)
		})
		w.Do(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "data"}))
		w.Pass(time.Hour)
		wantDisk(w, "data", false)
		w.Start("dev")
		w.WantFiles("dev", "data", "rescued")
	})
}

func TestC3ACallThatLandsLateLosesNoWrite(t *testing.T) {
	for _, method := range []string{detachDisk, deleteDisk, createDisk} {
		for name, memory := range map[string]time.Duration{"request IDs remembered": 0, "request IDs forgotten": time.Second} {
			t.Run(method+", "+name, func(t *testing.T) {
				run(t, func(w *world) {
					w.AddVM("dev", parkNow, "data")
					w.Put("dev", "data", "file-1")
					late := stallAt(w, method)
					defer late.die()
					w.Do(w.Cloud.Stop("dev"))
					if method == createDisk {
						w.Settle("dev", plan.Parked)
						w.Request(request.StartTopic, "dev")
					}
					late.await()
					w.Start("dev")
					w.Put("dev", "data", "file-2")
					if ops := operations(w, method); len(ops) != 1 {
						t.Errorf("the successor made %d operations of the paused call, want it finished once", len(ops))
					}
					w.Pass(time.Minute)
					late.land()
					w.Pass(20 * time.Minute)
					w.WantFiles("dev", "data", "file-1", "file-2")
				}, func(o *sandbox.Options) { o.Cloud.Quirks.RequestIDMemory = memory })
			})
		}
	}
}

func TestC3ADroppedDetachThatLandsOnARunningVMIsUndone(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		late := stallAt(w, detachDisk)
		defer late.die()
		w.Do(w.Cloud.Stop("dev"))
		late.await()
		w.Do(w.Cloud.Start("dev"))
		w.Put("dev", "data", "file-2")
		w.Pass(30 * time.Minute)
		late.land()
		w.Pass(10 * time.Minute)
		wantSent(w, attachDisk, 1)
		wantSent(w, deleteDisk, 0)
		w.WantFiles("dev", "data", "file-2")
	})
}

func TestC4ARecordedDeleteIsNotRepeatedOnceTheDiskIsWritten(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		dead := stallAt(w, deleteDisk)
		defer dead.die()
		w.Do(w.Cloud.Stop("dev"))
		dead.await()
		writeElsewhere(w, "rescued", func() {})
		w.Pass(20 * time.Minute)
		wantSent(w, createSnapshot, 2)
		w.Start("dev")
		w.WantFiles("dev", "data", "rescued")
	})
}

func TestC5ADiskThatItsOwnerDetachedIsLeftAlone(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", "diskpark=park diskpark-after=30m", "data")
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(10 * time.Minute)
		w.Do(w.Cloud.Detach("dev", "data"))
		w.Pass(2 * time.Hour)
		w.Start("dev")
		wantDisk(w, "data", true)
		wantSnapshots(w, 1)
		wantSent(w, attachDisk, 0)
	})
}

func TestC6ASnapshotDeletedDuringTheWaitIsTakenAgain(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", "diskpark=park diskpark-after=30m", "data")
		w.Put("dev", "data", "file-1")
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(29 * time.Minute)
		w.Do(w.Cloud.DeleteSnapshot(w.Cloud.Snapshots()[0].Name))
		w.Pass(time.Hour)
		wantDisk(w, "data", false)
		w.Start("dev")
		w.WantFiles("dev", "data", "file-1")
	})
}

func TestC7ARunThatMovesNoTimestampStillVoidsTheSnapshot(t *testing.T) {
	for name, unwatched := range map[string]time.Duration{"the start is still listed": time.Minute, "its operation has expired": 3 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.AddVM("dev", "diskpark=park diskpark-after=10m", "data")
				w.Do(w.Cloud.Stop("dev"))
				w.Pass(10 * time.Minute)
				w.LoseEvents(true)
				before, _ := w.Cloud.VM("dev")
				// The stamp comes as late as the start was slow.
				w.Cloud.Configure(func(o *simulator.Options) { o.Times.Start = 24 * time.Hour })
				w.Do(w.Cloud.With(simulator.Fault{Takes: 10 * time.Second}).Start("dev"))
				w.Cloud.Configure(func(o *simulator.Options) { o.Times = simulator.Realistic })
				w.Put("dev", "data", "unstamped")
				w.Do(w.Cloud.Preempt("dev"))
				w.Pass(unwatched)
				if after, _ := w.Cloud.VM("dev"); after.LastStartTimestamp != before.LastStartTimestamp || after.LastStopTimestamp != before.LastStopTimestamp {
					w.T.Fatal("a timestamp moved, so this is not the case in question")
				}
				for range 4 {
					w.Must(w.Sweep(w.T.Context()))
					w.Pass(6 * time.Minute)
				}
				wantDisk(w, "data", false)
				w.Start("dev")
				w.WantFiles("dev", "data", "unstamped")
			}, func(o *sandbox.Options) {
				o.SweepEvery, o.Cloud.OperationRetention = 0, time.Hour
				o.Cloud.Quirks = simulator.Quirks{LateStartTime: true, PreemptionLeavesStopTime: true}
			})
		})
	}
}

func TestC8AStartRequestedWhileTheVMStopsEndsRunning(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Begin(w.Cloud.Stop("dev"))
		w.Pass(time.Second)
		w.Request(request.StartTopic, "dev")
		w.Pass(10 * time.Minute)
		wantPower(w, "dev", "RUNNING")
		wantSent(w, startVM, 1)
	})
}

func TestC9AStopOfAStoppedVMVoidsAnEarlierStartRequest(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Request(request.StartTopic, "dev")
		w.Pass(10 * time.Second)
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(time.Hour)
		wantSent(w, startVM, 0)
		w.WantStatus("dev", plan.Parked)
	})
}

func TestC10ARestartOutlivesItsWorker(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		dead := stallAt(w, startVM)
		defer dead.die()
		w.Do(w.Cloud.Start("dev"))
		dead.await()
		w.Pass(20 * time.Minute)
		w.WantFiles("dev", "data", "file-1")
		wantSent(w, stopVM, 1)
	})
}

func TestC10APausedWorkersStopMakesNoSecondRestart(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		late := stallAt(w, stopVM)
		defer late.die()
		w.Do(w.Cloud.Start("dev"))
		late.await()
		w.Start("dev")
		late.land()
		w.Pass(20 * time.Minute)
		if stops := operations(w, stopVM); len(stops) != 1 {
			t.Errorf("the VM was stopped %d times, want once", len(stops))
		}
		w.WantFiles("dev", "data", "file-1")
	})
}

func TestC10ARestartYieldsToTheOwnersStop(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Do(w.Cloud.Start("dev"))
		w.Until("diskpark stops the VM", func() bool { return w.Power("dev") == "STOPPING" })
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(time.Hour)
		wantSent(w, startVM, 0)
		w.WantStatus("dev", plan.Parked)
	})
}

func TestC11ALedgerFromABackupRestoresNoSupersededSnapshot(t *testing.T) {
	backups := map[string]func(*world){
		"taken while parked":  func(*world) {},
		"taken while running": func(w *world) { w.Start("dev") },
	}
	for name, before := range backups {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				parkedVM(w, "diskpark-keep=5")
				before(w)
				backup := w.Record("dev")
				w.Start("dev")
				w.Put("dev", "data", "file-2")
				w.Park("dev")
				w.Cloud.ResetCalls()
				overwrite(w, backup)

				w.Request(request.StartTopic, "dev")
				w.Pass(20 * time.Minute)
				w.WantStatus("dev", plan.Attention, "is not in the ledger", "--rebuild-ledger")
				wantSent(w, createDisk, 0)
				wantSent(w, startVM, 0)

				view := w.Preview("dev")
				rebuilt, _ := orders.Rebuild(view.Input, "operator")
				_, err := w.App.Ledger.Put(w.T.Context(), view.Entry, rebuilt)
				w.Must(err)
				w.Settle("dev", running)
				w.WantFiles("dev", "data", "file-1", "file-2")
			})
		})
	}
}

func TestC11ASnapshotThatNoListShowsYetIsNotPassedOver(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "diskpark-keep=5")
		backup := w.Record("dev")
		w.Start("dev")
		w.Cloud.Configure(func(o *simulator.Options) { o.ListLag = 5 * time.Minute })
		w.Park("dev")
		w.Cloud.ResetCalls()
		overwrite(w, backup)

		w.Request(request.StartTopic, "dev")
		w.Pass(20 * time.Minute)
		w.WantStatus("dev", plan.Attention, "is not in the ledger")
		wantSent(w, createDisk, 0)
	})
}

func TestALateOrRepeatedRequestDoesNoHarm(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		data, _ := request.Message{VM: new(sandboxtest.Ref("dev"))}.Encode()
		stop := w.Cloud.Publish("demo", request.StopTopic, data, nil)
		w.Settle("dev", plan.Parked)
		w.Start("dev")
		w.Must(w.Deliver(stop.PushRequest(w.T.Context(), "http://sandbox/onstop", request.StopTopic)))

		w.Pass(time.Minute)
		stop.PublishTime = time.Now()
		w.Pass(61 * time.Minute)
		w.Must(w.Deliver(stop.PushRequest(w.T.Context(), "http://sandbox/onstop", request.StopTopic)))
		w.Pass(10 * time.Minute)
		wantSent(w, stopVM, 1)
		wantPower(w, "dev", "RUNNING")
		w.WantStatus("dev", plan.Attention, "more than an hour late")
	})
}

func TestAStopThatIsQueuedBehindAnotherChangeIsNotLostSightOf(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Park("dev")
		w.Start("dev")
		w.Begin(w.Cloud.With(simulator.Fault{Takes: time.Minute}).LabelVM("dev", "team", "a"))
		w.Begin(w.Cloud.Stop("dev"))
		w.Pass(20 * time.Second)
		// Any delivery makes the waiting worker look again, while the VM still runs.
		w.Cloud.Publish(sandbox.Project, request.StopTopic, []byte(`{"check": {"instance": "dev", "zone": "`+sandbox.Zone+`"}}`), nil)
		w.Pass(10 * time.Second)
		w.LoseEvents(true)
		w.Settle("dev", plan.Parked)
	}, func(o *sandbox.Options) { o.SweepEvery = 0 })
}
