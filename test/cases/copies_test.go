package cases_test

import (
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

func TestACopyThatIsMadeForAnotherVMDuringAStartStaysTheirs(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.AddVM("other", "")
		w.Inject("compute.instances.attachDisk", 3, simulator.Fault{Refuse: simulator.ErrUnavailable})
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data", SourceSnapshot: w.Cloud.Snapshots()[0].Name}))
		w.Request(request.StartTopic, "dev")
		w.Pass(2 * time.Second)
		w.Do(w.Cloud.Attach("other", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
		w.Pass(10 * time.Minute)
		wantProblem(w, advice.NameTaken)

		w.Do(w.Cloud.Detach("other", "data"))
		w.Pass(10 * time.Minute)
		wantPower(w, "dev", "TERMINATED")
	})
}

func TestALoanIsFoundThoughTheVMIsDeletedMeanwhile(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		late := stopAndStallAt(w, "dev", deleteDisk)
		w.Do(w.Cloud.DeleteVM("dev"))
		writeElsewhere(w, "file-2", func() {})
		late.land()
		w.Pass(time.Hour)
		if d := w.Record("dev").Disks[0]; w.Exists("data") || !d.OffVM.Written {
			w.T.Errorf("the disk exists = %v, and its snapshot is in doubt = %v; want it gone and in doubt", w.Exists("data"), d.OffVM.Written)
		}
	})
}
