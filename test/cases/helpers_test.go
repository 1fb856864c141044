// Package cases_test holds the situations that diskpark must get right, each
// played through the real functions and Google's Compute client in virtual time.
package cases_test

import (
	"slices"
	"strings"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/reconcile"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/config"
)

type world = sandboxtest.World

var run = sandboxtest.Run

const (
	parkNow = "diskpark=park diskpark-after=now"

	running = plan.State(resource.Running)
	stopped = plan.State(resource.Stopped)

	getVM          = "compute.instances.get"
	createSnapshot = "compute.disks.createSnapshot"
	createDisk     = "compute.disks.insert"
	deleteDisk     = "compute.disks.delete"
	deleteSnapshot = "compute.snapshots.delete"
	detachDisk     = "compute.instances.detachDisk"
	attachDisk     = "compute.instances.attachDisk"
	startVM        = "compute.instances.start"
	stopVM         = "compute.instances.stop"
)

// parkedVM makes VM dev with disk data, writes "file-1" to it, and parks it.
func parkedVM(w *world, moreLabels string) {
	w.T.Helper()
	w.AddVM("dev", parkNow+" "+moreLabels, "data")
	w.Put("dev", "data", "file-1")
	w.Park("dev")
}

// parkedTwice is parkedVM, and then a run that writes "file-2" and a second park. It returns both snapshots, which are kept.
func parkedTwice(w *world) (older, newest string) {
	w.T.Helper()
	parkedVM(w, "diskpark-keep=2")
	older = w.Cloud.Snapshots()[0].Name
	w.Start("dev")
	w.Put("dev", "data", "file-2")
	w.Park("dev")
	return older, w.Record("dev").Disks[0].Latest.Snapshot
}

// stopAndRefuseDeletes stops VM dev, and returns once its disk lies detached. Every delete is refused until the cloud is healed.
func stopAndRefuseDeletes(w *world) {
	w.T.Helper()
	w.Inject(deleteDisk, -1, simulator.Fault{Refuse: simulator.ErrTooManyRequests})
	w.Do(w.Cloud.Stop("dev"))
	w.Until("the delete has been tried", func() bool { return w.Sent(deleteDisk) > 0 })
}

// stopAndStallAt stops a VM, and returns once the worker that parks it has stalled at its first call of that method.
func stopAndStallAt(w *world, vm, method string) *stall {
	w.T.Helper()
	late := stallAt(w, method)
	w.Do(w.Cloud.Stop(vm))
	late.await()
	return late
}

// overwrite stores a VM's record in place of the ledger's, as an operator's order or a restore from a backup does.
func overwrite(w *world, r *record.Record) {
	w.T.Helper()
	_, err := w.App.Ledger.Put(w.T.Context(), w.Preview(r.VM.Name).Entry, r)
	w.Must(err)
}

// loseRecords deletes the VMs' records, as the loss of the ledger does.
func loseRecords(w *world, vms ...string) {
	w.T.Helper()
	for _, vm := range vms {
		w.Must(w.App.Ledger.Delete(w.T.Context(), w.Preview(vm).Entry))
	}
}

func wantSent(w *world, method string, want int) {
	w.T.Helper()
	if got := w.Sent(method); got != want {
		w.T.Errorf("diskpark called %s %d times, want %d", method, got, want)
	}
}

func wantPower(w *world, vm, want string) {
	w.T.Helper()
	if got := w.Power(vm); got != want {
		w.T.Errorf("%s is %s, want %s", vm, got, want)
	}
}

func wantDisk(w *world, disk string, exists bool) {
	w.T.Helper()
	if got := w.Exists(disk); got != exists {
		w.T.Errorf("disk %s exists = %v, want %v", disk, got, exists)
	}
}

func wantSnapshots(w *world, want int) {
	w.T.Helper()
	if got := w.Cloud.Snapshots(); len(got) != want {
		w.T.Errorf("there are %d snapshots, want %d", len(got), want)
	}
}

// wantProblem fails the test unless VM dev needs attention for that problem, and returns its next step.
func wantProblem(w *world, code advice.Code, phrases ...string) advice.Step {
	w.T.Helper()
	w.WantStatus("dev", plan.Attention, phrases...)
	status := w.Status("dev")
	if status.Code != code {
		w.T.Errorf("the problem is %q (%s), want %q", status.Code, status.Reason, code)
	}
	return status.Next
}

// wantAlert fails the test unless exactly one alert has the phrase in its reason.
func wantAlert(w *world, phrase string) {
	w.T.Helper()
	w.Pass(0) // A command can see the record before its worker has logged the alert.
	alerts := w.Logged("attention")
	matching := slices.DeleteFunc(slices.Clone(alerts), func(e sandboxtest.Entry) bool { return !strings.Contains(e.Reason, phrase) })
	if len(matching) != 1 {
		w.T.Errorf("alerts = %+v, want one that says %q", alerts, phrase)
	}
}

// runWorker has a worker look at a VM now, whether or not events and sweeps would.
func runWorker(w *world, trigger reconcile.Trigger) {
	worker := reconcile.Reconciler{Cloud: w.App.Cloud, Ledger: w.App.Ledger, Options: w.App.Options(), Log: w.App.Log, Now: w.App.Now}
	_, err := worker.Reconcile(w.T.Context(), trigger)
	w.Must(err)
}

// redeploy changes the installation's settings. It holds the cloud's lock, which orders the change before every later delivery.
func redeploy(w *world, change func(*config.Config)) {
	w.Cloud.Configure(func(*simulator.Options) { change(&w.App.Config) })
}
