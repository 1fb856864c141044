package cases_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/ledger/store"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

const controlKey = "meta/control"

// watchedStore counts the writes but for the heartbeat's, and the reads of the control document, which it can make fail.
type watchedStore struct {
	store.Store
	writes, controlReads, controlFailures atomic.Int64
}

func (s *watchedStore) Get(ctx context.Context, key string) (store.Document, error) {
	if key == controlKey {
		if s.controlReads.Add(1); s.controlFailures.Add(-1) >= 0 {
			return store.Document{}, errors.New("the ledger is unavailable")
		}
	}
	return s.Store.Get(ctx, key)
}

func (s *watchedStore) Put(ctx context.Context, key string, data []byte, ifVersion store.Version) (store.Version, error) {
	if key != "meta/heartbeat" {
		s.writes.Add(1)
	}
	return s.Store.Put(ctx, key, data, ifVersion)
}

// operate runs a test as someone with the CLI, on a ledger that it can watch. env holds pairs of a name and a value.
func operate(t *testing.T, test func(*reader, *watchedStore), env ...string) {
	t.Helper()
	ledger := &watchedStore{Store: store.NewMemory()}
	run(t, func(w *world) {
		test(&reader{world: w, installation: sandbox.Project, transport: w.Cloud.Transport(sandbox.Operator)}, ledger)
	}, func(o *sandbox.Options) {
		o.Store, o.Env = ledger, map[string]string{}
		for i := 0; i < len(env); i += 2 {
			o.Env[env[i]] = env[i+1]
		}
	})
}

func wantNoWritesFor(w *world, ledger *watchedStore, d time.Duration) {
	w.T.Helper()
	writes, reads := ledger.writes.Load(), w.Sent(getVM)
	if w.Pass(d); ledger.writes.Load() != writes || w.Sent(getVM) != reads {
		w.T.Errorf("in %v there were %d writes and workers read %d VMs, want none", d, ledger.writes.Load()-writes, w.Sent(getVM)-reads)
	}
}

func storeControl(w *world, data string) {
	doc, err := w.Store.Get(w.T.Context(), controlKey)
	w.Must(err)
	_, err = w.Store.Put(w.T.Context(), controlKey, []byte(data), doc.Version)
	w.Must(err)
}

// stopMany stops new VMs of two disks each, all at once.
func stopMany(w *world, prefix string, n int) {
	for i := range n {
		name := fmt.Sprint(prefix, i)
		w.AddVM(name, parkNow, name+"-a", name+"-b")
	}
	for i := range n {
		w.Begin(w.Cloud.Stop(fmt.Sprint(prefix, i)))
	}
	w.Pass(10 * time.Minute)
}

func TestTheBrakeAllowsSoManyFirstParksInEachHour(t *testing.T) {
	operate(t, func(r *reader, ledger *watchedStore) {
		stopMany(r.world, "vm", 8)
		wantSnapshots(r.world, 16)
		wantSent(r.world, detachDisk, 6)
		wantSent(r.world, deleteDisk, 6)
		wantAlerts(r.world, 1)
		r.sees(r.diskpark(3, "status --check"), "2 waiting for the hourly limit (the brake)")
		r.sees(r.diskpark(0, "doctor"), "the hourly limit on VMs that are parked for the first time is delaying vm")
		wantNoWritesFor(r.world, ledger, 45*time.Minute)
		r.Pass(20 * time.Minute)
		wantSent(r.world, deleteDisk, 12)
		wantAlerts(r.world, 2)
		r.Pass(65 * time.Minute)
		wantSent(r.world, deleteDisk, 16)
		wantSent(r.world, createSnapshot, 16)
		wantAlerts(r.world, 2)
		r.diskpark(0, "status --check")
	}, "DISKPARK_FIRST_PARKS_PER_HOUR", "3")
}

func TestResumeLetsGoTheVMsThatWaitAndNoOthers(t *testing.T) {
	operate(t, func(r *reader, _ *watchedStore) {
		stopMany(r.world, "vm", 4)
		r.diskpark(0, "pause")
		r.sees(r.diskpark(0, "resume"), "(the brake) for 3 VMs")
		r.Pass(time.Minute)
		wantSent(r.world, deleteDisk, 8)
		r.diskpark(0, "status --check")

		stopMany(r.world, "late", 2)
		wantSent(r.world, deleteDisk, 8)
		wantAlerts(r.world, 2)
		r.sees(r.diskpark(0, "park late0"), "late0 is parked")
		r.diskpark(0, "start late1")
		wantSent(r.world, deleteDisk, 10)
	}, "DISKPARK_FIRST_PARKS_PER_HOUR", "1")
}

func TestALabelRolledOutDuringAPauseStillMeetsTheBrake(t *testing.T) {
	operate(t, func(r *reader, _ *watchedStore) {
		r.diskpark(0, "pause")
		stopMany(r.world, "vm", 3)
		r.diskpark(0, "resume")
		r.Pass(10 * time.Minute)
		wantSent(r.world, deleteDisk, 2)
		wantAlerts(r.world, 1)
	}, "DISKPARK_FIRST_PARKS_PER_HOUR", "1")
}

func TestOnlyAVMThatWasNeverParkedIsBraked(t *testing.T) {
	forget := func(w *world, edit func(*record.Record)) {
		_, err := w.App.Ledger.Update(w.T.Context(), w.Record("dev").VM, func(r *record.Record) error { edit(r); return nil })
		w.Must(err)
	}
	for name, tt := range map[string]struct {
		since  func(*world)
		braked bool
	}{
		"parked yesterday":            {func(*world) {}, false},
		"with its history rolled off": {func(w *world) { forget(w, func(r *record.Record) { r.History = nil }) }, false},
		"with no tally":               {func(w *world) { forget(w, func(r *record.Record) { r.Tally = record.Tally{} }) }, false},
		"a new VM of the name": {func(w *world) {
			w.Do(w.Cloud.DeleteVM("dev"))
			w.AddVM("dev", parkNow, "other")
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			operate(t, func(r *reader, _ *watchedStore) {
				parkedVM(r.world, "")
				r.Start("dev")
				r.Pass(2 * time.Hour)
				tt.since(r.world)
				stopMany(r.world, "vm", 1)
				r.Do(r.Cloud.Stop("dev"))
				r.Pass(10 * time.Minute)
				if got := plan.Next(r.Preview("dev").Input).Braked; got != tt.braked || (r.Sent(deleteDisk) == 3) != tt.braked {
					t.Errorf("braked = %v after %d deletes, want %v", got, r.Sent(deleteDisk), tt.braked)
				}
			}, "DISKPARK_FIRST_PARKS_PER_HOUR", "1")
		})
	}
}

func TestAPauseStopsWorkThatIsUnderWay(t *testing.T) {
	for method, detaches := range map[string]int{createSnapshot: 1, detachDisk: 2} {
		t.Run("during "+method, func(t *testing.T) {
			operate(t, func(r *reader, ledger *watchedStore) {
				parkedVM(r.world, "")
				r.Start("dev")
				r.Put("dev", "data", "file-2")
				r.Begin(r.Cloud.Stop("dev"))
				r.Until("the call is sent", func() bool { return r.Sent(method) == 2 })
				r.diskpark(0, "pause")
				r.Pass(15 * time.Minute)
				wantNoWritesFor(r.world, ledger, 3*time.Hour)
				wantSent(r.world, detachDisk, detaches)
				wantSent(r.world, attachDisk, detaches)
				wantSent(r.world, deleteDisk, 1)
				wantSent(r.world, deleteSnapshot, 0)
				r.sees(r.diskpark(0, "status --check"), "It was paused by "+sandbox.Operator)
				r.sees(r.diskpark(0, "doctor"), sandbox.Operator+" paused diskpark")

				r.diskpark(0, "resume")
				r.Pass(time.Minute)
				wantDisk(r.world, "data", false)
				wantSnapshots(r.world, 1)
				r.diskpark(0, "pause")
				r.diskpark(0, "start dev")
				r.WantFiles("dev", "data", "file-1", "file-2")
				wantAlerts(r.world, 0)
			})
		})
	}
}

func TestAPauseThatCannotBeReadStopsRemovalsAndIsReported(t *testing.T) {
	const newer = `{"format": 99}`
	for name, spoil := range map[string]func(*world, *watchedStore){
		"damaged":     func(w *world, _ *watchedStore) { storeControl(w, `[]`) },
		"newer":       func(w *world, _ *watchedStore) { storeControl(w, newer) },
		"unavailable": func(_ *world, s *watchedStore) { s.controlFailures.Store(1 << 30) },
	} {
		t.Run(name, func(t *testing.T) {
			operate(t, func(r *reader, ledger *watchedStore) {
				parkedVM(r.world, "")
				spoil(r.world, ledger)
				r.Pass(65 * time.Minute)
				wantAlerts(r.world, 1)
				r.starts()
				r.Do(r.Cloud.Stop("dev"))
				r.Pass(10 * time.Minute)
				wantNoWritesFor(r.world, ledger, 20*time.Minute)
				wantSnapshots(r.world, 2)
				wantSent(r.world, detachDisk, 1)
				r.sees(r.diskpark(3, "status --check --json"), "control-unreadable")
				if name == "newer" {
					r.sees(r.diskpark(1, "pause")+r.diskpark(1, "resume"), "newer release")
					if doc, _ := r.Store.Get(t.Context(), controlKey); string(doc.Data) != newer {
						t.Errorf("the document was overwritten with %s", doc.Data)
					}
				}
			})
		})
	}
}

func TestOneFailedReadOfThePauseChangesNothing(t *testing.T) {
	operate(t, func(r *reader, ledger *watchedStore) {
		r.AddVM("dev", parkNow, "data")
		r.Begin(r.Cloud.Stop("dev"))
		r.Until("the detach is sent", func() bool { return r.Sent(detachDisk) == 1 })
		ledger.controlFailures.Store(1)
		r.Settle("dev", plan.Parked)
		wantSent(r.world, attachDisk, 0)
		wantAlerts(r.world, 0)
	})
}

func TestAStartDoesNotReadThePause(t *testing.T) {
	operate(t, func(r *reader, ledger *watchedStore) {
		parkedVM(r.world, "")
		r.Pass(150 * time.Second) // The start falls between two sweeps.
		before := ledger.controlReads.Load()
		r.Start("dev")
		if reads := ledger.controlReads.Load() - before; reads != 0 {
			t.Errorf("the start read the control document %d times", reads)
		}
	})
}

func TestParkEndsTheWaitAndTheHoldForOneStop(t *testing.T) {
	for _, after := range []string{"auto", "7d"} {
		t.Run(after, func(t *testing.T) {
			operate(t, func(r *reader, ledger *watchedStore) {
				r.AddVM("dev", "diskpark=park diskpark-after="+after, "data")
				r.Put("dev", "data", "file-1")
				r.diskpark(0, "stop dev")
				for range 2 {
					wantDisk(r.world, "data", true)
					r.sees(r.diskpark(0, "park dev"), "dev is parked")
					wantDisk(r.world, "data", false)
					r.diskpark(0, "park dev")
					r.Pass(10 * time.Minute)
					wantNoWritesFor(r.world, ledger, time.Hour)
					r.diskpark(0, "restore dev")
					r.Pass(time.Hour)
				}
				r.diskpark(0, "park dev")
				r.starts()
				r.diskpark(0, "stop dev")
				r.Pass(30 * time.Minute)
				wantDisk(r.world, "data", true)
			})
		})
	}
}

func TestParkSaysWhyItParksNothing(t *testing.T) {
	for want, scene := range map[string]func(*reader){
		"the VM is labelled diskpark=snapshot":    func(r *reader) { r.Do(r.Cloud.LabelVM("dev", "diskpark", "snapshot")) },
		"one of the diskpark labels is not valid": func(r *reader) { r.Do(r.Cloud.LabelVM("dev", "diskpark-keep", "many")) },
		"compute.disks.create":                    func(r *reader) { r.Cloud.Revoke(sandbox.Worker, sandbox.Project, "compute.disks.create") },
		"could not detach":                        func(r *reader) { r.Inject(detachDisk, -1, simulator.Fault{Fail: simulator.ErrOrgPolicy}) },
		"has asked for its disks in the meantime": func(r *reader) {
			time.AfterFunc(2*time.Second, func() { r.Request(request.StartTopic, "dev") })
		},
	} {
		t.Run(strings.ReplaceAll(want, "=", " "), func(t *testing.T) {
			operate(t, func(r *reader, _ *watchedStore) {
				r.AddVM("dev", "diskpark=park diskpark-after=7d", "data")
				r.diskpark(0, "stop dev")
				scene(r)
				r.sees(r.diskpark(1, "park dev"), want)
				r.Pass(time.Minute)
				wantDisk(r.world, "data", true)
			})
		})
	}
}
