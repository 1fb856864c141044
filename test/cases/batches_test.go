package cases_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

// withTeam gives a test VMs on one schedule, each with a file on its data disk.
func withTeam(t *testing.T, size int, env map[string]string, test func(w *world, team []string)) {
	sandboxtest.Run(t, func(w *world) {
		var team []string
		for i := range size {
			team = append(team, fmt.Sprint("vm", i))
			w.AddVM(team[i], parkNow+" diskpark-schedule=team", team[i]+"-data")
			w.Put(team[i], team[i]+"-data", "work")
		}
		test(w, team)
	}, func(o *sandbox.Options) { o.Env = env })
}

func fireTeam(w *world, topic string) {
	w.Cloud.Publish(sandbox.Project, topic, []byte(`{"schedule": "team"}`), nil)
}

func settleAll(w *world, vms []string, state plan.State) {
	for _, vm := range vms {
		w.Settle(vm, state)
	}
}

func parkTeam(w *world, team []string) {
	fireTeam(w, request.StopTopic)
	settleAll(w, team, plan.Parked)
	w.Pass(time.Hour)
	w.Cloud.ResetCalls()
}

func TestABatchKeepsWithinTheQuotaAndLeavesRoomForOneVM(t *testing.T) {
	const quota = 300
	withTeam(t, 60, map[string]string{"DISKPARK_API_QUOTA": fmt.Sprint(quota), "DISKPARK_FIRST_PARKS_PER_HOUR": "0"}, func(w *world, team []string) {
		parkedVM(w, "")
		w.Cloud.Configure(func(o *simulator.Options) { o.ReadsPerMinute, o.WritesPerMinute = quota, quota })
		fireTeam(w, request.StopTopic)
		w.Pass(150 * time.Second)
		asked := time.Now()
		if w.Start("dev"); time.Since(asked) > 110*time.Second {
			w.T.Errorf("one VM took %v to start during the batch, which is more than its operations can take", time.Since(asked))
		}
		settleAll(w, team, plan.Parked)
		fireTeam(w, request.StartTopic)
		settleAll(w, team, running)
		for _, vm := range team {
			w.WantFiles(vm, vm+"-data", "work")
		}
		if refusals := w.Cloud.OverQuota(); refusals > 0 {
			w.T.Errorf("%d calls ran into the quota", refusals)
		}
	})
}

func TestABatchReadsLittleForEachVM(t *testing.T) {
	withTeam(t, 20, nil, func(w *world, team []string) {
		parkTeam(w, team)
		fireTeam(w, request.StartTopic)
		settleAll(w, team, running)
		// One read of each VM follows its attach, and one its start.
		wantSent(w, getVM, 2*len(team))
		wantSent(w, "compute.operations.wait", 0)
		wantSent(w, "compute.snapshots.list", 1)
	})
}

func TestAStopOrALabelStillWinsOverABatchsStart(t *testing.T) {
	withTeam(t, 6, nil, func(w *world, team []string) {
		parkTeam(w, team)
		w.LoseEvents(true)
		w.Cloud.Configure(func(o *simulator.Options) { o.ListLag = 4 * time.Minute })
		w.Do(w.Cloud.LabelVM("vm0", "diskpark", "")) // The zone's list still shows the old label.
		fireTeam(w, request.StartTopic)
		w.Pass(20 * time.Second)
		w.Begin(w.Cloud.LabelVM("vm1", "diskpark", ""))
		w.Begin(w.Cloud.Stop("vm2"))
		settleAll(w, team[3:], running)
		w.Pass(2 * time.Minute)
		for _, vm := range team[:3] {
			wantPower(w, vm, "TERMINATED")
		}
	})
}

func TestABatchWorksWithoutTheZonesLists(t *testing.T) {
	withTeam(t, 6, nil, func(w *world, team []string) {
		w.Inject("compute.disks.list", 1000, simulator.Fault{Refuse: simulator.ErrForbidden})
		parkTeam(w, team)
		fireTeam(w, request.StartTopic)
		settleAll(w, team, running)
		wantAlerts(w, 0)
	})
}

func TestOneVMPagesThroughTheZoneWhenFilteredListsAreSpent(t *testing.T) {
	sandboxtest.Run(t, func(w *world) {
		parkedVM(w, "")
		w.Pass(time.Until(time.Now().Truncate(time.Minute).Add(time.Minute)))
		w.Inject("compute.operations.list", 1, simulator.Fault{Refuse: simulator.ErrRateLimit})
		w.Request(request.StartTopic, "dev")
		w.Pass(5 * time.Second)
		wantSent(w, "compute.disks.insert", 1)
		w.Settle("dev", running)
	})
}

func TestASecondBatchDoesNotFreeTheFirstFromItsQuota(t *testing.T) {
	const quota = 150
	withTeam(t, 40, map[string]string{"DISKPARK_API_QUOTA": fmt.Sprint(quota), "DISKPARK_FIRST_PARKS_PER_HOUR": "0"}, func(w *world, team []string) {
		fireTeam(w, request.StopTopic)
		w.Pass(2 * time.Minute)
		w.Cloud.Configure(func(o *simulator.Options) { o.ReadsPerMinute, o.WritesPerMinute = quota, quota })
		fireTeam(w, request.StartTopic)
		if settleAll(w, team, running); w.Cloud.OverQuota() > 0 {
			w.T.Errorf("%d calls ran into the quota", w.Cloud.OverQuota())
		}
	})
}

func TestABatchThatCanNeverReadSaysSo(t *testing.T) {
	withTeam(t, 6, nil, func(w *world, team []string) {
		parkTeam(w, team)
		w.Inject("compute.operations.list", 100_000, simulator.Fault{Refuse: simulator.ErrRateLimit})
		fireTeam(w, request.StartTopic)
		w.Pass(20 * time.Minute)
		for _, vm := range team {
			if w.Record(vm).ReadFailure == nil {
				w.T.Errorf("nothing says that %s cannot be read", vm)
			}
		}
	})
}

func TestARefusedStartInABusyBatchIsNotLeftUntilTheMinutesEnd(t *testing.T) {
	withTeam(t, 20, map[string]string{"DISKPARK_API_QUOTA": "100", "DISKPARK_FIRST_PARKS_PER_HOUR": "0"}, func(w *world, team []string) {
		parkTeam(w, team)
		var mu sync.Mutex
		var tries []time.Time
		var refused string
		w.Cloud.Configure(func(o *simulator.Options) {
			o.Fault = func(call simulator.Call) (fault simulator.Fault) {
				mu.Lock()
				defer mu.Unlock()
				if call.Method != startVM || refused != "" && call.Name != refused {
					return fault
				}
				if tries = append(tries, time.Now()); refused == "" {
					refused, fault.Refuse = call.Name, simulator.ErrUnavailable
				}
				return fault
			}
		})
		fireTeam(w, request.StartTopic)
		settleAll(w, team, running)
		mu.Lock()
		defer mu.Unlock()
		if len(tries) != 2 || tries[1].Sub(tries[0]) > 30*time.Second {
			w.T.Errorf("the refused start was tried at %v, want a second try within seconds", tries)
		}
	})
}
