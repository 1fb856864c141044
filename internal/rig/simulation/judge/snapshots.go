package judge

import (
	"slices"
	"strings"
	"time"

	"github.com/diskpark/diskpark/internal/rig/simulator"
)

func (j *Judge) checkSnapshot(e simulator.Effect, s Sight) {
	h, vm := j.lifeOf(e.Disk).on(s.vm), s.vm
	if !j.termsSeen(h, s).given && !h.replaceable && !j.excused(movedBeforeSnapshot, h.moved.After(s.of(vmFact))) {
		j.Fail("P5", "it took a snapshot of %s, which it was not given", h)
	}
	instance, _ := j.cloud.VM(vm.Name) // A start that is stamped on it late looks like another run.
	taken := j.copyOf(e)
	for _, earlier := range j.Copies {
		const vouchedFor = 25 * time.Minute // after which the operations may no longer show that the VM has not run
		same := earlier != taken && earlier.disk == taken.disk && earlier.VM == vm && earlier.data == h.data && earlier.archive == taken.archive
		if taken.requested.Before(earlier.requested) {
			earlier = taken // The other has overtaken it.
		}
		idle := vm.lastRan.Before(earlier.requested) && vm.lastStarted.Before(earlier.requested) && instance.LastStartTimestamp.Before(earlier.looked)
		idle = idle && !slices.ContainsFunc(h.holds, func(o *Hold) bool {
			looked := earlier.issued.Add(-freshRead)
			return o.VM != vm && (o.since.After(looked) || o.Attached() && (o.VM.lastStarted.After(looked) || o.VM.lastRan.After(looked)))
		})
		// An attach changes the disk's timestamp, which is all that would show that another VM has had it.
		putBack := h.Attached() && h.since.After(earlier.requested)
		stalled := s.Issued.Before(vm.lastStarted) // The call was meant for the stop before.
		deleting := len(j.byOthers(earlier.requested, earlier.id, "delete")) > 0
		trouble := putBack || stalled || deleting || h.replaceable && h.shared() || j.lately(vm, earlier.requested.Add(-MaxPause-freshRead))
		if same && idle && time.Since(earlier.requested) < vouchedFor && !j.excused(secondSnapshot, trouble) {
			j.Fail("P6", "it took a second snapshot of %s, although nothing has changed since %s", h, earlier)
		}
	}
}

func (j *Judge) checkPrune(e simulator.Effect, s Sight) {
	victim := j.copyOf(e)
	h := victim.Life.on(s.vm)
	others := slices.DeleteFunc(j.copiesOf(h.Life), func(c *Copy) bool { return c == victim })
	// Without a disk, what its latest snapshot holds must remain; with one, anything no older than the victim.
	needed := victim.data
	if latest := j.lastCopyFor(h); h.id == 0 && !h.replaceable && len(latest.data) > len(needed) {
		needed = latest.data
	}
	superseded := slices.ContainsFunc(others, func(c *Copy) bool {
		return strings.HasPrefix(c.data, needed) || (c.requested.After(victim.requested) || c.issued.After(victim.issued)) && h.id != 0
	})
	superseded = superseded || slices.ContainsFunc(j.Copies, func(c *Copy) bool {
		return c != victim && c.Ready && c.Life.replaced && c.Life.Name == h.Name && strings.HasPrefix(c.data, victim.data)
	})
	ranOn := h.used.After(victim.requested) || j.power(h.VM) == "RUNNING" && h.Attached()
	switch seen := j.termsSeen(h, s); {
	case !victim.diskparks():
		j.Fail("P5", "it deleted %s, which it did not make", victim)
	case seen.frozen:
		j.Fail("P5", "it deleted %s while nothing may be deleted", victim)
	case victim.failed, victim.condemned && !j.beyondConsent(victim):
	case (seen.keepsNone || j.termsNow(h).keepsNone) && seen.given && h.id != 0 && ranOn && strings.HasPrefix(h.data, victim.data):
	case (!superseded || !seen.given && !h.replaced) && j.excused(forfeitPruned, h.forfeit):
	case !superseded:
		if !j.excused(goneBeforePrune, j.lostInWindow(h.Life, s, needed, victim) || h.moved.After(s.of(h.fact()))) {
			j.Fail("P4", "it deleted %s, and no newer one stands for it", victim)
		}
	case !seen.given && !h.replaced && !j.excused(goneBeforePrune, h.moved.After(s.of(vmFact))) && !j.excused(forgottenRetained, h.forgotten) &&
		!j.excused(unseenHandBack, j.termsSeen(h.withoutHandBack(), s).given):
		j.Fail("P4", "it deleted %s, although the disk is no longer its to look after", victim)
	case len(others) < seen.keep && h.id != 0 && !j.excused(fewerKept, j.lostSnapshots(h.Life)) && !j.excused(forgottenRetained, !j.rolledBack.IsZero()):
		j.Fail("P4", "it deleted %s, which leaves fewer than diskpark-keep asks for", victim)
	}
}

func (j *Judge) checkPurge(e simulator.Effect, s Sight) {
	victim := j.copyOf(e)
	switch h := victim.Life.on(s.vm); {
	case !j.Purges || !victim.pruned:
		j.Fail("P5", "it purged %s, which it had not pruned or may not purge", victim)
	case j.termsSeen(h, s).frozen:
		j.Fail("P5", "it purged %s while nothing may be deleted", victim)
	case h.id != 0 || slices.ContainsFunc(j.copiesOf(h.Life), func(c *Copy) bool { return strings.HasPrefix(c.data, victim.data) }):
	case j.excused(forfeitPruned, h.forfeit), j.excused(goneBeforePrune, j.lostInWindow(h.Life, s, victim.data, victim) || h.moved.After(s.of(h.fact()))):
	default:
		j.Fail("P4", "it purged %s, which was all that was left of the disk", victim)
	}
}

func (j *Judge) checkRecovery(e simulator.Effect, _ Sight) {
	switch c := j.copyOf(e); {
	case !c.diskparks():
		j.Fail("P5", "it recovered %s, which it did not make", c)
	case c.condemned && !c.reprieved && !j.excused(forgottenRetained, !j.rolledBack.IsZero()):
		j.Fail("P5", "it recovered %s, which an operator had deleted", c)
	}
}
