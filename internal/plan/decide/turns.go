package decide

import (
	"slices"

	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/resource"
)

const otherChange = "another operation on the VM to finish"

// takeTurns lets one call at a time change the VM, and none while anything else
// does: Compute Engine queues them in no promised order, and a queue would widen
// the gap between the last read and the call. Disks are attached in their
// recorded order (P3) and detached in reverse, and none is deleted until the
// last is detached, since the set goes back if one cannot be. All else goes side by side.
// It returns the steps, with those deferred whose turn has not come.
func takeTurns(s scene, power Step) (Step, []Step) {
	order, steps, taken := s.InAttachOrder(), slices.Clone(s.steps), false
	// take gives the step the turn, unless it has something to wait for.
	take := func(step *Step, waitsFor string) {
		if !step.Sends() {
			return
		}
		if waitsFor == "" && (taken || !s.Is(resource.Running, resource.Stopped) || s.Busy()) {
			waitsFor = otherChange
		}
		if taken = taken || waitsFor == ""; waitsFor != "" {
			step.Deferred, step.Reason = true, "it waits for "+waitsFor
		}
	}

	take(&power, "")
	waitsFor := ""
	if power.Verb == resource.Stop {
		waitsFor = "the VM to stop"
	}
	for _, d := range order {
		if step := &steps[d.Index]; step.Verb == resource.Attach {
			take(step, waitsFor)
		}
		if waitsFor == "" && arriving(s, d) {
			waitsFor = "disk " + d.Ref.Name
		}
	}
	waitsFor = ""
	for _, d := range slices.Backward(order) {
		switch step := &steps[d.Index]; {
		case step.Verb == resource.Detach && d.IsBoot() && s.anyStep(func(o Step) bool { return o.State == DiskAttaching }):
			take(step, "the data disks to be attached, because a VM without a boot disk might not accept them")
		case leavesToReturn(s, d):
			take(step, "") // Attaches wait for it, so it must not wait for them in its turn.
		case step.Verb == resource.Detach:
			take(step, waitsFor)
		case step.Verb == resource.TakeSnapshot && !step.Deferred && s.Facts.Operations().MayRunSoon():
			take(step, otherChange)
		}
		if step := steps[d.Index]; waitsFor == "" && step.Verb == resource.Detach && step.Failure == nil {
			waitsFor = "disk " + d.Ref.Name
		}
	}
	for _, d := range order {
		step := &steps[d.Index]
		if waitsFor != "" && step.Verb == resource.Delete && step.Sends() && d.OffVM.Deletable && !mustFinish(d, resource.Delete) {
			step.Deferred, step.Reason = true, "it waits for "+waitsFor+" to be detached"
		}
	}
	return power, steps
}

// arriving reports whether later disks should wait for this one. One that keeps
// failing holds them up only while a start waits for it anyway.
func arriving(s scene, d *track.Disk) bool {
	step := s.steps[d.Index]
	if leavesToReturn(s, d) {
		return true
	}
	if !d.Owned() || !d.IsOffVM() || step.Verb == "" || step.Verb == resource.TakeSnapshot || step.Verb == resource.Delete && s.goal.Aim != Restore {
		return false
	}
	return step.Failure == nil || s.Is(resource.Stopped) && s.Record.Request.Open()
}

// leavesToReturn reports whether the disk is to be detached although the VM is not being parked, and so will be attached again.
func leavesToReturn(s scene, d *track.Disk) bool {
	step := s.steps[d.Index]
	return step.Verb == resource.Detach && step.Sends() && s.goal.Aim != Park
}
