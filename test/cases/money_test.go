package cases_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/price"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// addLargeVM makes dev, whose disk of 1,000 GB holds 600 GB and one file.
func addLargeVM(w *world, labels string, data simulator.Disk) {
	data.Name, data.SizeGB, data.UsedBytes = "data", 1000, 600<<30
	w.Cloud.AddVM(simulator.VMSpec{Name: "dev", Labels: sandboxtest.Labels(labels), Data: []simulator.Disk{data}})
	w.Pass(time.Second)
	w.Put("dev", "data", "notes")
}

func withEnv(env map[string]string) func(*sandbox.Options) {
	return func(o *sandbox.Options) { o.Env = env }
}

// wantSnapshotTypes checks the type of each of diskpark's snapshots.
func wantSnapshotTypes(w *world, want ...string) {
	w.T.Helper()
	var got []string
	for _, s := range w.Cloud.Snapshots() {
		if !s.AutoCreated {
			got = append(got, s.SnapshotType)
		}
	}
	if !slices.Equal(got, want) {
		w.T.Errorf("the snapshots are of types %q, want %q", got, want)
	}
}

const (
	standard = ""
	archive  = "ARCHIVE"
)

func TestAutoKeepsADiskThatItsScheduleWouldStrandUntilThatChanges(t *testing.T) {
	run(t, func(w *world) {
		addLargeVM(w, "diskpark=park", simulator.Disk{ResourcePolicies: []string{w.Cloud.AddSnapshotSchedule("default-schedule-1")}})
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(10 * time.Minute)
		w.WantStatus("dev", stopped, "default-schedule-1 would leave a full snapshot behind for ever", "$49.80 a month", "remove-resource-policies data")
		before := w.Record("dev").Tally.At
		w.Pass(2 * price.Day)
		if wantDisk(w, "data", true); !w.Record("dev").Tally.At.Equal(before) {
			w.T.Error("the record was written while nothing happened but the schedule's snapshots (P8)")
		}

		w.Do(w.Cloud.LabelVM("dev", "diskpark-after", "1h"))
		w.Settle("dev", plan.Parked)
		if reason := w.Status("dev").Disks[0].Reason; reason != "its data is safe in snapshot "+w.Cloud.Snapshots()[0].Name+
			"; parking it costs $12.00 each time, and adds $49.80 a month for ever, because its snapshot schedule then leaves a snapshot behind" {
			w.T.Errorf("the reason is %q", reason)
		}
	})
}

func TestAScheduleWhoseLastSnapshotOutlivesItsRetentionIsFoundOut(t *testing.T) {
	run(t, func(w *world) {
		expiring := w.Cloud.AddSnapshotSchedule("daily", func(s *simulator.SnapshotSchedule) {
			s.Retention = simulator.Retention{Days: 1, OnSourceDiskDelete: simulator.ApplyRetentionPolicy}
		})
		addLargeVM(w, parkNow, simulator.Disk{ResourcePolicies: []string{expiring}})
		w.Pass(price.Day)
		w.Park("dev")
		w.Pass(4 * price.Day)
		w.Start("dev")
		w.Do(w.Cloud.LabelVM("dev", "diskpark-after", "auto"))
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(10 * time.Minute)
		w.WantStatus("dev", stopped, "would leave a full snapshot behind for ever")
	}, func(o *sandbox.Options) { o.SweepEvery = 0 })
}

func TestAutoKeepsADiskInAPool(t *testing.T) {
	run(t, func(w *world) {
		addLargeVM(w, "diskpark=park", simulator.Disk{Type: "hyperdisk-balanced", StoragePool: w.Cloud.AddStoragePool("pool")})
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(2 * time.Hour)
		w.WantStatus("dev", stopped, "its storage pool is billed", "--labels diskpark-after=1h")
		wantDisk(w, "data", true)
	})
}

func TestAutoCountsOnAKnownNextStart(t *testing.T) {
	// The world begins on a Saturday at midnight. With the bin billed, a park pays after 21.6 hours.
	for start, parks := range map[string]bool{"0 22 * * *": false, "0 8 * * MON-FRI": true} {
		run(t, func(w *world) {
			addLargeVM(w, "diskpark=park diskpark-schedule=office", simulator.Disk{})
			w.Do(w.Cloud.Stop("dev"))
			w.Pass(70 * time.Minute)
			if wantDisk(w, "data", !parks); !parks {
				w.Pass(20*time.Hour + 45*time.Minute)
				w.WantStatus("dev", stopped, "starts the VM at 2000-01-01 22:00:00 UTC, which is too soon")
			}
		}, withEnv(map[string]string{"DISKPARK_RECYCLE_BIN_DAYS": "3", "DISKPARK_SCHEDULES": `{"office": {"start": "` + start + `"}}`}))
	}
}

func TestWithKeep0TheSnapshotGoesOnlyOnceTheVMRunsWithTheDisk(t *testing.T) {
	run(t, func(w *world) {
		addLargeVM(w, parkNow+" diskpark-keep=0", simulator.Disk{})
		w.Park("dev")
		w.Pass(time.Hour)
		wantSnapshotTypes(w, standard)

		// The disk is back, but the VM cannot start.
		w.Cloud.Configure(func(o *simulator.Options) { o.NoVMCapacity = []string{sandbox.Zone} })
		w.Request("diskpark-start", "dev")
		w.Pass(20 * time.Minute)
		wantDisk(w, "data", true)
		wantSnapshotTypes(w, standard)

		w.Cloud.Configure(func(o *simulator.Options) { o.NoVMCapacity = nil })
		w.Settle("dev", running)
		wantSnapshotTypes(w)
		w.Put("dev", "data", "more")
		w.Park("dev")
		w.Do(w.Cloud.Start("dev")) // It boots without the disk, and is restarted.
		w.Pass(10 * time.Minute)
		w.WantFiles("dev", "data", "notes", "more")
		wantSnapshotTypes(w)
		wantAlerts(w, 1)
	})
}

func TestWithKeep0APruneIsNotTriedAgainOnceTheDiskIsGone(t *testing.T) {
	run(t, func(w *world) {
		addLargeVM(w, parkNow+" diskpark-keep=0", simulator.Disk{})
		w.Park("dev")
		w.Inject(deleteSnapshot, -1, simulator.Fault{Refuse: simulator.ErrForbidden})
		w.Request("diskpark-start", "dev")
		w.Settle("dev", plan.Attention)
		w.Do(w.Cloud.Detach("dev", "data"))
		w.Do(w.Cloud.DeleteDisk("data"))
		w.Heal()
		w.Pass(2 * time.Hour)
		wantSnapshotTypes(w, standard)
	})
}

func TestTheArchiveLabelParksAParkedVMAgainAsArchives(t *testing.T) {
	run(t, func(w *world) {
		addLargeVM(w, "diskpark=park-all", simulator.Disk{})
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(2 * time.Hour)
		wantSnapshotTypes(w, standard, standard)

		w.Do(w.Cloud.LabelVM("dev", "diskpark-storage", "archive"))
		w.Pass(2 * time.Hour)
		w.WantStatus("dev", plan.Parked)
		wantDisk(w, "data", false)
		wantSnapshotTypes(w, archive, archive)
		if reason := w.Status("dev").Disks[0].Reason; !strings.Contains(reason, "could not be recovered from the recycle bin") {
			w.T.Errorf("the reason, %q, does not warn of the recycle bin", reason)
		}
		wantSent(w, createDisk, 2)
		wantSent(w, startVM, 0)

		w.Start("dev")
		w.WantFiles("dev", "data", "notes")
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(2 * time.Hour)
		w.WantStatus("dev", stopped, "when keeping the disk will have cost as much as parking it")
		wantSnapshotTypes(w, archive, archive)
		wantAlerts(w, 0)
	})
}

func TestADiskThatWaitsBecomesAnArchiveWithoutARestore(t *testing.T) {
	run(t, func(w *world) {
		addLargeVM(w, "diskpark=park diskpark-after=1h", simulator.Disk{})
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(40 * time.Minute)
		w.Do(w.Cloud.LabelVM("dev", "diskpark-storage", "archive"))
		w.Pass(30 * time.Minute)
		w.WantStatus("dev", plan.Parked)
		wantSnapshotTypes(w, archive)
		wantSent(w, createDisk, 0)
	})
}

func TestThePurgeTakesOnlyWhatDiskparkPrunedAndSaysWhenItMayNot(t *testing.T) {
	run(t, func(w *world) {
		addLargeVM(w, parkNow, simulator.Disk{})
		w.Park("dev")
		w.Start("dev")
		first := w.Cloud.Snapshots()[0]
		w.Do(w.Cloud.Stop("dev"))
		w.Settle("dev", plan.Attention)
		wantProblem(w, advice.PruneFailed, "compute.recoverableSnapshots.delete")
		wantDisk(w, "data", false)

		// Someone else's snapshot of the same name goes to the bin too.
		w.Cloud.AddDisk(simulator.Disk{Name: "other"})
		theirs := w.Cloud.AddSnapshot("other", simulator.Snapshot{Name: first.Name})
		w.Do(w.Cloud.DeleteSnapshot(theirs.Name))
		w.Cloud.Grant(sandbox.Worker, sandbox.Project, "compute.recoverableSnapshots.list", "compute.recoverableSnapshots.delete")
		w.Settle("dev", plan.Parked)
		if bin := w.Cloud.RecycleBin(); len(bin) != 1 || bin[0].Original.ID != theirs.ID {
			w.T.Errorf("the bin holds %+v, want only the stranger's snapshot", bin)
		}
	}, withEnv(map[string]string{"DISKPARK_PURGE_PRUNED": "true"}))
}
