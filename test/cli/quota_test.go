package cli_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// These show that the CLI leaves Compute Engine's quotas to the workers, and gets by when they are used up.

func withoutBrake(o *sandbox.Options) {
	o.Env = map[string]string{"DISKPARK_FIRST_PARKS_PER_HOUR": "0"}
}

// parkedFleet parks VMs that have a file on each data disk, and then holds everyone to Google's default quotas.
func (w world) parkedFleet(size, disks int) (names []string) {
	for i := range size {
		spec := simulator.VMSpec{Name: fmt.Sprintf("vm-%03d", i), Labels: sandboxtest.Labels(parkNow + " env=dev")}
		for d := range disks {
			spec.Data = append(spec.Data, simulator.Disk{Name: fmt.Sprint(spec.Name, "-data-", d)})
		}
		w.Cloud.AddVM(spec)
		for _, d := range spec.Data {
			w.Put(spec.Name, d.Name, "file")
		}
		names = append(names, spec.Name)
	}
	w.Pass(time.Second)
	for _, name := range names {
		w.setPower(name, false)
	}
	for _, name := range names {
		w.Settle(name, plan.Parked)
	}
	w.Pass(time.Until(time.Now().Add(2 * time.Minute).Truncate(time.Minute)))
	w.Cloud.Configure(func(o *simulator.Options) {
		o.ReadsPerMinute, o.WritesPerMinute, o.Times.Call = 1500, 1500, 100*time.Millisecond
		o.Limits = simulator.GoogleLimits
	})
	w.Cloud.ResetCalls()
	return names
}

// busyPast gives the zone so many old operations that each filtered list of them draws on that limit.
func (w world) busyPast() {
	var onLog func(simulator.LogEntry)
	w.Cloud.Configure(func(o *simulator.Options) { onLog, o.OnLog = o.OnLog, nil })
	w.Cloud.AddDisk(simulator.Disk{Name: "bystander"})
	for i := range 20_000 {
		w.Do(w.Cloud.LabelDisk("bystander", "count", fmt.Sprint(i)))
	}
	w.Cloud.Configure(func(o *simulator.Options) { o.OnLog = onLog })
}

func (w world) operatorsCalls() simulator.Calls { return w.Cloud.Calls().By(sandbox.Operator) }

// refuseOperator makes each of the operator's calls to Compute Engine fail, until the time has passed.
func (w world) refuseOperator(refusal *simulator.Error, lasting time.Duration) {
	end := time.Now().Add(lasting)
	w.Cloud.Configure(func(o *simulator.Options) {
		o.Fault = func(call simulator.Call) simulator.Fault {
			if call.Principal == sandbox.Operator && strings.HasPrefix(call.Method, "compute.") && time.Now().Before(end) {
				return simulator.Fault{Refuse: refusal}
			}
			return simulator.Fault{}
		}
	})
}

func TestSixtyPeopleStartTheirVMsInOneMinute(t *testing.T) {
	inWorld(t, func(w world) {
		w.busyPast()
		names := w.parkedFleet(60, 2)
		var people sync.WaitGroup
		for _, name := range names {
			people.Go(func() {
				w.want(0, "start "+name, name+" is running, with its disks")
				w.WantFiles(name, name+"-data-0", "file")
				w.WantFiles(name, name+"-data-1", "file")
			})
			time.Sleep(time.Second)
		}
		people.Wait()
		if reads := w.operatorsCalls().Reads(); reads > 5*len(names) {
			t.Errorf("the sixty commands made %d reads, want 5 each at most", reads)
		}
	}, withoutBrake)
}

func TestReleasingAllBringsBackThreeHundredVMs(t *testing.T) {
	inWorld(t, func(w world) {
		w.busyPast()
		names, began := w.parkedFleet(300, 1), time.Now()
		w.want(0, "release --all --quiet", "Released 300 VMs: diskpark's labels are removed, and no disk is parked")
		for _, name := range names {
			if vm, _ := w.Cloud.VM(name); len(vm.Disks) != 2 || vm.Labels["diskpark"] != "" {
				t.Errorf("%s has %d disks and the labels %v", name, len(vm.Disks), vm.Labels)
			}
		}
		calls := w.operatorsCalls()
		t.Logf("it took %v and %d reads", time.Since(began), calls.Reads())
		if calls.Reads() > 5*len(names) || calls.Of("compute.zoneOperations.list") > 0 || calls.Of(publish) > 3 {
			t.Errorf("it made %d reads, %d lists of operations and %d calls to publish; want 5 reads a VM at most, no such list, and a few calls for the whole fleet",
				calls.Reads(), calls.Of("compute.zoneOperations.list"), calls.Of(publish))
		}
	}, withoutBrake)
}

const publish = "pubsub.topics.publish"

func TestStartAndStopNeedNoReadOfComputeEngine(t *testing.T) {
	for name, refusal := range map[string]*simulator.Error{"a rate limit": simulator.ErrRateLimit, "an outage": simulator.ErrUnavailable} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w world) {
				w.parkedFleet(1, 1)
				w.refuseOperator(refusal, day)
				w.want(0, "start vm-000", "The request is sent anyway", "restored from", "vm-000 is running")
				w.WantFiles("vm-000", "vm-000-data-0", "file")
				w.want(0, "stop vm-000 --zone "+sandbox.Zone, "vm-000 is parked")
			})
		})
	}
}

func TestABlindStartGuessesNoZoneAndPassesOnTrouble(t *testing.T) {
	inWorld(t, func(w world) {
		w.parkedFleet(1, 1)
		w.AddVM("europe-west1-c/vm-000", parkNow)
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "vm-000-data-0"}))
		w.Pass(10 * time.Minute)
		w.refuseOperator(simulator.ErrUnavailable, day)
		if w.want(1, "stop vm-000"); w.operatorsCalls().Of(publish) > 0 {
			t.Error("a request was sent for one of two VMs of the name")
		}
		w.want(1, "start vm-000 --zone "+sandbox.Zone, "needs attention", "vm-000-data-0", "can no longer be shown")
	})
}

func TestCommandsWaitOutARateLimit(t *testing.T) {
	for command, says := range map[string]string{
		"status": "1 parked", "restore vm-000": "has its disks", "verify vm-000": "is verified", "release env=dev --quiet": "Released 1 VM",
	} {
		t.Run(command, func(t *testing.T) {
			inWorld(t, func(w world) {
				w.parkedFleet(1, 1)
				w.refuseOperator(simulator.ErrRateLimit, 3*time.Minute)
				w.want(0, command, "rate limit has been reached", says)
			})
		})
	}
}
