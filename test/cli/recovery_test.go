package cli_test

import (
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// parkedDev returns the snapshot of a VM that has been parked once, with the file "first".
func (w world) parkedDev(labels string) string {
	w.addVM("dev", parkNow+" "+labels, "pd-ssd", 100)
	w.Put("dev", "dev-data", "first")
	w.Park("dev")
	return w.Cloud.Snapshots()[0].Name
}

func (w world) wantDisks(vm string, want int) {
	w.T.Helper()
	if instance, _ := w.Cloud.VM(vm); len(instance.Disks) != want {
		w.T.Errorf("%s has %d disks attached, want %d", vm, len(instance.Disks), want)
	}
}

func TestARebuildBringsBackNoDiskThatItsOwnerRemoved(t *testing.T) {
	move := func(w world) {
		w.AddVM("heir", parkNow)
		w.Do(w.Cloud.Attach("heir", simulator.AttachedDisk{Source: "dev-data"}))
	}
	tests := []struct {
		name string
		then func(world)
		says string
	}{
		{"left detached", func(world) {}, "its disk no longer belongs to a VM"},
		{"moved to another VM", move, "it is kept, although its disk no longer belongs to a VM"},
		{"moved, and parked there", func(w world) { move(w); w.Park("heir") }, "only if you run diskpark restore --from"},
		{"deleted", func(w world) { w.Do(w.Cloud.DeleteDisk("dev-data")) }, "only if you run diskpark restore --from"},
		{"deleted after a release", func(w world) { w.mustRun("release", "dev"); w.Do(w.Cloud.DeleteDisk("dev-data")) }, "its disk no longer belongs to a VM"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			inWorld(t, func(w world) {
				w.parkedDev("")
				w.Start("dev")
				w.Do(w.Cloud.Detach("dev", "dev-data"))
				tt.then(w)
				w.Pass(20 * time.Minute)
				disks := len(w.Cloud.Disks())
				w.loseRecord("dev")
				w.want(0, "doctor --rebuild-ledger --quiet", tt.says)
				w.Pass(20 * time.Minute)
				if w.wantDisks("dev", 1); len(w.Cloud.Disks()) != disks {
					w.T.Errorf("there are %d disks, and were %d", len(w.Cloud.Disks()), disks)
				}
			})
		})
	}
}

func TestAVMThatBootedBareWithNoLedgerGetsItsDiskOnceItIsNamed(t *testing.T) {
	inWorld(t, func(w world) {
		snapshot := w.parkedDev("")
		w.loseRecord("dev")
		w.Do(w.Cloud.Start("dev"))
		w.Pass(time.Minute)
		w.want(0, "status dev", "# Disk dev-data may have been changed", "--source-snapshot="+snapshot)
		w.want(0, "doctor --rebuild-ledger --quiet")
		w.want(1, "start dev", "--from SNAPSHOT")
		w.want(0, "restore dev --from "+snapshot)
		w.want(0, "start dev")
		w.WantFiles("dev", "dev-data", "first")
	})
}

func TestWithNoLedgerABlankDiskDoesNotPassForTheParkedOne(t *testing.T) {
	inWorld(t, func(w world) {
		snapshot := w.parkedDev("")
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "dev-data"}))
		w.Do(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "dev-data", DeviceName: "dev-data"}))
		w.loseRecord("dev")
		w.Pass(time.Hour)
		w.want(1, "start dev", "is not in the ledger", "snapshot "+snapshot)
		w.want(0, "doctor --rebuild-ledger --quiet", "the disk will be restored from this snapshot")
		w.want(1, "start dev", "another disk has taken the name")
		w.want(0, "restore dev --replace --quiet")
		w.want(0, "start dev")
		w.WantFiles("dev", "dev-data", "first")
	})
}

func TestARebuildFindsADeletedVMWhoseNameLivesOnInAnotherZone(t *testing.T) {
	inWorld(t, func(w world) {
		snapshot := w.parkedDev("")
		w.Do(w.Cloud.DeleteVM("dev"))
		w.AddVM("europe-west1-c/dev", parkNow)
		w.Pass(10 * time.Minute)
		w.loseRecord("dev")
		w.want(3, "status --check", "snapshots that it left behind (1)")
		w.want(0, "doctor --rebuild-ledger --quiet", snapshot)
	})
}

func TestAReplacementThatMayNoLongerDeletePutsTheDiskBack(t *testing.T) {
	inWorld(t, func(w world) {
		first := w.parkedDev("diskpark-keep=3")
		w.Start("dev")
		w.Put("dev", "dev-data", "later")
		w.Do(w.Cloud.LabelVM("dev", "diskpark-after", "7d"))
		w.mustRun("stop", "dev")
		w.Inject("compute.disks.delete", -1, simulator.Fault{Refuse: simulator.ErrForbidden})
		w.want(1, "restore dev --replace --quiet --from "+first)
		w.Do(w.Cloud.LabelVM("dev", "diskpark-after", "unreadable"))
		w.want(0, "start dev", "the replacement was cancelled, because one of the diskpark labels is not valid")
		w.WantFiles("dev", "dev-data", "first", "later")
	})
}

func TestACancelledReplacementPutsTheNewcomerBack(t *testing.T) {
	inWorld(t, func(w world) {
		w.parkedDev("")
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "dev-data"}))
		w.Do(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "dev-data", DeviceName: "elsewhere"}))
		w.Inject("compute.disks.delete", -1, simulator.Fault{Refuse: simulator.ErrForbidden})
		w.want(1, "restore dev --replace --quiet")
		w.wantDisks("dev", 1)
		w.Heal()
		w.Do(w.Cloud.Start("dev"))
		w.Pass(20 * time.Minute)
		w.wantDisks("dev", 2)

		// It is its owner's again, so a stop does not park it; and the order can be given again.
		w.want(1, "stop dev", "another disk has taken the name")
		w.Pass(2 * time.Hour)
		w.wantDisks("dev", 2)
		w.want(0, "restore dev --replace --quiet")
		w.want(0, "start dev")
		w.WantFiles("dev", "dev-data", "first")
	})
}

func TestReplacingEndsWhenTheOwnerStartsTheVM(t *testing.T) {
	inWorld(t, func(w world) {
		w.addVM("dev", "diskpark=snapshot", "pd-ssd", 100)
		w.mustRun("stop", "dev")
		earlier := w.Cloud.Snapshots()[1].Name
		w.mustRun("start", "dev")
		w.Put("dev", "dev-data", "later")
		w.Do(w.Cloud.Stop("dev"))
		time.AfterFunc(time.Minute, func() { w.Begin(w.Cloud.Start("dev")) })
		w.want(1, "restore dev --replace --quiet --from "+earlier, "the replacement was cancelled", "was not restored from")
		w.WantFiles("dev", "dev-data", "later")
	})
}

func TestALedgerFromABackupIsMendedByARebuild(t *testing.T) {
	inWorld(t, func(w world) {
		w.addVM("dev", parkNow+" diskpark-keep=2", "pd-ssd", 100)
		w.Park("dev")
		backup := w.Record("dev")
		w.Start("dev")
		w.Put("dev", "dev-data", "later")
		w.Park("dev")
		_, err := w.App.Ledger.Put(w.T.Context(), w.Preview("dev").Entry, backup)
		w.Must(err)
		w.want(1, "start dev", "--rebuild-ledger")
		w.want(0, "doctor --rebuild-ledger --quiet")
		w.want(0, "start dev")
		w.WantFiles("dev", "dev-data", "later")
	})
}

func TestASnapshotRecoveredUnderANewIDIsTakenBack(t *testing.T) {
	inWorld(t, func(w world) {
		w.addVM("dev", parkNow, "pd-ssd", 100)
		w.Put("dev", "dev-data", "file")
		w.Park("dev")
		lost := w.Cloud.Snapshots()[0]
		w.Cloud.Revoke(sandbox.Worker, sandbox.Project, "compute.recoverableSnapshots.list")
		w.Do(w.Cloud.DeleteSnapshot(lost.Name))
		w.want(1, "start dev", "recycle bin")
		w.Do(w.Cloud.RecoverSnapshot(w.Cloud.RecycleBin()[0].Name))
		w.want(0, "start dev")
		w.WantFiles("dev", "dev-data", "file")
	})
}
