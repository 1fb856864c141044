package cases_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/ledger/store"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

// A VM is its numeric ID, whatever it is called today.

func inLab(t *testing.T, test func(*reader)) {
	t.Helper()
	r := &reader{}
	r.inLab(t, func() { test(r) })
}

func (r *reader) wantAllWell() {
	r.T.Helper()
	r.Pass(2 * sandboxtest.SweepEvery)
	r.diskpark(0, "status --check")
	r.diskpark(0, "plan --expect-no-changes")
}

func TestARenamedVMKeepsItsDisks(t *testing.T) {
	for name, between := range map[string]func(*reader){
		"at once":       func(*reader) {},
		"after a sweep": func(r *reader) { r.Pass(2 * sandboxtest.SweepEvery) },
		"renamed twice": func(r *reader) {
			r.Do(r.Cloud.Rename("prod", "test"))
			r.Pass(2 * sandboxtest.SweepEvery)
			r.Do(r.Cloud.Rename("test", "prod"))
		},
		"another VM takes the old name": func(r *reader) {
			r.AddVM("other", parkNow, "other-data")
			r.Park("other")
			r.Do(r.Cloud.Rename("other", "dev"))
			r.diskpark(0, "start dev")
			wantDisk(r.world, "other-data", true)
			wantDisk(r.world, "data", false)
		},
		"the ledger is lost": func(r *reader) {
			r.Pass(2 * sandboxtest.SweepEvery)
			loseRecords(r.world, "prod")
			r.sees(r.diskpark(1, "start prod"), "--rebuild-ledger")
			r.diskpark(0, "doctor --rebuild-ledger")
		},
	} {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(r *reader) {
				parkedVM(r.world, "")
				r.Do(r.Cloud.Rename("dev", "prod"))
				r.WantStatus("prod", plan.Parked)
				if status := r.diskpark(0, "status --check"); !strings.Contains(status, "prod") || strings.Contains(status, "dev ") {
					t.Errorf("status does not show the VM under its new name alone:\n%s", status)
				}
				between(r)
				r.diskpark(0, "start prod")
				r.WantFiles("prod", "data", "file-1")
				r.Put("prod", "data", "file-2")
				r.Park("prod")
				r.Start("prod")
				r.WantFiles("prod", "data", "file-1", "file-2")
				r.wantAllWell()
			})
		})
	}
}

func TestTwoParkedVMsSwapNames(t *testing.T) {
	inLab(t, func(r *reader) {
		for _, vm := range []string{"blue", "green"} {
			r.AddVM(vm, parkNow, vm+"-data")
			r.Put(vm, vm+"-data", vm)
			r.Park(vm)
		}
		for _, names := range [][2]string{{"blue", "spare"}, {"green", "blue"}, {"spare", "green"}} {
			r.Do(r.Cloud.Rename(names[0], names[1]))
		}
		r.Start("green")
		r.Start("blue")
		r.WantFiles("green", "blue-data", "blue")
		r.WantFiles("blue", "green-data", "green")
		r.wantAllWell()
		wantAlerts(r.world, 0)
	})
}

func TestReleasingAllFindsARenamedVM(t *testing.T) {
	inLab(t, func(r *reader) {
		parkedVM(r.world, "")
		r.Do(r.Cloud.Rename("dev", "prod"))
		r.diskpark(0, "release --all")
		r.Do(r.Cloud.Start("prod"))
		r.WantFiles("prod", "data", "file-1")
	})
}

func TestAVMThatTheFirstReleaseTookForDeletedGetsItsDisksBack(t *testing.T) {
	inLab(t, func(r *reader) {
		parkedVM(r.world, "")
		r.Do(r.Cloud.Rename("dev", "prod"))
		_, err := r.App.Ledger.Update(r.T.Context(), r.Record("dev").VM, func(stored *record.Record) error {
			stored.VMID, stored.Disks[0].OffVM = "", record.OffVM{}
			return nil
		})
		r.Must(err)
		r.wantAllWell()
		r.Start("prod")
		r.WantFiles("prod", "data", "file-1")
	})
}

func TestARenameHidesNoRunFromTheCheckBeforeADelete(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", "diskpark=park diskpark-after=10m", "data")
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(10 * time.Minute)
		w.LoseEvents(true)
		// The stamp comes as late as the start was slow, so this run moves no timestamp.
		w.Cloud.Configure(func(o *simulator.Options) { o.Times.Start = 24 * time.Hour })
		w.Do(w.Cloud.With(simulator.Fault{Takes: 10 * time.Second}).Start("dev"))
		w.Cloud.Configure(func(o *simulator.Options) { o.Times = simulator.Realistic })
		w.Put("dev", "data", "file-1")
		w.Do(w.Cloud.Preempt("dev"))
		w.Pass(time.Minute)
		w.Do(w.Cloud.Rename("dev", "prod"))
		for range 8 {
			w.Must(w.Sweep(w.T.Context()))
			w.Pass(sandboxtest.SweepEvery)
		}
		w.WantStatus("prod", plan.Parked)
		w.Request(request.StartTopic, "prod")
		w.Settle("prod", running)
		w.WantFiles("prod", "data", "file-1")
	}, func(o *sandbox.Options) {
		o.SweepEvery, o.Cloud.Quirks = 0, simulator.Quirks{LateStartTime: true, PreemptionLeavesStopTime: true}
	})
}

// undeletable is a ledger in which, while it is set, no VM's record can be deleted.
type undeletable struct {
	store.Store
	set atomic.Bool
}

func (s *undeletable) Delete(ctx context.Context, key string, ifVersion store.Version) error {
	if s.set.Load() && strings.HasPrefix(key, "vms/") {
		return errors.New("the ledger is unavailable")
	}
	return s.Store.Delete(ctx, key, ifVersion)
}

func TestAHalfDoneMoveOfARecordBringsNoStaleDiskBack(t *testing.T) {
	ledger := &undeletable{Store: store.NewMemory()}
	run(t, func(w *world) {
		parkedVM(w, "")
		ledger.set.Store(true)
		w.Do(w.Cloud.Rename("dev", "prod"))
		w.Start("prod")
		w.Put("prod", "data", "file-2")
		w.Do(w.Cloud.Detach("prod", "data"))
		w.Pass(2 * sandboxtest.SweepEvery)
		ledger.set.Store(false)
		w.Pass(3 * sandboxtest.SweepEvery)
		wantSent(w, attachDisk, 1)
		w.WantStatus("prod", running)
		if r := w.Record("prod"); len(r.Disks) != 1 || r.Owns(r.Disks[0]) || len(w.Record("dev").Disks) != 0 {
			t.Errorf("prod has the disks %+v, want only the one that its owner took off", r.Disks)
		}
	}, func(o *sandbox.Options) { o.Store = ledger })
}

func TestARecordThatCannotFollowItsVMIsNotRewritten(t *testing.T) {
	operate(t, func(r *reader, ledger *watchedStore) {
		parkedVM(r.world, "")
		_, err := r.Store.Put(t.Context(), "vms/"+sandbox.Project+"/"+sandbox.Zone+"/prod", []byte(`{"format": 99}`), store.Document{}.Version)
		r.Must(err)
		r.Do(r.Cloud.Rename("dev", "prod"))
		r.Pass(time.Hour)
		r.sees(r.diskpark(3, "status prod --check"), "newer release")
		writes := ledger.writes.Load()
		if r.Pass(time.Hour); ledger.writes.Load() != writes {
			t.Errorf("in an hour there were %d writes", ledger.writes.Load()-writes)
		}
	})
}

func TestAReleaseDoesNotSucceedBecauseItsVMWasRenamed(t *testing.T) {
	inLab(t, func(r *reader) {
		parkedVM(r.world, "")
		r.Inject(createDisk, 1, simulator.Fault{Takes: 5 * time.Minute})
		time.AfterFunc(time.Minute, func() { r.Begin(r.Cloud.Rename("dev", "prod")) })
		r.sees(r.diskpark(1, "release dev"), "has been renamed or deleted")
	})
}

func TestADeletedVMsRecordFromBeforeItsRenameDoesNotRestoreOlderData(t *testing.T) {
	for name, lost := range map[string][]string{"both records are there": nil, "the later record is gone": {"renamed"}} {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(r *reader) {
				parkedTwice(r.world)
				backup := r.Record("dev")
				r.Do(r.Cloud.Rename("dev", "renamed"))
				r.Pass(10 * time.Minute)
				r.Start("renamed")
				r.Put("renamed", "data", "file-3")
				r.Park("renamed")
				newest := r.Record("renamed").Disks[0].Latest.Snapshot
				r.Do(r.Cloud.DeleteVM("renamed"))
				r.Pass(10 * time.Minute)
				overwrite(r.world, backup)
				loseRecords(r.world, lost...)
				r.Pass(10 * time.Minute)

				refusal := r.diskpark(1, "restore dev")
				r.sees(refusal, "has the newer snapshot "+newest)
				r.sees(refusal, "diskpark restore renamed")
				wantDisk(r.world, "data", false)

				r.diskpark(0, "restore renamed")
				r.AddVM("next", "")
				r.Do(r.Cloud.Attach("next", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
				r.WantFiles("next", "data", "file-1", "file-2", "file-3")
			})
		})
	}
}

func TestAReplacedDisksSnapshotFromBeforeARenameDoesNotHoldUpARestore(t *testing.T) {
	inLab(t, func(r *reader) {
		older, _ := parkedTwice(r.world)
		r.Do(r.Cloud.CreateDisk(simulator.Disk{Name: "data", SourceSnapshot: older}))
		r.Pass(10 * time.Minute)
		r.diskpark(0, "restore dev --replace")
		r.Do(r.Cloud.Rename("dev", "prod"))
		r.Pass(10 * time.Minute)
		r.Do(r.Cloud.DeleteVM("prod"))
		r.Do(r.Cloud.DeleteDisk("data"))
		r.Pass(10 * time.Minute)

		r.diskpark(0, "restore prod")
		wantDisk(r.world, "data", true)
	})
}
