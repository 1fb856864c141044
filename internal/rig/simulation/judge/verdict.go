package judge

import (
	"slices"
	"time"
)

// Names returns each name that a labelled VM has had.
func (j *Judge) Names() (names []string) {
	for _, vm := range j.VMs {
		for _, state := range vm.past {
			if state.value != nil && vm.everLabelled() && !slices.Contains(names, state.value.Name) {
				names = append(names, state.value.Name)
			}
		}
	}
	return names
}

// CheckRest takes the status of each of Names once the fleet has settled, and checks P7, P8 and that nothing has leaked.
func (j *Judge) CheckRest(statuses []Status) {
	for _, status := range statuses {
		if status.Planned {
			j.Fail("P8", "%s has settled, and its plan is not empty", status.Name)
		}
		if status.Code == "" {
			continue
		}
		if !status.Advised || !j.siteOf(status.Name).accepts(status.Code) {
			j.Fail("P7", "nothing that happened justifies the problem %s of %s", status.Code, status.Name)
		}
	}
	for _, vm := range j.VMs {
		alerted, stuck := j.alerted(vm, statuses)
		j.checkPower(vm, alerted)
		j.checkStateLabel(vm, alerted)
		for _, h := range vm.Holds {
			if trouble := j.unrest(h, j.power(vm)); trouble != "" && !j.excused(waitsForPerson, stuck) {
				j.Fail("P7", "%s of %s "+trouble+", and no problem says why", h, vm)
			}
		}
	}
	for _, c := range j.Copies {
		if !c.diskparks() || !c.failed && (!c.Ready || !c.condemned || c.reprieved) || !j.termsNow(c.Life.on(c.VM)).enrolled || j.siteOf(c.VM.Name).frozen() {
			continue
		}
		if !j.excused(forgottenRetained, !c.failed && !j.rolledBack.IsZero()) {
			j.Fail("P7", "%s has failed or was to be deleted, and is still there", c)
		}
	}
	for _, d := range j.cloud.Disks() {
		untraceable := func(c *Copy) bool {
			return c.id == d.SourceSnapshotID && c.deleted && (c.forgotten || isScratch(&d) && j.rolledBack.After(d.CreationTimestamp.Time))
		}
		if (d.Status != "READY" || isScratch(&d)) && !j.excused(waitsForPerson, slices.ContainsFunc(statuses, func(s Status) bool { return s.Code != "" })) &&
			!j.excused(forgottenRestore, slices.ContainsFunc(j.Copies, untraceable)) {
			j.Fail("P7", "disk %s is left %s", d.Name, d.Status)
		}
	}
}

// alerted reports whether a VM shows a problem, and whether it also has one that takes a person.
func (j *Judge) alerted(vm *VM, statuses []Status) (alerted, stuck bool) {
	for _, status := range statuses {
		if status.Code != "" && (status.Name == vm.Name || !vm.Exists() && vm.calledSince(status.Name, time.Time{})) {
			s := j.siteOf(status.Name)
			alerted, stuck = true, stuck || s.stuck() || s.withoutHandBacks().stuck()
		}
	}
	return alerted, stuck
}

// unrest says how a disk is not in its wanted state, or "".
func (j *Judge) unrest(h *Hold, power string) (trouble string) {
	if j.givenUp(h) || h.replaceable && h.id == 0 || h.place == dropped || power == "SUSPENDED" {
		return ""
	}
	if h.owed() {
		trouble = j.unrestAway(h, power)
	} else if h.Attached() && power != "RUNNING" {
		trouble = j.unrestAttached(h)
	}
	if trouble == "" && h.VM.Exists() {
		trouble = j.unrestOfSnapshots(h)
	}
	if trouble != "" && j.excused(forfeitMissing, h.forfeit) {
		return ""
	}
	return trouble
}

func (j *Judge) unrestAway(h *Hold, power string) (trouble string) {
	t := j.termsNow(h)
	switch {
	case !h.VM.Exists():
		if h.id == 0 && j.saved(h.Life) && !h.passedOn() && !j.excused(forgottenDisk, h.forgotten) {
			return "is an orphan"
		}
	case h.id != 0:
		trouble = "is left detached"
	case !j.saved(h.Life):
		trouble = "has lost its snapshot"
	case power == "RUNNING" || !t.wanted:
		trouble = "is still parked"
	}
	// With the record gone, nothing tells what diskpark did from what the owner did.
	untraceable := h.id != 0 || h.altered || !j.saved(h.Life) || j.lastCopyFor(h).deleted || !t.enrolled || j.usurped(h.Life) || h.passedOn()
	if trouble != "" && j.excused(forgottenDisk, h.forgotten && untraceable) {
		return ""
	}
	return trouble
}

func (j *Judge) unrestAttached(h *Hold) (trouble string) {
	t := j.termsNow(h)
	parks := h.mayPark(t) && !j.unpaid(h.VM)
	switch {
	case j.keptByOrder(h.VM) || !t.given || j.awaitsRestart(h.VM, longestRestartWait):
	case !j.saved(h.Life) && !h.shared() && !j.excused(unstampedRun, h.VM.unstamped && !parks):
		trouble = "has no snapshot of its last write"
	case parks:
		trouble = "is not parked"
	}
	if trouble != "" && j.excused(forgottenWait, !j.rolledBack.IsZero()) {
		return ""
	}
	return trouble
}

// keptByOrder reports whether an operator has had the disks restored, and the VM has not been seen to start since.
func (j *Judge) keptByOrder(vm *VM) bool {
	instance, _ := j.cloud.VM(vm.Name)
	return vm.ordered.After(vm.parkOrdered) && (vm.ordered.After(vm.lastStarted) || vm.ordered.After(instance.LastStartTimestamp.Time))
}

// unrestOfSnapshots leaves alone a VM for which an operator has ordered a restore, since that spares snapshots.
func (j *Judge) unrestOfSnapshots(h *Hold) (trouble string) {
	t := j.termsNow(h)
	own := slices.DeleteFunc(j.copiesOf(h.Life), func(c *Copy) bool { return c.VM != h.VM })
	retained := slices.DeleteFunc(slices.Clone(own), func(c *Copy) bool { return c.lastOfSettings || c.leftWith != 0 })
	// A disk that came back to become an archive is deleted again, unused, if the VM refuses it.
	refused := h.id == 0 && h.Disk().CreationTimestamp.After(h.since)
	switch {
	case t.frozen || !t.given || !h.VM.ordered.IsZero():
	case h.owed() && len(retained) > t.keep && !j.excused(forgottenRetained, !j.rolledBack.IsZero()):
		return "has more snapshots than diskpark-keep asks for"
	case h.owed() && t.archives && t.parks() && !j.unpaid(h.VM) && !slices.ContainsFunc(own, func(c *Copy) bool { return c.archive }) &&
		!j.excused(noArchive, refused) && !j.excused(forgottenRetained, h.forgotten):
		return "is not parked as an archive"
	case h.Attached() && t.keepsNone && j.power(h.VM) == "RUNNING" && len(own) > 0 && !j.excused(otherRetention, j.troubled(h.VM)):
		return "has a snapshot, although the VM runs with it and diskpark-keep is 0"
	}
	return ""
}

// CheckReturn takes the statuses after a last request to start each VM, and checks that every disk has come back that could.
func (j *Judge) CheckReturn(statuses []Status) {
	for _, vm := range j.VMs {
		if !labelled(vm.past.now()) {
			continue
		}
		alerted, stuck := j.alerted(vm, statuses)
		stuck = stuck || alerted && j.Bootless(vm)
		for _, h := range vm.Holds {
			if trouble := j.unrest(h, "RUNNING"); trouble != "" && !j.excused(waitsForPerson, stuck) {
				j.Fail("P7", "after a last request to start, %s of %s "+trouble, h, vm)
			}
		}
		if j.power(vm) == "TERMINATED" && !j.excused(waitsForPerson, stuck) {
			j.Fail("P7", "a last request to start %s was not met", vm)
		}
	}
}
