package e2e_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/internal/rig/testenv"
)

// sandboxShell starts `diskpark sandbox` with a default installation's permissions. It
// returns a function that runs a command line in a shell that has sourced its env file.
func sandboxShell(t *testing.T, settings ...string) func(line string) string {
	t.Helper()
	testenv.Gcloud(t)
	binary, dir := testenv.Diskpark(t), t.TempDir()
	log, err := os.Create(filepath.Join(dir, "log"))
	must(t, err)
	cmd := testenv.Tool(t, binary, "").Command("sandbox", "--dir", dir, "--enforce-iam", "../../terraform/permissions.json")
	cmd.Stdout, cmd.Stderr, cmd.Env = log, log, append(cmd.Env, settings...)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // It is killed as the test ends.
		if said, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("diskpark sandbox:\n%s", said)
		}
		must(t, log.Close())
	})
	env := filepath.Join(dir, "env")
	until(t, func() string {
		if _, err := os.Stat(env); err != nil {
			return "the sandbox is not ready"
		}
		return ""
	})

	bash := testenv.Tool(t, "bash", "install bash")
	return func(line string) string {
		t.Helper()
		return strings.TrimSpace(bash.Run("-ec", `. "$0"; binary=$1; diskpark() { "$binary" "$@"; }; `+line, env, binary))
	}
}

// consoleVM is the console's "equivalent code" for a new VM with one more disk, whose device name is left to Google.
const consoleVM = `
gcloud compute resource-policies create snapshot-schedule default-schedule-1 --region=europe-west1 \
  --max-retention-days=14 --on-source-disk-delete=keep-auto-snapshots --daily-schedule --start-time=04:00
schedule=projects/demo/regions/europe-west1/resourcePolicies/default-schedule-1
gcloud compute instances create instance-1 --machine-type=e2-medium \
  --network-interface=network-tier=PREMIUM,stack-type=IPV4_ONLY,subnet=default \
  --metadata=enable-osconfig=TRUE --maintenance-policy=MIGRATE --provisioning-model=STANDARD \
  --scopes=storage-ro,logging-write,monitoring-write,service-management,service-control,trace \
  --create-disk=auto-delete=yes,boot=yes,device-name=instance-1,disk-resource-policy=$schedule,image=projects/debian-cloud/global/images/debian-12-bookworm-v20260101,mode=rw,size=10,type=pd-balanced \
  --create-disk=disk-resource-policy=$schedule,mode=rw,name=disk-1,size=100,type=pd-balanced \
  --no-shielded-secure-boot --shielded-vtpm --shielded-integrity-monitoring --reservation-affinity=any \
  --labels=goog-ops-agent-policy=v2-x86-template-1-4-0,goog-ec-src=vm_add-gcloud
gcloud compute disks add-labels disk-1 --labels=goog-ec-src=vm_add-gcloud`

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &value))
	return value
}

func TestAVMFromTheConsoleIsParkedTwiceAndKeepsBothFiles(t *testing.T) {
	const (
		compute = "curl -fsS $DISKPARK_SANDBOX/compute/v1/projects/demo/"
		device  = "$DISKPARK_SANDBOX/guest/europe-west1-b/instance-1/disks/persistent-disk-1/"
	)
	sh := sandboxShell(t)
	settle := func(state string) {
		t.Helper()
		until(t, func() string {
			status := sh("diskpark status instance-1 --json")
			if decode[struct{ VMs []struct{ State string } }](t, status).VMs[0].State != state {
				return "the VM is not " + state + ": " + status
			}
			return ""
		})
	}
	look := func() (simulator.Instance, simulator.Disk) {
		return decode[simulator.Instance](t, sh(compute+"zones/europe-west1-b/instances/instance-1")),
			decode[simulator.Disk](t, sh(compute+"zones/europe-west1-b/disks/disk-1"))
	}
	sh(consoleVM)
	sh("gcloud compute instances add-labels instance-1 --labels=diskpark=park,diskpark-after=now")
	vmBefore, diskBefore := look()
	if len(diskBefore.ResourcePolicies) != 1 {
		t.Fatalf("the disk has the policies %q, want the console's schedule", diskBefore.ResourcePolicies)
	}

	var sources []string
	for _, round := range []struct{ file, start string }{
		{"file-1", "gcloud compute instances start instance-1"},
		{"file-2", `gcloud pubsub topics publish diskpark-start --message='{"instance": "instance-1", "zone": "europe-west1-b"}'`},
	} {
		sh("curl -fsS -X PUT -d " + round.file + " " + device + round.file)
		sh("gcloud compute instances stop instance-1")
		settle("parked")
		if left := sh("gcloud compute disks list --format='value(name)'"); left != "instance-1" {
			t.Errorf("while parked there are the disks %q, want only the boot disk", left)
		}
		sh(round.start)
		settle("running")

		vm, disk := look()
		if !reflect.DeepEqual(vm.Disks, vmBefore.Disks) || !maps.Equal(disk.Labels, diskBefore.Labels) ||
			!slices.Equal(disk.ResourcePolicies, diskBefore.ResourcePolicies) || disk.Type != diskBefore.Type {
			t.Errorf("after %s the VM has %+v and the disk is %+v; they were %+v and %+v", round.file, vm.Disks, disk, vmBefore.Disks, diskBefore)
		}
		sources = append(sources, disk.SourceSnapshot)
	}

	if files := sh("curl -fsS -w ' ' " + device + "file-1 " + device + "file-2"); files != "file-1 file-2" {
		t.Errorf("the disk holds %q, want both files", files)
	}
	if sources[0] == "" || sources[0] == sources[1] {
		t.Errorf("the disk came back from %q, want a new snapshot each time", sources)
	}
	sh("diskpark status --check")
}
