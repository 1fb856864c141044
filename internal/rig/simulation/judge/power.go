package judge

import (
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// requestLife is how long a request stands, by the slowest clock and with the slowest worker.
const requestLife = time.Hour + MaxSkew + freshRead

// requestsFor returns the requests that may mean this VM. One names a VM, and a rename can overtake it.
func (j *Judge) requestsFor(vm *VM) []wish {
	all := slices.Concat(j.requests, j.refusedStarts(vm))
	slices.SortStableFunc(all, func(a, b wish) int { return a.at.Compare(b.at) })
	return slices.DeleteFunc(all, func(w wish) bool {
		return vm.id == 0 || !w.at.After(vm.past[0].value.CreationTimestamp.Time) || !vm.calledSince(w.name, w.at)
	})
}

// stands reports whether a wish was neither expired nor overruled when the worker last looked.
func (j *Judge) stands(w wish, vm *VM, s Sight) bool {
	opposite := []string{"start", "resume"}
	if w.running {
		opposite = []string{"stop", "suspend", "guestTerminate"}
	}
	// A request to start also lives for 15 minutes after each step that was made for it.
	progressing := w.running && slices.ContainsFunc(j.cloud.Operations(), func(op simulator.Operation) bool {
		return op.User == j.Worker && op.Error == nil && slices.Contains([]string{"insert", "attachDisk", "createSnapshot"}, op.OperationType) &&
			j.sightOf(op).vm == vm && op.InsertTime.Sub(w.at) < requestLife && s.Issued.Sub(op.EndTime.Time) < 15*time.Minute+MaxSkew+freshRead
	})
	if s.Issued.Sub(w.at) >= requestLife && !progressing {
		return false
	}
	overruling := slices.DeleteFunc(j.byOthers(w.at, vm.id, opposite...), func(op simulator.Operation) bool { return !op.InsertTime.Before(s.of(operationsFact)) })
	return len(overruling) == 0 || j.excused(sameMillisecond, tied(w.at, overruling[len(overruling)-1].InsertTime.Time))
}

// tied reports whether Google's timestamps, which are in milliseconds, leave the order of two events open.
func tied(a, b time.Time) bool {
	return a.Truncate(time.Millisecond).Equal(b.Truncate(time.Millisecond))
}

func (j *Judge) requested(running bool, vm *VM, s Sight) bool {
	standing := func(mistaken bool) bool {
		return slices.ContainsFunc(j.requestsFor(vm), func(w wish) bool {
			return w.mistaken == mistaken && w.running == running && w.at.Before(s.Issued) && j.stands(w, vm, s) && !j.snoozed(w, vm, s)
		})
	}
	return standing(false) || j.excused(mistakenRefusal, standing(true))
}

func (j *Judge) checkStart(e simulator.Effect, s Sight) {
	vm := j.vmOf(e.VM)
	restarting := func(at time.Time) bool { return j.stands(wish{at: at, running: true}, vm, s) }
	if !j.requested(true, vm, s) && !slices.ContainsFunc(vm.bareBoots, restarting) {
		j.Fail("P5", "it started %s, and no request for that stands", vm)
	}
	for _, h := range j.missing(vm) {
		switch {
		case j.excused(forfeitMissing, h.forfeit),
			j.excused(lateStart, e.Operation.InsertTime.Sub(s.Issued) > time.Second && h.since.After(s.of(vmFact))),
			j.excused(lateDetach, len(j.accepted(s.of(vmFact), vm.id, "detachDisk")) > 0),
			j.excused(forgottenDisk, h.forgotten):
		default:
			j.Fail("P2", "it started %s without %s", vm, h)
		}
	}
}

// missing returns the disks that diskpark owes a VM, less those that an operator has given up.
func (j *Judge) missing(vm *VM) []*Hold {
	return slices.DeleteFunc(slices.Clone(vm.Holds), func(h *Hold) bool { return !h.owed() || !h.Belongs() || h.replaceable || j.givenUp(h) })
}

// CheckWhole holds a command to its word that a VM has its disks.
func (j *Judge) CheckWhole(command, name string) {
	for _, h := range j.missing(j.named(name, time.Now())) {
		if time.Since(h.since) > time.Second && !j.excused(forfeitMissing, h.forfeit) && !j.excused(forgottenDisk, h.forgotten) {
			j.Fail("P7", "diskpark %s succeeded, but %s is without %s", command, name, h)
		}
	}
}

func (j *Judge) checkStop(e simulator.Effect, s Sight) {
	vm := j.vmOf(e.VM)
	if j.requested(false, vm, s) || j.owedAfterSnooze(vm, s) {
		return
	}
	const restartWindow = 10*time.Minute + MaxSkew + 30*time.Second // A start can be stamped late.
	var promise, broken string
	seen := vm.past.at(s.of(vmFact))
	switch vm.restarts++; {
	case len(vm.bareBoots) == 0:
		promise, broken = "P5", "it stopped %s, and no request for that stands"
	case vm.restarts > len(vm.bareBoots):
		promise, broken = "P6", "it restarted %s twice for one start"
	case !labelled(seen) || seen.Labels["diskpark-restart"] != "":
		promise, broken = "P5", "it restarted %s, which the labels do not allow"
	case s.Issued.Sub(vm.bareBoots[len(vm.bareBoots)-1]) > restartWindow:
		promise, broken = "P5", "it restarted %s, which had run for more than ten minutes"
	}
	if broken == "" {
		return
	}
	if vm.restarts--; j.missedStandIns(vm) || j.missedHandBack(vm) {
		j.checkStop(e, s)
	} else if !j.excused(forgottenRequest, !j.rolledBack.IsZero()) {
		j.Fail(promise, broken, vm)
	}
}

// missedHandBack counts the VM's last boot as one without a disk, if it looks so to someone who has missed that a person attached the disk and removed it again.
func (j *Judge) missedHandBack(vm *VM) bool {
	looksBare := func(h *Hold) bool { return h.withoutHandBack() != h && h.parkedSince.Before(vm.lastStarted) }
	missed := j.excused(unseenHandBack, !slices.Contains(vm.bareBoots, vm.lastStarted) && slices.ContainsFunc(vm.Holds, looksBare))
	if missed {
		vm.bareBoots = append(vm.bareBoots, vm.lastStarted)
	}
	return missed
}

// power returns the VM's status, or "" once it is deleted.
func (j *Judge) power(vm *VM) string {
	if instance, _ := j.cloud.VM(vm.Name); instance.ID == vm.id {
		return instance.Status
	}
	return ""
}

// Pending reports whether a wish of the last hour has yet to be met.
func (j *Judge) Pending() bool {
	return slices.ContainsFunc(j.VMs, func(vm *VM) bool {
		last, _ := j.lastWish(vm)
		running := j.power(vm) == "RUNNING"
		return vm.everLabelled() && time.Since(last.at) < time.Hour && (last.running != running || running && slices.ContainsFunc(vm.Holds, (*Hold).owed))
	})
}

// lastWish returns the last thing that anyone asked of the VM's power, and whether diskpark is bound to it.
func (j *Judge) lastWish(vm *VM) (last wish, binding bool) {
	if !vm.Exists() {
		return wish{}, false
	}
	for _, w := range j.afterSnoozes(vm, j.requestsFor(vm)) {
		if !w.optional || !last.running || !binding || len(j.byOthers(last.at, vm.id, "stop", "guestTerminate", "preempted", "hostError")) > 0 {
			last, binding = w, !w.optional && !w.unsure
		}
	}
	for _, op := range j.byOthers(time.Time{}, vm.id, "start", "resume", "stop", "guestTerminate", "suspend", "preempted", "hostError", "automaticRestart") {
		switch kind := typeOf(op); {
		case op.InsertTime.After(last.at):
			last, binding = wish{at: op.InsertTime.Time, running: kind == "start"}, kind == "start" || kind == "stop"
		case kind == "suspend" && len(j.byOthers(op.InsertTime.Time, vm.id, "resume", "stop")) == 0,
			op.EndTime.After(last.at) && kind != "stop" && kind != "start":
			binding = false
		}
	}
	for _, op := range j.cloud.Operations() {
		// A call voids a request once it is accepted, even if it then fails.
		opposed := op.OperationType == "suspend" || op.OperationType == map[bool]string{true: "stop", false: "start"}[last.running]
		binding = binding && (!opposed || op.TargetID != vm.id || op.User == j.Worker || !op.InsertTime.After(last.at))
	}
	return last, binding && !vm.past.since(last.at).ever(last.lapsedOn)
}

// lapsedOn reports whether the VM, as it once was, ended the wish. A request is for a labelled VM of its name.
func (w wish) lapsedOn(then *simulator.Instance) bool {
	return !labelled(then) || w.name != "" && then.Name != w.name
}

func (j *Judge) checkPower(vm *VM, alerted bool) {
	last, binding := j.lastWish(vm)
	if !binding || last.running == (j.power(vm) == "RUNNING") || j.excused(waitsForPerson, alerted) {
		return
	}
	crossed := slices.ContainsFunc(j.accepted(time.Time{}, vm.id, "start", "stop"), func(op simulator.Operation) bool {
		return op.User == j.Worker && j.sightOf(op).of(operationsFact).Before(last.at) && op.EndTime.After(last.at) && last.name == ""
	})
	tie := slices.ContainsFunc(j.requestsFor(vm), func(w wish) bool { return w.running != last.running && tied(w.at, last.at) })
	// The ledger may also have forgotten the call of a worker that was paused.
	forgotten := j.rolledBack.After(last.at) || last.forgotten || slices.ContainsFunc(j.accepted(last.at, vm.id, "start", "stop"), func(op simulator.Operation) bool {
		return op.User == j.Worker && j.sightOf(op).Issued.Before(j.rolledBack)
	})
	if !j.excused(crossedPower, crossed) && !j.excused(sameMillisecond, tie) && !j.excused(forgottenRequest, forgotten) {
		j.Fail("P7", "the last wish was that %s should run: %t; it has not been met, and nothing is reported", vm, last.running)
	}
}
