package cases_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

func scratchDisks(w *world) []simulator.Disk {
	return slices.DeleteFunc(w.Cloud.Disks(), func(d simulator.Disk) bool { return !strings.HasPrefix(d.Name, "diskpark-verify-") })
}

func wantNoScratch(w *world) {
	w.T.Helper()
	if left := scratchDisks(w); len(left) > 0 {
		w.T.Errorf("scratch disk %s is left", left[0].Name)
	}
}

func timesVerified(w *world, vm string) int {
	return len(slices.DeleteFunc(slices.Clone(w.Record(vm).History), func(e record.Event) bool { return e.Kind != record.Verified }))
}

// orderRehearsal does what diskpark verify does to the record, and wakes no worker.
func orderRehearsal(w *world) {
	_, err := w.App.Ledger.Update(w.T.Context(), w.Record("dev").VM, func(r *record.Record) error {
		r.Disks[0].Rehearsal.Ordered = true
		return nil
	})
	w.Must(err)
}

func TestVerifyRestoresEachOnlyCopyInTurnAndDeletesTheScratchDisksByID(t *testing.T) {
	operate(t, func(r *reader, ledger *watchedStore) {
		r.parks(simulator.VMSpec{Data: []simulator.Disk{
			{Name: "data", Labels: map[string]string{"team": "ml"}, Description: "ours", ResourcePolicies: []string{r.Cloud.AddSnapshotSchedule("daily")}},
			regional(strings.Repeat("long-name-", 6) + "end"),
		}})
		r.Cloud.Configure(func(o *simulator.Options) {
			o.Fault = func(call simulator.Call) simulator.Fault {
				scratch := scratchDisks(r.world)
				if len(scratch) > 1 || len(scratch) == 1 && len(scratch[0].ResourcePolicies) > 0 {
					t.Errorf("the scratch disks are %+v, want one at most, with no schedule", scratch)
				}
				if _, err := strconv.ParseUint(call.Name, 10, 64); err != nil && strings.HasSuffix(call.Method, "isks.delete") {
					t.Errorf("disk %s was deleted by its name", call.Name)
				}
				return simulator.Fault{}
			}
		})
		r.sees(r.diskpark(0, "verify dev"), "The test did not read any files")
		wantNoScratch(r.world)
		if n := timesVerified(r.world, "dev"); n != 2 {
			t.Errorf("%d disks were verified, want 2", n)
		}
		r.Pass(10 * time.Minute)
		wantNoWritesFor(r.world, ledger, 3*time.Hour)
		r.sees(r.diskpark(0, "status dev --check"), "3 hours ago")
		r.starts()
		r.sees(r.diskpark(0, "verify dev"), "nothing to verify")
	})
}

func TestVerifyCoversTheDisksOfADeletedVM(t *testing.T) {
	operate(t, func(r *reader, _ *watchedStore) {
		r.orphans()
		r.sees(r.diskpark(0, "verify dev"), "data can be restored")
		wantNoScratch(r.world)
		wantDisk(r.world, "data", false)
	})
}

func TestRehearsalsFallDueAndGoAFewAtATime(t *testing.T) {
	operate(t, func(r *reader, ledger *watchedStore) {
		stopMany(r.world, "vm", 5)
		r.AddVM("cold", parkNow+" diskpark-storage=archive", "cold-data")
		r.Park("cold")
		wantNoWritesFor(r.world, ledger, 23*time.Hour)
		r.diskpark(0, "pause")
		wantNoWritesFor(r.world, ledger, 2*time.Hour)
		r.Inject(createDisk, -1, simulator.Fault{Takes: 4 * time.Minute})
		r.diskpark(0, "resume")
		most := 0
		for range 40 {
			r.Pass(time.Minute)
			most = max(most, len(scratchDisks(r.world)))
		}
		if most != 3 {
			t.Errorf("there were %d scratch disks at once, want 3", most)
		}
		wantNoWritesFor(r.world, ledger, 22*time.Hour)
		wantSent(r.world, createDisk, 10)
		r.Pass(3 * time.Hour)
		wantSent(r.world, createDisk, 20)
		wantNoScratch(r.world)
		wantAlerts(r.world, 0)
	}, "DISKPARK_VERIFY_DAYS", "1")
}

func TestADisabledKeyIsFoundUnaskedAndItsRepairToo(t *testing.T) {
	operate(t, func(r *reader, _ *watchedStore) {
		r.losesItsKey()
		r.Pass(29 * time.Hour)
		wantProblem(r.world, advice.VerifyFailed, "DISABLED")
		wantAlerts(r.world, 1)
		wantSent(r.world, createDisk, 3)
		r.Cloud.Configure(func(o *simulator.Options) { o.DisabledKeys = nil })
		r.Pass(3 * time.Hour)
		r.WantStatus("dev", plan.Parked)
		wantNoScratch(r.world)
	}, "DISKPARK_VERIFY_DAYS", "1")
}

func TestARehearsalLeavesNoDiskWhateverBecomesOfItsCalls(t *testing.T) {
	for name, tt := range map[string]struct {
		method string
		times  int
		fault  simulator.Fault
		exit   int
	}{
		"left FAILED":                    {createDisk, 1, simulator.Fault{LeaveFailed: true}, 1},
		"out of quota":                   {createDisk, 1, simulator.Fault{Fail: simulator.ErrQuota}, 1},
		"an answer lost":                 {createDisk, 1, simulator.Fault{LoseAnswer: simulator.ErrUnavailable}, 0},
		"failed although it worked":      {createDisk, 1, simulator.Fault{FailAfterEffect: true}, 0},
		"an internal error":              {createDisk, 1, simulator.Fault{Fail: simulator.ErrInternal}, 0},
		"nothing but internal errors":    {createDisk, -1, simulator.Fault{Fail: simulator.ErrInternal}, 1},
		"the answer to the delete lost":  {deleteDisk, 1, simulator.Fault{LoseAnswer: simulator.ErrUnavailable}, 0},
		"the delete refused for a while": {deleteDisk, 3, simulator.Fault{Refuse: simulator.ErrNotReady}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			operate(t, func(r *reader, ledger *watchedStore) {
				parkedVM(r.world, "")
				r.Inject(tt.method, tt.times, tt.fault)
				r.diskpark(tt.exit, "verify dev")
				wantNoScratch(r.world)
				wantAlerts(r.world, tt.exit)
				wantNoWritesFor(r.world, ledger, 50*time.Minute)
				r.Heal()
				r.starts()
				r.diskpark(0, "status --check")
			})
		})
	}
}

func TestAScratchDiskWithOtherSettingsFailsTheRehearsal(t *testing.T) {
	operate(t, func(r *reader, _ *watchedStore) {
		parkedVM(r.world, "")
		_, err := r.App.Ledger.Update(t.Context(), r.Record("dev").VM, func(r *record.Record) error {
			r.Disks[0].Latest.Settings.Architecture = "ARM64"
			return nil
		})
		r.Must(err)
		r.sees(r.diskpark(1, "verify dev"), "had different settings: Architecture")
		wantNoScratch(r.world)
	})
}

func TestVerifyLeavesAStartItsRestores(t *testing.T) {
	operate(t, func(r *reader, _ *watchedStore) {
		parkedVM(r.world, "")
		for range record.MaxRehearsalsPerHour {
			r.diskpark(0, "verify dev")
		}
		for range 4 {
			r.sees(r.diskpark(1, "verify dev"), "reserved for starting the VM")
		}
		r.diskpark(0, "start dev --timeout 3m")
	})
}

func TestARestoreThatLackedTheScratchDisksQuotaIsTriedAgainAtOnce(t *testing.T) {
	operate(t, func(r *reader, _ *watchedStore) {
		parkedVM(r.world, "")
		orderRehearsal(r.world)
		r.Until("the scratch disk is begun", func() bool { return len(scratchDisks(r.world)) == 1 })
		r.Inject(createDisk, 1, simulator.Fault{Fail: simulator.ErrQuota})
		r.Request(request.StartTopic, "dev")
		r.Until("the scratch disk is gone", func() bool { return len(scratchDisks(r.world)) == 0 })
		r.Pass(2 * time.Second)
		wantSent(r.world, createDisk, 3)
		r.wantBack()
	})
}

func TestADiskWithTheScratchDisksNameIsKeptUnlessDiskparkMadeIt(t *testing.T) {
	for name, take := range map[string]func(r *reader, scratch string){
		"blank": func(r *reader, scratch string) { r.Cloud.AddDisk(simulator.Disk{Name: scratch}) },
		"made from the snapshot by hand": func(r *reader, scratch string) {
			r.Do(r.Cloud.CreateDisk(simulator.Disk{Name: scratch, SourceSnapshot: r.Cloud.Snapshots()[0].SelfLink}))
		},
		"diskpark's, but used since": func(r *reader, scratch string) {
			r.AddVM("rescue", "")
			r.Inject(deleteDisk, -1, simulator.Fault{Refuse: simulator.ErrOrgPolicy})
			r.diskpark(1, "verify dev")
			r.Do(r.Cloud.Attach("rescue", simulator.AttachedDisk{Source: scratch, DeviceName: "copy"}))
			r.Do(r.Cloud.Detach("rescue", "copy"))
			r.Heal()
		},
	} {
		t.Run(name, func(t *testing.T) {
			operate(t, func(r *reader, _ *watchedStore) {
				parkedVM(r.world, "")
				scratch := r.Record("dev").Disks[0].ScratchRef().Name
				take(r, scratch)
				r.sees(r.diskpark(1, "verify dev"), "which diskpark may not delete")
				r.Pass(3 * time.Hour)
				wantDisk(r.world, scratch, true)
			})
		})
	}
}

func TestAScratchDiskThatTheLedgerHasForgottenIsDeleted(t *testing.T) {
	operate(t, func(r *reader, _ *watchedStore) {
		parkedVM(r.world, "")
		r.Inject(deleteDisk, -1, simulator.Fault{Refuse: simulator.ErrOrgPolicy})
		r.diskpark(1, "verify dev")
		r.deletesRecord()
		r.Heal()
		r.diskpark(0, "doctor --rebuild-ledger")
		r.Pass(10 * time.Minute)
		wantNoScratch(r.world)
	})
}

func TestAScratchDiskThatTheLedgerHasForgottenIsDeletedThoughTheVMHasStarted(t *testing.T) {
	operate(t, func(r *reader, _ *watchedStore) {
		parkedVM(r.world, "")
		backup := r.Record("dev")
		r.Inject(deleteDisk, -1, simulator.Fault{Refuse: simulator.ErrOrgPolicy})
		r.diskpark(1, "verify dev")
		overwrite(r.world, backup)
		r.Start("dev")
		r.Heal()
		r.Pass(10 * time.Minute)
		wantNoScratch(r.world)
	})
}

func TestAScratchDiskThatAStalledCallMakesAfterTheStartIsDeleted(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		var stalled atomic.Bool
		w.Cloud.Configure(func(o *simulator.Options) {
			o.Fault = func(call simulator.Call) simulator.Fault {
				if call.Method == createDisk && !stalled.Swap(true) {
					time.Sleep(20 * time.Minute)
				}
				return simulator.Fault{}
			}
		})
		orderRehearsal(w)
		w.Until("the call is on its way", stalled.Load)
		w.Request(request.StartTopic, "dev")
		w.Pass(2 * time.Minute)
		w.WantFiles("dev", "data", "file-1")
		w.Until("the call has landed", func() bool { return len(scratchDisks(w)) == 1 })
		w.Pass(10 * time.Minute)
		wantNoScratch(w)
		wantAlerts(w, 0)
	})
}

func TestAnArchivesRehearsalIsBooked(t *testing.T) {
	operate(t, func(r *reader, _ *watchedStore) {
		r.adds(simulator.VMSpec{Data: []simulator.Disk{{Name: "data", Contents: simulator.Contents{UsedBytes: 50 << 30}}}})
		r.Do(r.Cloud.LabelVM("dev", "diskpark-storage", "archive"))
		r.Park("dev")
		r.diskpark(0, "verify dev")
		rehearsed := r.Record("dev").Tally.FeeCost
		r.starts()
		if both := r.Record("dev").Tally.FeeCost; rehearsed == 0 || both != 2*rehearsed {
			t.Errorf("the fees are $%v after a rehearsal and $%v after a restore too, want the same for each", rehearsed, both)
		}
	})
}

func TestARehearsalSurvivesItsWorkersDeathAtAnyCall(t *testing.T) {
	// Each start has the same luck, so that any delay is the rehearsal's.
	steady := func(o *sandbox.Options) { o.Cloud.Times.Jitter = 0 }
	timeStart := func(w *world) time.Duration {
		began := time.Now()
		w.Request(request.StartTopic, "dev")
		w.Until("the VM runs", func() bool { return w.Power("dev") == "RUNNING" })
		return time.Since(began)
	}
	var usual time.Duration
	run(t, func(w *world) { parkedVM(w, ""); usual = timeStart(w) }, steady)

	for _, after := range []bool{false, true} {
		for _, start := range []bool{false, true} {
			t.Run(fmt.Sprintf("after=%v start=%v", after, start), func(t *testing.T) {
				t.Parallel()
				calls := 0
				for killed := true; killed && !t.Failed(); {
					calls++
					run(t, func(w *world) {
						parkedVM(w, "")
						orderRehearsal(w)
						killed = workUntilKilled(w, calls, after)
						if start {
							if took := timeStart(w); took > usual {
								w.T.Errorf("killed at call %d: the start took %v, not %v", calls, took, usual)
							}
							w.WantFiles("dev", "data", "file-1")
						}
						w.Pass(15 * time.Minute)
						wantRehearsalOver(w, start)
					}, steady)
				}
				if t.Logf("stopped at call %d", calls); calls < 10 {
					t.Error("too few calls were tried")
				}
			})
		}
	}
}

func wantRehearsalOver(w *world, started bool) {
	w.T.Helper()
	wantNoScratch(w)
	wantAlerts(w, 0)
	restores := len(operations(w, createDisk))
	if started {
		restores--
	} else if n := timesVerified(w, "dev"); n != 1 {
		w.T.Errorf("the disk was verified %d times, want once", n)
	}
	if d := w.Record("dev").Disks[0]; restores > 1 || d.Rehearsal.UnderWay() || d.Failures != nil && d.Failures[0].Verb == resource.Discard {
		w.T.Errorf("after %d restores to a scratch disk, the record has %+v and %+v", restores, d.Rehearsal, d.Failures)
	}
}

func TestAScratchDiskThatCannotBeDeletedByItsIDGoesAtOnceWithoutAnAlert(t *testing.T) {
	operate(t, func(r *reader, _ *watchedStore) {
		parkedVM(r.world, "")
		r.Cloud.Configure(func(o *simulator.Options) { o.Quirks.NoDeleteByID = true })
		r.sees(r.diskpark(0, "verify dev"), "data can be restored")
		wantNoScratch(r.world)
		if alerts := r.Logged("attention"); len(alerts) > 0 {
			t.Errorf("alerts = %+v, want none", alerts)
		}
	})
}

func TestAnOrphansRehearsalWaitsForItsSnapshotToBeRecovered(t *testing.T) {
	operate(t, func(r *reader, _ *watchedStore) {
		r.orphans()
		r.Do(r.Cloud.DeleteSnapshot(r.Cloud.Snapshots()[0].Name))
		r.sees(r.diskpark(0, "verify dev"), "data can be restored")
	})
}
