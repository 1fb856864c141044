package move_test

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

func TestAVMMovesWithEveryFileAndSettingThenParksAndStartsThere(t *testing.T) {
	for _, mode := range []string{"park", "park-all", "snapshot"} {
		t.Run(mode, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.addDev("diskpark-after=now diskpark-schedule=office diskpark=" + mode)
				want := w.settings(oldVM)
				w.diskpark(0, "stop dev")
				w.fill(zoneB, zoneC)
				before := w.inventory()

				w.diskpark(0, "move dev --to any", "Zone "+zoneC+" has no capacity", "dev is running in zone "+zoneD, "gcloud compute instances delete dev")
				w.wantInUse(inD)
				w.wantOnly(before, zoneD)
				if diff := cmp.Diff(want, w.settings(inD)); diff != "" {
					w.T.Errorf("the settings differ (-old +new):\n%s", diff)
				}

				w.Put(inD, "data", "file-2")
				w.diskpark(0, "stop dev")
				if parked := !w.Exists(zoneD + "/data"); parked == (mode == "snapshot") {
					w.T.Errorf("disk data is parked = %v", parked)
				}
				w.fill()
				w.Cloud.Publish(sandbox.Project, request.StartTopic, []byte(`{"schedule": "office"}`), nil)
				w.Pass(time.Hour)
				w.wantInUse(inD)
				w.WantFiles(inD, "data", "file-2")
				w.WantStatus(oldVM, plan.Moved, zoneD)
				w.diskpark(0, "status --check")
				w.diskpark(0, "plan --expect-no-changes")
				for name, id := range before {
					if w.inventory()[name] != id {
						w.T.Errorf("the old VM's %s is gone", name)
					}
				}
			})
		})
	}
}

func TestAMoveTakesOverFromAStartThatFindsNoCapacity(t *testing.T) {
	for name, shortage := range map[string]func(*simulator.Options){
		"for the VM":    func(o *simulator.Options) { o.NoVMCapacity = []string{zoneB} },
		"for its disks": func(o *simulator.Options) { o.NoDiskCapacity = []string{zoneB} },
	} {
		// The move begins while disks are being restored, while the start is under way, and between tries.
		for _, after := range []time.Duration{10 * time.Second, 70 * time.Second, 85 * time.Second, 5 * time.Minute} {
			t.Run(name+"/"+after.String(), func(t *testing.T) {
				inWorld(t, func(w *world) {
					w.parkDev("park-all")
					w.Cloud.Configure(shortage)
					w.Request(request.StartTopic, oldVM)
					w.Pass(after)
					w.before(insertDisk, func() {
						w.Cloud.Configure(func(o *simulator.Options) { o.NoVMCapacity, o.NoDiskCapacity = nil, nil })
						w.Pass(10 * time.Minute)
					})
					w.diskpark(0, "move dev --to "+zoneC)
					w.Pass(2 * time.Hour)
					w.wantInUse(inC)
					w.diskpark(0, "status --check")
				})
			})
		}
	}
}

func TestZonesThatAreFullTooAreLeftWithNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.parkDev("park")
		w.Cloud.Configure(func(o *simulator.Options) { o.NoVMCapacity, o.NoDiskCapacity = []string{zoneD}, []string{zoneC} })
		before := w.inventory()
		w.diskpark(1, "move dev --to any", "was not moved", "no capacity for it in "+zoneC+" or "+zoneD)
		w.wantOnly(before)
		w.diskpark(0, "start dev")
		w.wantInUse(oldVM)
	})
}

func TestNothingChangesWithoutConsent(t *testing.T) {
	inWorld(t, func(w *world) {
		w.parkDev("park")
		old, _ := w.Cloud.VM(oldVM)
		w.diskpark(0, "move DEV --to Europe-West1-C --dry-run", "in zone "+zoneC, old.NetworkInterfaces[0].NetworkIP, w.address, "new ID", w.Cloud.Snapshots()[0].Name)
		if output, code := w.runWith(w.T.Context(), w.parts(), "move dev --to any"); code != 1 || !strings.Contains(output, "nothing was changed") {
			w.T.Errorf("with nobody to ask, the move exited with %d:\n%s", code, output)
		}
		for _, wrong := range []string{"", "--to any --undo", "--to moon", "--to any --name 1st", "--undo --name x"} {
			w.diskpark(2, "move dev "+wrong)
		}
		if writes := w.Cloud.Calls().By(mover).Writes(); writes > 0 || w.Record(oldVM).Move != nil {
			w.T.Errorf("there were %d writes, and the record holds %+v", writes, w.Record(oldVM).Move)
		}
	})
}

func TestThePermissionsThatAMoveAsksForAreEnough(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addDev("diskpark=park diskpark-after=now", func(spec *simulator.VMSpec) {
			spec.Data[0].ResourcePolicies, spec.Data[1].ReplicaZones = []string{w.Cloud.AddSnapshotSchedule("daily")}, []string{zoneB, zoneC}
		})
		w.Park(oldVM)
		w.Cloud.Revoke(mover, sandbox.Project, "*")
		w.Cloud.Grant(mover, sandbox.Project, sandboxtest.Roles(w.T).Operator...)
		refusal := w.diskpark(1, "move dev --to any", "compute.instances.create", "iam.serviceAccounts.actAs on ")
		w.Cloud.Grant(mover, sandbox.Project, regexp.MustCompile(`(?:compute|iam)\.\w+\.\w+`).FindAllString(refusal, -1)...)

		w.fill(zoneC)
		w.diskpark(1, "move dev --to any", "was not moved", "no capacity")
		w.fill()
		w.diskpark(0, "move dev --to any")
		w.wantInUse(inC)
	})
}

func TestTheNewVMInheritsHistoryAndSavingsOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.parkDev("park")
		w.Pass(48 * time.Hour)
		saved := func(zone string) float64 { return w.recordIn(zone).TallyAt(time.Now(), w.App.Config.Prices).DiskSaved }
		w.interruptAt("compute.snapshots.delete", "move dev --to "+zoneC)
		want := saved(zoneB)
		w.diskpark(0, "move dev --to "+zoneC)
		w.diskpark(0, "move dev --to "+zoneC, "has already moved")
		w.Pass(48 * time.Hour)
		if old, inherited := saved(zoneB), saved(zoneC); old != 0 || want < 1 || math.Abs(inherited-want) > 0.01 {
			w.T.Errorf("the old VM has saved %.2f and the new one %.2f, want 0 and %.2f", old, inherited, want)
		}
		parks := slices.DeleteFunc(w.recordIn(zoneC).History, func(e record.Event) bool { return e.Kind != record.Parked })
		if len(parks) != 2 {
			w.T.Errorf("the new VM's history has %d parked disks, want 2", len(parks))
		}
		w.diskpark(0, "history dev", "moved: from dev in zone "+zoneB)
	})
}

func TestTheOldVMIsNotStartedOrRestoredAndIsReportedIfItRuns(t *testing.T) {
	inWorld(t, func(w *world) {
		w.parkDev("park")
		w.diskpark(0, "move dev --to "+zoneC)
		w.fill()
		before := w.inventory()
		for _, command := range []string{"start", "restore", "park"} {
			w.diskpark(1, command+" dev --zone "+zoneB, "has moved to zone "+zoneC)
		}
		w.diskpark(1, "delete-snapshots dev --zone "+zoneB+" "+w.Cloud.Snapshots()[0].Name, "cannot be deleted", "has moved", "gcloud compute instances delete dev")
		w.Request(request.StartTopic, oldVM)
		w.Pass(10 * time.Minute)
		w.WantStatus(oldVM, plan.Attention, "declined", "has moved")
		w.wantInUse(inC)

		w.Do(w.Cloud.Start(oldVM))
		w.Pass(10 * time.Minute)
		w.WantStatus(oldVM, plan.Attention, "the old VM has been started", "gcloud compute instances delete")
		w.Do(w.Cloud.Stop(oldVM))
		w.Pass(time.Hour)
		w.diskpark(3, "status --check", "the old VM has been started")
		w.wantOnly(before)
	})
}

func TestTheMoveStopsIfTheOldVMRuns(t *testing.T) {
	for _, moment := range []string{"compute.disks.createSnapshot", insertDisk, "compute.instances.deleteAccessConfig", insertVM} {
		for _, stopsAgain := range []bool{false, true} {
			t.Run(moment+map[bool]string{true: "/briefly"}[stopsAgain], func(t *testing.T) {
				inWorld(t, func(w *world) {
					w.parkDev("park")
					w.fill()
					w.before(moment, func() {
						w.Do(w.Cloud.Start(oldVM))
						if w.Put(oldVM, bootDevice, "late"); stopsAgain {
							w.Do(w.Cloud.Preempt(oldVM))
						}
					})
					w.diskpark(1, "move dev --to any", "was not moved", "the old VM was started")
					w.Pass(time.Hour)
					w.diskpark(0, "start dev")
					w.wantInUse(oldVM)
					w.WantFiles(oldVM, bootDevice, "late")
					// A VM that has run is never deleted.
					if _, kept := w.Cloud.VM(inC); kept != (moment == insertVM) || w.Exists(zoneC+"/data") != kept {
						w.T.Errorf("the new VM is kept = %v, and its disk = %v", kept, w.Exists(zoneC+"/data"))
					}
					w.diskpark(0, "status --check")
				}, func(o *sandbox.Options) {
					// A short run then leaves no trace but its operations.
					o.Cloud.Quirks = simulator.Quirks{LateStartTime: true, ShortRunLeavesStartTime: true, PreemptionLeavesStopTime: true}
					o.Cloud.Times.Start, o.Cloud.Times.Stop, o.Cloud.Times.Jitter = 10*time.Second, 2*time.Second, 0
				})
			})
		}
	}
}

func TestTheMoveStopsIfADiskIsWrittenOnAnotherVM(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addDev("diskpark=snapshot")
		w.AddVM("rescue", "")
		w.diskpark(0, "stop dev")
		w.interruptAt(insertDisk, "move dev --to any")
		w.Do(w.Cloud.Detach(oldVM, "logs"))
		w.Do(w.Cloud.Attach("rescue", simulator.AttachedDisk{Source: "logs"}))
		w.Put("rescue", "logs", "mended")
		w.Do(w.Cloud.Detach("rescue", "logs"))
		w.Do(w.Cloud.Attach(oldVM, simulator.AttachedDisk{Source: "logs"}))
		w.diskpark(1, "move dev --to any", "disks were changed")
		w.diskpark(0, "move dev --to any")
		w.WantFiles(inC, "logs", "mended")
	})
}

func TestAnOldVMThatIsStartedDuringAnInterruptedMoveGetsItsDisks(t *testing.T) {
	inWorld(t, func(w *world) {
		w.parkDev("park")
		w.interruptAt(insertDisk, "move dev --to any")
		w.diskpark(1, "start dev", "is being moved", "--undo")
		w.fill()
		w.Do(w.Cloud.Start(oldVM))
		w.Pass(10 * time.Minute)
		w.wantInUse(oldVM)
		w.Do(w.Cloud.Stop(oldVM))
		w.Pass(time.Hour)
		w.WantStatus(oldVM, plan.Attention, "was interrupted")
		w.diskpark(0, "move dev --undo")
		if disks := w.Cloud.Disks(); len(disks) != 1 {
			w.T.Errorf("%d disks are left, want the old boot disk", len(disks))
		}
		wantSnapshots(w, 2)
	})
}

func wantSnapshots(w *world, want int) {
	w.T.Helper()
	if got := len(w.Cloud.Snapshots()); got != want {
		w.T.Errorf("there are %d snapshots, want %d", got, want)
	}
}

func TestAMoveCarriesOnAfterComputeEngineHasForgottenItsOperations(t *testing.T) {
	forgetful := func(o *sandbox.Options) {
		o.Cloud.OperationRetention = time.Hour
		o.Cloud.Quirks = simulator.Quirks{LateStartTime: true, ShortRunLeavesStartTime: true, PreemptionLeavesStopTime: true}
		o.Cloud.Times.Stop, o.Cloud.Times.Jitter = 2*time.Second, 0
	}
	t.Run("a run of the old VM that nothing shows", func(t *testing.T) {
		inWorld(t, func(w *world) {
			w.parkDev("park")
			w.interruptAt(insertDisk, "move dev --to any")
			w.fill()
			w.LoseEvents(true)
			w.Do(w.Cloud.Start(oldVM))
			w.Put(oldVM, bootDevice, "late")
			w.Do(w.Cloud.Preempt(oldVM))
			w.Pass(3 * time.Hour)
			w.diskpark(0, "move dev --to any", "copied again")
			w.wantInUse(inC)
			w.WantFiles(inC, bootDevice, "late")
			wantSnapshots(w, 2)
		}, forgetful)
	})
	t.Run("a new VM that has been parked since", func(t *testing.T) {
		inWorld(t, func(w *world) {
			w.parkDev("park-all")
			w.interruptAt(insertVM, "move dev --to any")
			w.Pass(time.Minute)
			w.Put(inC, "data", "file-2")
			w.Do(w.Cloud.Stop(inC))
			w.Pass(3 * time.Hour)
			w.diskpark(0, "move dev --to any", "dev is stopped in zone "+zoneC)
			w.diskpark(0, "start dev")
			w.wantInUse(inC)
			w.WantFiles(inC, "data", "file-2")
		}, forgetful)
	})
}

func TestTwoMovesAtOnceMakeOneVM(t *testing.T) {
	for _, second := range []string{zoneC, zoneD} {
		for _, later := range []time.Duration{0, 30 * time.Second, 150 * time.Second, 190 * time.Second} {
			t.Run(second+"/"+later.String(), func(t *testing.T) {
				inWorld(t, func(w *world) {
					w.parkDev("park")
					before, codes := w.inventory(), make(chan int)
					for _, zone := range []string{zoneC, second} {
						go func() {
							_, code := w.runWith(w.T.Context(), w.parts(), "move dev --zone "+zoneB+" --quiet --to "+zone)
							codes <- code
						}()
						time.Sleep(later)
					}
					if a, b := <-codes, <-codes; a*b != 0 || second == zoneD && a == b {
						w.T.Errorf("the commands exited with %d and %d", a, b)
					}
					zone := w.Record(oldVM).Move.To.Zone
					w.wantInUse(zone + "/dev")
					w.wantOnly(before, zone)
				})
			})
		}
	}
}

func TestAFinishedMoveCanBeUndoneAndDoneAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.parkDev("park-all")
		w.diskpark(1, "move dev --undo", "nothing to undo")
		w.diskpark(0, "move dev --to "+zoneC)
		w.Put(inC, "data", "file-2")
		w.diskpark(1, "move dev --undo", "you must stop it", "diskpark stop dev --project demo --zone "+zoneC)
		w.diskpark(0, "stop dev")
		w.diskpark(1, "move dev --to "+zoneB, "has a VM named dev")
		w.fill()
		w.diskpark(0, "move dev --undo", "instances delete dev --project demo --zone "+zoneC)
		w.diskpark(0, "start dev")
		w.wantInUse(oldVM)

		w.diskpark(0, "stop dev")
		w.diskpark(0, "move dev --undo")
		w.diskpark(0, "start dev")
		w.wantInUse(inC)
		w.WantFiles(inC, "data", "file-2")

		w.diskpark(0, "stop dev")
		w.diskpark(0, "move dev --to any", "in zone "+zoneD)
		w.wantInUse(inD)
		w.diskpark(0, "status --check")
	})
}

func TestAnInterruptedUndoDoesNotStopANewVMThatIsInUse(t *testing.T) {
	inWorld(t, func(w *world) {
		w.parkDev("park")
		w.diskpark(0, "move dev --to "+zoneC)
		_, err := w.App.Ledger.Update(w.T.Context(), sandboxtest.Ref("dev"), func(r *record.Record) error {
			r.Move.Abandoned, r.Move.Stage = "it was undone", record.Creating
			return nil
		})
		w.Must(err)
		w.Pass(time.Hour)
		w.diskpark(1, "move dev --undo --zone "+zoneB, "you must stop it")
		if power := w.Power(inC); power != "RUNNING" {
			w.T.Errorf("the new VM is %s", power)
		}
	})
}

func TestTakingAMoveBackDeletesNoLastCopyAndNothingThatOthersMadeOrUsed(t *testing.T) {
	for name, test := range map[string]struct {
		happen func(*world)
		kept   string
	}{
		"the old VM was deleted with its boot disk": {func(w *world) { w.Do(w.Cloud.DeleteVM(oldVM)) }, "global/snapshots/dev-move-"},
		"a parked disk's snapshot was deleted": {func(w *world) {
			w.Cloud.Configure(func(o *simulator.Options) { o.RecycleBinDays = simulator.NoRecycleBin })
			w.Do(w.Cloud.DeleteSnapshot(w.Record(oldVM).Disks[0].Latest.Snapshot))
		}, "zones/" + zoneC + "/disks/data"},
		"another VM has used a copy": {func(w *world) {
			w.AddVM(zoneC+"/rescue", "")
			w.Do(w.Cloud.Attach(zoneC+"/rescue", simulator.AttachedDisk{Source: "dev", DeviceName: "copy"}))
			w.Do(w.Cloud.Detach(zoneC+"/rescue", "copy"))
		}, "zones/" + zoneC + "/disks/dev"},
		"another disk has a copy's name": {func(w *world) { w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: zoneC + "/logs"})) }, "zones/" + zoneC + "/disks/logs"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.parkDev("park")
				w.interruptAt("compute.instances.deleteAccessConfig", "move dev --to any")
				w.Pass(time.Minute)
				if strings.HasSuffix(test.kept, "logs") {
					w.Do(w.Cloud.DeleteDisk(zoneC + "/logs"))
				}
				test.happen(w)
				w.diskpark(0, "move dev --undo")
				var left []string
				for name := range w.inventory() {
					if (strings.Contains(name, zoneC) || strings.Contains(name, "-move-")) && !strings.HasSuffix(name, "rescue") {
						left = append(left, name)
					}
				}
				if len(left) != 1 || !strings.HasPrefix(left[0], test.kept) {
					w.T.Errorf("these are left: %v; want %s alone", left, test.kept)
				}
			})
		})
	}
}

func TestAMoveGetsThroughFaultsOrTakesItselfBack(t *testing.T) {
	for _, method := range []string{"compute.disks.createSnapshot", insertDisk, "compute.instances.deleteAccessConfig", insertVM} {
		for name, test := range map[string]struct {
			fault simulator.Fault
			moves bool
		}{
			"a lost answer":           {simulator.Fault{LoseAnswer: simulator.ErrUnavailable}, true},
			"a rate limit":            {simulator.Fault{Refuse: simulator.ErrRateLimit}, true},
			"an internal error":       {simulator.Fault{Fail: simulator.ErrInternal}, true},
			"an error after it works": {simulator.Fault{FailAfterEffect: true}, true},
			"no quota":                {simulator.Fault{Fail: simulator.ErrQuota}, false},
			"an organization policy":  {simulator.Fault{Refuse: simulator.ErrOrgPolicy}, false},
		} {
			t.Run(method+"/"+name, func(t *testing.T) {
				inWorld(t, func(w *world) {
					w.parkDev("park")
					before := w.inventory()
					w.Cloud.Configure(func(o *simulator.Options) {
						o.Fault = func(call simulator.Call) simulator.Fault {
							if call.Principal != mover || call.Method != method {
								return simulator.Fault{}
							}
							w.Heal()
							return test.fault
						}
					})
					if test.moves {
						w.diskpark(0, "move dev --to any")
						w.wantInUse(inC)
						w.wantOnly(before, zoneC)
						return
					}
					w.diskpark(1, "move dev --to any", "was not moved", "could not ")
					w.wantOnly(before)
					w.wantAddressOn(oldVM)
				})
			})
		}
	}
}
