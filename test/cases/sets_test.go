package cases_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

// A VM's disks are one set, as in RAID or LVM.

func addVolume(w *world, labels string) {
	w.Cloud.AddVM(simulator.VMSpec{Name: "dev", Labels: sandboxtest.Labels(labels), Data: []simulator.Disk{{Name: "full", SizeGB: 100}, {Name: "roomy", SizeGB: 2000}}})
	w.Must(w.Cloud.SetUsedBytes("full", 95<<30))
	w.Put("dev", "full", "half-1")
	w.Put("dev", "roomy", "half-2")
}

// longestSplit lets time pass, and returns the longest that the VM had one of its two data disks and not the other.
func longestSplit(w *world, span time.Duration) (longest time.Duration) {
	const step = 10 * time.Second
	for end, split := time.Now().Add(span), time.Duration(0); time.Now().Before(end); w.Pass(step) {
		if vm, _ := w.Cloud.VM("dev"); len(vm.Disks) != 2 {
			split = 0
		} else {
			split += step
		}
		longest = max(longest, split)
	}
	return longest
}

func TestTheDisksOfAVolumeParkTogether(t *testing.T) {
	for name, tt := range map[string]struct {
		labels string
		fault  simulator.Fault
	}{
		"they differ in size and fullness": {labels: "diskpark=park"},
		"one snapshot is slow":             {parkNow, simulator.Fault{Takes: 50 * time.Minute}},
		"one snapshot fails":               {parkNow, simulator.Fault{Fail: simulator.ErrQuota}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				addVolume(w, tt.labels)
				failFor(w, createSnapshot, "full", tt.fault, 30*time.Minute)
				w.Do(w.Cloud.Stop("dev"))
				if split := longestSplit(w, 12*time.Hour); split > 30*time.Second {
					t.Errorf("for %v the VM had one disk and not the other", split)
				}
				wantDisk(w, "full", false)
				wantDisk(w, "roomy", false)
			}, func(o *sandbox.Options) { o.Env = map[string]string{"DISKPARK_RECYCLE_BIN_DAYS": "3"} })
		})
	}
}

func TestAutoParksAllOfASetOrNone(t *testing.T) {
	for name, tt := range map[string]struct {
		odd   func(*world) simulator.Disk
		parks bool
	}{
		"one disk saves nothing": {parks: true, odd: func(w *world) simulator.Disk {
			return simulator.Disk{Name: "odd", Type: "hyperdisk-balanced", StoragePool: w.Cloud.AddStoragePool("pool")}
		}},
		"one disk's park would be billed for ever": {odd: func(w *world) simulator.Disk {
			return simulator.Disk{Name: "odd", Type: "hyperdisk-balanced", ResourcePolicies: []string{w.Cloud.AddSnapshotSchedule("daily")}}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				disks := []simulator.Disk{{Name: "data", Type: "hyperdisk-balanced"}, tt.odd(w)}
				w.Cloud.AddVM(simulator.VMSpec{Name: "dev", Labels: sandboxtest.Labels("diskpark=park"), Data: disks})
				w.Put("dev", "odd", "file-1")
				w.Do(w.Cloud.Stop("dev"))
				w.Pass(2 * time.Hour)
				wantDisk(w, "data", !tt.parks)
				if wantDisk(w, "odd", !tt.parks); !tt.parks {
					w.WantStatus("dev", stopped, "only be parked together with disk odd", "remove-resource-policies odd")
				}
			})
		})
	}
}

func TestADiskThatCannotBeDetachedKeepsItsSetOnTheVM(t *testing.T) {
	run(t, func(w *world) {
		addVolume(w, parkNow)
		detaches := 0
		w.Cloud.Configure(func(o *simulator.Options) {
			o.Fault = func(call simulator.Call) (fault simulator.Fault) {
				if call.Method == detachDisk {
					if detaches++; detaches > 1 {
						fault.Fail = simulator.ErrInvalidUsage
					}
				}
				return fault
			}
		})
		w.Do(w.Cloud.Stop("dev"))
		if split := longestSplit(w, 4*time.Hour); split > 30*time.Second {
			t.Errorf("for %v the VM had one disk and not the other", split)
		}
		wantProblem(w, advice.DetachFailed, "disk full")
		wantSent(w, deleteDisk, 0)
		wantSent(w, attachDisk, 1)

		w.Heal()
		w.Pass(2 * time.Hour)
		w.WantStatus("dev", plan.Parked)
		w.Start("dev")
		w.WantFiles("dev", "full", "half-1")
		w.WantFiles("dev", "roomy", "half-2")
	})
}

func TestASetParksOnceADetachWorksThoughItsSnapshotsNeedRefreshingByThen(t *testing.T) {
	run(t, func(w *world) {
		addVolume(w, parkNow)
		w.Inject(detachDisk, -1, simulator.Fault{Refuse: simulator.ErrUnavailable})
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(3 * time.Hour)
		w.Heal()
		w.Pass(3 * time.Hour)
		w.WantStatus("dev", plan.Parked)
	}, func(o *sandbox.Options) { o.Cloud.OperationRetention = time.Hour })
}

func TestADeadWorkersAttachIsNotFinishedForARunningVMThatLacksTheRest(t *testing.T) {
	run(t, func(w *world) {
		addVolume(w, parkNow+" diskpark-restart=never")
		w.Park("dev")
		w.Cloud.Configure(func(o *simulator.Options) {
			o.Fault = func(call simulator.Call) (fault simulator.Fault) {
				if call.Method == attachDisk {
					fault.Refuse = simulator.ErrUnavailable
				} else if call.Method == createDisk && call.Name == "roomy" {
					fault.Fail = simulator.ErrQuota
				}
				return fault
			}
		})
		w.Request(request.StartTopic, "dev")
		w.Until("an attach has gone unanswered", func() bool { return w.Sent(attachDisk) > 0 })
		w.Do(w.Cloud.Start("dev"))
		failFor(w, createDisk, "roomy", simulator.Fault{Fail: simulator.ErrQuota}, 30*time.Minute)
		if split := longestSplit(w, 2*time.Hour); split > 30*time.Second {
			t.Errorf("for %v the VM ran with one disk and not the other", split)
		}
		w.WantFiles("dev", "full", "half-1")
	})
}

func TestARunningVMGetsItsDisksTogether(t *testing.T) {
	run(t, func(w *world) {
		addVolume(w, parkNow+" diskpark-restart=never")
		w.Park("dev")
		failFor(w, createDisk, "roomy", simulator.Fault{Fail: simulator.ErrQuota}, 30*time.Minute)
		w.Do(w.Cloud.Start("dev"))
		if split := longestSplit(w, 2*time.Hour); split > 30*time.Second {
			t.Errorf("for %v the VM ran with one disk and not the other", split)
		}
		w.WantFiles("dev", "full", "half-1")
		w.WantFiles("dev", "roomy", "half-2")
	})
}

func TestADiskThatVMsShareToReadIsNotSnapshottedForEach(t *testing.T) {
	run(t, func(w *world) {
		w.Cloud.AddDisk(simulator.Disk{Name: "models"})
		for i := range 10 {
			w.Cloud.AddVM(simulator.VMSpec{
				Name: fmt.Sprint("gpu-", i), Labels: sandboxtest.Labels(parkNow), Data: []simulator.Disk{{Name: fmt.Sprint("data-", i)}},
				Attach: []simulator.AttachedDisk{{Source: "models", Mode: "READ_ONLY"}},
			})
		}
		for i := range 10 {
			w.Begin(w.Cloud.Stop(fmt.Sprint("gpu-", i)))
		}
		w.Pass(time.Hour)
		w.WantStatus("gpu-9", plan.Parked)
		wantDisk(w, "models", true)
		wantSent(w, createSnapshot, 10)
		wantAlerts(w, 0)
	})
}

// failFor makes the workers' calls of a method about one disk meet a fault for a time.
func failFor(w *world, method, disk string, fault simulator.Fault, span time.Duration) {
	end := time.Now().Add(span)
	live, _ := w.Cloud.Disk(disk)
	w.Cloud.Configure(func(o *simulator.Options) {
		o.Fault = func(call simulator.Call) simulator.Fault {
			if call.Method == method && (call.Name == disk || call.Name == fmt.Sprint(live.ID)) && time.Now().Before(end) {
				return fault
			}
			return simulator.Fault{}
		}
	})
}

func TestADiskThatWaitsForALostOneCausesNoWrites(t *testing.T) {
	operate(t, func(r *reader, ledger *watchedStore) {
		addVolume(r.world, parkNow+" diskpark-restart=never diskpark-storage=archive")
		r.Park("dev")
		r.Do(r.Cloud.DeleteSnapshot(r.Record("dev").Disks[0].Latest.Snapshot))
		r.Do(r.Cloud.Start("dev"))
		r.Pass(3 * time.Hour)
		wantProblem(r.world, advice.SnapshotGone)
		writes := ledger.writes.Load()
		if r.Pass(3 * time.Hour); ledger.writes.Load() != writes {
			t.Errorf("in three hours there were %d writes", ledger.writes.Load()-writes)
		}
	})
}
