package cli_test

import (
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// These tests hold the messages that would mislead if they said less, or said it in the wrong case.

func TestAMovedVMsSnapshotIsCalledCopiedOnlyWhileTheCopyIsSeen(t *testing.T) {
	const moved, doubt = "europe-west1-c/dev", "cannot confirm that the data is still there"
	tests := []struct {
		name string
		then func(world)
		says string
	}{
		{"the new VM has the copy", func(world) {}, "Deleting the snapshot does not change that disk"},
		{"the new VM is parked", func(w world) { w.mustRun("stop", "dev", "--zone", "europe-west1-c") }, doubt},
		{"the new VM is deleted", func(w world) { w.Do(w.Cloud.DeleteVM(moved)) }, doubt},
		{"the copy is detached", func(w world) { w.Do(w.Cloud.Detach(moved, "dev-data")) }, doubt},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			inWorld(t, func(w world) {
				snapshot := w.parkedDev("")
				w.Cloud.Grant(sandbox.Operator, sandbox.Project, "*")
				w.mustRun("move", "dev", "--to", "europe-west1-c", "--quiet")
				w.Do(w.Cloud.DeleteVM("dev"))
				tt.then(w)
				w.Pass(10 * time.Minute)
				w.want(0, "status dev --zone "+sandbox.Zone, "a move copied it with its disks to VM dev in zone europe-west1-c")
				w.want(0, "delete-snapshots dev --quiet --zone "+sandbox.Zone+" "+snapshot, tt.says)
			})
		})
	}
}

func TestStatusDoesNotAdviseDeletingAMovedVMWhoseSuccessorIsGone(t *testing.T) {
	inWorld(t, func(w world) {
		w.parkedDev("")
		w.Cloud.Grant(sandbox.Operator, sandbox.Project, "*")
		w.mustRun("move", "dev", "--to", "europe-west1-c", "--quiet")
		w.Do(w.Cloud.DeleteVM("europe-west1-c/dev"))
		if status := w.mustRun("status", "dev", "--zone", sandbox.Zone); !strings.Contains(status, "--undo") || strings.Contains(status, "instances delete") {
			t.Errorf("status should offer only the way back:\n%s", status)
		}
	})
}

func TestADeletedVMsDiskIsRestoredOnceAndSaysHowToAttachIt(t *testing.T) {
	inWorld(t, func(w world) {
		w.parkedDev("diskpark=park-all")
		w.Do(w.Cloud.DeleteVM("dev"))
		w.Pass(10 * time.Minute)
		w.want(0, "status dev", "if you want the disks, run diskpark restore")
		w.want(0, "release --all --quiet", "1 VM had already been deleted", "the only copy of 2 disks")
		w.want(0, "restore dev", "--disk=name=dev,device-name=persistent-disk-0,boot=yes", "--disk=name=dev-data,device-name=dev-data\n")
		w.Pass(10 * time.Minute)
		w.want(0, "status dev", "there is nothing to restore", "unless you want its snapshots, run diskpark delete-snapshots")
		w.Do(w.Cloud.DeleteDisk("dev-data"))
		w.want(0, "status dev", "if you want the disks, run diskpark restore")
	})
}

func TestRestoreOffersToKeepBothDisksOfOneName(t *testing.T) {
	inWorld(t, func(w world) {
		w.parkedDev("")
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "dev-data"}))
		w.want(1, "restore dev", "add --name dev-data=NEW-NAME to keep both disks", "delete and replace the disk")
	})
}

func TestTheSnapshotThatALostArchiveReplacedComesBackAsTheManualSays(t *testing.T) {
	inWorld(t, func(w world) {
		standard := w.parkedDev("")
		w.Do(w.Cloud.LabelVM("dev", "diskpark-storage", "archive"))
		w.Pass(time.Hour)
		w.Do(w.Cloud.DeleteSnapshot(w.Record("dev").Disks[0].Latest.Snapshot))
		w.Pass(10 * time.Minute)
		w.want(0, "status dev", "it was an archive snapshot")
		w.want(0, "history dev", standard)
		w.Do(w.Cloud.RecoverSnapshot(w.Cloud.RecycleBin()[0].Name))
		w.Pass(10 * time.Minute)
		w.want(0, "doctor --rebuild-ledger --quiet")
		w.want(0, "restore dev --from "+standard)
		w.want(0, "start dev")
		w.WantFiles("dev", "dev-data", "first")
	})
}

func TestAVMThatRunsWithItsDataDiskIsNotRestartedAgain(t *testing.T) {
	inWorld(t, func(w world) {
		w.parkedDev("")
		w.Pass(10 * time.Minute)
		w.Do(w.Cloud.Start("dev"))
		ready := false
		for range 600 {
			vm, _ := w.Cloud.VM("dev")
			now := vm.Status == "RUNNING" && len(vm.Disks) == 2
			if !now && (ready || vm.Labels["diskpark-state"] != "parked") {
				t.Fatalf("the VM is %s with %d disks and the labels %v; it had looked ready: %t", vm.Status, len(vm.Disks), vm.Labels, ready)
			}
			ready = now
			w.Pass(time.Second)
		}
		if !ready || w.label("dev", "diskpark-state") != "" {
			t.Errorf("after ten minutes, the VM is ready: %t, and its label is %q", ready, w.label("dev", "diskpark-state"))
		}
	})
}

func TestEnrollingARunningVMWithOnlyABootDisk(t *testing.T) {
	inWorld(t, func(w world) {
		w.AddVM("game", "")
		w.Pass(3 * time.Hour)
		w.want(0, "enroll game --quiet", "run gcloud compute instances add-labels game --project demo --zone europe-west1-b --labels diskpark=park-all")
		w.Pass(time.Minute)
		w.want(0, "status game", "running for 3 hours, since "+resource.When(w.Preview("game").VM.LastStart))
	})
}
