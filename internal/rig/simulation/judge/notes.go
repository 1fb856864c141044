package judge

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// This file takes what no effect in the simulator shows.

// NoteVM takes a VM that has come into being with its disks.
func (j *Judge) NoteVM(instance *simulator.Instance) *VM {
	vm := j.vmOf(instance)
	for _, a := range instance.Disks {
		disk, _ := j.cloud.Disk(a.Source)
		j.lifeOf(&disk).on(vm).attach(a)
	}
	return vm
}

// NoteRequest takes a request to start or stop the VM of a name.
func (j *Judge) NoteRequest(name string, running bool) {
	j.requests = append(j.requests, wish{at: time.Now(), running: running, name: name})
}

// NoteMeddling takes a person's call about the VM or its disks, before that has any effect.
func (v *VM) NoteMeddling() { v.disturbed = time.Now() }

// NoteFault takes a call that was made to fail.
func (j *Judge) NoteFault() { j.faulted = time.Now() }

// NoteBlindRetries takes the end of a quirk that would have kept diskpark trying an attach for ever.
func (j *Judge) NoteBlindRetries() { j.excused(blindRetries, true) }

// NoteRefusal takes a write of diskpark's that the platform has refused.
func (j *Judge) NoteRefusal(s Sight) { j.named(s.Subject, s.Issued).refused = time.Now() }

// NoteRebuild takes an operator's rebuild of the ledger.
func (j *Judge) NoteRebuild() { j.rebuilt = time.Now() }

// NoteRightToAttach takes diskpark's loss or gain of that right, and reports whether it is news.
func (j *Judge) NoteRightToAttach(has bool) bool {
	if has == j.powerless.IsZero() {
		return false
	}
	if j.powerless, j.faulted = time.Now(), time.Now(); has {
		j.powerless = time.Time{}
	}
	return true
}

// NoteHazard takes a disk's gain of something that no snapshot holds.
func (j *Judge) NoteHazard(disk uint64) {
	if l := j.byDisk[disk]; l != nil && l.hazard.IsZero() {
		l.hazard = time.Now()
		l.disturb()
	}
}

// NoteRestoreOrder takes an operator's order. The snapshot is nil if none was named, and agreed has the IDs of the disks to replace.
func (j *Judge) NoteRestoreOrder(name string, from *Copy, agreed []string) {
	vm := j.named(name, time.Now())
	vm.ordered = time.Now()
	if from != nil {
		if from.named, from.Life.chosen = true, from; from.Life.id == 0 {
			j.learnOfStandIn(from.Life)
			j.learnOfChoice(from, vm)
		}
	}
	for _, l := range j.Lives {
		inTheWay := func() bool {
			usurps := slices.ContainsFunc(j.Lives, func(o *Life) bool { return o != l && o.Link == l.Link && o.Away() })
			return usurps || l.on(vm).passedOn() || from != nil && from.Life.Link == l.Link
		}
		if !slices.Contains(agreed, strconv.FormatUint(l.id, 10)) {
			continue
		}
		if inTheWay() || j.missedStandIns(vm) && inTheWay() || j.excused(unseenHandBack, l.on(vm).handedBack) || j.excused(forgottenCure, !j.rolledBack.IsZero()) {
			l.replaceable = true
		}
	}
}

// NoteRollback takes a ledger that was lost, or put back from a backup of that moment, and all the bytes that it now holds.
func (j *Judge) NoteRollback(to time.Time, ledger string) {
	for _, c := range j.Copies {
		c.forgotten = c.forgotten || !strings.Contains(ledger, strconv.FormatUint(c.id, 10))
	}
	j.paused.add(j.paused.at(to))
	j.rolledBack, j.faulted = time.Now(), time.Now()
	for _, l := range j.Lives {
		l.forgotten = true
		for _, h := range l.holds {
			h.forgotten = true
		}
	}
}
