package advice

import (
	"strings"

	"github.com/diskpark/diskpark/internal/resource"
)

// Step is what a person should do next, and to what.
type Step struct {
	Action   Action           `json:"action"`
	VM       resource.VMRef   `json:"vm,omitzero"`
	Disk     resource.DiskRef `json:"disk,omitzero"`
	Snapshot string           `json:"snapshot,omitempty"`
	// Type is the type of disk to restore as.
	Type string `json:"type,omitempty"`
	// Labels are those to set, as in key=value,key=value. Schedule is a snapshot schedule's name.
	Labels   string `json:"labels,omitempty"`
	Schedule string `json:"schedule,omitempty"`
	// To is the zone to move to, or "any", or the zone that the VM has moved to.
	To string `json:"to,omitempty"`
}

// Action names a kind of step. Scripts rely on the values.
type Action string

const (
	WaitForCapacity  Action = "wait-for-capacity"
	WaitForRateLimit Action = "wait-for-rate-limit"
	WaitForReads     Action = "wait-for-reads"
	TryLater         Action = "try-later"
	RaiseQuota       Action = "raise-quota"
	GrantPermission  Action = "grant-permission"
	MendCause        Action = "mend-cause"
	CorrectLabel     Action = "correct-label"
	CorrectSchedule  Action = "correct-schedule"
	CorrectRequest   Action = "correct-request"
	WatchProject     Action = "watch-project"
	SendAgain        Action = "send-again"
	CheckSettings    Action = "check-settings"
	Upgrade          Action = "upgrade"
	DeleteRecord     Action = "delete-record"
	MendOrCancel     Action = "mend-or-cancel"

	RunDoctor          Action = "run-doctor"
	RebuildLedger      Action = "rebuild-ledger"
	Start              Action = "start"
	Stop               Action = "stop"
	Replace            Action = "replace"
	RecoverSnapshot    Action = "recover-snapshot"
	FindCopy           Action = "find-copy"
	ChooseSnapshot     Action = "choose-snapshot"
	RestoreAsType      Action = "restore-as-type"
	RestoreAsName      Action = "restore-as-name"
	RestoreOlderAsName Action = "restore-older-as-name"
	ProtectSnapshots   Action = "protect-snapshots"
	LeavePool          Action = "leave-pool"
	RestoreOrDelete    Action = "restore-or-delete"
	DeleteSnapshots    Action = "delete-snapshots"

	ReleaseBrake  Action = "release-brake"
	ResetControl  Action = "reset-control"
	Unpause       Action = "unpause"
	StopFirst     Action = "stop-first"
	Verify        Action = "verify"
	DeleteScratch Action = "delete-scratch"

	StartOrMove   Action = "start-or-move"
	FinishMove    Action = "finish-move"
	DeleteMoved   Action = "delete-moved"
	FinishCleanUp Action = "finish-clean-up"
	AskToMove     Action = "ask-to-move"

	DetachDisk     Action = "detach-disk"
	AttachBootDisk Action = "attach-boot-disk"
	DeleteDisk     Action = "delete-disk"
	CopyDisk       Action = "copy-disk"
	CopyOrReplace  Action = "copy-or-replace"
	HandOver       Action = "hand-over"
	Resume         Action = "resume"
	StopWithGcloud Action = "stop-with-gcloud"
	DisownSnapshot Action = "disown-snapshot"

	// These follow a command that failed.

	ListVMs             Action = "list-vms"
	ListSnapshots       Action = "list-snapshots"
	ShowStatus          Action = "show-status"
	ShowHistory         Action = "show-history"
	ReleaseAll          Action = "release-all"
	Enroll              Action = "enroll"
	LogIn               Action = "log-in"
	SetProject          Action = "set-project"
	ChooseInstallation  Action = "choose-installation"
	AskForAccess        Action = "ask-for-access"
	Install             Action = "install"
	UpgradeInstallation Action = "upgrade-installation"

	EnableBilling Action = "enable-billing-api"
	Relabel       Action = "relabel"
	KeepLabels    Action = "keep-labels"
	Leave         Action = "leave"
	DropSnapshots Action = "drop-snapshots"
	DropSchedule  Action = "drop-schedule"
)

// sentences spell each action. {vm} and {disk} stand for a name with the flags that say where it is.
var sentences = map[Action]string{
	WaitForCapacity:  "you can wait, because diskpark keeps trying until the zone has capacity; or, to start the VM in another zone, run diskpark move {vm} --to any",
	WaitForRateLimit: "wait for diskpark to try again; Compute Engine allows this operation only six times an hour",
	WaitForReads:     "wait for diskpark to try again; Compute Engine is answering slowly, but starts and restores still work",
	TryLater:         "try again later",
	RaiseQuota:       "raise that quota, or free some of it; diskpark keeps trying",
	GrantPermission:  "grant that permission to diskpark's worker, for example by running the installer or applying the Terraform module again; diskpark keeps trying",
	MendCause:        "fix the cause of this error; diskpark keeps trying",
	CorrectLabel:     "correct the label; until then, diskpark deletes nothing that the label applies to",
	CorrectSchedule: "define the schedule in the Terraform variable schedules; if a Cloud Scheduler job of your own uses this name, wait until that job next runs; " +
		"to choose another schedule or none, run gcloud compute instances add-labels {vm} --labels diskpark-schedule=NAME",
	CorrectRequest: "correct the request or the job that sends it, or give the VM a diskpark label; then send the request again",
	WatchProject:   "add the project to the Terraform variable watched_projects, or correct the request; then send the request again",
	SendAgain:      "fix the cause of this error, then send the request again or run its Cloud Scheduler job again",
	CheckSettings:  "if the difference matters, correct the setting yourself; diskpark reports this until the VM next stops and the disk gets a new snapshot",
	Upgrade:        "upgrade the CLI and the functions to the newest release; until then, diskpark does nothing to this VM",
	DeleteRecord:   "delete the VM's document from the Firestore collection vms, then run diskpark doctor --rebuild-ledger",
	MendOrCancel:   "fix that problem, or cancel the replacement by starting the VM with gcloud",

	RunDoctor:     "run diskpark doctor",
	RebuildLedger: "run diskpark doctor --rebuild-ledger",
	Start:         "fix the cause if it is still there, then run diskpark start {vm}",
	Stop:          "fix the cause if it is still there, then run diskpark stop {vm}",
	Replace: "to keep both disks, restore the parked one under another name with diskpark restore {vm} --name {name}=NEW-NAME; " +
		"or, if nobody needs the other disk, stop the VM if it is running, then run diskpark restore {vm} --replace, which takes a snapshot of the other disk and deletes that disk",
	RecoverSnapshot: "recover the snapshot from the recycle bin if it is there, or look for a copy that a snapshot schedule or a backup took; " +
		"to use an older snapshot instead, list them with diskpark history {vm}, then run diskpark restore {vm} --from SNAPSHOT",
	FindCopy: "look for another copy of the disk, such as a backup, or an earlier standard snapshot that may still be in the recycle bin, as docs/recovery.md describes; " +
		"to use an older snapshot that still exists, run diskpark restore {vm} --from SNAPSHOT; " +
		"if there is no copy, give up the disk for ever with diskpark delete-snapshots {vm} {snapshot}, and the VM can start without it",
	ChooseSnapshot: "list the snapshots with diskpark history {vm}, choose one, then run diskpark restore {vm} --from SNAPSHOT",
	RestoreAsType:  "if the VM's machine type does not support this type of disk, change the machine type back, or run diskpark restore {vm} --type {name}={type}",
	RestoreAsName:  "to restore this VM's disk under another name, with the same device name, run diskpark restore {vm} --name {name}=NEW-NAME",
	RestoreOlderAsName: "to give this VM the disk as it was in its own snapshot, run diskpark restore {vm} --from {snapshot} --name {name}=NEW-NAME; " +
		"if the disk now belongs to the other VM, remove it from this one with diskpark delete-snapshots {vm} {snapshot}",
	ProtectSnapshots: "if a clean-up job deleted it, make that job skip snapshots with the label diskpark-warning; " +
		"diskpark reports this until the disk is restored, for example by diskpark start {vm}",
	LeavePool:       "make room in the disk's storage pool, or restore it outside the pool with diskpark restore {vm} --type {name}={type}",
	RestoreOrDelete: "if you want the disks, run diskpark restore {vm}; then remove the snapshots with diskpark delete-snapshots {vm}",
	DeleteSnapshots: "run diskpark delete-snapshots {vm}; or lower the label diskpark-keep and start the VM, and diskpark deletes the extra snapshots while the VM runs",

	ReleaseBrake:  "to see which VMs are waiting, run diskpark plan; if you want them parked, run diskpark resume; if not, run diskpark pause, and correct their labels",
	ResetControl:  "if parking may continue, run diskpark resume; if not, run diskpark pause; either command replaces the damaged document in the ledger",
	Unpause:       "when you want parking to continue, run diskpark resume",
	StopFirst:     "run diskpark stop {vm} && diskpark park {vm}",
	Verify:        "fix the cause if it is still there, then run diskpark verify {vm}",
	DeleteScratch: "that disk is only a copy of a snapshot, so you can delete it with gcloud compute disks delete {disk}",

	StartOrMove: "the zone had no capacity, so try again with diskpark start {vm}; or, to start the VM in another zone, run diskpark move {vm} --to any",
	FinishMove:  "to continue the move, run diskpark move {vm} --to {to}; to cancel it, run diskpark move {vm} --undo",
	DeleteMoved: "use the new VM, and if you need nothing from the old one, delete it with gcloud compute instances delete {vm} --delete-disks all; " +
		"to go back to the old VM instead, stop the new one and run diskpark move {vm} --undo",
	FinishCleanUp: "check that the new VM in zone {to} has your data, then run diskpark delete-snapshots {vm}; if it does not, run diskpark restore {vm}",
	AskToMove:     "ask for roles/compute.instanceAdmin.v1 in the project and roles/iam.serviceAccountUser on the VM's service account, or ask someone who has those roles to run the move",

	DetachDisk:     "detach it with gcloud compute instances detach-disk {vm} --disk {name}{scope}",
	AttachBootDisk: "the VM has no boot disk, so give it one with gcloud compute instances attach-disk {vm} --boot --disk DISK",
	DeleteDisk:     "the data is safe in snapshot {snapshot}, so delete the failed disk with gcloud compute disks delete {disk}",
	CopyDisk:       "create a disk with another name by running gcloud compute disks create NEW-NAME --source-snapshot {snapshot} {place}",
	CopyOrReplace: "create a disk with another name by running gcloud compute disks create NEW-NAME --source-snapshot {snapshot} {place}; " +
		"or, to replace the other disk, run diskpark stop {vm} && diskpark restore {vm} --from {snapshot} --replace",
	HandOver:       "stop that tool from managing the disk, as docs/terraform-vms.md describes, then run gcloud compute disks add-labels {disk} --labels diskpark=handed-over",
	Resume:         "run gcloud compute instances resume {vm}",
	StopWithGcloud: "if you do not need the data that the stop erases, run gcloud compute instances stop {vm} --discard-local-ssd=true",
	DisownSnapshot: "if the snapshot holds the disk's latest data, restore from it by hand; then run gcloud compute snapshots remove-labels {snapshot} --project {project} --labels diskpark-vm",

	ListVMs:       "to list the VMs, run diskpark status",
	ListSnapshots: "to list the snapshots, run diskpark history {vm}",
	ShowStatus:    "run diskpark status {vm}",
	ShowHistory:   "run diskpark history {vm}",
	ReleaseAll:    "fix the problems above, then run diskpark release --all again",
	Enroll:        "to have diskpark manage it, run gcloud compute instances add-labels {vm} --labels diskpark=park",

	EnableBilling:      "run gcloud services enable cloudbilling.googleapis.com --project {project}",
	Relabel:            "run gcloud compute instances add-labels {vm} --labels {labels}",
	KeepLabels:         "you do not need to do anything; with its current labels and its recent pattern of stops, the VM no longer loses money",
	Leave:              "no labels would make this VM save money, so unless you want its snapshots, run diskpark release {vm} && diskpark delete-snapshots {vm}",
	DropSnapshots:      "unless you want its snapshots, run diskpark delete-snapshots {vm}",
	DropSchedule:       "if diskpark's snapshots can replace those of the schedule, run gcloud compute disks remove-resource-policies {disk} --resource-policies {schedule}",
	LogIn:              "run gcloud auth application-default login",
	SetProject:         "run gcloud config set project PROJECT, or set DISKPARK_PROJECT to the project that diskpark is installed in",
	ChooseInstallation: "add that project to the Terraform variable watched_projects, or set DISKPARK_PROJECT to the project whose installation watches it",
	AskForAccess:       "ask the person who installed diskpark to add you to the Terraform variable operators; to see which permissions you lack, run diskpark doctor",
	UpgradeInstallation: "upgrade the installation first (see docs/upgrading.md), or use the CLI of the installation's release; " +
		"if you have just upgraded or restored the ledger from a backup, wait for the next sweep, which runs every five minutes",
	Install: "set DISKPARK_PROJECT to the project that diskpark is installed in, or install it with deploy/install.sh",
}

// PlaceFlags say where a VM is, to diskpark and gcloud alike.
func PlaceFlags(vm resource.VMRef) string { return "--project " + vm.Project + " --zone " + vm.Zone }

// String spells the step for a person. This is the only place where a step becomes a command
// line, for the CLI and for alerts alike. Compute Engine's names hold nothing that a shell reads.
func (s Step) String() string {
	if s.Action == "" {
		return ""
	}
	place, scope := "--project "+s.Disk.Project+" --zone "+s.Disk.Zone, ""
	if s.Disk.Region != "" {
		place, scope = "--project "+s.Disk.Project+" --region "+s.Disk.Region, " --disk-scope regional"
	}
	return strings.NewReplacer(
		"{vm}", s.VM.Name+" "+PlaceFlags(s.VM), "{project}", s.VM.Project,
		"{disk}", s.Disk.Name+" "+place, "{name}", s.Disk.Name, "{place}", place, "{scope}", scope,
		"{snapshot}", s.Snapshot, "{type}", s.Type, "{labels}", s.Labels, "{schedule}", s.Schedule, "{to}", s.To,
	).Replace(sentences[s.Action])
}

// ForStart is For, but for a failure that keeps this VM from starting, which another zone may cure.
func ForStart(vm resource.VMRef, cause resource.Cause) Step {
	if cause == resource.NoCapacity {
		return Step{Action: WaitForCapacity, VM: vm}
	}
	return For(cause)
}

// For returns the step that deals with a failure of this cause.
func For(cause resource.Cause) Step {
	switch cause {
	case resource.OutOfQuota:
		return Step{Action: RaiseQuota}
	case resource.TooFrequent:
		return Step{Action: WaitForRateLimit}
	case resource.TooSlow:
		return Step{Action: WaitForReads}
	case resource.Denied:
		return Step{Action: GrantPermission}
	}
	return Step{Action: MendCause}
}
