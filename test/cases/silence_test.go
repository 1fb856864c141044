package cases_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

// Nothing fails in silence: a request is met, however slow the platform is, or its owner hears why not.

const listOperations = "compute.operations.list"

func TestARequestLivesWhileItsOwnWorkRuns(t *testing.T) {
	for _, method := range []string{createDisk, attachDisk} {
		t.Run(method, func(t *testing.T) {
			run(t, func(w *world) {
				parkedVM(w, "")
				w.Inject(method, 1, simulator.Fault{Takes: 70 * time.Minute})
				w.Request(request.StartTopic, "dev")
				w.Pass(75 * time.Minute)
				w.WantStatus("dev", running)
				w.WantFiles("dev", "data", "file-1")
				wantSent(w, deleteDisk, 1)
				wantAlerts(w, 0)
			})
		})
	}
}

func TestARequestEndsOnceItsSlowWorkHasFailed(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Inject(createDisk, 1, simulator.Fault{Takes: 70 * time.Minute, Fail: simulator.ErrQuota})
		w.Request(request.StartTopic, "dev")
		w.Pass(3 * time.Hour)
		wantProblem(w, advice.RequestGivenUp, "could not restore disk data: Quota")
		wantSent(w, createDisk, 1)
	})
}

func TestSlowListsOfOperationsDelayAStartAndForbidADelete(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		slowDown(w, listOperations, 11*time.Second)
		w.Start("dev")
		w.WantFiles("dev", "data", "file-1")
		wantAlerts(w, 0)

		w.Do(w.Cloud.Stop("dev"))
		w.Pass(20 * time.Minute)
		wantProblem(w, advice.DetachFailed, "could not be read within 10s", "the disk is kept")
		wantSent(w, createSnapshot, 2)
		wantSent(w, detachDisk, 1)
		wantAlerts(w, 1)

		w.Start("dev")
		w.Heal()
		w.Park("dev")
	})
}

func TestADiskIsPutBackIfReadsSlowDownAfterItsDetach(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Do(w.Cloud.Stop("dev"))
		w.Until("the detach is sent", func() bool { return w.Sent(detachDisk) > 0 })
		slowDown(w, listOperations, 11*time.Second)
		w.Pass(time.Hour)
		wantSent(w, deleteDisk, 0)
		if disk, _ := w.Cloud.Disk("data"); len(disk.Users) != 1 {
			t.Errorf("the disk is attached to %v, want its VM", disk.Users)
		}
		w.WantStatus("dev", plan.Attention, "could not be read within 10s")
	})
}

func TestAPreemptionThatIsLoggedWhileTheVMStillRunsNeedsNoSweep(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Begin(w.Cloud.Preempt("dev"))
		w.Pass(5 * time.Second)
		wantPower(w, "dev", "RUNNING")
		w.Settle("dev", plan.Parked)
	}, func(o *sandbox.Options) {
		o.SweepEvery, o.Cloud.Quirks.PreemptionLoggedWhileRunning = 24*time.Hour, true
	})
}

func TestEachStopGetsAFreshTryAtParking(t *testing.T) {
	for _, method := range []string{createSnapshot, detachDisk, deleteDisk} {
		t.Run(method, func(t *testing.T) {
			run(t, func(w *world) {
				w.AddVM("dev", parkNow, "data")
				w.Inject(method, -1, simulator.Fault{Fail: simulator.ErrOrgPolicy})
				w.Do(w.Cloud.Stop("dev"))
				w.Pass(130 * time.Minute) // The next try is by now an hour off.
				w.Heal()
				w.Do(w.Cloud.Start("dev"))
				w.Do(w.Cloud.Stop("dev"))
				w.Pass(4 * time.Minute)
				w.WantStatus("dev", plan.Parked)
				wantAlerts(w, 1)
			})
		})
	}
}

func TestAStopThatIsDeclinedForLocalSSDNeedsAttentionEachNight(t *testing.T) {
	run(t, func(w *world) {
		w.Cloud.AddVM(simulator.VMSpec{Name: "dev", Labels: map[string]string{"diskpark": "park"}, LocalSSDs: 1})
		for night := 1; night <= 2; night++ {
			w.Pass(24 * time.Hour)
			w.Request(request.StopTopic, "dev")
			w.Pass(time.Minute)
			wantProblem(w, advice.RequestDeclined, "Local SSD", "gcloud compute instances stop dev")
			wantAlerts(w, night)
		}
		w.Do(w.Cloud.Shutdown("dev"))
		w.Settle("dev", stopped)
	})
}

func TestAVMThatRunsWithoutItsDiskAndHasNoWorkerNeedsAttention(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "diskpark-restart=never")
		w.LoseEvents(true)
		w.Do(w.Cloud.Start("dev"))
		wantProblem(w, advice.NoWorker, "running without disk data", "diskpark start dev")

		w.Request(request.StartTopic, "dev")
		w.Pass(10 * time.Second)
		w.WantStatus("dev", plan.Restoring)
		w.Settle("dev", running)
		w.WantFiles("dev", "data", "file-1")
	}, func(o *sandbox.Options) { o.SweepEvery = 24 * time.Hour })
}

func TestARestartThatIsGivenUpNeedsAttentionUntilTheVMRuns(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Inject(createDisk, -1, simulator.Fault{Fail: simulator.ErrQuota})
		w.Do(w.Cloud.Start("dev"))
		w.Pass(70 * time.Minute)
		w.Heal()
		w.Pass(24 * time.Hour)
		wantPower(w, "dev", "TERMINATED")
		wantProblem(w, advice.RequestGivenUp, "could not restore disk data", "diskpark start dev")

		w.Start("dev")
		w.WantFiles("dev", "data", "file-1")
		w.Park("dev")
	})
}

func TestARequestThatNoRecordCanHoldStillRaisesAnAlert(t *testing.T) {
	for name, body := range map[string]string{
		"no such VM":           `{"instance": "typo", "zone": "europe-west1-b"}`,
		"no label":             `{"instance": "plain", "zone": "europe-west1-b"}`,
		"an unwatched project": `{"instance": "plain", "zone": "europe-west1-b", "project": "other"}`,
		"a mistyped key":       `{"instnace": "plain", "zone": "europe-west1-b"}`,
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.AddVM("plain", "")
				w.Cloud.Publish(sandbox.Project, request.StopTopic, []byte(body), nil)
				w.Pass(time.Hour)
				wantAlerts(w, 1)
				wantSent(w, stopVM, 0)
			})
		})
	}
}

func TestADeleteByNameIsNotSentAfterASlowLastRead(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		aboutToDelete := func(d *record.Disk) bool { return d.DeleteByName && len(d.Intents) > 0 }
		w.Cloud.Configure(func(o *simulator.Options) {
			o.Fault = func(call simulator.Call) simulator.Fault {
				if call.Method == "compute.disks.get" && slices.ContainsFunc(w.Record("dev").Disks, aboutToDelete) {
					time.Sleep(11 * time.Second)
				}
				return simulator.Fault{}
			}
		})
		w.Do(w.Cloud.Stop("dev"))
		w.Until("the delete by name has failed", func() bool {
			return slices.ContainsFunc(w.Record("dev").History, func(e record.Event) bool {
				return strings.Contains(e.Detail, "the last read of disk data took too long")
			})
		})
		wantDisk(w, "data", true)
	}, func(o *sandbox.Options) { o.Cloud.Quirks.NoDeleteByID = true })
}
