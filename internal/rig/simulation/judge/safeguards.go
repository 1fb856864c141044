package judge

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// This file holds diskpark to docs/safeguards.md: the pause, the brake and rehearsals.

// NotePause takes an operator's pause or resume.
func (j *Judge) NotePause(paused bool) {
	if j.paused.add(paused); !paused {
		j.resumed = time.Now()
	}
	j.NoteFault() // A pause breaks off work as a failing call does.
}

// Paused reports whether an operator's pause is in force.
func (j *Judge) Paused() bool { return j.paused.now() }

// NoteParkOrder takes an operator's order to park the VM of a name now.
func (j *Judge) NoteParkOrder(name string) { j.named(name, time.Now()).parkOrdered = time.Now() }

func (j *Judge) checkPause(e simulator.Effect, s Sight) {
	removals := []simulator.EffectKind{simulator.DiskDetached, simulator.DiskDeleted, simulator.SnapshotDeleted, simulator.SnapshotPurged}
	if !slices.Contains(removals, e.Kind) || !j.Paused() {
		return
	}
	justNow := j.paused.since(s.of(PauseFact)).ever(func(paused bool) bool { return !paused })
	if !j.excused(pausedBeforeCall, justNow) {
		j.Fail("P5", "during a pause: %s", e.Kind)
	}
}

// checkBrake takes a detach. A permit comes a little before it, so only half an hour is looked at.
func (j *Judge) checkBrake(h *Hold) {
	vm := h.VM
	if !vm.firstDetached.IsZero() || h.replaceable || !vm.parkOrdered.IsZero() {
		return
	}
	recent := slices.DeleteFunc(slices.Clone(j.VMs), func(o *VM) bool { return time.Since(o.firstDetached) > 30*time.Minute })
	vm.firstDetached = time.Now()
	if j.FirstParks > 0 && len(recent) >= j.FirstParks && j.resumed.IsZero() && !j.excused(latePermit, j.troubled(vm) || slices.ContainsFunc(recent, j.troubled)) {
		j.Fail("P5", "it began to park %s for the first time, past the brake", vm)
	}
}

const scratchPrefix = "diskpark-verify-"

func isScratch(d *simulator.Disk) bool {
	return d != nil && strings.HasPrefix(d.Name, scratchPrefix)
}

// scratchHas reports whether a scratch disk has had this ID or name.
func (j *Judge) scratchHas(target string) bool {
	return strings.HasPrefix(target, scratchPrefix) || slices.Contains(j.scratchIDs, target)
}

// seeRehearsal takes what diskpark does with a scratch disk, which is nobody's data.
func (j *Judge) seeRehearsal(e simulator.Effect) {
	j.scratchIDs = append(j.scratchIDs, strconv.FormatUint(e.Disk.ID, 10))
	j.clerk.Tell("diskpark: %s: %s", e.Kind, e.Disk.Name)
	j.clerk.Count("changes judged", "scratch "+string(e.Kind))
	if e.VM != nil || e.Kind == simulator.DiskCreated && (e.Snapshot == nil || !j.copyOf(e).diskparks()) {
		j.Fail("P5", "it attached a scratch disk, or made one from no snapshot of its own")
	}
}
