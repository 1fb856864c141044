package cases_test

import (
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/fleet"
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

// A disk's data is its line of snapshots and restores, whichever VM holds it now.

// passesDisk has disk data snapshotted on dev, moved to next, and written and parked there twice. It returns dev's snapshot.
func (r *reader) passesDisk() string {
	r.AddVM("dev", "diskpark=park diskpark-after=7d", "data")
	r.AddVM("next", parkNow)
	r.Put("dev", "data", "file-1")
	r.Do(r.Cloud.Stop("dev"))
	r.Pass(sandboxtest.SweepEvery)
	old := r.Cloud.Snapshots()[0].Name
	r.Do(r.Cloud.Detach("dev", "data"))
	r.Do(r.Cloud.Attach("next", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
	r.Park("next")
	r.Start("next")
	r.Put("next", "data", "file-2")
	r.Park("next")
	r.Pass(sandboxtest.SweepEvery)
	return old
}

func TestARebuildGivesAMovedDiskToTheVMWithItsNewestSnapshot(t *testing.T) {
	inLab(t, func(r *reader) {
		r.passesDisk()
		loseRecords(r.world, "dev", "next")
		r.diskpark(0, "doctor --rebuild-ledger")
		r.diskpark(0, "start dev")
		wantDisk(r.world, "data", false)
		r.diskpark(0, "start next")
		r.WantFiles("next", "data", "file-1", "file-2")
		r.wantAllWell()
	})
}

func TestARebuildSeesThatADiskHasMovedThoughAStrangerIsAttachedUnderItsName(t *testing.T) {
	inLab(t, func(r *reader) {
		r.passesDisk()
		loseRecords(r.world, "dev", "next")
		r.Do(r.Cloud.CreateDisk(simulator.Disk{Name: "data"}))
		r.Do(r.Cloud.Attach("dev", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
		r.diskpark(0, "doctor --rebuild-ledger")
		if parked := fleet.OffVM(r.Record("dev")); len(parked) > 0 {
			t.Errorf("dev is taken to have parked disk %s, which next has", parked[0].Ref.Name)
		}
	})
}

func TestTheOldSnapshotsOfAMovedDiskAreSuperseded(t *testing.T) {
	inLab(t, func(r *reader) {
		old := r.passesDisk()
		if got := plan.Snapshots(r.Preview("dev").Input); len(got) != 1 || got[0].Role != plan.Superseded || got[0].OnlyCopy {
			t.Errorf("dev's snapshots are %+v, want one that is superseded", got)
		}
		r.sees(r.diskpark(1, "restore dev --from "+old), "has moved to VM next")
		wantDisk(r.world, "data", false)
		r.diskpark(0, "delete-snapshots dev")
		wantSnapshots(r.world, 1)
		r.Start("next")
		r.WantFiles("next", "data", "file-1", "file-2")
	})
}

func TestALedgerFromABackupDoesNotBringBackADiskThatHasBeenPassedOn(t *testing.T) {
	for name, tt := range map[string]struct {
		parked bool
		later  time.Duration
		want   advice.Code
	}{
		"it is in use there":               {want: advice.NameTaken},
		"it is parked there":               {parked: true, want: advice.NameShared},
		"the VM's operations have expired": {parked: true, later: 3 * time.Hour, want: advice.NameShared},
	} {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(r *reader) {
				r.Cloud.Configure(func(o *simulator.Options) { o.OperationRetention = time.Hour })
				parkedVM(r.world, "")
				backup, old := r.Record("dev"), r.Cloud.Snapshots()[0].Name
				r.diskpark(0, "restore dev")
				r.AddVM("next", parkNow)
				r.Do(r.Cloud.Detach("dev", "data"))
				r.Do(r.Cloud.Attach("next", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
				if r.Put("next", "data", "file-2"); tt.parked {
					r.Park("next")
				}
				r.Pass(tt.later)
				overwrite(r.world, backup)
				r.Cloud.ResetCalls()

				r.Request(request.StartTopic, "dev")
				r.Pass(10 * time.Minute)
				wantProblem(r.world, tt.want, "may be this same disk")
				r.sees(r.diskpark(1, "restore dev --name data=dev-data"), "--from "+old)
				wantSent(r.world, createDisk, 0)

				r.diskpark(0, "delete-snapshots dev "+old)
				r.diskpark(0, "start dev")
				r.diskpark(0, "start next")
				r.WantFiles("next", "data", "file-1", "file-2")
			})
		})
	}
}

func TestALedgerFromABackupDoesNotTrustAListThatLacksAnotherVMsNewSnapshot(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		backup := w.Record("dev")
		w.Must(order(w, orders.RestoreOrder{}))
		w.Pass(5 * time.Minute)
		w.AddVM("next", parkNow)
		w.Do(w.Cloud.Detach("dev", "data"))
		w.Do(w.Cloud.Attach("next", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
		w.Put("next", "data", "file-2")
		w.Pass(10 * time.Minute)
		w.Cloud.Configure(func(o *simulator.Options) { o.ListLag = 4 * time.Minute })
		w.Do(w.Cloud.Stop("next"))
		w.Until("the disk is parked", func() bool { return !w.Exists("data") })
		overwrite(w, backup)
		w.Cloud.ResetCalls()

		w.Request(request.StartTopic, "dev")
		w.Pass(10 * time.Minute)
		wantSent(w, createDisk, 0)
		wantProblem(w, advice.SnapshotOutdated, "may have been changed after its latest snapshot")
	})
}

func TestACopyThatTakesADetachedDisksPlaceIsTrackedOnce(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Put("dev", "data", "file-1")
		w.Inject(deleteDisk, 1, simulator.Fault{Takes: 10 * time.Minute})
		w.Do(w.Cloud.Stop("dev"))
		w.Until("the delete is under way", func() bool { return w.Sent(deleteDisk) == 1 })
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "copy", SourceSnapshot: w.Cloud.Snapshots()[0].Name}))
		w.Do(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "copy", DeviceName: "data"}))
		w.Pass(3 * time.Hour)
		if w.WantStatus("dev", plan.Parked); len(w.Record("dev").Disks) != 1 {
			t.Errorf("the record has %d disks, want one", len(w.Record("dev").Disks))
		}
		w.Start("dev")
		w.WantFiles("dev", "data", "file-1")
	})
}

func TestAnotherVMTakesAParkedDisksName(t *testing.T) {
	for name, tt := range map[string]struct {
		clone, parked bool
		want          advice.Code
	}{
		"a blank disk":           {want: advice.NameTaken},
		"a clone of its own":     {clone: true, want: advice.NameTaken},
		"a disk that is parked":  {parked: true, want: advice.NameShared},
		"a clone that is parked": {clone: true, parked: true, want: advice.NameShared},
	} {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(r *reader) {
				parkedVM(r.world, "")
				disk := simulator.Disk{Name: "data"}
				if tt.clone {
					disk.SourceSnapshot = r.Cloud.Snapshots()[0].Name
				}
				r.Do(r.Cloud.CreateDisk(disk))
				r.Pass(2 * sandboxtest.SweepEvery)
				r.AddVM("other", parkNow)
				r.Do(r.Cloud.Attach("other", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
				r.Put("other", "data", "theirs")
				if tt.parked {
					r.Park("other")
				}
				r.Pass(time.Hour)
				if step := wantProblem(r.world, tt.want); (step.Action == advice.RestoreOlderAsName) != tt.clone {
					t.Fatalf("the next step is %s", step)
				}
				r.sees(r.Logged("attention")[len(r.Logged("attention"))-1].Next, " --name data=")
				r.runsFrom(strings.Replace(r.Status("dev").Next.String(), "NEW-NAME", "Dev-Data", 1), "diskpark restore")
				r.Start("dev")
				r.Start("other")
				r.WantFiles("dev", "data", "file-1")
				r.WantFiles("other", "data", "theirs")
				if _, err := r.Cloud.ReadFile("dev", "data", "theirs"); err == nil {
					t.Error("dev has the other VM's write")
				}
				r.Park("dev")
				r.wantAllWell()
			})
		})
	}
}

func TestADiskRestoredByHandIsLeftToItsMakerForAnHour(t *testing.T) {
	for name, attach := range map[string]bool{"attached": true, "not attached": false} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.Cloud.AddVM(simulator.VMSpec{Name: "dev", Labels: sandboxtest.Labels(parkNow), Data: []simulator.Disk{{Name: "data", Type: "pd-ssd"}}})
				w.Put("dev", "data", "file-1")
				w.Park("dev")
				source := w.Cloud.Snapshots()[0].Name
				w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data", Type: "pd-standard", SourceSnapshot: source}))
				if attach {
					w.Do(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
				}
				w.Cloud.ResetCalls()
				w.Pass(55 * time.Minute)
				for _, method := range []string{attachDisk, createSnapshot, detachDisk} {
					wantSent(w, method, 0)
				}
				w.Pass(30 * time.Minute)
				wantDisk(w, "data", false)
				if alerts := w.Logged("attention"); len(alerts) != 1 || !strings.Contains(alerts[0].Reason, "pd-ssd") {
					t.Errorf("the alerts are %+v, want one about the type", alerts)
				}
				if _, kept := w.Cloud.Snapshot(source); !kept {
					t.Error("the snapshot that knows the old type was pruned")
				}
				w.Start("dev")
				w.WantFiles("dev", "data", "file-1")
			})
		})
	}
}

func TestAVMStartedWithItsDataUnderAnotherNameIsNotRestarted(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "rescued", SourceSnapshot: w.Cloud.Snapshots()[0].Name}))
		w.Do(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "rescued", DeviceName: "data"}))
		w.Do(w.Cloud.Start("dev"))
		w.Pass(time.Hour)
		w.WantFiles("dev", "data", "file-1")
		wantSent(w, stopVM, 0)
		wantSent(w, createDisk, 0)
		w.WantStatus("dev", running)
	})
}

func TestADeadWorkersRestoreDoesNotMakeAnotherVMsCloneDiskparks(t *testing.T) {
	for name, left := range map[string]func(snapshot string) record.Calls{
		"it was never sent": func(snapshot string) record.Calls {
			return record.Calls{Intents: []record.Intent{{Verb: resource.Restore, RequestID: "unsent", At: time.Now(), Subject: snapshot, Sends: 1}}}
		},
		"it failed": func(string) record.Calls {
			return record.Calls{Failures: []record.Failure{{Verb: resource.Restore, Fault: resource.Fault{Cause: resource.Unknown}, Count: 1, RetryAt: time.Now()}}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				parkedVM(w, "")
				w.AddVM("other", "")
				w.LoseEvents(true)
				r := w.Record("dev")
				r.Disks[0].Calls = left(r.Disks[0].Latest.Snapshot)
				overwrite(w, r)
				w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data", SourceSnapshot: r.Disks[0].Latest.Snapshot}))
				w.Do(w.Cloud.Attach("other", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
				runWorker(w, reconcile.Trigger{VM: r.VM})
				w.Pass(time.Hour)
				wantProblem(w, advice.NameTaken, "another VM's disk")
			}, func(o *sandbox.Options) { o.SweepEvery = 0 })
		})
	}
}

func TestAFailedRestoreDoesNotMakeAnotherVMsCloneDiskparks(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.AddVM("other", "")
		w.Inject(createDisk, -1, simulator.Fault{Fail: simulator.ErrQuota})
		w.Request(request.StartTopic, "dev")
		w.Pass(3 * time.Hour)
		w.Heal()
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data", SourceSnapshot: w.Cloud.Snapshots()[0].Name}))
		w.Do(w.Cloud.Attach("other", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
		w.Put("other", "data", "theirs")
		w.Pass(2 * sandboxtest.SweepEvery)
		wantProblem(w, advice.NameTaken, "another VM's disk")
	})
}

func TestADiskThatComesBackAfterAnotherVMHasParkedItIsTheSameDisk(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.AddVM("web", parkNow)
		w.Put("dev", "data", "file-1")
		stopAndRefuseDeletes(w)
		w.Do(w.Cloud.Attach("web", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
		w.Heal()
		w.Put("web", "data", "file-2")
		w.Park("web")
		w.Pass(10 * time.Minute)
		w.Start("web")
		w.Do(w.Cloud.Detach("web", "data"))
		w.Do(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
		w.Pass(time.Hour)
		w.WantStatus("dev", plan.Parked)
		w.Start("dev")
		w.WantFiles("dev", "data", "file-1", "file-2")
	})
}

func TestAnotherVMsCopyDoesNotStandForAParkedDisksSnapshot(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.AddVM("other", "")
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data", SourceSnapshot: w.Cloud.Snapshots()[0].Name}))
		w.Do(w.Cloud.Attach("other", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
		w.Pass(10 * time.Minute)
		if all := plan.Snapshots(w.Preview("dev").Input); len(all) != 1 || !all[0].OnlyCopy {
			t.Errorf("snapshots = %+v, want one that is shown as an only copy", all)
		}
	})
}

func TestACopyOfASnapshotThatLacksAWriteIsNotAttachedUnasked(t *testing.T) {
	run(t, func(w *world) {
		loseAWriteUnseen(w)
		w.Heal()
		w.Pass(10 * time.Minute)
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data", SourceSnapshot: w.Cloud.Snapshots()[0].Name}))
		w.Cloud.ResetCalls()
		w.Pass(2 * time.Hour)
		wantSent(w, attachDisk, 0)
		wantProblem(w, advice.SnapshotOutdated, "disk data")
	})
}

func TestAnOrphanWhoseLatestSnapshotIsGoneIsNotRestoredAsItWasOnAnEarlierVM(t *testing.T) {
	inLab(t, func(r *reader) {
		r.Cloud.Configure(func(o *simulator.Options) { o.RecycleBinDays = -1 })
		parkedVM(r.world, "")
		r.Start("dev")
		r.Do(r.Cloud.DeleteVM("dev"))
		r.Do(r.Cloud.CreateVM(simulator.VMSpec{Name: "dev", Labels: sandboxtest.Labels(parkNow), Attach: []simulator.AttachedDisk{{Source: "data", DeviceName: "data"}}}))
		r.Put("dev", "data", "file-2")
		r.Do(r.Cloud.Stop("dev"))
		r.Pass(20 * time.Minute)
		r.Do(r.Cloud.DeleteSnapshot(fleet.OffVM(r.Record("dev"))[0].Latest.Snapshot))
		r.Do(r.Cloud.DeleteVM("dev"))
		r.Pass(time.Hour)
		r.sees(r.diskpark(1, "restore dev"), "choose another snapshot with --from")
		wantDisk(r.world, "data", false)
	})
}
