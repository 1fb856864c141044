package fidelity_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/decide"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

// hold is one reason to keep disk data of VM dev.
type hold struct {
	vm         simulator.VMSpec
	disk       simulator.Disk
	attachment simulator.AttachedDisk
	// first runs before the disk is made, and then after.
	first, then func(*world)

	reason     string
	noSnapshot bool
	// end takes the reason away, where that can be done.
	end func(*world)
}

func lacking(resource, permission string, h hold) hold {
	h.then = func(w *world) { w.Cloud.Revoke(sandbox.Worker, resource, permission) }
	h.end = func(w *world) { w.Cloud.Grant(sandbox.Worker, resource, permission) }
	h.reason = permission
	return h
}

func labelDisk(key, value string) func(*world) {
	return func(w *world) { w.Do(w.Cloud.LabelDisk("data", key, value)) }
}

func usesBackups(namesIDs bool) func(*world) {
	return func(w *world) {
		w.Cloud.Configure(func(o *simulator.Options) { o.DisabledServices, o.Quirks.BackupPlansNameIDs = nil, namesIDs })
	}
}

func holds() map[string]hold {
	const (
		terraform = "goog-terraform-provisioned=true"
		optedIn   = "diskpark=handed-over"
		account   = "app@demo.iam.gserviceaccount.com"
	)
	onVM := func(pairs string) simulator.VMSpec { return simulator.VMSpec{Labels: labels(pairs)} }
	onDisk := func(pairs string) simulator.Disk { return simulator.Disk{Labels: labels(pairs)} }
	crowded := simulator.Disk{Labels: map[string]string{}}
	for i := range 63 {
		crowded.Labels[fmt.Sprint("label-", i)] = "x"
	}
	readOnly := simulator.AttachedDisk{Mode: "READ_ONLY"}
	replicas := []string{sandbox.Zone, otherZone}
	instant := func(w *world) { w.Must(w.Cloud.TakeInstantSnapshot("data", "instant")) }
	role := func(w *world) { w.Must(w.Cloud.BindRole("data", "roles/viewer", "user:a@example.com")) }
	tag := func(w *world) { w.Must(w.Cloud.BindTag("data", "tagValues/1")) }
	scheduled := hold{first: func(w *world) { w.Cloud.AddSnapshotSchedule("daily") }, disk: simulator.Disk{ResourcePolicies: []string{"daily"}}}

	return map[string]hold{
		"a customer-supplied key": {
			disk: simulator.Disk{DiskEncryptionKey: simulator.EncryptionKey{RawKey: "a2V5"}}, reason: "customer-supplied encryption key", noSnapshot: true,
		},
		"attached to another VM too": {
			attachment: readOnly, reason: "also attached to VM other", noSnapshot: true,
			then: func(w *world) {
				w.Cloud.AddVM(simulator.VMSpec{Name: "other", Attach: []simulator.AttachedDisk{{Source: "data", Mode: "READ_ONLY"}}})
			},
			end: func(w *world) { w.Do(w.Cloud.Detach("other", "data")) },
		},
		"a multi-writer Hyperdisk":       {disk: simulator.Disk{Type: "hyperdisk-balanced", AccessMode: "READ_WRITE_MANY"}, reason: "READ_WRITE_MANY"},
		"a read-only Hyperdisk":          {disk: simulator.Disk{Type: "hyperdisk-ml", AccessMode: "READ_ONLY_MANY"}, attachment: readOnly, reason: "READ_ONLY_MANY", noSnapshot: true},
		"a multi-writer Persistent Disk": {disk: simulator.Disk{Type: "pd-ssd", MultiWriter: true}, reason: "multi-writer"},
		"a replica":                      {disk: simulator.Disk{AsyncPrimaryDisk: &simulator.Replication{Disk: "far"}}, reason: "replication"},
		"a replicated disk":              {disk: simulator.Disk{AsyncSecondaryDisks: map[string]simulator.Secondary{"far": {}}}, reason: "replication"},
		"a consistency group": {
			first: func(w *world) { w.Cloud.AddConsistencyGroup("group") },
			disk:  simulator.Disk{ResourcePolicies: []string{"group"}}, reason: "consistency group group",
		},
		"an instant snapshot":          {then: instant, reason: "instant snapshots would be deleted"},
		"a regional instant snapshot":  {disk: simulator.Disk{ReplicaZones: replicas}, then: instant, reason: "instant snapshots would be deleted"},
		"an IAM policy":                {then: role, reason: "IAM policy would be lost"},
		"a regional disk's IAM policy": {disk: simulator.Disk{ReplicaZones: replicas}, then: role, reason: "IAM policy would be lost"},
		"a tag":                        {then: tag, reason: "tag bindings would be lost"},
		"a regional disk's tag":        {disk: simulator.Disk{ReplicaZones: replicas}, then: tag, reason: "tag bindings would be lost"},
		"too many labels":              {disk: crowded, reason: "too large to store on a snapshot", end: labelDisk("label-0", "")},
		"too long a description":       {disk: simulator.Disk{Description: strings.Repeat("d", 2000)}, reason: "too large to store on a snapshot"},
		"another project":              {disk: simulator.Disk{Name: "elsewhere/" + sandbox.Zone + "/data"}, reason: "another project", noSnapshot: true},

		"a managed instance group": {
			vm:   simulator.VMSpec{Metadata: map[string]string{"created-by": "projects/1/regions/europe-west1/instanceGroupManagers/web"}},
			disk: onDisk(optedIn), reason: "managed instance group",
		},
		"a GKE node":                        {vm: onVM("goog-gke-node="), disk: onDisk(optedIn), reason: "GKE manages it"},
		"a GKE volume":                      {disk: onDisk(optedIn + " goog-gke-volume="), reason: "GKE manages it"},
		"Dataproc":                          {vm: onVM("goog-dataproc-cluster-name=c"), disk: onDisk(optedIn), reason: "Dataproc manages it"},
		"Cloud Workstations":                {vm: onVM("goog-workstations="), disk: onDisk(optedIn), reason: "Cloud Workstations manages it"},
		"Config Connector":                  {disk: onDisk(optedIn + " managed-by-cnrm=true"), reason: "Config Connector manages it"},
		"Cluster API":                       {vm: onVM("capg-cluster-prod=owned"), disk: onDisk(optedIn), reason: "Cluster API manages it"},
		"Vertex AI Workbench":               {vm: onVM("notebooks-product=workbench-instances"), reason: "Workbench manages it"},
		"a Kubernetes volume with no label": {disk: simulator.Disk{Description: `{"kubernetes.io/created-for/pv/name":"pv"}`}, reason: "Kubernetes manages it"},
		"a disk's backup plan":              {first: usesBackups(false), then: func(w *world) { w.Cloud.AddBackupPlan(disk(w, "data").SelfLink) }, reason: "would not apply to a restored disk"},
		"a backup plan that names an ID":    {first: usesBackups(true), then: func(w *world) { w.Cloud.AddBackupPlan(disk(w, "data").SelfLink) }, reason: "would not apply to a restored disk"},
		"a VM's backup plan": {
			first: usesBackups(false), reason: "missing from the VM's backups",
			then: func(w *world) { w.Cloud.AddBackupPlan(w.Cloud.VMs()[0].SelfLink) },
		},
		"no right to look for backup plans": lacking(sandbox.Project, "backupdr.backupPlanAssociations.list", hold{first: usesBackups(false)}),
		"a copy of a Terraform VM's labels": {
			vm: onVM(terraform), disk: onDisk(terraform + " diskpark=park diskpark-after=7d"), end: labelDisk("diskpark", "handed-over"),
			reason: "gcloud compute disks add-labels data --project demo --zone europe-west1-b --labels diskpark=handed-over",
		},
		"Terraform's VM":   {vm: onVM(terraform), reason: "Terraform created the disk", end: labelDisk("diskpark", "handed-over")},
		"Terraform's disk": {disk: onDisk(terraform), reason: "Terraform created the disk", end: labelDisk("diskpark", "handed-over")},
		"Pulumi's VM":      {vm: onVM("goog-pulumi-provisioned=true"), reason: "Pulumi created the disk", end: labelDisk("diskpark", "handed-over")},

		"no right to act as the VM":  lacking(account, simulator.ActAs, hold{vm: simulator.VMSpec{ServiceAccount: account}}),
		"no right to create a disk":  lacking(sandbox.Project, "compute.disks.create", hold{}),
		"no right to use a snapshot": lacking(sandbox.Project, "compute.snapshots.useReadOnly", hold{}),
		"no right to attach":         lacking(sandbox.Project, "compute.instances.attachDisk", hold{}),
		"no right to use a disk":     lacking(sandbox.Project, "compute.disks.use", hold{}),
		"no right to read a disk":    lacking(sandbox.Project, "compute.disks.useReadOnly", hold{attachment: readOnly}),
		"no right to label":          lacking(sandbox.Project, "compute.disks.setLabels", hold{disk: onDisk("team=a")}),
		"no right to use a schedule": lacking(sandbox.Project, "compute.resourcePolicies.use", scheduled),
		"no right to add a schedule": lacking(sandbox.Project, "compute.disks.addResourcePolicies", scheduled),
		"no right to use a pool": lacking(sandbox.Project, "compute.storagePools.use", hold{
			first: func(w *world) { w.Cloud.AddStoragePool("pool") }, disk: simulator.Disk{Type: "hyperdisk-balanced", StoragePool: "pool"},
		}),
		"no right to look for tags": lacking(sandbox.Project, "compute.disks.listTagBindings", hold{}),
	}
}

func (h hold) build(w *world) (link string) {
	if h.first != nil {
		h.first(w)
	}
	if h.disk.Name == "" {
		h.disk.Name = "data"
	}
	link = w.Cloud.AddDisk(h.disk).SelfLink
	h.attachment.Source = link
	h.vm.Name, h.vm.Attach = "dev", []simulator.AttachedDisk{h.attachment}
	w.Cloud.AddVM(h.vm)
	if h.then != nil {
		h.then(w)
	}
	w.Do(w.Cloud.LabelVM("dev", "diskpark-after", "now"))
	w.Do(w.Cloud.LabelVM("dev", "diskpark", "park"))
	return link
}

func TestADiskIsKeptWithItsReasonUntilTheReasonEnds(t *testing.T) {
	for name, h := range holds() {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				link := h.build(w)
				w.Do(w.Cloud.Stop("dev"))
				w.Pass(90 * time.Minute)
				w.WantStatus("dev", stopped, "disk data: ", h.reason)
				if disks := w.Status("dev").Disks; len(disks) != 1 || disks[0].State != decide.DiskHeld {
					w.T.Errorf("disks = %+v, want one, held", disks)
				}
				wantSent(w, "instances.detachDisk", 0)
				wantSent(w, "disks.delete", 0)
				if h.noSnapshot {
					wantSent(w, "disks.createSnapshot", 0)
				} else if wantSent(w, "disks.createSnapshot", 1); w.Cloud.Snapshots()[0].SourceDiskID != disk(w, link).ID {
					w.T.Error("the snapshot is of another disk")
				}
				if h.end == nil {
					return
				}
				h.end(w)
				w.Pass(70 * time.Minute) // Held disks are inspected hourly.
				if w.WantStatus("dev", plan.Parked); w.Exists(link) {
					w.T.Error("the disk outlived its reason")
				}
				w.Start("dev")
			})
		})
	}
}

func TestAReasonThatAppearsDuringTheWaitStillKeepsTheDisk(t *testing.T) {
	run(t, func(w *world) {
		addVM(w, "diskpark=park diskpark-after=30m", simulator.Disk{})
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(29 * time.Minute)
		w.Must(w.Cloud.TakeInstantSnapshot("data", "instant"))
		w.Pass(time.Hour)
		w.WantStatus("dev", stopped, "instant snapshots")
		wantSent(w, "instances.detachDisk", 0)
	})
}

func TestAnInspectionThatFailsDeletesNothing(t *testing.T) {
	run(t, func(w *world) {
		addVM(w, parkNow, simulator.Disk{})
		w.Inject("resourcemanager.tagBindings.list", -1, simulator.Fault{Refuse: simulator.ErrUnavailable})
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(time.Hour)
		wantSent(w, "instances.detachDisk", 0)
		w.Heal()
		w.Settle("dev", plan.Parked)
	})
}

func TestBackupPlansThatAreNotTheDisksAreNoReason(t *testing.T) {
	for name, arrange := range map[string]func(*world){
		"the API is off": func(w *world) {
			w.Cloud.Configure(func(o *simulator.Options) { o.DisabledServices = []string{"backupdr.googleapis.com"} })
		},
		"another VM, of the disk's name, has a plan": func(w *world) {
			w.Cloud.AddBackupPlan(w.Cloud.AddVM(simulator.VMSpec{Name: "data", Boot: simulator.Disk{Name: "other"}}).SelfLink)
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				addVM(w, parkNow, simulator.Disk{})
				arrange(w)
				w.Park("dev")
			})
		})
	}
}

func TestAnotherDisksInstantSnapshotIsNoReason(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "held", "free")
		w.Must(w.Cloud.TakeInstantSnapshot("held", "instant"))
		w.Park("dev")
		if !w.Exists("held") || w.Exists("free") {
			w.T.Errorf("held exists = %v, free exists = %v", w.Exists("held"), w.Exists("free"))
		}
	})
}

func TestALockedDiskIsKeptAndReported(t *testing.T) {
	run(t, func(w *world) {
		addVM(w, parkNow, simulator.Disk{Locked: true})
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(time.Hour)
		w.WantStatus("dev", plan.Attention, "is locked", "the disk is kept")
		wantSent(w, "instances.detachDisk", 0)
	})
}

func TestADiskSharedWithAVMThatItDoesNotListIsKept(t *testing.T) {
	run(t, func(w *world) {
		shared := []simulator.AttachedDisk{{Source: w.Cloud.AddDisk(simulator.Disk{Name: "data"}).SelfLink, Mode: "READ_ONLY"}}
		w.Cloud.AddVM(simulator.VMSpec{Name: "other", Attach: shared, Stopped: true})
		w.Cloud.AddVM(simulator.VMSpec{Name: "dev", Attach: shared, Labels: labels(parkNow)})
		before := disk(w, "data")
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(time.Hour)
		w.WantStatus("dev", stopped, "also attached to VM other")
		wantSent(w, "instances.detachDisk", 0)
		w.Request(request.StartTopic, "dev")
		w.Until("the VM runs", func() bool { return w.Power("dev") == "RUNNING" })
		if after := disk(w, "data"); after.ID != before.ID || len(after.Users) != 2 {
			w.T.Errorf("the disk is %d with users %q, want %d with both VMs", after.ID, after.Users, before.ID)
		}
	}, withQuirks(simulator.Quirks{UsersOmitStoppedVMs: true}))
}

func TestALocalSSDIsLeftAloneWhileTheOtherDisksPark(t *testing.T) {
	run(t, func(w *world) {
		w.Cloud.AddVM(simulator.VMSpec{Name: "dev", Labels: labels(parkAllNow), LocalSSDs: 1, Data: []simulator.Disk{{Name: "data"}}})
		w.Put("dev", "data", "file-1")
		w.Park("dev")
		w.WantStatus("dev", plan.Parked, "Local SSD cannot be snapshotted")
		w.Start("dev")
		w.WantFiles("dev", "data", "file-1")
		wantSent(w, "instances.detachDisk", 2)
		if left := truthOf(w).Attachments; !slices.ContainsFunc(left, func(a simulator.AttachedDisk) bool { return a.Type == "SCRATCH" }) {
			w.T.Errorf("the Local SSD is gone from %+v", left)
		}
	})
}
