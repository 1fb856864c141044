package cases_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/decide"
	"github.com/diskpark/diskpark/internal/plan/orders"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

// operations returns the workers' operations of one method.
func operations(w *world, method string) []simulator.Operation {
	return slices.DeleteFunc(w.Cloud.Operations(), func(op simulator.Operation) bool { return op.User != sandbox.Worker || op.Method != method })
}

func TestB1AQuotaErrorInTheOperationKeepsTheDisk(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Inject(createSnapshot, 1, simulator.Fault{Fail: simulator.ErrSnapshotQuota})
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(time.Minute)
		wantDisk(w, "data", true)
		w.WantStatus("dev", plan.Attention, "Quota 'SNAPSHOTS' exceeded", "raise that quota")
		w.Settle("dev", plan.Parked)
		if ops := operations(w, createSnapshot); len(ops) != 2 || ops[0].ClientOperationID == ops[1].ClientOperationID {
			t.Errorf("snapshot operations = %+v, want two, with different request IDs", ops)
		}
		if alerts := w.Logged("attention"); len(alerts) != 1 {
			t.Errorf("alerts = %+v, want one", alerts)
		}
	})
}

func TestB2AFailedSnapshotIsRemovedAndRetriesBackOff(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Inject(createSnapshot, -1, simulator.Fault{LeaveFailed: true, Takes: time.Second})
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(time.Hour)
		wantDisk(w, "data", true)
		wantSnapshots(w, 0)
		w.WantStatus("dev", plan.Attention, "FAILED")
		if tries := w.Sent(createSnapshot); tries < 3 || tries > 6 {
			t.Errorf("%d snapshots were tried in an hour, want 3 to 6", tries)
		}
		w.Heal()
		w.Pass(70 * time.Minute)
		w.WantStatus("dev", plan.Parked)
	})
}

func TestB3ASnapshotThatOutlastsAFunctionIsTakenOnce(t *testing.T) {
	for name, retention := range map[string]time.Duration{"operations last": 0, "operations expire": time.Hour} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.AddVM("dev", parkNow, "data")
				w.Inject(createSnapshot, -1, simulator.Fault{Takes: 40*time.Minute + retention})
				w.Do(w.Cloud.Stop("dev"))
				w.Pass(39*time.Minute + retention)
				wantDisk(w, "data", true)
				w.Pass(2 * time.Minute)
				wantDisk(w, "data", false)
				wantSent(w, createSnapshot, 1)
			}, func(o *sandbox.Options) { o.SweepEvery, o.Cloud.OperationRetention = 0, retention })
		})
	}
}

func TestB4AStartDoesNotWaitForADataDisksSnapshot(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Put("dev", "data", "file-1")
		w.Inject(createSnapshot, 1, simulator.Fault{Takes: 10 * time.Minute})
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(3 * time.Minute)
		w.Request(request.StartTopic, "dev")
		w.Pass(25 * time.Second)
		w.WantFiles("dev", "data", "file-1")
		w.Pass(time.Hour)
		wantSent(w, createDisk, 0)
		wantSent(w, detachDisk, 0)
	})
}

func TestB5AVMIsNotStartedWhenItsRestoreFails(t *testing.T) {
	faults := map[string]simulator.Fault{
		"refused":          {Refuse: simulator.ErrQuota},
		"failed":           {Fail: simulator.ErrQuota},
		"left FAILED":      {LeaveFailed: true},
		"without capacity": {Fail: simulator.ErrNoCapacity},
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				parkedVM(w, "")
				w.Inject(createDisk, -1, fault)
				w.Request(request.StartTopic, "dev")
				w.Pass(10 * time.Minute)
				wantPower(w, "dev", "TERMINATED")
				w.WantStatus("dev", plan.Attention, "could not restore disk data")
				w.Pass(2 * time.Hour)
				w.WantStatus("dev", plan.Attention, "given up")
				wantSent(w, startVM, 0)
				w.Heal()
				w.Start("dev")
				w.WantFiles("dev", "data", "file-1")
			})
		})
	}
}

func TestAVMWhoseStartKeepsFailingIsParkedAgain(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Inject(startVM, -1, simulator.Fault{Fail: simulator.ErrNoCapacity})
		w.Request(request.StartTopic, "dev")
		w.Pass(59 * time.Minute)
		wantDisk(w, "data", true)
		w.WantStatus("dev", plan.Attention, "until the zone has capacity")
		w.Pass(10 * time.Minute)
		wantDisk(w, "data", false)
	})
}

func TestB6ALostLatestSnapshotIsReportedAndNoOlderOneIsUsed(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "diskpark-keep=2")
		w.Start("dev")
		w.Park("dev")
		latest := w.Status("dev").Disks[0].Snapshot
		w.Do(w.Cloud.DeleteSnapshot(latest))
		w.Request(request.StartTopic, "dev")
		w.Pass(20 * time.Minute)
		w.WantStatus("dev", plan.Attention, latest, "is gone", "--from")
		wantPower(w, "dev", "TERMINATED")
		wantDisk(w, "data", false)
		wantSnapshots(w, 1)
	}, withoutRecycleBin)
}

func TestB7ARateLimitedRestoreSaysUntilWhenAndSucceedsLater(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Inject(createDisk, 1, simulator.Fault{Fail: simulator.ErrOperationRate})
		w.Request(request.StartTopic, "dev")
		w.Pass(9 * time.Minute)
		wantSent(w, createDisk, 1)
		w.WantStatus("dev", plan.Attention, "Too frequent", "the next try is at 2000-01-01 00:1")
		w.Settle("dev", running)
		w.WantFiles("dev", "data", "file-1")
	})
}

func TestB8OneStopMakesOneSnapshotHoweverOftenItIsHeard(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", "diskpark=park diskpark-after=12h", "data")
		var entries []simulator.LogEntry
		w.Cloud.Configure(func(o *simulator.Options) { o.OnLog = func(e simulator.LogEntry) { entries = append(entries, e) } })
		hearAll := func() {
			w.Pass(time.Second)
			for _, e := range slices.Backward(entries) {
				ctx, url := w.T.Context(), "http://sandbox/onstop"
				for _, r := range []*http.Request{
					e.EventarcRequest(ctx, url, simulator.Binary),
					e.EventarcRequest(ctx, url, simulator.Structured),
					e.SinkMessage("demo", "log").PushRequest(ctx, url, "log"),
					e.SinkMessage("demo", "log").EventarcRequest(ctx, url, simulator.Binary),
				} {
					go func() {
						if err := w.Deliver(r); err != nil {
							t.Error(err)
						}
					}()
				}
			}
			w.Pass(10 * time.Minute)
		}
		w.Do(w.Cloud.Stop("dev"))
		hearAll()
		w.Do(w.Cloud.Stop("dev"))
		hearAll()
		wantSent(w, createSnapshot, 1)
		wantSnapshots(w, 1)
	}, func(o *sandbox.Options) { o.SweepEvery = 0 })
}

func TestB9QuickStopsAndStartsEndAsLastAsked(t *testing.T) {
	for name, start := range waysToStart {
		for _, gap := range []time.Duration{0, 3 * time.Second, 11 * time.Second, 14 * time.Second, 17 * time.Second, 25 * time.Second} {
			t.Run(name+" after "+gap.String(), func(t *testing.T) {
				run(t, func(w *world) {
					w.AddVM("dev", parkNow+" diskpark-schedule=office", "data")
					for _, file := range []string{"file-1", "file-2"} {
						w.Until("the guest can write", func() bool { return w.Cloud.WriteFile("dev", "data", file, file) == nil })
						w.Do(w.Cloud.Stop("dev"))
						w.Pass(gap + time.Millisecond)
						start(w)
					}
					w.Pass(20 * time.Minute)
					w.WantFiles("dev", "data", "file-1", "file-2")
				}, func(o *sandbox.Options) {
					o.Cloud.Times.Snapshot, o.Cloud.Times.Restore, o.Cloud.Times.Stop = 10*time.Second, 5*time.Second, 5*time.Second
				})
			})
		}
	}
}

func TestAStopInTheMiddleOfARestoreForgetsNoDisk(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "a", "b")
		w.Put("dev", "a", "on-a")
		w.Put("dev", "b", "on-b")
		w.Park("dev")
		w.Request(request.StartTopic, "dev")
		w.Pass(20 * time.Second)
		w.Request(request.StopTopic, "dev")
		w.Pass(20 * time.Minute)
		w.WantStatus("dev", plan.Parked)
		wantDisk(w, "a", false)
		wantDisk(w, "b", false)
		wantSent(w, startVM, 0)
		w.Start("dev")
		w.WantFiles("dev", "a", "on-a")
		w.WantFiles("dev", "b", "on-b")
	})
}

func TestB14ADeletedVMsSnapshotsAreKeptAndPriced(t *testing.T) {
	for name, replaced := range map[string]bool{"deleted": false, "replaced": true} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.AddVM("dev", parkNow, "data")
				w.Must(w.Cloud.SetUsedBytes("data", 80<<30))
				w.Park("dev")
				orphan := w.Cloud.Snapshots()[0].Name
				w.Do(w.Cloud.DeleteVM("dev"))
				if replaced {
					w.AddVM("dev", parkNow, "data")
					w.Do(w.Cloud.Stop("dev"))
				}
				w.Pass(24 * time.Hour)
				w.WantStatus("dev", plan.Attention, "left behind", "$4.00 a month")
				if _, kept := w.Cloud.Snapshot(orphan); !kept || w.Status("dev").Disks[0].State != decide.DiskOrphaned {
					t.Errorf("snapshot kept = %v, disks = %+v", kept, w.Status("dev").Disks)
				}
				wantDisk(w, "data", false)
			})
		})
	}
}

func TestAFailedDeleteIsReportedAndTheDiskPutBack(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Inject(deleteDisk, 1, simulator.Fault{Fail: simulator.ErrOrgPolicy})
		w.Do(w.Cloud.Stop("dev"))
		w.Until("the disk is attached again", func() bool { return w.Sent(attachDisk) == 1 })
		w.Pass(10 * time.Second)
		w.WantStatus("dev", plan.Attention, "could not delete disk data", "Constraint")
		w.Settle("dev", plan.Parked)
	})
}

func TestARequestSurvivesComputeEngineBeingUnreadable(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Inject(getVM, -1, simulator.Fault{Refuse: simulator.ErrForbidden})
		w.Request(request.StartTopic, "dev")
		w.Pass(12 * time.Minute)
		w.Heal()
		w.WantStatus("dev", plan.Attention, "could not read VM dev", "permission")
		if alerts, retries := w.Logged("attention"), w.Logged("retry"); len(alerts) != 1 || len(retries) != 0 {
			t.Errorf("alerts = %v and refused deliveries = %v, want one alert alone", alerts, retries)
		}
		w.Settle("dev", running)
		w.WantFiles("dev", "data", "file-1")
	})
}

func TestADiskThatIsBeingReplacedGetsTheNewSnapshotThatItsDeleteNeeds(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", "diskpark=snapshot", "data")
		w.Put("dev", "data", "file-1")
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(10 * time.Minute)
		chosen := w.Cloud.Snapshots()[0].Name
		w.Begin(w.Cloud.With(simulator.Fault{LeaveFailed: true}).CreateSnapshot("data", simulator.Snapshot{Name: "failed"}))
		w.Pass(10 * time.Minute)
		w.Must(order(w, orders.RestoreOrder{From: []string{chosen}, Replace: true}))
		w.Pass(30 * time.Minute)
		wantSent(w, createDisk, 1)
		w.Start("dev")
		w.WantFiles("dev", "data", "file-1")
	})
}
