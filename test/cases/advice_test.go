package cases_test

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/config"
	"github.com/diskpark/diskpark/shared/request"
)

// Advice works: each case brings a problem about, reads the step, and does what it says.

func TestEveryStepCuresItsProblem(t *testing.T) {
	for _, cure := range cures {
		t.Run(path.Join(string(cure.action), cure.way), func(t *testing.T) {
			t.Parallel()
			r := &reader{action: cure.action}
			if strings.Contains(advice.Step{Action: cure.action}.String(), "gcloud compute") {
				r.gcloud = newGcloud(t)
			}
			r.inLab(t, func() {
				if cure.play(r); r.step == "" {
					r.T.Fatal("the case never read the advice")
				}
				r.Pass(2 * sandboxtest.SweepEvery)
				r.diskpark(0, "status --check")
			})
		})
	}
}

func TestTheCommandsForARestoreByHandWorkInAProjectWithADomain(t *testing.T) {
	t.Parallel()
	r := &reader{gcloud: newGcloud(t)}
	r.inLab(t, func() {
		pool, schedule := r.Cloud.AddStoragePool("pool"), r.Cloud.AddSnapshotSchedule("daily")
		r.parks(simulator.VMSpec{Data: []simulator.Disk{{Name: "data", Type: "hyperdisk-balanced", StoragePool: pool, ResourcePolicies: []string{schedule}}}})
		for _, command := range regexp.MustCompile(`gcloud compute .*`).FindAllString(r.diskpark(0, "status dev"), -1) {
			r.runsFrom(command, "gcloud")
		}
		r.Do(r.Cloud.Start("dev"))
		r.wantBack()
		wantSent(r.world, createDisk, 0)
		wantAlerts(r.world, 0)
	})
}

func TestEveryActionHasACase(t *testing.T) {
	for _, action := range declared(t, "step.go", "Action") {
		if !slices.ContainsFunc(cures, func(c cure) bool { return string(c.action) == action }) {
			t.Errorf("no case follows the step %s", action)
		}
	}
}

func TestTheRecoveryPageListsEveryProblemCode(t *testing.T) {
	page, err := os.ReadFile("../../docs/recovery.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, code := range declared(t, "problem.go", "Code") {
		if !regexp.MustCompile("(?m)^\\|[^|]*`" + code + "`").Match(page) {
			t.Errorf("docs/recovery.md has no row for %s", code)
		}
	}
}

// declared returns the values of a type's constants in a file of package advice.
func declared(t *testing.T, file, kind string) (values []string) {
	t.Helper()
	source, err := os.ReadFile("../../internal/advice/" + file)
	for _, match := range regexp.MustCompile(kind+` = "(.+)"`).FindAllSubmatch(source, -1) {
		values = append(values, string(match[1]))
	}
	if len(values) == 0 {
		t.Fatalf("%s declares no %s: %v", file, kind, err)
	}
	return values
}

type cure struct {
	action advice.Action
	// way tells apart the cases of one action.
	way  string
	play func(*reader)
}

var cures = append([]cure{
	{advice.WaitForCapacity, "", func(r *reader) {
		parkedVM(r.world, "")
		r.Cloud.Configure(func(o *simulator.Options) { o.NoDiskCapacity = []string{sandbox.Zone} })
		r.requestsStart()
		r.Cloud.Configure(func(o *simulator.Options) { o.NoDiskCapacity = nil })
		r.wantBack()
	}},
	{advice.WaitForRateLimit, "", func(r *reader) {
		parkedVM(r.world, "")
		r.Inject(createDisk, 2, simulator.Fault{Fail: simulator.ErrOperationRate})
		r.requestsStart()
		r.wantBack()
	}},
	{advice.WaitForReads, "", func(r *reader) {
		r.AddVM("dev", parkNow, "data")
		slowDown(r.world, listOperations, 11*time.Second)
		r.Do(r.Cloud.Stop("dev"))
		r.Pass(20 * time.Minute)
		r.readsStatus()
		r.Heal()
		r.Settle("dev", plan.Parked)
	}},
	{advice.TryLater, "", func(r *reader) {
		parkedVM(r.world, "")
		r.Cloud.Configure(func(o *simulator.Options) { o.UnreachableZones = []string{sandbox.Zone} })
		r.finds(r.diskpark(1, "status --json"))
		r.Cloud.Configure(func(o *simulator.Options) { o.UnreachableZones = nil })
	}},
	{advice.RaiseQuota, "", func(r *reader) {
		parkedVM(r.world, "")
		r.Inject(createDisk, -1, simulator.Fault{Fail: simulator.ErrQuota})
		r.requestsStart()
		r.Heal()
		r.wantBack()
	}},
	{advice.GrantPermission, "", func(r *reader) {
		parkedVM(r.world, "")
		r.Cloud.Revoke(sandbox.Worker, lab, attachDisk)
		r.requestsStart()
		wantProblem(r.world, advice.AttachFailed, attachDisk)
		r.Cloud.Grant(sandbox.Worker, lab, attachDisk)
		r.wantBack()
	}},
	{advice.MendCause, "", func(r *reader) {
		const key = "projects/keys/locations/europe-west1/keyRings/ring/cryptoKeys/key"
		r.parks(simulator.VMSpec{Data: []simulator.Disk{{Name: "data", DiskEncryptionKey: simulator.EncryptionKey{KMSKeyName: key}}}})
		r.Cloud.Configure(func(o *simulator.Options) { o.DisabledKeys = []string{key} })
		r.requestsStart()
		r.Cloud.Configure(func(o *simulator.Options) { o.DisabledKeys = nil })
		r.wantBack()
	}},
	{advice.CorrectLabel, "", func(r *reader) {
		r.AddVM("dev", "diskpark=park diskpark-after=soon", "data")
		r.Do(r.Cloud.Stop("dev"))
		r.Settle("dev", plan.Attention)
		r.readsStatus()
		r.Do(r.Cloud.LabelVM("dev", "diskpark-after", "now"))
		r.Settle("dev", plan.Parked)
	}},
	{advice.CorrectRequest, "the request", func(r *reader) {
		parkedVM(r.world, "")
		r.publishes(request.StartTopic, `{"instnace": "dev", "zone": "europe-west1-b"}`)
		r.readsAlert()
		r.publishes(request.StartTopic, `{"instance": "dev", "zone": "europe-west1-b"}`)
		r.wantBack()
	}},
	{advice.CorrectRequest, "the label", func(r *reader) {
		r.AddVM("dev", "", "data")
		r.publishes(request.StopTopic, `{"instance": "dev", "zone": "europe-west1-b"}`)
		r.readsAlert()
		r.Do(r.Cloud.LabelVM("dev", "diskpark", "park"))
		r.Request(request.StopTopic, "dev")
		r.Settle("dev", stopped)
	}},
	{advice.WatchProject, "", func(r *reader) {
		const vm, stop = "other/europe-west1-b/dev", `{"project": "other", "zone": "europe-west1-b", "instance": "dev"}`
		r.AddVM(vm, parkNow, "data")
		r.publishes(request.StopTopic, stop)
		r.readsAlert()
		redeploy(r.world, func(c *config.Config) { c.Watch = []string{"other"} })
		sandboxtest.Roles(r.T).Enforce(r.Cloud, lab, "other")
		r.publishes(request.StopTopic, stop)
		r.Until("the disk is parked", func() bool { return len(r.Cloud.Disks()) == 1 })
	}},
	{advice.SendAgain, "", func(r *reader) {
		parkedVM(r.world, "diskpark-schedule=office")
		r.Cloud.Revoke(sandbox.Worker, lab, "compute.instances.list")
		r.publishes(request.StartTopic, `{"schedule": "office"}`)
		r.readsAlert()
		r.Cloud.Grant(sandbox.Worker, lab, "compute.instances.list")
		r.publishes(request.StartTopic, `{"schedule": "office"}`)
		r.wantBack()
	}},
	{advice.CheckSettings, "", func(r *reader) {
		r.parks(simulator.VMSpec{Data: []simulator.Disk{{Name: "data", ResourcePolicies: []string{r.Cloud.AddSnapshotSchedule("daily")}}}})
		r.Do(r.Cloud.DeleteResourcePolicy("daily"))
		r.requestsStart()
		r.Do(r.Cloud.AddDiskPolicy("data", r.Cloud.AddSnapshotSchedule("nightly")))
		r.Park("dev")
		r.Start("dev")
		if disk, _ := r.Cloud.Disk("data"); len(disk.ResourcePolicies) != 1 {
			r.T.Errorf("the disk has the schedules %q, want the new one", disk.ResourcePolicies)
		}
	}},
	{advice.Upgrade, "", func(r *reader) {
		// There is no newer release to run, so the record's version comes down to this one's instead.
		ours, newer := fmt.Appendf(nil, `"format":%d`, record.RecordFormat), []byte(`"format":999`)
		parkedVM(r.world, "")
		r.editsRecord(func(stored []byte) []byte { return bytes.Replace(stored, ours, newer, 1) })
		r.finds(r.diskpark(3, "status dev --check"))
		r.editsRecord(func(stored []byte) []byte { return bytes.Replace(stored, newer, ours, 1) })
		r.starts()
	}},
	{advice.UpgradeInstallation, "", func(r *reader) {
		// The first release's heartbeat stands in for its functions, and this release's next sweep for the upgrade.
		parkedVM(r.world, "")
		const key = "meta/heartbeat"
		was, err := r.Store.Get(r.T.Context(), key)
		r.Must(err)
		_, err = r.Store.Put(r.T.Context(), key, fmt.Appendf(nil, `{"format": 1, "at": %q}`, time.Now().Format(time.RFC3339)), was.Version)
		r.Must(err)
		r.finds(r.diskpark(1, "restore dev"))
		r.Pass(sandboxtest.SweepEvery + time.Second)
		r.diskpark(0, "restore dev")
		wantDisk(r.world, "data", true)
	}},
	{advice.DeleteRecord, "", func(r *reader) {
		parkedVM(r.world, "")
		r.editsRecord(func([]byte) []byte { return []byte(`{"format": 1, "disks": "damaged"}`) })
		r.finds(r.diskpark(3, "status dev --check"))
		r.deletesRecord()
		r.runs("diskpark doctor")
		r.starts()
	}},
	{advice.MendOrCancel, "mend", func(r *reader) {
		earlier := r.cannotReplace()
		r.Cloud.Grant(sandbox.Worker, lab, "compute.disks.create")
		r.Pass(70 * time.Minute)
		if disk, _ := r.Cloud.Disk("data"); path.Base(disk.SourceSnapshot) != earlier {
			r.T.Errorf("the disk was made from %q, want %s", disk.SourceSnapshot, earlier)
		}
	}},
	{advice.MendOrCancel, "cancel", func(r *reader) {
		r.cannotReplace()
		r.Do(r.Cloud.Start("dev"))
		r.wantBack("file-2")
	}},

	{advice.RunDoctor, "", func(r *reader) {
		parkedVM(r.world, "")
		r.Pass(sandboxtest.SweepEvery)
		const topic, publish = "projects/" + lab + "/topics/" + request.StopTopic, "pubsub.topics.publish"
		r.Cloud.Revoke(sandbox.Sweeper, topic, publish)
		r.Pass(time.Hour)
		r.finds(r.diskpark(3, "status --check --json"))
		r.sees(r.diskpark(1, "doctor"), "service_name=diskpark-sweep' --limit 20 --project "+lab)
		r.sees(fmt.Sprint(r.Logged("sweep-failed")), request.StopTopic)
		r.Cloud.Grant(sandbox.Sweeper, topic, publish)
	}},
	{advice.RebuildLedger, "", func(r *reader) {
		parkedVM(r.world, "")
		r.deletesRecord()
		r.requestsStart()
		r.runs("diskpark doctor")
		r.starts()
	}},
	{advice.Start, "given up", func(r *reader) {
		parkedVM(r.world, "")
		r.givesUp(request.StartTopic, createDisk)
		r.runs("diskpark start")
		r.wantBack()
	}},
	{advice.Start, "no worker", func(r *reader) {
		parkedVM(r.world, "")
		r.LoseEvents(true)
		r.Do(r.Cloud.Start("dev"))
		r.readsStatus()
		r.runs("diskpark start")
		r.WantFiles("dev", "data", "file-1")
	}},
	{advice.Stop, "", func(r *reader) {
		r.AddVM("dev", parkNow, "data")
		r.givesUp(request.StopTopic, stopVM)
		r.runs("diskpark stop")
		wantDisk(r.world, "data", false)
	}},
	{advice.Replace, "keeping both", func(r *reader) {
		parkedVM(r.world, "")
		r.Do(r.Cloud.CreateDisk(simulator.Disk{Name: "data"}))
		other, _ := r.Cloud.Disk("data")
		r.readsStatus()
		r.runs("diskpark restore", "NEW-NAME", "dev-data")
		r.starts()
		if now, _ := r.Cloud.Disk("data"); now.ID != other.ID {
			r.T.Error("the other disk is gone")
		}
	}},
	{advice.Replace, "stopped", func(r *reader) {
		parkedVM(r.world, "")
		r.Do(r.Cloud.CreateDisk(simulator.Disk{Name: "data", Labels: sandboxtest.Labels("goog-terraform-provisioned=true")}))
		r.readsStatus()
		r.runs("diskpark restore", "with diskpark restore", "") // It passes over the first command.
		r.starts()
	}},
	{advice.Replace, "running on the other disk", func(r *reader) {
		parkedVM(r.world, "")
		r.Do(r.Cloud.CreateDisk(simulator.Disk{Name: "data"}))
		r.Do(r.Cloud.Attach("dev", simulator.AttachedDisk{Source: "data"}))
		r.Do(r.Cloud.Start("dev"))
		r.Pass(time.Hour)
		r.readsStatus()
		r.Do(r.Cloud.Stop("dev"))
		r.runs("diskpark restore", "with diskpark restore", "") // It passes over the first command.
		r.starts()
	}},
	{advice.RestoreAsName, "", func(r *reader) {
		parkedVM(r.world, "")
		r.AddVM("other", "", "data")
		r.readsStatus()
		r.runs("diskpark restore", "NEW-NAME", "dev-data")
		r.starts()
	}},
	{advice.RestoreOlderAsName, "", func(r *reader) {
		parkedVM(r.world, "")
		r.Do(r.Cloud.CreateDisk(simulator.Disk{Name: "data", SourceSnapshot: r.Cloud.Snapshots()[0].Name}))
		r.AddVM("other", "")
		r.Do(r.Cloud.Attach("other", simulator.AttachedDisk{Source: "data"}))
		r.readsStatus()
		r.runs("diskpark restore", "NEW-NAME", "dev-data")
		r.starts()
	}},
	{advice.ProtectSnapshots, "", func(r *reader) {
		parkedVM(r.world, "")
		r.Do(r.Cloud.DeleteSnapshot(r.Cloud.Snapshots()[0].Name))
		r.Pass(2 * sandboxtest.SweepEvery)
		r.readsStatus()
		r.runs("diskpark start")
		r.wantBack()
	}},
	{advice.RecoverSnapshot, "from the bin", func(r *reader) {
		parkedVM(r.world, "")
		r.Cloud.Revoke(sandbox.Worker, lab, "compute.recoverableSnapshots.list")
		r.Do(r.Cloud.DeleteSnapshot(r.Cloud.Snapshots()[0].Name))
		r.requestsStart()
		r.Do(r.Cloud.RecoverSnapshot(r.Cloud.RecycleBin()[0].Name))
		r.wantBack()
	}},
	{advice.RecoverSnapshot, "an older one", func(r *reader) {
		r.Cloud.Configure(func(o *simulator.Options) { o.RecycleBinDays = simulator.NoRecycleBin })
		parkedVM(r.world, "diskpark-keep=2")
		older := r.Cloud.Snapshots()[0].Name
		r.Start("dev")
		r.Park("dev")
		r.Do(r.Cloud.DeleteSnapshot(r.Record("dev").Disks[0].Latest.Snapshot))
		r.readsStatus()
		r.chooses(older)
	}},
	{advice.FindCopy, "", func(r *reader) {
		parkedVM(r.world, "diskpark-storage=archive")
		r.Do(r.Cloud.DeleteSnapshot(r.Cloud.Snapshots()[0].Name))
		r.requestsStart()
		r.sees(r.runs("diskpark delete-snapshots"), "gives up disk data: from then on, VM dev starts without it")
		r.Settle("dev", running)
	}},
	{advice.ChooseSnapshot, "", func(r *reader) {
		parkedVM(r.world, "")
		r.deletesRecord()
		r.Do(r.Cloud.Start("dev"))
		r.Pass(time.Minute)
		r.diskpark(0, "doctor --rebuild-ledger")
		r.readsStatus()
		r.chooses(r.Cloud.Snapshots()[0].Name)
	}},
	{advice.RestoreAsType, "the machine type", func(r *reader) {
		r.outgrowsItsDisk()
		r.Do(r.Cloud.SetMachineType("dev", "c3-standard-4"))
		r.wantBack()
	}},
	{advice.RestoreAsType, "the disk type", func(r *reader) {
		r.outgrowsItsDisk()
		r.runs("diskpark restore")
		r.wantBack()
	}},
	{advice.LeavePool, "", func(r *reader) {
		r.parks(simulator.VMSpec{Data: []simulator.Disk{{Name: "data", Type: "hyperdisk-balanced", StoragePool: r.Cloud.AddStoragePool("pool")}}})
		r.Inject(createDisk, -1, simulator.Fault{Fail: simulator.ErrNoCapacity})
		r.requestsStart()
		r.Heal() // The simulator's pools never fill, so the disk's own settings must show the cure.
		r.runs("diskpark restore")
		r.wantBack()
		if disk, _ := r.Cloud.Disk("data"); disk.StoragePool != "" {
			r.T.Errorf("the disk is in %s", disk.StoragePool)
		}
	}},
	{advice.RestoreOrDelete, "restore", func(r *reader) {
		r.orphans()
		r.readsStatus()
		r.runs("diskpark restore")
		r.runs("diskpark delete-snapshots")
		r.wantOnDisk("data")
		wantSnapshots(r.world, 0)
	}},
	{advice.RestoreOrDelete, "delete", func(r *reader) {
		r.orphans()
		r.readsStatus()
		r.runsFrom(r.runs("diskpark delete-snapshots"), "diskpark delete-snapshots") // An only copy has to be named.
		wantSnapshots(r.world, 0)
	}},
	{advice.DeleteSnapshots, "spared ones", func(r *reader) {
		r.hoards()
		r.runs("diskpark delete-snapshots")
		r.Settle("dev", plan.Parked)
	}},
	{advice.DeleteSnapshots, "retention", func(r *reader) {
		r.hoards()
		r.Do(r.Cloud.LabelVM("dev", "diskpark-keep", "98"))
		r.Start("dev")
		r.Until("deletes the extra snapshots", func() bool { return r.Sent(deleteSnapshot) > 0 })
		r.Pass(time.Minute)
		r.Park("dev")
	}},

	{advice.DetachDisk, "a regional disk in its place", func(r *reader) {
		parkedVM(r.world, "")
		other := r.Cloud.AddDisk(regional("other"))
		r.Do(r.Cloud.Attach("dev", simulator.AttachedDisk{Source: other.SelfLink, DeviceName: "data"}))
		r.requestsStart()
		r.runs("gcloud")
		r.wantBack()
	}},
	{advice.DetachDisk, "on another VM", func(r *reader) {
		parkedVM(r.world, "")
		r.AddVM("rescue", "")
		r.Inject(attachDisk, -1, simulator.Fault{Refuse: simulator.ErrNotReady})
		r.Request(request.StartTopic, "dev")
		r.Pass(3 * time.Minute)
		r.Do(r.Cloud.Attach("rescue", simulator.AttachedDisk{Source: "data"}))
		r.Heal()
		r.readsStatus()
		r.runs("gcloud")
		r.wantBack()
	}},
	{advice.AttachBootDisk, "", func(r *reader) {
		parkedVM(r.world, "")
		vm, _ := r.Cloud.VM("dev")
		r.Do(r.Cloud.Detach("dev", vm.Disks[0].DeviceName))
		r.Cloud.Configure(func(o *simulator.Options) { o.Quirks.BootlessRefusesDataDisk = true })
		r.requestsStart()
		r.runs("gcloud", "DISK", path.Base(vm.Disks[0].Source))
		r.wantBack()
	}},
	{advice.DeleteDisk, "", func(r *reader) {
		parkedVM(r.world, "")
		redeploy(r.world, func(c *config.Config) { c.Delete = false })
		r.Inject(createDisk, 1, simulator.Fault{LeaveFailed: true})
		r.Request(request.StartTopic, "dev")
		r.Pass(10 * time.Minute)
		r.readsAlert()
		r.runs("gcloud")
		r.wantBack()
	}},
	{advice.CopyDisk, "", func(r *reader) {
		r.orphans()
		r.Do(r.Cloud.CreateDisk(simulator.Disk{Name: "data"}))
		r.finds(r.diskpark(1, "restore dev"))
		r.runs("gcloud", "NEW-NAME", "copy")
		r.wantOnDisk("copy")
		r.diskpark(0, "delete-snapshots dev "+r.Cloud.Snapshots()[0].Name)
	}},
	{advice.CopyOrReplace, "", func(r *reader) {
		r.orphans()
		r.AddVM("dev", parkNow, "data")
		r.finds(r.diskpark(1, "restore dev"))
		r.runs("diskpark stop")
		r.starts()
	}},
	{advice.HandOver, "zonal", func(r *reader) { r.handsOver(simulator.Disk{Name: "data"}) }},
	{advice.HandOver, "regional", func(r *reader) { r.handsOver(regional("data")) }},
	{advice.Resume, "", func(r *reader) {
		r.AddVM("dev", parkNow, "data")
		r.Put("dev", "data", "file-1")
		r.Do(r.Cloud.Suspend("dev"))
		r.requestsStart()
		r.runs("gcloud")
		r.wantBack()
	}},
	{advice.StopWithGcloud, "", func(r *reader) {
		r.adds(simulator.VMSpec{LocalSSDs: 1, Data: []simulator.Disk{{Name: "data"}}})
		r.Request(request.StopTopic, "dev")
		r.Settle("dev", plan.Attention)
		r.readsStatus()
		r.runs("gcloud")
		r.Settle("dev", plan.Parked)
	}},
	{advice.DisownSnapshot, "", func(r *reader) {
		parkedVM(r.world, "")
		good := r.Cloud.Snapshots()[0]
		description := strings.NewReplacer(good.Name, "damaged", `"vmId"`, `"other"`).Replace(good.Description)
		r.Cloud.AddSnapshot(r.Cloud.Disks()[0].Name, simulator.Snapshot{Name: "damaged", Description: description, Labels: good.Labels})
		r.requestsStart()
		r.runs("gcloud")
		r.wantBack()
	}},

	{advice.ListVMs, "", func(r *reader) {
		parkedVM(r.world, "")
		r.finds(r.diskpark(1, "start notebook"))
		r.sees(r.runs("diskpark status"), "dev")
		r.starts()
	}},
	{advice.ListSnapshots, "", func(r *reader) {
		parkedVM(r.world, "")
		snapshot := r.Cloud.Snapshots()[0].Name
		r.finds(r.diskpark(1, "restore dev --from yesterday"))
		r.sees(r.runs("diskpark history"), snapshot)
		r.diskpark(0, "restore dev --from "+snapshot)
	}},
	{advice.ShowStatus, "", func(r *reader) {
		parkedVM(r.world, "")
		r.finds(r.diskpark(1, "start dev --timeout 10s"))
		r.sees(r.runs("diskpark status"), "restoring")
		r.wantBack()
	}},
	{advice.ShowHistory, "", func(r *reader) {
		parkedVM(r.world, "")
		time.AfterFunc(10*time.Second, func() { r.Begin(r.Cloud.Stop("dev")) })
		r.finds(r.diskpark(1, "start dev"))
		r.sees(r.runs("diskpark history"), "stop by "+simulator.Owner)
		r.starts()
	}},
	{advice.ReleaseAll, "", func(r *reader) {
		parkedVM(r.world, "")
		r.AddVM("other", parkNow)
		r.Inject(createDisk, -1, simulator.Fault{Fail: simulator.ErrQuota})
		r.finds(r.diskpark(1, "release --all"))
		r.Heal()
		r.runs("diskpark release", " again", "")
		r.wantOnDisk("data")
	}},
	{advice.Enroll, "", func(r *reader) {
		r.AddVM("dev", "", "data")
		r.finds(r.diskpark(1, "stop dev"))
		r.runs("gcloud")
		r.diskpark(0, "stop dev")
		wantSnapshots(r.world, 1)
	}},
	{advice.LogIn, "", func(r *reader) {
		// Logging in takes Google and a browser, so the credentials are exchanged by hand.
		parkedVM(r.world, "")
		loggedIn := r.transport
		r.transport = expiredLogin{}
		r.finds(r.diskpark(1, "start dev"))
		r.transport = loggedIn
		r.starts()
	}},
	{advice.SetProject, "", func(r *reader) {
		parkedVM(r.world, "")
		r.installation = ""
		r.finds(r.diskpark(1, "start dev"))
		r.installation = lab
		r.starts()
	}},
	{advice.ChooseInstallation, "", func(r *reader) {
		r.AddVM("other/europe-west1-b/dev", parkNow, "data")
		sandboxtest.Roles(r.T).Enforce(r.Cloud, lab, "other")
		r.Pass(sandboxtest.SweepEvery)
		r.finds(r.diskpark(1, "stop dev --project other"))
		redeploy(r.world, func(c *config.Config) { c.Watch = []string{"other"} })
		r.Pass(sandboxtest.SweepEvery)
		r.sees(r.diskpark(0, "stop dev --project other"), "dev is parked")
	}},
	{advice.AskForAccess, "", func(r *reader) {
		const permission = "compute.instances.list"
		parkedVM(r.world, "")
		r.Cloud.Revoke(sandbox.Operator, lab, permission)
		r.finds(r.diskpark(1, "status"))
		r.sees(r.diskpark(1, "doctor"), "you lack these permissions: "+permission)
		sandboxtest.Roles(r.T).Enforce(r.Cloud, lab)
		r.starts()
	}},
	{advice.Install, "", func(r *reader) {
		parkedVM(r.world, "")
		r.Cloud.Configure(func(o *simulator.Options) { o.EnforceIAM = false })
		r.installation = "other"
		r.finds(r.diskpark(1, "start dev --project "+lab))
		r.installation = lab
		r.starts()
	}},
}, slices.Concat(moneyCures, moveCures, brakeCures, rehearsalCures, scheduleCures)...)
