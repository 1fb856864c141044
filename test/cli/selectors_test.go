package cli_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// mixedFleet has two enrolled VMs with env=dev, one that is not enrolled, and one with another value.
func (w world) mixedFleet() {
	w.addVM("web", parkNow+" env=dev team=web", "pd-ssd", 100)
	w.addVM("gpu", parkNow+" env=dev team=ml", "pd-ssd", 100)
	w.addVM("plain", "env=dev", "pd-ssd", 100)
	w.addVM("db", parkNow+" env=prod", "pd-ssd", 100)
}

// namesIn returns the VMs that a command's JSON lists.
func (w world) namesIn(args ...string) (names []string) {
	w.T.Helper()
	var report struct{ VMs []struct{ Name string } }
	w.Must(json.Unmarshal([]byte(w.mustRun(append(args, "--json")...)), &report))
	for _, vm := range report.VMs {
		names = append(names, vm.Name)
	}
	return slices.Sorted(slices.Values(names))
}

func (w world) label(vm, key string) string {
	instance, _ := w.Cloud.VM(vm)
	return instance.Labels[key]
}

func TestASelectorChoosesTheVMsThatMatchEveryTerm(t *testing.T) {
	inWorld(t, func(w world) {
		w.mixedFleet()
		for _, tt := range []struct{ command, selector, want string }{
			{"status", "env=dev", "gpu web"},
			{"status", " Labels.ENV = Dev , team != ML ", "web"},
			{"status", "team!=ml", "db web"},
			{"plan", "env=dev", "gpu web"},
			{"history", "env=dev,team=ml", "gpu"},
			{"savings", "env=dev", "gpu plain web"},
		} {
			if got := strings.Join(w.namesIn(tt.command, tt.selector), " "); got != tt.want {
				t.Errorf("diskpark %s %q lists %q, want %q", tt.command, tt.selector, got, tt.want)
			}
		}
		w.want(1, "status env=dve --check", "no VM in project demo matches env=dve")
		w.want(1, "status team=", "matches team=")
		for _, wrong := range []string{"stop env=dev,", "stop env=*", "stop =dev", "stop env=dev team=ml", "restore env=dev --replace", "delete-snapshots env=dev snapshot"} {
			w.want(2, wrong, "selector")
		}
	})
}

func TestCommandsChangeTheMatchingVMsOnceAgreed(t *testing.T) {
	inWorld(t, func(w world) {
		w.mixedFleet()
		w.Put("gpu", "gpu-data", "file")
		w.want(1, "stop env=dev", "2 VMs: gpu, web.", "add --quiet")
		if w.Pass(time.Hour); w.Power("web") != "RUNNING" {
			t.Fatal("a VM was stopped without a yes")
		}
		w.want(0, "stop env=dev --quiet", "Skipping 1 matching VM", "gpu is parked", "web is parked")
		w.want(0, "verify env=dev --quiet", "gpu is verified", "web is verified")
		w.want(0, "restore env=dev --quiet", "gpu has its disks", "web has its disks")
		w.want(0, "park env=dev --quiet", "gpu is parked", "web is parked")

		// One VM's trouble does not hold up the others.
		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "web-data"}))
		w.want(1, "start env=dev --quiet", "gpu is running", "web: VM web needs attention", "1 of 2 VMs are not started")
		w.WantFiles("gpu", "gpu-data", "file")
		w.want(0, "release team=ml --quiet", "Released 1 VM")
		w.want(0, "delete-snapshots team=ml --quiet", "Deleted 1 snapshot")
		if w.Power("db") != "RUNNING" || w.Power("plain") != "RUNNING" || w.label("web", "diskpark") == "" {
			t.Error("a VM that was not chosen has been changed")
		}
	})
}

func TestStatusTakesTheNameOfADiskOrASnapshot(t *testing.T) {
	inWorld(t, func(w world) {
		w.mixedFleet()
		w.Park("gpu")
		snapshot := w.Cloud.Snapshots()[0].Name
		for _, typed := range []string{
			"GPU-Data", snapshot,
			"https://www.googleapis.com/compute/v1/projects/demo/global/snapshots/" + snapshot,
			"https://console.cloud.google.com/compute/disksDetail/zones/europe-west1-b/disks/gpu-data?authuser=1&project=demo",
		} {
			w.want(0, "status "+typed, "of VM gpu.", "gpu in europe-west1-b")
		}
		w.want(0, "status web-data", "web-data is a disk of VM web")
		w.want(1, "status projects/demo/global/snapshots/web-data", "has a snapshot named web-data")
		w.want(1, "stop web-data", "there is no VM web-data")

		w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "gpu-data"}))
		w.Do(w.Cloud.Attach("plain", simulator.AttachedDisk{Source: "gpu-data"}))
		w.want(2, "status gpu-data", "2 VMs have had a disk named gpu-data")

		w.Do(w.Cloud.DeleteVM("gpu"))
		w.Pass(time.Hour)
		w.loseRecord("gpu")
		w.want(0, "status "+snapshot, "is a snapshot of VM gpu")
	})
}

func TestEnrollShowsThePlanAndTheForecastBeforeItLabels(t *testing.T) {
	inWorld(t, func(w world) {
		w.mixedFleet()
		w.addVM("etl", "env=dev", "pd-ssd", 1000)
		w.addVM("other", "env=prod", "pd-ssd", 1000)
		w.Do(w.Cloud.Stop("etl"))
		const enroll = "enroll env=dev --labels diskpark=park-all,diskpark-after=now"
		w.want(1, enroll, "Skipping 2 VMs", "snapshotted, then parked at once", "DISK COST", "add --quiet")
		if w.label("etl", "diskpark") != "" {
			t.Fatal("a VM was labelled without a yes")
		}
		w.want(0, enroll+" --quiet", "Enrolled 2 VMs")
		w.Settle("etl", plan.Parked) // No event or sweep tells the workers.
		for vm, want := range map[string]string{"etl": "park-all", "plain": "park-all", "web": "park", "other": ""} {
			if got := w.label(vm, "diskpark"); got != want || w.label(vm, "env") == "" {
				t.Errorf("%s has diskpark=%s, want %q and its other labels", vm, got, want)
			}
		}
		w.want(0, "enroll etl", "There is nothing to enroll")
		w.want(0, "enroll --all --quiet", "Enrolled 1 VM with diskpark=park.")
		for _, wrong := range []string{"enroll", "enroll etl --all", "enroll etl --labels diskpark=", "enroll etl --labels diskpark=yes", "enroll etl --labels env=dev"} {
			w.want(2, wrong)
		}
	}, withoutEvents)
}
