package main

// The packages that most edits are in.
const (
	plan     = "plan."
	evidence = "plan/evidence."
	track    = "plan/track."
	decide   = "plan/decide."
)

// Edits that several bugs share.
var (
	// The executor checks each detach, delete and prune again, apart from the planner.
	noAudit = returns("reconcile.audit", "nil")

	anyStatus        = never(track+"Disk.LiveLatest", "Status != Ready")
	noCheckOnDetach  = never(track+"recordDetached", "ranSince()")
	noCheckWhileAway = returns(track+"attachedElsewhere", "false")
)

// simulated are the bugs that the fault simulation must catch.
var simulated = []bug{
	// P1: a disk is deleted only when a READY snapshot holds its last write.
	planted("a disk's first snapshot serves for every stop", noAudit, noCheckOnDetach, noCheckWhileAway,
		returns(track+"Disk.UpToDate", "d.ReadyLatest() != nil"), never(decide+"deleteDetached", "SourceDiskID != ID")),
	planted("a snapshot that is still uploading counts", noAudit, anyStatus, without(decide+"diskRules", "awaitSnapshot"),
		never(track+"settleSnapshot", "Status == Changing"), replace(track+"settleSnapshot", "Status != Ready", "live.Status == resource.Failed")),
	planted("a clean operation means a good snapshot", noAudit, anyStatus, never(track+"settleSnapshot", "Status != Ready")),
	planted("a recorded snapshot is taken to exist", noAudit, returns(track+"checkSnapshot", ""),
		begins(track+"Disk.LiveLatest", `if s := d.Snapshot(d.Latest.Snapshot); s != nil {
			return &resource.Snapshot{Name: s.Name, ID: s.ID, SourceDiskID: d.ID, Status: resource.Ready}
		}`)),
	planted("the VM's timestamps alone show that it has not run", noAudit, returns(evidence+"Operations.StartedSince", "false")),
	planted("operations that have been forgotten still vouch for a snapshot", returns(track+"Disk.RunWouldShow", "true")),
	planted("nothing is checked after the detach", noAudit, noCheckOnDetach),
	planted("a detached disk is taken to be unused", noAudit, noCheckWhileAway),
	planted("a stay on another VM goes unnoticed", noAudit, noCheckWhileAway, without(track+"Disk.Version", "LastAttach")),
	planted("a start that is still pending goes unnoticed", noAudit, returns(evidence+"Operations.StartPending", "false"),
		never(track+"State.Busy", "Unfinished() != nil"), replace(evidence+"Operations.StartedSince", "Effect == Starts", "op.Done && $0")),
	planted("a suspended VM counts as stopped", replace("gce.powers", "Suspended", "resource.Stopped")),
	planted("a VM under repair counts as stopped", replace("gce.toVM", "Unavailable", "resource.Stopped")),
	planted("a VM that the platform will restart is parked", without(decide+"goalRules", "vmCrashed")),
	planted("facts read one after another justify a delete", never("reconcile.session.decide", "rounds > 1")),
	planted("a batch deletes on a shared read of the operations that is too old",
		returns("zone.Zone.follows", "false"), begins("reconcile.reading.look", `for _, d := range r.record.Disks {
			if r.zone.Batch() && r.cache.looked && (d.IsOffVM() || len(d.Intents) > 0 && d.Intents[0].Verb == resource.Detach) && !r.record.Request.Open() {
				return time.Now(), nil
			}
		}`)),
	planted("any old read of the zone's operations will do", replace("zone.Zone.Look", "poll()", "z.poll(ctx, time.Time{})")),
	planted("a delete rests on the facts of an earlier pass", returns("reconcile.reading.distrust", "nil")),
	planted("a remembered VM is not checked against the operations", returns("zone.Zone.ChangesToVM", "nil")),

	// P2: a disk comes back from its latest snapshot.
	planted("latest means last finished", noAudit, after(track+"settleSnapshot", "Snapshotted", "d.Latest.Snapshot = live.Name")),
	planted("an older snapshot stands in for one that is gone",
		begins(track+"checkSnapshot", `if live, seen := s.Facts.Snapshot(recorded.Name); seen && live == nil && d.IsParked() && recorded.Name == d.Latest.Snapshot {
			d.Latest.Snapshot = d.Snapshots[0].Name
		}`)),
	planted("a disk that was written while detached comes back without those writes", never(decide+"reportUnseenWrites", "Written")),
	planted("any disk under the parked name is adopted", always("record.Disk.MadeFromLatest", "SourceSnapshotID == ID")),
	planted("the VM is started although a disk is not back", never(decide+"fitToStart", "AnyOffVM()")),

	// P3: a disk comes back with every setting.
	planted("labels are not restored", without("gce.fromSettings", "Labels")),
	planted("the customer's key is not restored", drop("gce.fromSettings", "DiskEncryptionKey")),
	planted("provisioned IOPS are not recorded", drop("gce.toSettings", "GetProvisionedIops()")),
	planted("auto-delete is not restored", without("gce.fromAttachment", "AutoDelete")),
	planted("settings that change during the wait are ignored", returns(track+"Disk.SameSettings", "true")),
	planted("settings are not compared before the delete", always(decide+"deleteDetached", "SameSettings()")),
	planted("disks are attached as they become ready", returns(decide+"arriving", "false")),
	planted("the boot disk is not detached first", replace(decide+"takeTurns", "Backward(order)", "slices.All(order)")),
	planted("what would be lost with a disk is not looked for", replace(evidence+"Reader.Inspection", "Inspections[_]", `""`)),
	planted("the right to attach is not tested first", returns("gce.Client.lacksActAs", `"", nil`)),

	// P4: the only copy is never deleted.
	planted("old snapshots are pruned first", noAudit,
		always(decide+"pruneRules", "ReadyLatest() != nil"), without(decide+"pruneRules", "keepUntilAtRest")),
	planted("retention counts the latest snapshot twice", noAudit, without(decide+"pruneRules", "keepLatest")),
	planted("retention keeps one too few", replace(decide+"pruneRules", "keepCount()", "max(1, $0-1)")),
	planted("retention takes what an operator replaced", noAudit, without(decide+"pruneRules", "keepSpared")),
	planted("a deleted VM's snapshots are tidied away", noAudit, replace(decide+"pruneRules", "ToDelete", "($0 || c.state.VM == nil)")),
	planted("diskpark-keep=0 takes a parked disk's snapshot", noAudit, returns(decide+"inUse", "true")),
	planted("diskpark-keep=0 does not wait for the VM to run", noAudit, replace(decide+"inUse", "Is(Running)", "true")),

	// P5: nothing is touched that diskpark was not given or did not make.
	planted("a disk is known by its name", noAudit, always(track+"Disk.Exists", "ID == ID")),
	planted("a VM is known by its name", begins(track+"recogniseVM", `for _, d := range s.Disks {
			if s.VM != nil {
				d.VMID = s.VM.ID
			}
		}`)),
	planted("a snapshot is known by its description", never("record.ReadManifest", "Snapshot != Name")),
	planted("the owner's detach is taken for diskpark's", returns(track+"detachedByDiskpark", `d.Latest.Snapshot != ""`)),
	planted("diskpark=snapshot parks", never(track+"WhyLabelsKeep", "Mode == Snapshot")),
	planted("diskpark=skip is ignored", always(track+"Disk.Given", "_ != Skip"), never(track+"WhyLabelsKeep", "_ == Skip")),
	planted("diskpark=park takes the boot disk", returns(track+"Disk.IsBoot", "false"), always(track+"State.Untracked", "Mode != Park")),
	planted("a label that cannot be read is ignored", never(track+"WhyFrozen", "len(Problems) > 0")),
	planted("DISKPARK_DELETE is ignored", noAudit, always(track+"WhyHalted", "Delete")),
	planted("Terraform's disks are parked", returns("policy.Provisioner", `""`)),
	planted("the wait is skipped", returns(decide+"due", "time.Time{}")),
	planted("a request needs no label", always(track+"verdict", "Enrolled()")),
	planted("diskpark-restart=never is ignored", never(track+"WhyNotRestart", "NoRestart")),
	planted("a VM is restarted however long it has run", set(track+"restartWindow", "1000 * time.Hour")),
	planted("a start that failed is owed a restart", never(track+"noticeEarlyStart", "!Handled || !Open()")),

	// P6: all that holds when events are late and workers die or pause.
	planted("calls are sent before their intents are stored", after("reconcile.session.pass", "Active()", "s.operations.send(ctx, next.Actions, time.Time{}, false)")),
	planted("a repeated call gets a new request ID", always(plan+"intend", "DiskID != DiskID")),
	planted("a call with no operation is taken never to happen", after(track+"sortCalls", "Outcome()", `if outcome.Operation == nil && outcome.Refusal == nil && !s.Facts.Preview() {
			continue
		}`)),
	planted("a 429 means that nothing happened", always(evidence+"Outcome.NeverTaken", "Cause != RateLimited")),
	planted("a paused worker's detach is not forestalled", never(decide+"leaveAlone", "mustFinish()")),
	planted("a paused worker's delete is not forestalled", never(decide+"deleteDetached", "mustFinish()")),
	planted("a worker acts on what it saw before a pause", set("reconcile.maxAge", "time.Hour")),
	planted("workers overwrite each other's records", never("reconcile.session.pass", "Held()"),
		begins("ledger.Ledger.Put", "now, _ := l.store.Get(ctx, key(next.VM))\nwas.version = now.Version")),
	planted("a late request replaces a newer one", replace("record.Record.Adopt", "!After()", "q.At.IsZero() || q.At.Equal(r.Request.At)")),
	planted("a stop by the owner does not void a request", drop(track+"overruling", "Stops")),
	planted("a request never expires", set(track+"requestLife", "1000 * time.Hour")),
	planted("a failed read means that there is nothing", always("gce.absent", "Cause == NotFound")),

	// P7 and P8: the VM reaches its wanted state, and stays there quietly.
	planted("a failed delete is forgotten", after(track+"settleDelete", "Deletable", "d.OffVM.Parked, d.OffVM.Deletable = s.Now, true")),
	planted("a failed call is repeated under its old request ID", replace(plan+"intend", "RequestID()", "resource.RequestID(call.Verb, call.VMID, call.DiskID, subject)")),
	planted("a failed snapshot is left", without(decide+"pruneRules", "pruneMarked"), replace(decide+"pruneRules", "Spared", "($0 || c.ToDelete)")),
	planted("a request that meets a lease is dropped", drop("reconcile.session.deferToHolder", "apply()")),
	planted("the sweep leaves a dead worker's VM alone", always("functions/sweep.needsWorker", "Held()")),
	planted("a restart ends with its stop", after(track+"settlePower", "StopFirst", `endRequest(s, record.Done, "")`)),
	planted("removing the label leaves the disks parked",
		begins(decide+"chooseGoal", "if s.Is(resource.Stopped) && !s.Up() && !s.Policy.Enrolled() {\nreturn Goal{}\n}")),
	planted("a disk in a parked disk's place is not reported", without(decide+"diskRules", "reportDeviceTaken")),
	planted("a settled VM's record is written again", never(plan+"Next", "DeepEqual()")),

	// A schedule leaves a snoozed VM alone, and then makes up for it.
	planted("a snooze holds nothing back", returns(track+"snoozes", "false")),
	planted("the stop that a snooze passed over is never made", returns(track+"endSnooze", "")),
}
