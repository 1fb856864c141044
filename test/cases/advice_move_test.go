package cases_test

import (
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
)

const movedDev = "europe-west1-c/dev"

var moveCures = []cure{
	{advice.WaitForCapacity, "by a move", func(r *reader) {
		r.findsItsZoneFull()
		r.requestsStart()
		r.finds(r.diskpark(1, "start dev --timeout 2m"))
		r.readsAlert()
		r.runs("diskpark move")
		r.WantFiles(movedDev, "data", "file-1")
	}},
	{advice.StartOrMove, "", func(r *reader) {
		r.findsItsZoneFull()
		r.diskpark(0, "start dev --async")
		r.Pass(2 * time.Hour)
		r.readsStatus()
		r.readsAlert()
		r.runs("diskpark move")
		r.WantFiles(movedDev, "data", "file-1")
	}},
	{advice.FinishMove, "", func(r *reader) {
		r.findsItsZoneFull()
		r.Cloud.Configure(func(o *simulator.Options) {
			o.Fault = func(call simulator.Call) (fault simulator.Fault) {
				if call.Method == "compute.instances.insert" {
					fault.Refuse = simulator.ErrUnavailable
				}
				return fault
			}
		})
		r.finds(r.diskpark(1, "move dev --to any"))
		r.Heal()
		r.Pass(2 * sandboxtest.SweepEvery)
		r.readsAlert()
		r.runs("diskpark move")
		r.WantFiles(movedDev, "data", "file-1")
	}},
	{advice.DeleteMoved, "", func(r *reader) {
		r.findsItsZoneFull()
		moved := r.diskpark(0, "move dev --to any")
		r.Cloud.Configure(func(o *simulator.Options) { o.NoVMCapacity = nil })
		r.Do(r.Cloud.Start("dev"))
		r.Pass(time.Minute)
		r.readsAlert()
		r.runs("gcloud")
		r.runsFrom(moved, "diskpark delete-snapshots")
		if vms, disks := r.Cloud.VMs(), r.Cloud.Disks(); len(vms) != 1 || len(disks) != 2 {
			r.T.Errorf("%d VMs and %d disks are left, want the new VM and its two", len(vms), len(disks))
		}
		wantSnapshots(r.world, 0)
		r.WantFiles(movedDev, "data", "file-1")
	}},
	{advice.DeleteMoved, "after a release", func(r *reader) {
		r.findsItsZoneFull()
		r.diskpark(0, "move dev --to any")
		r.sees(r.diskpark(0, "status"), "you still pay for the old VM's disks")
		r.sees(r.diskpark(0, "delete-snapshots"), "its snapshots cannot be deleted while it exists")
		failed := r.diskpark(1, "release --all")
		r.sees(failed, "leave out the 1 VM that could not be released")
		r.finds(failed)
		status := r.diskpark(0, "status dev --zone "+sandbox.Zone)
		r.runsFrom(status, "gcloud compute instances delete")
		r.sees(r.runsFrom(status, "diskpark delete-snapshots"), "to disk data in europe-west1-c, which is attached to the new VM")
		r.diskpark(0, "release --all")
		wantSnapshots(r.world, 0)
		r.WantFiles(movedDev, "data", "file-1")
	}},
	{advice.FinishCleanUp, "", func(r *reader) {
		r.findsItsZoneFull()
		r.diskpark(0, "move dev --to any")
		r.Do(r.Cloud.DeleteVM("dev"))
		r.Pass(2 * sandboxtest.SweepEvery)
		r.readsAlert()
		withheld := r.runs("diskpark delete-snapshots")
		r.sees(withheld, "# This VM was moved to zone europe-west1-c")
		r.runsFrom(withheld, "diskpark delete-snapshots")
		wantSnapshots(r.world, 0)
		r.WantFiles(movedDev, "data", "file-1")
	}},
	{advice.StartOrMove, "after a start with gcloud", func(r *reader) {
		r.findsItsZoneFull()
		r.Begin(r.Cloud.Start("dev"))
		r.Pass(10 * time.Minute)
		r.finds(r.diskpark(0, "status dev"))
		r.runs("diskpark move")
		r.WantFiles(movedDev, "data", "file-1")
	}},
	{advice.AskToMove, "", func(r *reader) {
		parkedVM(r.world, "")
		r.finds(r.diskpark(1, "move dev --to any"))
		r.Cloud.Grant(sandbox.Operator, lab, "*")
		r.diskpark(0, "move dev --to any")
		r.WantFiles(movedDev, "data", "file-1")
	}},
}

// findsItsZoneFull parks VM dev, and gives the reader the rights to move it.
func (r *reader) findsItsZoneFull() {
	parkedVM(r.world, "")
	r.Cloud.Grant(sandbox.Operator, lab, "*")
	r.Cloud.Configure(func(o *simulator.Options) { o.NoVMCapacity = []string{sandbox.Zone} })
}
