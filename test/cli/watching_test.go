package cli_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

// These take minutes or hours, and so run in virtual time.

const parkNow = "diskpark=park diskpark-after=now"

func (w world) want(code int, args string, phrases ...string) {
	w.T.Helper()
	output, got := w.diskpark(strings.Fields(args)...)
	if got != code {
		w.T.Errorf("diskpark %s exited with %d, want %d:\n%s", args, got, code, output)
	}
	for _, phrase := range phrases {
		if !strings.Contains(output, phrase) {
			w.T.Errorf("diskpark %s does not say %q:\n%s", args, phrase, output)
		}
	}
}

func withoutEvents(o *sandbox.Options) { o.NoEvents, o.SweepEvery = true, 0 }

func TestStartKeepsTryingThroughAShortageWithNoSweepToHelp(t *testing.T) {
	tests := []struct {
		name, method string
		times        int
		fault        *simulator.Error
		says         string
	}{
		{"of machines", "compute.instances.start", 20, simulator.ErrNoCapacity, "europe-west1-b has no capacity"},
		{"of restores", "compute.disks.insert", 2, simulator.ErrOperationRate, "six restores of a snapshot an hour"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			inWorld(t, func(w world) {
				w.addVM("dev", parkNow, "pd-ssd", 100)
				w.mustRun("stop", "dev")
				w.Inject(tt.method, tt.times, simulator.Fault{Fail: tt.fault})
				w.want(0, "start dev", tt.says, "dev is running")
			}, withoutEvents)
		})
	}
}

func TestStartFailsWhenTheShortageOutlastsTheRequest(t *testing.T) {
	inWorld(t, func(w world) {
		w.addVM("dev", parkNow, "pd-ssd", 100)
		w.Park("dev")
		w.Inject("compute.instances.start", -1, simulator.Fault{Fail: simulator.ErrNoCapacity})
		w.want(1, "start dev", "was not carried out, because it could not be done within an hour")
	})
}

func TestStartGivesUpOnFunctionsThatNeverAnswer(t *testing.T) {
	inWorld(t, func(w world) {
		w.addVM("dev", parkNow, "pd-ssd", 100)
		w.want(1, "start dev", "Still waiting", "no worker has begun the work", "diskpark doctor")
	}, func(o *sandbox.Options) { o.Latency = time.Hour })
}

func TestStartFailsOnceTheOwnerStopsTheVM(t *testing.T) {
	inWorld(t, func(w world) {
		w.addVM("dev", parkNow, "pd-ssd", 100)
		w.Park("dev")
		time.AfterFunc(20*time.Second, func() { w.setPower("dev", false) })
		w.want(1, "start dev", "was not carried out, because the operation stop by owner@example.com")
	})
}

func TestStartWatchesTheRestartOfAVMThatBootedWithoutItsDisk(t *testing.T) {
	inWorld(t, func(w world) {
		w.addVM("dev", parkNow, "pd-ssd", 100)
		w.Put("dev", "dev-data", "file")
		w.Park("dev")
		w.Do(w.Cloud.Start("dev"))
		w.want(0, "start dev", "dev is running")
		w.WantFiles("dev", "dev-data", "file")
		w.want(0, "history dev", "booted without disks: diskpark restarts it")
	})
}

func TestStaleListsRaiseNoAlarm(t *testing.T) {
	inWorld(t, func(w world) {
		w.addVM("dev", parkNow, "pd-ssd", 100)
		w.Cloud.Configure(func(o *simulator.Options) { o.ListLag = 10 * time.Minute })
		w.Park("dev")
		w.want(0, "status --check", "1 parked")
		w.want(0, "plan --expect-no-changes")
	})
}

func TestStatusRaisesNoAlarmAtAnyMomentOfACycle(t *testing.T) {
	inWorld(t, func(w world) {
		w.addVM("dev", "diskpark=park-all diskpark-after=now", "pd-ssd", 100)
		w.Cloud.Configure(func(o *simulator.Options) { o.Times.Call = 300 * time.Millisecond })
		for _, step := range [][2]string{{request.StopTopic, "parked"}, {request.StartTopic, "running"}, {request.StopTopic, "parked"}} {
			w.Request(step[0], "dev")
			w.Until("dev is "+step[1], func() bool {
				w.want(0, "status --check")
				return w.Record("dev").Status.State == step[1]
			})
		}
	})
}

func TestAFleetInManyProjectsIsReleasedSideBySide(t *testing.T) {
	const vms = 24
	inWorld(t, func(w world) {
		for i := range vms {
			name := fmt.Sprintf("team-%d/%s/vm-%d", i%3, sandbox.Zone, i)
			w.Cloud.AddVM(simulator.VMSpec{Name: name, Stopped: true, Labels: map[string]string{"diskpark": "park-all", "diskpark-after": "now"}})
		}
		w.Pass(20 * time.Minute)
		w.want(0, "status", fmt.Sprint(vms, " ", plan.Parked))
		began := time.Now()
		w.want(0, "release --all --quiet", fmt.Sprint("Released ", vms))
		if took := time.Since(began); took > 2*simulator.Realistic.Restore || len(w.Cloud.Disks()) != vms {
			w.T.Errorf("%d disks are back after %v of virtual time; want %d, in about the time of one", len(w.Cloud.Disks()), took, vms)
		}
	}, func(o *sandbox.Options) { o.Env = map[string]string{"DISKPARK_WATCH": "team-0,team-1,team-2"} })
}

func TestStartAndReleaseSayWhenTheWorkerCannotRead(t *testing.T) {
	for _, command := range []string{"start dev", "release dev"} {
		inWorld(t, func(w world) {
			w.addVM("dev", parkNow, "pd-ssd", 100)
			w.Park("dev")
			w.Cloud.Revoke(sandbox.Worker, sandbox.Project, "compute.instances.get")
			w.want(1, command, "compute.instances.get", "grant that permission")
			w.want(1, "doctor", "denied a permission for dev")
			w.Cloud.Grant(sandbox.Worker, sandbox.Project, "compute.instances.get")
			w.want(0, command)
		})
	}
}

func TestReleaseOfASuspendedVMFailsWhileADiskIsParked(t *testing.T) {
	inWorld(t, func(w world) {
		w.addVM("dev", parkNow, "pd-ssd", 100)
		w.mustRun("stop", "dev")
		w.Do(w.Cloud.Start("dev"))
		w.Do(w.Cloud.Suspend("dev"))
		w.want(1, "release dev", "disk dev-data has not been restored: the VM is suspended")
	}, withoutEvents)
}

func TestJSONGivesAProblemsCodeAndStep(t *testing.T) {
	inWorld(t, func(w world) {
		w.parkedDev("")
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "dev-data"}))
		w.want(1, "start dev")
		for _, command := range []string{"status", "plan"} {
			var report struct {
				VMs []struct {
					Code string
					Step struct {
						Action string
						VM     struct{ Instance string }
					}
				}
			}
			w.Must(json.Unmarshal([]byte(w.mustRun(command, "--json")), &report))
			if vm := report.VMs[0]; vm.Code != "name-taken" || vm.Step.Action != "replace" || vm.Step.VM.Instance != "dev" {
				w.T.Errorf("%s --json has %+v", command, vm)
			}
		}
	})
}
