package fidelity_test

import (
	"path"
	"slices"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

func TestACustomerManagedKeyGuardsTheSnapshotAndTheRestoredDisk(t *testing.T) {
	run(t, func(w *world) {
		key := simulator.EncryptionKey{KMSKeyName: kmsKey}
		addVM(w, parkNow, simulator.Disk{DiskEncryptionKey: key})
		w.Park("dev")
		w.Start("dev")
		if onSnapshot, onDisk := w.Cloud.Snapshots()[0].SnapshotEncryptionKey, disk(w, "data").DiskEncryptionKey; onSnapshot != key || onDisk != key {
			w.T.Errorf("the snapshot has key %v and the disk %v, want %v", onSnapshot, onDisk, key)
		}
		w.WantFiles("dev", "data", "file-1")
	})
}

func TestARegionalDiskComesBackInTheSameTwoZones(t *testing.T) {
	run(t, func(w *world) {
		addVM(w, parkNow, simulator.Disk{ReplicaZones: []string{otherZone, sandbox.Zone}})
		w.Park("dev")
		w.Start("dev")
		var zones []string
		for _, link := range disk(w, "data").ReplicaZones {
			zones = append(zones, path.Base(link))
		}
		if slices.Sort(zones); !slices.Equal(zones, []string{sandbox.Zone, otherZone}) {
			w.T.Errorf("zones = %q", zones)
		}
		w.WantFiles("dev", "data", "file-1")
	})
}

func TestADiskIsNeverRestoredWithoutItsKeyAndLosesNothingWhileItWaits(t *testing.T) {
	run(t, func(w *world) {
		disable := func(keys ...string) { w.Cloud.Configure(func(o *simulator.Options) { o.DisabledKeys = keys }) }
		addVM(w, parkNow, simulator.Disk{DiskEncryptionKey: simulator.EncryptionKey{KMSKeyName: kmsKey}, ResourcePolicies: []string{w.Cloud.AddSnapshotSchedule("daily")}})
		w.Park("dev")
		disable(kmsKey)
		w.Request(request.StartTopic, "dev")
		w.Settle("dev", plan.Attention)
		w.WantStatus("dev", plan.Attention, kmsKey, "its data is in snapshot")
		wantSent(w, "instances.start", 0)

		disable()
		w.Start("dev")
		w.WantFiles("dev", "data", "file-1")
		if len(disk(w, "data").ResourcePolicies) != 1 {
			t.Error("the disk has lost its snapshot schedule")
		}
	})
}

func TestALesserSettingNeverBarsTheWayToTheData(t *testing.T) {
	revoke := func(permission string) func(*world) {
		return func(w *world) { w.Cloud.Revoke(sandbox.Worker, sandbox.Project, permission) }
	}
	deleteSchedule := func(w *world) { w.Do(w.Cloud.DeleteResourcePolicy("daily")) }
	tests := map[string]struct {
		withdraw func(*world)
		lost     string
		quirks   simulator.Quirks
	}{
		"a deleted snapshot schedule":  {withdraw: deleteSchedule, lost: "Policies"},
		"the same, refused with 400":   {withdraw: deleteSchedule, lost: "Policies", quirks: simulator.Quirks{MissingPolicyIs400: true}},
		"a deleted storage pool":       {withdraw: func(w *world) { w.Cloud.Remove(w.Cloud.AddStoragePool("pool")) }, lost: "StoragePool"},
		"no right to use the schedule": {withdraw: revoke("compute.resourcePolicies.use"), lost: "Policies"},
		"no right to use the pool":     {withdraw: revoke("compute.storagePools.use"), lost: "StoragePool"},
		"no right to label":            {withdraw: revoke("compute.disks.setLabels"), lost: "Labels"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				addVM(w, parkNow, simulator.Disk{
					Type: "hyperdisk-balanced", Labels: labels("team=a"),
					StoragePool: w.Cloud.AddStoragePool("pool"), ResourcePolicies: []string{w.Cloud.AddSnapshotSchedule("daily")},
				})
				w.Park("dev")
				tt.withdraw(w)
				w.Request(request.StartTopic, "dev")
				w.Pass(2 * time.Minute)
				w.WantFiles("dev", "data", "file-1")
				w.WantStatus("dev", plan.Attention, "was restored with different settings: "+tt.lost)
				got := disk(w, "data")
				for setting, kept := range map[string]bool{"Policies": len(got.ResourcePolicies) > 0, "StoragePool": got.StoragePool != "", "Labels": len(got.Labels) > 0} {
					if kept == (setting == tt.lost) {
						t.Errorf("%s kept = %v", setting, kept)
					}
				}
				if alerts := w.Logged("attention"); len(alerts) != 1 {
					t.Errorf("alerts = %+v, want one", alerts)
				}
			}, withQuirks(tt.quirks))
		})
	}
}

func TestAnotherSpellingForcesNoSnapshotAndIsNoDrift(t *testing.T) {
	run(t, func(w *world) {
		respell := func(on bool) {
			w.Cloud.Configure(func(o *simulator.Options) {
				o.Quirks = simulator.Quirks{BetaLinks: on, BareKeyNames: on, ReportsDerivedSettings: on}
			})
		}
		addVM(w, "diskpark=park diskpark-after=15m", simulator.Disk{
			Type: "hyperdisk-throughput", StoragePool: w.Cloud.AddStoragePool("pool"), ResourcePolicies: []string{w.Cloud.AddSnapshotSchedule("daily")},
			DiskEncryptionKey: simulator.EncryptionKey{KMSKeyName: kmsKey}, Licenses: []string{"projects/vendor/global/licenses/one"},
		})
		w.Do(w.Cloud.Stop("dev"))
		w.Settle("dev", stopped)
		respell(true)
		w.Settle("dev", plan.Parked)
		w.Start("dev")
		respell(false)
		w.Pass(time.Hour)
		w.WantStatus("dev", running)
		wantSent(w, "disks.createSnapshot", 1)
	})
}

func TestADiskThatComesBackDifferentIsReportedUntilItsNextSnapshot(t *testing.T) {
	run(t, func(w *world) {
		addVM(w, parkNow, simulator.Disk{Type: "pd-ssd", SizeGB: 100})
		w.Park("dev")
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data", Type: "pd-standard", SizeGB: 200, SourceSnapshot: w.Cloud.Snapshots()[0].Name}))
		w.Request(request.StartTopic, "dev")
		w.Until("the VM runs", func() bool { return w.Power("dev") == "RUNNING" })
		w.Settle("dev", plan.Attention)
		w.WantStatus("dev", plan.Attention, "was restored with different settings", `Type is "pd-standard", was "pd-ssd"`, `SizeGB is "200", was "100"`)
		w.WantFiles("dev", "data", "file-1")

		w.Park("dev")
		w.Start("dev")
		if got := disk(w, "data"); got.SizeGB != 200 {
			w.T.Errorf("the disk has %d GB, want the 200 that it last had", got.SizeGB)
		}
	})
}

func TestABlankDiskUnderAParkedDisksNameIsAConflict(t *testing.T) {
	run(t, func(w *world) {
		addVM(w, parkNow, simulator.Disk{})
		w.Park("dev")
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data", Labels: labels("goog-terraform-provisioned=true")}))
		w.Do(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "data"}))
		blank, only := disk(w, "data"), w.Cloud.Snapshots()[0]
		for range 3 {
			w.Do(w.Cloud.Start("dev"))
			w.Pass(15 * time.Minute)
			w.Do(w.Cloud.Stop("dev"))
			w.Pass(15 * time.Minute)
		}
		w.WantStatus("dev", plan.Attention, "another disk has taken the name", only.Name)
		if kept, _ := w.Cloud.Snapshot(only.Name); kept.ID != only.ID || disk(w, "data").ID != blank.ID {
			w.T.Error("the snapshot and the blank disk were not both kept")
		}
	})
}

func TestRestoredDisksFollowThoseThatStayedAttached(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "first", "stays", "last")
		w.Do(w.Cloud.LabelDisk("stays", "diskpark", "skip"))
		w.Park("dev")
		w.Start("dev")
		var devices []string
		for _, a := range truthOf(w).Attachments[1:] {
			devices = append(devices, a.DeviceName)
		}
		if want := []string{"stays", "first", "last"}; !slices.Equal(devices, want) {
			w.T.Errorf("devices = %q, want %q", devices, want)
		}
	})
}
