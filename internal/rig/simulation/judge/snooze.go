package judge

import (
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// This file is the judge's own reading of what the manual says about a snooze.

// NoteScheduled takes it that the last request came from a schedule, whose next declared start is given, or zero.
func (j *Judge) NoteScheduled(nextStart time.Time) {
	w := &j.requests[len(j.requests)-1]
	w.scheduled, w.nextStart = true, nextStart
}

// snoozeEnd returns the time in the VM's label, or zero.
func snoozeEnd(vm *simulator.Instance) time.Time {
	if vm == nil {
		return time.Time{}
	}
	end, _ := time.Parse("20060102-1504", vm.Labels["diskpark-snooze"])
	return end
}

// snoozed reports whether the VM, as the worker saw it, was snoozed against the wish.
func (j *Judge) snoozed(w wish, vm *VM, s Sight) bool {
	return w.scheduled && w.at.Before(snoozeEnd(vm.past.at(s.of(vmFact))))
}

// metSnooze reports whether a snooze may have held the wish back.
func metSnooze(w wish, vm *VM) bool {
	return w.scheduled && vm.past.since(w.at).ever(func(then *simulator.Instance) bool { return w.at.Before(snoozeEnd(then)) })
}

// released returns when a snooze that met the wish ended, going by the VM as it was at a time. That can be in the future.
func (j *Judge) released(w wish, vm *VM, asOf time.Time) time.Time {
	end := snoozeEnd(vm.past.at(asOf))
	if end.After(w.at) {
		return end
	}
	// It was cancelled, by one of the changes to the labels.
	for _, op := range j.byOthers(time.Time{}, vm.id, "setLabels") {
		if op.InsertTime.Before(asOf) {
			end = op.InsertTime.Time
		}
	}
	return end
}

// owedAfterSnooze reports whether a stop is one that a snooze passed over: the snooze has ended,
// the schedule still has the VM off, and nobody has started the VM since the end.
func (j *Judge) owedAfterSnooze(vm *VM, s Sight) bool {
	// A message can be this late, and its worker can then pause.
	const unheard = 6*time.Minute + MaxPause + time.Minute
	requests := j.requestsFor(vm)
	return slices.ContainsFunc(requests, func(stop wish) bool {
		if stop.running || !metSnooze(stop, vm) {
			return false
		}
		end := j.released(stop, vm, s.of(vmFact))
		startedAgain := slices.ContainsFunc(requests, func(w wish) bool {
			return w.scheduled && w.running && w.at.After(stop.at) && end.Sub(w.at) > unheard
		})
		startFellDue := !stop.nextStart.IsZero() && end.After(stop.nextStart.Add(MaxSkew))
		overruled := slices.ContainsFunc(j.byOthers(end, vm.id, "start", "resume"), func(op simulator.Operation) bool {
			// One from long ago may have left no trace.
			return op.InsertTime.Before(s.of(operationsFact)) && s.Issued.Sub(op.InsertTime.Time) < 25*time.Minute && !tied(end, op.InsertTime.Time)
		})
		return end.Before(s.Issued.Add(MaxSkew)) && !startFellDue && !overruled && (!startedAgain || j.excused(forgottenRequest, !j.rolledBack.IsZero()))
	})
}

// afterSnoozes returns the requests as they bind diskpark, given the VM's snoozes. A start that met one is not owed.
// A stop that met one is owed at its end, and so comes after what was asked meanwhile. The judge insists
// on that stop only where nothing else could have decided: no start was asked for, made or due.
func (j *Judge) afterSnoozes(vm *VM, requests []wish) []wish {
	for i, w := range requests {
		if !metSnooze(w, vm) {
			continue
		}
		if requests[i].unsure = true; w.running {
			continue
		}
		started := len(j.byOthers(w.at.Add(-time.Minute), vm.id, "start", "resume", "suspend")) > 0 ||
			slices.ContainsFunc(requests, func(o wish) bool { return o.running && o.at.After(w.at.Add(-time.Millisecond)) })
		lapsed := vm.past.since(w.at).ever(w.lapsedOn)
		made := wish{at: j.released(w, vm, time.Now()), name: w.name, unsure: started || lapsed || !w.nextStart.IsZero() || !j.rolledBack.IsZero()}
		if made.at.Before(time.Now()) {
			requests = append(requests, made)
		}
	}
	slices.SortStableFunc(requests, func(a, b wish) int { return a.at.Compare(b.at) })
	return requests
}
