package judge

import (
	"slices"
	"strings"
	"time"

	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// comesBefore reports whether a disk is attached before another, and detached after it. The boot disk is last.
func comesBefore(a, b *Hold) bool {
	return !a.Attachment.Boot && (b.Attachment.Boot || slices.Index(a.VM.Holds, a) < slices.Index(a.VM.Holds, b))
}

func (j *Judge) checkDetach(e simulator.Effect, s Sight) {
	h := j.holdIn(e)
	vm := h.VM
	if j.excused(attachedBeforeDetach, h.moved.After(s.of(vmFact))) {
		// A detach names a device, and takes whichever disk is there.
		for _, rival := range vm.Holds {
			rival.forfeit = rival.forfeit || rival.Attachment.DeviceName == e.Attachment.DeviceName
		}
		return
	}
	j.checkTerms("detached", h, s)
	if !j.powerless.IsZero() && j.powerless.Before(s.of(inspectionFact)) {
		j.Fail("P3", "it detached %s without the right to attach it again", h)
	}

	opened := s.of(operationsFact)
	switch ranSince := vm.lastRan.After(opened) || e.VM.Status != "TERMINATED"; {
	case ranSince && j.excused(startedBeforeDetach, len(j.byOthers(opened, vm.id, "start", "resume")) > 0):
	case ranSince && j.excused(lateDetach, len(j.accepted(opened, vm.id, "start")) > 0 && j.lately(vm, opened)):
	case ranSince && j.excused(lateStart, j.startedLate(vm, opened)):
	case e.VM.Status != "TERMINATED":
		j.Fail("P1", "it detached %s from a VM that is %s", h, e.VM.Status)
	case j.awaitsRestart(vm, shortestRestartWait):
		j.Fail("P1", "it detached %s from a VM that the platform is about to restart", h)
	case h.shared() && !j.excused(sharedBeforeDetach, !h.sharedAt(s.of(h.fact()))):
		j.Fail("P5", "it detached %s, which another VM shares", h)
	case !h.replaceable && !vm.parkOrdered.After(vm.lastStarted) && time.Since(vm.lastRan) < j.shortestWait(h)-2*MaxSkew && !j.excused(forgottenWait, h.forgotten):
		j.Fail("P5", "it detached %s sooner than diskpark-after allows", h)
	}
	j.checkBrake(h)
	j.checkLeavesWithSet(h, s)
	for _, other := range vm.Holds {
		t := j.termsNow(other)
		if t.parks() && t.after == 0 && other.Attached() && !other.shared() && comesBefore(h, other) && !j.mayBeOutOfOrder(vm, s, false) {
			j.Fail("P3", "it detached %s before %s", h, other)
		}
	}
}

// startedLate reports whether a paused worker's start has arrived since t, which trouble kept its successors from finishing.
func (j *Judge) startedLate(vm *VM, t time.Time) bool {
	return slices.ContainsFunc(j.accepted(t, vm.id, "start"), func(op simulator.Operation) bool {
		issued := j.sightOf(op).Issued
		return op.User == j.Worker && t.Sub(issued) > freshRead && j.lately(vm, issued)
	})
}

func (j *Judge) mayBeOutOfOrder(vm *VM, s Sight, interrupted bool) bool {
	return j.excused(outOfOrder, interrupted || j.troubled(vm) || time.Since(s.Issued) >= freshRead)
}

// A restart after a crash can fail, or be called off by a start that fails. diskpark must wait for it, but not for ever.
const shortestRestartWait, longestRestartWait = 30 * time.Minute, time.Hour

// awaitsRestart reports whether the platform has owed the VM a restart for less than that long. A stop calls it off.
func (j *Judge) awaitsRestart(vm *VM, wait time.Duration) bool {
	return vm.crashed && time.Since(vm.lastRan) < wait && len(j.accepted(vm.lastRan.Add(-time.Minute), vm.id, "stop")) == 0
}

// checkTerms checks that a disk was diskpark's to detach or delete.
func (j *Judge) checkTerms(did string, h *Hold, s Sight) {
	if !h.replaceable && !j.termsSeen(h, s).parks() {
		j.Fail("P5", "it %s %s, which the labels do not allow", did, h)
	}
	j.excused(labelledBeforePark, !h.replaceable && !j.termsNow(h).parks())
}

func (j *Judge) checkDelete(e simulator.Effect, s Sight) {
	if j.byDisk[e.Disk.ID] == nil && e.Disk.Files[File] == "" && e.Disk.SourceSnapshotID != 0 {
		return // A restore that was left FAILED holds nothing.
	}
	h := j.lifeOf(e.Disk).on(s.vm)
	opened := s.of(h.fact())
	if j.excused(usedBeforeDelete, h.moved.After(opened)) {
		h.forfeit, h.altered = h.forfeit || !h.owed(), true
		return
	}
	if (!h.owed() || h.passedOn() && h.takenFromAnother()) && !h.replaceable {
		j.Fail("P5", "it deleted %s, which it had not detached from this VM", h)
	}
	j.checkTerms("deleted", h, s)
	if !j.saved(h.Life) && !j.excused(snapshotBeforeDelete, j.lostInWindow(h.Life, s, h.data, nil)) {
		j.Fail("P1", "it deleted %s, and no READY snapshot holds [%s]", h, h.data)
	}
	if !h.hazard.IsZero() && !j.excused(hazardBeforeDelete, h.hazard.After(s.of(inspectionFact))) {
		j.Fail("P3", "it deleted %s, and with it a policy, a tag or an instant snapshot", h)
	}
	if j.excused(changedBeforeDelete, settingsOf(h.past.at(opened)) != settingsOf(e.Disk)) {
		h.past.add(h.past.at(opened)) // The change, even to its labels, went with the disk.
		h.altered = true
	}
}

// takenFromAnother reports whether diskpark has since taken the disk off another VM, and so owes it to that one.
func (h *Hold) takenFromAnother() bool {
	return slices.ContainsFunc(h.holds, func(o *Hold) bool { return o.owed() && o.VM.Exists() && o.since.After(h.since) })
}

// lostInWindow reports whether a snapshot with at least this data was deleted after the worker last read it.
// The snapshot that the call itself removes, if there is one, does not count.
func (j *Judge) lostInWindow(l *Life, s Sight, data string, victim *Copy) bool {
	return slices.ContainsFunc(j.Copies, func(c *Copy) bool {
		deletions := j.byOthers(s.of(c.fact()), c.id, "delete")
		return c.Life == l && c != victim && strings.HasPrefix(c.data, data) && (len(deletions) > 0 || c.condemned && len(j.accepted(s.of(c.fact()), c.id, "delete")) > 0)
	})
}

func (j *Judge) checkRestore(e simulator.Effect, s Sight) {
	if e.Snapshot == nil {
		j.Fail("P2", "it made %s blank", e.Disk.Name)
		return
	}
	from := j.copyOf(e)
	switch l := from.Life; {
	case !from.diskparks():
		j.Fail("P5", "it restored %s from a snapshot that it did not make", l)
	case j.excused(lateRestore, j.overtaken(from, e.Disk, s) && j.lately(s.vm, s.Issued)):
	case from.named || j.abandoned(l) || l.replaceable && j.saved(l): // An operator chose.
	case j.excused(unseenStandIn, l.id != 0 && j.stoodIn(l.on(s.vm)) && j.lastCopyFor(l.on(s.vm)) == from && l.Link != e.Disk.SelfLink):
		j.missStandIn(l.on(s.vm))
	case j.excused(copiedBeforeRestore, l.on(s.vm).Attached() && l.on(s.vm).since.After(s.of(vmFact)) && l.Link != e.Disk.SelfLink):
	case from.data == l.data:
		h := l.on(s.vm)
		if j.excused(forgottenLatest, h.forgotten && h.owed() && h.takenFromAnother() && !j.outdone(from)) {
			j.fork(l, s.vm) // No snapshot is left to show that the disk had gone on to another VM.
		}
		if was := settingsOf(l.Disk()); settingsOf(e.Disk) != was && !j.excused(alteredSettings, l.altered || l.forfeit) &&
			!j.excused(forgottenLatest, l.forgotten && j.lastCopyFor(l.on(s.vm)).deleted && !j.outdone(from)) {
			j.Fail("P3", "%s came back as %s, but was %s", l, settingsOf(e.Disk), was)
		}
	case j.excused(forfeitRestored, l.forfeit || !l.on(from.VM).owed() && !from.VM.Exists() && !j.saved(l) && !j.outdone(from)),
		j.excused(forgottenLatest, (l.forgotten || l.on(s.vm).forgotten) && !j.saved(l)):
		l.forfeit = true
	default:
		j.Fail("P2", "it restored %s from %s with [%s], but its last write was [%s]", l, from, from.data, l.data)
	}
}

func (j *Judge) checkAttach(e simulator.Effect, s Sight) {
	h := j.holdIn(e)
	j.dropForgottenClaims(h)
	for _, other := range h.VM.Holds {
		if other.owed() && h.owed() && comesBefore(other, h) && !j.mayBeOutOfOrder(h.VM, s, j.interrupted(h)) && !j.excused(inDoubt, j.mayHaveBeenLent(other)) {
			j.Fail("P3", "it attached %s before %s", h, other)
		}
	}
	j.checkReturnsWithSet(h, e, s)
	asBefore := placeOf(e.Attachment) == placeOf(h.Attachment) || placeOf(e.Attachment) == placeOf(h.parkedAs)
	switch owed := h.owed() || h.handedBack; {
	case h.owed() && !h.takenFromAnother() && placeOf(e.Attachment) == placeOf(h.Attachment):
	case owed && !h.takenFromAnother() && h.replaces(e.Attachment):
	case j.excused(unseenHandBack, h.handedBack && !h.owed() && !h.takenFromAnother() && asBefore):
	case j.excused(forfeitAttached, h.forfeit), j.excused(movedBeforeAttach, h.moved.After(s.of(h.fact())) && !h.owed()):
	case h.takenFromAnother() && (owed || !h.forgotten):
		j.Fail("P5", "it attached %s to %s, although it owes it to another VM", h, h.VM)
	case h.Attachment.DeviceName == "":
		j.Fail("P2", "it attached %s to %s, which never had that disk", h, h.VM)
	case owed && placeOf(e.Attachment) == placeOf(h.Attachment):
	case j.excused(forgottenDetach, h.forgotten && h.wasAttachedAs(e.Attachment)):
	case !owed:
		j.Fail("P5", "it attached %s, which it had not taken from this VM", h)
	default:
		j.Fail("P3", "%s was attached with %s, but had %s", h, placeOf(e.Attachment), placeOf(h.Attachment))
	}
}

// handOverTime is how long diskpark must leave a disk to another VM from which it has just detached it.
const handOverTime = 10 * time.Minute

// dropForgottenClaims takes a disk that is owed to this VM, and that diskpark has since detached from another.
// If the ledger has forgotten that the other VM had it, nothing will ever finish that park.
func (j *Judge) dropForgottenClaims(h *Hold) {
	for _, o := range h.holds {
		unknown := j.lastCopyFor(o).forgotten && j.rolledBack.After(o.since) && j.rolledBack.After(j.rebuilt) && time.Since(o.since) > handOverTime-MaxSkew
		if j.excused(forgottenDisk, h.owed() && o.owed() && o.VM.Exists() && o.since.After(h.since) && unknown) {
			o.place = dropped
		}
	}
}

// interrupted reports whether, since the disk was detached, the VM has booted without it or a wish to park has cut across a start.
func (j *Judge) interrupted(h *Hold) bool {
	failedStart := func(op simulator.Operation) bool {
		return op.TargetID == h.VM.id && typeOf(op) == "start" && op.Error != nil && op.EndTime.After(h.since)
	}
	return slices.ContainsFunc(j.cloud.Operations(), failedStart) || len(j.byOthers(h.since, h.VM.id, "stop")) > 0 ||
		slices.ContainsFunc(h.VM.bareBoots, func(at time.Time) bool { return !at.Before(h.since) }) ||
		slices.ContainsFunc(j.requestsFor(h.VM), func(w wish) bool { return !w.running && w.at.After(h.since) })
}
